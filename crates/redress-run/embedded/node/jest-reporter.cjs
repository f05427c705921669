// Tells redress what Jest runs and how it ends.
const { emit, end, enterFolder, identify } = require("./events.cjs");

/**
 * @typedef {import("@jest/reporters").Test} File
 * @typedef {{ ancestorTitles: string[], title: string }} Named
 * @typedef {import("@jest/reporters").TestCaseResult} Case
 */

/**
 * @param {File} file
 * @param {Named} [test]
 * @returns {import("./events.cjs").Test}
 */
function named(file, test) {
  const titles = test ? [...test.ancestorTitles, test.title] : [];
  return identify(file.path, titles, " › ", file.context.config.displayName?.name);
}

/**
 * @param {File} file
 * @param {Case} test
 * @returns {void}
 */
function report(file, test) {
  // With `jest.retryTimes`, the first attempt is the result.
  if ((test.invocations ?? 1) > 1) return;
  const detail = test.failureMessages.join("\n\n");
  const outcome = test.status === "failed" ? "failed" : test.status === "passed" ? "passed" : "skipped";
  const cause = /** @type {{ cause?: { message?: string, code?: string } } | undefined} */ (
    test.failureDetails[0]
  )?.cause;
  const line = test.location?.line;
  const also = test.failureMessages.slice(1);
  emit("result", { ...named(file, test), line, outcome, detail, also, cause: cause?.message || cause?.code });
}

// Tests that run in Jest's own process would see our options as theirs. In a worker they see none.
process.argv.length = 2;

module.exports = class Reporter {
  /** @type {Map<string, File>} Jest tells of each test as if it were the first project's. */
  running = new Map();
  /** @type {Set<string>} Files that two projects run at once, whose tests are told apart only at the end. */
  shared = new Set();
  /** @type {Map<string, number>} How many tests of each name were reported while their file ran. */
  reported = new Map();

  /** @type {(file: File) => void} */
  onTestFileStart(file) {
    enterFolder();
    if (this.running.has(file.path)) this.shared.add(file.path);
    this.running.set(file.path, file);
    emit("start", named(file));
  }

  /** @type {(file: File, test: Named) => void} */
  onTestCaseStart(file, test) {
    if (!this.shared.has(file.path)) emit("start", named(this.running.get(file.path) ?? file, test));
  }

  /** @type {(file: File, test: Case) => void} */
  onTestCaseResult(file, test) {
    if (this.shared.has(file.path)) return;
    const owner = this.running.get(file.path) ?? file;
    const { id } = named(owner, test);
    this.reported.set(id, (this.reported.get(id) ?? 0) + 1);
    report(owner, test);
  }

  /** @type {(file: File, result: import("@jest/reporters").TestResult) => void} */
  onTestFileResult(file, result) {
    this.running.delete(file.path);
    for (const test of result.testResults) {
      const { id } = named(file, test);
      const known = this.reported.get(id) ?? 0;
      if (known > 0) this.reported.set(id, known - 1);
      else report(file, test);
    }
    const error = result.testExecError;
    const detail = [error?.stack?.includes(error.message) ? "" : error?.message, error?.stack]
      .filter(Boolean)
      .join("\n");
    emit("result", {
      ...named(file),
      outcome: error ? "failed" : "passed",
      detail: detail || result.failureMessage || "",
    });
  }

  /** @type {(contexts: unknown, results: import("@jest/reporters").AggregatedResult) => void} */
  onRunComplete(_contexts, results) {
    if (!results.wasInterrupted) end();
  }
};

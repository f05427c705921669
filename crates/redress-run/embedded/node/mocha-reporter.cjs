// Selects Mocha's tests for redress, and tells it how they end.
const path = require("node:path");
const { compared, emit, end, enterFolder, identify, request } = require("./events.cjs");

/**
 * @typedef {import("mocha").Suite} Suite
 * @typedef {import("mocha").Runnable} Runnable
 * @typedef {import("mocha").Test} Test
 */

// Tests run in Mocha's own process, and would see our options as theirs.
process.argv.length = 2;

/**
 * @param {Runnable} test
 * @returns {import("./events.cjs").Test}
 */
function named(test) {
  return identify(test.file ?? "", test.titlePath(), " › ");
}

/**
 * @param {Suite} suite
 * @returns {Test[]}
 */
function testsIn(suite) {
  return [...suite.tests, ...suite.suites.flatMap(testsIn)];
}

/**
 * Drops the tests that are not wanted. A suite without tests skips its hooks.
 * @param {Suite} suite
 * @param {(test: Test) => boolean} isWanted
 * @returns {void}
 */
function prune(suite, isWanted) {
  suite.bail(false);
  suite.tests = suite.tests.filter(isWanted);
  // A test may ask for retries while it runs.
  for (const test of suite.tests) Object.assign(test, { retries: () => 0 });
  for (const inner of suite.suites) prune(inner, isWanted);
}

/**
 * @param {Error & { cause?: { message?: string } }} error
 * @returns {{ outcome: string, detail: string, cause?: string, actual?: string }}
 */
function failureOf(error) {
  const stack = error.stack ?? "";
  const detail = stack.includes(error.message) ? stack : `${error.name}: ${error.message}\n${stack}`;
  return { outcome: "failed", detail, cause: error.cause?.message, ...compared(error) };
}

module.exports = class Reporter {
  /** @param {import("mocha").Runner} runner */
  constructor(runner) {
    /** @type {(file: string, name: string) => string} */
    const address = (file, name) => `${path.resolve(request.root, file)}\n${name}`;
    const selected = new Set(request.tests?.map((test) => address(test.path, test.titles.join(" "))));
    const done = new Set(request.done.map((test) => test.id));
    /** @type {(test: Test) => boolean} */
    const isSelected = (test) =>
      ["", test.fullTitle()].some((name) => selected.has(address(test.file ?? "", name)));
    prune(runner.suite, (test) => (request.tests ? isSelected(test) : !done.has(named(test).id)));
    enterFolder();
    runner.on("test", (test) => emit("start", named(test)));
    runner.on("pass", (test) => emit("result", { ...named(test), outcome: "passed" }));
    runner.on("pending", (test) => emit("result", { ...named(test), outcome: "skipped" }));
    runner.on("fail", (/** @type {Runnable & { type?: string }} */ failed, error) => {
      if (request.stop_at_failure) runner.abort();
      // A hook that fails keeps the rest of its suite from running.
      const prevented = failed.type === "hook" && failed.parent ? testsIn(failed.parent) : [];
      const waiting = prevented.filter((test) => !test.state && !test.isPending());
      for (const test of waiting) emit("result", { ...named(test), ...failureOf(error) });
      if (waiting.length > 0) return;
      const owner =
        failed.type === "test" ? named(failed) : { id: "mocha set-up", file: failed.file, unit: "set_up" };
      emit("result", { ...owner, ...failureOf(error) });
    });
    runner.on("end", end);
  }
};

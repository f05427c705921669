// Tells redress what Playwright runs, how it ends, and which servers it uses.
const { emit, identify } = require("./events.cjs");

/**
 * @typedef {import("@playwright/test/reporter").TestCase} Case
 * @typedef {import("@playwright/test/reporter").TestError} Problem
 * @typedef {import("@playwright/test/reporter").FullConfig} Config
 * @typedef {{ url?: string, port?: number }} Server
 */

/**
 * @param {Case} test
 * @returns {import("./events.cjs").Test & { key: string }}
 */
function named(test) {
  const [, project, , ...titles] = test.titlePath();
  /** @type {import("@playwright/test/reporter").Suite} */
  let file = test.parent;
  while (file.parent?.parent?.parent) file = file.parent;
  const path = file.location?.file ?? test.location.file;
  const line = path === test.location.file ? test.location.line : undefined;
  return { ...identify(path, titles.filter(Boolean), " › ", project), line, key: test.id };
}

/**
 * The error that says most comes first: on a timeout, that is the step which was waiting.
 * @param {Problem[]} errors
 * @returns {{ detail: string, also: string[] }}
 */
function failureOf(errors) {
  const sorted = [...errors.filter((error) => error.location), ...errors.filter((error) => !error.location)];
  const texts = sorted.map((error) => {
    const text = error.stack ?? error.message ?? error.value ?? "";
    const place = error.location && `${error.location.file}:${error.location.line}`;
    return place && !text.includes(place) ? `${text}\n    at ${place}:1` : text;
  });
  return { detail: texts.join("\n\n") || "Expected to fail, but passed.", also: texts.slice(1) };
}

/**
 * With several servers the public field is empty.
 * @param {Config} config
 * @returns {Server[]}
 */
function serversOf(config) {
  const hidden = Object.getOwnPropertySymbols(config).map(
    (symbol) => Reflect.get(config, symbol)?.webServers,
  );
  return hidden.find(Array.isArray) ?? (config.webServer ? [config.webServer] : []);
}

module.exports = class Reporter {
  /** @type {Set<Case>} */
  waiting = new Set();

  /** @type {(config: Config, suite: import("@playwright/test/reporter").Suite) => void} */
  onBegin(config, suite) {
    const projects =
      suite.suites.length > 0 ? suite.suites.flatMap((each) => each.project() ?? []) : config.projects;
    const needed = config.projects.flatMap((project) => [...project.dependencies, project.teardown]);
    const setUps = suite.suites.filter((each) => needed.includes(each.title));
    emit("plan", {
      set_up_files: setUps.flatMap((each) => each.suites.flatMap((file) => file.location?.file ?? [])),
      base_urls: projects.flatMap((project) => project.use.baseURL ?? []),
      servers: serversOf(config).flatMap(({ url, port }) => url ?? (port ? `http://localhost:${port}` : [])),
      longest_timeout: Math.max(0, ...projects.map((project) => project.timeout || 0)),
      files: [...new Set(suite.allTests().map((test) => test.location.file))],
    });
    if (process.argv.includes("--list")) for (const test of suite.allTests()) emit("listed", named(test));
    else this.waiting = new Set(suite.allTests());
  }

  /** @type {(test: Case) => void} */
  onTestBegin(test) {
    emit("start", named(test));
  }

  /** @type {() => void} */
  onStepEnd() {
    emit("alive");
  }

  /** @type {(test: Case, result: import("@playwright/test/reporter").TestResult) => void} */
  onTestEnd(test, result) {
    if (result.status === "interrupted" || result.retry > 0) return;
    this.waiting.delete(test);
    // Playwright skips the rest of a serial group after a failure.
    const skipped = test.expectedStatus === "skipped" ? "skipped" : { not_run: "a test before it failed" };
    const outcome =
      result.status === "skipped" ? skipped : result.status === test.expectedStatus ? "passed" : "failed";
    const failure = outcome === "failed" ? failureOf(result.errors) : {};
    const trace = result.attachments.find((attachment) => attachment.name === "trace")?.path;
    const pictures = result.attachments.filter((attachment) => attachment.contentType.startsWith("image/"));
    const screenshots = outcome === "failed" ? pictures.flatMap((picture) => picture.path ?? []) : [];
    emit("result", { ...named(test), outcome, ...failure, trace, screenshots });
  }

  /** @type {(error: Problem) => void} */
  onError(error) {
    if (/^(Error: )?No tests found/.test(error.message ?? "")) return;
    const file = error.location?.file ?? "";
    emit("result", {
      id: "playwright set-up",
      file,
      unit: "set_up",
      outcome: "failed",
      ...failureOf([error]),
    });
  }

  /** @type {(result: import("@playwright/test/reporter").FullResult) => void} */
  onEnd(result) {
    if (result.status !== "passed" && result.status !== "failed") return;
    const outcome = { not_run: "something that it depends on failed" };
    for (const test of this.waiting) emit("result", { ...named(test), outcome });
    emit("end");
  }

  /** @type {() => boolean} */
  printsToStdio() {
    return true;
  }
};

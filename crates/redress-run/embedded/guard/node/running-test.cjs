// Asks each runner which test is running. None has a public way, so a miss gives null and never an error.
const { createHook } = require("node:async_hooks");
const vm = require("node:vm");
const { afterLoading, around } = require("./patch.cjs");

/** @typedef {{ file: string, titles: string[], key: string }} Test */

/** @type {{ playwright?: any, sandbox?: WeakRef<any>, mocha?: any, nodeTest?: any }} */
const seen = {};

/**
 * @param {any} node
 * @param {string} name the property that holds a title
 * @param {string} parent the property that leads outwards, to a root whose title does not count
 * @returns {string[]}
 */
function titlesOf(node, name, parent) {
  return node?.[parent] ? [...titlesOf(node[parent], name, parent), node[name]] : [];
}

/** @returns {Test | undefined} */
function inPlaywright() {
  const info = seen.playwright?.currentTestInfo();
  return info && { file: info.file, titles: info.titlePath.slice(1), key: info.testId };
}

/** @returns {Test | undefined} */
function inVitest() {
  const worker =
    /** @type {any} */ (globalThis).__vitest_worker__ ?? seen.sandbox?.deref()?.__vitest_worker__;
  if (!worker?.filepath) return undefined;
  const titles = [];
  for (
    let task = worker.current?.type === "test" && worker.current;
    task && !task.filepath;
    task = task.suite
  ) {
    titles.unshift(task.name);
  }
  return { file: worker.filepath, titles, key: "" };
}

/** @returns {Test | undefined} */
function inJest() {
  const sandbox = seen.sandbox?.deref();
  const file = sandbox?.[Symbol.for("$$jest-matchers-object")]?.state.testPath;
  if (!file) return undefined;
  // With jsdom, the symbol is listed only from inside.
  const scope = vm.runInContext("globalThis", sandbox);
  const test = Object.getOwnPropertySymbols(scope)
    .filter((key) => key.description === "JEST_STATE_SYMBOL")
    .map((key) => scope[key].currentlyRunningTest)
    .find(Boolean);
  return { file, titles: titlesOf(test, "name", "parent"), key: "" };
}

/** @returns {Test | undefined} */
function inMocha() {
  const runnable = seen.mocha;
  const isEachHook = /^"(before|after) each"/.test(runnable?.title);
  const test = runnable?.type === "test" ? runnable : isEachHook && runnable.ctx.currentTest;
  const file = (test || runnable)?.file;
  return file && { file, titles: titlesOf(test, "title", "parent"), key: "" };
}

/** @returns {Test | undefined} */
function inNodeTest() {
  if (!seen.nodeTest) return undefined;
  return { file: process.argv[1], titles: titlesOf(seen.nodeTest, "name", "parent"), key: "" };
}

/** @returns {Test | null} */
function runningTest() {
  try {
    return inPlaywright() ?? inVitest() ?? inJest() ?? inMocha() ?? inNodeTest() ?? null;
  } catch {
    return null;
  }
}

/** Each test of node:test is an async resource, and its body runs in that resource's scope. */
function followNodeTests() {
  const tests = new Map();
  createHook({
    init: (id, type, _trigger, resource) => type === "Test" && tests.set(id, resource),
    before(id) {
      seen.nodeTest = tests.get(id) ?? seen.nodeTest;
    },
  }).enable();
}

/** @returns {void} */
function install() {
  afterLoading(/\/playwright\/lib\/(common\/)?globals\.js$/, (globals) => {
    seen.playwright = globals;
  });
  afterLoading(/\/mocha\/lib\/mocha\.c?js$/, (mocha) => {
    const runnable = (mocha.Runnable ?? mocha.default?.Runnable)?.prototype;
    if (!runnable?.run) return;
    around(runnable, "run", (proceed, parameters, self) => {
      seen.mocha = self;
      return proceed(...parameters);
    });
  });
  around(vm.Script.prototype, "runInContext", (proceed, parameters) => {
    noteSandbox(parameters[0]);
    return proceed(...parameters);
  });
  around(vm, "compileFunction", (proceed, parameters) => {
    noteSandbox(parameters[2]?.parsingContext);
    return proceed(...parameters);
  });
  if (process.env.NODE_TEST_CONTEXT) followNodeTests();
}

/**
 * Tells a runner's sandbox from a context that a test made.
 * @param {any} context
 * @returns {void}
 */
function noteSandbox(context) {
  if (context?.[Symbol.for("$$jest-matchers-object")]) seen.sandbox = new WeakRef(context);
}

module.exports = { install, runningTest };

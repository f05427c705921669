// What redress's reporters share: the request that they read and the events that they write.
const fs = require("node:fs");
const path = require("node:path");
const { inspect } = require("node:util");

/**
 * @typedef {{ id: string, path: string, unit: string, titles: string[] }} Handle
 * @typedef {{ root: string, checkout: string, tests: Handle[] | null, done: Handle[], variables: [string, string][], updates_snapshots: boolean, stop_at_failure: boolean }} Request
 * @typedef {{ id: string, file: string, line?: number, titles?: string[], unit?: string }} Test
 */

const request = /** @type {Request} */ ({});
const events = fs.openSync(process.env.REDRESS_EVENTS ?? "", "a");
const folder = process.cwd();

/**
 * A warm process does so for each run.
 * @returns {void}
 */
function readRequest() {
  Object.assign(request, JSON.parse(fs.readFileSync(process.env.REDRESS_REQUEST ?? "", "utf8")));
}
readRequest();

/**
 * Written at once, since the next test may hang or kill the process.
 * @param {string} event
 * @param {object} [fields]
 * @returns {void}
 */
function emit(event, fields = {}) {
  /** @type {(key: string, value: unknown) => unknown} */
  const wellFormed = (_key, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
  fs.writeSync(events, `${JSON.stringify({ event, ...fields }, wellFormed)}\n`);
}

/**
 * Says that every test has reported. A global teardown comes later, and no reporter is told when it fails.
 * @returns {void}
 */
function end() {
  emit("end");
  const write = process.stderr.write;
  /** @type {(...parts: unknown[]) => boolean} */
  process.stderr.write = (...parts) => {
    if (/Error\b.*\n.*\bat |error during close/s.test(String(parts[0]))) emit("late_error");
    return Reflect.apply(write, process.stderr, parts);
  };
  process.on("uncaughtExceptionMonitor", () => emit("late_error"));
}

/**
 * A test, or with no titles its file.
 * @param {string} file
 * @param {string[]} titles
 * @param {string} separator
 * @param {string} [project]
 * @returns {Test}
 */
function identify(file, titles, separator, project) {
  const parts = [...(project ? [`[${project}]`] : []), path.relative(folder, file), ...titles];
  const id = parts.join(separator).replaceAll(request.root, request.checkout);
  return { id, file, titles, unit: titles.length > 0 ? "test" : "file" };
}

/**
 * The files to run: the selected ones in the order of their first tests, else all that are not done.
 * @template File
 * @param {File[]} files
 * @param {(file: File) => string} pathOf
 * @returns {File[]}
 */
function choose(files, pathOf) {
  /** @type {(tests: Handle[]) => Set<string>} */
  const pathsOf = (tests) => new Set(tests.map((test) => path.join(request.root, test.path)));
  if (request.tests) {
    return [...pathsOf(request.tests)].flatMap((wanted) => files.filter((file) => pathOf(file) === wanted));
  }
  const done = pathsOf(request.done.filter((test) => test.unit === "file"));
  return files.filter((file) => !done.has(pathOf(file)));
}

/**
 * The whole of a value that an assertion's message may shorten.
 * @param {object | undefined} error
 * @returns {{ actual?: string }}
 */
function compared(error) {
  const whole = { depth: 8, maxArrayLength: 1000, maxStringLength: 1e5, sorted: true };
  const actual = error && "actual" in error ? error.actual : undefined;
  return actual === undefined || actual instanceof Error ? {} : { actual: inspect(actual, whole) };
}

/**
 * Goes to the folder that an experiment names. The runner must have found its files by then.
 * @returns {void}
 */
function enterFolder() {
  if (process.env.REDRESS_FOLDER) process.chdir(process.env.REDRESS_FOLDER);
}

module.exports = { choose, compared, emit, end, enterFolder, identify, readRequest, request };

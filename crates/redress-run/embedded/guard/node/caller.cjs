// Who made a request: the running test, and the lines of the user's own code.
const { readFileSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { terms } = require("./line.cjs");
const { runningTest } = require("./running-test.cjs");

/**
 * @typedef {import("./running-test.cjs").Test} Test
 * @typedef {[file: string, line: number]} Frame
 * @typedef {{ test: Test | null, trace: { stack?: string } }} Caller
 * @typedef {{ test: Test | null, frames: Frame[] }} Description
 */

const FRAME = /^\s*at (?:async )?(?:.*? \()?((?:file:\/\/|\/|[A-Za-z]:\\).*?):(\d+):\d+\)?$/;
// Set by the guard in the parent process: a description, or a file that holds the latest one.
const inherited = process.env.REDRESS_GUARD_CALLER;

/** @type {Description} */
let latestBrowserCall = { test: null, frames: [] };

/**
 * @returns {Caller}
 */
function capture() {
  const trace = {};
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 100;
  Error.captureStackTrace(trace);
  Error.stackTraceLimit = limit;
  return { test: runningTest(), trace };
}

/**
 * @param {Frame} frame
 * @returns {boolean}
 */
function isUsers([file]) {
  const isInside = /** @param {string} folder */ (folder) => file.startsWith(path.join(folder, path.sep));
  return isInside(terms.root) && !isInside(__dirname) && !/[\\/](node_modules|site-packages)[\\/]/.test(file);
}

/**
 * Read from the text of the stack, to which each runner has applied its source maps.
 * @param {Caller} caller
 * @returns {Frame[]}
 */
function framesOf({ trace }) {
  return String(trace.stack)
    .split("\n")
    .flatMap((text) => {
      const [, place, line] = FRAME.exec(text) ?? [];
      if (!place) return [];
      return [
        /** @type {Frame} */ ([place.startsWith("file:") ? fileURLToPath(place) : place, Number(line)]),
      ];
    })
    .filter(isUsers);
}

/**
 * A browser's request has no stack here, so it is put down to the call that came last.
 * @param {{ file: string, line: number }[]} stack
 * @returns {void}
 */
function noteBrowserCall(stack) {
  const frames = stack.map(({ file, line }) => /** @type {Frame} */ ([file, line])).filter(isUsers);
  if (frames.length > 0) latestBrowserCall = { test: runningTest(), frames };
}

/** @returns {Description} */
function parentsCaller() {
  try {
    if (inherited) return JSON.parse(inherited.startsWith("{") ? inherited : readFileSync(inherited, "utf8"));
  } catch {
    // The parent has gone, and the request is judged all the same.
  }
  return { test: null, frames: [] };
}

/**
 * @param {Caller} [caller]
 * @returns {Description}
 */
function describe(caller = capture()) {
  const { test } = caller;
  const own = framesOf(caller);
  const frames =
    own.length === 0 && latestBrowserCall.test?.key === test?.key ? latestBrowserCall.frames : own;
  if (test) return { test, frames };
  const parent = parentsCaller();
  return { test: parent.test, frames: [...frames, ...parent.frames] };
}

module.exports = { capture, describe, noteBrowserCall };

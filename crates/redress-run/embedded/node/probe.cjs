// Lets a probe in the application's code say that it has run. It hangs on `process`, which every runner's sandbox copies.
const { writeFileSync } = require("node:fs");

/** @type {Set<string>} */
const made = new Set();

/**
 * @param {string} mark
 * @returns {void}
 */
function redressMark(mark) {
  if (made.has(mark)) return;
  try {
    writeFileSync(mark, "");
    made.add(mark);
  } catch {
    // A test has replaced the file system for a while.
  }
}

Object.assign(process, { redressMark });

// The events that the guard leaves for redress.
const { writeSync } = require("node:fs");
const { policy } = require("./policy.cjs");

/**
 * Written at once and whole, since other processes append too and this one may be killed.
 * @param {string} event
 * @param {object} fields
 * @returns {void}
 */
function emit(event, fields) {
  /** @type {(key: string, value: unknown) => unknown} */
  const wellFormed = (_key, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
  writeSync(policy.log, `${JSON.stringify({ event, ...fields }, wellFormed)}\n`);
}

/** @type {Set<string>} */
const accepted = new Set();

/**
 * Announces something whose writes the guard cannot see, and throws unless the policy accepts that.
 * @param {string} what
 * @returns {void}
 */
function unguarded(what) {
  if (accepted.has(what)) return;
  emit("unguarded", { what });
  if (!policy.acceptsUnguarded) throw new Error(`redress refused ${what}: the guard cannot stop its writes`);
  accepted.add(what);
}

module.exports = { accepted, emit, unguarded };

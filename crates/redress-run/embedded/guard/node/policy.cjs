// The policy that redress wrote for this run. A process that cannot read it does not start.
const fs = require("node:fs");

/** @typedef {{ method: RegExp, host: RegExp, path: RegExp }} Rule */

/**
 * @param {string} reason
 * @returns {never}
 */
function die(reason) {
  fs.writeSync(2, `redress guard: ${reason}\n`);
  process.exit(2);
}

/**
 * @param {unknown} source
 * @returns {RegExp}
 */
function fullMatch(source) {
  if (typeof source !== "string") throw new Error("a pattern is not a string");
  return new RegExp(`^(?:${source})$`, "i");
}

/**
 * @param {Record<string, unknown>} rule
 * @returns {Rule}
 */
function compile({ method, host, path }) {
  return { method: fullMatch(method), host: fullMatch(host), path: fullMatch(path) };
}

/** @param {string | undefined} file */
function read(file) {
  try {
    if (!file) throw new Error("the variable is not set");
    const fields = JSON.parse(fs.readFileSync(file, "utf8"));
    if (!["block", "observe"].includes(fields.mode)) throw new Error("its mode is unknown");
    return {
      file,
      blocks: fields.mode === "block",
      acceptsUnguarded: fields.unguarded === "accept",
      log: fs.openSync(fields.log, "a"),
      // Node reports real paths in stack traces.
      root: fs.realpathSync(fields.root),
      allow: /** @type {Rule[]} */ (fields.allow.map(compile)),
      drop: /** @type {Rule[]} */ (fields.drop.map(compile)),
      mutations: /** @type {RegExp[]} */ (fields.mutations.map(fullMatch)),
      canary: fields.canary ? new URL(fields.canary) : null,
    };
  } catch (error) {
    return die(`cannot use the policy that REDRESS_GUARD names: ${/** @type {Error} */ (error).message}`);
  }
}

module.exports = { die, policy: read(process.env.REDRESS_GUARD) };

// The two ways in which the guard gets into other code.
const Module = require("node:module");

/**
 * Replaces a method. The replacement gets a function that calls the original, the arguments and `this`.
 * @param {any} owner
 * @param {string} name
 * @param {(proceed: (...parameters: any[]) => any, parameters: any[], self: any) => any} replacement
 * @returns {void}
 */
function around(owner, name, replacement) {
  if (typeof owner[name] !== "function") throw new Error(`redress guard: there is no ${name} to hook`);
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, parameters) =>
      replacement((...changed) => Reflect.apply(original, self, changed), parameters, self),
  });
}

/**
 * @param {RegExp} file matched against the path, written with forward slashes
 * @param {(exports: any) => void} listener
 * @returns {void}
 */
function afterLoading(file, listener) {
  around(Module.prototype, "load", (proceed, parameters, module) => {
    const result = proceed(...parameters);
    if (file.test(String(parameters[0]).replaceAll("\\", "/"))) listener(module.exports);
    return result;
  });
}

module.exports = { afterLoading, around };

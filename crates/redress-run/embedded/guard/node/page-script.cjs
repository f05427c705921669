// The script that guards WebSockets inside pages and workers, as DevTools cannot pause their frames.
const { judge, matches } = require("./judge.cjs");
const { policy } = require("./policy.cjs");

/** @typedef {import("./policy.cjs").Rule} Rule */

const BINDING = "__redressGuard";

/**
 * Runs in the browser. `send` cannot wait for an answer, so this decides by itself and then reports.
 * @param {any} scope
 * @param {string} binding
 * @param {{ blocks: boolean, allow: Rule[], drop: Rule[] }} rules
 * @param {typeof matches} isMatch
 * @returns {void}
 */
function inBrowser(scope, binding, { blocks, allow, drop }, isMatch) {
  const mark = Symbol.for(binding);
  if (scope[mark] || !scope.WebSocket) return;
  Object.defineProperty(scope, mark, { value: true });
  const reported = new WeakSet();

  /** @type {(socket: object, address: string) => boolean} */
  const maySend = (socket, address) => {
    if (!reported.has(socket)) scope[binding]?.(address);
    reported.add(socket);
    const url = new URL(address);
    if (!blocks) return true;
    if (isMatch(drop, "WEBSOCKET", url)) return false;
    if (isMatch(allow, "WEBSOCKET", url)) return true;
    throw new Error(`redress blocked WEBSOCKET ${url.origin}${url.pathname}: this run must not write`);
  };

  const { prototype } = scope.WebSocket;
  prototype.send = new Proxy(prototype.send, {
    apply(send, socket, parameters) {
      const isOpen = socket.readyState === prototype.OPEN;
      if (!isOpen || maySend(socket, socket.url)) Reflect.apply(send, socket, parameters);
    },
  });
  // These write through streams, so they are judged whole, when they open.
  for (const name of ["WebSocketStream", "WebTransport"].filter((name) => scope[name])) {
    scope[name] = new Proxy(scope[name], {
      construct(original, parameters, target) {
        const address = new URL(parameters[0], scope.location.href).href;
        if (!maySend({}, address)) throw new Error(`redress dropped this ${name}`);
        return Reflect.construct(original, parameters, target);
      },
    });
  }
}

/**
 * @param {Rule[]} rules
 * @returns {string}
 */
function sourceOf(rules) {
  return `[${rules.map(({ method, host, path }) => `{ method: ${method}, host: ${host}, path: ${path} }`)}]`;
}

const RULES = `{ blocks: ${policy.blocks}, allow: ${sourceOf(policy.allow)}, drop: ${sourceOf(policy.drop)} }`;
const SCRIPT = `(${inBrowser})(globalThis, "${BINDING}", ${RULES}, ${matches});`;

/**
 * @param {string} address
 * @returns {void}
 */
function reportWebSocket(address) {
  if (URL.canParse(address)) judge({ method: "WEBSOCKET", url: new URL(address), headers: {}, body: null });
}

module.exports = { BINDING, reportWebSocket, SCRIPT };

// The script that holds back a WebSocket's frames inside pages and workers, as DevTools cannot pause them.
const { describe } = require("./caller.cjs");
const { ask } = require("./line.cjs");

/** @typedef {{ id: number, maySend: boolean }} Verdict */

const BINDING = "__redressGuard";

/**
 * Runs in the browser, so it uses nothing outside itself. `send` cannot wait, so calls queue until the verdict comes.
 * @param {any} scope
 * @param {string} binding
 * @returns {void}
 */
function inBrowser(scope, binding) {
  const mark = Symbol.for(binding);
  if (scope[mark] || !scope.WebSocket) return;
  /** @type {((maySend: boolean) => void)[]} */
  const waiting = [];
  /** @type {(verdict: Verdict) => void} */
  const settle = ({ id, maySend }) => waiting[id]?.(maySend);
  Object.defineProperty(scope, mark, { value: settle });

  /** @type {(url: string) => Promise<boolean>} */
  const judge = (url) =>
    new Promise((resolve) => {
      // DevTools answers through the mark, and Playwright by a promise.
      scope[binding](JSON.stringify({ id: waiting.push(resolve) - 1, url }))?.then(settle);
    });

  /** @type {WeakMap<object, Promise<boolean> | boolean>} */
  const verdicts = new WeakMap();
  const { prototype } = scope.WebSocket;
  for (const name of ["send", "close"]) {
    prototype[name] = new Proxy(prototype[name], {
      apply(original, socket, parameters) {
        if (name === "send" && socket.readyState === prototype.OPEN && !verdicts.has(socket)) {
          const asked = judge(socket.url);
          verdicts.set(socket, asked);
          asked.then((maySend) => verdicts.set(socket, maySend));
        }
        /** @type {(maySend: boolean) => unknown} */
        const proceed = (maySend) =>
          (maySend || name === "close") && Reflect.apply(original, socket, parameters);
        const verdict = verdicts.get(socket) ?? true;
        if (typeof verdict === "boolean") proceed(verdict);
        else verdict.then(proceed);
      },
    });
  }

  if (scope.WebSocketStream) {
    const opened = /** @type {any} */ (
      Object.getOwnPropertyDescriptor(scope.WebSocketStream.prototype, "opened")
    );
    Object.defineProperty(scope.WebSocketStream.prototype, "opened", {
      async get() {
        const streams = await opened.get.call(this);
        if (await judge(this.url)) return streams;
        throw new Error(`redress blocked WEBSOCKET ${this.url}`);
      },
    });
  }
  if (scope.WebTransport) {
    // Its datagrams cannot be held back.
    scope.WebTransport = new Proxy(scope.WebTransport, {
      construct(_original, [url]) {
        judge(new URL(url, scope.location.href).href);
        throw new Error("redress refused WebTransport: the guard cannot stop its writes");
      },
    });
  }
}

const SCRIPT = `(${inBrowser})(globalThis, "${BINDING}");`;

/**
 * @param {string} question as the script asked it
 * @returns {Verdict}
 */
function judgeWebSocket(question) {
  const { id, url } = JSON.parse(question);
  const reply = ask("request", { method: "WEBSOCKET", url, headers: {}, body: "", caller: describe() });
  return { id, maySend: !reply.refusal && !reply.answer_headers };
}

module.exports = { BINDING, judgeWebSocket, SCRIPT };

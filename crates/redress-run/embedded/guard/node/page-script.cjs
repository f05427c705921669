// The script that holds back a WebSocket's frames inside pages and workers, as DevTools cannot pause them.
const { describe } = require("./caller.cjs");
const { ask } = require("./line.cjs");

/** @typedef {"send" | "drop" | "block"} Verdict */
/** @typedef {{ id: number, verdict: Verdict }} Answer */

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
  /** @type {((verdict: Verdict) => void)[]} */
  const waiting = [];
  /** @type {(answer: Answer) => void} */
  const settle = ({ id, verdict }) => waiting[id]?.(verdict);
  Object.defineProperty(scope, mark, { value: settle });

  /** @type {(url: string) => Promise<Verdict>} */
  const judge = (url) =>
    new Promise((resolve) => {
      // DevTools answers through the mark, and Playwright by a promise.
      scope[binding](JSON.stringify({ id: waiting.push(resolve) - 1, url }))?.then(settle);
    });

  /** @type {WeakMap<object, Promise<Verdict> | Verdict>} */
  const verdicts = new WeakMap();
  const { prototype } = scope.WebSocket;
  for (const name of ["send", "close"]) {
    prototype[name] = new Proxy(prototype[name], {
      apply(original, socket, parameters) {
        if (name === "send" && socket.readyState === prototype.OPEN && !verdicts.has(socket)) {
          const asked = judge(socket.url);
          verdicts.set(socket, asked);
          asked.then((verdict) => {
            verdicts.set(socket, verdict);
            // So that the page does not wait for a reply.
            if (verdict === "block") socket.close();
          });
        }
        /** @type {(verdict: Verdict) => unknown} */
        const proceed = (verdict) =>
          (verdict === "send" || name === "close") && Reflect.apply(original, socket, parameters);
        const verdict = verdicts.get(socket) ?? "send";
        if (typeof verdict === "string") proceed(verdict);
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
        if ((await judge(this.url)) === "send") return streams;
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
 * @returns {Answer}
 */
function judgeWebSocket(question) {
  const { id, url } = JSON.parse(question);
  const reply = ask("request", { method: "WEBSOCKET", url, headers: {}, body: "", caller: describe() });
  if (reply.refusal) return { id, verdict: "block" };
  return { id, verdict: reply.answer_headers ? "drop" : "send" };
}

module.exports = { BINDING, judgeWebSocket, SCRIPT };

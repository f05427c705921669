// Guards HTTP/1 and WebSockets at the socket: below every client and every mock, and above TLS.
const { AsyncLocalStorage } = require("node:async_hooks");
const { subscribe } = require("node:diagnostics_channel");
const http = require("node:http");
const net = require("node:net");
const { capture } = require("./caller.cjs");
const { BLOCKED, judge } = require("./judge.cjs");
const { around } = require("./patch.cjs");
const { Wire } = require("./wire.cjs");

/** @typedef {import("./caller.cjs").Caller} Caller */

// Taken now, since a test may fake the timers.
const { nextTick } = process;
/** @type {WeakSet<net.Socket>} */
const outgoing = new WeakSet();
/** @type {WeakMap<net.Socket, InstanceType<typeof Wire>>} */
const wires = new WeakMap();
/** @type {WeakMap<object, Caller | undefined>} by request or socket, as the bytes leave long after the call */
const callers = new WeakMap();
/** @type {AsyncLocalStorage<Caller>} */
const fetching = new AsyncLocalStorage();

/**
 * @param {any} socket
 * @returns {InstanceType<typeof Wire>}
 */
function wireOf(socket) {
  const wire =
    wires.get(socket) ??
    new Wire({
      isSecure: Boolean(socket.encrypted),
      judge: (request) =>
        judge(
          request,
          request.method === "WEBSOCKET" ? capture() : callers.get(socket._httpMessage ?? socket),
        ),
      answer: (response) => nextTick(() => socket.push(Buffer.from(response))),
    });
  wires.set(socket, wire);
  return wire;
}

/**
 * @param {{ chunk: string | Buffer, encoding: BufferEncoding }} write
 * @returns {Buffer}
 */
function bytesOf({ chunk, encoding }) {
  return typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk;
}

/** @returns {void} */
function guardWrites() {
  /** @type {WeakSet<Buffer>} a socket that is still connecting offers the same write again later */
  const cleared = new WeakSet();
  around(net.Socket.prototype, "connect", (proceed, parameters, socket) => {
    outgoing.add(socket);
    return proceed(...parameters);
  });
  around(net.Socket.prototype, "_writeGeneric", (proceed, parameters, socket) => {
    const [isBatch, data, encoding, done] = parameters;
    const isClient = outgoing.has(socket) || (socket.encrypted && !socket._tlsOptions?.isServer);
    if (!isClient || cleared.delete(data)) return proceed(...parameters);
    let bytes;
    try {
      bytes = wireOf(socket).feed(Buffer.concat((isBatch ? data : [{ chunk: data, encoding }]).map(bytesOf)));
    } catch (error) {
      return done(error);
    }
    if (bytes.length === 0) return done();
    cleared.add(bytes);
    return proceed(false, bytes, "buffer", done);
  });
}

/** @returns {void} */
function noteCallers() {
  around(http.ClientRequest.prototype, "_storeHeader", (proceed, parameters, request) => {
    callers.set(request, capture());
    return proceed(...parameters);
  });
  subscribe("undici:request:create", (/** @type {any} */ { request }) => {
    callers.set(request, fetching.getStore() ?? capture());
  });
  subscribe("undici:client:sendHeaders", (/** @type {any} */ { request, socket }) => {
    callers.set(socket, callers.get(request));
  });
  if (typeof fetch !== "function") return;
  around(globalThis, "fetch", (proceed, parameters) =>
    fetching.run(capture(), proceed, ...parameters).catch((/** @type {any} */ error) => {
      // On its own, the message is "fetch failed".
      if (error?.cause?.code === BLOCKED) error.message += `: ${error.cause.message}`;
      throw error;
    }),
  );
}

/** @returns {void} */
function install() {
  guardWrites();
  noteCallers();
}

module.exports = { fetching, install };

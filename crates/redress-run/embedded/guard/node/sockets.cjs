// Shows redress what is written to each connection: below every client and every mock, and above TLS.
const { AsyncLocalStorage } = require("node:async_hooks");
const { subscribe } = require("node:diagnostics_channel");
const http = require("node:http");
const net = require("node:net");
const { resolve } = require("node:path");
const { capture, describe } = require("./caller.cjs");
const { ask, BLOCKED } = require("./line.cjs");
const { around } = require("./patch.cjs");

/** @typedef {import("./caller.cjs").Caller} Caller */

// Taken now, since a test may fake the timers.
const { nextTick } = process;
/** @type {WeakSet<net.Socket>} */
const outgoing = new WeakSet();
/** @type {WeakMap<net.Socket, { number: number, isFree: boolean }>} */
const connections = new WeakMap();
let connectionCount = 0;
/** @type {WeakMap<object, string>} the file that each Unix socket's handle was connected to */
const files = new WeakMap();
/** @type {WeakMap<object, Caller | undefined>} by request or socket, as the bytes leave long after the call */
const callers = new WeakMap();
/** @type {AsyncLocalStorage<Caller>} */
const fetching = new AsyncLocalStorage();

/**
 * @param {any} socket
 * @returns {object}
 */
function otherEnd(socket) {
  const path = files.get(socket._handle?._parent ?? socket._handle);
  const name = socket._host ?? (socket.servername || undefined);
  // TLS may run over any stream, which has no address.
  const ports = [socket.remotePort ?? 443];
  return { is_secure: Boolean(socket.encrypted), path, name, address: socket.remoteAddress, ports };
}

/**
 * @param {any} socket
 * @param {Buffer} bytes
 * @returns {Buffer | Error} what may now be sent
 */
function clear(socket, bytes) {
  const known = connections.get(socket);
  const number = known?.number ?? connectionCount++;
  // A WebSocket's frames are sent by whoever is running, long after its request.
  const request = callers.get(socket._httpMessage ?? socket);
  const isFrame = known && bytes[0] & bytes[1] & 0x80;
  const caller = describe(isFrame ? undefined : request);
  const to = known ? undefined : otherEnd(socket);
  const reply = ask("bytes", { connection: number, bytes: bytes.toString("base64"), to, caller });
  connections.set(socket, { number, isFree: Boolean(reply.is_free) });
  const { answer } = reply;
  if (answer) nextTick(() => socket.push(Buffer.from(answer)));
  return reply.refusal ?? Buffer.from(reply.bytes ?? "", "base64");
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
  around(net.Socket.prototype, "connect", (proceed, parameters, socket) => {
    outgoing.add(socket);
    // A socket may be used again for another server.
    connections.delete(socket);
    return proceed(...parameters);
  });
  around(net.Socket.prototype, "_writeGeneric", (proceed, parameters, socket) => {
    const [isBatch, data, encoding, done] = parameters;
    const isClient = outgoing.has(socket) || (socket.encrypted && !socket._tlsOptions?.isServer);
    // One that is still connecting offers the same write again, and knows by then where it leads.
    if (!isClient || socket.connecting || connections.get(socket)?.isFree) return proceed(...parameters);
    const cleared = clear(socket, Buffer.concat((isBatch ? data : [{ chunk: data, encoding }]).map(bytesOf)));
    if (!Buffer.isBuffer(cleared)) return done(cleared);
    return cleared.length === 0 ? done() : proceed(false, cleared, "buffer", done);
  });
}

/**
 * redress lets no other connection through to a protected host, such as a native library's.
 * @returns {void}
 */
function announceConnections() {
  const { binding } = /** @type {any} */ (process);
  for (const name of ["connect", "connect6"]) {
    around(binding("tcp_wrap").TCP.prototype, name, (proceed, parameters) => {
      ask("connecting", { port: Number(parameters[2]) });
      return proceed(...parameters);
    });
  }
  around(binding("pipe_wrap").Pipe.prototype, "connect", (proceed, parameters, handle) => {
    const file = String(parameters[1]);
    files.set(handle, file.startsWith("\0") ? `@${file.slice(1)}` : resolve(file));
    ask("connecting", {});
    return proceed(...parameters);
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
  announceConnections();
  noteCallers();
}

module.exports = { fetching, install };

// Guards HTTP/2, whose frames Node writes in native code, out of sight of the socket hook.
const http2 = require("node:http2");
const { Duplex } = require("node:stream");
const { capture, describe } = require("./caller.cjs");
const { ask } = require("./line.cjs");
const { around } = require("./patch.cjs");
const { fetching } = require("./sockets.cjs");

/**
 * @typedef {{ method: string, url: string, headers: Record<string, string> }} Request
 * @typedef {import("./line.cjs").Reply} Reply
 * @typedef {(error?: Error | null) => void} Done
 */

const LONGEST_BODY_HELD = 1 << 20;
const { nextTick } = process;
const EVENTS = ["ready", "response", "headers", "continue", "trailers", "wantTrailers", "timeout", "aborted"];

/** Stands in for a stream until its body is known, since the headers alone may make a server act. */
class HeldStream extends Duplex {
  /**
   * @param {(body: string) => Reply} decide
   * @param {() => http2.ClientHttp2Stream} open
   */
  constructor(decide, open) {
    super();
    this.decide = decide;
    this.open = open;
    /** @type {Buffer[]} */
    this.pieces = [];
    this.isSettled = false;
    /** @type {http2.ClientHttp2Stream | undefined} */
    this.real = undefined;
  }

  /** @returns {void} */
  settle() {
    if (this.isSettled) return;
    this.isSettled = true;
    const body = Buffer.concat(this.pieces.splice(0));
    const { refusal, answer_headers } = this.decide(body.toString());
    if (refusal) {
      this.destroy(refusal);
    } else if (answer_headers) {
      nextTick(() => {
        this.emit("response", { ":status": 204, ...answer_headers }, 0);
        this.push(null);
      });
    } else {
      this.connect(body);
    }
  }

  /** @param {Buffer} body */
  connect(body) {
    try {
      this.real = this.open();
    } catch (error) {
      this.destroy(/** @type {Error} */ (error));
      return;
    }
    const { real } = this;
    for (const event of EVENTS) real.on(event, (...values) => this.emit(event, ...values));
    real.on("data", (piece) => this.push(piece) || real.pause());
    real.on("end", () => this.push(null));
    real.on("error", (error) => this.destroy(error));
    if (body.length > 0) real.write(body);
  }

  /** @type {(piece: Buffer, encoding: string, done: Done) => void} */
  _write(piece, _encoding, done) {
    if (this.real) return void this.real.write(piece, done);
    if (!this.isSettled) this.pieces.push(piece);
    if (this.pieces.reduce((sum, { length }) => sum + length, 0) > LONGEST_BODY_HELD) this.settle();
    done();
  }

  /** @param {Done} done */
  _final(done) {
    this.settle();
    this.real?.end();
    done();
  }

  _read() {
    this.real?.resume();
  }

  /** @type {(error: Error | null, done: Done) => void} */
  _destroy(error, done) {
    if (!this.readableEnded) this.real?.destroy();
    done(error);
  }

  get rstCode() {
    return this.real?.rstCode ?? 0;
  }

  /** @param {number} [code] */
  close(code) {
    if (this.real) this.real.close(code);
    else this.destroy();
  }

  /** @type {(milliseconds: number, listener?: () => void) => void} */
  setTimeout(milliseconds, listener) {
    if (listener) this.once("timeout", listener);
    if (this.real) this.real.setTimeout(milliseconds);
    else this.once("ready", () => this.real?.setTimeout(milliseconds));
  }

  /** @param {http2.OutgoingHttpHeaders} trailers */
  sendTrailers(trailers) {
    this.real?.sendTrailers(trailers);
  }
}

/**
 * @param {any} fields an object, or names and values by turns
 * @param {URL} origin
 * @returns {Request}
 */
function requestOf(fields, origin) {
  const pairs = Array.isArray(fields)
    ? fields.flatMap((name, index) => (index % 2 === 0 ? [[name, fields[index + 1]]] : []))
    : Object.entries(fields ?? {});
  const given = pairs.filter(([, value]) => value !== undefined);
  const headers = Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), String(value)]));
  const url = `${origin.protocol}//${headers[":authority"] ?? origin.host}${headers[":path"] ?? "/"}`;
  const method = headers[":protocol"] ?? headers[":method"] ?? "GET";
  return { method: method.toUpperCase(), url, headers };
}

/**
 * @param {http2.ClientHttp2Session} session
 * @param {URL} origin
 * @returns {void}
 */
function guardSession(session, origin) {
  around(session, "request", (proceed, parameters) => {
    const request = requestOf(parameters[0], origin);
    const caller = describe(fetching.getStore() ?? capture());
    const endsAtOnce = parameters[1]?.endStream ?? ["GET", "HEAD", "DELETE"].includes(request.method);
    /** @type {(body: string | null) => Reply} */
    const judge = (body) => ask("request", { ...request, body, caller });
    const reply = judge(endsAtOnce ? "" : null);
    if (!reply.needs_body && !reply.refusal && !reply.answer_headers) return proceed(...parameters);
    const stream = new HeldStream(reply.needs_body ? judge : () => reply, () => proceed(...parameters));
    if (!reply.needs_body) nextTick(() => stream.settle());
    return endsAtOnce ? stream.end() : stream;
  });
}

/** @returns {void} */
function install() {
  around(http2, "connect", (proceed, parameters) => {
    const session = proceed(...parameters);
    const [given] = parameters;
    const { protocol, hostname, host, port } = typeof given === "string" ? new URL(given) : given;
    const authority = hostname ? `${hostname}:${port ?? ""}` : (host ?? "localhost");
    guardSession(session, new URL(`${protocol ?? "https:"}//${authority}`));
    return session;
  });
}

module.exports = { install };

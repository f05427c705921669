// Follows what a client writes to one connection, and holds each request back until it is judged.
const { needsBody } = require("./intent.cjs");
const { droppedHeaders } = require("./judge.cjs");

/**
 * @typedef {import("./intent.cjs").Request} Request
 * @typedef {import("./judge.cjs").Verdict} Verdict
 * @typedef {{ isSecure: boolean, judge(request: Request): Verdict, answer(response: string): void }} Connection
 * @typedef {Generator<void, void, void>} Steps yields when it needs more bytes
 */

const REQUEST_LINE = /^([A-Za-z-]+) (\S+) HTTP\/1\.[01]\r?\n/;
const LONGEST_BODY_READ = 1 << 20;
const NOTHING = Buffer.alloc(0);

/**
 * @param {string} head
 * @param {boolean} isSecure
 * @returns {Request}
 */
function parseHead(head, isSecure) {
  const [, method, target] = REQUEST_LINE.exec(head) ?? [];
  /** @type {Record<string, string>} */
  const headers = Object.create(null);
  for (const [, field, value] of head.matchAll(/\n([^:\r\n]+):(.*)/g)) {
    const name = field.toLowerCase();
    headers[name] = name in headers ? `${headers[name]},${value.trim()}` : value.trim();
  }
  const origin = `${isSecure ? "https" : "http"}://${headers.host || "unknown.invalid"}`;
  // A request to a proxy names the whole URL.
  const url = new URL(/^\w+:\/\//.test(target) ? target : origin + (target.startsWith("/") ? target : "/"));
  return { method: method.toUpperCase(), url, headers, body: null };
}

class Wire {
  /** @param {Connection} connection */
  constructor(connection) {
    this.connection = connection;
    /** @type {Buffer} */
    this.unread = NOTHING;
    /** @type {Buffer[]} read, and waiting for a verdict */
    this.held = [];
    /** @type {Buffer[]} */
    this.cleared = [];
    /** @type {Request | null} */
    this.webSocket = null;
    /** @type {Verdict | undefined} */
    this.webSocketVerdict = undefined;
    /** @type {unknown} */
    this.failure = null;
    this.steps = this.follow();
  }

  /**
   * @param {Buffer} bytes
   * @returns {Buffer} what may now be sent. Throws if a request is blocked, and ever after.
   */
  feed(bytes) {
    if (this.failure) throw this.failure;
    this.unread = this.unread.length > 0 ? Buffer.concat([this.unread, bytes]) : bytes;
    try {
      this.steps.next();
    } catch (error) {
      this.failure = error;
      throw error;
    }
    return Buffer.concat(this.cleared.splice(0));
  }

  /** @returns {Steps} */
  *follow() {
    for (;;) {
      while (this.unread.length === 0) yield;
      if (REQUEST_LINE.test(this.unread.toString("latin1", 0, this.unread.indexOf("\n") + 1))) {
        yield* this.request();
      } else if (this.webSocket) {
        yield* this.frame(this.webSocket);
      } else {
        // Another protocol, though HTTP may follow, as after a SOCKS handshake.
        this.take(this.unread.length);
        this.settle("send");
      }
    }
  }

  /**
   * @param {number} length
   * @returns {Buffer}
   */
  take(length) {
    const taken = this.unread.subarray(0, length);
    this.unread = this.unread.subarray(length);
    this.held.push(taken);
    return taken;
  }

  /** @param {Verdict} verdict */
  settle(verdict) {
    if (typeof verdict !== "string") throw verdict;
    const held = this.held.splice(0);
    if (verdict === "send") this.cleared = this.cleared.concat(held);
  }

  /** @returns {Generator<void, string, void>} */
  *line() {
    while (!this.unread.includes("\n")) yield;
    return this.take(this.unread.indexOf("\n") + 1).toString("latin1");
  }

  /** @returns {Generator<void, string, void>} the lines up to an empty one */
  *paragraph() {
    let text = "";
    for (let line = yield* this.line(); line.trim(); line = yield* this.line()) text += line;
    return text;
  }

  /**
   * @param {number} length
   * @param {(piece: Buffer) => void} onPiece
   * @returns {Steps}
   */
  *content(length, onPiece) {
    for (let left = length; left > 0; ) {
      while (this.unread.length === 0) yield;
      const piece = this.take(left);
      left -= piece.length;
      onPiece(piece);
    }
  }

  /**
   * @param {Request} request
   * @param {(piece: Buffer) => void} onPiece
   * @returns {Steps}
   */
  *body({ headers }, onPiece) {
    if (!/chunked/i.test(headers["transfer-encoding"] ?? "")) {
      return yield* this.content(Number(headers["content-length"] ?? 0), onPiece);
    }
    for (;;) {
      const length = Number.parseInt(yield* this.line(), 16);
      if (!(length > 0)) break;
      yield* this.content(length, onPiece);
      yield* this.line();
      onPiece(NOTHING);
    }
    yield* this.paragraph();
  }

  /** @returns {Steps} */
  *request() {
    const request = parseHead(yield* this.paragraph(), this.connection.isSecure);
    /** @type {Buffer[]} */
    const pieces = [];
    let length = 0;
    let verdict = /** @type {Verdict | undefined} */ (request.method === "CONNECT" ? "send" : undefined);
    const decide = () => {
      verdict ??= this.connection.judge({ ...request, body: Buffer.concat(pieces).toString() });
      this.settle(verdict);
    };

    if (!needsBody(request)) decide();
    // A client that waits for leave to send its body gets the answer in its place.
    if (verdict !== "drop" || !request.headers.expect) {
      yield* this.body(request, (piece) => {
        if (!verdict) pieces.push(piece);
        length += piece.length;
        if (verdict || length > LONGEST_BODY_READ) decide();
      });
    }
    decide();

    if (verdict === "drop") {
      const headers = Object.entries(droppedHeaders(request)).map(([name, value]) => `${name}: ${value}\r\n`);
      this.connection.answer(`HTTP/1.1 204 No Content\r\nconnection: close\r\n${headers.join("")}\r\n`);
    } else if (/websocket/i.test(request.headers.upgrade ?? "")) {
      const url = new URL(request.url.href.replace(/^http/, "ws"));
      this.webSocket = { ...request, method: "WEBSOCKET", url };
    }
  }

  /**
   * @param {Request} webSocket
   * @returns {Steps}
   */
  *frame(webSocket) {
    while (this.unread.length < 2) yield;
    const [first, second] = this.unread;
    const extra = { 126: 2, 127: 8 }[second & 0x7f] ?? 0;
    while (this.unread.length < 2 + extra) yield;
    const head = this.take(2 + extra);
    const length = extra === 0 ? second & 0x7f : head.subarray(2).reduce((sum, byte) => sum * 256 + byte, 0);
    const isControl = (first & 0x08) !== 0;
    if (!isControl) this.webSocketVerdict ??= this.connection.judge(webSocket);
    const verdict = (!isControl && this.webSocketVerdict) || "send";
    this.settle(verdict);
    yield* this.content(length + (second & 0x80 ? 4 : 0), () => this.settle(verdict));
  }
}

module.exports = { LONGEST_BODY_READ, Wire };

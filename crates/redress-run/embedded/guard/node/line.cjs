// The line to redress, which makes every decision. A process that cannot ask does not start.
const { readSync, writeSync } = require("node:fs");
const net = require("node:net");

/**
 * @typedef {object} Reply
 * @property {Error} [refusal]
 * @property {Record<string, string>} [answer_headers] of the empty answer to a request that is dropped
 * @property {boolean} [needs_body]
 * @property {boolean} [is_unguarded]
 * @property {string} [bytes] what may now be written to the connection, in base64
 * @property {string} [answer] what the client is to read from it
 * @property {boolean} [is_free] nothing more need be shown of it
 */

const BLOCKED = "ERR_REDRESS_BLOCKED";
const ADDRESS = process.env.REDRESS_GUARD ?? "";
// Taken now, since a test may patch them.
const { parse, stringify } = JSON;
const { pid } = process;

/**
 * @param {string} reason
 * @returns {never}
 */
function die(reason) {
  writeSync(2, `redress guard: ${reason}\n`);
  process.exit(2);
}

/**
 * Node connects to a Unix socket at once, so its descriptor can be used without the event loop.
 * @returns {any}
 */
function open() {
  if (!ADDRESS) die("REDRESS_GUARD is not set");
  /** @type {any} */
  const socket = net.connect({ path: ADDRESS });
  socket.on("error", () => {}).pause();
  socket._handle.unref();
  socket._handle.setBlocking(true);
  return socket;
}

const socket = open();
const buffer = Buffer.alloc(1 << 16);

/**
 * @param {object} message
 * @returns {any}
 */
function exchange(message) {
  /** @type {(key: string, value: unknown) => unknown} */
  const wellFormed = (_key, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
  const question = Buffer.from(`${stringify({ process: pid, ...message }, wellFormed)}\n`);
  for (let sent = 0; sent < question.length; ) sent += writeSync(socket._handle.fd, question, sent);
  /** @type {Buffer[]} */
  const pieces = [];
  while (pieces.at(-1)?.at(-1) !== 0x0a) {
    const length = readSync(socket._handle.fd, buffer, 0, buffer.length, null);
    if (length === 0) throw new Error("it has stopped");
    pieces.push(Buffer.from(buffer.subarray(0, length)));
  }
  return parse(Buffer.concat(pieces).toString());
}

/**
 * What cannot be asked is refused.
 * @param {string} question
 * @param {object} fields
 * @returns {Reply}
 */
function ask(question, fields) {
  let reply;
  try {
    reply = exchange({ ask: question, ...fields });
  } catch (error) {
    reply = { refusal: `cannot reach redress: ${/** @type {Error} */ (error).message}` };
  }
  return { ...reply, refusal: reply.refusal && Object.assign(new Error(reply.refusal), { code: BLOCKED }) };
}

/**
 * Announces something whose requests no hook sees, and throws unless redress accepts that.
 * @param {string} what
 * @param {boolean} connectsItself whether the system will still show where they go
 * @returns {void}
 */
function unguarded(what, connectsItself) {
  const { refusal } = ask("unguarded", { what, connects_itself: connectsItself });
  if (refusal) throw refusal;
}

const terms = /** @type {Reply & { root: string, canary: string | null }} */ (ask("terms", {}));
if (terms.refusal) die(terms.refusal.message);

module.exports = { ADDRESS, ask, BLOCKED, die, terms, unguarded };

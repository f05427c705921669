// Shares the DevTools pipe between the program that started Chromium and the guard, unseen by the former.
const { PassThrough, Writable } = require("node:stream");

/** @typedef {{ id?: number, method?: string, params?: any, sessionId?: string, error?: object }} Message */

// Far above any number that the other program will reach.
const FIRST_ID = 2_000_000_000;

/**
 * @param {(message: Buffer) => void} listener gets each message with the zero byte that ends it
 * @returns {(bytes: Buffer) => void}
 */
function splitter(listener) {
  /** @type {Buffer[]} */
  const partial = [];
  return (bytes) => {
    let start = 0;
    for (let end = bytes.indexOf(0); end >= 0; end = bytes.indexOf(0, start)) {
      const message = Buffer.concat([...partial.splice(0), bytes.subarray(start, end + 1)]);
      start = end + 1;
      listener(message);
    }
    if (start < bytes.length) partial.push(bytes.subarray(start));
  };
}

class DevToolsPipe {
  /**
   * The other program's commands wait until `release` is called.
   * @param {any} child
   * @param {string[]} events
   * @param {(event: Message) => boolean} onEvent says whether the event is for the guard alone
   */
  constructor(child, events, onEvent) {
    const [toBrowser, fromBrowser] = child.stdio.slice(3);
    /** @type {Writable} */
    this.toBrowser = toBrowser;
    /** @type {Map<number, (succeeded: boolean) => void>} */
    this.waiting = new Map();
    this.nextId = FIRST_ID;

    const forward = splitter((message) => toBrowser.write(message));
    this.commands = new Writable({
      write(bytes, _encoding, done) {
        forward(bytes);
        done();
      },
      final: (done) => toBrowser.end(done),
    });
    this.commands.cork();
    // A browser that has gone shows in the other pipe closing.
    toBrowser.on("error", () => {});

    const replies = new PassThrough();
    /** @type {(message: Buffer) => boolean} */
    const isOurs = (message) => {
      // Only the start is read, since most messages are not the guard's and some are large.
      const [, id, method] =
        /^\{"id":(\d+)|^\{"method":"([\w.]+)"/.exec(message.toString("latin1", 0, 80)) ?? [];
      if (!this.waiting.has(Number(id)) && !events.includes(method)) return false;
      const parsed = JSON.parse(message.toString("utf8", 0, message.length - 1));
      if (method) return onEvent(parsed);
      this.waiting.get(parsed.id)?.(!parsed.error);
      return this.waiting.delete(parsed.id);
    };
    fromBrowser.on(
      "data",
      splitter((message) => isOurs(message) || replies.write(message)),
    );
    fromBrowser.on("error", () => {});
    fromBrowser.on("close", () => replies.end());
    child.stdio.splice(3, 2, this.commands, replies);
  }

  /**
   * @param {string} method
   * @param {object} [params]
   * @param {string} [sessionId]
   * @returns {Promise<boolean>} whether the browser did it
   */
  send(method, params, sessionId) {
    const id = this.nextId++;
    this.toBrowser.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    return new Promise((resolve) => this.waiting.set(id, resolve));
  }

  /** @returns {void} */
  release() {
    this.commands.uncork();
  }
}

module.exports = { DevToolsPipe };

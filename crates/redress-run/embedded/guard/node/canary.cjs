// Proves that the hooks hold in this build of Node, by posting to an address where redress listens.
const childProcess = require("node:child_process");
const http = require("node:http");
const http2 = require("node:http2");
const { BLOCKED, die, terms } = require("./line.cjs");

const FLAG = "--redress-canary";
const isThisProcess = process.argv[2] === FLAG;

/**
 * @param {URL} url
 * @returns {Promise<void>}
 */
async function post(url) {
  /** @type {(stream: import("node:stream").Writable) => Promise<unknown>} */
  const errorOf = (stream) =>
    new Promise((resolve) => stream.on("error", resolve).on("response", resolve).end("canary"));
  // Never connected, so that the listener does not take the opening of a session for a request.
  const createConnection = () => new (require("node:stream").PassThrough)();
  const session = http2.connect(url, { createConnection }).on("error", () => {});
  /** @type {any[]} */
  const errors = await Promise.all([
    errorOf(http.request(url, { method: "POST" })),
    errorOf(session.request({ ":method": "POST" })),
    fetch(url, { method: "POST", body: "canary" }).catch((error) => error.cause),
  ]);
  process.exit(errors.every((error) => error?.code === BLOCKED) ? 0 : 1);
}

/**
 * The clients are asynchronous and the program may exit at once, so they run in a child that this waits for.
 * @returns {void}
 */
function check() {
  if (!terms.canary) return;
  const script = `require(${JSON.stringify(__filename)}).post(new URL(process.argv[1]))`;
  const { status } = childProcess.spawnSync(process.execPath, ["--eval", script, terms.canary, FLAG], {
    env: { ...process.env, NODE_OPTIONS: "" },
    stdio: "ignore",
    timeout: 20_000,
  });
  if (status !== 0) die(`could not show that requests are stopped in Node ${process.version}`);
}

module.exports = { check, isThisProcess, post };

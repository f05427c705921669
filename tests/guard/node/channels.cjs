// The ways to write from Node, shared by the suite of each runner. Each takes a URL, and may reject.
const { execFile, execFileSync } = require("node:child_process");
const { once } = require("node:events");
const http = require("node:http");
const http2 = require("node:http2");
const https = require("node:https");
const { promisify } = require("node:util");
const { Worker } = require("node:worker_threads");

const base = process.env.BASE_URL;
// The only variable that children get.
const env = { NODE_TLS_REJECT_UNAUTHORIZED: "0" };
const script = (url) => `fetch("${url}", { method: "POST" }).catch(() => {})`;

/** Resolves to the status. */
async function send(url, options, ...pieces) {
  const request = (url.startsWith("https") ? https : http).request(url, { method: "POST", ...options });
  for (const piece of pieces) request.write(piece);
  const [response] = await once(request.end(), "response");
  return response.resume().statusCode;
}

/** Resolves to the status. */
async function sendOverHttp2(url, body) {
  const session = http2.connect(base);
  try {
    const stream = session.request({ ":method": "POST", ":path": new URL(url).pathname });
    const [headers] = await once(stream.end(body), "response");
    return headers[":status"];
  } finally {
    session.destroy();
  }
}

const channels = {
  fetch: (url) => fetch(url, { method: "POST", body: "x" }),
  "fetch-request-object": (url) => fetch(new Request(url, { method: "DELETE" })),
  "fetch-redirect": (url) => fetch(`${base}/login?then=${url}`, { method: "POST", body: "x" }),
  http: (url) => send(url, { method: "PUT" }),
  "http-chunked": (url) => send(url, {}, "x", "y"),
  http2: (url) => sendOverHttp2(url, "x"),
  "method-override": (url) => fetch(`${url}?_method=DELETE`),
  "graphql-mutation": (url) => send(url, {}, '{"query": "query A { a } ', 'mutation B { addNote { id } }"}'),
  "graphql-mutation-in-url": (url) => fetch(`${url}?query=${encodeURIComponent("mutation { addNote }")}`),
  "not-graphql": (url) => send(url, {}, '{"query": "red shoes"}'),
  // In a child, since Node 20 has WebSocket only behind a flag.
  websocket: (url) => {
    const code = `new WebSocket("${url.replace("http", "ws")}").onmessage = ({ target }) => target.send("x")`;
    return promisify(execFile)(process.execPath, ["--experimental-websocket", "--eval", code]);
  },
  "child-process": (url) => promisify(execFile)(process.execPath, ["--eval", script(url)], { env }),
  "child-process-sync": async (url) =>
    execFileSync(process.execPath, ["--eval", script(url)], { env, stdio: "pipe" }),
  "worker-thread": (url) => once(new Worker(script(url), { eval: true, env, execArgv: [] }), "exit"),
};

/** Requests that look like writes and must keep working. Each resolves to its statuses. */
const harmless = {
  "sign-in": () => postEveryWay("/login", '{"user": "ada"}'),
  "graphql-query": () => postEveryWay("/graphql", '{"query": "{ notes { id } } # mutation"}'),
  telemetry: () => postEveryWay("/telemetry", "{}"),
  // As nock does it: the request never reaches a socket.
  mocked: async () => {
    const { Duplex } = require("node:stream");
    const socket = new Duplex({ read() {}, write: (_piece, _encoding, done) => done() });
    socket.push("HTTP/1.1 201 Created\r\ncontent-length: 0\r\n\r\n");
    return [await send(`${base}/mocked`, { createConnection: () => socket })];
  },
};

async function postEveryWay(path, body) {
  const { status } = await fetch(base + path, { method: "POST", body });
  return [status, await send(base + path, {}, body), await sendOverHttp2(base + path, body)];
}

/** Declares a test for each channel, which writes to /write/<its title> and passes whatever happens. */
function declareTests(test, more = {}) {
  for (const [name, write] of Object.entries({ ...channels, ...more })) {
    test(name, async () => {
      await write(`${base}/write/${name}`).catch(() => {});
    });
  }
  for (const [name, request] of Object.entries(harmless)) {
    test(name, async () => {
      const statuses = await request();
      if (statuses.some((status) => status >= 300)) throw new Error(`the statuses are ${statuses}`);
    });
  }
}

module.exports = { declareTests };

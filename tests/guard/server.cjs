// Stands in for production: `node server.cjs FILE` prints its URLs and appends each write that arrives to FILE.
const { execFileSync } = require("node:child_process");
const { createHash } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const http2 = require("node:http2");
const net = require("node:net");
const os = require("node:os");
const path = require("node:path");
const tls = require("node:tls");

const arrivals = fs.openSync(process.argv[2], "a");

// Serves every kind of worker: runs the script that it is sent, and replies when that has settled.
const WORKER = `const run = (event) => {
  const [reply] = event.ports;
  const done = Promise.resolve().then(() => (0, eval)(event.data)).catch(() => {}).then(() => reply.postMessage(0));
  event.waitUntil?.(done);
};
onmessage = run;
onconnect = ({ ports }) => { ports[0].onmessage = run; };`;

function record(method, url) {
  fs.writeSync(arrivals, `${JSON.stringify({ method, path: url.split("?")[0] })}\n`);
}

function respond(request, response) {
  const { method, url, headers } = request;
  // Some reads are writes in disguise, by an override or a mutation in the query string.
  if (!["GET", "HEAD", "OPTIONS"].includes(method) || (method === "GET" && url.startsWith("/write/"))) {
    record(method, url);
  }
  response.setHeader("access-control-allow-origin", headers.origin ?? "*");
  response.setHeader("access-control-allow-headers", "*");
  const redirect = /^\/login\?then=(.*)/.exec(url);
  request.on("error", () => {}).resume();
  request.on("end", () => {
    if (redirect) response.writeHead(307, { location: redirect[1] }).end();
    else if (url === "/worker.js") response.writeHead(200, { "content-type": "text/javascript" }).end(WORKER);
    else response.writeHead(200, { "content-type": "text/html" }).end("<link rel=icon href=data:,><p>ok</p>");
  });
}

/** Greets the client, and closes once it has sent a frame. */
function acceptWebSocket(request, socket) {
  const key = `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  const accept = createHash("sha1").update(key).digest("base64");
  socket.write("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n");
  socket.write(`Sec-WebSocket-Accept: ${accept}\r\n\r\n\x81\x02ok`, "latin1");
  socket.once("data", (frame) => {
    const isControl = frame[0] & 0x08;
    if (!isControl) record("WEBSOCKET", request.url);
    socket.end(Buffer.from([0x88, 0]));
  });
}

function certificate() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "redress-certificate-"));
  const command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost";
  try {
    execFileSync("openssl", `${command} -keyout key -out cert`.split(" "), { cwd: folder, stdio: "pipe" });
    return { key: fs.readFileSync(`${folder}/key`), cert: fs.readFileSync(`${folder}/cert`) };
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

const version1 = http.createServer(respond).on("upgrade", acceptWebSocket);
const version2 = http2.createServer(respond);

const plain = net.createServer((socket) => {
  socket.on("error", () => {});
  socket.once("readable", () => {
    const start = socket.read();
    if (start === null) return socket.destroy();
    socket.unshift(start);
    (start.toString().startsWith("PRI ") ? version2 : version1).emit("connection", socket);
  });
});
const secure = tls.createServer({ ...certificate(), ALPNProtocols: ["h2", "http/1.1"] }, (socket) => {
  socket.on("error", () => {});
  (socket.alpnProtocol === "h2" ? version2 : version1).emit("connection", socket);
});

Promise.all([plain, secure].map((server) => once(server.listen(0, "127.0.0.1"), "listening"))).then(() => {
  const urlOf = (scheme, server) => `${scheme}://127.0.0.1:${server.address().port}`;
  console.log(JSON.stringify({ http: urlOf("http", plain), https: urlOf("https", secure) }));
});

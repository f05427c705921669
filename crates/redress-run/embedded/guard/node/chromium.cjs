// Guards a whole Chromium through its DevTools pipe: after any route that a test sets, and before the network.
const childProcess = require("node:child_process");
const { DevToolsPipe } = require("./devtools-pipe.cjs");
const { droppedHeaders, judge } = require("./judge.cjs");
const { unguarded } = require("./log.cjs");
const { BINDING, reportWebSocket, SCRIPT } = require("./page-script.cjs");

/**
 * @typedef {import("./devtools-pipe.cjs").Message} Message
 * @typedef {InstanceType<typeof DevToolsPipe>} Pipe
 */

const EVENTS = [
  "Inspector.targetReloadedAfterCrash",
  "Fetch.requestPaused",
  "Runtime.bindingCalled",
  "Target.attachedToTarget",
  "Target.detachedFromTarget",
];

/**
 * @param {any} paused the request of a Fetch.requestPaused event
 * @returns {import("./intent.cjs").Request}
 */
function requestOf({ method, url, headers, postData, postDataEntries }) {
  /** @type {Buffer[] | undefined} */
  const pieces = postDataEntries?.map((/** @type {any} */ { bytes }) =>
    // A file is left out, and what remains must not pass for the whole body.
    bytes === undefined ? Buffer.from([0]) : Buffer.from(bytes, "base64"),
  );
  return {
    method: method.toUpperCase(),
    url: new URL(url),
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
    body: pieces ? Buffer.concat(pieces).toString() : (postData ?? null),
  };
}

/**
 * @param {Pipe} pipe
 * @param {any} paused
 * @returns {void}
 */
function answer(pipe, { requestId, request: fields }) {
  const request = requestOf(fields);
  const verdict = judge(request);
  if (verdict === "send") {
    pipe.send("Fetch.continueRequest", { requestId });
  } else if (verdict === "drop") {
    const responseHeaders = Object.entries(droppedHeaders(request)).map(([name, value]) => ({ name, value }));
    pipe.send("Fetch.fulfillRequest", { requestId, responseCode: 204, responseHeaders });
  } else {
    pipe.send("Fetch.failRequest", { requestId, errorReason: "BlockedByClient" });
  }
}

/**
 * Sent before the other program hears of the target, and so before it lets the target run.
 * @param {Pipe} pipe
 * @param {string} type
 * @param {string} session
 * @returns {void}
 */
function guardWebSockets(pipe, type, session) {
  if (type.endsWith("worker")) {
    pipe.send("Runtime.addBinding", { name: BINDING }, session);
    pipe.send("Runtime.evaluate", { expression: SCRIPT, silent: true }, session);
  } else if (["page", "iframe"].includes(type)) {
    pipe.send("Page.addScriptToEvaluateOnNewDocument", { source: SCRIPT, runImmediately: true }, session);
    // Second, or a popup's first document would not get it.
    pipe.send("Runtime.addBinding", { name: BINDING }, session);
  }
}

/**
 * When its pipe closes, Chromium sends every request that it had paused. So a shell holds the pipe open,
 * and kills the browser if this process is killed first.
 * @param {any} browser
 * @returns {void}
 */
function killIfOrphaned(browser) {
  if (process.platform === "win32") return;
  const pipes = browser.stdio.slice(3, 5).map((/** @type {any} */ end) => end._handle.fd);
  /** @type {any} */
  const shell = childProcess.spawn("/bin/sh", ["-c", `read _; kill -9 -${browser.pid} ${browser.pid}`], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore", ...pipes],
  });
  shell.on("error", () => {}).unref();
  shell.stdin.unref();
  browser.once("exit", () => shell.kill("SIGKILL"));
}

/**
 * @param {childProcess.ChildProcess} child
 * @returns {void}
 */
function guardChromium(child) {
  /** @type {Map<string, string>} the session in which each target was guarded */
  const sessions = new Map();
  /** @type {Set<string | undefined>} */
  const hidden = new Set();

  /** @type {(event: Message) => boolean} */
  const onEvent = ({ method, params, sessionId }) => {
    if (method === "Fetch.requestPaused") {
      // With a session, it belongs to a test's own route.
      if (!sessionId) answer(pipe, params);
      return !sessionId;
    }
    if (method === "Runtime.bindingCalled") {
      if (params.name === BINDING) reportWebSocket(params.payload);
      return params.name === BINDING;
    }
    if (method === "Inspector.targetReloadedAfterCrash") {
      // How a worker that was stopped starts again: in the same session, with a new global scope.
      if (sessionId) guardWebSockets(pipe, "worker", sessionId);
      if (hidden.has(sessionId)) pipe.send("Runtime.runIfWaitingForDebugger", {}, sessionId);
      return hidden.has(sessionId);
    }
    if (method === "Target.detachedFromTarget") {
      if (sessions.get(params.targetId) === params.sessionId) sessions.delete(params.targetId);
      return hidden.delete(params.sessionId);
    }
    const { targetId, type } = params.targetInfo;
    if (sessions.has(targetId) && !params.waitingForDebugger) return false;
    sessions.set(targetId, params.sessionId);
    guardWebSockets(pipe, type, params.sessionId);
    if (type !== "shared_worker" || !params.waitingForDebugger) return false;
    // Playwright would detach from it at once, and the reports would be lost.
    hidden.add(params.sessionId);
    pipe.send("Runtime.runIfWaitingForDebugger", {}, params.sessionId);
    return true;
  };

  killIfOrphaned(child);
  const pipe = new DevToolsPipe(child, EVENTS, onEvent);
  pipe.send("Fetch.enable", { patterns: [{ urlPattern: "*" }] }).then((succeeded) => {
    try {
      if (!succeeded) unguarded("a browser that cannot intercept requests");
      pipe.release();
    } catch (refusal) {
      child.stderr?.push(`${/** @type {Error} */ (refusal).message}\n`);
      child.kill("SIGKILL");
    }
  });
}

module.exports = { guardChromium };

// Guards a whole Chromium through its DevTools pipe: after any route that a test sets, and before the network.
const childProcess = require("node:child_process");
const { describe } = require("./caller.cjs");
const { DevToolsPipe } = require("./devtools-pipe.cjs");
const { ask, unguarded } = require("./line.cjs");
const { BINDING, judgeWebSocket, SCRIPT } = require("./page-script.cjs");

// Taken before it is hooked, since the guard's own shell needs no leave.
const { spawn } = /** @type {any} */ (childProcess.ChildProcess.prototype);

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
 * @returns {object}
 */
function requestOf({ method, url, headers, postData, postDataEntries }) {
  /** @type {Buffer[] | undefined} */
  const pieces = postDataEntries?.map((/** @type {any} */ { bytes }) =>
    // A file is left out, and what remains must not pass for the whole body.
    bytes === undefined ? Buffer.from([0]) : Buffer.from(bytes, "base64"),
  );
  return { method, url, headers, body: pieces ? Buffer.concat(pieces).toString() : (postData ?? "") };
}

/**
 * @param {Pipe} pipe
 * @param {any} paused
 * @returns {void}
 */
function answer(pipe, { requestId, request }) {
  const { refusal, answer_headers } = ask("request", { ...requestOf(request), caller: describe() });
  if (refusal) {
    pipe.send("Fetch.failRequest", { requestId, errorReason: "BlockedByClient" });
  } else if (answer_headers) {
    const responseHeaders = Object.entries(answer_headers).map(([name, value]) => ({ name, value }));
    pipe.send("Fetch.fulfillRequest", { requestId, responseCode: 204, responseHeaders });
  } else {
    pipe.send("Fetch.continueRequest", { requestId });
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
  const pipes = browser.stdio.slice(3, 5).map((/** @type {any} */ end) => end._handle.fd);
  /** @type {any} */
  const shell = new childProcess.ChildProcess();
  spawn.call(shell, {
    file: "/bin/sh",
    args: ["sh", "-c", `read _; kill -9 -${browser.pid} ${browser.pid}`],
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
      if (params.name !== BINDING) return false;
      const expression = `globalThis[Symbol.for("${BINDING}")](${JSON.stringify(judgeWebSocket(params.payload))})`;
      pipe.send(
        "Runtime.evaluate",
        { expression, contextId: params.executionContextId, silent: true },
        sessionId,
      );
      return true;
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

  ask("browser", { id: child.pid });
  killIfOrphaned(child);
  const pipe = new DevToolsPipe(child, EVENTS, onEvent);
  pipe.send("Fetch.enable", { patterns: [{ urlPattern: "*" }] }).then((succeeded) => {
    try {
      if (!succeeded) unguarded("a browser that cannot intercept requests", false);
      pipe.release();
    } catch (refusal) {
      child.stderr?.push(`${/** @type {Error} */ (refusal).message}\n`);
      child.kill("SIGKILL");
    }
  });
}

module.exports = { guardChromium };

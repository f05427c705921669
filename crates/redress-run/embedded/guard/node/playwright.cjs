// What Playwright's private API adds: the line of the latest call, and routes for browsers that are not guarded.
const { noteBrowserCall } = require("./caller.cjs");
const { droppedHeaders, judge } = require("./judge.cjs");
const { accepted, unguarded } = require("./log.cjs");
const { BINDING, reportWebSocket, SCRIPT } = require("./page-script.cjs");
const { afterLoading, around } = require("./patch.cjs");

/**
 * @param {any} route
 * @returns {Promise<void>}
 */
function judgeRoute(route) {
  const sent = route.request();
  const request = {
    method: sent.method().toUpperCase(),
    url: new URL(sent.url()),
    headers: sent.headers(),
    body: sent.postData(),
  };
  const verdict = judge(request);
  if (verdict === "send") return route.fallback();
  if (verdict === "drop") return route.fulfill({ status: 204, headers: droppedHeaders(request) });
  return route.abort("blockedbyclient");
}

/**
 * Partial cover: a test's own `route.continue`, a shared worker and a beacon on leaving all get past it.
 * @param {any} context
 * @returns {Promise<void>}
 */
async function addRoutes(context) {
  if (accepted.size === 0) return;
  await context.route(() => true, judgeRoute);
  await context.exposeFunction(BINDING, reportWebSocket);
  await context.addInitScript(SCRIPT);
}

/** @returns {void} */
function install() {
  afterLoading(/\/playwright-core\/index\.js$/, (playwright) => {
    playwright._instrumentation?.addListener({
      /** @type {(call: any, parameters: unknown, olderFrames: any) => void} */
      onApiCallBegin: (call, _parameters, olderFrames) => noteBrowserCall(call?.frames ?? olderFrames ?? []),
      runAfterCreateBrowserContext: addRoutes,
    });
    if (!playwright._android?.devices) return;
    around(playwright._android, "devices", async (proceed, parameters) => {
      unguarded("android");
      return proceed(...parameters);
    });
  });
}

module.exports = { install };

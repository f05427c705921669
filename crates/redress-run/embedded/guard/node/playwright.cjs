// What Playwright's private API adds: the line of the latest call, and routes for browsers that are not guarded.
const { describe, noteBrowserCall } = require("./caller.cjs");
const { browsers } = require("./children.cjs");
const { ask, unguarded } = require("./line.cjs");
const { BINDING, judgeWebSocket, SCRIPT } = require("./page-script.cjs");
const { afterLoading, around } = require("./patch.cjs");

/**
 * @param {any} route
 * @returns {Promise<void>}
 */
function judgeRoute(route) {
  const sent = route.request();
  const request = {
    method: sent.method(),
    url: sent.url(),
    headers: sent.headers(),
    body: sent.postData() ?? "",
  };
  const { refusal, answer_headers } = ask("request", { ...request, caller: describe() });
  if (refusal) return route.abort("blockedbyclient");
  return answer_headers ? route.fulfill({ status: 204, headers: answer_headers }) : route.fallback();
}

/**
 * Partial cover: a test's own `route.continue`, a shared worker and a beacon on leaving all get past it.
 * @param {any} context
 * @returns {Promise<void>}
 */
async function addRoutes(context) {
  if (browsers.guarded > 0 && browsers.unguarded === 0) return;
  await context.route(() => true, judgeRoute);
  await context.exposeFunction(BINDING, judgeWebSocket);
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
      unguarded("android", false);
      return proceed(...parameters);
    });
  });
}

module.exports = { install };

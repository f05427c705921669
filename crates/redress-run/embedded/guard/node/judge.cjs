// Decides whether a request may leave, and logs the decision.
const { describe } = require("./caller.cjs");
const { mutationsInUrl, operationsInBody, writeMethodsOf } = require("./intent.cjs");
const { emit, unguarded } = require("./log.cjs");
const { policy } = require("./policy.cjs");

/**
 * @typedef {import("./intent.cjs").Request} Request
 * @typedef {import("./graphql.cjs").Operation} Operation
 * @typedef {import("./caller.cjs").Caller} Caller
 * @typedef {"send" | "drop" | Error} Verdict
 */

const BLOCKED = "ERR_REDRESS_BLOCKED";

/**
 * Also runs in the browser, so it uses nothing outside itself.
 * @param {import("./policy.cjs").Rule[]} rules
 * @param {string} method
 * @param {URL} url
 * @returns {boolean}
 */
function matches(rules, method, url) {
  // Some servers decode a slash before they resolve the dots, and so reach another path.
  if (/(\/|%2f|%5c)(\.|%2e){2}(\/|%2f|%5c|;|$)/i.test(url.pathname)) return false;
  const port = url.port || (["https:", "wss:"].includes(url.protocol) ? 443 : 80);
  const hosts = [url.hostname, `${url.hostname}:${port}`];
  return rules.some(
    (rule) =>
      rule.method.test(method) && hosts.some((host) => rule.host.test(host)) && rule.path.test(url.pathname),
  );
}

/**
 * @param {Operation} operation
 * @returns {boolean}
 */
function isHarmless({ kind, fields }) {
  if (kind === "query") return true;
  return (
    kind !== "subscription" && fields.every((field) => policy.mutations.some((name) => name.test(field)))
  );
}

/**
 * A browser's driver takes its commands as POSTs, and what the browser then sends is out of sight.
 * @type {Set<string>}
 */
const drivers = new Set();

/**
 * @param {Request} request
 * @returns {boolean}
 */
function isWebDriver({ method, url, body }) {
  if (
    method === "POST" &&
    /\/session$/.test(url.pathname) &&
    /"(desiredC|c)apabilities"\s*:/.test(body ?? "")
  ) {
    unguarded("webdriver");
    drivers.add(url.host);
  }
  return drivers.has(url.host) && /\/session(\/|$)/.test(url.pathname);
}

/**
 * @param {Request} request
 * @returns {boolean}
 */
function drivesBrowser({ url, headers }) {
  if (!/websocket/i.test(headers.upgrade ?? "")) return false;
  if (drivers.size > 0 && /\/session\/[\w-]{32,}/.test(url.pathname)) return true;
  const isDevTools = /^\/devtools\/(browser|page)\b/.test(url.pathname);
  if (!isDevTools && !/^Playwright\//.test(headers["user-agent"] ?? "")) return false;
  unguarded("a browser driven over a WebSocket");
  return true;
}

/**
 * @param {string} method
 * @param {string} address
 * @returns {Error}
 */
function blockedError(method, address) {
  const message = `redress blocked ${method} ${address}: this run must not write`;
  return Object.assign(new Error(message), { code: BLOCKED });
}

/**
 * @param {Request} request
 * @param {Caller} [caller] who made it, where that is known
 * @returns {Verdict}
 */
function judge(request, caller) {
  try {
    if (isWebDriver(request) || drivesBrowser(request)) return "send";
  } catch (refusal) {
    return /** @type {Error} */ (refusal);
  }
  const { url } = request;
  const writes = writeMethodsOf(request);
  const inUrl = mutationsInUrl(url);
  if (writes.length === 0 && inUrl.length === 0) return "send";

  const methods = writes.length > 0 ? writes : [request.method];
  // A query string can hold a token.
  const address = `${url.protocol}//${url.host}${url.pathname}`;
  if (url.origin === policy.canary?.origin) return blockedError(methods[0], address);

  const inBody =
    writes.length > 0 && writes.every((method) => method === "POST") ? operationsInBody(request) : [];
  const operations = [...inUrl, ...inBody];
  const isOnlyGraphql = writes.length === 0 || inBody.length > 0;
  let action = policy.blocks ? "blocked" : "observed";
  if (methods.every((method) => matches(policy.drop, method, url))) {
    action = policy.blocks ? "dropped" : "allowed";
  } else if (methods.every((method) => matches(policy.allow, method, url))) {
    action = "allowed";
  } else if (isOnlyGraphql && operations.every(isHarmless)) {
    action = "allowed";
  }

  const shown = operations.find((operation) => !isHarmless(operation)) ?? operations[0];
  const operation = shown ? `${shown.kind} ${shown.fields.join(", ")}`.trim() : null;
  emit("request", { action, method: methods[0], url: address, operation, ...describe(caller) });
  if (action === "blocked") return blockedError(methods[0], address);
  return action === "dropped" ? "drop" : "send";
}

/**
 * The headers of the empty answer to a dropped request, which a page on another origin must be able to read.
 * @param {Request} request
 * @returns {Record<string, string>}
 */
function droppedHeaders({ headers }) {
  return { "access-control-allow-origin": headers.origin ?? "*", "access-control-allow-credentials": "true" };
}

module.exports = { BLOCKED, droppedHeaders, judge, matches };

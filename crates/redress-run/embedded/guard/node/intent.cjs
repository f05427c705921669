// What a request asks for, beyond its method: a method override, or GraphQL operations.
const { operationsOf } = require("./graphql.cjs");

/**
 * Header names are in lower case. The body is null where it cannot be seen.
 * @typedef {{ method: string, url: URL, headers: Record<string, string>, body: string | null }} Request
 * @typedef {import("./graphql.cjs").Operation} Operation
 */

const READS = ["GET", "HEAD", "OPTIONS"];
const OVERRIDES = ["x-http-method-override", "x-http-method", "x-method-override"];
const GRAPHQL_KEYS = ["query", "variables", "operationName", "extensions"];
const DOCUMENT_IDS = ["id", "documentId", "doc_id", "queryId"];

/**
 * @param {Request} request
 * @returns {any}
 */
function jsonOf({ headers, body }) {
  if (!/^$|json|^text\/plain/i.test(headers["content-type"] ?? "")) return null;
  try {
    return JSON.parse(body ?? "");
  } catch {
    return null;
  }
}

/**
 * Whether the body can change the decision, so that it is worth waiting for.
 * @param {Request} request
 * @returns {boolean}
 */
function needsBody({ method, headers }) {
  const isReadable = /^$|[/+]json|graphql|form|^text\/plain/i.test(headers["content-type"] ?? "");
  // Such a client sends no body until the server has answered the head.
  return method === "POST" && isReadable && !headers.expect;
}

/**
 * The methods that may write. An override that names a read is ignored, as the server may ignore it too.
 * @param {Request} request
 * @returns {string[]}
 */
function writeMethodsOf(request) {
  const body = request.body ?? "";
  const named = [
    ...OVERRIDES.flatMap((header) => request.headers[header]?.split(",") ?? []),
    ...request.url.searchParams.getAll("_method"),
    ...new URLSearchParams(body).getAll("_method"),
    /name="_method"\r\n(?:.+\r\n)*\r\n(\w+)/.exec(body)?.[1],
    jsonOf(request)?._method,
  ];
  const overrides = named
    .map((method) => (typeof method === "string" ? method.trim().toUpperCase() : ""))
    .filter((method) => /^[A-Z-]+$/.test(method) && !READS.includes(method));
  // Servers honour an override on a POST, but a DELETE stays one.
  const isReplaced = READS.includes(request.method) || (request.method === "POST" && overrides.length > 0);
  return isReplaced ? overrides : [...overrides, request.method];
}

/**
 * @param {any} entry
 * @returns {Operation[]}
 */
function operationsInEntry(entry) {
  if (typeof entry !== "object" || entry === null) return [];
  const others = Object.keys(entry).filter((key) => !GRAPHQL_KEYS.includes(key));
  // With other keys, this may be a record that holds a query, such as a saved search.
  if (typeof entry.query === "string") return others.length === 0 ? operationsOf(entry.query) : [];
  const isPersisted = entry.extensions?.persistedQuery || others.length > 0;
  if (!isPersisted || others.some((key) => !DOCUMENT_IDS.includes(key))) return [];
  return typeof entry.operationName === "string"
    ? [{ kind: "persisted", fields: [entry.operationName] }]
    : [];
}

/**
 * @param {Request} request
 * @returns {Operation[]} none unless the whole body is GraphQL
 */
function operationsInBody(request) {
  if (/^application\/graphql\s*(;|$)/i.test(request.headers["content-type"] ?? "")) {
    return operationsOf(request.body ?? "");
  }
  const entries = [jsonOf(request)].flat().map(operationsInEntry);
  return entries.every((operations) => operations.length > 0) ? entries.flat() : [];
}

/**
 * @param {URL} url
 * @returns {Operation[]}
 */
function mutationsInUrl(url) {
  const operations = url.searchParams.getAll("query").flatMap(operationsOf);
  return operations.filter(({ kind }) => kind === "mutation");
}

module.exports = { mutationsInUrl, needsBody, operationsInBody, writeMethodsOf };

// The channel that only an ES module has: a function imported by name.
import { once } from "node:events";
import { request as plain } from "node:http";
import { request as secure } from "node:https";

export const namedImports = {
  "named-import": (url) =>
    once((url.startsWith("https") ? secure : plain)(url, { method: "POST" }).end(), "close"),
};

// Loaded with --require into every Node process of a guarded run: stops requests that may write.
const { isMainThread } = require("node:worker_threads");
const { ask } = require("./line.cjs");

require("./running-test.cjs").install();
require("./sockets.cjs").install();
require("./http2.cjs").install();
require("./children.cjs").install(__filename);
require("./playwright.cjs").install();
require("node:module").syncBuiltinESMExports();

const canary = require("./canary.cjs");
if (isMainThread && !canary.isThisProcess) {
  canary.check();
  ask("armed", { program: process.argv.join(" ") });
}

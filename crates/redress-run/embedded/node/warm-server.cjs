// Runs Jest or Vitest again for each client, as their watch modes do. Both load the code under test anew each time.
const fs = require("node:fs");
const { createRequire } = require("node:module");
const net = require("node:net");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const v8 = require("node:v8");

const [runner, address] = process.argv.slice(2);
const fromProject = createRequire(path.join(process.cwd(), "package.json"));
const home = path.dirname(fromProject.resolve(`${runner}/package.json`));
// Both set NODE_ENV as they start.
const [folder, variables] = [process.cwd(), { NODE_ENV: "test", ...process.env }];

/**
 * @param {string[]} words
 * @returns {Promise<void>}
 */
async function run(words) {
  if (runner === "jest") return fromProject("jest").run([...words, "--forceExit=false"]);
  /** @type {typeof import("vitest/node")} */
  const { parseCLI, startVitest } = await import(pathToFileURL(path.join(home, "dist/node.js")).href);
  const { filter, options } = parseCLI(["vitest", ...words]);
  await (await startVitest("test", filter, options))?.close();
}

/**
 * Undoes what the last run left. Settings and set-up files are the project's code too, and load outside the sandbox.
 * @param {Record<string, string>} own
 * @returns {void}
 */
function reset(own) {
  for (const file of Object.keys(require.cache)) {
    if (!file.includes(`${path.sep}node_modules${path.sep}`) && path.dirname(file) !== __dirname)
      delete require.cache[file];
  }
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, variables, own);
  process.chdir(folder);
  process.exitCode = 0;
  require("./events.cjs").readRequest();
}

/**
 * Jest runs the tests in this process, and a server that one has left would be in the next run's way.
 * @returns {boolean}
 */
function isSpent() {
  const { used_heap_size: used, heap_size_limit: limit } = v8.getHeapStatistics();
  const hasLeftOne = process.getActiveResourcesInfo().some((it) => /^(TCP|UDP|Process)/.test(it));
  return 2 * used > limit || (runner === "jest" && hasLeftOne);
}

process.setMaxListeners(0);
const server = net.createServer((client) => {
  require("node:readline")
    .createInterface({ input: client })
    .once("line", async (line) => {
      const [words, own] = JSON.parse(line);
      reset(own);
      await run(words);
      if (isSpent()) fs.rmSync(address);
      client.end(String(process.exitCode ?? 0));
    });
});
server.listen(`${address}~`, () => fs.renameSync(`${address}~`, address));

// Carries the guard into child processes and threads, and notices a browser being started.
const childProcess = require("node:child_process");
const threads = require("node:worker_threads");
const { describe } = require("./caller.cjs");
const { guardChromium } = require("./chromium.cjs");
const { unguarded } = require("./log.cjs");
const { around } = require("./patch.cjs");
const { policy } = require("./policy.cjs");

/** @type {[sign: RegExp, what: string][]} */
const UNGUARDED = [
  [/\s--?(juggler-pipe|marionette)\b/, "firefox"],
  [/\s--inspector-pipe\b/, "webkit"],
  [/\s--inspect=0 --remote-debugging-port\b/, "electron"],
  [/\s--remote-debugging-(port|pipe)\b/, "a browser driven over a WebSocket"],
  [/\s--run-project\b/, "cypress"],
];

/**
 * @param {NodeJS.ProcessEnv} environment
 * @param {string} entry
 * @returns {NodeJS.ProcessEnv}
 */
function guarded(environment, entry) {
  const options = environment.NODE_OPTIONS ?? "";
  const preload = `--require ${JSON.stringify(entry)}`;
  const caller = describe();
  return {
    ...environment,
    NODE_OPTIONS:
      options.includes(entry) || options.includes(preload) ? options : `${options} ${preload}`.trim(),
    REDRESS_GUARD: policy.file,
    ...(caller.test && { REDRESS_GUARD_CALLER: JSON.stringify(caller) }),
  };
}

/**
 * @param {string[]} command
 * @returns {void}
 */
function announceBrowser(command) {
  const found = UNGUARDED.find(([sign]) => sign.test(command.join(" ")));
  if (found) unguarded(found[1]);
}

/**
 * @param {string} entry the file to preload
 * @returns {void}
 */
function install(entry) {
  // Every way to start a process without waiting for it ends here.
  around(childProcess.ChildProcess.prototype, "spawn", (proceed, [options], child) => {
    const isChromium = options.args.includes("--remote-debugging-pipe") && options.stdio?.[4] === "pipe";
    if (!isChromium) announceBrowser(options.args);
    const given = options.envPairs.map((/** @type {string} */ pair) => pair.split(/(?<=.)=(.*)/s, 2));
    const envPairs = Object.entries(guarded(Object.fromEntries(given), entry)).map((pair) => pair.join("="));
    const result = proceed({ ...options, envPairs });
    if (isChromium && child.pid) guardChromium(child);
    return result;
  });

  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    around(childProcess, name, (proceed, [command, ...rest]) => {
      const words = rest.filter(Array.isArray);
      const options = rest.find((parameter) => parameter && !Array.isArray(parameter));
      return proceed(command, ...words, { ...options, env: guarded(options?.env ?? process.env, entry) });
    });
  }

  const Worker = new Proxy(threads.Worker, {
    construct(original, [file, options], target) {
      const isShared = options?.env === threads.SHARE_ENV;
      const env = isShared ? options.env : guarded(options?.env ?? process.env, entry);
      return Reflect.construct(original, [file, { ...options, env }], target);
    },
  });
  Object.assign(threads, { Worker });
}

module.exports = { install };

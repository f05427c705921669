#!/usr/bin/env node
// Starts the binary in this platform's package, and ends as it does.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

/** @type {NodeJS.Signals[]} */
const PASSED_ON = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `redress-${platform}`;
  if (!(name in require("./package.json").optionalDependencies)) {
    fail(`redress has no binary for ${platform}. It runs on Linux and macOS, on x64 and arm64`);
  }
  try {
    return require.resolve(`${name}/redress`);
  } catch {
    return fail(`the package ${name} is missing. Install redress again, with its optional dependencies`);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of PASSED_ON) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(`cannot start redress: ${error.message}`));
child.on("exit", (code, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 2);
  if (signal && PASSED_ON.includes(signal)) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});

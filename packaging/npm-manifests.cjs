// Usage: npm-manifests.cjs FOLDER VERSION OS CPU. Writes the package.json of FOLDER/launcher and of FOLDER/platform.

const { writeFileSync } = require("node:fs");
const { join } = require("node:path");
const launcher = require("./npm/package.json");

const [folder, version, os, cpu] = process.argv.slice(2);

/**
 * @param {string} name
 * @param {object} manifest
 * @returns {void}
 */
function write(name, manifest) {
  writeFileSync(join(folder, name, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
}

const pinned = Object.keys(launcher.optionalDependencies).map((name) => [name, version]);
write("launcher", { ...launcher, version, optionalDependencies: Object.fromEntries(pinned) });

const name = `redress-${os}-${cpu}`;
write("platform", {
  name,
  version,
  description: `The binary of redress for ${os} on ${cpu}`,
  license: launcher.license,
  os: [os],
  cpu: [cpu],
  // So npx can run this file alone. The launcher has the name `redress`, and two packages must not share one.
  bin: { [name]: "redress" },
  preferUnplugged: true,
});

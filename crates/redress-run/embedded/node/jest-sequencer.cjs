// Makes Jest run the selected files, and in the order asked for.
const { choose } = require("./events.cjs");

module.exports = class Sequencer {
  /** @type {<File extends { path: string }>(files: File[]) => File[]} */
  sort(files) {
    return choose(files, (file) => file.path);
  }

  /** @type {<File>(files: File[]) => File[]} */
  shard(files) {
    return files;
  }

  /** @type {() => void} */
  cacheResults() {}
};

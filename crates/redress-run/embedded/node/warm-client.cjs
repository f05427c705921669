// Stands for Jest or Vitest: has the warm server run it, and ends as that run does.
const [address, ...words] = process.argv.slice(2);
const own = Object.entries(process.env).filter(([name]) => /^REDRESS_(?!JOB_)/.test(name));
const server = require("node:net").connect(address);
server.write(`${JSON.stringify([words, Object.fromEntries(own)])}\n`);
process.exitCode = 1;
server.on("data", (status) => process.exit(Number(status)));

// Runs the channels against BASE_URL, whose certificate is self-signed.
const chromium = process.env.PATH.split(":")
  .map((folder) => `${folder}/chromium-headless-shell`)
  .find(require("node:fs").existsSync);
process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0";
process.env.NODE_NO_WARNINGS = "1";

module.exports = {
  workers: 1,
  reporter: "list",
  timeout: 20_000,
  // Asked for, since a write in either stops a run before any test.
  ...(process.env.GLOBAL_WRITES && { globalSetup: "./global-setup.cjs" }),
  use: {
    baseURL: process.env.BASE_URL,
    ignoreHTTPSErrors: true,
    launchOptions: {
      executablePath: chromium,
      args: ["--disable-gpu", "--disable-quic", "--ignore-certificate-errors", "--site-per-process"],
    },
  },
};

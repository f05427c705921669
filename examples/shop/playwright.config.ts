// Starts the shop and runs the suite against it, in the system's Chromium if there is one.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const baseURL = `http://127.0.0.1:${process.env.PORT ?? 4310}`;
const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));

export default defineConfig({
  testDir: "tests",
  workers: 1,
  reporter: "list",
  expect: { timeout: 2000 },
  use: {
    baseURL,
    actionTimeout: 3000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: process.env.CHROMIUM || onPath.find(existsSync),
      args: ["--disable-gpu", "--disable-quic"],
    },
  },
  webServer: { command: "node --import tsx src/server.ts", url: baseURL },
});

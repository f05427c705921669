// Drives a triage's page in Chromium. Its arguments are the page, the browser, and the hostile name of its first test.

const assert = require("node:assert/strict");
const { pathToFileURL } = require("node:url");
const { chromium, expect } = require("@playwright/test");

async function main() {
  const [file, browserPath, hostile] = process.argv.slice(2);
  const browser = await chromium.launch({ executablePath: browserPath || undefined });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const events = [];
  page.on("request", (request) => request.isNavigationRequest() || events.push(request.url()));
  page.on("pageerror", (error) => events.push(error));
  page.on("dialog", (dialog) => events.push(dialog.message()));
  await page.goto(pathToFileURL(file).href);
  const shown = (number) =>
    expect(page.locator("#shown")).toHaveText(`${number} of 5000 shown`, { timeout: 60_000 });
  await shown(5000);
  assert.equal(await page.locator("#entry-0 summary strong").textContent(), hostile);
  assert.equal(await page.evaluate(() => document.querySelectorAll("img, script").length), 1);

  await page.locator("button", { hasText: "Flaky" }).click();
  await shown(50);
  await expect(page.locator("#entry-0")).toBeHidden();
  await page.selectOption("#tag", "pre-existing");
  await shown(5);
  await page.locator("button", { hasText: "Flaky" }).focus();
  await page.keyboard.press("Escape");
  await shown(5000);

  await page.keyboard.press("/");
  await page.keyboard.type("CASE_432 ");
  await shown(11);
  await page.keyboard.press("Enter");
  for (const key of ["j", "j", "k", "Enter"]) await page.keyboard.press(key);
  await expect(page.locator("details[open]:not([hidden]) summary strong")).toHaveText("case_4320");

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.setViewportSize({ width: 360, height: 740 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.deepEqual(events, []);
  await browser.close();
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});

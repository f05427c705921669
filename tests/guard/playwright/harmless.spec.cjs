// Requests that look like writes and must keep working, given a policy for /login and /telemetry.
const { expect, test } = require("@playwright/test");

const QUERY = { query: 'query Notes { notes(about: "mutation { x }") { id } }' };

/** The statuses of the same POST from the page and from `request`. */
async function statuses(page, path, data) {
  await page.goto("/");
  const inPage = await page.evaluate(
    async ([url, body]) => (await fetch(url, { method: "POST", body })).status,
    [path, JSON.stringify(data)],
  );
  return [inPage, (await page.request.post(path, { data })).status()];
}

test("sign-in", async ({ page }) => {
  expect(await statuses(page, "/login", { user: "ada" })).toEqual([200, 200]);
});

test("graphql-query", async ({ page }) => {
  expect(await statuses(page, "/graphql", QUERY)).toEqual([200, 200]);
});

test("telemetry", async ({ page }) => {
  for (const status of await statuses(page, "/telemetry", {})) expect([200, 204]).toContain(status);
});

test("mocked", async ({ page }) => {
  await page.route("**/mocked", (route) => route.fulfill({ status: 201 }));
  await page.goto("/");
  expect(await page.evaluate(async () => (await fetch("/mocked", { method: "POST" })).status)).toBe(201);
});

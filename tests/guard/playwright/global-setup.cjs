// Writes before the first test and after the last.
const { request } = require("@playwright/test");

module.exports = async () => {
  const context = await request.newContext({ ignoreHTTPSErrors: true });
  await context.post(`${process.env.BASE_URL}/write/global-setup`).catch(() => {});
  await context.dispose();
  return () => fetch(`${process.env.BASE_URL}/write/global-teardown`, { method: "POST" }).catch(() => {});
};

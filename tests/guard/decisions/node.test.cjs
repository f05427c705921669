// Holds the Node guard to cases.json, under a policy that allows POST /login and the mutation signIn.
const assert = require("node:assert");
const http = require("node:http");
const { test } = require("node:test");

for (const [expected, cases] of Object.entries(require("./cases.json"))) {
  for (const fields of cases) {
    test(`${expected}: ${JSON.stringify(fields)}`, async () => {
      const { method = "POST", path, headers = { "content-type": "application/json" }, json, body } = fields;
      const outcome = await new Promise((resolve) => {
        http
          .request(process.env.BASE_URL, { method, path, headers, agent: false })
          .on("response", (response) => response.resume().on("end", () => resolve("sent")))
          .on("error", (error) => resolve(error.message.startsWith("redress blocked") ? "blocked" : error))
          .end(body ?? JSON.stringify(json));
      });
      assert.equal(outcome, expected);
    });
  }
}

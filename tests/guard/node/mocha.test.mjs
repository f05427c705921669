// The channels under Mocha.
import { declareTests } from "./channels.cjs";
import { namedImports } from "./named-imports.mjs";

describe("channels", function () {
  this.timeout(30_000);
  declareTests(it, namedImports);
});

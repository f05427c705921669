// The channels under Mocha.
import { declareTests } from "./channels.cjs";
import { namedImports } from "./named-imports.mjs";

describe("channels", () => declareTests(it, namedImports));

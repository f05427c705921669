// The channels under node:test.
import { describe, test } from "node:test";
import { declareTests } from "./channels.cjs";
import { namedImports } from "./named-imports.mjs";

describe("channels", () => declareTests(test, namedImports));

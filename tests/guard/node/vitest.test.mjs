// The channels under Vitest.
import { describe, test } from "vitest";
import { declareTests } from "./channels.cjs";
import { namedImports } from "./named-imports.mjs";

describe("channels", () => declareTests(test, namedImports));

// The channels inside Jest's sandbox.
const { declareTests } = require("./channels.cjs");

describe("channels", () => declareTests(test));

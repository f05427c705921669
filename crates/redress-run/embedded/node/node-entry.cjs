// Marks where a test file's events begin. Node names only the file that declares a test, which may be a helper.
if (process.env.NODE_TEST_CONTEXT && !process.env.REDRESS_IS_IN_TEST_FILE) {
  process.env.REDRESS_IS_IN_TEST_FILE = "1";
  if (process.env.REDRESS_FOLDER) process.chdir(process.env.REDRESS_FOLDER);
  require("node:fs").writeSync(1, "redress: a test file begins\n");
}

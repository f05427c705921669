//! Triage with the real Jest and Vitest, which are given the same projects.

use crate::project::Project;

const SHOP: &str = r#"export const settings = { currency: "$" };
export function shipsFree(total) {
  return total >= 50;
}
export function label() {
  return "Checkout";
}
export function initial(customer) {
  return customer.name[0];
}
"#;

const TESTS: &str = r#"import { initial, label, settings, shipsFree } from "../src/shop.js";
describe("shop (v2)", () => {
  test(`it's "free" [≥ $50.00] à la caisse? a|b \\d+`, () => {
    expect(shipsFree(50)).toBe(true);
  });
  test("has a label", () => {
    expect(label()).toBe("Checkout");
  });
  // more tests
  test("prices are in dollars", () => {
    expect(settings.currency).toBe("$");
  });
  test("a guest has no initial", () => {
    expect(initial({})).toBe("");
  });
  test("small orders pay", () => {
    expect(shipsFree(10)).toBe(false);
  });
});
"#;

const NEW_TESTS: &str = r#"test("euros can be chosen", () => {
    settings.currency = "€";
    expect(settings.currency).toBe("€");
  });
  test("the warehouse answers", async () => {
    await (globalThis.fetch ?? ((url) => import("http").then((it) => new Promise((_, fail) => it.get(url).on("error", fail)))))(`http://127.0.0.1:${process.env.CLOSED_PORT}/stock`);
  });
  test("big orders ship free", () => {
    expect(shipsFree(99)).toBeTruthyy();
  });"#;

pub fn manifest(runner: &str) -> String {
    let script = match runner {
        "jest" => "NODE_OPTIONS=--experimental-vm-modules jest --watchAll --coverage --bail",
        _ => "vitest --globals --passWithNoTests",
    };
    format!(r#"{{ "type": "module", "scripts": {{ "test": "{script}" }} }}"#)
}

/// Low enough that the system never hands it out, and not one that `fetch` bans.
const CLOSED_PORT: &str = "4";

pub fn shop(runner: &str) -> Project {
    let files = [("package.json", &*manifest(runner)), ("src/shop.js", SHOP), ("test/shop.test.js", TESTS)];
    Project::node(&files).env("CLOSED_PORT", CLOSED_PORT)
}

fn reaches_every_verdict(runner: &str) {
    let project = shop(runner);
    project.edit("src/shop.js", "Checkout", "Pay now");
    project.commit("Rename the Checkout button to \"Pay now\"");
    project.edit("src/shop.js", ">= 50", "> 50");
    project.edit("test/shop.test.js", "// more tests", NEW_TESTS);
    let triaged = project.record(runner, &[]);
    let slip = triaged.expect("à la caisse", "APPLICATION_BUG medium src/shop.js:3");
    assert_eq!((&slip["path"], &slip["line"]), (&"test/shop.test.js".into(), &4.into()));
    triaged.expect("has a label", "TEST_BUG high src/shop.js:6");
    triaged.expect("big orders", "TEST_BUG high");
    triaged.expect("warehouse", "ENVIRONMENT_ISSUE medium");
    triaged.expect("a guest", "APPLICATION_BUG medium pre-existing");
    let polluted = triaged.expect_polluter("in dollars", "euros can be chosen");
    assert_eq!(triaged.findings().len(), 6);
    assert!(project.reproduce(slip).contains("1 failed"));
    assert!(project.reproduce(polluted).contains("1 passed"));
}

fn blames_a_file_that_does_not_load(runner: &str) {
    let project = shop(runner);
    project.edit("src/shop.js", "total >= 50;", "total >= ;");
    project.triage(&[]).expect("test/shop.test.js", "APPLICATION_BUG high src/shop.js:3");
    project.git(&["checkout", "."]);
    project.write("test/new.test.js", "test(\"new\", () => {\n  expect(1).toBe(1;\n});\n");
    let triaged = project.triage(&["--", "test/new.test.js"]);
    let command = triaged.expect("test/new.test.js", "TEST_BUG high")["reproduce"].to_string();
    assert_eq!(command.matches("new.test.js").count(), 1, "{command}");
}

fn follows_a_linked_workspace(runner: &str) {
    let test = "import { shipsFree } from \"pricing\";\ntest(\"free\", () => {\n  expect(shipsFree(50)).toBe(true);\n});\n";
    let project = Project::node(&[
        ("package.json", &manifest(runner)),
        ("packages/pricing/package.json", r#"{ "name": "pricing", "type": "module", "main": "index.js" }"#),
        ("packages/pricing/index.js", SHOP),
        ("test/shop.test.js", test),
    ]);
    project.link("node_modules/pricing", "../packages/pricing".as_ref());
    project.misspell("packages/pricing/index.js");
    project.triage(&[]).expect("free", "APPLICATION_BUG high packages/pricing/index.js:3");
}

fn finds_the_cause_of_a_hang(runner: &str) {
    let project = shop(runner);
    // It blocks the thread as a loop would, and takes no core from the other tests.
    let block = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0);";
    project.edit("src/shop.js", "  return \"Checkout\";", &format!("  {block}\n  return \"Checkout\";"));
    let triaged = project.triage(&["--budget=45s", "--gate", "--", "-t", "label"]);
    assert_eq!((triaged.findings().len(), triaged.code), (1, Some(1)), "{:#}", triaged.json);
    assert!(triaged.mentions("still running") && triaged.json["complete"] == false);
    assert_eq!(triaged.finding("shop.test.js")["verdict"], "APPLICATION_BUG");
}

macro_rules! for_both_runners {
    ($($scenario:ident),*) => {
        mod jest {
            $(#[test]
            #[ignore = "needs Jest: run tools/test"]
            fn $scenario() {
                super::$scenario("jest");
            })*
        }
        mod vitest {
            $(#[test]
            #[ignore = "needs Vitest: run tools/test"]
            fn $scenario() {
                super::$scenario("vitest");
            })*
        }
    };
}

for_both_runners!(
    reaches_every_verdict,
    blames_a_file_that_does_not_load,
    follows_a_linked_workspace,
    finds_the_cause_of_a_hang
);

#[test]
#[ignore = "needs Jest: run tools/test"]
fn tests_of_build_output_get_a_build_of_each_version() {
    let source = "exports.shipsFree = (total) =>\n  total >= 50;\n";
    let project = Project::node(&[
        (
            "package.json",
            r#"{ "scripts": { "build": "mkdir -p dist && cp src/shop.js dist", "test": "jest" } }"#,
        ),
        ("src/shop.js", source),
        (
            "shop.test.js",
            "test(\"free\", () => {\n  expect(require(\"./dist/shop\").shipsFree(50)).toBe(true);\n});\n",
        ),
    ]);
    project.edit("src/shop.js", ">= 50", "> 50");
    project.write("dist/shop.js", &project.read("src/shop.js"));
    project.triage(&[]).expect("free", "APPLICATION_BUG medium src/shop.js:2");
}

#[test]
#[ignore = "needs Vitest: run tools/test"]
fn a_hook_that_throws_fails_its_tests() {
    let tests = "import { label } from \"../src/shop.js\";\ndescribe(\"page\", () => {\n  beforeAll(() => {\n    label().trim();\n  });\n  \
        test(\"shown\", () => {});\n  test.skip(\"left out\", () => {});\n});\n";
    let project = Project::node(&[
        ("package.json", &manifest("vitest")),
        ("src/shop.js", SHOP),
        ("test/a.test.js", tests),
    ]);
    project.edit("src/shop.js", "return \"Checkout\"", "\"Checkout\"");
    let triaged = project.triage(&[]);
    assert_eq!(triaged.finding("a.test.js")["test"], "test/a.test.js > page > shown");
    assert_eq!(triaged.finding("shown")["culprit"]["start_line"], 6);
}

#[test]
#[ignore = "needs Jest: run tools/test"]
fn other_files_still_run_after_a_test_exits_the_process() {
    let exits = "test(\"exits\", () => {\n  process.exit(3);\n});\n// The larger file runs first.\n";
    let project = Project::node(&[
        ("package.json", r#"{ "scripts": { "test": "jest --runInBand" } }"#),
        ("a.test.js", exits),
        ("b.test.js", "test(\"argv\", () => expect(process.argv.length).toBe(2));"),
    ]);
    let triaged = project.triage(&[]);
    assert!(triaged.finding("exits")["error"].to_string().contains("exited with status 3"));
    assert_eq!((&triaged.json["suites"][0]["passed"], triaged.findings().len()), (&1.into(), 1));
}

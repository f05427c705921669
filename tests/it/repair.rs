//! Repair with the real pytest, Jest and Vitest.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::interruption::{eventually, stop};
use crate::project::{Project, stdout};
use crate::triaged::Triaged;

pub fn repair(project: &Project, code: i32, arguments: &[&str]) -> Value {
    project.json(code, &[&["repair", "--format=json"], arguments].concat())
}

/// Each entry of a list in the document, as its cause if it has one, and the titles of its tests.
pub fn listed(document: &Value, list: &str) -> Vec<String> {
    let title = |id: &Value| {
        id.as_str().and_then(|id| id.rsplit([':', '›', '>']).next()).unwrap_or_default().trim().to_owned()
    };
    let entry = |it: &Value| match it["tests"].as_array() {
        Some(tests) => format!(
            "{}: {}",
            it["cause"].as_str().unwrap_or_default(),
            tests.iter().map(title).collect::<Vec<_>>().join(", ")
        ),
        None => title(&it["test"]),
    };
    let mut entries: Vec<String> = document[list].as_array().into_iter().flatten().map(entry).collect();
    entries.sort();
    entries
}

const SHOP: &str = "settings = {'currency': '$'}\n\ndef label():\n    return 'Checkout'\n\ndef total(price, quantity):\n    return price * quantity\n\nasync def stock():\n    return 3\n";
const TESTS: &str = r#"import asyncio
import unittest
from shop.cart import label, settings, stock, total

def test_euros():
    assert settings["currency"]

def test_dollars():
    assert settings["currency"] == "$"

def test_label():
    assert label() == "Checkout"

def test_total():
    assert total(2, 3) == 6

class TestStock(unittest.IsolatedAsyncioTestCase):
    async def test_stock(self):
        left = await stock()
        assert left == 3
"#;

pub fn rotted_python() -> Project {
    let project = Project::python(&[
        ("pytest.ini", "[pytest]\npythonpath = ."),
        ("shop/__init__.py", ""),
        ("shop/cart.py", SHOP),
        ("shop/tax.py", "def rate():\n    return 20\n"),
        ("tests/test_cart.py", TESTS),
        ("tests/test_tax.py", "from shop.tax import rate\n\ndef test_rate():\n    assert rate() == 20\n"),
    ]);
    project.git(&["mv", "shop/tax.py", "shop/duties.py"]);
    project
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn pytest_is_healed_around_a_bug_and_a_proposal() {
    let project = rotted_python();
    project.edit(
        "tests/test_cart.py",
        "assert settings[\"currency\"]\n",
        "settings[\"currency\"] = \"€\"\n    assert settings[\"currency\"]\n",
    );
    project.edit("tests/test_cart.py", "await stock", "stock");
    project.edit("shop/cart.py", "'Checkout'", "'Pay now'");
    project.edit("shop/cart.py", "price * quantity", "price + quantity");
    project.commit("Say \"Pay now\" at the checkout");
    let application = project.read("shop/cart.py");

    let first = repair(&project, 1, &[]);
    assert_eq!(
        listed(&first, "healed"),
        ["leaked_state: test_dollars", "missing_await: test_stock", "moved_file: test_rate"],
        "{first:#}"
    );
    assert_eq!(listed(&first, "bugs"), ["test_total"]);
    assert_eq!(listed(&first, "pending"), ["expected_value: test_label"]);
    assert!(project.read("tests/test_cart.py").contains("== \"Checkout\""));
    assert!(project.shell("pytest -q").contains("2 failed, 4 passed"));
    assert!(project.read(first["summary_file"].as_str().unwrap()).contains("## Operator-pending"));

    let id = first["pending"][0]["id"].as_str().unwrap();
    let report = stdout(&project.redress(&["repair", "--format=report", "--approve", id]));
    assert!(
        report.contains("| TEST CODE ERROR | 1 | 1 | 0 |") && report.contains("- **Verification:** PASS"),
        "{report}"
    );
    assert!(project.shell("pytest -q").contains("1 failed, 5 passed"));
    assert_eq!(project.read("shop/cart.py"), application);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_leak_that_the_application_starts_is_a_bug() {
    let tests = "from cart import add\n\ndef test_one():\n    assert add('a') == ['a']\n\ndef test_two():\n    assert add('b') == ['b']\n";
    let project =
        Project::python(&[("cart.py", "def add(item):\n    return [item]\n"), ("test_cart.py", tests)]);
    project.write("cart.py", "def add(item, items=[]):\n    items.append(item)\n    return items\n");
    assert_eq!(listed(&repair(&project, 1, &[]), "bugs"), ["test_two"]);
    assert_eq!(project.read("test_cart.py"), tests);
    project.edit("test_cart.py", "add('a') == ['a']", "add('c') == ['c']");
    assert_eq!(listed(&repair(&project, 1, &[]), "bugs"), ["test_two"]);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn an_import_that_the_application_has_lost_is_a_bug() {
    let project = rotted_python();
    project.write("shop/test/banner.py", "from shop.tax import rate\n");
    project.write("tests/test_banner.py", "import shop.test.banner\n\ndef test_shown():\n    pass\n");
    let before = project.read("tests/test_tax.py");
    let document = repair(&project, 1, &[]);
    assert!(document["bugs"][0]["why"].to_string().contains("shop/test/banner.py:1"), "{document:#}");
    assert_eq!(document["edited_files"], serde_json::json!([]));
    assert_eq!(project.read("tests/test_tax.py"), before);
    // No test runs it now.
    project.git(&["clean", "--quiet", "--force", "-d"]);
    project.write("shop/banner.py", "from . import tax\n");
    assert!(repair(&project, 1, &[])["bugs"][0]["why"].to_string().contains("shop/banner.py:1"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn no_heal_leads_a_test_away_from_the_code_that_fails_it() {
    let (total, cart) = ("def total(): return 10\n", "class Cart(list):\n    pass\n");
    let test = "from price import total\n\ndef test_total():\n    assert total() == 10\n";
    let files = [("price.py", total), ("legacy.py", total), ("cart.py", cart), ("test_price.py", test)];
    let project = Project::python(&files);
    project.write("price.py", "def get_total(): return 11\n");
    assert!(project.refusal(&["repair"]).contains("not for a moved import"));
    project.write("price.py", total);
    project.edit("cart.py", "pass", "def empty(self): pass");
    project.write(
        "test_cart.py",
        "import pytest\nfrom cart import Cart\n\n@pytest.fixture(scope='module')\ndef cart():\n    return Cart()\n\n\
         def test_add(cart):\n    cart.append(1)\n    cart.empty()\n\ndef test_emptied(cart):\n    assert cart == []\n",
    );
    let document = repair(&project, 1, &[]);
    assert_eq!(document["edited_files"], serde_json::json!([]));
    assert_eq!(listed(&document, "pending").len(), 1, "{document:#}");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn the_judge_is_asked_before_a_heal_and_about_what_lies_behind_one() {
    let project = rotted_python();
    project.commit("Move the tax");
    project.edit("shop/cart.py", "price * quantity", "price + quantity");
    project.edit("tests/test_tax.py", "from", "from shop.cart import total\nfrom");
    project.append("tests/test_tax.py", "\ndef test_net():\n    assert total(2, 4) == 8\n");
    project.edit("tests/test_cart.py", "await stock", "stock");
    let rule =
        "[[triage.rules]]\ntest = 'test_stock'\nverdict = 'APPLICATION_BUG'\nreason = 'stock is not async'\n";
    project.write("redress.toml", rule);
    let document = repair(&project, 1, &[]);
    assert_eq!(listed(&document, "healed"), ["moved_file: test_rate"], "{document:#}");
    assert_eq!(listed(&document, "bugs"), ["test_net", "test_stock", "test_total"], "{document:#}");
    let hidden = document["bugs"].as_array().unwrap().iter().find(|it| it["path"] == "tests/test_tax.py");
    assert_eq!(hidden.unwrap()["culprit"], "shop/cart.py:7", "{document:#}");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_reset_that_breaks_a_neighbour_is_not_kept() {
    let tests = "import pytest\n\n@pytest.fixture(scope='module')\ndef cart():\n    return []\n\n\
        def test_add(cart):\n    cart.append(1)\n    assert cart\n\ndef test_kept(cart):\n    assert cart == [1]\n";
    let project = Project::python(&[(
        "test_cart.py",
        &format!("{tests}\ndef test_empty(cart):\n    assert cart == []\n"),
    )]);
    let before = project.read("test_cart.py");
    let document = repair(&project, 1, &["--single"]);
    assert_eq!(listed(&document, "unresolved"), ["test_empty"]);
    assert_eq!(project.read("test_cart.py"), before);
    project.edit("test_cart.py", "assert cart == [1]", "assert cart is not None");
    assert_eq!(listed(&repair(&project, 0, &["--single"]), "healed"), ["leaked_state: test_empty"]);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn nothing_is_written_by_a_dry_run_or_a_refusal() {
    let project = rotted_python();
    let before = project.state();
    assert_eq!(listed(&repair(&project, 1, &["--dry-run"]), "healed"), ["moved_file: test_rate"]);
    assert!(project.refusal(&["repair", "no such test"]).contains("no test matches"));
    assert_eq!(project.state(), before);
    project.write("tests/test_broken.py", "def test_(:\n");
    assert!(project.refusal(&["repair"]).contains("test_broken.py failed before any test could run"));
    assert!(project.read("tests/test_tax.py").contains("shop.tax"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn an_interrupted_repair_leaves_no_edit() {
    let project = rotted_python();
    let stall = "\n    import os, tempfile, time\n    count = os.path.join(tempfile.gettempdir(), 'runs')\n    \
        with open(count, 'a') as file: file.write('.')\n    if os.path.getsize(count) == 5: time.sleep(600)\n";
    project.edit("tests/test_tax.py", "\n    assert", &format!("{stall}    assert"));
    project.commit("Stall in the verification");
    let (before, runs) = (project.state(), project.outside.join("runs"));
    for (signal, code) in [(Signal::SIGINT, Some(130)), (Signal::SIGKILL, None)] {
        std::fs::write(&runs, "").unwrap();
        let child =
            project.redress_command().arg("repair").stderr(std::process::Stdio::null()).spawn().unwrap();
        eventually("the test to stall", || (runs.metadata().unwrap().len() == 5).then_some(()));
        assert_eq!(stop(child, signal), code);
        assert_eq!(project.state(), before);
        let rendered = Triaged::from(&project.redress(&["render", "--format=json"]));
        assert!(
            rendered.mentions("did not finish") && rendered.finding("test_tax.py")["runs"]["base"][0] == true
        );
    }
    assert_eq!(repair(&project, 0, &[])["outcome"]["healed"], 1);
}

fn javascript(manifest: &str, imports: &str) {
    let tests = "const items = [];\n\
        test('adds', () => {\n  items.push(1);\n  expect(items).toHaveLength(1);\n});\n\
        test('starts empty', () => {\n  expect(items).toHaveLength(0);\n});\n\
        test('is in stock', () => {\n  expect(stock()).toBe(3);\n});\n";
    let export =
        if imports.starts_with("import") { "export { stock };" } else { "module.exports = { stock };" };
    let project = Project::node(&[
        ("package.json", manifest),
        ("src/stock.js", &format!("async function stock() {{\n  return 3;\n}}\n{export}\n")),
        ("tests/cart.test.js", &format!("{imports}\n{tests}")),
    ]);
    project.write("src/store/.keep", "");
    project.git(&["mv", "src/stock.js", "src/store/stock.js"]);
    let document = repair(&project, 0, &[]);
    assert_eq!(
        listed(&document, "healed"),
        [
            "leaked_state: starts empty",
            "missing_await: is in stock",
            "moved_file: adds, starts empty, is in stock"
        ],
        "{document:#}"
    );
    assert!(
        project
            .read("tests/cart.test.js")
            .contains("let items = [];\nbeforeEach(() => {\n  items = [];\n});")
    );
}

#[test]
#[ignore = "needs Jest: run tools/test"]
fn an_await_that_the_application_lacks_too_is_only_proposed() {
    let project = Project::node(&[
        ("package.json", r#"{ "jest": {} }"#),
        (
            "cart.js",
            "function total() { return 3; }\nconst label = () => 'Total ' + total();\nmodule.exports = { total, label };\n",
        ),
        (
            "a.test.js",
            "const { total } = require('./cart.js');\ntest('adds', async () => {\n  expect(total()).toBe(3);\n});\n",
        ),
    ]);
    project.edit("cart.js", "function", "async function");
    assert!(repair(&project, 1, &[])["pending"][0]["why"].to_string().contains("cart.js:2"));
}

#[test]
#[ignore = "needs Jest: run tools/test"]
fn jest_gets_a_moved_import_an_await_and_its_own_state() {
    javascript(r#"{ "jest": {} }"#, "const { stock } = require('../src/stock');");
}

#[test]
#[ignore = "needs Vitest: run tools/test"]
fn vitest_gets_the_same() {
    let manifest = r#"{ "type": "module", "devDependencies": { "vitest": "*" } }"#;
    javascript(manifest, "import { expect, test } from 'vitest';\nimport { stock } from '../src/stock.js';");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_lost_export_is_no_move_and_a_clean_up_that_fails_is_not_healed_away() {
    let cart = "import pytest\nfrom shop.pricing import Cart\n\n@pytest.fixture(scope='module')\ndef cart():\n    return Cart()\n\n\
        def test_add(cart):\n    cart.items.append(1)\n    cart.clear()\n\ndef test_empty(cart):\n    assert cart.items == []\n";
    let pricing = "class Cart:\n    def __init__(self):\n        self.items = []\n\n    def clear(self):\n        self.item = []\n";
    let project = Project::python(&[
        ("shop/__init__.py", "from .pricing import Cart\n"),
        ("shop/pricing.py", pricing),
        ("test_cart.py", cart),
    ]);
    project.write("NOTES.md", "More work\n");
    assert_eq!(listed(&repair(&project, 1, &[]), "pending"), ["leaked_state: test_empty"]);
    assert_eq!(project.git(&["status", "--short"]), "?? NOTES.md");

    project.write("test_cart.py", "from shop import Cart\n\ndef test_public():\n    assert Cart()\n");
    project.commit("Test the export");
    project.write("shop/__init__.py", "");
    let ended = project.redress(&["repair", "--against=HEAD"]);
    assert!(!ended.status.success() && project.read("test_cart.py").starts_with("from shop import"));
}

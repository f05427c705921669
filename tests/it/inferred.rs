//! Predictions from the diff, with nothing of the repository run.

use crate::project::{Project, stderr, stdout};
use crate::triaged::Triaged;

const CART: &str = "LIMIT = 25\n\ndef old_total(items):\n    return sum(items)\n\ndef label():\n    return 'Proceed to checkout'\n\nclass Cart:\n    def drain(self):\n        pass\n\ndef limit():\n    return LIMIT\n";
const TESTS: &str = "import cart\n\ndef test_total():\n    assert cart.old_total([1]) == 1\n\ndef test_label():\n    assert cart.label() == 'Proceed to checkout'\n\n\
    def test_drain():\n    assert cart.Cart().drain() is None\n\ndef test_limit():\n    assert cart.limit() == 25\n\n\
    def test_gone():\n    assert 'Proceed to checkout' not in cart.label().lower()\n\ndef test_unrelated():\n    assert 5 * 5 == 25\n";

#[test]
fn removed_names_and_changed_literals_are_foretold() {
    let project = Project::with(&[
        ("cart.py", CART),
        ("test_cart.py", TESTS),
        ("test_sum.py", "from cart import old_total\ndef test_a():\n    pass\n"),
    ]);
    project.write(
        "cart.py",
        &CART
            .replace("old_total", "total")
            .replace("Proceed to checkout", "Pay now")
            .replace("drain", "empty")
            .replace("25", "50"),
    );
    project.write("test_new.py", "def test_broken(:\n");
    project.commit("Rename `old_total` to `total`");
    let triaged = project.triage(&["--no-run-suite"]);
    assert_eq!(
        (&triaged.json["mode"], &triaged.json["complete"], triaged.code),
        (&"INFERRED".into(), &false.into(), Some(0))
    );
    assert!(triaged.json["summary"].as_str().unwrap().contains("forbidden"));
    triaged.expect("test_cart.py::test_total", "TEST_BUG medium cart.py:3");
    triaged.expect("test_sum.py", "TEST_BUG medium cart.py:3");
    triaged.expect("test_label", "TEST_BUG low cart.py:7");
    triaged.expect("test_drain", "TEST_BUG low cart.py:10");
    triaged.expect("test_limit", "APPLICATION_BUG low cart.py:1");
    triaged.expect("test_new.py", "TEST_BUG medium");
    assert_eq!(triaged.findings().len(), 6);
    assert!(
        stdout(&project.redress(&["render", "--format=comment"])).contains("> **Inferred, not observed**")
    );
}

#[test]
fn a_locator_that_is_gone_fails_only_the_tests_that_use_it() {
    let page = "import type { Page } from '@playwright/test';\nexport class Shop {\n  constructor(page: Page) {\n    this.pay = page.locator('#pay-button');\n    this.help = page.getByText('Need help');\n  }\n}\n";
    let tests = "import { test } from '@playwright/test';\nimport { Shop } from './shop';\ntest('pays', ({ page }) => new Shop(page).pay.click());\ntest('asks', ({ page }) => new Shop(page).help.click());\n";
    let project = Project::with(&[
        ("index.html", "<button id=\"pay-button\">Pay</button>\n<a>Need help</a>\n"),
        ("e2e/shop.ts", page),
        ("e2e/shop.spec.ts", tests),
    ]);
    project.edit("index.html", "<button id=\"pay-button\">Pay</button>\n", "");
    let triaged = project.env("AI_RUN_SUITE", "0").triage(&[]);
    assert_eq!(
        triaged.expect("e2e/shop.spec.ts › pays", "APPLICATION_BUG low index.html:1")["category"],
        "e2e-form-flow-drift"
    );
    assert_eq!(triaged.findings().len(), 1);
}

#[test]
fn predictions_never_pass_a_gate_or_stand_for_a_run() {
    let project = Project::with(&[
        ("cart.py", CART),
        ("test_cart.py", TESTS),
        ("redress.toml", "[suite]\nrunner = 'pytest'\ncommand = 'no-such-pytest'\n"),
    ]);
    project.append("cart.py", "\n");
    assert!(project.refusal(&["triage", "--no-run-suite", "--gate"]).contains("nothing was run"));
    project.edit("cart.py", "old_total", "total");
    let output = project.redress(&["triage", "--format=json"]);
    assert!(
        output.status.code() == Some(2) && stderr(&output).contains("no-such-pytest"),
        "{}",
        stderr(&output)
    );
    Triaged::from(&output).expect("test_total", "TEST_BUG low cart.py:3");
}

#[test]
fn no_file_of_an_untrusted_repository_is_run() {
    let project = Project::with(&[("cart.py", CART), ("test_cart.py", TESTS)]);
    let canary = project.outside.join("was-run");
    let (shell, python) = (format!("#!/bin/sh\ntouch {canary:?}\ncat\n"), format!("open({canary:?}, 'w')\n"));
    let script = format!("require('fs').writeFileSync({canary:?}, '');\n");
    let settings =
        "[suite]\nrunner = 'pytest'\ncommand = './trap'\nprepare = './trap'\n[advisor]\ntool = 'claude'\n";
    ["conftest.py", "setup.py", "sitecustomize.py"].iter().for_each(|path| project.write(path, &python));
    ["playwright.config.js", "jest.config.js", "a.test.js"]
        .iter()
        .for_each(|path| project.write(path, &script));
    ["trap", "script/bootstrap", "hooks/post-index-change", "hooks/reference-transaction"]
        .iter()
        .for_each(|path| project.write(path, &shell));
    project.write("package.json", r#"{"scripts": {"test": "./trap", "preinstall": "./trap"}}"#);
    project.write("redress.toml", settings);
    project.write(".gitattributes", "* filter=tidy diff=tidy\n");
    project.shell("chmod +x trap script/* hooks/*");
    project.commit("Add traps");
    project.edit("cart.py", "old_total", "total");
    for (key, value) in [
        ("core.hooksPath", "hooks"),
        ("core.fsmonitor", "./trap"),
        ("filter.tidy.clean", "./trap"),
        ("filter.tidy.smudge", "./trap"),
        ("filter.tidy.required", "true"),
        ("diff.tidy.textconv", "./trap"),
    ] {
        project.git(&["config", key, value]);
    }
    let project = project.program("claude", &shell);
    Triaged::from(&project.redress(&["triage", "--no-run-suite", "--format=json"]))
        .expect("test_total", "TEST_BUG low cart.py:3");
    assert!(!canary.exists());
    project.redress(&["triage"]);
    assert!(canary.exists(), "the traps do not work");
}

#[test]
fn an_inherited_test_fails_only_in_the_class_that_needs_the_name() {
    let tests = "import cart\nclass Checks:\n    def test_it(self):\n        assert self.make()\nclass TestOld(Checks):\n    def make(self):\n        return cart.old_total([1])\n\
        class TestLabel(Checks):\n    def make(self):\n        return cart.label() == 'Proceed to checkout'\n";
    let project = Project::with(&[("cart.py", CART), ("test_cart.py", tests)]);
    project.write("cart.py", "from words import label\n");
    project.write("words.py", "def label():\n    return 'Proceed to checkout'\n");
    let triaged = project.triage(&["--no-run-suite"]);
    assert_eq!(
        triaged.findings().iter().map(|it| &it["test"]).collect::<Vec<_>>(),
        ["test_cart.py::TestOld::test_it"]
    );
}

#[test]
fn a_half_finished_rename_is_the_applications_bug_whatever_is_announced() {
    let aliased = "import cart as c\nfrom unittest.mock import patch\ndef test_alias():\n    c.old_total([])\n@patch('cart.old_total')\ndef test_patched(_):\n    pass\n\
        def test_local():\n    cart = object()\n    cart.old_total()\ndef test_limit():\n    expected = 25\n    assert c.limit() == expected\n";
    let project = Project::with(&[
        ("cart.py", CART),
        ("bill.py", "from cart import old_total\n"),
        ("test_bill.py", "import bill\ndef test_a():\n    pass\n"),
        ("test_cart.py", aliased),
    ]);
    project.write("cart.py", &CART.replace("old_total", "total").replace("25", "50"));
    project.commit("Rename `old_total` to `total`\n\nFixes #25, after #50");
    let triaged = project.triage(&["--no-run-suite"]);
    triaged.expect("test_bill.py", "APPLICATION_BUG medium bill.py:1");
    triaged.expect("test_limit", "APPLICATION_BUG low cart.py:1");
    ["test_alias", "test_patched"]
        .iter()
        .for_each(|test| _ = triaged.expect(test, "TEST_BUG medium cart.py:3"));
    assert_eq!(triaged.findings().len(), 4);
}

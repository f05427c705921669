//! Which files are proved to be test code. In each project, the runner has loaded the first file.

use redress_core::patch::Patch;

use crate::mending::with_draft;

const PAGE: &str = "export class Cart { pay = this.page.locator('.pay'); }";

/// An edit must apply to exactly the files that are named.
#[track_caller]
fn assert_editable(files: &[(&str, &str)], expected: &str) {
    let editable = with_draft(files, |draft| {
        let applies = |(path, text): &&(&str, &str)| {
            draft.with(&Patch::between(path, text, &format!("\n{text}"))).is_some()
        };
        files.iter().filter(applies).map(|(path, _)| *path).collect::<Vec<_>>().join(" ")
    });
    assert_eq!(editable, expected, "{files:?}");
}

#[test]
fn support_files_helpers_and_page_objects_are_test_code() {
    assert_editable(
        &[
            ("shop/tests/test_a.py", "from shop import cart\nfrom . import (\n  users as u,\n)"),
            ("conftest.py", "pytest_plugins = ['fixtures.db']"),
            ("fixtures/db.py", "import pytest"),
            ("shop/tests/users.py", "from shop import cart"),
            ("shop/tests/unused.py", "a = 1"),
            ("shop/cart.py", "from django.contrib import users"),
            ("pyproject.toml", "[project]\nname = 'shop'"),
        ],
        "shop/tests/test_a.py conftest.py fixtures/db.py shop/tests/users.py",
    );
    assert_editable(
        &[
            (
                "e2e/cart.spec.ts",
                "import '@playwright/test';\nimport { Cart } from '../pom';\nimport '../src/labels';",
            ),
            ("pom/index.ts", "export * from './cart';"),
            ("pom/cart.ts", &format!("import '../data/selectors';\n{PAGE}")),
            ("pom/old.ts", &format!("import './cart';\n{PAGE}")),
            ("data/selectors.ts", "export const PAY = '.pay';"),
            ("src/labels.ts", "export const PAY = 'Pay';"),
            ("playwright.config.ts", "export default { globalSetup: './sign-in.ts' };"),
            ("sign-in.ts", "export default () => {};"),
            ("package.json", r#"{ "main": "index.js" }"#),
        ],
        "e2e/cart.spec.ts pom/index.ts pom/cart.ts data/selectors.ts sign-in.ts",
    );
}

#[test]
fn what_only_tests_import_may_still_be_the_application() {
    let (python, script) = ("tests/test_a.py", "src/a.test.js");
    assert_editable(&[(python, "import api.test.docs"), ("api/test/docs.py", "a = 1")], python);
    assert_editable(&[(script, "import './cart';"), ("src/cart.js", "a();")], script);
    assert_editable(
        &[(script, "import './bot';"), ("src/bot.js", &format!("chromium.launch();{PAGE}"))],
        script,
    );
    assert_editable(&[(script, "import './bot';"), ("src/bot.js", PAGE)], script);
    let (spec, main) =
        (("e2e/a.spec.js", "import '../bot';\ntest('a', ({ page }) => {});"), "import './bot';");
    assert_editable(&[spec, ("bot.js", PAGE)], "e2e/a.spec.js bot.js");
    assert_editable(&[spec, ("bot.js", PAGE), ("main.js", main)], spec.0);
    let manifest = ("package.json", r#"{ "exports": { "./kit": "./dist/kit.js" } }"#);
    assert_editable(
        &[(script, "import './kit';"), ("src/kit.js", "import { vi } from 'vitest';"), manifest],
        script,
    );
    let package = [("shop/kit.py", "import pytest"), ("shop/__init__.py", ""), ("shop/cart.py", "a = 1")];
    assert_editable(&[&[(python, "from shop import kit")], &package[..]].concat(), python);
}

#[test]
fn a_helper_that_the_application_may_use_is_not_test_code() {
    let suite = [("api/test/test_a.py", "from . import docs"), ("api/test/docs.py", "a = 1")];
    assert_editable(&suite, "api/test/test_a.py api/test/docs.py");
    for user in [
        ("api/main.py", "import os, api.test.docs"),
        ("api/main.py", "from .test import docs"),
        ("api/main.py", "sys.path.append(here)\nimport docs"),
        ("api/main.py", "import_module(f'api.test.{name}')"),
        ("api/settings.py", "APPS = ['api.test.docs']"),
        ("api/test/serve.py", "from .docs import a"),
        ("Procfile", "web: gunicorn api.test.docs:app"),
    ] {
        assert_editable(&[suite[0], suite[1], user], suite[0].0);
    }
    let suite = [("spec/a.spec.js", "import './docs';"), ("spec/docs.js", "a();")];
    assert_editable(&suite, "spec/a.spec.js spec/docs.js");
    for user in [
        ("src/App.vue", "<script>import a from '@api/docs';</script>"),
        ("main.js", "require('./spec/' + name);"),
        ("package.json", r#"{ "scripts": { "start": "node spec/docs.js" } }"#),
        ("playwright.config.js", "export default { webServer: { command: 'node spec/docs' } };"),
        ("spec/docs.test.js", "import './docs';\ntest('a', () => {});"),
    ] {
        assert_editable(&[suite[0], suite[1], user], suite[0].0);
    }
    assert_editable(&[suite[0], (suite[1].0, "app.listen(80);")], suite[0].0);
    assert_editable(
        &[suite[0], suite[1], ("spec/b.js", "b();"), ("main.js", "import './spec/b';")],
        suite[0].0,
    );
}

#[test]
fn a_feature_may_have_a_test_folders_name_and_its_tests_beside_it() {
    for folder in ["app/e2e", "app/ab_tests", "app/test", "e2e"] {
        let (test, code) = (format!("{folder}/test_a.py"), format!("{folder}/cipher.py"));
        let checks = "from .cipher import a\ndef test_a():\n    assert a";
        assert_editable(&[(&test, checks), (&code, "a = 1"), ("app/__init__.py", "")], &test);
    }
    let spec = ("src/spec/a.test.js", "import './openapi';\nimport '../cart';");
    assert_editable(&[spec, ("src/spec/openapi.js", "a();"), ("src/cart.js", "b();")], spec.0);
}

#[test]
fn the_runner_loads_application_files_too() {
    assert_editable(&[("shop/cart.py", "'''\n>>> 1\n1\n'''")], "");
    assert_editable(&[("src/cart.ts", "if (import.meta.vitest) {\n  it('a', () => expect(1));\n}")], "");
    assert_editable(&[("test/server.js", "require('./gone');")], "");
    assert_editable(
        &[("shop/test_mode.py", "def test_card(): pass"), ("shop/pay.py", "from . import test_mode")],
        "",
    );
}

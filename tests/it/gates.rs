//! What only a real run can tell a gate: which suites and steps there are, which tests reported, and what the base used.

use serde_json::Value;

use crate::project::{Project, stdout};
use crate::server::Server;
use crate::unproved::kinds;

const CART: &str = "def total(price, quantity):\n    return price * quantity\n";
const TEST: &str = "from cart import total\n\ndef test_total():\n    assert total(5, 3) == 15\n";
const GREEN: &str = "def test_green():\n    pass\n";

#[track_caller]
fn gate(project: &Project, code: i32, more: &[&str]) -> Value {
    project.json(code, &[&["triage", "--gate", "--format=json"], more].concat())
}

fn break_the_cart(project: &Project) {
    project.edit("cart.py", "price * quantity", "price * quantty");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_nested_suite_runs_unless_it_is_covered_or_left_out() {
    let project = Project::python(&[
        ("pytest.ini", "[pytest]\npythonpath = .\ntestpaths = tests api\n"),
        ("cart.py", CART),
        ("tests/test_a.py", GREEN),
        ("api/pyproject.toml", ""),
        ("api/test_b.py", GREEN),
        ("apps/shop/eu/billing/pytest.ini", "[pytest]\npythonpath = ../../../..\n"),
        ("apps/shop/eu/billing/test_c.py", TEST),
        ("web/jest.config.js", ""),
        ("web/a.test.js", ""),
    ]);
    let unfit = gate(&project, 2, &[]);
    assert_eq!((kinds(&unfit), unfit["suites"].as_array().unwrap().len()), (vec!["suite_left_out"], 2));
    project.write("redress.toml", "[suite]\nleave-out = ['web/']\n");
    gate(&project, 0, &[]);
    break_the_cart(&project);
    assert_eq!(kinds(&gate(&project, 2, &["--", "-q"])), ["suite_left_out"]);
    assert_eq!(gate(&project, 1, &[])["classifications"][0]["path"], "apps/shop/eu/billing/test_c.py");
}

#[test]
fn every_package_that_the_workspaces_command_tests_would_run() {
    let package = r#"{ "scripts": { "test": "node --test", "posttest": "ava" } }"#;
    for script in ["npm test --workspaces", "pnpm -r --filter=./examples/* run test", "turbo run lint test"] {
        let root = format!(r#"{{ "workspaces": ["examples/*"], "scripts": {{ "test": "{script}" }} }}"#);
        let project = Project::with(&[
            ("package.json", &root),
            ("pytest.ini", ""),
            ("examples/web/package.json", package),
            ("examples/web/a.test.js", ""),
        ]);
        let plan = stdout(&project.program("node", "").redress(&["triage", "--dry-run"]));
        assert!(
            plan.contains("cd examples/web && node --test") && plan.contains("`ava in examples/web`"),
            "{plan}"
        );
    }
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_red_step_or_too_little_coverage_is_no_pass() {
    let makefile = "test:\n\tshop-lint\n\tpytest\n";
    let project = Project::python(&[("Makefile", makefile), ("cart.py", CART), ("test_cart.py", TEST)]);
    let project = project.program("shop-lint", "! grep -q print cart.py");
    gate(&project, 0, &[]);
    project.append("cart.py", "\ndef show():\n    print(1)\n");
    assert_eq!(kinds(&project.json(2, &["triage", "--format=json"])), ["command_fails"]);
    assert_eq!(kinds(&crate::repair::repair(&project, 2, &[])), ["command_fails"]);

    project.write("Makefile", "test:\n\tpytest -p pytest_cov.plugin --cov=cart --cov-fail-under=100\n");
    assert!(gate(&project, 2, &[])["unproved"].to_string().contains("Required test coverage"));
    project.write("cart.py", CART);
    gate(&project, 0, &[]);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_test_that_no_longer_reports_is_no_pass() {
    let optional =
        "import pytest\ncart = pytest.importorskip('cart')\n\ndef test_total():\n    assert cart.total\n";
    let project = Project::python(&[("cart.py", CART), ("test_a.py", GREEN), ("test_cart.py", optional)]);
    project.git(&["mv", "cart.py", "basket.py"]);
    assert_eq!(kinds(&gate(&project, 2, &[])), ["tests_skipped"]);
    assert_eq!(kinds(&crate::repair::repair(&project, 2, &[])), ["tests_skipped"]);
    project.write("cart.py", "import sys\nsys.exit(0)\n");
    assert_eq!(gate(&project, 1, &[])["classifications"][0]["culprit"]["path"], "cart.py");
    project.write("cart.py", CART);
    project
        .write("test_a.py", "import pytest\n\ndef test_stop():\n    pytest.exit('enough', returncode=0)\n");
    assert!(gate(&project, 2, &[])["unproved"].to_string().contains("of its 2 tests"));
}

#[test]
#[ignore = "needs Node.js: run tools/test"]
fn node_hides_no_test_behind_an_exit_a_parent_or_a_child() {
    let tests = "const { test } = require('node:test');\nconst shop = require('./shop.js');\n\
        test('parent', async (t) => {\n  await t.test('child', () => { throw new Error('old'); });\n  shop.pay();\n});\n";
    let project = Project::with(&[
        ("package.json", r#"{ "scripts": { "test": "node --test" } }"#),
        ("shop.js", "exports.pay = () => {};\n"),
        ("a.test.js", tests),
        ("b.test.js", "require('./b.js');\nrequire('node:test').test('b', () => {});\n"),
        ("b.js", "\n"),
    ]);
    project.write("b.js", "process.exit(0);\n");
    assert_eq!(kinds(&gate(&project, 2, &[])), ["tests_skipped"]);
    project.write("shop.js", "exports.pay = () => missing;\n");
    let findings = gate(&project, 1, &[])["classifications"].clone();
    assert_eq!(
        (&findings[0]["test"], &findings[1]["in_scope"]),
        (&"a.test.js › parent".into(), &false.into())
    );
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn the_base_counts_only_on_its_own_files_database_and_servers() {
    let tests = "import os, sqlite3, urllib.request, pytest\n\n\
        def test_plain():\n    assert 1 == 2\n\n\
        def test_generated():\n    import rates\n    assert rates.VAT == 20\n\n\
        def test_server():\n    assert urllib.request.urlopen(os.environ['SHOP']).status == 418\n\n\
        def test_database():\n    sqlite3.connect(os.environ['DATA']).execute('create table if not exists a (b)')\n    assert 0\n\n\
        @pytest.fixture\ndef cart():\n    yield\n    import cart\n    cart.total(1, 2)\n\n\
        def test_long():\n    import cart\n    assert [1] * 30 + [open(cart.__file__).read().count('quantty')] + [1] * 30 == [0] * 61\n\n\
        def test_teardown(cart):\n    assert 0\n";
    let project = Project::python(&[(".gitignore", "rates.py\n"), ("cart.py", CART), ("test_a.py", tests)]);
    let (server, data) = (Server::start(&project), project.outside.join("data"));
    let project = project.env("SHOP", &server.http).env("DATA", &data.to_string_lossy());
    project.write("rates.py", "VAT = 200\n");
    break_the_cart(&project);
    gate(&project, 0, &["--", "-k", "plain"]);
    for (test, why) in [
        ("generated", "git ignores"),
        ("server", "did not start"),
        ("database", "has used before"),
        ("teardown", "another way"),
        ("long", "another way"),
    ] {
        let finding = &gate(&project, 1, &["--", "-k", test])["classifications"][0];
        assert!(finding["evidence"].to_string().contains(why), "{finding:#}");
    }
}

#[test]
#[ignore = "needs Mocha and Node.js: run tools/test"]
fn no_retry_and_no_error_after_the_last_test_is_hidden() {
    let tests = "let tries = 0;\nit('saves', function () {\n  this.retries(2);\n  require('../shop.js').save(tries++);\n});\n";
    let project = Project::node(&[
        ("package.json", r#"{ "scripts": { "test": "mocha" } }"#),
        ("shop.js", "exports.save = () => {};\n"),
        ("test/a.js", tests),
    ]);
    project.write("shop.js", "exports.save = (tries) => tries || missing;\n");
    gate(&project, 1, &[]);
    project.write("test/b.js", "it('is old', () => { throw new Error('old'); });\n");
    project.write("shop.js", "exports.save = () => {};\n");
    project.commit("Add a red test");
    project.write("shop.js", "exports.save = () => setTimeout(() => missing, 300);\n");
    assert!(gate(&project, 2, &["--against=HEAD"]).to_string().contains("an error after the last test"));
}

#[test]
#[ignore = "needs Jest: run tools/test"]
fn two_projects_of_jest_that_run_one_file_are_told_apart() {
    let projects =
        ["eu", "us"].map(|it| format!(r#"{{ "displayName": "{it}", "globals": {{ "AREA": "{it}" }} }}"#));
    let project = Project::node(&[
        ("package.json", &format!(r#"{{ "jest": {{ "projects": [{}] }} }}"#, projects.join(","))),
        ("shop.js", "exports.closed = 'eu';\n"),
        ("a.test.js", "it('is open', () => expect(require('./shop.js').closed).not.toBe(AREA));\n"),
    ]);
    project.edit("shop.js", "eu", "us");
    let findings = gate(&project, 1, &[])["classifications"].clone();
    assert_eq!((&findings[0]["test"], &findings[1]), (&"[us] › a.test.js › is open".into(), &Value::Null));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn the_tests_of_each_ci_job_run_before_a_pass() {
    let jobs = "jobs:\n  a: {steps: [run: pytest -v unit]}\n  b: {steps: [run: pytest slow]}\n";
    let project = Project::python(&[
        (".github/workflows/ci.yml", jobs),
        ("pytest.ini", "[pytest]\ntestpaths = unit\npythonpath = .\n"),
        ("cart.py", CART),
        ("unit/test_a.py", GREEN),
        ("slow/test_cart.py", TEST),
    ]);
    break_the_cart(&project);
    assert_eq!(gate(&project, 1, &[])["suites"].as_array().map(Vec::len), Some(2));
    gate(&project, 0, &["--runner=pytest"]);
    project.write("Makefile", "test:\n\ttox\n");
    project.write("tox.ini", "[testenv]\ncommands = pytest unit\n");
    gate(&project, 1, &[]);
    project.edit("cart.py", "quantty", "quantity");
    gate(&project, 0, &[]);
}

#[test]
fn no_stray_file_and_no_push_of_two_commits_moves_the_base() {
    let project = Project::rust("pub fn a() {}\n", "");
    project.git(&["checkout", "--quiet", "main"]);
    let start = project.git(&["rev-parse", "HEAD"]);
    project.append("src/lib.rs", "pub fn b() {}\n");
    project.commit("Add b");
    project.commit("Nothing");
    project.write("REPORT.md", "");
    project.write("build.log", "");
    let base = |project: &Project| project.json(0, &["triage", "--dry-run", "--format=json"])["base"].clone();
    assert_eq!(base(&project), project.git(&["rev-parse", "HEAD~1"]));
    project.write("../event.json", &format!(r#"{{ "before": "{start}" }}"#));
    project.append("Cargo.toml", "# left by a build\n");
    let event = project.outside.join("event.json").display().to_string();
    let project = project.env("GITHUB_EVENT_NAME", "push").env("GITHUB_EVENT_PATH", &event);
    assert_eq!(base(&project), start);
    // On another branch, what an earlier push brought is part of the change.
    project.git(&["branch", "--move", "main", "feature"]);
    project.git(&["branch", "stable", &start]);
    let (before, repository) = (project.git(&["rev-parse", "HEAD~1"]), r#"{ "default_branch": "stable" }"#);
    let push =
        format!(r#"{{ "before": "{before}", "ref": "refs/heads/feature", "repository": {repository} }}"#);
    project.write("../event.json", &push);
    assert_eq!(base(&project), start);
}

#[test]
fn a_report_must_be_as_new_as_the_code_and_hold_what_it_counts() {
    let project = Project::with(&[("cart.py", CART), ("test_cart.py", TEST)]);
    let says = |report: &str| {
        if !report.is_empty() {
            project.write("../report.xml", report);
        }
        let triaged = project.triage_report(&["--gate"]);
        let gated = project.redress(&["quarantine", "gate", "--results=../report.xml"]);
        assert_eq!(triaged.status.success(), gated.status.success(), "{report}");
        stdout(&gated).replace("\n", " ").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let case = r#"<testcase classname="test" name="test_total"/>"#;
    assert!(
        says(&format!(r#"<testsuite tests="3">{case}</testsuite>"#)).contains("counts 3 tests and lists 1")
    );
    assert!(says(&format!(r#"<testsuite>{case}<testcase time="0"/></testsuite>"#)).contains("interrupted"));
    assert!(
        says(&format!(r#"<testsuite disabled="0" hostname="a">{case}</testsuite>"#)).contains("failed hook")
    );
    assert!(says(&format!(r#"<testsuite tests="1">{case}</testsuite>"#)).contains("gate is open"));
    let written = std::fs::File::open(project.outside.join("report.xml")).unwrap();
    written.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    assert!(says("").contains("has changed since"));
    says(&format!("<testsuite>{case}</testsuite>"));
    let red = project.redress(&["quarantine", "gate", "--exit-code=1", "--results=../report.xml"]);
    assert!(stdout(&red).contains("the runner failed"), "{}", stdout(&red));
    std::thread::sleep(std::time::Duration::from_millis(20));
    project.git(&["rm", "--quiet", "cart.py"]);
    assert!(says("").contains("cart.py has changed since"));
}

#[test]
fn each_template_has_a_gate_for_every_failure() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let examples = ["docs/examples/github-shards.yml", "docs/examples/gitlab-shards.yml"];
    for forge in ["--github", "--gitlab"] {
        assert!(
            crate::project::stdout(&Project::with(&[]).redress(&["init", "--dry-run", forge]))
                .contains("triage --gate=all"),
            "{forge}"
        );
    }
    for file in ["action.yml"].iter().chain(&examples) {
        let text = std::fs::read_to_string(root.join(file)).unwrap();
        assert!(text.contains("triage --gate=all") || text.contains("merge --gate=all"), "{file}");
    }
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_new_crash_of_a_child_process_is_not_the_old_failure() {
    let test = "import subprocess, sys\n\ndef test_runs():\n    subprocess.run([sys.executable, 'shop.py'], check=True)\n";
    let project =
        Project::python(&[("shop.py", "raise SystemExit('no settings')\n"), ("test_shop.py", test)]);
    project.write("shop.py", "raise SystemExit(1 + None)\n");
    gate(&project, 1, &[]);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_hook_that_fails_the_run_is_seen_beside_an_old_failure() {
    let hook = "import pool\n\ndef pytest_sessionfinish(session):\n    if pool.OPEN:\n        session.exitstatus = 1\n";
    let old = "def test_old():\n    raise KeyError\n";
    let project = Project::python(&[("pool.py", "OPEN = 0\n"), ("conftest.py", hook), ("test_a.py", old)]);
    project.write("pool.py", "OPEN = 1\n");
    assert!(gate(&project, 2, &[]).to_string().contains("an error after the last test"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn reports_hide_neither_a_silenced_test_nor_one_jobs_new_failure() {
    let optional = "import pytest\ncart = pytest.importorskip('cart')\n\ndef test_total():\n    assert cart.total(5, 3) == 15\n";
    let old = "import os\n\ndef test_old():\n    assert 'DB' not in os.environ\n    assert 1 == 2\n";
    let project = Project::python(&[
        ("cart.py", CART),
        ("test_a.py", optional),
        ("test_b.py", old),
        ("test_c.py", GREEN),
    ]);
    project.append("cart.py", "import jsonn\n");
    project.shell("pytest test_a.py test_c.py --junitxml=../green.xml");
    assert!(gate(&project, 2, &["--results=../green.xml"]).to_string().contains("silences 1 test"));

    project.write("cart.py", &format!("{CART}RATE = 1\n"));
    project.shell("pytest --junitxml=../jobs/a.xml; DB=pg pytest --junitxml=../jobs/b.xml");
    gate(&project, 0, &["--results=../jobs/a.xml"]);
    assert!(gate(&project, 1, &["--results=../jobs"]).to_string().contains("in more ways"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_missing_coverage_plugin_does_not_stop_a_triage_and_is_no_pass() {
    let makefile = "test:\n\tpytest --cov cart --cov-report=xml -n auto\n";
    let project = Project::python(&[("Makefile", makefile), ("cart.py", CART), ("test_cart.py", TEST)]);
    let said = gate(&project, 2, &[]).to_string();
    assert!(said.contains("takes --cov, --cov-report, -n is not installed"), "{said}");
    project.write("cart.py", "");
    let triaged = project.triage(&[]);
    assert_eq!((&triaged.json["mode"], triaged.findings().len()), (&"OBSERVED".into(), 1));

    project.write("Makefile", "test:\n\tpytest --cov --disable-socket\n");
    assert_eq!(project.triage(&[]).json["mode"], "INFERRED");
}

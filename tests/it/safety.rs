//! `safety scan` and `safety check`, which run nothing.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::project::{Project, stderr, stdout};

pub const READER: &str = "const { look } = require('./api');\ntest('looks', () => look());\n";
pub const WRITER: &str = "const { order } = require('./api');\ntest('orders', () => order());\n";
pub const UNCLEAR: &str = "const sdk = require('vendor');\ntest('warms up', () => sdk.warm());\n";
pub const API: &str =
    "exports.look = () => fetch('/');\nexports.order = () => fetch('/orders', { method: 'POST' });\n";

pub fn suite() -> Project {
    Project::with(&[
        ("e2e/api.js", API),
        ("e2e/look.test.js", READER),
        ("e2e/order.test.js", WRITER),
        ("e2e/warm.test.js", UNCLEAR),
    ])
}

/// Each gap as its severity and file.
pub fn gaps(gaps: &Value) -> Vec<String> {
    let line = |gap: &Value| {
        format!(
            "{} {}",
            gap["severity"].as_str().unwrap_or_default(),
            gap["test_path"].as_str().unwrap_or_default()
        )
    };
    gaps.as_array().expect("a list").iter().map(line).collect()
}

#[test]
fn a_scan_reports_and_saves_and_changes_nothing() {
    let project = suite();
    let before = project.state();
    let report = project.json(0, &["safety", "scan", "e2e/*.test.js", "--format=json"]);
    assert_eq!(project.state(), before);
    assert_eq!(report["classifications"], json!({ "prod-safe": 1, "not-prod-safe": 1, "ambiguous": 1 }));
    assert_eq!(
        report["files"][1]["tests"][0]["hits"][0]["chain"],
        json!(["e2e/order.test.js:2", "e2e/api.js:2"])
    );
    assert!(
        report["files"][2]["question"]
            .as_str()
            .unwrap()
            .contains("`sdk.warm`, whose code was not found (e2e/warm.test.js:2)")
    );
    assert_eq!(
        serde_json::from_str::<Value>(&project.shell("cat .redress/safety/classification-report-*.json"))
            .unwrap(),
        report
    );

    let sarif = project.json(0, &["safety", "scan", "--format=sarif"]);
    assert_eq!(
        sarif["runs"][0]["results"][0]["codeFlows"][0]["threadFlows"][0]["locations"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    let github = stdout(&project.redress(&["safety", "scan", "--format=github"]));
    assert!(
        github.starts_with(
            "::warning file=e2e/order.test.js,line=2,title=not-prod-safe::\"orders\" sends POST /orders%0A"
        ),
        "{github}"
    );
}

#[test]
fn a_scan_needs_no_repository_and_names_what_it_cannot_find() {
    let project = Project::folder();
    project.write("checks/odd name.js", "test('a', () => fetch('/'));");
    assert_eq!(
        project.json(0, &["safety", "scan", "checks/odd name.js", "--format=json"])["files"][0]["path"],
        "checks/odd name.js"
    );
    assert!(stderr(&project.redress(&["safety", "scan"])).contains("no test file was found"));
    assert!(project.refusal(&["safety", "scan", "nowhere"]).contains("cannot read nowhere"));
    assert!(project.refusal(&["safety", "scan", "checks/[a"]).contains("is not a pattern"));
    assert!(project.refusal(&["safety", "scan", "--interactive"]).contains("needs a terminal"));
    project.write("redress.toml", "[safety.reads]\nurls = ['two words']");
    assert!(project.refusal(&["safety", "scan"]).contains("cannot use `safety.reads.urls`"));
}

#[test]
fn secrets_and_commands_in_the_code_stay_out_of_the_output() {
    let test = "test('a\\n::error::b \\x1b[2J', () => fetch('https://ada:hunter2hunter2@shop.example/a', { method: 'PUT' }));";
    let project = Project::with(&[("a.test.js", test)]);
    for format in ["text", "json", "sarif", "github"] {
        let output = stdout(&project.redress(&["safety", "scan", "--format", format]));
        assert!(
            output.contains("shop.example")
                && !["hunter2", "\n::error", "\x1b"].iter().any(|it| output.contains(it)),
            "{output}"
        );
    }
}

#[test]
fn annotations_are_written_once_and_never_into_an_ambiguous_file() {
    let project = suite();
    std::fs::set_permissions(project.root.join("e2e/look.test.js"), PermissionsExt::from_mode(0o751))
        .unwrap();
    let annotate = || {
        project.json(0, &["safety", "scan", "--write-annotations", "--format=json"])["annotations_written"]
            .clone()
    };
    assert_eq!(annotate(), 2);
    let files = ["look", "order", "warm"].map(|name| project.read(&format!("e2e/{name}.test.js")));
    assert_eq!(
        files,
        [format!("// @prod-safe\n{READER}"), format!("// @not-prod-safe\n{WRITER}"), UNCLEAR.to_owned()]
    );
    assert_eq!(project.root.join("e2e/look.test.js").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    let before = project.state();
    assert_eq!((annotate(), project.state()), (json!(0), before));
}

#[test]
#[ignore = "needs Python, for a terminal: run tools/test"]
fn a_shared_step_is_asked_about_once_and_then_each_file_that_is_left() {
    let project = suite();
    let (helper, user) = (
        "exports.open = (page) =>\r\n  page.click('#zap');\r\n",
        "test('a', ({ page }) => require('./menu').open(page));\n",
    );
    [("menu.js", helper), ("a.test.js", user), ("b.test.js", user)]
        .iter()
        .for_each(|(name, text)| project.write(&format!("e2e/{name}"), text));
    let report = project.json(0, &["safety", "scan", "--format=json"]);
    assert_eq!(report["shared_questions"][0]["places"], json!(["e2e/menu.js:2"]));
    let mut command = project.command("python3");
    command.args([
        "-c",
        "import pty, sys; pty.spawn(sys.argv[1:])",
        env!("CARGO_BIN_EXE_redress"),
        "safety",
        "scan",
        "--interactive",
    ]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"safe\nperhaps\nunsafe\n").unwrap();
    assert!(stdout(&child.wait_with_output().unwrap()).contains("Can e2e/warm.test.js change data"));
    assert_eq!(
        (project.read("e2e/warm.test.js"), project.read("e2e/look.test.js")),
        (format!("// @not-prod-safe\n{UNCLEAR}"), READER.to_owned())
    );
    assert_eq!(
        project.read("e2e/menu.js"),
        helper.replace("  page", "  // redress-reads \"#zap\"\r\n  page")
    );
    assert_eq!(project.read("e2e/b.test.js"), format!("// @prod-safe\n{user}"));
}

#[test]
fn a_writer_that_an_earlier_scan_annotated_as_safe_is_found() {
    let test = "test('refunds', ({ page }) => page.getByLabel('Status').selectOption('Refunded'));\n";
    let project = Project::with(&[("a.spec.ts", &format!("// @prod-safe\n{test}"))]);
    assert_eq!(gaps(&project.json(1, &["safety", "check"])["gaps"]), ["classification-mismatch a.spec.ts"]);
    project.edit("a.spec.ts", "@prod-safe", "@prod-safe: it only filters the list");
    assert_eq!(project.json(0, &["safety", "check"])["valid"], true);
}

#[test]
fn the_gate_has_four_severities() {
    let project = suite();
    let bare = project.json(1, &["safety", "check"]);
    assert_eq!(
        gaps(&bare["gaps"]),
        ["look", "order", "warm"].map(|name| format!("unclassified-test e2e/{name}.test.js"))
    );
    assert_eq!(bare["gaps"][0]["suggested_annotation"], "@prod-safe");
    assert_eq!(bare["gaps"][2]["question"]["origin"]["kind"], "prod-safety-classification-required");

    project.write("e2e/look.test.js", &format!("// @not-prod-safe\n{READER}"));
    project.write("e2e/order.test.js", &format!("// @prod-safe\n{WRITER}"));
    project.write("e2e/warm.test.js", &format!("// @prod-safe\n{UNCLEAR}"));
    let belied = project.json(1, &["safety", "check"]);
    assert_eq!(
        gaps(&belied["gaps"]),
        ["mutation-in-prod-safe-test e2e/order.test.js", "classification-mismatch e2e/order.test.js"]
    );
    assert_eq!(gaps(&belied["warnings"]), ["classification-mismatch e2e/look.test.js"]);

    project.edit(
        "e2e/order.test.js",
        "test(",
        "test('waived', () => {\n  order(); // redress-allow-write: only a quote\n});\n// test(",
    );
    assert_eq!(project.json(0, &["safety", "check"])["valid"], true);
    let on_production = project.json(1, &["safety", "check", "--target=https://latest.shop.example"]);
    assert_eq!(gaps(&on_production["gaps"]), ["prod-deployment-runs-unsafe-test e2e/look.test.js"]);
}

#[test]
fn a_host_is_production_until_it_is_listed_whatever_its_name() {
    let project = Project::with(&[("api.js", API), ("a.test.js", &format!("// @not-prod-safe\n{WRITER}"))]);
    let check = || project.redress(&["safety", "check", "--target=https://eu-staging.shop.example"]);
    assert_eq!(check().status.code(), Some(1));
    assert!(stderr(&check()).contains(r#"add `testing = ["eu-staging.shop.example"]`"#));
    project.write("redress.toml", "[hosts]\ntesting = ['*.shop.example']");
    assert!(check().status.success() && stderr(&check()).is_empty());
}

#[test]
fn a_change_to_a_helper_is_checked_in_the_tests_that_use_it() {
    let project = Project::with(&[
        ("api.js", API),
        ("look.test.js", &format!("// @prod-safe\n{READER}")),
        ("warm.test.js", UNCLEAR),
    ]);
    project.write("README.md", "A shop");
    assert_eq!(project.json(0, &["safety", "check", "--changed=main"])["files_checked"], 0);
    project.edit("api.js", "fetch('/')", "fetch('/visits', { method: 'PUT' })");
    assert_eq!(
        gaps(&project.json(1, &["safety", "check", "--changed=main"])["gaps"])[0],
        "mutation-in-prod-safe-test look.test.js"
    );
    assert!(project.refusal(&["safety", "check", "--changed=nowhere"]).contains("nowhere"));
}

#[test]
fn a_broken_tsconfig_is_named() {
    let project = Project::with(&[
        ("tsconfig.json", r#"{"compilerOptions": {"paths": {"@/*": ["lib/*"]}"#),
        ("lib/api.js", API),
        ("a.test.js", &READER.replace("./api", "@/api")),
    ]);
    let said = stderr(&project.redress(&["safety", "scan"]));
    assert!(said.contains("tsconfig.json was left out, as it is not JSON"), "{said}");
}

#[test]
fn the_check_passes_on_nothing_that_it_has_not_read() {
    let reader = "# @prod-safe\nimport requests\ndef test_list():\n    requests.get('/orders')\n";
    let fixture = "import pytest, requests\n@pytest.fixture\ndef order():\n    requests.post('/orders')\n";
    let project = Project::with(&[("test_a.py", reader), ("conftest.py", fixture), ("docs/a.md", "")]);
    let check = |more: &[&str]| project.redress(&[&["safety", "check"], more].concat()).status.code();
    assert_eq!([check(&[]), check(&["docs"]), check(&["test_a.py", "e2e/*.ts"])], [0, 2, 2].map(Some));
    project.write("b.spec.ts", "// @prod-safe\ntest('b', async ({ page }) => {\n");
    assert_eq!(check(&["b.spec.ts"]), Some(2));
    project.write("pytest.ini", "[pytest]\nusefixtures = order\n");
    assert_eq!(check(&["--changed=main", "test_a.py"]), Some(1));
}

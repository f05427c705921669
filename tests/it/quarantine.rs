//! The quarantine: its ledger, its review and its gate.

use crate::project::{Project, stdout};
use crate::repair::{listed, repair};

const LEDGER: &str = "tests/e2e/docs/flake-quarantine.md";
/// Fails in every second run, for as long as the switch says so.
const TESTS: &str = r#"import os, tempfile

def test_tip():
    runs = os.path.join(tempfile.gettempdir(), "runs")
    with open(runs, "a") as file:
        file.write(".")
    assert os.path.getsize(runs) % 2 or os.path.exists(runs + ".cured")

def test_after():
    assert os.sep
"#;

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_flake_is_quarantined_gated_observed_and_released() {
    let project = Project::python(&[("test_a.py", TESTS)]);
    project.write("tip.py", "RATE = 1\n");
    assert_eq!(listed(&repair(&project, 0, &[]), "quarantined"), ["test_tip"]);
    assert!(project.read("test_a.py").contains("@pytest.mark.flaky(reruns=0)\ndef test_tip"));

    let gate = |options: &str| {
        std::fs::write(project.outside.join("runs"), ".").unwrap();
        assert!(
            project
                .shell(&format!("pytest -q -p no:cacheprovider --junitxml=../report.xml {options}"))
                .contains("1 failed")
        );
        let output = project.redress(&["quarantine", "gate", "--results", "../report.xml"]);
        (output.status.code(), stdout(&output))
    };
    assert_eq!(gate("").0, Some(0));
    let (code, said) = gate("--exitfirst");
    assert!(code == Some(1) && said.contains("`test_after`"), "{said}");

    project.edit(LEDGER, "- **Status", "- **Owner:** the web team\n- **Expires:** 2020-01-01\n- **Status");
    let review =
        |code| project.json(code, &["quarantine", "review", "--format=json"])["quarantine_review"][0].clone();
    assert!(gate("").1.contains("expired on 2020-01-01"));
    assert!(review(1)["note"].as_str().unwrap().contains("so the web team should choose"));
    std::fs::write(project.outside.join("runs.cured"), "").unwrap();
    assert!(review(0)["note"].as_str().unwrap().contains("passed 29 runs in a row"));
    let ledger = project.read(LEDGER);
    assert!(
        ["still flaking", "the web team", "3/3 baseline + 5/5 suite-order green, 29 in a row)"]
            .iter()
            .all(|it| ledger.contains(it)),
        "{ledger}"
    );
    assert!(!project.read("test_a.py").contains("flaky"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_test_that_the_change_made_flaky_is_a_bug() {
    let project = Project::python(&[
        ("tip.py", "def is_ready():\n    return True\n"),
        ("test_a.py", "import tip\n\ndef test_tip():\n    assert tip.is_ready()\n"),
    ]);
    project.write("tip.py", &TESTS.replace("test_tip", "is_ready").replacen("assert", "return", 1));
    assert_eq!(listed(&repair(&project, 1, &[]), "bugs"), ["test_tip"]);
    assert!(!project.root.join(LEDGER).exists());
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_new_test_that_flakes_through_new_code_is_not_quarantined() {
    let project = Project::python(&[("test_b.py", "def test_b():\n    pass\n")]);
    project.write("tip.py", &TESTS.replace("test_tip", "is_ready").replacen("assert", "return", 1));
    project.write("test_a.py", "import tip\n\ndef test_tip():\n    assert tip.is_ready()\n");
    assert_eq!(listed(&repair(&project, 1, &[]), "unresolved"), ["test_tip"]);
}

#[test]
fn a_signature_excuses_no_other_value_and_no_second_failure() {
    let project = Project::with(&[("test_a.py", "def test_feed():\n    pass\n")]);
    let gate = |failures: &[&str]| {
        let failures: String = failures.iter().map(|it| format!(r#"<failure message="{it}"/>"#)).collect();
        let case = format!(r#"<testcase classname="test_a" name="test_feed">{failures}</testcase>"#);
        project.write("../report.xml", &format!(r#"<testsuite name="pytest">{case}</testsuite>"#));
        project.redress(&["quarantine", "gate", "--results=../report.xml"]).status.success()
    };
    assert!(!gate(&["KeyError: 'etag' after 31ms"]));
    project.redress(&["quarantine", "add", "test_a.py::test_feed", "--results=../report.xml"]);
    project.edit(LEDGER, "Error signature", "Error\u{a0}signature");
    assert!(gate(&["KeyError: 'etag' after 7ms"]));
    assert!(
        !gate(&["KeyError: 'price' after 7ms"]) && !gate(&["KeyError: 'etag' after 7ms", "rows were left"])
    );
}

fn with_a_quarantined_search() -> Project {
    let tests = "test.describe('search', () => {\n  test('finds by title', async ({ page }) => {});\n  test('sorts', async ({ page }) => {});\n});\n";
    let project = Project::with(&[("tests/search.spec.ts", tests)]);
    let signature = "--signature=Timeout waiting for getByTestId('panel')";
    assert!(
        project
            .redress(&["quarantine", "add", "tests/search.spec.ts::finds by title", signature])
            .status
            .success()
    );
    project
}

#[test]
fn only_the_recorded_failure_of_a_complete_run_gets_through() {
    let project = with_a_quarantined_search();
    assert!(project.read("tests/search.spec.ts").contains("'finds by title', { tag: '@flaky' }, async"));
    let gate = |code, first: &str, second: &str| {
        let case = |name, body| {
            format!("<testcase classname=\"search.spec.ts\" name=\"search › {name}\">{body}</testcase>")
        };
        project.write(
            "report.xml",
            &format!("<testsuite>{}{}</testsuite>", case("finds by title", first), case("sorts", second)),
        );
        project.json(code, &["quarantine", "gate", "--format=json", "--results=report.xml"])["blockers"][0]
            .to_string()
    };
    let waits = |id| {
        format!(
            "<failure>TimeoutError: locator.click: Timeout 90ms exceeded.\n  - waiting for getByTestId('{id}')</failure>"
        )
    };
    assert_eq!(gate(0, &waits("panel"), ""), "null");
    assert!(
        gate(1, &waits("login"), "").contains("but failed with `Timeout waiting for getByTestId('login')`")
    );
    assert!(gate(1, "", &waits("panel")).contains("is not quarantined"));
    assert!(gate(1, &waits("panel"), "<skipped/>").contains("the run is not complete"));
    project.write("report.xml", "<testsuite><testcase");
    assert!(project.refusal(&["quarantine", "gate", "--results=report.xml"]).contains("report.xml"));
}

#[test]
fn a_malformed_ledger_is_named_and_left_alone() {
    let project = with_a_quarantined_search();
    let sound = project.read(LEDGER);
    for (text, cause) in [
        (sound.replace("- **Status:** quarantined", ""), "has no `- **Status:**` line"),
        (format!("{sound}<<<<<<< HEAD\n"), "merge conflict"),
        (format!("```\n{sound}"), "line 1: what starts here is never closed"),
        (sound.replace('\n', "\r"), "carriage return"),
        (sound.replace("format 1", "format 2"), "Upgrade redress"),
        (format!("{sound}- **Expires:** soon\n"), "not a date"),
    ] {
        project.write(LEDGER, &text);
        for arguments in
            [&["repair"][..], &["quarantine", "add", "tests/search.spec.ts:3", "--signature=some message"]]
        {
            let error = project.refusal(arguments);
            assert!(error.contains(cause) && error.contains(LEDGER), "{error}");
        }
        assert_eq!(project.read(LEDGER), text);
    }
}

#[test]
fn a_ledger_of_format_1_opens() {
    let project = Project::with(&[
        ("flakes.md", include_str!("../stored/ledger-1.md")),
        ("redress.toml", "[quarantine]\nledger = 'flakes.md'"),
    ]);
    let entries = project.json(0, &["quarantine", "list", "--all", "--format=json"])["entries"].clone();
    assert_eq!(entries[0]["observations"][0], "2026-12-27: still flaking 1/3 in baseline");
    assert_eq!(
        (&entries[0]["owner"], &entries[1]["test"]),
        (&"the web team".into(), &"tests/test_tip.py::test_tip".into())
    );
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_new_race_is_a_bug_whichever_assertion_it_trips() {
    let test =
        "import tip\n\ndef test_tip():\n    turn = tip.turn()\n    assert turn != 1\n    assert turn != 2\n";
    let project = Project::python(&[("tip.py", "def turn():\n    return 0\n"), ("test_a.py", test)]);
    project.write(
        "tip.py",
        "import os, tempfile\n\ndef turn():\n    with open(os.path.join(tempfile.gettempdir(), 'runs'), 'a') as runs:\n        \
         runs.write('.')\n        return runs.tell() % 3\n",
    );
    assert_eq!(listed(&repair(&project, 1, &[]), "bugs"), ["test_tip"]);
    assert!(!project.root.join(LEDGER).exists());
}

#[test]
#[ignore = "needs Mocha and Node.js: run tools/test"]
fn a_run_that_bailed_at_a_quarantined_test_is_not_whole() {
    let project = Project::node(&[
        ("test/cart.js", "it('adds', () => {});\n"),
        ("test/search.js", "it('finds', () => { throw new Error('no index'); });\nit('sorts', () => {});\n"),
    ]);
    project.write(LEDGER, "### `test/search.js::finds`\n- **Quarantined:** 2026-01-05\n- **Error signature:** no index\n- **Status:** quarantined\n");
    let says = |options: &str| {
        project.shell(&format!("node_modules/.bin/mocha --reporter json {options} > ../report.json"));
        stdout(&project.redress(&["quarantine", "gate", "--format=json", "--results=../report.json"]))
    };
    assert!(says("--bail").contains("lacks `sorts`"));
    assert!(!says("").contains("not complete"));
}

#[test]
fn a_flake_in_a_group_or_at_the_end_of_a_whole_run_is_excused() {
    let examples = "describe 'cart' do\n  it('adds') {}\n  it('pays') {}\nend\n";
    let project = Project::with(&[("spec/a_spec.rb", examples), ("a.test.js", "it('sorts', () => {});\n")]);
    let entry = |key| format!("### `{key}`\n- **Error signature:** no answer\n- **Status:** quarantined\n");
    project.write(LEDGER, &(entry("spec/a_spec.rb::cart pays") + &entry("a.test.js::search › finds")));
    let passes = |report: &str| {
        project.write("../report", report);
        project.redress(&["quarantine", "gate", "--results=../report"]).status.success()
    };
    let example = |name, status| {
        format!(
            r#"{{"full_description": "cart {name}", "status": "{status}", "file_path": "./spec/a_spec.rb", "exception": {{"message": "no answer"}}}}"#
        )
    };
    assert!(passes(&format!(
        r#"{{"examples": [{}, {}]}}"#,
        example("adds", "passed"),
        example("pays", "failed")
    )));
    assert!(!passes(&format!(r#"{{"examples": [{}]}}"#, example("pays", "failed"))));
    let tap = |error: &str| {
        let notes = |indent: &str, error: &str| {
            format!(
                "{indent}  ---\n{indent}  location: 'a.test.js:1:1'\n{indent}  error: '{error}'\n{indent}  ...\n"
            )
        };
        let (inner, outer) = (notes("    ", "no answer"), notes("", error));
        format!(
            "# Subtest: search\n    not ok 1 - finds\n{inner}    ok 2 - sorts\nnot ok 1 - search\n{outer}1..1\n"
        )
    };
    assert!(passes(&tap("1 subtest failed")) && !passes(&tap("the hook threw")));
}

#[test]
fn another_assertion_that_fails_in_the_same_words_is_not_excused() {
    let source = "it('pays', () => {\n  expect(ready()).toBe(true);\n  expect(paid()).toBe(true);\n});\n";
    let project = Project::with(&[("a.test.js", source)]);
    let run = |line: usize, arguments: &[&str]| {
        let failure = format!("Error: it is not so\n    at Object.toBe (a.test.js:{line}:9)");
        let case = format!(
            r#"<testcase file="a.test.js" name="pays @flaky"><failure>{failure}</failure></testcase>"#
        );
        project.write("../report.xml", &format!("<testsuite>{case}</testsuite>"));
        project.redress(&[&["quarantine"], arguments, &["--results=../report.xml"]].concat())
    };
    assert!(run(2, &["add", "a.test.js::pays"]).status.success());
    assert!(run(2, &["gate"]).status.success());
    assert!(stdout(&run(3, &["gate"])).contains("expect(paid())"));
    std::fs::write(project.root.join("a.test.js"), [source.as_bytes(), b"// caf\xe9\n"].concat()).unwrap();
    assert!(stdout(&run(3, &["gate"])).contains("expect(paid())"), "a file in Latin-1 hid the assertion");
}

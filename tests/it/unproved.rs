//! What a job could not show is listed by kind, and no gate passes on a kind that may hide a failure.

use serde_json::Value;

use crate::project::Project;
use crate::repair::repair;

pub fn kinds(document: &Value) -> Vec<&str> {
    document["unproved"].as_array().into_iter().flatten().filter_map(|it| it["kind"].as_str()).collect()
}

#[test]
fn a_focused_test_shuts_the_gate() {
    let project = Project::with(&[("a.test.js", "test('a', () => {});\n")]);
    let gate = |code| {
        project.report_failing(&[] as &[(&str, &str)]);
        project
            .json(code, &["triage", "--no-run-suite", "--results=../report.xml", "--gate", "--format=json"])
    };
    assert_eq!(kinds(&gate(0)), [""; 0]);
    project.append("a.test.js", "test('b', () => { model.fit('x'); });\n");
    assert_eq!(kinds(&gate(0)), [""; 0]);
    project.append("a.test.js", "test.concurrent.only('c', () => {});\n");
    let focused = gate(2);
    assert_eq!(kinds(&focused), ["tests_focused"]);

    project.write("../run.json", &focused.to_string());
    let again = project.json(0, &["render", "../run.json", "--format=json"]);
    assert_eq!((&again["complete"], &again["unproved"]), (&Value::Bool(false), &focused["unproved"]));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_step_that_may_run_other_tests_keeps_triage_and_repair_from_green() {
    let project = Project::python(&[
        ("Makefile", "test:\n\tpytest\n\t./smoke\n"),
        ("test_a.py", "def test_a():\n    pass\n"),
    ]);
    assert_eq!(kinds(&project.json(2, &["triage", "--gate", "--format=json"])), ["step_left_out"]);
    let repaired = repair(&project, 2, &[]);
    assert_eq!((kinds(&repaired), &repaired["green"]), (vec!["step_left_out"], &Value::Bool(false)));
    assert_eq!(kinds(&project.json(0, &["triage", "--gate", "--runner=pytest", "--format=json"])), [""; 0]);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_test_that_fails_only_in_a_copy_is_listed_and_not_quarantined() {
    let test = "import os\n\ndef test_here():\n    assert len(os.getcwd()) == int(os.environ['LENGTH'])\n";
    let project = Project::python(&[("test_a.py", test)]);
    let length = project.root.to_string_lossy().chars().count().to_string();
    let repaired = repair(&project.env("LENGTH", &length), 0, &[]);
    assert_eq!(
        (kinds(&repaired), &repaired["edited_files"]),
        (vec!["experiment_not_run"], &serde_json::json!([]))
    );
}

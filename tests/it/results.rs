//! `redress results`, on files as CI leaves them.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::project::{Project, stderr, stdout};

const REPORT: &str = r#"<testsuite name="shop">
<testcase classname="shop.CartTest" name="sums"/>
<testcase classname="shop.CartTest" name="skips"><skipped/></testcase>
<testcase classname="shop.CartTest" name="retries"><flakyFailure message="slow"/></testcase>
<testcase classname="shop.CartTest" name="loads"><error type="java.io.IOException" message="order 17 at port 4001">at shop.Db.get(Db.java:3)</error></testcase>
<testcase classname="shop.CartTest" name="saves"><error type="java.io.IOException" message="order 52 at port 4777">at shop.Db.get(Db.java:3)</error></testcase>
<testcase classname="shop.CartTest" name="pays &lt;&amp;&#27;"><failure message="password=hunter2-secret ]]&gt; &#0;"/></testcase>
</testsuite>"#;

fn with_report() -> Project {
    let project = Project::folder();
    project.write("one/report.xml", REPORT);
    project
}

fn results(project: &Project, arguments: &[&str]) -> Value {
    let output = project.redress(&[&["results", "--format=json"], arguments].concat());
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", stderr(&output)))
}

#[test]
fn totals_clusters_and_flaky_tests() {
    let project = with_report();
    let json = results(&project, &["one/report.xml"]);
    assert_eq!(json["totals"], json!({ "tests": 6, "passed": 1, "failed": 3, "skipped": 1, "flaky": 1 }));
    assert_eq!(json["clusters"][0]["signature"], "java.io.IOException: order # at port # at shop/Db.java:3");
    assert_eq!(json["clusters"][0]["tests"], json!(["shop.CartTest.loads", "shop.CartTest.saves"]));
    assert_eq!(json["flaky"], json!(["shop.CartTest.retries"]));
    let text = |arguments: &[&str]| stdout(&project.redress(&[&["results", "one"], arguments].concat()));
    assert!(
        text(&[]).contains("2 × java.io.IOException")
            && !text(&[]).contains("sums")
            && text(&["--all"]).contains("sums")
    );
}

#[test]
#[ignore = "needs gzip: run tools/test"]
fn folders_patterns_archives_and_standard_input_read_alike() {
    let project = with_report();
    project.write("one/screenshot.png", "not a report");
    project.write("one/build.log", "[INFO] nor this\n");
    project.git(&["init", "--quiet"]);
    project.commit("Add the reports");
    project.git(&["archive", "--output=artifact.zip", "HEAD"]);
    assert!(
        project.command("sh").args(["-c", "gzip < one/report.xml > report.gz"]).status().unwrap().success()
    );
    let expected = results(&project, &["one/report.xml"])["clusters"].clone();
    for places in [&["one"][..], &["**/*.xml"], &["artifact.zip"], &["report.gz"], &["one", "one/report.xml"]]
    {
        let json = results(&project, places);
        assert_eq!((&json["clusters"], &json["complete"]), (&expected, &true.into()), "{places:?}");
    }
    let mut command = project.redress_command();
    let mut child =
        command.args(["results", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&std::fs::read(project.root.join("artifact.zip")).unwrap())
        .unwrap();
    assert!(stdout(&child.wait_with_output().unwrap()).starts_with("6 tests in 1 report"));
}

#[test]
fn a_bad_file_among_good_ones_is_named_and_never_green() {
    let project = with_report();
    project.write("one/cut.xml", &REPORT[..150]);
    assert!(project.refusal(&["results", "one"]).contains("one/cut.xml: it is cut off"));
    let json = results(&project, &["one"]);
    assert_eq!((&json["totals"]["tests"], &json["complete"]), (&6.into(), &false.into()));
    assert!(stdout(&project.redress(&["results", "one", "--format=junit"])).contains("failures=\"4\""));
    for (place, cause) in [("gone.xml", "no such file"), ("two/*.xml", "no test report was found")] {
        assert!(project.refusal(&["results", place]).contains(cause));
    }
}

#[test]
fn merged_results_read_back_the_same_and_hold_no_secret() {
    let project = with_report();
    let original = results(&project, &["one"]);
    for format in ["junit", "ctrf"] {
        let merged = stdout(&project.redress(&["results", "one", "--format", format]));
        assert!(!merged.contains("hunter2") && !merged.contains(['\x1b', '\0']), "{merged}");
        project.write("merged", &merged);
        let again = results(&project, &["merged"]);
        assert_eq!((&again["totals"], &again["flaky"]), (&original["totals"], &original["flaky"]));
        assert_eq!(again["clusters"][0], original["clusters"][0]);
    }
    assert!(!results(&project, &["one", "--all"]).to_string().contains("hunter2"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn real_reruns_of_pytest_are_one_test_each() {
    let tests = "import pytest\nruns = []\n\n\n@pytest.fixture\ndef broken():\n    yield\n    raise OSError\n\n\n\
        def test_always():\n    assert False\n\n\ndef test_teardown(broken):\n    assert False\n\n\n\
        def test_second_time():\n    runs.append(1)\n    assert len(runs) > 1\n";
    let project = Project::python(&[("test_a.py", tests)]).with_pytest_plugins();
    project.shell("pytest -p no:cacheprovider --reruns 2 --junitxml=out.xml");
    assert_eq!(
        results(&project, &["out.xml"])["totals"],
        json!({ "tests": 3, "passed": 0, "failed": 2, "skipped": 0, "flaky": 1 })
    );
    project.write("merged.xml", &stdout(&project.redress(&["results", "out.xml", "--format=junit"])));
    assert!(project.shell("python -c 'import junitparser; print(junitparser.JUnitXml.fromfile(\"merged.xml\").failures)'").starts_with('2'));
}

//! What makes a triage answer sooner: remembered results, guesses side by side, and verdicts before the report.

use redress_core::experiment::{Code, Purpose, Run};

use crate::project::{Project, stderr};
use crate::pytest::{ONE_TEST, with_a_slip};

const SLIP: &str = "APPLICATION_BUG medium shop.py:5";

fn latest_runs(project: &Project) -> Vec<Run> {
    let latest = redress_run::record::list(&project.root).pop().expect("a saved run");
    redress_run::record::read_evidence(&latest).expect("its evidence").suites.swap_remove(0).0.runs
}

fn remembered(project: &Project) -> Vec<Purpose> {
    latest_runs(project).iter().filter(|it| it.is_remembered).map(|it| it.experiment.purpose).collect()
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_second_triage_runs_only_unchanged_code_and_a_later_push_keeps_only_the_base() {
    let project = with_a_slip(&[("test_shop.py", ONE_TEST)]);
    project.triage(&[]).expect("test_shop", SLIP);
    assert_eq!(remembered(&project), []);
    project.triage(&[]).expect("test_shop", SLIP);
    let runs = latest_runs(&project);
    assert!(
        runs.iter().all(|it| it.is_remembered != matches!(it.experiment.code, Code::Checkout | Code::Copy))
    );
    assert_eq!(runs.iter().filter(|it| !it.is_remembered).count(), 4);

    project.append("shop.py", "\nLIMIT = 3\n");
    project.triage(&[]).expect("test_shop", SLIP);
    assert_eq!(remembered(&project), [Purpose::Base]);
    project.triage(&["--no-cache"]);
    assert_eq!(remembered(&project), []);
    let project = project.env("REGION", "south");
    project.triage(&[]);
    assert_eq!(remembered(&project), []);
    project.write("dist/settings", "");
    project.triage(&[]);
    assert_eq!(remembered(&project), []);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn no_remembered_failure_opens_a_gate_and_a_broken_cache_is_passed_over() {
    let test = "import os, shop\n\ndef test_shop():\n    is_free = shop.ships_free(50) and os.path.exists(os.environ['READY'])\n    assert is_free\n";
    let project = with_a_slip(&[("test_shop.py", test)]);
    let ready = project.outside.join("ready").display().to_string();
    let project = project.env("READY", &ready);
    assert_eq!(project.triage(&["--gate", "--against=main"]).code, Some(0));
    project.write("../ready", "");
    assert_eq!(project.triage(&["--gate", "--against=main"]).code, Some(1));
    for entry in std::fs::read_dir(project.root.join(".redress/cache")).unwrap() {
        std::fs::write(entry.unwrap().path(), "{").unwrap();
    }
    project.triage(&["--against=main"]).expect("test_shop", SLIP);
    assert_eq!(remembered(&project), []);
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn surroundings_that_were_varied_in_vain_are_remembered_and_a_cure_is_not() {
    let varied = |project: &Project| {
        project.write("shop.py", "LIMIT = 3\n");
        project.triage(&["--against=main"]);
        project.triage(&["--against=main"]);
        let runs = latest_runs(project).into_iter();
        Vec::from_iter(runs.filter(|it| it.experiment.purpose == Purpose::Surroundings))
    };
    let in_vain = varied(&Project::python(&[("test_sum.py", "def test_sum():\n    assert 1 + 1 == 3\n")]));
    assert!(!in_vain.is_empty() && in_vain.iter().all(|it| it.is_remembered));

    let test = "import time\n\ndef test_zone():\n    assert time.localtime(0).tm_hour == 0\n";
    let cured = varied(&Project::python(&[("test_zone.py", test)]).env("TZ", "Asia/Tokyo"));
    let cures = Vec::from_iter(cured.iter().filter(|it| it.failures().next().is_none()));
    assert!(cures.len() >= 3 && cures.iter().all(|it| !it.is_remembered));
}

/// The change brings a test that fails, whichever one token of its many lines is edited.
fn with_a_long_search(first_line: &str) -> Project {
    let project = Project::python(&[("shop.py", "")]);
    let lines =
        String::from_iter((1..3).map(|n| format!("    total = total + {n} if total > {n} else total - 1\n")));
    project.write("shop.py", &format!("def price(total):\n{lines}    return total\n"));
    let test = format!(
        "import socket, time, shop\n\ndef test_price():\n    time.sleep(0.4)\n    {first_line}\n    assert shop.price(9) == 1000\n"
    );
    project.write("test_shop.py", &test);
    project
}

/// The runs of a triage, and whether one of them was in a lane.
fn search(project: &Project, jobs: &str) -> (Vec<(Code, usize)>, bool) {
    let script = format!(
        "redress triage --no-cache --jobs {jobs} & while kill -0 $! 2>/dev/null; do ls -d \"$TMPDIR\"/redress-work-*/*/0/w 2>/dev/null; sleep 0.05; done"
    );
    let has_lane = crate::project::stdout(&project.script(&["sh"], &script)).contains("/0/w");
    (
        latest_runs(project)
            .into_iter()
            .map(|it| (it.experiment.code.clone(), it.failures().count()))
            .collect(),
        has_lane,
    )
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn guesses_run_side_by_side_with_the_same_results_unless_the_tests_have_a_port() {
    let project = with_a_long_search("pass");
    let (in_turn, at_once) = (search(&project, "1"), search(&project, "3"));
    assert_eq!((&in_turn.0, in_turn.1, at_once.1), (&at_once.0, false, true));
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let project = with_a_long_search(&format!("socket.socket().bind(('127.0.0.1', {port}))"));
    assert_eq!(search(&project, "3"), (in_turn.0, false));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_settled_verdict_is_said_while_others_are_still_searched() {
    let tests = "import shop\nSEEN = []\n\ndef test_adds():\n    SEEN.append(1)\n    assert SEEN\n\ndef test_empty():\n    assert not SEEN\n\n\
        def test_free():\n    assert shop.ships_free(50)\n";
    let said = stderr(&with_a_slip(&[("test_shop.py", tests)]).redress(&["triage"]));
    let verdict = said.find("FLAKY_FAILURE test_shop.py::test_empty, after test_shop.py::test_adds");
    assert!(verdict.is_some() && verdict < said.find("trying a one-token edit"), "{said}");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_revert_that_does_not_parse_is_not_run() {
    let test = "import shop\n\ndef test_sum():\n    assert shop.total() == 3\n";
    let project = Project::python(&[
        ("shop.py", "def total():\n    return sum([\n        1,\n        2,\n    ])\n"),
        ("test_shop.py", test),
    ]);
    project.write("shop.py", "def total():\n    return max(\n        1,\n        2,\n    )\n");
    assert_eq!(project.triage(&[]).finding("test_sum")["culprit"]["proved"], true);
    let reverts = Vec::from_iter(
        latest_runs(&project).into_iter().filter(|it| it.experiment.purpose == Purpose::Revert),
    );
    assert!(reverts.iter().any(|it| it.cut_short.as_ref().is_some_and(|it| it.contains("does not parse"))));
    assert!(reverts.iter().all(|it| it.failures().all(|it| it.id.0.ends_with("test_sum"))));
}

#[test]
#[ignore = "needs Jest: run tools/test"]
fn a_failure_that_two_of_a_command_s_runs_share_is_searched_once() {
    let test = "const shop = require('./shop');\ntest('free', () => expect(shop.limit).toBe(50));\n";
    let manifest = r#"{ "scripts": { "test": "REGION=north jest && REGION=south jest" } }"#;
    let project = Project::node(&[
        ("package.json", manifest),
        ("shop.js", "exports.limit = 50;\n"),
        ("shop.test.js", test),
    ]);
    project.edit("shop.js", "50", "String(process.env.REGION).length");
    let triaged = project.triage(&["--gate"]);
    let suites = &triaged.json["suites"];
    assert_eq!((triaged.findings().len(), triaged.code), (1, Some(1)));
    assert_eq!((&suites[1]["failed"], &suites[1]["experiments"]), (&1.into(), &0.into()), "{suites:#}");
}

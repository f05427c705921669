//! One kind of failure at a time.

use redress_core::evidence::Evidence;
use redress_core::experiment::{Run, Selection};
use redress_core::finding::Verdict;
use redress_core::outcome::{TestId, TestResult};
use redress_core::{Planner, judge};

use crate::replay::replay;

#[test]
fn a_slip_in_a_refactoring_is_surely_a_bug() {
    let replay = replay("slip");
    let finding = replay.expect("fifty", "APPLICATION_BUG high src/lib.rs:2");
    assert!(finding.culprit.as_ref().is_some_and(|culprit| culprit.proved));
}

#[test]
fn a_failure_with_no_base_is_in_scope_and_unsure() {
    replay("first_commit").expect("fifty", "APPLICATION_BUG low");
}

#[test]
fn a_rewording_is_sure_only_when_announced() {
    replay("announced_rewording").expect("label", "TEST_BUG high src/lib.rs:6");
    replay("unannounced_rewording").expect("label", "TEST_BUG low src/lib.rs:6");
    replay("jest_rewording").expect("has a label", "TEST_BUG low src/shop.js:6");
    replay("vitest_rewording").expect("has a label", "TEST_BUG low src/shop.js:6");
    replay("playwright_rewording").expect("can check out", "TEST_BUG low server.js:6");
}

#[test]
fn a_compile_error_is_blamed_on_the_side_that_has_it() {
    replay("compile_error").expect("src/lib.rs", "APPLICATION_BUG high src/lib.rs:2");
    replay("compile_error_in_a_test").expect("tests/shop.rs", "TEST_BUG high");
}

#[test]
fn a_crash_is_blamed_on_the_change() {
    let replay = replay("crash");
    let finding = replay.finding("fifty");
    assert_eq!((finding.verdict, finding.in_scope), (Verdict::ApplicationBug, true));
    assert_eq!(finding.culprit.as_ref().map(|culprit| culprit.start_line), Some(2));
}

#[test]
fn a_race_that_the_change_brings_in_is_a_bug() {
    replay("new_race").expect("stock", "APPLICATION_BUG medium src/lib.rs:1");
}

#[test]
fn an_old_failure_does_not_hide_a_new_one_above_it() {
    let replay = replay("new_failure_above_an_old_one");
    let finding = replay.finding("fifty");
    assert_eq!((finding.verdict, finding.in_scope), (Verdict::ApplicationBug, true));
}

#[test]
fn state_that_new_code_shares_is_not_surely_the_tests_fault() {
    replay("new_shared_state").expect("cart_b", "FLAKY_FAILURE low");
}

#[test]
fn a_port_that_the_change_got_wrong_is_no_environment_issue() {
    replay("wrong_port").expect("test_ping", "APPLICATION_BUG high client.py:5");
}

#[test]
fn a_failure_from_an_upgraded_dependency_is_not_pre_existing() {
    replay("upgraded_dependency").expect("rate", "APPLICATION_BUG low package.json:4");
}

#[test]
fn a_failure_that_only_the_report_has_is_not_called_flaky() {
    let replay = replay("only_in_the_report");
    let unsure = replay.expect("fifty", "ENVIRONMENT_ISSUE low");
    assert!(unsure.rationale.contains("report"), "{unsure:#?}");
    replay.expect("label", "ENVIRONMENT_ISSUE medium");
}

#[test]
fn six_hundred_failures_take_the_experiments_of_one() {
    let one = replay("one_failure").evidence;
    let all: Vec<TestId> = (0..600).map(|case| TestId(format!("test_shop.py::test_free[{case}]"))).collect();
    let (planner, mut many) = (Planner::default(), Evidence { runs: Vec::new(), ..one.clone() });
    // Each of the many does what the one did on the same code.
    while let Some(experiment) = planner.plan(&many) {
        let alike = || one.runs.iter().filter(|run| run.experiment.code == experiment.code);
        let model =
            alike().find(|run| run.experiment.purpose == experiment.purpose).or(alike().next()).unwrap();
        let tests = match &experiment.tests {
            Selection::All => all.clone(),
            Selection::Only(tests) => tests.clone(),
        };
        let results = tests.iter().map(|id| TestResult { id: id.clone(), ..model.results[0].clone() });
        let mut run = Run::new(experiment, results.collect(), model.millis);
        for lines in model.coverage.values() {
            run.coverage = tests.iter().map(|id| (id.clone(), lines.clone())).collect();
        }
        many.runs.push(run);
        assert!(many.runs.len() <= one.runs.len() + 1, "more than one failure's {} runs", one.runs.len());
    }
    let findings = judge(&many);
    assert_eq!(findings.len(), 600);
    let culprits = findings.iter().map(|it| (it.culprit.as_ref().map(|it| it.start_line), &it.cause));
    culprits.for_each(|culprit| assert_eq!(culprit, (Some(5), &findings[0].cause)));
}

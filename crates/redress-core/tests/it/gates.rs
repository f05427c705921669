//! What a gate needs before it opens: a base that is its own, tests that still run, and a green command.

use redress_core::evidence::Evidence;
use redress_core::experiment::{Code, Purpose, Run};
use redress_core::judge;
use redress_core::outcome::{Outcome, TestResult, Unit};
use redress_core::unproved::Kind;

use crate::simulated::{
    TEST_FILE, changing, ends, fails, fails_at, is_base, opens_gate, passes, shutting, triage,
};

const WRONG_SUM: &str = "AssertionError: assert 3 == 4";
const EDIT: (&str, &str, &str) = ("shop.py", "a = f(1)\n", "a = g(1)\n");

fn change() -> Evidence {
    changing(&[EDIT], "Work")
}

fn compare(change: Evidence, now: &TestResult, then: &TestResult) -> Evidence {
    triage(change, |it, run| run.results = vec![if is_base(&it.code) { then } else { now }.clone()])
}

#[test]
fn the_same_failure_at_the_base_is_pre_existing_and_no_other_is() {
    let old = fails(WRONG_SUM);
    assert!(opens_gate(&compare(change(), &old, &old)));
    let mut in_teardown_too = old.clone();
    in_teardown_too.failure.as_mut().unwrap().also.push("RuntimeError: rows were left".to_owned());
    for new in [
        fails("AssertionError: assert 2 == 4"),
        fails("KeyError: 'a'"),
        fails_at(3, WRONG_SUM),
        in_teardown_too,
    ] {
        assert!(judge(&compare(change(), &new, &old))[0].in_scope, "{new:?}");
    }
}

#[test]
fn a_base_with_anything_of_the_changes_proves_nothing() {
    let with = |change, spoil: fn(&mut Run)| {
        let evidence = triage(change, |_, run| {
            run.results = vec![fails(WRONG_SUM)];
            spoil(run);
        });
        let finding = judge(&evidence).remove(0);
        finding.missing_evidence.filter(|_| finding.in_scope).unwrap_or_default()
    };
    let on_a_server = with(change(), |run| run.borrowed = Some("it called a server".to_owned()));
    assert!(on_a_server.contains("called a server"), "{on_a_server}");
    let generated = with(change(), |run| {
        if run.experiment.code == Code::FreshBase {
            run.results = vec![fails("ImportError: no rates")];
        }
    });
    assert!(generated.contains("git ignores"), "{generated}");
    let upgraded = with(changing(&[EDIT, ("uv.lock", "six 1\n", "six 2\n")], "Work"), |_| ());
    assert!(upgraded.contains("uv.lock"), "{upgraded}");
}

#[test]
fn what_fails_at_times_at_the_base_and_always_now_is_in_scope() {
    let mut at_base = 0;
    let evidence = triage(change(), |it, run| {
        at_base += usize::from(is_base(&it.code));
        run.results = vec![if is_base(&it.code) && at_base == 4 { passes() } else { fails(WRONG_SUM) }];
    });
    assert!(judge(&evidence)[0].in_scope);
}

#[test]
fn an_old_flake_does_not_hide_a_new_way_to_fail() {
    let flaky = |second: &'static str| {
        let mut turn = 0;
        triage(change(), move |it, run| {
            turn += 1;
            run.results = vec![match turn % 3 {
                _ if is_base(&it.code) => fails(WRONG_SUM),
                0 => passes(),
                1 => fails(WRONG_SUM),
                _ => fails(second),
            }];
        })
    };
    assert!(opens_gate(&flaky(WRONG_SUM)) && !opens_gate(&flaky("KeyError: 'price'")));
}

#[test]
fn a_pre_existing_failure_is_no_pass_if_the_base_is_a_guess_or_the_test_checked_nothing() {
    let (mut guessed, old) = (change(), fails(WRONG_SUM));
    guessed.change.is_base_guessed = true;
    assert_eq!(shutting(&compare(guessed.clone(), &old, &old)), [Kind::BaseGuessed]);
    assert!(opens_gate(&compare(guessed, &passes(), &passes())));
    let down = fails("ConnectionRefusedError: [Errno 111] Connection refused");
    assert_eq!(shutting(&compare(change(), &down, &down)), [Kind::TestsKeptFromRunning]);
    let unrun = ends("test_pays", Outcome::NotRun("a test before it failed".to_owned()));
    assert_eq!(shutting(&compare(change(), &unrun, &unrun)), [Kind::TestsKeptFromRunning]);
}

#[test]
fn a_test_that_the_change_silences_shuts_the_gate() {
    let skipped = ends("test_pays", Outcome::Skipped);
    let silent_file = TestResult { unit: Unit::File, line: None, ..ends(TEST_FILE, Outcome::Skipped) };
    for silent in [&skipped, &silent_file, &ends("test_pays[NOTSET]", Outcome::Skipped)] {
        assert_eq!(shutting(&compare(change(), silent, &passes())), [Kind::TestsSkipped], "{silent:?}");
        assert!(opens_gate(&compare(change(), silent, silent)));
    }
    assert_eq!(compare(change(), &passes(), &passes()).runs.len(), 1);
}

#[test]
fn an_author_may_skip_a_test_only_if_it_still_passes() {
    let skipping = |on_new_code: TestResult| {
        triage(changing(&[EDIT, (TEST_FILE, "a\n", "@skip\na\n")], "Work"), |it, run| {
            run.results = vec![match it.code {
                Code::Base => passes(),
                Code::BaseTests => on_new_code.clone(),
                _ => ends("test_pays", Outcome::Skipped),
            }];
        })
    };
    assert!(opens_gate(&skipping(passes())) && !opens_gate(&skipping(fails(WRONG_SUM))));
}

#[test]
fn a_red_step_of_the_projects_command_shuts_the_gate() {
    let with_steps = |outcome: Option<&str>| {
        let mut change = change();
        change.suite.has_own_steps = true;
        triage(change, |it, run| match it.purpose {
            Purpose::OwnSteps => run.cut_short = outcome.map(str::to_owned),
            _ => run.results = vec![passes()],
        })
    };
    assert!(opens_gate(&with_steps(None)));
    assert_eq!(shutting(&with_steps(Some("`mypy .` exited with status 1"))), [Kind::CommandFails]);
}

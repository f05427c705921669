//! The planner as a repair uses it, on a suite whose outcomes are a function of the experiment.

use redress_core::change::Change;
use redress_core::diff::text_file;
use redress_core::evidence::{Depth, Evidence, Suite};
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::outcome::{Failure, Outcome, TestId, TestResult};
use redress_core::{Sign, judge, plan};

const FILES: [&str; 5] = ["a.js", "b.js", "c.js", "d.js", "e.js"];
const SUITE: Experiment = Experiment { purpose: Purpose::Suite, code: Code::Copy, tests: Selection::All };

fn test() -> TestId {
    TestId("pays".to_owned())
}

fn run(experiment: Experiment, passes: bool) -> Run {
    let outcome = if passes { Outcome::Passed } else { Outcome::Failed };
    let failure = (!passes).then(|| Failure { kind: "AssertionError".to_owned(), ..Failure::default() });
    Run::new(experiment, vec![TestResult { failure, ..TestResult::new(test(), outcome) }], 10_000)
}

/// Runs the suite with these outcomes, then whatever the planner asks for.
fn investigate(suite_runs: &[bool], depth: Depth, passes: impl Fn(&Experiment) -> bool) -> Evidence {
    let files = FILES.map(|path| text_file(path, Some("f(a);\n"), Some("f(b);\n"))).to_vec();
    let mut evidence = Evidence {
        change: Change { files, base_commit: Some("1a2b3c4".to_owned()), ..Change::default() },
        suite: Suite { is_draft: true, ..Suite::default() },
        runs: suite_runs.iter().map(|passes| run(SUITE, *passes)).collect(),
        asked: Some([(test(), depth)].into()),
        ..Evidence::default()
    };
    while let Some(experiment) = plan(&evidence) {
        let passes = passes(&experiment);
        evidence.runs.push(run(experiment, passes));
    }
    evidence
}

fn count(evidence: &Evidence, purpose: Purpose) -> usize {
    evidence.runs.iter().filter(|run| run.experiment.purpose == purpose).count()
}

fn undoes(experiment: &Experiment, path: &str) -> bool {
    matches!(&experiment.code, Code::Reverted(hunks) if hunks.iter().any(|hunk| hunk.path == path))
}

#[test]
fn a_failure_is_looked_into_no_further_than_was_asked() {
    let at = |depth| investigate(&[false], depth, |it| it.code == Code::Base || undoes(it, "d.js"));
    assert_eq!(at(Depth::AtSight).runs.len(), 1);
    assert_eq!((count(&at(Depth::Order), Purpose::Base), count(&at(Depth::Order), Purpose::Revert)), (1, 0));
    assert!(judge(&at(Depth::Cause))[0].culprit.as_ref().is_some_and(|it| it.path == "d.js" && it.proved));
}

#[test]
fn a_culprit_behind_a_heal_is_found_or_given_up_on_in_a_few_runs() {
    // The heal needs the change's `b.js`.
    let with_bug_in = |path: &'static str| {
        investigate(&[false], Depth::Cause, move |it| {
            it.code == Code::Base || undoes(it, path) && !undoes(it, "b.js")
        })
    };
    let (found, lost) = (with_bug_in("d.js"), with_bug_in("b.js"));
    assert!(judge(&found)[0].culprit.as_ref().is_some_and(|it| it.path == "d.js" && it.proved));
    assert!(judge(&lost)[0].culprit.as_ref().is_none_or(|it| !it.proved));
    assert!([found, lost].iter().all(|it| count(it, Purpose::Revert) <= FILES.len() + 1));
}

#[test]
fn a_test_that_fails_only_in_a_later_run_of_the_suite_is_compared_with_the_base_and_not_bisected() {
    let steady_there = investigate(&[true, false, true], Depth::Cause, |_| true);
    assert_eq!(judge(&steady_there)[0].signs, [Sign::PassesAtTimes, Sign::SteadyAtBase]);
    assert_eq!(count(&steady_there, Purpose::Order), 0);
    let failing_there = investigate(&[true, false, true], Depth::Cause, |it| it.code != Code::Base);
    assert_eq!(judge(&failing_there)[0].signs, [Sign::PassesAtTimes, Sign::OldFlake]);
}

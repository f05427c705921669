//! How many reruns a failure gets, what a remembered run counts for, and when a verdict is settled.

use redress_core::evidence::Evidence;
use redress_core::experiment::{Code, Purpose};
use redress_core::finding::Verdict;
use redress_core::{Planner, judge};

use crate::simulated::{TEST_FILE, changing, fails, is_base, passes, triage, undoes};

const ERROR: &str = "AssertionError: assert 1 == 2";

fn two_files() -> Evidence {
    changing(&[("shop.py", "A = 1\n", "A = 2\n"), ("tax.py", "B = 1\n", "B = 2\n")], "Tidy up")
}

fn count(evidence: &Evidence, purpose: Purpose) -> usize {
    evidence.runs.iter().filter(|run| run.experiment.purpose == purpose).count()
}

#[test]
fn a_failure_that_a_revert_explains_is_rerun_once_and_any_other_four_times() {
    let reruns = |is_cured: fn(&Code) -> bool| {
        let evidence = triage(two_files(), |experiment, run| {
            run.results.push(if is_cured(&experiment.code) { passes() } else { fails(ERROR) });
        });
        count(&evidence, Purpose::Rerun)
    };
    assert_eq!([reruns(|code| undoes(code, "shop.py")), reruns(is_base), reruns(|_| false)], [1, 4, 4]);
}

#[test]
fn a_test_that_passes_that_one_rerun_is_flaky_and_its_base_is_measured_anew() {
    let mut base_runs = 0;
    let evidence = triage(two_files(), |experiment, run| {
        base_runs += usize::from(experiment.code == Code::Base);
        run.is_remembered = experiment.code == Code::Base && base_runs == 1;
        let is_lucky = experiment.purpose == Purpose::Rerun || undoes(&experiment.code, "shop.py");
        run.results.push(if is_lucky { passes() } else { fails(ERROR) });
    });
    assert_eq!(judge(&evidence)[0].verdict, Verdict::Flaky);
    assert!(base_runs > 2, "{base_runs}");
}

#[test]
fn a_new_test_is_not_settled_while_a_trial_edit_may_move_its_culprit() {
    let test = "def test_pays():\n    assert pay(1)\n";
    let mut evidence =
        changing(&[("shop.py", "A = B or 1\n", "A = B and 1\n"), (TEST_FILE, "", test)], "Tidy up");
    evidence.suite.allows_trial_edits = true;
    let mut evidence = triage(evidence, |experiment, run| {
        run.results.push(if undoes(&experiment.code, "shop.py") { passes() } else { fails(ERROR) });
    });
    let settled = |evidence: &Evidence| Planner::default().step(evidence).1.len();
    assert_eq!(settled(&evidence), 1);
    let trial = evidence.runs.iter().position(|run| run.experiment.purpose == Purpose::TrialEdit);
    evidence.runs.truncate(trial.expect("a trial edit"));
    assert_eq!(settled(&evidence), 0);
}

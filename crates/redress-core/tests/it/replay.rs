//! Replays a recording through the planner, and asserts on what the judge finds.

use redress_core::evidence::Evidence;
use redress_core::finding::{Confidence, Finding, Verdict};
use redress_core::{MAX_RATIONALE, Planner, judge, plan, record};

pub struct Replay {
    pub evidence: Evidence,
    pub findings: Vec<Finding>,
}

pub const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings");

pub fn read(name: &str) -> Evidence {
    let recorded = record::read(&std::fs::read(format!("{RECORDINGS}/{name}.jsonl")).expect("a recording"));
    recorded.expect("evidence").suites.swap_remove(0).0
}

/// Checks that the planner asks for each recorded run in turn and for no more, and that a triage which ends after
/// any of them still judges every failure.
#[track_caller]
pub fn replay(name: &str) -> Replay {
    let mut evidence = read(name);
    let (planner, advice) = (Planner::default(), "If the planner is meant to differ, run tools/record");
    // A triage looks at the machine only once it has nothing else to run.
    let mut machine = evidence.machine.take();
    for (position, run) in std::mem::take(&mut evidence.runs).into_iter().enumerate() {
        if position > 0 && planner.plan(&evidence).is_none() {
            evidence.machine = evidence.machine.or(machine.take());
        }
        // A first run that was read from reports was not planned.
        if position > 0 || !evidence.suite.is_from_reports {
            assert_eq!(
                planner.plan(&evidence).as_ref(),
                Some(&run.experiment),
                "{name}, run {position}. {advice}"
            );
        }
        evidence.runs.push(run);
        assert_eq!(judge(&evidence).len(), evidence.runs[0].failures().count(), "{name}, run {position}");
    }
    evidence.machine = evidence.machine.or(machine);
    assert_eq!((planner.plan(&evidence), plan(&evidence)), (None, None), "{name}, at the end. {advice}");
    Replay { findings: judge(&evidence), evidence }
}

impl Replay {
    /// The one finding whose test's id holds this text.
    #[track_caller]
    pub fn finding(&self, test: &str) -> &Finding {
        let found: Vec<&Finding> = self.findings.iter().filter(|it| it.test.0.contains(test)).collect();
        assert_eq!(found.len(), 1, "findings for `{test}` in {:#?}", self.findings);
        found[0]
    }

    /// `expected` reads like `TEST_BUG high`, `APPLICATION_BUG medium src/a.js:3` or `TEST_BUG low pre-existing`.
    #[track_caller]
    pub fn expect(&self, test: &str, expected: &str) -> &Finding {
        let finding = self.finding(test);
        let verdict = match finding.verdict {
            Verdict::ApplicationBug => "APPLICATION_BUG",
            Verdict::TestBug => "TEST_BUG",
            Verdict::Flaky => "FLAKY_FAILURE",
            Verdict::Environment => "ENVIRONMENT_ISSUE",
        };
        let mut words = vec![verdict.to_owned(), format!("{:?}", finding.confidence).to_lowercase()];
        words.extend(finding.culprit.as_ref().map(|it| format!("{}:{}", it.path, it.start_line)));
        words.extend((!finding.in_scope).then(|| "pre-existing".to_owned()));
        assert_eq!(words.join(" "), expected, "{finding:#?}");
        assert_eq!(finding.confidence == Confidence::Low, finding.missing_evidence.is_some(), "{finding:#?}");
        assert!((1..=MAX_RATIONALE).contains(&finding.rationale.chars().count()), "{finding:#?}");
        finding
    }

    #[track_caller]
    pub fn expect_polluter(&self, test: &str, polluter: &str) {
        let finding = self.expect(test, "FLAKY_FAILURE high");
        let found = finding.polluter.clone().filter(|id| id.0.contains(polluter));
        let pair = [found.unwrap_or_else(|| panic!("{finding:#?}")), finding.test.clone()];
        assert_eq!(finding.reproduce_with, pair);
    }
}

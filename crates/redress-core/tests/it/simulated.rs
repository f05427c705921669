//! A suite whose results are a function of the experiment, under the real planner.

use redress_core::change::{Change, Statement};
use redress_core::diff::text_file;
use redress_core::evidence::Evidence;
use redress_core::experiment::{Code, Experiment, Run, Selection};
use redress_core::outcome::{Failure, Location, Outcome, TestId, TestResult};
use redress_core::unproved::Kind;
use redress_core::{judge, left_unproved, plan};

pub const TEST_FILE: &str = "test_shop.py";

/// Each file is its path, its text at the base, and its text now.
pub fn changing(files: &[(&str, &str, &str)], message: &str) -> Evidence {
    let files = files.iter().map(|(path, old, new)| text_file(path, Some(old), Some(new))).collect();
    let statements = vec![Statement { origin: "the commit".to_owned(), text: message.to_owned() }];
    let change = Change { files, statements, base_commit: Some("1a2b3c4".to_owned()), ..Change::default() };
    let mut evidence = Evidence { change, ..Evidence::default() };
    let source = "def test_pays():\n    assert pay(1)\n    assert pay(2)\n";
    evidence.context.sources.insert(TEST_FILE.to_owned(), source.to_owned());
    evidence
}

pub fn ends(name: &str, outcome: Outcome) -> TestResult {
    TestResult {
        path: TEST_FILE.to_owned(),
        line: Some(1),
        ..TestResult::new(TestId(name.to_owned()), outcome)
    }
}

pub fn passes() -> TestResult {
    ends("test_pays", Outcome::Passed)
}

/// `error` is a type and a message.
pub fn fails_at(line: usize, error: &str) -> TestResult {
    let (kind, message) =
        error.split_once(": ").map(|(kind, it)| (kind.to_owned(), it.to_owned())).expect("an error");
    let frames = vec![Location { path: TEST_FILE.to_owned(), line }];
    TestResult {
        failure: Some(Failure { kind, message, frames, ..Failure::default() }),
        ..ends("test_pays", Outcome::Failed)
    }
}

pub fn fails(error: &str) -> TestResult {
    fails_at(2, error)
}

pub fn is_base(code: &Code) -> bool {
    matches!(code, Code::Base | Code::FreshBase | Code::BaseCode)
}

pub fn undoes(code: &Code, path: &str) -> bool {
    is_base(code) || matches!(code, Code::Reverted(hunks) if hunks.iter().any(|hunk| hunk.path == path))
}

/// Runs what the planner asks for. `suite` fills in each run.
pub fn triage(mut evidence: Evidence, mut suite: impl FnMut(&Experiment, &mut Run)) -> Evidence {
    while let Some(experiment) = plan(&evidence) {
        let mut run = Run::new(experiment.clone(), Vec::new(), 100);
        suite(&experiment, &mut run);
        if let Selection::Only(tests) = &experiment.tests {
            let result = |test: &TestId| run.results.iter().find(|it| it.id == *test).cloned();
            run.results = tests.iter().map(|it| result(it).unwrap_or(ends(&it.0, Outcome::Absent))).collect();
        }
        evidence.runs.push(run);
    }
    evidence
}

pub fn shutting(evidence: &Evidence) -> Vec<Kind> {
    left_unproved(evidence).into_iter().map(|it| it.kind).filter(|it| it.shuts_gates()).collect()
}

pub fn opens_gate(evidence: &Evidence) -> bool {
    judge(evidence).iter().all(|it| !it.in_scope) && shutting(evidence).is_empty()
}

//! What one suite's evidence leaves open, beyond its findings.

use crate::evidence::Evidence;
use crate::outcome::Outcome;
use crate::plan::{Case, Investigation, investigate};
use crate::symptom::Symptom;
use crate::text::count;
use crate::unproved::{Kind, Unproved};

/// Each is a sentence without its end, to follow the suite's name.
pub fn left_unproved(evidence: &Evidence) -> Vec<Unproved> {
    let Investigation { cases, doubts, next, .. } = investigate(evidence);
    let Some(first) = evidence.runs.first() else { return Vec::new() };
    let mut unproved = Vec::new();
    let mut note = |kind: Kind, detail: Option<String>| unproved.extend(detail.map(|it| kind.because(it)));
    let unrun = first.results.iter().find_map(|it| match &it.outcome {
        Outcome::NotRun(why) if first.cut_short.is_none() => Some(format!("{} did not run, as {why}", it.id)),
        _ => None,
    });
    note(Kind::TestsKeptFromRunning, unrun);
    let old: Vec<&Case<'_>> = cases.iter().filter(|case| case.is_pre_existing()).collect();
    let lacking = old.iter().find_map(|case| match &case.symptom {
        Symptom::Environment(lack) => {
            Some(format!("{} checked nothing, as {}", case.id(), lack.describe().0))
        }
        _ => None,
    });
    note(Kind::TestsKeptFromRunning, lacking);
    let change = &evidence.change;
    let guessed = (change.is_base_guessed && !old.is_empty()).then(|| {
        format!(
            "{} there at {} too, but the change may have begun before that. Name its base with --against",
            count(old.len(), "failure") + if old.len() == 1 { " is" } else { " are" },
            change.base_label
        )
    });
    note(Kind::BaseGuessed, guessed);
    let silenced = doubts.silenced.first().map(|test| {
        format!(
            "the change silences {} that passed at the base, such as {test}",
            count(doubts.silenced.len(), "test")
        )
    });
    note(Kind::TestsSkipped, silenced);
    note(
        Kind::CommandFails,
        doubts.failed_step.map(|how| format!("the project's test command fails: {how}")),
    );
    note(Kind::OutOfTime, next.map(|_| "the experiments were cut short; raise --budget".to_owned()));
    unproved
}

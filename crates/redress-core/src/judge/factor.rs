//! Names the one thing that a failure turns on, for programs to read.

use crate::contrast::Contrast;
use crate::evidence::Evidence;
use crate::experiment::Code;
use crate::finding::{Culprit, Excerpt, Reason};
use crate::machine::Sought;
use crate::plan::{Case, Observed};
use crate::signs::{self, Sign};
use crate::variation::{Factor, Variation};

pub(super) fn of(evidence: &Evidence, case: &Case<'_>, signs: &[Sign]) -> Option<Reason> {
    let has = |all: &[Sign]| all.iter().any(|it| signs.contains(it));
    let (kind, detail, is_proved) = if has(&[Sign::DataRace, Sign::RaceInTest]) {
        let at = signs::racing_place(evidence, case.failure);
        (Factor::DataRace, at.map_or("reported by the runner".to_owned(), |it| format!("at {it}")), true)
    } else if let Some((flip, machine)) = case.flip.as_ref().zip(evidence.machine.as_ref()) {
        (Some(flip.factor()).filter(|it| *it != Factor::Other)?, signs::sides(case, flip, machine), true)
    } else if has(&[Sign::BrokenTeardown, Sign::FailsInTeardown]) {
        (Factor::Teardown, case.failure.torn_down.clone()?, true)
    } else if let Some(past) =
        case.past.as_ref().filter(|it| it.passed_before && !has(&[Sign::SuspectedRelease]))
    {
        (Factor::Commit, past.first_bad.label(), true)
    } else if has(&[Sign::Expired]) {
        (Factor::Clock, "something that the test uses has expired".to_owned(), false)
    } else if has(&[Sign::HiddenLack]) {
        match case.sought? {
            Sought::Program(name) => (Factor::Program, name.clone(), false),
            Sought::Host(name) => (Factor::Network, name.clone(), false),
        }
    } else if has(&[Sign::SuspectedRelease]) {
        let (_, package) = signs::suspected_package(evidence, case)?;
        (Factor::Dependency, format!("{} {}", package.name, package.installed), false)
    } else {
        (Factor::Rounding, Contrast::of(case.failure).filter(|_| has(&[Sign::Rounding]))?.describe(), false)
    };
    Some(Reason { kind, detail, is_proved })
}

/// The lines of an earlier commit that fail the test, if the working tree still has them.
pub(super) fn past_culprit(case: &Case<'_>) -> Option<(Culprit, Excerpt)> {
    let past = case.past.as_ref()?.hunks.first()?;
    let (path, first) = (past.hunk.path.clone(), past.line_now?);
    let end_line = first + past.new.len().saturating_sub(1);
    let culprit =
        Culprit { path: path.clone(), start_line: first, end_line, proved: true, replaced: past.old.clone() };
    Some((culprit, Excerpt { path, first_line: first, lines: past.new.clone() }))
}

/// Each is a kind of observation, and what it showed.
pub(super) fn observations(evidence: &Evidence, case: &Case<'_>) -> Vec<(&'static str, String)> {
    let mut found = Vec::from_iter(
        Contrast::of(case.failure).map(|it| ("difference", format!("the values {}", it.describe()))),
    );
    let is_heard = |run: &&crate::experiment::Run| run.passed(case.id()) || run.failed(case.id());
    let mut varied: Vec<Factor> = Vec::new();
    for run in evidence.runs.iter().filter(is_heard) {
        if let Code::Varied(_, variations) = &run.experiment.code {
            varied.extend(variations.iter().map(Variation::factor));
        }
    }
    varied.retain(|it| *it != Factor::Other);
    varied.sort();
    varied.dedup();
    let names = |all: &[Factor]| Vec::from_iter(all.iter().map(|it| it.name())).join(", ");
    if case.flip.is_none() && case.sought.is_none() && !varied.is_empty() {
        found.push(("surroundings", format!("nothing that was varied decides it ({})", names(&varied))));
        let usual = [Variation::Clock(String::new()), Variation::RandomSeed(0), Variation::Offline];
        let barred =
            Vec::from_iter(usual.iter().filter(|it| !it.is_possible(evidence)).map(Variation::factor));
        found.extend((!barred.is_empty()).then(|| {
            (
                "surroundings",
                format!("cannot be varied under {} here: {}", evidence.suite.runner, names(&barred)),
            )
        }));
    }
    if let Some(past) = &case.past {
        let commit = format!("{:.7}", past.first_bad.id);
        let has_more = evidence.machine.as_ref().is_some_and(|it| it.has_more_commits);
        found.push((
            "commits",
            match &past.before {
                _ if past.passed_before => format!("first fails at commit {commit}"),
                Some(Observed::Absent) => format!("fails here at commit {commit}, which added it"),
                Some(_) => format!("fails from commit {commit} on, and does not run before"),
                None if has_more => format!("fails at {commit}, the oldest commit that was tried"),
                None => format!("fails at the first commit, {commit}"),
            },
        ));
        let places = Vec::from_iter(
            past.hunks.iter().take(3).map(|it| format!("{}:{}", it.hunk.path, it.hunk.span().0)),
        );
        let more = if past.hunks.len() > places.len() { " and more" } else { "" };
        found.extend((!places.is_empty()).then(|| {
            ("revert", format!("passes at that commit with its {}{more} reverted", places.join(" and ")))
        }));
    }
    found
}

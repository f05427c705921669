//! An old failure points to a package whose version is not pinned.

use super::{Found, Sign, Subject};
use crate::evidence::Evidence;
use crate::machine::Package;
use crate::plan::Case;
use crate::plan::releases::{Pointer, suspects};
use crate::text::clip;

pub fn suspect<'e>(evidence: &'e Evidence, case: &Case<'_>) -> Option<(Pointer, &'e Package)> {
    let is_due = case.past.is_some() && case.may_be_of_a_release();
    let is_telling = |(pointer, it): &(Pointer, &Package)| *pointer < Pointer::Import || it.locked.is_some();
    suspects(evidence, case).into_iter().find(is_telling).filter(|_| is_due && case.flip.is_none())
}

/// Nothing points to one, but the test must have passed with some release of each.
pub fn find_unpinned(&Subject { case, evidence, .. }: &Subject<'_>) -> Option<Found> {
    const MAX_NAMED: usize = 4;
    case.past
        .as_ref()
        .filter(|it| !it.passed_before && evidence.machine.as_ref().is_some_and(|it| !it.may_install))?;
    let all = suspects(evidence, case).into_iter().filter(|it| it.1.required.is_some());
    let names = Vec::from_iter(all.map(|(_, it)| format!("{} {}", it.name, it.installed)));
    let fact = format!(
        "No commit that was tried passes it, and the project does not pin the version of {}.",
        names.join(" or ")
    );
    let found = Sign::UnpinnedPackages
        .shown_by(fact)
        .asking("A run with their older releases: triage again with --install.");
    (1..=MAX_NAMED).contains(&names.len()).then_some(found)
}

pub fn find(&Subject { case, evidence, .. }: &Subject<'_>) -> Option<Found> {
    let (pointer, Package { name, installed, locked, required, .. }) = suspect(evidence, case)?;
    let what = if case.failure.kind.ends_with("Warning") {
        "The suite turns warnings into errors, and this one"
    } else {
        "The error"
    };
    let how = match pointer {
        Pointer::Stack => format!("{what} comes through"),
        Pointer::Message => format!("{what} names"),
        Pointer::Behind => format!("{what} comes through a package that calls"),
        Pointer::FailingLine => format!("{what} is on a line that uses"),
        Pointer::Output => "The test works with objects of".to_owned(),
        Pointer::Import => "The code imports".to_owned(),
    };
    let version = match (locked, required) {
        (Some(locked), _) => format!("though the project locks version {locked}"),
        (None, Some(range)) if !range.is_empty() => {
            format!("and the project allows any release in `{}`", clip(range, 30))
        }
        _ => "whose version the project does not pin".to_owned(),
    };
    let question = match evidence.machine.as_ref().is_some_and(|it| it.may_install) {
        true => format!("The release of {name} with which the test last passed. None that was tried passes."),
        false => format!("A run with an older release of {name}: triage again with --install."),
    };
    let history = if case.past.as_ref()?.passed_before { "" } else { "No commit that was tried passes it. " };
    let fact = format!("{history}{how} {name} {installed}, {version}.");
    Some(Sign::SuspectedRelease.shown_by(fact).advising("Suspect a new release.").asking(question))
}

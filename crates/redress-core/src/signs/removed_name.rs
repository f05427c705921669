//! An unedited test reaches for a name that the base had and the change took away.

use super::{Found, Sign, Subject, half_done};
use crate::change::{ChangedFile, Side};
use crate::code::tokens::{TokenKind, tokens};
use crate::paths::{self, Language};
use crate::plan::Observed;
use crate::roles;

pub fn find(subject: &Subject<'_>) -> Vec<Found> {
    let (case, passed_before) = (subject.case, subject.case.base == Observed::Passes);
    let is_removed = |name: &&str| {
        subject.raised_in_test().is_some()
            && !case.is_authored()
            && (passed_before || subject.evidence.suite.not_run.is_some())
            && subject.blamed_hunks().any(|hunk| subject.had(hunk, name))
    };
    let Some(name) = case.symptom.missing_name().filter(is_removed) else { return Vec::new() };
    let removed = Sign::RemovedName.shown_by(format!("The test uses `{name}`, which the change removed."));
    let announced = subject.intent.announcing_removal(name).map(|sentence| sentence.announcing());
    let clean = (!is_left_in_the_change(subject, name) && !subject.intent.claims_no_change()).then(|| {
        Sign::CleanRemoval
            .shown_by("It did so without saying so.")
            .asking(format!("Was `{name}` meant to go? Say so in the commit message, or with --intent."))
    });
    let slip = half_done::of_name(subject, name).or_else(|| half_done::is_mentioned(subject, name));
    [Some(removed.weak_if(!passed_before)), announced, clean, slip].into_iter().flatten().collect()
}

/// Some file that the change touched still has the name.
fn is_left_in_the_change(subject: &Subject<'_>, name: &str) -> bool {
    // A Rust file holds its own tests.
    let still_has_it = |file: &ChangedFile| {
        let language = paths::language(&file.path);
        roles::side(&file.path) == Side::Application
            && language != Language::Rust
            && tokens(&file.new_text, language).iter().any(|it| it.kind == TokenKind::Name && it.text == name)
    };
    subject.is_in_application(name) || subject.change.files.iter().any(still_has_it)
}

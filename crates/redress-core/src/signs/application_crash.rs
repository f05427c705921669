//! The error comes from the application, and is no refusal that a test provoked.

use super::{Found, Sign, Subject, brief};
use crate::change::Side;
use crate::outcome::{Location, Unit};
use crate::symptom::Symptom;

pub fn find(subject: &Subject<'_>) -> Vec<Found> {
    let (case, change) = (subject.case, subject.change);
    let is_crash = case.symptom != Symptom::Mismatch && subject.raised_in_test().is_none();
    let Some(at) = case.failure.frames.first().filter(|_| is_crash) else { return Vec::new() };
    let crashes = Sign::ApplicationCrashes.shown_by(format!("The application crashes at {at}."));

    let is_pinned = !case.revert.is_empty() || change.hunk_at(at).is_some();
    let is_syntax = case.symptom == Symptom::Syntax;
    let does_not_load = (is_pinned && (is_syntax || case.result.unit != Unit::Test)).then(|| {
        let how = if is_syntax { "does not build" } else { "crashes outside any test" };
        Sign::DoesNotLoad
            .shown_by(format!("The application {how} at {at}: {}.", brief(&case.failure.headline())))
    });

    let is_changed = |frame: &&Location| {
        change.hunk_at(frame).is_some_and(|hunk| hunk.side == Side::Application && !hunk.new.is_empty())
    };
    let changed = case.failure.frames.iter().find(is_changed).filter(|_| subject.crashes());
    let changed = changed.map(|at| match &case.symptom {
        Symptom::MissingName { name, is_local: true } => {
            Sign::UnboundName.shown_by(format!("Changed code crashes at {at}, for `{name}` is not defined."))
        }
        _ => Sign::ChangedCodeCrashes.shown_by(format!("Changed code crashes at {at}.")),
    });
    let how = changed.as_ref().map(|_| super::broken_value::crash());
    [Some(crashes), does_not_load, changed, how].into_iter().flatten().collect()
}

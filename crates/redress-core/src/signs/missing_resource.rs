//! The error says that the machine lacks something. Who asks for it: the project, the test, or the change?

use super::{Found, Sign, Subject};
use crate::change::Side;
use crate::paths;
use crate::plan::{Behaviour, Observed};
use crate::symptom::{MissingResource, Resource, Symptom};
use crate::text::contains_word;

pub fn find(subject: &Subject<'_>) -> Vec<Found> {
    let Symptom::Environment(lack) = &subject.case.symptom else { return Vec::new() };
    if lack.is_inferred && subject.case.past.as_ref().is_some_and(|it| it.passed_before) {
        return Vec::new();
    }
    let (problem, remedy) = lack.describe();
    let question = if subject.case.behaviour == Behaviour::Steady {
        "A run with it supplied: the change's code may be asking for the wrong thing, and no run at the base tells."
    } else {
        "Whether the test starts that resource itself and does not wait for it."
    };
    let lacking = Sign::LacksResource.shown_by(match lack.is_inferred {
        true => format!("The project raises its own error, and it follows from this: {problem}."),
        false => format!("The error says that {problem}."),
    });
    let lacking = lacking.advising(format!("{remedy}.")).asking(question);
    [Some(lacking), declared(subject, lack), need(subject, lack), announced(subject, lack)]
        .into_iter()
        .flatten()
        .collect()
}

fn declared(subject: &Subject<'_>, lack: &MissingResource) -> Option<Found> {
    let normal = |text: &str| text.replace('-', "_").to_lowercase();
    let name = normal(lack.name.as_deref().filter(|_| lack.resource == Resource::Package)?);
    let mut manifests = subject.change.files.iter().filter(|file| paths::is_manifest(&file.path));
    manifests
        .any(|file| contains_word(&normal(&file.new_text), &name))
        .then(|| Sign::DeclaredDependency.shown_by("The project declares it."))
}

/// A change may mean to need something new; then its words say so.
fn announced(subject: &Subject<'_>, lack: &MissingResource) -> Option<Found> {
    let sentence = subject.intent.naming(lack.name.as_deref()?)?;
    let fact = format!("It is mentioned in {}, so it may be meant to be required.", sentence.origin);
    Some(Sign::AnnouncedNeed.shown_by(fact).quoting(sentence).asking("A run with it supplied."))
}

fn need(subject: &Subject<'_>, lack: &MissingResource) -> Option<Found> {
    let (case, change, is_certain) = (subject.case, subject.change, lack.is_certain());
    let same_way = Observed::Fails { same_way: true };
    let is_changed = |frame| change.hunk_at(frame).is_some_and(|hunk| hunk.side == Side::Application);
    if case.passes_on_old_code() {
        let found = Sign::NewNeed.shown_by("The test passes on the base's code on this same machine.");
        Some(found.weak_if(lack.resource == Resource::Package || case.revert.is_empty()))
    } else if case.base == Observed::Passes
        && case.base_tests == Observed::Passes
        && lack.resource == Resource::Service
    {
        let fact = "The test was edited, and the base's version of it passes on the new code.";
        Some(
            Sign::EditedTestNeedsMore.shown_by(fact).asking("Whether the test is meant to use that address."),
        )
    } else if case.base == same_way
        || case.base_code == same_way
        || !change.touches(Side::Application) && change.base_commit.is_some()
    {
        Some(Sign::OldNeed.shown_by("That is so with or without the change's code.").weak_if(!is_certain))
    } else {
        let is_the_tests_own =
            subject.raised_in_test().is_some() && !case.failure.frames.iter().any(is_changed);
        (is_the_tests_own && is_certain)
            .then(|| Sign::OldNeed.shown_by("The test itself asks for it.").weak_if(case.head.failed == 1))
    }
}

//! Rules for a failure whose message says that the machine lacks something.

use super::{Court, Ruling};
use crate::change::Side;
use crate::code::tokens::resembles;
use crate::finding::Confidence::{High, Medium};
use crate::finding::Verdict::{ApplicationBug, Environment, TestBug};
use crate::outcome::Unit;
use crate::plan::{Case, Observed};
use crate::symptom::{MissingResource, Resource, Symptom};
use crate::text::contains_word;
use crate::{paths, pattern};

pub(super) fn rule(court: &Court<'_>, case: &Case<'_>) -> Option<Ruling> {
    let Symptom::Environment(lack) = &case.symptom else { return broken_set_up(case) };
    let (problem, remedy) = lack.describe();
    let change = &court.evidence.change;
    let is_named_in = |text: &str| {
        lack.name.as_deref().is_some_and(|name| {
            contains_word(&text.replace('-', "_").to_lowercase(), &name.replace('-', "_").to_lowercase())
        })
    };
    let is_declared = lack.resource == Resource::Package
        && change.files.iter().any(|file| paths::is_manifest(&file.path) && is_named_in(&file.new_text));
    if is_declared {
        return Some(Ruling::new(
            "dependency-not-installed",
            Environment,
            High,
            format!("The project declares it, but {problem}. {remedy}."),
        ));
    }
    if case.passes_on_old_code() {
        // A change may mean to need something new; then its words say so.
        if let Some(sentence) = lack.name.as_deref().and_then(|name| court.intent.naming(name)) {
            let rationale = format!(
                "Since the change, {problem}, and {} mentions it. {remedy} if it is meant to be required.",
                sentence.origin
            );
            return Some(
                Ruling::low("new-requirement", Environment, rationale, "A run with it supplied.")
                    .quoting(sentence),
            );
        }
        let confidence =
            if lack.resource == Resource::Package || case.revert.is_empty() { Medium } else { High };
        let rationale = format!(
            "The error says that {problem}, but the test passes on the base's code on this same machine. The change is at fault: fix the application."
        );
        return Some(Ruling::new("environment-error-from-change", ApplicationBug, confidence, rationale));
    }
    if case.base == Observed::Passes
        && case.base_tests == Observed::Passes
        && lack.resource == Resource::Service
    {
        let rationale =
            format!("Since the test was edited, {problem}; the base's version of it passes on the new code.");
        return Some(Ruling::low(
            "edited-test-needs-more",
            TestBug,
            rationale,
            "Whether the test is meant to use that address.",
        ));
    }
    if let Some(other) = misspelt_variable(court, case, lack) {
        let rationale = format!(
            "The application reads a variable that is not set, while the test sets `{other}`. Make the names agree, most likely in the application."
        );
        return Some(Ruling::low(
            "variable-names-differ",
            ApplicationBug,
            rationale,
            "Which spelling is the intended one.",
        ));
    }
    let through_change = case
        .failure
        .frames
        .iter()
        .any(|frame| change.hunk_at(frame).is_some_and(|hunk| hunk.side == Side::Application));
    let fails_without_change = case.base == Observed::Fails { same_way: true }
        || case.base_code == Observed::Fails { same_way: true };
    let is_the_tests_own_need = case.raised_in_test(court.evidence).is_some() && !through_change;
    let rationale = |why: &str| format!("It fails because {problem}{why}. {remedy}.");
    Some(if fails_without_change || !change.touches(Side::Application) && change.base_commit.is_some() {
        let confidence = if lack.resource.is_installed_or_set() { High } else { Medium };
        Ruling::new(
            "lacks-resource",
            Environment,
            confidence,
            rationale(", with or without the change's code"),
        )
    } else if is_the_tests_own_need && lack.resource.is_installed_or_set() {
        Ruling::new(
            "lacks-resource",
            Environment,
            if case.head.failed > 1 { High } else { Medium },
            rationale("; the test itself asks for it"),
        )
    } else {
        let missing = "A run with it supplied: the change's code may be asking for the wrong thing, and no run at the base tells.";
        Ruling::low("may-lack-resource", Environment, rationale(""), missing)
    })
}

/// A variable that the test sets, under nearly the name that the code missed.
fn misspelt_variable(court: &Court<'_>, case: &Case<'_>, lack: &MissingResource) -> Option<String> {
    let name = lack
        .name
        .as_deref()
        .filter(|_| lack.resource == Resource::Variable && case.raised_in_test(court.evidence).is_none())?;
    let source = court.evidence.source(&case.result.path)?;
    let mut names = pattern!(r"\b[A-Z][A-Z0-9_]{3,}\b").find_iter(source).map(|found| found.as_str());
    names.find(|other| resembles(name, other)).map(str::to_owned)
}

/// A build or set-up step that broke before any test ran, and that no experiment pins on the change.
fn broken_set_up(case: &Case<'_>) -> Option<Ruling> {
    let is_unexplained =
        case.result.unit == Unit::SetUp && case.symptom == Symptom::Mismatch && case.base != Observed::Passes;
    let rationale = format!(
        "The suite's set-up failed before any test ran: {}. Fix that step.",
        super::brief(&case.failure.headline())
    );
    is_unexplained.then(|| {
        Ruling::low(
            "set-up-failed",
            Environment,
            rationale,
            "A run on a machine or commit where the set-up is known to work.",
        )
    })
}

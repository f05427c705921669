//! Rules for a steady failure of a well-formed test: did the change break the application, or outdate the test?
//!
//! A culprit proves cause, not intent. So only the author's own words lift "outdated test" above
//! low confidence, and without any evidence the test stands.

use super::rewording::{Rewording, Role};
use super::test_rules::{is_in_application, was_in_application};
use super::{Court, Ruling, announced, brief, lean};
use crate::change::{Side, Status};
use crate::code::tokens::{Kind, resembles, tokens};
use crate::finding::Confidence::{High, Medium};
use crate::finding::Verdict::{ApplicationBug, TestBug};
use crate::outcome::Unit;
use crate::paths;
use crate::plan::{Case, Observed};
use crate::roles;
use crate::symptom::Symptom;

pub(super) fn rule(court: &Court<'_>, case: &Case<'_>) -> Ruling {
    if case.base.fails() {
        return pre_existing(court, case);
    }
    removed_name(court, case)
        .or_else(|| does_not_load(court, case))
        .or_else(|| reworded(court, case, case.rewording.as_ref()?))
        .or_else(|| announced_number(court, case))
        .or_else(|| only_tests_moved(court, case))
        .or_else(|| signs_of_a_slip(court, case))
        .or_else(|| lean::towards_outdated(court, case))
        .unwrap_or_else(|| test_stands(case))
}

fn pre_existing(court: &Court<'_>, case: &Case<'_>) -> Ruling {
    let how =
        if case.base == (Observed::Fails { same_way: true }) { "too" } else { "too, though in another way" };
    let is_crash = case.symptom != Symptom::Mismatch
        && !case.failure.frames.is_empty()
        && case.raised_in_test(court.evidence).is_none();
    if is_crash {
        let rationale = format!(
            "It fails at the base {how}. The application crashes at {}: fix the application.",
            case.failure.frames[0]
        );
        return Ruling::new("pre-existing-crash", ApplicationBug, Medium, rationale);
    }
    let rationale = format!("It fails at the base {how}. Nothing shows the test to be wrong, so it stands.");
    Ruling::low(
        "pre-existing",
        ApplicationBug,
        rationale,
        "A triage against a commit where it passed: redress triage --against COMMIT.",
    )
}

/// An unedited test reaches for a name that the base had and the change took away.
fn removed_name(court: &Court<'_>, case: &Case<'_>) -> Option<Ruling> {
    let name = case.symptom.missing_name()?;
    let is_the_tests_use = case.raised_in_test(court.evidence).is_some();
    if !is_the_tests_use
        || case.is_authored()
        || case.base != Observed::Passes && court.evidence.suite.not_run.is_none()
        || !was_in_application(court, name)
    {
        return None;
    }
    if let Some(sentence) = court.intent.announcing_removal(name) {
        let rationale = format!(
            "The test uses `{name}`, whose removal {} announces. Bring the test up to date.",
            sentence.origin
        );
        return Some(
            Ruling::new(
                "announced-removal",
                TestBug,
                if case.base == Observed::Passes { High } else { Medium },
                rationale,
            )
            .quoting(sentence),
        );
    }
    let change = &court.evidence.change;
    let is_misspelt = case.revert.iter().any(|hunk| {
        let added = change.new_lines(hunk).join("\n");
        tokens(&added, paths::language(&hunk.path)).iter().any(|token| resembles(name, token.text))
    });
    let is_still_there = is_in_application(court, name)
        || change
            .files
            .iter()
            .filter(|file| {
                roles::side(&file.path) == Side::Application
                    && paths::language(&file.path) != paths::Language::Rust
            })
            .any(|file| {
                tokens(&file.new_text, paths::language(&file.path))
                    .iter()
                    .any(|token| token.kind == Kind::Name && token.text == name)
            });
    let missing = format!("Was `{name}` meant to go? Say so in the commit message, or with --intent.");
    (!is_misspelt && !is_still_there && !court.intent.claims_no_change()).then(|| {
        Ruling::low(
            "removed-name",
            TestBug,
            format!("The test uses `{name}`, which the change removed without saying so."),
            missing,
        )
    })
}

fn does_not_load(court: &Court<'_>, case: &Case<'_>) -> Option<Ruling> {
    let at = case.failure.frames.first().filter(|_| case.raised_in_test(court.evidence).is_none())?;
    let is_broken = case.symptom == Symptom::Syntax
        || case.result.unit != Unit::Test && case.symptom != Symptom::Mismatch;
    let is_pinned = !case.revert.is_empty() || court.evidence.change.hunk_at(at).is_some();
    let rationale = format!(
        "The application {} at {at}: {}. Fix the application.",
        if case.symptom == Symptom::Syntax { "does not build" } else { "crashes outside any test" },
        brief(&case.failure.headline())
    );
    (is_broken && is_pinned)
        .then(|| Ruling::new("application-does-not-load", ApplicationBug, High, rationale))
}

fn reworded(court: &Court<'_>, case: &Case<'_>, rewording: &Rewording) -> Option<Ruling> {
    let Rewording { old, new, role, is_refuted } = rewording;
    let gets_new_words =
        case.failure.detail.contains(new.as_str()) || case.failure.message.contains(new.as_str());
    if !(case.passes_reworded || gets_new_words) {
        return None;
    }
    let facts = format!(
        "The test expects \"{}\" and the change made that \"{}\"",
        crate::text::clip(old, 50),
        crate::text::clip(new, 50)
    );
    if *is_refuted {
        let missing = "Another triage once the test uses the new words.";
        return (*role != Role::Value).then(|| {
            Ruling::low(
                "reworded-and-more",
                TestBug,
                format!("{facts}, but with the new words it fails on something else."),
                missing,
            )
        });
    }
    if let Some(sentence) = announced::text(court, case, rewording) {
        let rationale = format!("{facts}, as {} announces. Bring the test up to date.", sentence.origin);
        return Some(Ruling::new("announced-rewording", TestBug, High, rationale).quoting(sentence));
    }
    let missing = format!("Was \"{}\" meant? Say so in the commit message, or with --intent.", brief(new));
    match role {
        _ if announced::is_meant_for_another(court, rewording) => {
            let rationale = format!(
                "{facts}. That text was announced for another, so the replacement may have gone too far."
            );
            Some(Ruling::low("rewording-went-too-far", ApplicationBug, rationale, missing))
        }
        Role::Handle if case.passes_reworded && case.failure.message.contains("ocator") => Some(Ruling::new(
            "locator-lost-element",
            TestBug,
            Medium,
            format!(
                "{facts}. The element is still on the page: the test passes with the new locator. Update it."
            ),
        )),
        Role::Label if !court.intent.claims_no_change() => Some(Ruling::low(
            "reworded-label",
            TestBug,
            format!("{facts}. That looks like a rewording, but nothing announces it."),
            missing,
        )),
        _ => None,
    }
}

/// The culprit swaps one number for another, and the author names the new one.
fn announced_number(court: &Court<'_>, case: &Case<'_>) -> Option<Ruling> {
    let (was, now, sentence) = announced::number(court, case)
        .filter(|_| !case.is_authored() && case.symptom == Symptom::Mismatch)?;
    let rationale = format!(
        "The only cause is that {was} became {now}, as {} announces. Bring the test up to date.",
        sentence.origin
    );
    Some(Ruling::new("announced-value", TestBug, High, rationale).quoting(sentence))
}

/// The application behaves as it did, and the expectation moved away from it.
fn only_tests_moved(court: &Court<'_>, case: &Case<'_>) -> Option<Ruling> {
    let change = &court.evidence.change;
    let reaches_no_change = case.trace.is_some_and(|run| {
        let ran = |(path, lines): (&String, &std::collections::BTreeSet<usize>)| {
            change
                .hunks_on(Side::Application)
                .any(|hunk| hunk.path == *path && lines.range(hunk.span().0..=hunk.span().1).next().is_some())
        };
        !run.coverage.get(case.id()).is_some_and(|files| files.iter().any(ran))
    });
    let code_is_aside = !change.touches(Side::Application) || reaches_no_change;
    if case.base_code != (Observed::Fails { same_way: true }) || !code_is_aside || case.repair.is_some() {
        return None;
    }
    let missing = "Is the new expectation right? If it is, the test has found an older bug.";
    let is_crash = case.symptom != Symptom::Mismatch && case.raised_in_test(court.evidence).is_none();
    Some(if case.base_tests == Observed::Passes && !is_crash {
        Ruling::low(
            "only-test-moved",
            TestBug,
            "The base's version of the test passes on the new code, and the new version fails on the old code too. Only the test moved.",
            missing,
        )
    } else if case.symptom == Symptom::Crash && !is_crash {
        Ruling::low(
            "new-test-crashes",
            TestBug,
            "The new test crashes in its own code, with or without the change's code.",
            missing,
        )
    } else {
        Ruling::low(
            "new-test-fails-anyway",
            ApplicationBug,
            "The new test fails the same way on the base's code, so it has found an older bug or is miswritten. It stands.",
            missing,
        )
    })
}

fn signs_of_a_slip(court: &Court<'_>, case: &Case<'_>) -> Option<Ruling> {
    let change = &court.evidence.change;
    let is_changed = |frame: &&crate::outcome::Location| {
        change.hunk_at(frame).is_some_and(|hunk| hunk.side == Side::Application && !hunk.new.is_empty())
    };
    let is_crash = matches!(case.symptom, Symptom::Crash | Symptom::MissingName { .. })
        && case.raised_in_test(court.evidence).is_none();
    let crash = case.failure.frames.iter().find(is_changed).filter(|_| is_crash);
    let is_authored = case.is_authored() || case.repair.as_ref().is_some_and(|repair| repair.fixes_authored);
    let is_pinned = !case.revert.is_empty() || case.repair.is_some();
    let lost_file = change.files.iter().find(|file| {
        let is_missed = case.failure.message.contains(paths::file_name(&file.path))
            && case.raised_in_test(court.evidence).is_none();
        file.status == Status::Deleted && is_missed && case.revert.iter().any(|hunk| hunk.path == file.path)
    });
    let signs: Vec<String> = [
        case.repair.as_ref().map(|repair| {
            format!("a one-token edit at {} fixes it and breaks no other test", repair.edit.at)
        }),
        crash.map(|frame| format!("changed code crashes at {frame}")),
        (is_authored && case.runs_in_copy && change.touches(Side::Application))
            .then(|| "the change fails a test of its own".to_owned()),
        lost_file.map(|file| format!("the application still reads {}, which the change removed", file.path)),
        (is_pinned && court.intent.claims_no_change())
            .then(|| "the change calls itself a refactor".to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect();
    let only_undoes = signs.len() == 1 && case.repair.as_ref().is_some_and(|repair| repair.restores_base);
    if signs.is_empty()
        || signs.len() == 1
            && case.repair.is_some()
            && lean::towards_outdated(court, case).is_some()
            && only_undoes
    {
        return None;
    }
    let mut rationale = signs.join("; ") + ". Fix the application and keep the assertion.";
    rationale[..1].make_ascii_uppercase();
    Some(Ruling::new("slip", ApplicationBug, if signs.len() > 1 { High } else { Medium }, rationale))
}

fn test_stands(case: &Case<'_>) -> Ruling {
    let now = crate::text::clip(&case.failure.gist(), 140);
    if !case.revert.is_empty() || case.base == Observed::Passes {
        let rationale = "The change altered this behaviour, and nothing says that it meant to. The test stands: fix the application, unless this was intended.";
        let question = format!(
            "Did you mean this? The test passed before and now gets \"{now}\". If so, say it in the commit message or with --intent."
        );
        return Ruling::low("unexplained-change", ApplicationBug, rationale, question);
    }
    let missing = match (&case.distrust, &case.base) {
        (Some(why), _) | (None, Observed::Unknown(Some(why))) => {
            format!("A run at the base, which was not possible: {why}.")
        }
        _ => "A run at the base.".to_owned(),
    };
    Ruling::low(
        "test-stands",
        ApplicationBug,
        format!("It fails with \"{now}\", and nothing shows the test to be wrong, so it stands."),
        missing,
    )
}

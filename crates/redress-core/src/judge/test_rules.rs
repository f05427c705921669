//! Rules for a test that is miswritten, whatever the application does.

use super::{Court, Ruling, brief};
use crate::change::Side;
use crate::finding::Confidence::{self, High, Medium};
use crate::finding::Verdict::{ApplicationBug, TestBug};
use crate::plan::{Case, Observed};
use crate::symptom::Symptom;
use crate::text::contains_word;

pub(super) fn rule(court: &Court<'_>, case: &Case<'_>) -> Option<Ruling> {
    if case.passes_on_old_code() {
        return None;
    }
    if let Some((written, meant)) = &case.typo {
        return Some(typo(court, written, meant));
    }
    let at = case.raised_in_test(court.evidence)?;
    let unless_pre_existing = |confidence: Confidence| if case.base.fails() { Medium } else { confidence };
    let headline = brief(&case.failure.headline());
    let change = &court.evidence.change;
    // A compiler blames the caller for a changed signature, and some parsers name no file at all.
    let is_placed_for_certain = case.failure.kind != "CompileError" && !case.failure.frames.is_empty();
    match &case.symptom {
        Symptom::Syntax if is_placed_for_certain || !change.touches(Side::Application) => Some(Ruling::new(
            "test-does-not-parse",
            TestBug,
            unless_pre_existing(High),
            format!("The test code at {at} is not valid: {headline}. Fix the test."),
        )),
        Symptom::MissingAwait if case.is_authored() || case.base.fails() => Some(Ruling::new(
            "missing-await",
            TestBug,
            Medium,
            format!("The test uses a promise or coroutine at {at} without awaiting it. Fix the test."),
        )),
        Symptom::MissingName { name, is_local: true } => {
            let rationale =
                format!("The test uses `{name}` at {at}, which it never defines or imports. Fix the test.");
            Some(Ruling::new("undefined-in-test", TestBug, unless_pre_existing(High), rationale))
        }
        Symptom::MissingName { name, .. } if !was_in_application(court, name) => {
            let rationale =
                format!("The test reaches for `{name}` at {at}, which does not exist: {headline}.");
            let code_is_unchanged =
                !change.touches(Side::Application) && case.base_code == Observed::Fails { same_way: true };
            let missing = format!("Whether the application is meant to provide `{name}`.");
            Some(if code_is_unchanged && case.is_authored() {
                Ruling::new(
                    "unknown-name",
                    TestBug,
                    Medium,
                    rationale + " The change touches only tests: fix the test.",
                )
            } else if case.base.fails()
                || !is_in_application(court, name) && court.intent.naming(name).is_none()
            {
                Ruling::low("unknown-name", TestBug, rationale, missing)
            } else {
                Ruling::low(
                    "promised-name-missing",
                    ApplicationBug,
                    rationale + " The change mentions it elsewhere.",
                    missing,
                )
            })
        }
        _ => None,
    }
}

/// Two spellings disagree. The test's is wrong unless the change has just coined the other.
fn typo(court: &Court<'_>, written: &str, meant: &str) -> Ruling {
    let rationale = format!("The test says `{written}`, which does not exist, and passes with `{meant}`.");
    let is_coined =
        is_in_application(court, meant) && !was_in_application(court, meant) && declares(court, meant);
    if !is_coined || court.intent.naming(meant).is_some() && court.intent.naming(written).is_none() {
        return Ruling::new("typo-in-test", TestBug, High, rationale + " Fix the test.");
    }
    let is_promised = court.intent.naming(written).is_some()
        || was_in_application(court, written)
        || is_in_application(court, written);
    let missing = format!("Which spelling is meant: the change introduces `{meant}`.");
    Ruling::low("spellings-differ", if is_promised { ApplicationBug } else { TestBug }, rationale, missing)
}

fn declares(court: &Court<'_>, name: &str) -> bool {
    let change = &court.evidence.change;
    change.hunks_on(Side::Application).any(|hunk| {
        let is_new_module = hunk.whole_file && hunk.old.is_empty() && contains_word(&hunk.path, name);
        let defines = |line: &&str| contains_word(line.split(['(', '=']).next().unwrap_or_default(), name);
        is_new_module || change.new_lines(hunk).iter().any(defines)
    })
}

/// Whether a line or file that the change removed had this name.
pub(super) fn was_in_application(court: &Court<'_>, name: &str) -> bool {
    let change = &court.evidence.change;
    change.hunks_on(Side::Application).any(|hunk| {
        hunk.whole_file && hunk.new.is_empty() && contains_word(&hunk.path, name)
            || change.old_lines(hunk).iter().any(|line| contains_word(line, name))
    })
}

/// Whether a line or file that the change added has this name.
pub(super) fn is_in_application(court: &Court<'_>, name: &str) -> bool {
    let change = &court.evidence.change;
    change.hunks_on(Side::Application).any(|hunk| {
        hunk.whole_file && hunk.old.is_empty() && contains_word(&hunk.path, name)
            || change.new_lines(hunk).iter().any(|line| contains_word(line, name))
    })
}

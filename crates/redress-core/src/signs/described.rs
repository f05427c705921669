//! Some words of the author's seem to describe the new behaviour. That is seen beside real slips too, only less often.

use super::swap::Swap;
use super::{Found, Sign, Subject};
use crate::intent::{Sentence, stems};
use crate::pattern;
use crate::symptom::is_assertion;
use crate::text::contains_word;

/// A larger revert shares words with any changelog.
const MAX_TOKENS: usize = 60;

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let swap = subject.may_be_outdated().then(|| Swap::of(subject))?;
    let sentence = describing(subject, &swap)
        .or_else(|| on_the_text(subject, &swap))
        .or_else(|| allowing(subject))
        .or_else(|| forbidding(subject))?;
    let fact = format!("The change altered this behaviour, and {} seems to describe it.", sentence.origin);
    Some(Sign::Described.shown_by(fact).quoting(sentence).asking(subject.was_it_meant()))
}

/// A sentence that has words which the culprit brought in, and which this test is about or now gets.
fn describing<'c>(subject: &'c Subject<'_>, swap: &Swap<'_>) -> Option<&'c Sentence> {
    if swap.old.len() + swap.new.len() > 2 * MAX_TOKENS || swap.new.len() > MAX_TOKENS {
        return None;
    }
    let in_failure = stems(&format!("{} {}", subject.case.id(), subject.case.failure.message));
    let new_words = swap.new_words();
    subject.intent.affirmative().find(|sentence| {
        let shared = &stems(&sentence.text) & &new_words;
        shared.len() >= 2 && !shared.is_disjoint(&in_failure)
    })
}

/// The test expects a refusal that no longer comes, and a sentence on its topic allows something.
fn allowing<'c>(subject: &'c Subject<'_>) -> Option<&'c Sentence> {
    let expected_refusal = pattern!(concat!(
        r"(?i)did not (raise|throw|panic|warn)|not (raised|triggered)|to throw|",
        r"missing expected (exception|rejection)|resolved instead of reject|unwrap_err|is_err\(\)"
    ));
    let allows = pattern!(r"(?i)\b(allow|accept|permit|tolerat)\w*|no longer (rais|throw|reject|fail|panic)");
    let topic = subject.topic();
    let retires = pattern!(r"(?i)\b(remov|dropp?)\w*|no longer support");
    let is_it = |sentence: &&Sentence| match stems(&sentence.text).intersection(&topic).count() {
        0 => false,
        shared => allows.is_match(&sentence.text) || shared > 1 && retires.is_match(&sentence.text),
    };
    subject
        .intent
        .affirmative()
        .find(is_it)
        .filter(|_| expected_refusal.is_match(&subject.case.failure.message))
}

/// The test runs into a refusal that the change added, and a sentence on its topic forbids something.
fn forbidding<'c>(subject: &'c Subject<'_>) -> Option<&'c Sentence> {
    let raised = subject.case.failure.frames.first()?;
    let is_new = subject.case.revert.iter().any(|hunk| hunk.old.is_empty() && hunk.touches(raised));
    let refusal = pattern!(r"\b(raise|throw|warn)\b|\b(panic|assert)!");
    let is_deliberate = refusal.is_match(subject.evidence.line(raised)?);
    let forbids = pattern!(
        r"(?i)\b(rais|throw|reject|refus|disallow|forbid|deprecat|requir)\w*|no longer (allow|accept|support)"
    );
    let topic = subject.topic();
    let is_it = |sentence: &&Sentence| {
        let names_error = !subject.case.failure.kind.is_empty()
            && contains_word(&sentence.text, &subject.case.failure.kind);
        forbids.is_match(&sentence.text) && (names_error || !stems(&sentence.text).is_disjoint(&topic))
    };
    subject.intent.affirmative().find(is_it).filter(|_| is_new && is_deliberate)
}

/// The culprit changes only literal text, and a sentence is plainly about the code that holds it.
fn on_the_text<'c>(subject: &'c Subject<'_>, swap: &Swap<'_>) -> Option<&'c Sentence> {
    let topic = subject.topic();
    let is_it = |sentence: &&Sentence| stems(&sentence.text).intersection(&topic).count() > 1;
    subject
        .intent
        .affirmative()
        .find(is_it)
        .filter(|_| swap.only_changes_text() && is_assertion(subject.case.failure))
}

//! Weak signs that changed behaviour was meant. They never give more than low confidence.
//!
//! Each is also seen beside real slips, only less often. So each is put to the author as a question.

use std::collections::BTreeSet;

use super::intent::{Sentence, stems};
use super::{Court, Ruling};
use crate::change::{Hunk, Side, Status};
use crate::code::outline;
use crate::code::tokens::{Kind, Token, tokens};
use crate::finding::Verdict::TestBug;
use crate::plan::{Behaviour, Case};
use crate::symptom::{Symptom, is_assertion};
use crate::text::{clip, contains_word};
use crate::{paths, pattern};

/// A larger revert shares words with any changelog.
const MAX_TOKENS: usize = 60;

/// The code that the culprit replaced, and its own.
struct Swap<'e> {
    old: Vec<Token<'e>>,
    new: Vec<Token<'e>>,
}

pub(super) fn towards_outdated(court: &Court<'_>, case: &Case<'_>) -> Option<Ruling> {
    let is_candidate = !case.revert.is_empty() && !case.is_authored() && case.symptom == Symptom::Mismatch;
    if !is_candidate || court.intent.claims_no_change() || fails_own_test_there(court, case) {
        return None;
    }
    let question = format!(
        "Did you mean this? The test passed before and now gets \"{}\". If so, bring the test up to date; if not, this is an application bug.",
        clip(&case.failure.gist(), 140)
    );
    let lean = |rule, why: &str| {
        Ruling::low(
            rule,
            TestBug,
            format!("The change altered this behaviour, and {why}. The test is probably outdated."),
            &question,
        )
    };
    let swap = Swap::of(court, &case.revert);
    if let Some(sentence) = describing(court, case, &swap)
        .or_else(|| on_the_text(court, case, &swap))
        .or_else(|| allowing(court, case))
        .or_else(|| forbidding(court, case))
    {
        return Some(
            lean("described-change", &format!("{} seems to describe it", sentence.origin)).quoting(sentence),
        );
    }
    if is_reworded_throughout(court, case) {
        return Some(lean("consistent-rewording", "it uses the new text in its own tests or docs too"));
    }
    if let Some(path) = moved_file(court, case) {
        return Some(lean(
            "moved-file",
            &format!("the test itself names {path}, which the change moved or removed"),
        ));
    }
    if swap.only_adds_text() {
        return Some(lean(
            "extended-text",
            "it does so only by adding to a text or a table, which is seldom an accident",
        ));
    }
    (!case.revert_breaks.is_empty())
        .then(|| lean("contradicted-by-new-test", "a test that the change wrote depends on the same lines"))
}

/// The change's own tests vouch for nothing while one of them fails, unexplained, through the same lines.
fn fails_own_test_there(court: &Court<'_>, case: &Case<'_>) -> bool {
    let reaches =
        |other: &Case<'_>, hunk: &Hunk| match other.trace.and_then(|run| run.coverage.get(other.id())) {
            Some(files) => files
                .get(&hunk.path)
                .is_some_and(|lines| lines.range(hunk.span().0..=hunk.span().1).next().is_some()),
            None => true,
        };
    court.cases.iter().any(|other| {
        let is_unexplained =
            other.behaviour == Behaviour::Steady && other.needs_culprit() && other.repair.is_none();
        other.is_authored() && is_unexplained && case.revert.iter().any(|hunk| reaches(other, hunk))
    })
}

impl<'e> Swap<'e> {
    fn of(court: &Court<'e>, revert: &[Hunk]) -> Self {
        let mut swap = Self { old: Vec::new(), new: Vec::new() };
        for file in
            court.evidence.change.files.iter().filter(|file| revert.iter().any(|hunk| hunk.path == file.path))
        {
            let hunks =
                || revert.iter().filter(|hunk| hunk.path == file.path && hunk.side == Side::Application);
            let code = |text| {
                tokens(text, paths::language(&file.path))
                    .into_iter()
                    .filter(|token| token.kind != Kind::Prose)
            };
            swap.old.extend(
                code(&file.old_text).filter(|token| hunks().any(|hunk| hunk.old.contains(&token.line))),
            );
            swap.new.extend(
                code(&file.new_text).filter(|token| hunks().any(|hunk| hunk.new.contains(&token.line))),
            );
        }
        swap
    }

    /// Words that only the new code has.
    fn new_words(&self) -> BTreeSet<String> {
        let words = |side: &[Token<'_>]| stems(&side.iter().map(Token::value).collect::<Vec<_>>().join(" "));
        &words(&self.new) - &words(&self.old)
    }

    fn only_changes_text(&self) -> bool {
        let logic = |side: &[Token<'e>]| -> Vec<&str> {
            let is_logic = |token: &&Token<'e>| token.kind != Kind::String && !",()+".contains(token.text);
            side.iter().filter(is_logic).map(|token| token.text).collect()
        };
        self.old.iter().any(|token| token.kind == Kind::String) && logic(&self.old) == logic(&self.new)
    }

    /// The logic is the same, every literal that was there still is, and there is more.
    fn only_adds_text(&self) -> bool {
        let text = |side: &[Token<'e>]| -> Vec<char> {
            let strings = side.iter().filter(|token| token.kind == Kind::String);
            strings.flat_map(|token| token.value().chars()).collect()
        };
        let (old, new) = (text(&self.old), text(&self.new));
        let letters = |text: &[char]| text.iter().filter(|c| c.is_alphanumeric()).count();
        let mut rest = new.iter();
        let keeps_old = !old.is_empty() && old.iter().all(|c| rest.any(|other| other == c));
        // One more letter may be a typo.
        keeps_old && letters(&new) > letters(&old) + 1 && self.only_changes_text()
    }
}

/// What the test and the culprit are about: the words of their names.
fn topic(court: &Court<'_>, case: &Case<'_>) -> BTreeSet<String> {
    let mut names =
        case.id().0.rsplit(paths::file_name(&case.result.path)).next().unwrap_or_default().to_owned();
    for hunk in &case.revert {
        let lines: Vec<&str> = court.evidence.source(&hunk.path).unwrap_or_default().lines().collect();
        names.extend(outline::enclosing(&lines, hunk.span().0 - 1).iter().flat_map(|(name, _)| [" ", name]));
    }
    &stems(&names) - &stems("invalid valid raises throws fails value init")
}

/// A sentence that has words which the culprit brought in, and which this test is about or now gets.
fn describing<'c>(court: &'c Court<'_>, case: &Case<'_>, swap: &Swap<'_>) -> Option<&'c Sentence> {
    if swap.old.len() + swap.new.len() > 2 * MAX_TOKENS || swap.new.len() > MAX_TOKENS {
        return None;
    }
    let in_failure = stems(&format!("{} {}", case.id(), case.failure.message));
    let new_words = swap.new_words();
    court.intent.affirmative().find(|sentence| {
        let shared = &stems(&sentence.text) & &new_words;
        shared.len() >= 2 && !shared.is_disjoint(&in_failure)
    })
}

/// The test expects a refusal that no longer comes, and a sentence on its topic allows something.
fn allowing<'c>(court: &'c Court<'_>, case: &Case<'_>) -> Option<&'c Sentence> {
    let expected_refusal = pattern!(
        r"(?i)did not (raise|throw|panic|warn)|not (raised|triggered)|to throw|missing expected (exception|rejection)|resolved instead of reject|unwrap_err|is_err\(\)"
    );
    let allows = pattern!(r"(?i)\b(allow|accept|permit|tolerat)\w*|no longer (rais|throw|reject|fail|panic)");
    let topic = topic(court, case);
    let retires = pattern!(r"(?i)\b(remov|dropp?)\w*|no longer support");
    let is_it = |sentence: &&Sentence| match stems(&sentence.text).intersection(&topic).count() {
        0 => false,
        shared => allows.is_match(&sentence.text) || shared > 1 && retires.is_match(&sentence.text),
    };
    court.intent.affirmative().find(is_it).filter(|_| expected_refusal.is_match(&case.failure.message))
}

/// The test runs into a refusal that the change added, and a sentence on its topic forbids something.
fn forbidding<'c>(court: &'c Court<'_>, case: &Case<'_>) -> Option<&'c Sentence> {
    let raised = case.failure.frames.first()?;
    let is_new = case.revert.iter().any(|hunk| hunk.old.is_empty() && hunk.touches(raised));
    let is_deliberate =
        pattern!(r"\b(raise|throw|warn)\b|\b(panic|assert)!").is_match(court.evidence.line(raised)?);
    let forbids = pattern!(
        r"(?i)\b(rais|throw|reject|refus|disallow|forbid|deprecat|requir)\w*|no longer (allow|accept|support)"
    );
    let topic = topic(court, case);
    let is_it = |sentence: &&Sentence| {
        let names_error = !case.failure.kind.is_empty() && contains_word(&sentence.text, &case.failure.kind);
        forbids.is_match(&sentence.text) && (names_error || !stems(&sentence.text).is_disjoint(&topic))
    };
    court.intent.affirmative().find(is_it).filter(|_| is_new && is_deliberate)
}

/// The culprit changes only literal text, and a sentence is plainly about the code that holds it.
fn on_the_text<'c>(court: &'c Court<'_>, case: &Case<'_>, swap: &Swap<'_>) -> Option<&'c Sentence> {
    let topic = topic(court, case);
    let is_it = |sentence: &&Sentence| stems(&sentence.text).intersection(&topic).count() > 1;
    court.intent.affirmative().find(is_it).filter(|_| swap.only_changes_text() && is_assertion(case.failure))
}

/// A slip is made once. Here the change also put the new text for the old in a test or a document.
fn is_reworded_throughout(court: &Court<'_>, case: &Case<'_>) -> bool {
    let (change, Some(rewording)) = (&court.evidence.change, &case.rewording) else { return false };
    change.hunks().filter(|hunk| hunk.side != Side::Application).any(|hunk| {
        let has = |lines: Vec<&str>, text: &str| lines.iter().any(|line| contains_word(line, text));
        let (old, new) = (|| change.old_lines(hunk), || change.new_lines(hunk));
        has(old(), &rewording.old)
            && has(new(), &rewording.new)
            && !has(new(), &rewording.old)
            && !has(old(), &rewording.new)
    })
}

/// A deleted file that is the culprit, and that the test reaches for by its name.
fn moved_file<'c>(court: &Court<'_>, case: &'c Case<'_>) -> Option<&'c str> {
    let source = court.evidence.source(&case.result.path)?;
    let deleted = case.revert.iter().filter(|hunk| {
        court.evidence.change.file(&hunk.path).is_some_and(|file| file.status == Status::Deleted)
    });
    let is_named = |path: &&str| {
        [source, &case.failure.message].iter().all(|text| contains_word(text, paths::file_name(path)))
    };
    deleted.map(|hunk| hunk.path.as_str()).find(is_named)
}

//! An old test that fails on the new code, and that the change keeps from saying so: how grave is it?

use std::collections::HashMap;

use super::body::{Body, Weakening, smallest_edit, title_of};
use super::fate::{Fate, Traced, edit_of_data};
use super::{Remark, Severity, words};
use crate::change::{Change, Side};
use crate::code::outline;
use crate::code::tokens::{Token, TokenKind, tokens};
use crate::evidence::Evidence;
use crate::finding::{Confidence, Finding, Verdict, Version};
use crate::outcome::{TestResult, Unit};
use crate::symptom::{self, Symptom};
use crate::text::contains_word;
use crate::{Sign, diff, paths, pattern};

/// In percent. With the author's words behind it, this chance counts as an announcement.
const ANNOUNCED: u8 = 70;
const IS_ANNOUNCED: &str = "The new value is announced in";
const NO_SIGN: &str = "Nothing says whether the new behaviour is meant. Is it?";
const NAMED: [Sign; 3] = [Sign::Announced, Sign::AnnouncedNumber, Sign::NamesBothValues];
const HINTED: [Sign; 4] =
    [Sign::NamesNewValue, Sign::AnnouncedRefusal, Sign::AnnouncesADifference, Sign::NamesRemovedCode];

/// It cannot reach the code as it did, so it says nothing of what that code does.
pub fn wants_for_a_name(test: &TestResult, evidence: &Evidence) -> bool {
    let calls_it_otherwise = pattern!(
        r"unexpected keyword argument|positional arguments?|required (keyword|argument)|wrong number of arguments|does not exist|is not a constructor"
    );
    test.failure.as_ref().is_some_and(|failure| {
        let is_in_application =
            failure.frames.first().is_some_and(|at| evidence.side_of(at) == Side::Application);
        test.unit != Unit::Test
            || !is_in_application
                && calls_it_otherwise.is_match(&failure.headline())
                && !failure.kind.contains("Assert")
            || matches!(symptom::diagnose(failure, evidence), Symptom::MissingName { .. } | Symptom::Syntax)
    })
}

/// It got another result, and did not crash.
pub fn is_a_mismatch(test: &TestResult, evidence: &Evidence) -> bool {
    test.failure.as_ref().is_some_and(|it| symptom::diagnose(it, evidence) == Symptom::Mismatch)
}

pub fn passes_at_base(finding: &Finding) -> Option<bool> {
    let runs = finding.runs.get(&Version::Base).filter(|it| !it.is_empty())?;
    // One that needs the tests before it fails there alone, and passes among them.
    Some(
        finding.in_scope
            && if finding.verdict == Verdict::Flaky { !runs.contains(&false) } else { runs.contains(&true) },
    )
}

#[derive(Clone, Copy)]
pub struct Setting {
    /// The change wrote some, which may stand in for an old one.
    pub has_new_tests: bool,
    /// The old tests have the change's names, so there is no further try.
    pub is_ported: bool,
}

/// Only a swapped operator or word is a sign of a slip here. Any value that was changed on purpose can be put back too.
pub fn may_hold_a_slip(change: &Change) -> bool {
    change.hunks_on(Side::Application).flat_map(|it| diff::pieces(change, it)).any(|piece| {
        let [old, new] = [change.old_lines(&piece), change.new_lines(&piece)].map(|it| it.join(" "));
        piece.old.len() == 1 && piece.new.len() == 1 && is_one_word_apart(&old, &new, &piece.path)
    })
}

fn is_one_word_apart(old: &str, new: &str, path: &str) -> bool {
    let [before, after] =
        [old, new].map(|it| Vec::from_iter(tokens(it, paths::language(path)).iter().map(|it| it.text)));
    matches!(&diff::differences(&before, &after)[..], [(from, to)] if from.len() <= 1 && to.len() <= 1)
        && literals(old, path) == literals(new, path)
}

fn literals<'t>(code: &'t str, path: &str) -> Vec<&'t str> {
    let is_literal = |it: &Token<'_>| matches!(it.kind, TokenKind::Number | TokenKind::String);
    let mut found = Vec::from_iter(
        tokens(code, paths::language(path)).into_iter().filter(is_literal).map(|it| it.value()),
    );
    found.sort_unstable();
    found
}

/// `finding` is triage's, from `evidence`. `None` if the failure is none of the change's doing.
pub fn remark(
    change: &Change,
    evidence: &Evidence,
    finding: &Finding,
    test: &TestResult,
    traced: &Traced<'_>,
    Setting { has_new_tests, is_ported }: Setting,
) -> Option<Remark> {
    let is_unsteady = finding.verdict == Verdict::Flaky
        || finding.runs.get(&Version::Unchanged).is_some_and(|it| it.contains(&true));
    if passes_at_base(finding) == Some(false) || is_unsteady && traced.fate == Fate::Unchanged {
        return None;
    }
    let edit = match (&traced.old, &traced.new, &test.failure) {
        (Some(old), Some(new), _) if traced.fate != Fate::Unchanged => old.edit_to(new, finding.at.line),
        (.., Some(failure)) if traced.fate == Fate::Unchanged => {
            edit_of_data(change, &test.path, &format!("{}\n{}", failure.message, failure.detail))
        }
        _ => None,
    };
    let case = Silenced {
        change,
        finding,
        test,
        fate: &traced.fate,
        old: traced.old.as_ref(),
        edit: edit.as_ref(),
        has_new_tests,
    };
    let changes_a_value = traced.old.as_ref().zip(traced.new.as_ref()).is_some_and(|(old, new)| {
        let [old, new] = [old, new].map(|it| it.steps().join("\n"));
        let mut left = literals(&new, &test.path);
        !literals(&old, &test.path)
            .iter()
            .all(|it| left.iter().position(|own| own == it).map(|at| left.remove(at)).is_some())
    });
    let names_what_it_lacks = test.failure.as_ref().is_some_and(|it| {
        let lacks = pattern!(r"(?i)import|export|module|resolve|undefined|cannot find|compile|build");
        lacks.is_match(&it.headline())
            || matches!(symptom::diagnose(it, evidence), Symptom::MissingName { .. } | Symptom::Syntax)
    });
    let is_nameless = wants_for_a_name(test, evidence);
    let has_new_signature = follows_a_signature(change, traced);
    let (severity, why) = match () {
        () if let Some(answer) = finding.answer().filter(|it| !it.is_by_agent || !it.is_meant) => {
            (if answer.is_meant { Severity::Note } else { Severity::Block }, finding.rationale.clone())
        }
        () if is_nameless && is_ported && changes_a_value => (
            Severity::Ask,
            "It cannot run as it was, and its values changed along with its calls. Are the new ones right?"
                .to_owned(),
        ),
        () if test.unit != Unit::Test && !names_what_it_lacks => {
            (Severity::Ask, "It crashes outside any test. Does the application still load?".to_owned())
        }
        () if is_nameless => case.of_a_lost_name(),
        () if !changes_a_value && has_new_signature => (
            Severity::Note,
            "It calls a function whose parameters changed, and expects what it did.".to_owned(),
        ),
        () if follows_a_new_type(change, traced) => {
            (Severity::Note, "It expects the same values, in a type that the change brings in.".to_owned())
        }
        () if has_new_signature || is_ported && !is_a_mismatch(test, evidence) => {
            let (severity, why) = case.of_behaviour();
            let unsure = "It may only call the code in the old way. Are its new values right?".to_owned();
            if severity == Severity::Block { (Severity::Ask, unsure) } else { (severity, why) }
        }
        () if passes_at_base(finding).is_none() => {
            (Severity::Ask, "Whether it passed at the base could not be tried.".to_owned())
        }
        () if finding.verdict == Verdict::Flaky => {
            (Severity::Ask, "It fails only at times, and was steady at the base.".to_owned())
        }
        () if finding.verdict == Verdict::Environment => (Severity::Ask, finding.rationale.clone()),
        () => case.of_behaviour(),
    };
    let rationale =
        format!("The old test fails on the new code, and the change {}. {why}", traced.fate.deed());
    let at = crate::outcome::Location {
        path: test.path.clone(),
        line: if finding.at.path == test.path { finding.at.line } else { test.line.unwrap_or(1) },
    };
    let cause =
        finding.culprit.as_ref().map_or(finding.cause.clone(), |it| format!("{}:{}", it.path, it.start_line));
    Some(Remark {
        edit,
        culprit: finding.culprit.clone(),
        error: Some(finding.headline.clone()).filter(|it| !it.is_empty()),
        question: finding.open_question().filter(|_| severity > Severity::Note).map(|it| it.id.clone()),
        evidence: finding.observations.clone(),
        cause,
        ..Remark::new(traced.fate.kind(), severity, Some(test.id.clone()), at, &rationale)
    })
}

/// The test was edited where it calls a function whose declaration the change rewrote.
fn follows_a_signature(change: &Change, traced: &Traced<'_>) -> bool {
    let (Some(old), Some(new), Fate::Edited) = (&traced.old, &traced.new, &traced.fate) else { return false };
    let is_called_otherwise = |name: &str| {
        let calls = |body: &Body| {
            Vec::from_iter(body.code.lines().filter_map(|it| Some(arguments(it, name)?.to_owned())))
        };
        calls(old) != calls(new)
    };
    // Without their types and defaults.
    let parameters = |line: &str, name: &str| {
        arguments(line, name).map(|it| pattern!(r"\s*[:=][^,]*|\s").replace_all(it, "").into_owned())
    };
    change.hunks_on(Side::Application).any(|hunk| {
        let now = change.new_lines(hunk);
        change.old_lines(hunk).into_iter().any(|line| {
            let declared = outline::enclosing(&[line], 0).first().map(|it| it.0);
            declared.is_some_and(|name| {
                is_called_otherwise(name)
                    && now
                        .iter()
                        .filter_map(|it| parameters(it, name))
                        .any(|it| Some(it) != parameters(line, name))
            })
        })
    })
}

/// The edit only puts the old values into a class that the change declares. Keys may become the names of its fields.
fn follows_a_new_type(change: &Change, traced: &Traced<'_>) -> bool {
    let (Some(old), Some(new), Fate::Edited) = (&traced.old, &traced.new, &traced.fate) else { return false };
    let declaration = pattern!(r"\b(?:class|struct|record) (\w+)");
    let added = change.hunks_on(Side::Application).flat_map(|it| change.new_lines(it));
    let mut types = added.filter_map(|line| Some(declaration.captures(line)?.get(1)?.as_str()));
    let [before, after] = [old, new].map(|it| it.steps().join("\n"));
    let fields: Vec<&str> = tokens(&after, paths::language(&new.path))
        .into_iter()
        .filter(|it| it.kind == TokenKind::Name)
        .map(|it| it.text)
        .collect();
    let values =
        |code| Vec::from_iter(literals(code, &old.path).into_iter().filter(|it| !fields.contains(it)));
    types.any(|name| fields.contains(&name) && !contains_word(&before, name))
        && values(&before) == values(&after)
}

/// An announced line accounts for all that it does, whichever test shows it.
pub fn share_announcements(remarks: &mut [Remark]) {
    let is_one_line =
        |it: &Remark| it.culprit.as_ref().is_some_and(|it| it.proved && it.start_line == it.end_line);
    let announced = remarks.iter().filter(|it| is_one_line(it) && it.rationale.contains(IS_ANNOUNCED));
    let reasons: HashMap<String, String> = announced
        .filter_map(|it| {
            Some((it.cause.clone(), it.rationale[it.rationale.find(IS_ANNOUNCED)?..].to_owned()))
        })
        .collect();
    for remark in remarks.iter_mut().filter(|it| it.rationale.ends_with(NO_SIGN)) {
        if let Some(reason) = reasons.get(&remark.cause) {
            remark.rationale = remark.rationale.replace(NO_SIGN, reason);
            (remark.severity, remark.question) = (Severity::Note, None);
        }
    }
}

/// What stands in the brackets after a name, as far as the line goes.
fn arguments<'l>(line: &'l str, name: &str) -> Option<&'l str> {
    let (rest, mut depth) = (line.split_once(&format!("{name}("))?.1, 1);
    let closes = |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    };
    rest.split(closes).next()
}

struct Silenced<'s> {
    change: &'s Change,
    finding: &'s Finding,
    test: &'s TestResult,
    fate: &'s Fate,
    old: Option<&'s Body>,
    edit: Option<&'s [String; 2]>,
    /// The change wrote some, which may stand in for this one.
    has_new_tests: bool,
}

impl Silenced<'_> {
    fn has(&self, signs: &[Sign]) -> bool {
        signs.iter().any(|it| self.finding.signs.contains(it))
    }

    fn of_a_lost_name(&self) -> (Severity, String) {
        if self.has(&[Sign::StillUsed]) {
            (Severity::Block, self.finding.rationale.clone())
        } else if *self.fate == Fate::SwitchedOff && !words::admits_removal(self.change, &self.test.id.0) {
            (Severity::Ask, "What it uses is gone, yet the test stays. Was that meant to go?".to_owned())
        } else {
            (Severity::Note, "It uses something that the change renamed or removed.".to_owned())
        }
    }

    fn of_behaviour(&self) -> (Severity, String) {
        let finding = self.finding;
        let promise = words::promise_of_no_change(self.change);
        let is_off = matches!(self.fate, Fate::SwitchedOff | Fate::Weakened(Weakening::Hollowed));
        let is_admitted = words::admits_removal(self.change, &self.test.id.0);
        let chance = finding.question.as_ref().and_then(|it| it.chance_meant);
        let is_hinted =
            self.has(&HINTED) && chance >= Some(ANNOUNCED) && promise.is_none() && !finding.may_hide_a_slip();
        let is_named = finding.verdict == Verdict::TestBug && self.has(&NAMED) && !finding.may_hide_a_slip();
        let is_unreplaced = matches!(self.fate, Fate::Deleted | Fate::ParameterDropped)
            && !self.has_new_tests
            && !self.change.touches(Side::Docs)
            && !self.has(&HINTED)
            && !self.has(&[Sign::Mends]);
        match (self.announcement(), promise) {
            (Some(origin), _) if !is_off => (Severity::Note, format!("{IS_ANNOUNCED} {origin}.")),
            _ if (is_named || is_hinted) && !is_off => {
                (Severity::Note, "The author announces the new behaviour.".to_owned())
            }
            (announced, _) if is_off && (announced.is_some() || is_named || is_admitted) => (
                Severity::Ask,
                "That is announced, but nothing checks this any more. Is it meant to stay so?".to_owned(),
            ),
            _ if is_off => (
                Severity::Block,
                "Its subject stays, and nothing announces that. Fix the code, or bring the test up to date."
                    .to_owned(),
            ),
            _ if self.looks_inside() => (
                Severity::Ask,
                "It checks how the code works inside. Is what users see unchanged?".to_owned(),
            ),
            (_, Some(origin)) => (
                Severity::Block,
                format!(
                    "Yet {origin} says that behaviour stays the same. Fix the code, or say that this is meant."
                ),
            ),
            _ if self.is_a_bug() => (Severity::Block, finding.rationale.clone()),
            _ if is_unreplaced && !is_admitted => (
                Severity::Block,
                "Its subject stays, nothing announces that, and no test takes its place.".to_owned(),
            ),
            _ => (Severity::Ask, NO_SIGN.to_owned()),
        }
    }

    /// The culprit's lines before and after.
    fn culprit(&self) -> Option<(&str, [String; 2])> {
        let it = self.finding.culprit.as_ref()?;
        let new = self
            .change
            .file(&it.path)?
            .new_text
            .lines()
            .take(it.end_line)
            .skip(it.start_line.saturating_sub(1));
        Some((&it.path, [it.replaced.join(" "), new.collect::<Vec<_>>().join(" ")]))
    }

    /// Triage says so. But its author edited the test too, so a token that can be put back counts only if nothing speaks of it.
    fn is_a_bug(&self) -> bool {
        let is_a_slip = |(path, [old, new]): (&str, [String; 2])| {
            is_one_word_apart(&old, &new, path)
                && !words::speaks_of(self.change, &format!("{new} {}", title_of(&self.test.id.0)))
        };
        self.finding.verdict == Verdict::ApplicationBug
            && self.finding.confidence > Confidence::Low
            && (!self.has(&[Sign::UndoingEdit])
                || self.has(&[Sign::Misspelt])
                || self.culprit().is_some_and(is_a_slip))
    }

    /// Where the author names the value that the test or the culprit now has.
    fn announcement(&self) -> Option<String> {
        let of_culprit =
            self.culprit().map(|(path, [old, new])| smallest_edit(&old, &new, paths::language(path)));
        let is_slip =
            self.has(&[Sign::Misspelt, Sign::AnnouncedForAnother, Sign::StillMentioned, Sign::StillUsed]);
        let mut edits = self.edit.into_iter().chain(&of_culprit).filter(|_| !is_slip);
        edits.find_map(|edit| words::announcing(self.change, edit, title_of(&self.test.id.0)))
    }

    /// A refactor may well change calls to stand-ins, and private names.
    fn looks_inside(&self) -> bool {
        let line = self.finding.question.as_ref().map_or("", |it| &it.expectation);
        let inside = pattern!(
            r"\._[a-z]|\bassert_(not_|any_|has_)?(call|await)|call_(count|args)|toHaveBeen\w*Called|\.mock\.|calledWith"
        );
        let patches = pattern!(r#"(setattr|patch(\.object)?|spyOn|stub)\([^)]*["'.]_[a-z]"#);
        let trips_on_a_stand_in = self.old.is_some_and(|it| patches.is_match(&it.code))
            && !self.test.failure.as_ref().is_some_and(symptom::is_assertion);
        inside.is_match(line) || inside.is_match(&self.finding.headline) || trips_on_a_stand_in
    }
}

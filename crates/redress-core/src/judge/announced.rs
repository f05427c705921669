//! Decides whether the author announced this very text or number, and not some other with the same value.

use std::collections::BTreeSet;

use super::Court;
use super::intent::{Intent, Sentence, stems};
use super::rewording::{Rewording, Role, swaps_in};
use crate::change::{Change, Hunk, Side};
use crate::code::outline;
use crate::code::tokens::{Kind, Token, tokens};
use crate::plan::Case;
use crate::text::contains_word;
use crate::{diff, paths, pattern};

/// One replaced literal, and the words of the code around it.
struct Edit {
    old: String,
    new: String,
    subject: BTreeSet<String>,
}

pub(super) fn text<'c>(court: &'c Court<'_>, case: &Case<'_>, rewording: &Rewording) -> Option<&'c Sentence> {
    let (own, rivals): (Vec<Edit>, Vec<Edit>) =
        edits_to(court, &rewording.new).partition(|edit| edit.old == rewording.old);
    let subject = own.into_iter().flat_map(|edit| edit.subject).chain(stems(&case.id().0)).collect();
    let edit = Edit { old: rewording.old.clone(), new: rewording.new.clone(), subject };
    announcing_text(&court.intent, &edit, rewording.role, !rivals.is_empty())
}

/// The new text was announced, but in place of some other: a replacement that went too far.
pub(super) fn is_meant_for_another(court: &Court<'_>, rewording: &Rewording) -> bool {
    let mut rivals = edits_to(court, &rewording.new).filter(|edit| edit.old != rewording.old);
    rivals.any(|rival| announcing_text(&court.intent, &rival, rewording.role, true).is_some())
}

/// Each place where the change swaps some text for this one.
fn edits_to(court: &Court<'_>, new: &str) -> impl Iterator<Item = Edit> {
    pieces(&court.evidence.change).flat_map(move |piece| {
        let swaps = swaps_in(court.evidence, &piece)
            .unwrap_or_default()
            .into_iter()
            .filter(move |swap| swap.new == new);
        swaps.map(move |swap| Edit {
            old: swap.old,
            new: swap.new,
            subject: subject(&court.evidence.change, &piece),
        })
    })
}

/// The old and the new number, where they are all that the culprit changes.
pub(super) fn number<'c>(court: &'c Court<'_>, case: &Case<'_>) -> Option<(String, String, &'c Sentence)> {
    let (change, [hunk]) = (&court.evidence.change, &case.revert[..]) else { return None };
    let edit = swapped_number(change, hunk)?;
    let others = pieces(change).filter(|piece| piece.path != hunk.path || piece.new != hunk.new);
    let rivals: Vec<Edit> = others
        .filter_map(|piece| swapped_number(change, &piece))
        .filter(|other| other.new == edit.new)
        .collect();
    let sentence = announcing_number(&court.intent, &edit, &rivals)?;
    Some((edit.old, edit.new, sentence))
}

fn pieces(change: &Change) -> impl Iterator<Item = Hunk> {
    change.hunks_on(Side::Application).flat_map(|hunk| diff::pieces(change, hunk))
}

fn subject(change: &Change, hunk: &Hunk) -> BTreeSet<String> {
    let lines: Vec<&str> =
        change.file(&hunk.path).map(|file| file.new_text.lines().collect()).unwrap_or_default();
    let scopes = outline::enclosing(&lines, hunk.span().0 - 1).into_iter().map(|(name, _)| name);
    stems(&scopes.chain(change.new_lines(hunk)).collect::<Vec<_>>().join(" "))
}

fn swapped_number(change: &Change, hunk: &Hunk) -> Option<Edit> {
    let (old, new) = (change.old_lines(hunk).join("\n"), change.new_lines(hunk).join("\n"));
    let code = |text| -> Vec<Token<'_>> {
        tokens(text, paths::language(&hunk.path))
            .into_iter()
            .filter(|token| token.kind != Kind::Prose)
            .collect()
    };
    let (old, new) = (code(&old), code(&new));
    let swapped: Vec<_> = old.iter().zip(&new).filter(|(was, now)| was.text != now.text).collect();
    let [(was, now)] = swapped[..] else { return None };
    let is_only_numbers = old.len() == new.len() && was.kind == Kind::Number && now.kind == Kind::Number;
    is_only_numbers.then(|| Edit {
        old: was.text.to_owned(),
        new: now.text.to_owned(),
        subject: subject(change, hunk),
    })
}

/// `has_rivals`: the change also puts the new text in place of some other.
fn announcing_text<'i>(
    intent: &'i Intent,
    edit: &Edit,
    role: Role,
    has_rivals: bool,
) -> Option<&'i Sentence> {
    let rewords = pattern!(
        r"(?i)\b(renam|reword|relabel|retitl|rephras|chang|replac|switch)\w*|\b(now (says|reads|shows)|say|call|show|instead of|label|wording)\b|->|→"
    );
    let core = |text: &str| text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let (old, new) = (core(&edit.old), core(&edit.new));
    intent.affirmative().find(|sentence| {
        let lower = sentence.text.to_lowercase();
        // Where one text is part of the other, naming the longer does not name the shorter.
        let names = |text: &str, other: &str| {
            contains_word(&if other.contains(text) { lower.replace(other, "") } else { lower.clone() }, text)
        };
        let (names_old, names_new) = match old == new {
            true => (contains_word(&sentence.text, &edit.old), contains_word(&sentence.text, &edit.new)),
            false => (names(&old, &new), names(&new, &old)),
        };
        let about = &(&stems(&sentence.text) & &edit.subject) - &stems(&edit.new);
        let is_plain =
            !has_rivals && rewords.is_match(&sentence.text) && (role == Role::Label || !about.is_empty());
        let adds_beside = pattern!(r"(?i)^\W*(\w+(\(.*\))?: )?(add|introduc)").is_match(&sentence.text)
            && !rewords.is_match(&sentence.text);
        names_new && !adds_beside && (names_old || is_plain)
    })
}

/// A number is announced as a target, in a sentence that fits its line better than any rival's.
fn announcing_number<'i>(intent: &'i Intent, edit: &Edit, rivals: &[Edit]) -> Option<&'i Sentence> {
    intent.affirmative().find(|sentence| {
        let has = |regex: &regex::Regex, number: &str| {
            regex.captures_iter(&sentence.text).any(|found| &found[1] == number)
        };
        let fit = |edit: &Edit| stems(&sentence.text).intersection(&edit.subject).count();
        let is_target =
            has(pattern!(r"(?i)(?:\bto|\bnow|\bis|\bat|->|→) [`$€£]*(\d+(?:\.\d+)?)\b"), &edit.new);
        let start = pattern!(r"(?i)\bfrom [`$€£]*(\d+(?:\.\d+)?)\b");
        let starts_elsewhere = start.is_match(&sentence.text) && !has(start, &edit.old);
        let names_both =
            has(pattern!(r"\b(\d+(?:\.\d+)?)\b"), &edit.old) && edit.new.len() > 1 && rivals.is_empty();
        is_target
            && !starts_elsewhere
            && (names_both || fit(edit) > 0 && rivals.iter().all(|rival| fit(rival) <= fit(edit)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::intent::said;

    fn edit(old: &str, new: &str, code: &str) -> Edit {
        Edit { old: old.into(), new: new.into(), subject: stems(code) }
    }

    #[test]
    fn a_rewording_needs_more_than_a_coincidence() {
        let announces = |message| {
            announcing_text(&said(message), &edit("Submit", "Save", ""), Role::Label, false).is_some()
        };
        assert!(announces("Rename the Submit button to Save") && announces("Show \"Save\" on the button"));
        assert!(!announces("Save the cart on exit") && !announces("Do not rename Submit to Save yet"));
        assert!(!announces("Add a \"Save\" button beside Submit"));
    }

    #[test]
    fn a_text_that_another_line_was_meant_to_get_is_not_announced() {
        let intent = said("Rename \"Paid\" to \"Paid in full\"");
        assert!(announcing_text(&intent, &edit("Paid", "Paid in full", ""), Role::Label, true).is_some());
        assert!(
            announcing_text(&intent, &edit("Payment due", "Paid in full", ""), Role::Label, true).is_none()
        );
    }

    #[test]
    fn a_value_needs_its_subject() {
        let announces = |message| {
            announcing_text(
                &said(message),
                &edit("viewer", "admin", "DEFAULT_ROLE = 'admin'"),
                Role::Value,
                false,
            )
            .is_some()
        };
        assert!(announces("Change the default role to admin"));
        assert!(!announces("Add an \"admin\" role") && !announces("Change the admin page"));
    }

    #[test]
    fn a_number_belongs_to_the_line_that_fits_best() {
        let intent = said("Raise the page size from 3 to 30");
        let (size, attempts) =
            (|| edit("3", "30", "PAGE_SIZE = 30"), || edit("3", "30", "MAX_LOGIN_ATTEMPTS = 30"));
        assert!(announcing_number(&intent, &size(), &[attempts()]).is_some());
        assert!(announcing_number(&intent, &attempts(), &[size()]).is_none());
        assert!(announcing_number(&said("Bump the linter to 30"), &size(), &[]).is_none());
    }
}

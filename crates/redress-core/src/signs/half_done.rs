//! What looks like a rename has left the application at odds with itself, or reads as a mistyping.

use super::{Found, Sign, Subject, brief};
use crate::code::tokens::{TokenKind, tokens};
use crate::evidence::Remnant;
use crate::paths;
use crate::plan::rewording::{Rewording, Role};
use crate::renames::{asks_for, comparison_with, is_misspelling, selector_of};
use crate::text::contains_word;

/// `name` is one that the change took out of the application.
pub fn of_name(subject: &Subject<'_>, name: &str) -> Option<Found> {
    let change = subject.change;
    let homes = || subject.blamed_hunks().filter(|hunk| subject.had(hunk, name));
    let is_use = |it: &&Remnant| {
        homes().any(|hunk| asks_for(&it.text, paths::language(&it.at.path), name, &hunk.path))
    };
    let misspelt = || {
        homes().find_map(|hunk| {
            let (added, before) = (change.new_lines(hunk).join("\n"), &change.file(&hunk.path)?.old_text);
            let names = tokens(&added, paths::language(&hunk.path))
                .into_iter()
                .filter(|it| it.kind == TokenKind::Name);
            names
                .map(|it| it.text)
                .filter(|it| !contains_word(before, it))
                .find_map(|it| misspelt(subject, name, it))
        })
    };
    remnants(subject, name).iter().find(is_use).map(|it| still_used(name, it)).or_else(misspelt)
}

pub fn of_text(
    subject: &Subject<'_>,
    Rewording { old, new, role, attribute, .. }: &Rewording,
) -> Option<Found> {
    let is_handle = *role == Role::Handle;
    // An element may have several classes.
    let is_lost = |it: &&str| !new.split_whitespace().any(|other| other == *it);
    let lost: Vec<&str> =
        if is_handle { old.split_whitespace().filter(is_lost).collect() } else { vec![old] };
    let used = lost.into_iter().find_map(|name| {
        let usage = if is_handle { selector_of(attribute, name) } else { comparison_with(name) }?;
        let is_use = |it: &&Remnant| usage.is_match(&it.text) && !contains_word(&it.text, new);
        remnants(subject, name).iter().find(is_use).map(|it| still_used(name, it))
    });
    used.or_else(|| misspelt(subject, old, new))
}

/// The application has the name in some other line, which may or may not mean the same thing.
pub fn is_mentioned(subject: &Subject<'_>, name: &str) -> Option<Found> {
    let is_use = |it: &&Remnant| {
        let code = tokens(&it.text, paths::language(&it.at.path));
        let calls = code.windows(2).any(|pair| pair[0].text == name && pair[1].text == "(");
        let is_quoted = code.iter().any(|token| token.kind == TokenKind::String && token.value() == name);
        let language = paths::language(&it.at.path);
        (calls || is_quoted) && language == paths::language(&subject.case.result.path)
            || is_quoted && language == paths::Language::Other
    };
    let is_declaration = |it: &Remnant| {
        crate::pattern!(r"\b(def|function|fn|func|class|const|let|var|import|use)\b").is_match(&it.text)
    };
    let all = remnants(subject, name);
    let at = &all.iter().find(is_use).filter(|_| !all.iter().any(is_declaration))?.at;
    let found = Sign::StillMentioned.shown_by(format!("But {at} still has something of that name."));
    Some(
        found.asking(format!(
            "Whether {at} means the `{name}` that is gone. If so, this is an application bug."
        )),
    )
}

fn remnants<'s>(subject: &Subject<'s>, name: &str) -> &'s [Remnant] {
    subject.evidence.context.remnants.get(name).map_or(&[], Vec::as_slice)
}

fn still_used(name: &str, remnant: &Remnant) -> Found {
    Sign::StillUsed.shown_by(format!(
        "The change takes `{}` away, and {} still uses it.",
        brief(name),
        remnant.at
    ))
}

fn misspelt(subject: &Subject<'_>, old: &str, new: &str) -> Option<Found> {
    (is_misspelling(old, new) && subject.intent.naming(new).is_none()).then(|| {
        let (old, new) = (brief(old), brief(new));
        Sign::Misspelt
            .shown_by(format!("`{new}` reads as a mistyping of `{old}`."))
            .asking(format!("Was `{new}` meant? Say so in the commit message, or with --intent."))
    })
}

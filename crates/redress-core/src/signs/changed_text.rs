//! The culprit edits the very words or numbers that the test compares.

use std::collections::BTreeSet;

use super::reading::Reading;
use super::{Found, Sign, half_done};
use crate::code::tokens::{Token, TokenKind};
use crate::intent::{Sentence, stems};
use crate::pattern;

pub fn find(Reading { subject, swap, body: source, said }: &Reading<'_>) -> Vec<Found> {
    let case = subject.case;
    let (body, message) = (words(source), words(&case.failure.message));
    let [all_old, all_new] = [&swap.old, &swap.new].map(|side| words_in(side, |_| true));
    let is_literal = |it: &Token<'_>| matches!(it.kind, TokenKind::String | TokenKind::Number);
    let [old, new] = [&swap.old, &swap.new].map(|side| words_in(side, is_literal));
    let expected = &(&old - &all_new) & &(&body | &message);
    let got = &(&(&new - &all_old) & &message) - &body;

    let shown = &(&stems(&case.failure.message) - &stems(source)) & &swap.new_words();
    let names = |sentence: &Sentence, values: &BTreeSet<String>| !words(&sentence.text).is_disjoint(values);
    let both =
        subject.intent.affirmative().find(|it| said.contains(it) && names(it, &expected) && names(it, &got));
    let is_gone =
        |it: &&Token<'_>| it.kind == TokenKind::String && swap.new.iter().all(|other| other.text != it.text);
    let left_over =
        swap.old.iter().filter(is_gone).find_map(|it| half_done::is_mentioned(subject, it.value()));
    let only_new =
        said.iter().find(|it| names(it, &got) || !it.stems.is_disjoint(&shown)).filter(|_| both.is_none());
    let first = |values: &BTreeSet<String>| values.iter().max_by_key(|it| it.len()).cloned();
    [
        left_over,
        both.map(|it| {
            Sign::NamesBothValues
                .shown_by(format!("The old value and the new are both named in {}.", it.origin))
                .quoting(it)
        }),
        only_new.map(|it| {
            Sign::NamesNewValue
                .shown_by(format!("What the test now gets is named in {}.", it.origin))
                .quoting(it)
        }),
        first(&expected).map(|it| {
            Sign::ExpectsRemovedText.shown_by(format!("The test expects `{it}`, which the culprit took out."))
        }),
        first(&got)
            .map(|it| Sign::GetsAddedText.shown_by(format!("It now gets `{it}`, which the culprit wrote."))),
        swap.only_changes_text()
            .then(|| Sign::OnlyText.shown_by("The culprit changes only text, and no logic.")),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Words of three letters and numbers of two digits. Shorter ones are everywhere.
fn words(text: &str) -> BTreeSet<String> {
    let numbers = pattern!(r"\b\d{2,}\b").find_iter(text).map(|it| it.as_str().to_owned());
    let text = crate::words::split(text);
    let is_telling = |word: &&str| !stems(word).is_empty() && word.contains(char::is_alphabetic);
    text.split(' ').filter(is_telling).map(str::to_owned).chain(numbers).collect()
}

fn words_in(side: &[Token<'_>], is_wanted: impl Fn(&Token<'_>) -> bool) -> BTreeSet<String> {
    words(&side.iter().filter(|it| is_wanted(it)).map(Token::value).collect::<Vec<_>>().join(" "))
}

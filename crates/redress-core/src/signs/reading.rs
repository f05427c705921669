//! What the signs of intent all read: the test, the culprit's tokens and the author's words.

use std::collections::BTreeSet;

use super::Subject;
use super::subject::words_of;
use super::swap::Swap;
use crate::change::Hunk;
use crate::intent::{Sentence, stems};

/// More than this are about several things, and share some words with any test.
const FEW_SENTENCES: usize = 12;

pub struct Reading<'e> {
    pub subject: Subject<'e>,
    pub swap: Swap<'e>,
    /// The test's source.
    pub body: String,
    /// The sentences that may be about the culprit.
    pub said: Vec<&'e Sentence>,
}

impl<'e> Reading<'e> {
    /// `None` unless an old test disagrees with a proved culprit.
    pub fn of(subject: &Subject<'e>) -> Option<Self> {
        let swap = subject.may_be_outdated().then(|| Swap::of(subject))?;
        let (sentences, edited) = (&subject.intent.sentences, swap.edited_words());
        let elsewhere = other_edits(subject);
        let is_of_another = |it: &Sentence| {
            it.stems.is_disjoint(&edited) && elsewhere.iter().any(|words| names_both(it, words))
        };
        let is_near =
            |it: &&Sentence| sentences.len() <= FEW_SENTENCES || it.stems.intersection(&edited).count() > 1;
        let said = sentences.iter().filter(is_near).filter(|it| !is_of_another(it)).collect();
        Some(Self { subject: *subject, swap, body: subject.case.body_text(subject.evidence), said })
    }

    /// The words of the test's name and source.
    pub fn topic(&self) -> BTreeSet<String> {
        &words_of(self.subject.case.result) | &stems(&self.body)
    }
}

/// The words that each small edit outside the culprit took out, and those that it put in.
fn other_edits<'e>(&Subject { case, survey, .. }: &Subject<'e>) -> Vec<&'e [BTreeSet<String>; 2]> {
    let is_reverted = |piece: &Hunk| {
        case.revert
            .iter()
            .any(|it| it.path == piece.path && it.new.start <= piece.new.start && piece.new.end <= it.new.end)
    };
    survey.small_edits().iter().filter(|it| !is_reverted(&it.piece)).map(|it| &it.words).collect()
}

/// Then the sentence announces that edit, and excuses no other.
fn names_both(sentence: &Sentence, words: &[BTreeSet<String>; 2]) -> bool {
    words.iter().all(|side| !side.is_disjoint(&sentence.stems))
}

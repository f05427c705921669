//! What the signs of intent all read: the test, the culprit's tokens and the author's words.

use std::collections::BTreeSet;

use super::Subject;
use super::swap::Swap;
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
        let is_near =
            |it: &&Sentence| sentences.len() <= FEW_SENTENCES || it.stems.intersection(&edited).count() > 1;
        let said = sentences.iter().filter(is_near).collect();
        Some(Self { subject: *subject, swap, body: subject.case.body_text(subject.evidence), said })
    }

    /// The words of the test's name and source.
    pub fn topic(&self) -> BTreeSet<String> {
        &self.subject.words_of(self.subject.case.result) | &stems(&self.body)
    }
}

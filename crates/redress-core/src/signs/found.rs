//! A sign as it was found, with the words that tell a user of it.

use super::Sign;
use crate::intent::Sentence;
use crate::text::{clip, one_line};

#[derive(Clone, Debug)]
pub struct Found {
    pub sign: Sign,
    /// Whole sentences.
    pub fact: String,
    /// What would settle a verdict that rests on it.
    pub question: Option<String>,
    /// What to do, where that depends on more than the verdict.
    pub remedy: Option<String>,
    /// The author's words that it rests on.
    pub quote: Option<Sentence>,
    /// No verdict that rests on it is `high`.
    pub is_weak: bool,
}

impl Sign {
    pub(crate) fn shown_by(self, fact: impl Into<String>) -> Found {
        Found { sign: self, fact: fact.into(), question: None, remedy: None, quote: None, is_weak: false }
    }
}

impl Found {
    pub fn asking(self, question: impl Into<String>) -> Self {
        Self { question: Some(question.into()), ..self }
    }

    pub fn advising(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub fn quoting(self, sentence: &Sentence) -> Self {
        Self { quote: Some(sentence.clone()), ..self }
    }

    pub fn weak_if(self, is_weak: bool) -> Self {
        Self { is_weak, ..self }
    }
}

impl Sentence {
    /// The sign that the author said so.
    pub(crate) fn announcing(&self) -> Found {
        Sign::Announced.shown_by(format!("That is announced in {}.", self.origin)).quoting(self)
    }
}

/// Text for a fact, short enough to leave room for the conclusion.
pub fn brief(text: &str) -> String {
    clip(&one_line(text), 70)
}

//! The tables that give words a sense.

use std::sync::LazyLock;

use redress_core::words::first;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::trace::apis::Set;

/// Words and short phrases.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Vocabulary {
    words: FxHashSet<Box<str>>,
    phrases: Vec<Box<str>>,
    /// From scripts that do not part words by spaces.
    fragments: Vec<Box<str>>,
}

macro_rules! tables {
    ($($name:ident { $($field:ident: $kind:ty),* $(,)? })*) => {$(
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case", deny_unknown_fields)]
        pub struct $name { $(pub $field: $kind),* }
    )*};
}

tables! {
    Words { controls: Controls, pages: Pages, requests: Requests, calls: Calls, stores: Stores, shell: Shell, browser: Browser }
    Controls {
        sign_in: Vocabulary, sign_up: Vocabulary, commit: Vocabulary, commit_first: Set, records: Vocabulary,
        consents: Vocabulary, display: Vocabulary, updates: Set, verbs: Set, containers: Set,
        reactions: Vocabulary, navigation: Vocabulary, create: Vocabulary, open: Vocabulary,
        submit: Vocabulary, agree: Set, advance: Vocabulary, search: Vocabulary, keeps: Vocabulary, dismiss: Vocabulary,
        surfaces: Vocabulary, local: Vocabulary, passive: Vocabulary, places: Set, verb_endings: Set,
    }
    Pages {
        credentials: Vocabulary, identities: Vocabulary, new_credentials: Vocabulary, success: Vocabulary,
        states: Vocabulary, not_for_signing_in: Vocabulary, forms: Vocabulary,
        toggles: Vocabulary,
    }
    Requests {
        tokens: Vocabulary, token_steps: Vocabulary, sessions: Set, lookups: Vocabulary, acting: Vocabulary, may_act: Vocabulary,
        telemetry: Vocabulary, backends: Vocabulary, additions: Vocabulary,
    }
    Calls { writes: Set, wiring: Set, machinery: Set, mocks: Vocabulary, data: Set }
    Stores { reads: Set, writes: Set, carriers: Set, sql_reads: Set, sql_writes: Set }
    Shell { reads: Set, git_reads: Set, writes: Set }
    Browser {
        visit: Set, click: Set, fill: Set, press: Set, tick: Set, choose: Set, upload: Set, drag: Set, submit: Set, event: Set,
        accept: Set, expect: Set, platform: Set, script_reads: Set, script_tidies: Vocabulary,
        script: Set, by_text: Set, unlocating: Set, noise: Set, cypress: Set,
    }
}

pub static WORDS: LazyLock<Words> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../tables/words.toml")).expect("the table of words is valid")
});

impl From<String> for Vocabulary {
    fn from(entries: String) -> Self {
        let is_unspaced = |entry: &&str| entry.starts_with(|c| ('\u{2e80}'..='\u{d7af}').contains(&c));
        let (fragments, spaced): (Vec<&str>, Vec<&str>) = entries.split_whitespace().partition(is_unspaced);
        let (phrases, words): (Vec<&str>, Vec<&str>) =
            spaced.into_iter().partition(|entry| entry.contains('_'));
        Self {
            words: words.into_iter().map(Box::from).collect(),
            phrases: phrases.into_iter().map(|phrase| phrase.replace('_', " ").into()).collect(),
            fragments: fragments.into_iter().map(Box::from).collect(),
        }
    }
}

impl Vocabulary {
    /// `words` comes from `words::split`.
    pub fn is_in(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.words.contains(word))
            || words.contains(' ') && self.phrases.iter().any(|phrase| has_phrase(words, phrase))
            || !words.is_ascii() && self.fragments.iter().any(|fragment| words.contains(&**fragment))
    }

    pub fn starts(&self, words: &str) -> bool {
        self.words.contains(first(words))
            || self.phrases.iter().any(|phrase| words.starts_with(&**phrase) && has_phrase(words, phrase))
    }
}

pub fn has_phrase(words: &str, phrase: &str) -> bool {
    words.len() >= phrase.len() && words.contains(phrase) && redress_core::text::contains_word(words, phrase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_whole_words() {
        assert!(
            WORDS.controls.sign_in.is_in("please sign in") && !WORDS.controls.sign_in.is_in("design inputs")
        );
    }
}

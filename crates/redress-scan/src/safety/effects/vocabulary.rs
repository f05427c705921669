//! The tables that give words and methods a sense.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use crate::trace::apis::Set;

/// Words and short phrases.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Vocabulary {
    entries: FxHashSet<Box<str>>,
    /// In words.
    longest: usize,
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
    Words { labels: Labels, controls: Controls, pages: Pages, requests: Requests, calls: Calls }
    Labels {
        sign_in: Vocabulary, sign_out: Vocabulary, sign_in_steps: Vocabulary, search: Vocabulary, search_modifiers: Set,
        leads: Vocabulary, handles: Set, widgets: Set, holders: Set, resembling: Set, stages: Vocabulary, consents: Set, wrappers: Set, search_records: Vocabulary, places: Set, qualifiers: Set, display: Vocabulary, cookies: Vocabulary,
    }
    Controls {
        sign_up: Vocabulary, commit: Vocabulary, commit_first: Set, reactions: Vocabulary, create: Vocabulary,
        submit: Vocabulary, agree: Set, advance: Vocabulary, verbs: Set, verb_endings: Set, joiners: Vocabulary,
        records: Vocabulary,
    }
    Pages {
        credentials: Vocabulary, identities: Vocabulary, new_credentials: Vocabulary, not_for_signing_in: Vocabulary,
        preferences: Vocabulary, success: Vocabulary, states: Vocabulary, forms: Vocabulary, fields: Vocabulary, landmarks: Vocabulary,
        rows: Vocabulary, cards: Vocabulary, pickers: Vocabulary,
    }
    Requests {
        sessions: Vocabulary, tokens: Vocabulary, areas: Vocabulary, sign_in_keys: Vocabulary, lookups: Vocabulary,
        may_look_up: Vocabulary, acting: Vocabulary, may_act: Vocabulary,
    }
    Calls { writes: Set, wiring: Set, machinery: Set }

    Methods { data: Data, http: Http, stores: Stores, sql: Sql, shell: Shell, browser: Browser, mocks: FxHashMap<String, Set> }
    Data { anywhere: Set, plain: Set }
    Http { set_up: Set, by_method: Set, data: Set, options: Set }
    Stores { reads: Set, harmless: Vocabulary, writes: Set, carriers: Set }
    Sql { reads: Set, writes: Set, functions: Set }
    Shell { runs: Set, reads: Set, git_reads: Set, writes: Set, curl: Options, wget: Options }
    Options { switches: Set, valued: Set, method: Set, sends: Set }
    Browser {
        visit: Set, click: Set, fill: Set, types: Set, press: Set, tick: Set, choose: Set, upload: Set, drag: Set, submit: Set,
        event: Set, accept: Set, expect: Set, script: Set, asks: Set, harmless: Vocabulary, quiet_events: Vocabulary,
        quiet_keys: Set, platform: Set, by_text: Set, unlocating: Set, moves: Set, noise: Set, cypress: Set,
    }
}

pub static WORDS: LazyLock<Words> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../tables/words.toml")).expect("the table of words is valid")
});

pub static METHODS: LazyLock<Methods> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../tables/methods.toml")).expect("the table of methods is valid")
});

impl Data {
    pub fn has(&self, method: &str) -> bool {
        self.anywhere.has(method) || self.plain.has(method)
    }
}

impl From<String> for Vocabulary {
    fn from(entries: String) -> Self {
        let is_unspaced = |entry: &&str| entry.starts_with(|c| ('\u{2e80}'..='\u{d7af}').contains(&c));
        let spaced = entries.split_whitespace().map(|entry| Box::from(entry.replace('_', " ")));
        let entries_by_words: FxHashSet<Box<str>> = spaced.collect();
        Self {
            longest: entries_by_words.iter().map(|entry| entry.split(' ').count()).max().unwrap_or(0),
            entries: entries_by_words,
            fragments: entries.split_whitespace().filter(is_unspaced).map(Box::from).collect(),
        }
    }
}

/// Each `words` comes from `words::split`.
impl Vocabulary {
    /// They are one entry, and no more.
    pub fn has(&self, words: &str) -> bool {
        self.entries.contains(words)
    }

    pub fn is_in(&self, words: &str) -> bool {
        self.around(words).is_some()
            || !words.is_ascii() && self.fragments.iter().any(|fragment| words.contains(&**fragment))
    }

    pub fn starts(&self, words: &str) -> bool {
        self.after(words).is_some()
    }

    /// What follows the longest entry with which they start.
    pub fn after<'w>(&self, words: &'w str) -> Option<&'w str> {
        let ends = words.bytes().zip(0..).filter(|(byte, _)| *byte == b' ').map(|(_, end)| end);
        let end =
            ends.chain([words.len()]).take(self.longest).filter(|end| self.has(&words[..*end])).last()?;
        Some(words[end..].trim_start())
    }

    /// What precedes and follows the first entry in them.
    pub fn around<'w>(&self, words: &'w str) -> Option<(&'w str, &'w str)> {
        let starts = words.bytes().zip(1..).filter(|(byte, _)| *byte == b' ').map(|(_, start)| start);
        [0].into_iter()
            .chain(starts)
            .find_map(|start| Some((words[..start].trim_end(), self.after(&words[start..])?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_whole_words() {
        assert_eq!(WORDS.labels.sign_in.around("please sign in now"), Some(("please", "now")));
        assert!(!WORDS.labels.sign_in.is_in("design inputs"));
    }
}

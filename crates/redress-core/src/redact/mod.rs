//! Replaces secrets and personal data with placeholders, before anything is stored or shown.

mod keys;
mod known;
mod ordinary;
mod rules;
mod variables;
mod view;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

pub use known::Secrets;
pub use rules::Material;
pub use variables::Variable;

/// Of a longer text, callers keep only the ends, since redaction is slower than reading.
pub const MAX_REDACTED_BYTES: usize = 256 << 10;

/// Gives each distinct value its own numbered placeholder. A number, unlike a hash, cannot be guessed back.
#[derive(Clone, Default)]
pub struct Redactor {
    known: Arc<Secrets>,
    placeholders: HashMap<String, String>,
    counts: HashMap<&'static str, usize>,
}

impl Redactor {
    /// Also hides these, wherever they appear.
    pub fn knowing(known: Arc<Secrets>) -> Self {
        Self { known, ..Self::default() }
    }

    /// The text with the same number of lines, and nothing recognisably private in it.
    pub fn redact(&mut self, text: &str, material: Material) -> String {
        let mut spans = rules::find(text, material);
        spans.extend(self.known.find(text, material).into_iter().map(|span| (span, "secret")));
        spans.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        let mut merged: Vec<(Range<usize>, &'static str)> = Vec::new();
        for (span, kind) in spans {
            match merged.last_mut() {
                Some((last, _)) if span.start < last.end => last.end = last.end.max(span.end),
                _ => merged.push((span, kind)),
            }
        }
        // A diff repeats a value without the key that gave it away.
        let repeated: Vec<(&str, &'static str)> = merged
            .iter()
            .map(|(span, kind)| (&text[span.clone()], *kind))
            .filter(|(value, _)| value.len() >= 4)
            .take(50)
            .collect();
        let (mut redacted, mut next) = (String::with_capacity(text.len()), 0);
        for (span, kind) in merged.into_iter().chain([(text.len()..text.len(), "")]) {
            let mut between = text[next..span.start].to_owned();
            for (value, kind) in repeated.iter().filter(|_| material == Material::Output) {
                if !value.contains('\n') && between.contains(value) {
                    between = crate::text::replace_word(&between, value, &self.placeholder(value, kind));
                }
            }
            redacted += &between;
            if !span.is_empty() {
                let value = &text[span.clone()];
                redacted += &self.placeholder(value, kind);
                redacted += &"\n".repeat(value.matches('\n').count());
            }
            next = span.end;
        }
        redacted
    }

    pub fn redact_each<'t>(&mut self, texts: impl IntoIterator<Item = &'t mut String>, material: Material) {
        texts
            .into_iter()
            .filter(|text| !text.is_empty())
            .for_each(|text| *text = self.redact(text, material));
    }

    /// Many test names at once, which is much quicker than one at a time.
    pub fn redact_names(&mut self, names: Vec<String>) -> Vec<String> {
        let all = names.join("\n");
        if self.redact(&all, Material::TestName) == all {
            return names;
        }
        names.iter().map(|name| self.redact(name, Material::TestName)).collect()
    }

    /// The values behind the placeholders in a redacted text, without those that are plainly made up.
    pub fn real_values_in<'a>(&'a self, redacted: &'a str) -> impl Iterator<Item = &'a str> {
        let is_made_up = |value: &str, placeholder: &str| match placeholder.split('-').nth(1) {
            Some("email") => rules::is_example(value),
            Some("secret" | "token" | "credentials" | "name") => ordinary::is_wordy(value),
            _ => false,
        };
        self.placeholders
            .iter()
            .filter(move |(value, it)| redacted.contains(it.as_str()) && !is_made_up(value, it))
            .map(|(value, _)| value.as_str())
    }

    pub fn placeholders_given(&self) -> usize {
        self.placeholders.len()
    }

    fn placeholder(&mut self, value: &str, kind: &'static str) -> String {
        let counts = &mut self.counts;
        let next = || {
            let number = counts.entry(kind).and_modify(|count| *count += 1).or_insert(1);
            format!("[redacted-{kind}-{number}]")
        };
        self.placeholders.entry(value.to_owned()).or_insert_with(next).clone()
    }
}

pub fn has_placeholder(text: &str) -> bool {
    text.contains("[redacted-")
}

#[cfg(test)]
mod disguises;
#[cfg(test)]
mod tests;

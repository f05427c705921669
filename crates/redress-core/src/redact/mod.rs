//! Replaces secrets and personal data with placeholders, before anything is stored or shown.

mod rules;

use std::collections::HashMap;
use std::ops::Range;

use crate::pattern;
pub use rules::Material;

/// Shorter values of secret-looking variables are flags and counts, and would blank ordinary words.
const MIN_SECRET_LENGTH: usize = 6;

/// Gives each distinct value its own numbered placeholder. A number, unlike a hash, cannot be guessed back.
#[derive(Debug, Default)]
pub struct Redactor {
    known_secrets: Vec<String>,
    placeholders: HashMap<String, String>,
    counts: HashMap<&'static str, usize>,
}

impl Redactor {
    /// Also hides the values of the secret-looking variables among these, wherever they appear.
    pub fn new(environment: impl IntoIterator<Item = (String, String)>) -> Self {
        let secret_name = pattern!(
            r"(?i)secret|token|passw|passphrase|credential|(^|_)(key|apikey|pass|pwd|pat|auth|cookie|dsn|salt)($|_)"
        );
        let names_a_place =
            pattern!(r"(?i)^(old)?pwd$|_(file|path|dir|sock|url|host|user|name|type|enabled)$");
        let known_secrets = environment
            .into_iter()
            .filter(|(name, _)| secret_name.is_match(name) && !names_a_place.is_match(name))
            .flat_map(|(_, value)| value.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>())
            .filter(|value| value.len() >= MIN_SECRET_LENGTH)
            .collect();
        Self { known_secrets, ..Self::default() }
    }

    /// From now on, also hides the values of the secret-looking variables among these.
    pub fn learn(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        self.known_secrets.extend(Self::new(variables).known_secrets);
    }

    /// The text with the same number of lines, and nothing recognisably private in it.
    pub fn redact(&mut self, text: &str, material: Material) -> String {
        let mut spans = rules::find(text, material);
        for secret in &self.known_secrets {
            spans.extend(
                text.match_indices(secret.as_str()).map(|(start, _)| (start..start + secret.len(), "secret")),
            );
            spans.extend(abbreviations(text, secret).map(|span| (span, "secret")));
        }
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

    /// Many test names at once, which is much quicker than one at a time.
    pub fn redact_names(&mut self, names: Vec<String>) -> Vec<String> {
        let all = names.join("\n");
        if self.redact(&all, Material::TestName) == all {
            return names;
        }
        names.iter().map(|name| self.redact(name, Material::TestName)).collect()
    }

    /// The value behind each placeholder in a redacted text.
    pub fn values_in<'a>(&'a self, redacted: &'a str) -> impl Iterator<Item = &'a str> {
        let present = move |(_, placeholder): &(&String, &String)| redacted.contains(placeholder.as_str());
        self.placeholders.iter().filter(present).map(|(value, _)| value.as_str())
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

/// Runners shorten long values to `head...tail` before we see them.
fn abbreviations<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    pattern!(r"\.\.\.|…").find_iter(text).flat_map(move |gap| {
        let lengths = || (MIN_SECRET_LENGTH..secret.len()).rev();
        let head = lengths()
            .find(|length| secret.get(..*length).is_some_and(|head| text[..gap.start()].ends_with(head)));
        let tail = lengths().find(|length| {
            secret.get(secret.len() - length..).is_some_and(|tail| text[gap.end()..].starts_with(tail))
        });
        let head = head.map(|length| gap.start() - length..gap.start());
        head.into_iter().chain(tail.map(|length| gap.end()..gap.end() + length))
    })
}

pub fn has_placeholder(text: &str) -> bool {
    text.contains("[redacted-")
}

#[cfg(test)]
mod tests;

//! Reads the quarantine's ledger, and tells which results are an entry's.

use std::ops::Range;

use crate::outcome::TestResult;
use crate::text::one_line;
use crate::{paths, pattern};

/// Raise it when an older release would misread the file, and keep reading every earlier one.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it has a newer format than this redress reads. Upgrade redress")]
    Newer,
    #[error("its lines end in a bare carriage return. Save it with LF or CRLF")]
    BareReturn,
    #[error("line {0}: a merge conflict is not resolved")]
    Conflict(usize),
    #[error("line {0}: what starts here is never closed with {1}")]
    Unclosed(usize, &'static str),
    #[error("line {0}: the entry has no `- **Status:**` line")]
    NoStatus(usize),
    #[error("line {0}: the entry's Expires is not a date like 2027-01-31")]
    NoDate(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// `path::name`.
    pub key: String,
    /// The ledger's lines that it takes, counted from 0.
    pub lines: Range<usize>,
    pub fields: Vec<Field>,
    pub observations: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// In lower case.
    pub name: String,
    pub value: String,
    /// With those indented under it.
    pub lines: Range<usize>,
}

/// How the ledger names a test: by its file and titles, in whichever browser it runs.
pub fn key_of(test: &TestResult) -> String {
    let id = pattern!(r"^\[[^\]]*\] › ").replace(&test.id.0, "");
    let name = pattern!(r" [›>] |::").splitn(&id, 2).last().unwrap_or_default().replace(" @flaky", "");
    format!("{}::{}", test.path, one_line(&name))
}

fn words(name: &str) -> String {
    one_line(&pattern!(r" [›>] |::| @flaky\b").replace_all(name, " "))
}

/// People leave out a test's groups, and a pytest test's parameters.
fn spellings(name: &str) -> impl Iterator<Item = String> {
    let starts = [0].into_iter().chain(pattern!(r" [›>] |::").find_iter(name).map(|it| it.end()));
    starts.map(|start| &name[start..]).flat_map(|name| {
        let bare = name.split_once('[').filter(|_| name.starts_with("test")).map(|(bare, _)| bare);
        [name].into_iter().chain(bare).map(words)
    })
}

/// Where to look for a test's entry in an index.
pub fn index_keys(key: &str) -> impl Iterator<Item = String> {
    let (path, name) = key.split_once("::").unwrap_or_default();
    let file = path.rsplit(['/', '\\']).next().unwrap_or_default();
    spellings(name).map(move |name| format!("{file}::{name}"))
}

impl Entry {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().rfind(|field| field.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.field(name).map(|field| field.value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn is_held(&self) -> bool {
        self.value("status").is_some_and(|status| {
            status.trim_start_matches(['`', '*']).to_lowercase().starts_with("quarantined")
        })
    }

    /// Reports give a path from the suite's folder, from its tests' folder or from the machine's root.
    pub fn is_in(&self, path: &str) -> bool {
        let own = self.key.split_once("::").map_or("", |(path, _)| path.trim_start_matches("./"));
        let (own, path) =
            (format!("/{own}"), format!("/{}", path.replace('\\', "/").trim_start_matches("./")));
        own.ends_with(&path) || path.ends_with(&own)
    }

    pub fn is_named(&self, name: &str) -> bool {
        let own = words(self.key.split_once("::").map_or("", |(_, name)| name));
        spellings(name).any(|it| it == own)
    }

    /// One of these is among the `index_keys` of each test that it is for.
    pub fn index_keys(&self) -> [String; 2] {
        let (path, name) = self.key.split_once("::").unwrap_or_default();
        [paths::file_name(path), ""].map(|file| format!("{file}::{}", words(name)))
    }

    pub fn is_for(&self, key: &str) -> bool {
        key.split_once("::")
            .is_some_and(|(path, name)| (path.is_empty() || self.is_in(path)) && self.is_named(name))
    }
}

pub fn parse(text: &str) -> Result<Vec<Entry>, Error> {
    let version =
        pattern!(r"redress ledger, format (\d+)").captures(text).map(|it| it[1].parse().unwrap_or(u32::MAX));
    if version.is_some_and(|it| it > FORMAT_VERSION) {
        return Err(Error::Newer);
    } else if pattern!(r"\r[^\n]").is_match(text) {
        return Err(Error::BareReturn);
    }
    let (mut entries, mut is_open, mut closer) = (Vec::<Entry>::new(), false, None::<(&str, usize)>);
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        // Editors and web pages slip in spaces of other kinds.
        let line = &*pattern!(r"[\p{Zs}--\x20]").replace_all(line, " ");
        let trimmed = line.trim();
        if let Some((end, _)) = closer {
            closer = closer.filter(|_| !trimmed.contains(end));
            continue;
        }
        if pattern!(r"^(<{7}|>{7})( |$)").is_match(line) {
            return Err(Error::Conflict(index + 1));
        } else if trimmed.starts_with("```") && !trimmed[3..].contains('`') {
            closer = Some(("```", index));
        } else if trimmed.starts_with("<!--") && !trimmed.contains("-->") {
            closer = Some(("-->", index));
        } else if let Some(heading) = pattern!(r"^(#{1,6})\s+(.*)").captures(trimmed) {
            let key = pattern!(r"^(?:`+ ?(.+::.+?) ?`+(?: [^`]*)?|(\S+::.+))$").captures(&heading[2]);
            // A deeper heading is part of the entry's notes.
            is_open = key.is_some() || is_open && heading[1].len() > 3;
            entries.extend(key.map(|it| Entry {
                key: it.extract::<1>().1[0].to_owned(),
                lines: index..index + 1,
                ..Entry::default()
            }));
        } else if let Some(entry) = entries.last_mut().filter(|_| is_open && !trimmed.is_empty()) {
            take_line(entry, line, index);
        }
    }
    if let Some((end, start)) = closer {
        return Err(Error::Unclosed(start + 1, end));
    }
    for entry in &entries {
        let line = entry.lines.start + 1;
        entry.value("status").ok_or(Error::NoStatus(line))?;
        let is_date = entry.value("expires").is_none_or(|date| date.parse::<jiff::civil::Date>().is_ok());
        is_date.then_some(()).ok_or(Error::NoDate(line))?;
    }
    Ok(entries)
}

fn take_line(entry: &mut Entry, line: &str, index: usize) {
    entry.lines.end = index + 1;
    let field = pattern!(r"^ ?(?:[-*+]\s+)?[*_]{0,2}([A-Za-z][\w -]{1,30}?)[*_]{0,2}:[*_]{0,2}(?:\s+(.*))?$")
        .captures(line.trim_end());
    match (field, entry.fields.last_mut()) {
        (Some(found), _) => {
            let (name, value) =
                (found[1].to_lowercase(), found.get(2).map_or("", |it| it.as_str()).to_owned());
            entry.fields.push(Field { name, value, lines: index..index + 1 });
        }
        (None, Some(last)) if line.starts_with([' ', '\t']) => {
            last.lines.end = index + 1;
            let item = line.trim().strip_prefix(['-', '*', '+']).filter(|_| last.name == "observations");
            entry.observations.extend(item.map(|it| it.trim().to_owned()));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_in_a_code_block_is_no_entry() {
        assert!(parse("```\n### `a::b`\n```\n## Notes on a::b\n").unwrap().is_empty());
    }
}

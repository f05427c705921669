//! The quarantine's ledger: Markdown that people edit too. Lines are added to it, and only a status or a count is ever replaced.

mod entry;
mod signature;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use entry::{PASSES_TO_RELEASE, expiry, explains, further, other_assertion, question, streak};
pub use redress_core::ledger::{Entry, key_of};
use redress_core::ledger::{FORMAT_VERSION, index_keys, parse};
use redress_core::pattern;
use redress_core::text::one_line;
pub use signature::{LEAST_QUOTE, assertion, exact_signature, signature, waits_for_nothing};

use crate::input;
use crate::output::markup::code;

const MAX_MEBIBYTES: u64 = 16;
const INTRODUCTION: &str = "Tests that fail at times. They keep running, and `redress quarantine gate` \
    lets only their recorded failures through.\nAdd notes, an `Owner` or an `Expires` date as you like.";

#[derive(Clone)]
pub struct Ledger {
    path: PathBuf,
    /// Relative to the repository.
    pub name: String,
    /// `None` if there is no file yet.
    saved: Option<String>,
    text: String,
    entries: Vec<Entry>,
    /// The positions of the entries that are held.
    index: HashMap<String, Vec<usize>>,
}

/// What is known of a test when it is quarantined.
#[derive(Default)]
pub struct Admission {
    pub shape: String,
    pub attempts: String,
    /// One for each thing that goes wrong when it fails.
    pub signatures: Vec<String>,
    /// The source of the assertion that failed.
    pub assertion: Option<String>,
    pub notes: String,
    pub owner: Option<String>,
    pub expires: Option<String>,
}

pub fn today() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%d").to_string()
}

impl Ledger {
    pub fn open(folder: &Path, root: &Path) -> Result<Self> {
        let path = crate::settings::ledger_path(folder, root)?;
        let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
        let read = || anyhow::Ok(input::editable(&input::read(&path, MAX_MEBIBYTES)?)?.to_owned());
        let saved = path.exists().then(read).transpose().with_context(|| format!("cannot read {name}"))?;
        let text = saved.clone().unwrap_or_default();
        let entries = parse(&text).with_context(|| format!("cannot use {name}, which was left as it is"))?;
        Ok(Self { path, name, saved, text, index: index_of(&entries), entries })
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn quarantined(&self, key: &str) -> Option<&Entry> {
        let near = index_keys(key)
            .filter_map(|it| self.index.get(&it)?.iter().rfind(|at| self.entries[**at].is_for(key)));
        near.max().map(|position| &self.entries[*position])
    }

    pub fn is_changed(&self) -> bool {
        self.text != self.saved.as_deref().unwrap_or_default()
    }

    pub fn save(&self) -> Result<()> {
        if self.is_changed() {
            self.path
                .parent()
                .map(std::fs::create_dir_all)
                .transpose()
                .with_context(|| format!("cannot create {}", self.name))?;
            redress_run::edit::replace(
                &self.path,
                self.saved.as_deref().map(str::as_bytes),
                self.text.as_bytes(),
            )?;
        }
        Ok(())
    }

    /// A test that was released before gets a new entry, and keeps its old one.
    pub fn admit(&mut self, key: &str, known: &Admission) {
        if self.quarantined(key).is_some() {
            return;
        }
        let mut lines = String::new();
        if self.text.trim().is_empty() {
            lines = format!(
                "# Flake quarantine\n\n<!-- redress ledger, format {FORMAT_VERSION} -->\n\n{INTRODUCTION}\n"
            );
        }
        lines += &format!("\n### {}\n", code(key));
        let fields = [
            ("Quarantined", Some(today())),
            ("Failure-shape", Some(known.shape.clone())),
            ("Heal attempts", Some(known.attempts.clone())),
        ];
        let signatures = known.signatures.iter().map(|it| ("Error signature", Some(it.replace('<', "\\<"))));
        let rest = [
            ("Assertion", known.assertion.as_deref().map(code)),
            ("Diagnostic notes", Some(known.notes.clone())),
            ("Owner", known.owner.clone()),
            ("Expires", known.expires.clone()),
            ("Observations", Some(String::new())),
            ("Status", Some("quarantined".to_owned())),
        ];
        lines.extend(fields.into_iter().chain(signatures).chain(rest).filter_map(|(name, value)| {
            Some(format!("- **{name}:** {}", one_line(&value?)).trim_end().to_owned() + "\n")
        }));
        let end = self.text.split_inclusive('\n').count();
        self.splice(end..end, &lines);
    }

    /// The same thing seen twice in a day is noted once.
    pub fn observe(&mut self, key: &str, seen: &str) {
        let observation = format!("{}: {seen}", today());
        let Some(entry) = self.quarantined(key).filter(|entry| !entry.observations.contains(&observation))
        else {
            return;
        };
        let (at, heading) = match (entry.field("observations"), entry.field("status")) {
            (Some(field), _) => (field.lines.end, ""),
            (None, status) => (status.map_or(entry.lines.end, |it| it.lines.start), "- **Observations:**\n"),
        };
        self.splice(at..at, &format!("{heading}  - {observation}\n"));
    }

    pub fn set_streak(&mut self, key: &str, passes: usize) {
        let Some(entry) = self.quarantined(key).filter(|entry| streak(entry) != passes) else { return };
        let status = entry.field("status").map_or(entry.lines.end, |it| it.lines.start);
        let line = entry.field(&entry::STREAK.to_lowercase()).map(|it| it.lines.start);
        self.splice(
            line.map_or(status..status, |at| at..at + 1),
            &format!("- **{}:** {passes}\n", entry::STREAK),
        );
    }

    pub fn release(&mut self, key: &str, proof: &str) {
        let Some(line) =
            self.quarantined(key).and_then(|entry| entry.field("status")).map(|it| it.lines.start)
        else {
            return;
        };
        let old = self.text.lines().nth(line).unwrap_or_default();
        let new = pattern!(r"(?i)quarantined")
            .replace(old, redress_core::regex::NoExpand(&format!("unquarantined ({proof})")))
            .into_owned();
        self.splice(line..line + 1, &format!("{new}\n"));
    }

    fn splice(&mut self, range: std::ops::Range<usize>, new: &str) {
        let end = redress_core::text::line_end(&self.text);
        let lines: Vec<&str> = self.text.split_inclusive('\n').collect();
        let before = lines[..range.start].concat();
        let gap =
            if before.trim_start_matches('\u{feff}').is_empty() || before.ends_with('\n') { "" } else { end };
        self.text = format!("{before}{gap}{}{}", new.replace('\n', end), lines[range.end..].concat());
        self.entries = parse(&self.text).unwrap_or_default();
        self.index = index_of(&self.entries);
    }
}

fn index_of(entries: &[Entry]) -> HashMap<String, Vec<usize>> {
    let mut index: HashMap<String, Vec<usize>> = HashMap::new();
    for (position, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.is_held()) {
        entry.index_keys().into_iter().for_each(|key| index.entry(key).or_default().push(position));
    }
    index
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NOTE: &str =
        r"(Ask Ops|- \*\*Owner:\*\* web|  - 2026-01-01: slow|#### Why|> quoted|\| a \| b \||<!-- x -->|)";
    const KEY: &str = "tests/a.spec.ts::finds `it` › by title";

    fn ledger(text: &str) -> Ledger {
        Ledger {
            path: PathBuf::new(),
            name: String::new(),
            saved: None,
            text: text.to_owned(),
            index: index_of(&parse(text).unwrap()),
            entries: parse(text).unwrap(),
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_people_wrote_is_kept(
            notes in prop::collection::vec(NOTE, 0..6),
            place in 0..8_usize,
            is_crlf: bool,
        ) {
            let mut fresh = ledger("");
            fresh.admit(KEY, &Admission::default());
            let mut lines: Vec<&str> = fresh.text.lines().collect();
            let at = lines.len() - place.min(7);
            lines.splice(at..at, notes.iter().map(String::as_str));
            let mut edited = ledger(&lines.join(if is_crlf { "\r\n" } else { "\n" }));
            edited.observe(KEY, "still flaking 1/3 in baseline");
            prop_assert!(edited.quarantined(KEY).unwrap().observations.last().unwrap().ends_with("1/3 in baseline"));
            edited.release(KEY, "proof");
            prop_assert!(edited.quarantined(KEY).is_none());
            let kept = edited.text.replace("unquarantined (proof)", "quarantined");
            let kept = kept.lines().filter(|line| !line.contains("1/3")).collect::<Vec<_>>().join("\n");
            prop_assert_eq!(kept.trim_end().to_owned(), lines.join("\n").trim_end().to_owned());
            prop_assert_eq!(edited.text.matches("\r\n").count(), if is_crlf { edited.text.matches('\n').count() } else { 0 });
        }
    }
}

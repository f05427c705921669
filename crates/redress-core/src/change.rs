//! The change under test: which lines of which files differ from the base, and what its author said.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::outcome::Location;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// How the base was chosen, in words: `main (1a2b3c4)`.
    pub base_label: String,
    /// Absent when there is nothing to compare with.
    pub base_commit: Option<String>,
    /// Nothing named the base, so the change may have begun before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_base_guessed: bool,
    pub files: Vec<ChangedFile>,
    pub statements: Vec<Statement>,
}

/// Something that the author said about the change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    /// Where it was said: `commit 1a2b3c4`, `--intent`.
    pub origin: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub status: Status,
    /// Empty for binary, huge and credential files, which are only ever swapped whole.
    pub old_text: String,
    pub new_text: String,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Application,
    Test,
    Docs,
}

/// Lines of the base that the change replaced. Ranges count from 0 and exclude their end.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hunk {
    pub path: String,
    pub side: Side,
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Reverting it swaps, restores or deletes the whole file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole_file: bool,
}

impl Hunk {
    /// First and last line in the changed file, from 1. A deletion gives the lines on either side.
    pub fn span(&self) -> (usize, usize) {
        if self.new.is_empty() {
            (self.new.start.max(1), self.new.start + 1)
        } else {
            (self.new.start + 1, self.new.end)
        }
    }

    pub fn touches(&self, location: &Location) -> bool {
        let (first, last) = self.span();
        self.path == location.path && (first..=last).contains(&location.line)
    }

    pub fn size(&self) -> usize {
        self.old.len() + self.new.len()
    }
}

impl Change {
    /// The positions of a deleted file and of an added one that has more than half of its lines from it.
    pub fn renames(&self, is_wanted: impl Fn(&ChangedFile) -> bool) -> Vec<(usize, usize)> {
        const MAX_PAIRS: usize = 10_000;
        let is_wanted = &is_wanted;
        let with = |status| {
            self.files.iter().enumerate().filter(move |(_, it)| it.status == status && is_wanted(it))
        };
        let deleted: Vec<(usize, HashSet<&str>)> =
            with(Status::Deleted).map(|(old, file)| (old, file.old_text.lines().collect())).collect();
        let origin = |(new, file): (usize, &ChangedFile)| {
            let lines: HashSet<&str> = file.new_text.lines().collect();
            let (shared, old) =
                deleted.iter().map(|(old, own)| (own.intersection(&lines).count(), *old)).max()?;
            (2 * shared > lines.len()).then_some((old, new))
        };
        with(Status::Added).take(MAX_PAIRS / deleted.len().max(1)).filter_map(origin).collect()
    }

    pub fn file(&self, path: &str) -> Option<&ChangedFile> {
        self.files.iter().find(|file| file.path == path)
    }

    pub fn hunks(&self) -> impl Iterator<Item = &Hunk> {
        self.files.iter().flat_map(|file| &file.hunks)
    }

    pub fn hunks_on(&self, side: Side) -> impl Iterator<Item = &Hunk> {
        self.hunks().filter(move |hunk| hunk.side == side)
    }

    pub fn touches(&self, side: Side) -> bool {
        self.hunks_on(side).next().is_some()
    }

    pub fn hunk_at(&self, location: &Location) -> Option<&Hunk> {
        self.file(&location.path)?.hunks.iter().find(|hunk| hunk.touches(location))
    }

    pub fn old_lines(&self, hunk: &Hunk) -> Vec<&str> {
        self.file(&hunk.path).map(|file| lines_in(&file.old_text, &hunk.old)).unwrap_or_default()
    }

    pub fn new_lines(&self, hunk: &Hunk) -> Vec<&str> {
        self.file(&hunk.path).map(|file| lines_in(&file.new_text, &hunk.new)).unwrap_or_default()
    }
}

pub fn lines_in<'a>(text: &'a str, range: &Range<usize>) -> Vec<&'a str> {
    text.lines().skip(range.start).take(range.len()).collect()
}

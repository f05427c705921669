//! What a test's outcome may turn on besides the change: this machine, the packages on it, and the base's past.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::change::Hunk;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    /// In RFC 3339.
    pub now: String,
    /// When the reports' run started, as they write it.
    pub reported_at: Option<String>,
    pub time_zone: String,
    /// East of Greenwich.
    pub offset_minutes: i64,
    /// Variables that tools or the project read, and that are set. Only those of tools have their values.
    pub set: BTreeMap<String, Option<String>>,
    /// Those that the project reads, and that are not.
    pub unset: Vec<String>,
    /// The project's own command sets these.
    pub pinned: Vec<String>,
    /// Those that the project looks for or starts, and that are not on `PATH`.
    pub absent_programs: Vec<String>,
    /// Its own code asks for the time.
    pub reads_clock: bool,
    /// Files and folders that a clean checkout would lack.
    pub uncommitted: Vec<String>,
    /// The base, or without one `HEAD`, then each first parent.
    pub commits: Vec<Commit>,
    /// There are older ones, or the clone is shallow.
    pub has_more_commits: bool,
    /// For a failing test's file, the dates of its last and first commits.
    pub written: BTreeMap<String, Vec<String>>,
    /// The installed ones that a failure mentions, or the project imports.
    pub packages: Vec<Package>,
    pub may_install: bool,
    /// Runs can be kept from writing anything that outlives them.
    pub can_seal: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    /// The tip of the branch that it merges.
    pub merged: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Package {
    pub name: String,
    /// The name under which it is imported.
    pub module: String,
    pub installed: String,
    pub locked: Option<String>,
    /// The modules of those among the others that need it.
    pub needed_by: Vec<String>,
    /// The range that the project asks for, if it names the package.
    pub required: Option<String>,
}

/// What a run looked for in vain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sought {
    Program(String),
    Host(String),
}

/// A hunk of an earlier commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastHunk {
    pub hunk: Hunk,
    pub old: Vec<String>,
    pub new: Vec<String>,
    /// Where the working tree has its first line, from 1.
    pub line_now: Option<usize>,
}

impl Commit {
    pub fn label(&self) -> String {
        format!("{:.7} \"{}\"", self.id, crate::text::clip(&self.subject, 50))
    }
}

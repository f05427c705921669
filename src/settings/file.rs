//! `redress.toml`: finding it, and reading it with errors that name the line and the key.

use std::path::{Path, PathBuf};

use crate::input::{self, read_text};
use anyhow::{Context, Result};
use redress_core::text::decode_strictly;
use redress_run::git::Repository;
use serde::Deserialize;

pub const FILE_NAME: &str = "redress.toml";
/// Raise it when an older release would misread the file, and keep reading every earlier one.
const FORMAT_VERSION: i64 = 1;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    #[serde(rename = "version")]
    _version: i64,
    /// Where it was found.
    #[serde(skip)]
    pub path: PathBuf,
    pub suite: SuiteTable,
    pub triage: TriageTable,
    pub hosts: HostsTable,
    pub disposable: DisposableTable,
    pub safety: SafetyTable,
    pub quarantine: QuarantineTable,
    pub audit: AuditTable,
    pub infrastructure: Option<InfrastructureTable>,
    pub comment: CommentTable,
    pub advisor: Option<AdvisorTable>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommentTable {
    pub kind: CommentKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommentKind {
    /// On a changed file, with a thread for replies. GitHub only
    #[default]
    Review,
    /// In the conversation, where it never has to be resolved
    Ordinary,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AdvisorTable {
    pub tool: Option<String>,
    pub model: Option<String>,
    pub timeout: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleTable {
    pub signature: Option<String>,
    pub pattern: Option<String>,
    pub test: Option<String>,
    pub verdict: String,
    #[serde(default)]
    pub reason: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QuarantineTable {
    pub ledger: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SuiteTable {
    pub runner: Option<String>,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub prepare: Option<String>,
    pub report: Option<String>,
    pub rerun: Option<String>,
    pub select: Option<String>,
    pub separator: Option<String>,
    pub target: Option<String>,
    #[serde(rename = "target-variable")]
    pub target_variable: Option<String>,
    pub tokens: Vec<String>,
    #[serde(rename = "leave-out")]
    pub leave_out: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TriageTable {
    pub against: Option<String>,
    pub budget: Option<String>,
    pub trial_edits: Option<bool>,
    pub rules: Vec<RuleTable>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostsTable {
    pub production: Vec<String>,
    pub testing: Vec<String>,
    /// Stored files have it. No name lets a host off, whatever it says.
    #[serde(rename = "labels")]
    _labels: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DisposableTable {
    pub servers: Vec<String>,
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct InfrastructureTable {
    pub teardown: String,
    pub state: String,
    pub apply_time: String,
    pub teardown_time: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SafetyTable {
    pub reads: ReadsTable,
    pub writes: WritesTable,
    pub telemetry: Vec<String>,
    pub allow_sign_in: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadsTable {
    pub helpers: Vec<String>,
    pub urls: Vec<String>,
    pub buttons: Vec<String>,
    pub mutations: Vec<String>,
    pub programs: Vec<String>,
    pub connections: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WritesTable {
    pub helpers: Vec<String>,
    pub urls: Vec<String>,
    pub buttons: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditTable {
    pub enable: Vec<String>,
    pub disable: Vec<String>,
}

impl File {
    /// The one in this folder or the nearest above it, or else an empty one.
    pub fn nearest(folder: &Path, root: &Path) -> Result<Self> {
        let Some(path) = input::nearest(FILE_NAME, folder, root) else {
            return Ok(Self::default());
        };
        let file = parse(&read_text(&path)?).with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Self { path, ..file })
    }

    /// The same, as a commit has it.
    pub fn nearest_at(repository: &Repository, commit: &str, folder: &Path) -> Result<Self> {
        let mut paths =
            folder.strip_prefix(repository.root())?.ancestors().map(|folder| folder.join(FILE_NAME));
        let Some((bytes, path)) = paths.find_map(|path| Some((repository.file_at(commit, &path)?, path)))
        else {
            return Ok(Self::default());
        };
        let read = || parse(&decode_strictly(&bytes)?);
        let file = read().with_context(|| format!("cannot use the base's {}", path.display()))?;
        Ok(Self { path, ..file })
    }
}

fn parse(text: &str) -> Result<File> {
    input::parse_toml(text, FORMAT_VERSION)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        parse(text).unwrap_err().to_string()
    }

    #[test]
    fn a_misspelt_key_gets_a_suggestion() {
        assert_eq!(error("[triage]\nbugdet = '1m'"), "line 2: unknown key `bugdet`. Did you mean `budget`?");
        assert!(
            error("zzz = 1")
                .ends_with("hosts, disposable, safety, quarantine, audit, infrastructure, comment, advisor")
        );
    }

    #[test]
    fn a_newer_file_asks_for_an_upgrade() {
        assert!(error("version = 2\nnew = true").ends_with("Upgrade redress"));
    }
}

//! `redress.toml`: finding it, and reading it with errors that name the line and the key.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use redress_core::pattern;
use redress_run::git::Repository;
use serde::Deserialize;

pub const FILE_NAME: &str = "redress.toml";
/// Raise it when an older release would misread the file, and keep reading every earlier one.
const FORMAT_VERSION: i64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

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
    pub kind: crate::publish::forge::Kind,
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
    pub labels: Option<bool>,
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
        let folders = folder.ancestors().take_while(|folder| folder.starts_with(root));
        let Some(path) = folders.map(|folder| folder.join(FILE_NAME)).find(|path| path.exists()) else {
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
        let file = parse(&redress_core::text::decode(bytes))
            .with_context(|| format!("cannot use the base's {}", path.display()))?;
        Ok(Self { path, ..file })
    }
}

/// UTF-8, or UTF-16 as Windows tools write it.
pub fn read_text(path: &Path) -> Result<String> {
    use std::io::Read;
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{} is larger than the limit of 1 MiB", path.display());
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.with_context(|| format!("{} is not valid text. Save it as UTF-8", path.display()))
}

pub fn line_of(error: &toml::de::Error, text: &str) -> usize {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    before.matches('\n').count() + 1
}

fn parse(text: &str) -> Result<File> {
    let located = |error: toml::de::Error| {
        anyhow!("line {}: {}", line_of(&error, text), with_suggestion(error.message().trim()))
    };
    // The version first, since a newer file may have keys that this release does not know.
    match text.parse::<toml::Table>().map_err(located)?.get("version").and_then(toml::Value::as_integer) {
        Some(version) if version > FORMAT_VERSION => {
            bail!("it has version {version}, and this redress reads up to {FORMAT_VERSION}. Upgrade redress")
        }
        _ => toml::from_str(text).map_err(located),
    }
}

fn with_suggestion(message: &str) -> String {
    let mut names = pattern!(r"`([^`]*)`")
        .captures_iter(message)
        .filter_map(|found| found.get(1))
        .map(|name| name.as_str());
    let Some(unknown) = names.next().filter(|_| message.starts_with("unknown field")) else {
        return message.to_owned();
    };
    let known: Vec<&str> = names.collect();
    let likeness = |name: &&str| strsim::jaro_winkler(unknown, name);
    match known
        .iter()
        .copied()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .filter(|name| likeness(name) > 0.75)
    {
        Some(nearest) => format!("unknown key `{unknown}`. Did you mean `{nearest}`?"),
        None => format!("unknown key `{unknown}`. The keys here are: {}", known.join(", ")),
    }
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
            error("zzz = 1").ends_with("hosts, safety, quarantine, audit, infrastructure, comment, advisor")
        );
    }

    #[test]
    fn a_newer_file_asks_for_an_upgrade() {
        assert!(error("version = 2\nnew = true").ends_with("Upgrade redress"));
    }
}

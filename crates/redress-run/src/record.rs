//! Saved runs, in `.redress/runs/<id>/`.
//!
//! `evidence.jsonl` grows a line at a time, so a killed run still reads. `report.json` is written last.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use redress_core::change::Change;
use redress_core::evidence::{Context, Evidence, Suite};
use redress_core::experiment::Run;
use redress_core::outcome::TestId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{At, Error, Result};

/// Raise it when an older release could misread a saved run, and keep reading every earlier one.
pub const FORMAT_VERSION: u32 = 1;
const KEPT_RUNS: usize = 20;
const MAX_PICTURES: usize = 100;
const EVIDENCE: &str = "evidence.jsonl";
const REPORT: &str = "report.json";

/// A line of the evidence file. Contexts, commands and runs belong to the suite before them.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    FormatVersion(u32),
    Started(String),
    Change(Change),
    Suite(Suite),
    Context(Context),
    /// For each failing test, the command that runs it.
    Commands(BTreeMap<TestId, String>),
    Run(Box<Run>),
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format_version: u32,
    report: T,
}

pub struct Recorder {
    folder: PathBuf,
    file: File,
    pictures: usize,
}

impl Recorder {
    pub fn start(root: &Path, started: jiff::Timestamp) -> Result<Self> {
        let runs = crate::state::folder(root, "runs")?;
        let earlier = list(root);
        for old in &earlier[..earlier.len().saturating_sub(KEPT_RUNS - 1)] {
            fs::remove_dir_all(old).ok();
        }
        let folder = runs.join(format!("{}-{}", started.strftime("%Y%m%dT%H%M%S%.3f"), std::process::id()));
        fs::create_dir_all(&folder).at("create", &folder)?;
        let file = File::create(folder.join(EVIDENCE)).at("write in", &folder)?;
        let mut recorder = Self { folder, file, pictures: 0 };
        recorder.append(&Entry::FormatVersion(FORMAT_VERSION))?;
        recorder.append(&Entry::Started(format!("{started:.0}")))?;
        Ok(recorder)
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        let mut line = serde_json::to_vec(entry).at("write in", &self.folder)?;
        line.push(b'\n');
        self.file.write_all(&line).at("write in", &self.folder)
    }

    /// Copies a picture into the saved run, and returns where it is in the repository.
    pub fn keep_picture(&mut self, picture: &Path) -> Option<String> {
        self.pictures += 1;
        let name = format!("{}-{}", self.pictures, picture.file_name()?.to_str()?);
        (self.pictures <= MAX_PICTURES).then(|| fs::copy(picture, self.folder.join(&name)).ok())??;
        Some(runs_folder(Path::new("")).join(self.folder.file_name()?).join(name).display().to_string())
    }

    pub fn finish(self, report: &impl Serialize) -> Result<()> {
        let (unfinished, path) = (self.folder.join("report.partial"), self.folder.join(REPORT));
        let bytes =
            serde_json::to_vec(&Versioned { format_version: FORMAT_VERSION, report }).at("write", &path)?;
        fs::write(&unfinished, bytes).and_then(|()| fs::rename(&unfinished, &path)).at("write", &path)
    }

    /// Forgets a run that got nowhere, so that it does not hide the one before it.
    pub fn discard(self) {
        fs::remove_dir_all(&self.folder).ok();
    }
}

fn runs_folder(root: &Path) -> PathBuf {
    root.join(".redress").join("runs")
}

/// The folders of the saved runs, oldest first.
pub fn list(root: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(runs_folder(root)).into_iter().flatten().flatten();
    let mut runs: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(|run| is_run(run)).collect();
    runs.sort();
    runs
}

pub fn is_run(folder: &Path) -> bool {
    folder.join(EVIDENCE).is_file() || folder.join(REPORT).is_file()
}

/// The report of a run that finished.
pub fn read_report<T: DeserializeOwned>(folder: &Path) -> Result<Option<T>> {
    let path = folder.join(REPORT);
    if !path.exists() {
        return Ok(None);
    }
    let bytes = fs::read(&path).at("read", &path)?;
    let outline: Versioned<serde::de::IgnoredAny> =
        serde_json::from_slice(&bytes).map_err(|error| damaged(&path, &error))?;
    check_version(&path, outline.format_version)?;
    let whole: Versioned<T> = serde_json::from_slice(&bytes).map_err(|error| damaged(&path, &error))?;
    Ok(Some(whole.report))
}

#[derive(Default)]
pub struct Recorded {
    pub started: String,
    pub change: Change,
    pub suites: Vec<(Evidence, BTreeMap<TestId, String>)>,
}

pub fn read_evidence(folder: &Path) -> Result<Recorded> {
    let path = folder.join(EVIDENCE);
    let bytes = fs::read(&path).at("read", &path)?;
    let mut recorded = Recorded::default();
    // A last line without its end was being written when the run was killed.
    for line in bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
        match (
            serde_json::from_slice(line).map_err(|error| damaged(&path, &error))?,
            recorded.suites.last_mut(),
        ) {
            (Entry::FormatVersion(version), _) => check_version(&path, version)?,
            (Entry::Started(started), _) => recorded.started = started,
            (Entry::Change(change), _) => recorded.change = change,
            (Entry::Suite(suite), _) => {
                let evidence = Evidence { change: recorded.change.clone(), suite, ..Evidence::default() };
                recorded.suites.push((evidence, BTreeMap::new()));
            }
            (Entry::Context(context), Some((evidence, _))) => evidence.context = context,
            (Entry::Commands(found), Some((_, commands))) => *commands = found,
            (Entry::Run(run), Some((evidence, _))) => evidence.runs.push(*run),
            (_, None) => return Err(damaged(&path, &"a run comes before its suite")),
        }
    }
    Ok(recorded)
}

fn check_version(path: &Path, version: u32) -> Result<()> {
    if version <= FORMAT_VERSION {
        return Ok(());
    }
    let path = path.display();
    Err(Error::Refused(format!(
        "{path} has format version {version}, and this redress reads up to {FORMAT_VERSION}. Upgrade redress"
    )))
}

fn damaged(path: &Path, why: &dyn std::fmt::Display) -> Error {
    Error::Refused(format!("{} is damaged: {why}. Run `redress triage` again", path.display()))
}

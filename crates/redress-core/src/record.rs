//! The evidence file of a saved run: one JSON entry a line, so that a killed run still reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::evidence::{Context, Depth, Evidence, Suite};
use crate::experiment::Run;
use crate::machine::Machine;
use crate::outcome::{Outcome, TestId};
use crate::page_reading::PageReading;

/// Raise it when an older release could misread a saved run, and keep reading every earlier one.
pub const FORMAT_VERSION: u32 = 5;

/// A `Suite` begins the evidence of one investigation. What follows belongs to it, until the next or a `Resume`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    FormatVersion(u32),
    Started(String),
    Change(Change),
    Suite(Suite),
    Context(Context),
    Machine(Box<Machine>),
    /// For each failing test, the command that runs it.
    Commands(BTreeMap<TestId, String>),
    Run(Box<Run>),
    Page(PageReading),
    Asked(BTreeMap<TestId, Depth>),
    AskedForGreen(bool),
    /// Back to an earlier investigation, counted from 0.
    Resume(usize),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("has format version {0}, and this redress reads up to {FORMAT_VERSION}. Upgrade redress")]
    TooNew(u32),
    #[error("is damaged: {0}. Run `redress triage` again")]
    Damaged(String),
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::Damaged(cause.to_string())
    }
}

#[derive(Default)]
pub struct Recorded {
    pub started: String,
    pub change: Change,
    pub suites: Vec<(Evidence, BTreeMap<TestId, String>)>,
}

pub fn check_version(version: u32) -> Result<u32, Error> {
    if version <= FORMAT_VERSION { Ok(version) } else { Err(Error::TooNew(version)) }
}

pub fn read(bytes: &[u8]) -> Result<Recorded, Error> {
    let (mut recorded, mut current, mut version) = (Recorded::default(), 0, FORMAT_VERSION);
    // A last line without its end was being written when the run was killed.
    for line in bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
        match (serde_json::from_slice(line)?, recorded.suites.get_mut(current)) {
            (Entry::FormatVersion(found), _) => version = check_version(found)?,
            (Entry::Started(started), _) => recorded.started = started,
            (Entry::Change(change), _) => recorded.change = change,
            (Entry::Suite(suite), _) => {
                let evidence = Evidence { change: recorded.change.clone(), suite, ..Evidence::default() };
                current = recorded.suites.len();
                recorded.suites.push((evidence, BTreeMap::new()));
            }
            (Entry::Resume(earlier), _) => current = earlier,
            (Entry::Asked(asked), Some((evidence, _))) => evidence.asked = Some(asked),
            (Entry::AskedForGreen(asks), Some((evidence, _))) => evidence.is_asked_for_green = asks,
            (Entry::Context(context), Some((evidence, _))) => evidence.context = context,
            (Entry::Machine(machine), Some((evidence, _))) => evidence.machine = Some(*machine),
            (Entry::Page(page), Some((evidence, _))) => evidence.pages.push(page),
            (Entry::Commands(found), Some((_, commands))) => commands.extend(found),
            (Entry::Run(run), Some((evidence, _))) => evidence.runs.push(migrate(*run, version)),
            (_, None) => return Err(Error::Damaged("a run comes before its suite".to_owned())),
        }
    }
    Ok(recorded)
}

fn migrate(mut run: Run, version: u32) -> Run {
    let absent_in_version_1 = Outcome::NotRun("there is no such test".to_owned());
    for result in run.results.iter_mut().filter(|it| version == 1 && it.outcome == absent_in_version_1) {
        result.outcome = Outcome::Absent;
    }
    run
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUN: &str = r#"{"run":{"experiment":{"purpose":"base","code":"base","tests":"all"},"millis":1,
        "results":[{"id":"a","outcome":{"not_run":"there is no such test"}}]}}"#;

    fn recorded(lines: &[&str]) -> Result<Recorded, Error> {
        read(lines.iter().map(|line| line.replace('\n', "") + "\n").collect::<String>().as_bytes())
    }

    #[test]
    fn an_absent_test_of_version_1_is_still_absent() {
        let recorded = recorded(&[r#"{"format_version":1}"#, r#"{"suite":{}}"#, RUN]).unwrap();
        assert_eq!(recorded.suites[0].0.runs[0].results[0].outcome, Outcome::Absent);
    }

    #[test]
    fn a_run_belongs_to_the_investigation_that_was_resumed() {
        let lines = |resume| [r#"{"suite":{}}"#, r#"{"suite":{}}"#, resume, RUN];
        let suites = recorded(&lines(r#"{"resume":0}"#)).unwrap().suites;
        assert_eq!((suites[0].0.runs.len(), suites[1].0.runs.len()), (1, 0));
        assert!(matches!(recorded(&lines(r#"{"resume":2}"#)), Err(Error::Damaged(_))));
    }
}

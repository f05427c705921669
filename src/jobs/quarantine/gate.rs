//! Decides whether a red run may count as green: only if it was complete, and each failure is a recorded flake.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use redress_core::outcome::Failure;
use redress_core::paths::{self, Language};
use redress_core::reports::{Record, Status};
use redress_core::text::count;
use redress_core::unproved::{self, Kind, Unproved};
use redress_core::{pattern, roles};
use redress_scan::edits::{self, Draft};
use schemars::JsonSchema;
use serde::Serialize;

use crate::ledger::{Ledger, explains, signature};
use crate::reports;

/// What `redress quarantine gate --format json` prints.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(title = "redress quarantine gate")]
pub struct Document {
    pub schema_version: u32,
    pub passed: bool,
    pub tests: usize,
    /// Quarantined tests that failed as the ledger records.
    pub excused: Vec<String>,
    /// Why the gate is closed.
    pub blockers: Vec<String>,
    /// Reports that could not be read.
    pub unreadable: Vec<String>,
    /// What the reports do not show.
    pub unproved: Vec<Unproved>,
}

pub fn failure_of(record: &Record) -> Failure {
    let problem = record.problem().cloned().unwrap_or_default();
    Failure { kind: problem.kind, message: problem.message, detail: problem.trace, ..Failure::default() }
}

/// As the ledger would name it. The path is empty if the report has none.
pub fn key_of(record: &Record) -> String {
    let is_path = |text: &&String| matches!(paths::language(text), Language::JavaScript | Language::Python);
    let path = [&record.file, &record.group].into_iter().find(is_path).map_or("", String::as_str);
    format!("{path}::{}", record.id.split_once("::").map_or(record.name.as_str(), |(_, name)| name))
}

pub fn judge(
    places: &[PathBuf],
    expected: Option<usize>,
    ledger: &Ledger,
    draft: &Draft<'_>,
) -> Result<Document> {
    let results = reports::read(places, true)?;
    let records = results.records.unwrap_or_default();
    let unreadable = results.unreadable.iter().map(ToString::to_string).collect();
    let mut document =
        Document { schema_version: 1, tests: records.len(), unreadable, ..Document::default() };
    for record in records.iter().filter(|record| record.status == Status::Failed) {
        let failure = failure_of(record);
        match ledger.quarantined(&key_of(record)).filter(|_| !record.is_outside) {
            Some(entry) if explains(entry, &failure) => document.excused.push(record.id.clone()),
            Some(entry) => document.blockers.push(format!(
                "{} is quarantined for `{}`, but failed with `{}`",
                record.id,
                entry.value("error signature").unwrap_or("no recorded signature"),
                signature(&failure)
            )),
            None if record.is_outside => document.blockers.push(format!(
                "the run is not complete: {}: {}",
                record.id,
                failure.headline()
            )),
            None => document.blockers.push(format!("{} failed, and is not quarantined", record.id)),
        }
    }
    let shortfall = match expected {
        _ if records.iter().all(|record| record.status == Status::Skipped) => Some("no test ran".to_owned()),
        Some(expected) if records.len() < expected => {
            Some(format!("it has {} of {}", records.len(), count(expected, "test")))
        }
        _ if document.excused.is_empty() => None,
        _ => {
            let placed = placed(&records, draft);
            left_unrun(&placed, draft)
                .or_else(|| stopped_early(&placed, draft).filter(|_| expected.is_none()))
        }
    };
    document.blockers.extend(shortfall.iter().map(|why| format!("the run is not complete: {why}")));
    let unread = document.unreadable.iter().map(|why| Kind::UnreadableReport.because(why));
    document.unproved = unread.chain(shortfall.map(|why| Kind::IncompleteRun.because(why))).collect();
    document.passed = document.blockers.is_empty() && unproved::shutting(&document.unproved).is_none();
    Ok(document)
}

/// A test of the report, and its file in the repository.
type Placed<'p> = (&'p Record, Option<&'p str>);

fn placed<'p>(records: &'p [Record], draft: &Draft<'p>) -> Vec<Placed<'p>> {
    let mut sources = HashMap::new();
    let mut source_of = |record: &Record| {
        let path = format!("/{}", key_of(record).split_once("::")?.0.replace('\\', "/"));
        *sources.entry(path).or_insert_with_key(|path| {
            let ends_in = |own: &str| path.strip_suffix(own).is_some_and(|start| start.ends_with('/'));
            draft.tree.under("").find(|own| path.len() > 1 && (ends_in(own) || own.ends_with(path.as_str())))
        })
    };
    records.iter().map(|record| (record, source_of(record))).collect()
}

/// Playwright and Vitest report as skipped what a limit on failures kept from running.
fn left_unrun(records: &[Placed<'_>], draft: &Draft<'_>) -> Option<String> {
    let is_unexplained = |(_, source): &&Placed<'_>| {
        let script = source.filter(|path| paths::language(path) == Language::JavaScript);
        script.and_then(|path| draft.tree.text(path)).is_some_and(|text| {
            let skip = pattern!(r"\.(skip|skipIf|runIf|fixme|todo|fails?)\b|\b(xit|xtest|xdescribe|skip)\(");
            !skip.is_match(&text)
        })
    };
    let (unrun, _) =
        records.iter().filter(|(record, _)| record.status == Status::Skipped).find(is_unexplained)?;
    Some(format!("{} did not run, and nothing in its file skips it", unrun.id))
}

/// Other runners just leave it out. So where a report ends in a failing file, each test beside that file must be in it.
fn stopped_early(records: &[Placed<'_>], draft: &Draft<'_>) -> Option<String> {
    let &(last, path) = records.iter().rfind(|(record, _)| record.status == Status::Failed)?;
    if records.last().is_some_and(|(end, source)| end.status != Status::Failed && *source != path) {
        return None;
    }
    let advice = "If the run was meant to leave tests out, pass --expect with their number";
    let Some(path) = path else {
        return (records.last()?.0 == last)
            .then(|| format!("it ends in a failure, and does not name its files. {advice}"));
    };
    let mut reported: HashMap<&str, Vec<&str>> = HashMap::new();
    for (record, source) in records {
        source.iter().for_each(|file| reported.entry(file).or_default().push(&record.id));
    }
    let shared = |other: &str| path.split('/').zip(other.split('/')).take_while(|(a, b)| a == b).count();
    let depth = reported.keys().map(|other| shared(other)).min()?.min(path.matches('/').count());
    let mut files = draft.tree.under("").filter(|other| {
        shared(other) >= depth
            && roles::test_affix(other) == roles::test_affix(path)
            && paths::language(other) == paths::language(path)
    });
    files.find_map(|file| {
        let names = reported.get(file).map_or(&[][..], Vec::as_slice);
        let titles = edits::declarations(draft, file).into_iter().filter_map(|it| it.titles.last().cloned());
        let missing =
            titles.into_iter().find(|title| !names.iter().any(|name| name.contains(title.as_str())))?;
        Some(format!("it ends in a failing file, and lacks `{missing}` of {file}. {advice}"))
    })
}

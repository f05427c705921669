//! Decides whether a red run may count as green: only if it was complete, and each failure is a recorded flake.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use redress_core::outcome::Failure;
use redress_core::redact::Material;
use redress_core::reports::{Problem, Record, Status};
use redress_core::unproved::{self, Kind, Unproved};
use redress_core::{pattern, text};
use schemars::JsonSchema;
use serde::Serialize;

use crate::input;
use crate::ledger::{Ledger, exact_signature, expiry, explains, other_assertion};
use crate::reports::wholeness::Delivery;
use crate::reports::{self, key_of};

const MAX_SOURCE_MEBIBYTES: u64 = 16;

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

pub fn failure_of(problem: &Problem) -> Failure {
    let Problem { kind, message, trace, .. } = problem.clone();
    Failure { kind, message, detail: trace, ..Failure::default() }
}

pub fn judge(
    places: &[PathBuf],
    expected: Option<usize>,
    was_red: bool,
    ledger: &Ledger,
    root: &Path,
) -> Result<Document> {
    let results = reports::read(places, true)?;
    let records = results.records.unwrap_or_default();
    let unreadable = results.unreadable.iter().map(ToString::to_string).collect();
    let mut document =
        Document { schema_version: 1, tests: records.len(), unreadable, ..Document::default() };
    let failed = || records.iter().filter(|record| record.status == Status::Failed);
    let groups: HashSet<&str> = failed().filter_map(|it| Some(it.id.rsplit_once(" › ")?.0)).collect();
    // Node's TAP fails a group along with its tests.
    let only_repeats = |record: &Record| {
        groups.contains(record.id.as_str())
            && record.problems().all(|it| pattern!(r"^\d+ subtests? failed$").is_match(&it.message))
    };
    for record in failed().filter(|record| !only_repeats(record)) {
        match objection(record, ledger, root) {
            Some(why) => document.blockers.push(why),
            None => document.excused.push(record.id.clone()),
        }
    }
    let advice = "If the run was meant to leave tests out, pass --expect with their number";
    let delivery = Delivery { places, files: &results.files, records: &records, expected, advice };
    let gap = document.blockers.is_empty().then(|| delivery.gap(root)).transpose()?.flatten();
    let is_unexplained = was_red && document.blockers.is_empty() && document.excused.is_empty();
    let gap = gap.or(is_unexplained.then(|| "the runner failed, and its report does not say why".to_owned()));
    document.blockers.extend(gap.iter().map(|why| format!("the run is not complete: {why}")));
    let unread = document.unreadable.iter().map(|why| Kind::UnreadableReport.because(why));
    document.unproved = unread.chain(gap.map(|why| Kind::ReportNotWhole.because(why))).collect();
    document.passed = document.blockers.is_empty() && unproved::shutting(&document.unproved).is_none();
    Ok(document)
}

/// Why a failed test is not excused.
fn objection(record: &Record, ledger: &Ledger, root: &Path) -> Option<String> {
    let (id, mut failures) = (&record.id, record.problems().map(failure_of));
    if record.is_outside {
        return Some(format!(
            "the run is not complete: {id}: {}",
            failures.next().unwrap_or_default().headline()
        ));
    }
    let Some(entry) = ledger.quarantined(&key_of(record)) else {
        return Some(format!("{id} failed, and is not quarantined"));
    };
    if let Some(date) = expiry(entry) {
        return Some(format!("{id} failed, and its quarantine expired on {date}"));
    }
    // Some runners say nothing of the attempts before the last.
    let is_untold = |it: &Failure| record.attempts.len() > 1 && *it == Failure::default();
    let mut told: Vec<Failure> = failures.filter(|it| !is_untold(it)).collect();
    told.resize_with(told.len().max(1), Failure::default);
    let path = root.join(entry.key.split("::").next().unwrap_or_default());
    let source = input::read(&path, MAX_SOURCE_MEBIBYTES).map(text::decode).unwrap_or_default();
    let other = told.iter().find(|failure| !explains(entry, failure, &source))?;
    if let Some((recorded, line)) = entry.value("assertion").zip(other_assertion(entry, other, &source)) {
        let line = crate::secrets::redactor().redact(&line, Material::Source);
        return Some(format!("{id} is quarantined for {recorded}, but failed at `{line}`"));
    }
    let recorded = entry.value("error signature").unwrap_or("no recorded signature");
    Some(format!("{id} is quarantined for `{recorded}`, but failed with `{}`", exact_signature(other)))
}

//! Makes a first run out of reports that were written elsewhere.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use redress_core::evidence::{Context, History};
use redress_core::experiment::{Code, Experiment, Purpose, Run, Selection};
use redress_core::outcome::TestId;
use redress_core::pattern;
use redress_core::redact::Redactor;
use redress_core::reports::{Record, Status};

use super::Lab;
use super::transcript::Transcript;
use crate::context;
use crate::git::Snapshot;
use crate::runners::{Files, Handle, Report, reported};

/// Equal for the ids that a report and a live run give one test.
pub(super) fn likeness(id: &str) -> String {
    pattern!(r"^\[[^\]]*\] [›>] | [›>] | ")
        .replace_all(id, " ")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

impl Lab<'_> {
    /// Takes the records that are this suite's. `None` if there are none.
    pub fn adopt(&mut self, records: &mut Vec<Record>, redactor: &mut Redactor) -> Option<Run> {
        let (files, near) = (&self.project.files, self.project.folder.to_string_lossy());
        let (mut reports, took) = (Vec::new(), duration_of(records));
        records.retain(|record| {
            let found = reported::handle(record, files, &near);
            let is_here = found.path.is_empty() || Path::new(&found.path).starts_with(&self.project.folder);
            let handle = self.runner.locate(record, found).filter(|_| is_here);
            handle.map(|handle| reports.push(reported::report(record, handle, files))).is_none()
        });
        // Playwright's ids are exact, and differ only by project.
        if self.suite.runner != "playwright" {
            self.aliases = reports
                .iter()
                .map(|report| (likeness(&report.handle.id), report.handle.id.clone()))
                .collect();
        }
        let run = first_run(reports, took, &self.project.checkout, &mut self.handles, redactor);
        self.failing = run.failures().map(|result| (result.id.clone(), result.clone())).collect();
        self.suite.is_from_reports = true;
        (!run.results.is_empty()).then_some(run)
    }
}

/// The run and its context, for records that no runner here will run again.
pub fn adopt_unrun(
    root: &Path,
    snapshot: &Snapshot,
    records: &[Record],
    redactor: &mut Redactor,
) -> (Run, Context) {
    let files = Files::new(root, &snapshot.files);
    let reports =
        records.iter().map(|record| reported::report(record, reported::handle(record, &files, ""), &files));
    let run = first_run(reports.collect(), duration_of(records), root, &mut HashMap::new(), redactor);
    let context = context::gather(root, snapshot, &run, redactor);
    (run, context)
}

fn duration_of(records: &[Record]) -> Duration {
    Duration::try_from_secs_f64(records.iter().filter_map(|record| record.seconds).sum()).unwrap_or_default()
}

fn first_run(
    reports: Vec<Report>,
    took: Duration,
    root: &Path,
    handles: &mut HashMap<TestId, Handle>,
    redactor: &mut Redactor,
) -> Run {
    let mut transcript = Transcript::new(
        &Experiment { purpose: Purpose::FirstRun, code: Code::Checkout, tests: Selection::All },
        root,
    );
    // Shards and a matrix repeat a test, and any failure among them counts.
    reports.into_iter().for_each(|report| transcript.keep(report));
    transcript.finish(&HashMap::new(), handles, redactor, took)
}

/// How each test of earlier runs fared.
#[derive(Default)]
pub struct Past {
    /// By the likeness of a test's own name.
    tests: HashMap<String, Vec<(String, History)>>,
}

impl Past {
    pub fn add_run(&mut self, records: &[Record], date: Option<&str>) {
        for record in records.iter().filter(|record| record.status != Status::Skipped) {
            let namesakes = self.tests.entry(last_word(&record.id)).or_default();
            let id = likeness(&record.id);
            let position = namesakes.iter().position(|(other, _)| *other == id).unwrap_or(namesakes.len());
            namesakes.resize(namesakes.len().max(position + 1), (id, History::default()));
            let history = &mut namesakes[position].1;
            history.runs += 1;
            history.flaky += usize::from(record.status == Status::Flaky);
            if record.status == Status::Failed {
                history.failures += 1;
                history.first_failed =
                    history.first_failed.take().into_iter().chain(date.map(str::to_owned)).min();
            }
        }
    }

    /// A report's id may have a longer path than ours, or none.
    pub fn of(&self, first: &Run) -> BTreeMap<TestId, History> {
        let history = |test: &TestId| {
            let (id, is_rust) = (likeness(&test.0), test.0.contains(".rs::"));
            let fits = |(other, _): &&(String, History)| {
                other.ends_with(&format!("/{id}"))
                    || id.ends_with(&format!(" {other}"))
                    || *other == id
                    || is_rust
                        && other
                            .split_once(' ')
                            .is_some_and(|(_, name)| id.ends_with(&format!(".rs::{name}")))
            };
            let merge = |all: History, (_, one): &(String, History)| History {
                runs: all.runs + one.runs,
                failures: all.failures + one.failures,
                flaky: all.flaky + one.flaky,
                first_failed: all.first_failed.into_iter().chain(one.first_failed.clone()).min(),
            };
            Some(self.tests.get(&last_word(&test.0))?.iter().filter(fits).fold(History::default(), merge))
                .filter(|history| history.runs > 0)
        };
        first.failures().filter_map(|result| Some((result.id.clone(), history(&result.id)?))).collect()
    }
}

fn last_word(id: &str) -> String {
    id.trim_end().rsplit([' ', '/', ':']).next().unwrap_or_default().to_owned()
}

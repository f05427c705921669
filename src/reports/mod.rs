//! Reads test reports, counts their tests and clusters their failures, all redacted.

pub mod wholeness;

use std::path::PathBuf;

use anyhow::Result;
use redress_core::paths::{self, Language};
use redress_core::redact::{MAX_REDACTED_BYTES, Material, Redactor};
use redress_core::reports::{self, Heading, Passes, Problem, Record, Summary, Totals};
use redress_core::text::clip_middle;
use redress_run::report_files::{self, Collector, Unreadable};

use crate::secrets;

const MAX_TEXT_BYTES: usize = 32 << 10;

/// What the reports hold, redacted.
pub struct Results {
    pub totals: Totals,
    pub clusters: Vec<Cluster>,
    pub flaky: Vec<String>,
    /// Each file that was read, and what it says of itself.
    pub files: Vec<(String, Heading)>,
    pub unreadable: Vec<Unreadable>,
    /// Every test, if they were asked for.
    pub records: Option<Vec<Record>>,
}

pub struct Cluster {
    pub signature: String,
    pub tests: Vec<String>,
    pub example: Problem,
}

#[derive(Default)]
struct Tally {
    kept: Summary,
    current: Summary,
    files: Vec<(String, Heading)>,
    records: Option<Vec<Record>>,
}

impl Collector for Tally {
    fn passes(&self) -> Passes {
        if self.records.is_some() { Passes::Named } else { Passes::Counted }
    }

    fn add(&mut self, record: Record) {
        self.current.add(&record);
        if let Some(records) = &mut self.records {
            records.push(record);
        }
    }

    fn keep(&mut self, name: &str, heading: Heading) {
        self.kept.merge(std::mem::take(&mut self.current));
        self.files.push((name.to_owned(), heading));
    }

    fn discard(&mut self) {
        self.current = Summary::default();
        self.records.iter_mut().for_each(|records| records.truncate(self.kept.totals.tests()));
    }
}

pub fn read(places: &[PathBuf], keeps_every_test: bool) -> Result<Results> {
    let mut tally = Tally { records: keeps_every_test.then(Vec::new), ..Tally::default() };
    let mut unreadable = report_files::read(places, &mut tally)?;
    let redactor = &mut secrets::redactor();
    let clusters = tally.kept.take_clusters().into_iter().map(|cluster| {
        let example = redact_problem(cluster.example, redactor);
        Cluster {
            signature: reports::signature(&example),
            tests: redactor.redact_names(cluster.tests),
            example,
        }
    });
    let clusters = clusters.collect();
    tally.kept.flaky.sort();
    unreadable.iter_mut().for_each(|file| file.cause = redactor.redact(&file.cause, Material::Output));
    Ok(Results {
        totals: tally.kept.totals,
        clusters,
        flaky: redactor.redact_names(tally.kept.flaky),
        files: tally.files,
        unreadable,
        records: tally
            .records
            .map(|records| records.into_iter().map(|record| redact_record(record, redactor)).collect()),
    })
}

/// As the ledger would name it. The path is empty if the report has none.
pub fn key_of(record: &Record) -> String {
    let is_path = |text: &&String| matches!(paths::language(text), Language::JavaScript | Language::Python);
    let path = [&record.file, &record.group].into_iter().find(is_path).map_or("", String::as_str);
    format!("{path}::{}", record.id.split_once("::").map_or(record.name.as_str(), |(_, name)| name))
}

fn redact_text(text: &str, redactor: &mut Redactor) -> String {
    if text.is_empty() {
        String::new()
    } else {
        let ends = clip_middle(text, MAX_REDACTED_BYTES);
        clip_middle(&redactor.redact(&ends, Material::Output), MAX_TEXT_BYTES)
    }
}

fn redact_problem(problem: Problem, redactor: &mut Redactor) -> Problem {
    let (message, trace) = (redact_text(&problem.message, redactor), redact_text(&problem.trace, redactor));
    // Apart from its key a value cannot be recognised, so it goes if the message shows it to be private.
    let is_private =
        redress_core::redact::has_placeholder(&message) || redress_core::redact::has_placeholder(&trace);
    let values = problem.values.filter(|_| !is_private);
    let values =
        values.map(|(expected, actual)| (redact_text(&expected, redactor), redact_text(&actual, redactor)));
    let also = problem.also.into_iter().map(|it| redact_problem(it, redactor)).collect();
    Problem { kind: redact_text(&problem.kind, redactor), message, trace, values, also }
}

fn redact_record(mut record: Record, redactor: &mut Redactor) -> Record {
    let names = [&mut record.id, &mut record.name, &mut record.group, &mut record.file, &mut record.project];
    redactor.redact_each(names.into_iter().chain(&mut record.attachments), Material::TestName);
    record.output = redact_text(&record.output, redactor);
    for attempt in &mut record.attempts {
        attempt.problem = attempt.problem.take().map(|problem| redact_problem(problem, redactor));
    }
    record
}

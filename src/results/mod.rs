//! The results job: read test reports, count them, and cluster their failures.

mod ctrf;
mod json;
mod junit;
mod text;

use std::path::PathBuf;

use anyhow::Result;
pub use json::schema;
use redress_core::redact::{MAX_REDACTED_BYTES, Material, Redactor};
use redress_core::reports::{self, Heading, Passes, Problem, Record, Summary, Totals};
use redress_core::text::clip_middle;
use redress_run::report_files::{self, Collector, Unreadable};

use crate::arguments::ResultsArguments;
use crate::commands::CommandOutcome;
use crate::secrets;

const MAX_TEXT_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// One JSON document; see `redress schema results`
    Json,
    /// Every test, in the Common Test Report Format
    Ctrf,
    /// Every test, as JUnit XML
    Junit,
}

/// What the reports hold, redacted.
pub struct Results {
    pub totals: Totals,
    pub clusters: Vec<Cluster>,
    pub flaky: Vec<String>,
    /// Each file that was read, and its format.
    pub files: Vec<(String, &'static str)>,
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
    files: Vec<(String, &'static str)>,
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
        self.files.push((name.to_owned(), heading.format));
    }

    fn discard(&mut self) {
        self.current = Summary::default();
        self.records.iter_mut().for_each(|records| records.truncate(self.kept.totals.tests()));
    }
}

pub fn run(arguments: &ResultsArguments) -> Result<CommandOutcome> {
    let results =
        read(&arguments.places, arguments.all || matches!(arguments.format, Format::Ctrf | Format::Junit))?;
    let is_empty = results.totals.tests() == 0 && results.unreadable.is_empty();
    Ok(CommandOutcome {
        output: if results.files.is_empty() { String::new() } else { render(&results, arguments.format)? },
        warnings: is_empty
            .then(|| "the reports hold no tests, which is not a pass".to_owned())
            .into_iter()
            .collect(),
        errors: results.unreadable.iter().map(ToString::to_string).collect(),
        has_failed: false,
    })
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

pub fn render(results: &Results, format: Format) -> Result<String> {
    match format {
        Format::Text => Ok(text::render(results)),
        Format::Json => json::render(results),
        Format::Ctrf => ctrf::render(&with_unreadable_as_failures(results)),
        Format::Junit => Ok(junit::render(&with_unreadable_as_failures(results))),
    }
}

/// These formats have no other way to say that a report is missing, and must not look green without it.
fn with_unreadable_as_failures(results: &Results) -> Vec<std::borrow::Cow<'_, Record>> {
    let failure =
        |file: &Unreadable| Record::outside(&file.name, Problem::new("UnreadableReport", &file.cause, ""));
    let records = results.records.iter().flatten().map(std::borrow::Cow::Borrowed);
    records.chain(results.unreadable.iter().map(failure).map(std::borrow::Cow::Owned)).collect()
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
    Problem { kind: redact_text(&problem.kind, redactor), message, trace, values }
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

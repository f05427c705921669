//! The results job: show what test reports hold, or convert them.

mod ctrf;
mod json;
mod junit;
mod text;

use std::path::PathBuf;

use anyhow::Result;
pub use json::schema;
use redress_core::reports::{Problem, Record};
use redress_run::report_files::Unreadable;

use crate::output::CommandOutcome;
use crate::reports::{self, Results};

#[derive(clap::Args)]
pub struct Arguments {
    /// Reports in any format, folders, patterns or archives of them, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    pub places: Vec<PathBuf>,
    /// List every test, the passing ones too
    #[arg(long)]
    pub all: bool,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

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

pub fn run(arguments: &Arguments) -> Result<CommandOutcome> {
    let results = reports::read(
        &arguments.places,
        arguments.all || matches!(arguments.format, Format::Ctrf | Format::Junit),
    )?;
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

fn render(results: &Results, format: Format) -> Result<String> {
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

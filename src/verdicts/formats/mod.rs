//! The formats of a triage's result, one file each.

pub mod comment;
pub mod json;
mod markdown;
mod notes;
mod page;
mod text;
pub mod words;

use std::path::Path;

use anyhow::Result;
pub use markdown::{Fix, report as report_with_fixes};
use redress_core::text::plain;
pub use words::summary;

use super::report::{Plan, Report};
use crate::output::notes::{github, sarif_of_run};
use crate::output::{console, inert};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// One JSON document; see `redress schema triage`
    Json,
    /// The text, the JSON between markers, and a result line, for dispatchers
    Classifier,
    /// A Markdown failure classification report
    Report,
    /// The pull-request comment, without posting it
    Comment,
    /// One page that needs no network
    Html,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations and a step summary, for GitHub Actions
    Github,
}

/// How a triage's result is shown.
#[derive(clap::Args, Clone, Default)]
pub struct Showing {
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Put screenshots into the HTML page. They cannot be redacted, so by default they are only linked
    #[arg(long)]
    pub screenshots: bool,
}

/// `root` is the repository's, where screenshots are kept.
pub fn report(report: &Report, showing: &Showing, root: &Path) -> Result<String> {
    Ok(match showing.format {
        Format::Comment => comment::body(report, &comment::Setting::default()),
        Format::Html => page::render(report, showing.screenshots.then_some(root))?,
        Format::Sarif => sarif_of_run(&notes::of(report, report.findings.iter()), report.is_complete())?,
        Format::Github => {
            console::add_to_step_summary(&comment::summary(report));
            let leads = report.by_cause().into_iter().map(|group| group[0]);
            github(&notes::of(report, leads)) + &inert(&summary(report)) + "\n"
        }
        Format::Text => text::report(report),
        Format::Json => json::report(report)?,
        Format::Report => markdown::report(report, &[]),
        Format::Classifier => format!(
            "{}\n<!-- AI_CLASSIFIER_JSON_BEGIN -->\n{}<!-- AI_CLASSIFIER_JSON_END -->\n<<<AI_REVIEW_RESULT:{}>>>\n",
            plain(&text::report(report)),
            json::report(report)?,
            match (report.findings.is_empty(), report.is_complete()) {
                (false, _) => "CLASSIFIED",
                (true, true) => "NO_ACTION",
                (true, false) => "INCOMPLETE",
            }
        ),
    })
}

pub fn plan(plan: &Plan, format: Format) -> Result<String> {
    if format == Format::Json { json::plan(plan) } else { Ok(text::plan(plan)) }
}

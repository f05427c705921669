//! The reports that a triage was given: this run's, and those of earlier ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use redress_core::redact::{Material, Redactor};
use redress_core::reports::{Heading, Record, Status};
use redress_core::text::count;
use redress_run::executor::ReportHistory;
use redress_run::git::Repository;
use redress_run::report_files::{self, Unreadable};
use redress_run::runners::{Records, without_parents};

use super::Options;
use crate::reports::wholeness::Delivery;
use crate::verdicts::report::{Report, SuiteSummary};

#[derive(Default)]
pub struct Reported {
    /// The tests that no suite has taken yet. `None` without `--results`.
    pub records: Option<Vec<Record>>,
    pub history: ReportHistory,
    files: Vec<(String, Heading)>,
    unreadable: Vec<Unreadable>,
    unreadable_history: Vec<Unreadable>,
    /// Holds the traces and pictures of the failed tests.
    exhibits: Option<tempfile::TempDir>,
}

impl Reported {
    pub fn read(options: &Options) -> Result<Self> {
        let mut reported = Self::default();
        if !options.results.is_empty() {
            let exhibits =
                reported.exhibits.insert(tempfile::tempdir().context("cannot make a temporary folder")?);
            let mut records = Records::with_exhibits_in(exhibits.path());
            reported.unreadable = report_files::read(&options.results, &mut records)?;
            if records.kept.is_empty() && !reported.unreadable.is_empty() {
                bail!(reported.unreadable.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
            }
            ensure!(
                records.kept.iter().any(|record| record.status != Status::Skipped),
                "no test ran in the reports, which is not a pass"
            );
            without_parents(&mut records.kept, |_| false);
            (reported.records, reported.files) = (Some(records.kept), records.files);
        }
        options.history.iter().try_for_each(|folder| reported.read_history(folder))?;
        Ok(reported)
    }

    fn read_history(&mut self, folder: &Path) -> Result<()> {
        let entries = std::fs::read_dir(folder)
            .with_context(|| format!("cannot list the history in {}", folder.display()))?;
        let mut runs: Vec<PathBuf> = entries
            .flatten()
            .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
            .map(|entry| entry.path())
            .collect();
        runs.sort();
        for run in runs {
            let mut records = Records::default();
            self.unreadable_history.extend(report_files::read(std::slice::from_ref(&run), &mut records)?);
            let saved = || {
                Some(
                    jiff::Timestamp::try_from(run.metadata().ok()?.modified().ok()?)
                        .ok()?
                        .strftime("%Y-%m-%d")
                        .to_string(),
                )
            };
            self.history.add_run(&records.kept, records.date.or_else(saved).as_deref());
        }
        Ok(())
    }

    pub fn started(&self) -> Option<String> {
        self.files.iter().find_map(|(_, heading)| heading.started.clone())
    }

    /// Why the reports may not tell all about the code as it is.
    pub fn gap(&self, options: &Options, repository: &Repository) -> Result<Option<String>> {
        let Some(records) = &self.records else { return Ok(None) };
        let advice = "Run the suite to its end, or triage without --results";
        Delivery { places: &options.results, files: &self.files, records, expected: None, advice }
            .gap(repository.root())
    }

    /// Tells the report what could not be read, and what passed only on a retry.
    pub fn describe(&self, report: &mut Report, redactor: &mut Redactor) {
        let mut told = |file: &Unreadable| redactor.redact(&file.to_string(), Material::Output);
        for file in &self.unreadable {
            report.suites.push(SuiteSummary {
                runner: "reports".to_owned(),
                incomplete: Some(told(file)),
                ..SuiteSummary::default()
            });
            report.has_unreadable_input = true;
        }
        report.warnings.extend(
            self.unreadable_history.iter().map(|file| format!("Left out of the history: {}.", told(file))),
        );
        let flaky = self.records.iter().flatten().filter(|record| record.status == Status::Flaky).count();
        if flaky > 0 {
            report.warnings.push(format!(
                "{} passed only on a retry, which `redress results` lists.",
                count(flaky, "test")
            ));
        }
    }
}

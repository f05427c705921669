//! Reads a saved run back as a report.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use redress_core::change::Change;
use redress_core::evidence::Evidence;
use redress_core::finding::Finding;
use redress_run::git::Repository;
use redress_run::record;

use super::formats;
use crate::verdicts::report::{Report, Scope};

/// `run` is a run's folder, id or JSON. Without one, the latest that has any results.
pub fn load(folder: &Path, run: Option<&Path>) -> Result<Report> {
    match run.filter(|run| run.is_file()) {
        Some(file) => formats::json::read(file),
        None => Ok(find(folder, run)?.1),
    }
}

/// With the change that it was about, which a run's JSON does not hold.
pub fn load_with_change(folder: &Path, run: Option<&Path>) -> Result<(Report, Change)> {
    ensure!(!run.is_some_and(Path::is_file), "a run's JSON lacks the diff. Name the run by its id or folder");
    let (run, mut report) = find(folder, run)?;
    let recorded = record::read_evidence(&run)?;
    // Signs are not stored, and they limit what a model may decide.
    let judged = recorded.suites.iter().flat_map(|(evidence, _)| redress_core::judge(evidence));
    let signs: HashMap<_, _> = judged.map(|it| ((it.test, it.signature), it.signs)).collect();
    for finding in &mut report.findings {
        finding.signs =
            signs.get(&(finding.test.clone(), finding.signature.clone())).cloned().unwrap_or_default();
    }
    Ok((report, recorded.change))
}

fn find(folder: &Path, run: Option<&Path>) -> Result<(PathBuf, Report)> {
    if let Some(run) = run.filter(|run| record::is_run(run)) {
        return Ok((run.to_owned(), read(run)?));
    }
    let runs = saved_runs(folder)?;
    if let Some(id) = run {
        let found =
            runs.into_iter().find(|run| run.file_name() == Some(id.as_os_str())).with_context(|| {
                format!("there is no saved run `{}`. See `redress render --list`", id.display())
            })?;
        return read(&found).map(|report| (found, report));
    }
    for run in runs.into_iter().rev() {
        let report = read(&run)?;
        if report.not_run.is_some() || report.suites.iter().any(|suite| suite.passed + suite.failed > 0) {
            return Ok((run, report));
        }
    }
    anyhow::bail!("there is no saved run in this repository. Run `redress triage` first")
}

pub fn list(folder: &Path) -> Result<String> {
    let line = |run: &PathBuf| {
        let summary =
            read(run).map_or_else(|_| "cannot be read".to_owned(), |report| formats::summary(&report));
        format!("{}  {summary}\n", run.file_name().unwrap_or_default().display())
    };
    Ok(saved_runs(folder)?.iter().map(line).collect())
}

fn saved_runs(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(record::list(Repository::discover(folder)?.root()))
}

/// A run that was stopped has no report, so its evidence is judged as far as it goes.
fn read(run: &Path) -> Result<Report> {
    if let Some(report) = record::read_report(run)? {
        return Ok(report);
    }
    let recorded = record::read_evidence(run)?;
    let mut report =
        Report { started: recorded.started, scope: Scope::of(&recorded.change), ..Report::default() };
    report
        .warnings
        .push("This run did not finish. These are the verdicts on what it had recorded.".to_owned());
    for (evidence, commands) in &recorded.suites {
        report.millis += evidence.runs.iter().map(|run| run.millis).sum::<u64>();
        let complete = |it: &mut Finding| it.reproduce = commands.get(&it.test).cloned().unwrap_or_default();
        if evidence.suite.is_draft {
            add_draft(&mut report, evidence, complete);
        } else {
            report.add_suite(evidence, complete);
        }
    }
    Ok(report)
}

/// A repair's edits were never written, so its later evidence counts only for failures that the user's files have too.
fn add_draft(report: &mut Report, evidence: &Evidence, complete: impl Fn(&mut Finding)) {
    for mut finding in redress_core::judge(evidence) {
        let is_same = |it: &&mut Finding| it.test == finding.test && it.signature == finding.signature;
        if let Some(known) =
            report.findings.iter_mut().find(is_same).filter(|it| it.runs.len() < finding.runs.len())
        {
            complete(&mut finding);
            *known = finding;
        }
    }
}

//! Puts the shards of a triage or an audit together again.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use redress_core::finding::{Confidence, Finding, Verdict};
use redress_core::shard::Shard;
use serde_json::Value;

use super::triage::{self, Gate};
use crate::jobs::audit;
use crate::output;
use crate::output::CommandOutcome;
use crate::verdicts::formats::{self, Showing, json};
use crate::verdicts::report::Report;

#[derive(clap::Args)]
pub struct Arguments {
    /// What each shard printed with `--format json`
    #[arg(required = true, value_name = "RUN.json")]
    pub runs: Vec<PathBuf>,
    /// As for the job itself: `--gate` or `--gate=all` for a triage, `--gate=P0` for an audit
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "in-scope")]
    pub gate: Option<String>,
    /// Any that the job itself has
    #[arg(long, default_value = "json")]
    pub format: String,
}

pub fn run(arguments: &Arguments) -> Result<CommandOutcome> {
    let parts = in_order(&arguments.runs)?;
    if parts[0].1["risks"].is_array() {
        let gate = arguments.gate.as_deref().map(|name| choice("--gate", name)).transpose()?;
        return audit::merge(
            read_each(parts, |it| Ok(serde_json::from_value(it)?))?,
            choice("--format", &arguments.format)?,
            gate,
        );
    }
    let gate: Option<Gate> = arguments.gate.as_deref().map(|name| choice("--gate", name)).transpose()?;
    let showing = Showing { format: choice("--format", &arguments.format)?, screenshots: false };
    let report = merge(read_each(parts, json::report_of)?);
    Ok(triage::outcome(&report, formats::report(&report, &showing, ".".as_ref())?, gate))
}

fn choice<T: ValueEnum>(flag: &str, name: &str) -> Result<T> {
    let names: Vec<String> = T::value_variants()
        .iter()
        .filter_map(|it| Some(it.to_possible_value()?.get_name().to_owned()))
        .collect();
    T::from_str(name, true).ok().with_context(|| format!("for these runs, {flag} takes {}", names.join(", ")))
}

fn read_each<T>(parts: Vec<(&PathBuf, Value)>, read: impl Fn(Value) -> Result<T>) -> Result<Vec<T>> {
    parts
        .into_iter()
        .map(|(file, part)| read(part).with_context(|| format!("cannot use {}", file.display())))
        .collect()
}

/// Every shard of one run, each once.
fn in_order(files: &[PathBuf]) -> Result<Vec<(&PathBuf, Value)>> {
    let (mut parts, mut count) = (BTreeMap::<usize, (&PathBuf, Value)>::new(), 0);
    for file in files {
        let (part, name) = (output::decode(file, json::SCHEMA_VERSION)?, file.display());
        let shard: Shard = serde_json::from_value(part["shard"].clone())
            .ok()
            .with_context(|| format!("{name} is not a shard. Run the job with --shard I/N"))?;
        if let Some((other, first)) = parts.values().next() {
            let is_alike =
                ["mode", "base", "head", "changed_files", "scope"].iter().all(|key| part[key] == first[key]);
            ensure!(
                is_alike && shard.count == count,
                "{name} and {} are shards of different runs",
                other.display()
            );
        }
        count = shard.count;
        if let Some((other, _)) = parts.insert(shard.index, (file, part)) {
            bail!("{name} and {} are both shard {shard}", other.display());
        }
    }
    let missing: Vec<String> = (1..=count)
        .filter(|index| !parts.contains_key(index))
        .map(|index| Shard { index, count }.to_string())
        .collect();
    ensure!(missing.is_empty(), "no result is a pass, and these shards are missing: {}", missing.join(", "));
    Ok(parts.into_values().collect())
}

fn merge(mut parts: Vec<Report>) -> Report {
    let key = |it: &Finding| (it.runner.clone(), it.at.path.clone(), it.test.clone());
    let failures: Vec<Option<HashSet<_>>> = parts
        .iter()
        .map(|it| it.is_complete().then(|| it.findings.iter().chain(&it.deferred).map(key).collect()))
        .collect();
    let (mut findings, mut deferred) = (Vec::new(), Vec::new());
    for (index, part) in parts.iter_mut().enumerate() {
        for finding in part.findings.iter_mut().chain(&mut part.deferred) {
            // A cause's number means nothing outside its shard, but a culprit does.
            let subject = finding
                .culprit
                .as_ref()
                .map(|it| format!("{}:{}", it.path, it.start_line))
                .or(finding.polluter.as_ref().map(ToString::to_string));
            finding.cause = format!(
                "{:?} {:?} {} {}",
                finding.verdict,
                finding.confidence,
                finding.in_scope,
                subject.unwrap_or(format!("{index} {}", finding.cause))
                    + finding.question.as_ref().map_or("", |it| &it.id)
            );
        }
        findings.append(&mut part.findings);
        deferred.append(&mut part.deferred);
    }
    let mut seen = HashSet::new();
    findings.retain(|it| seen.insert(key(it)));
    for orphan in deferred.into_iter().filter(|it| seen.insert(key(it))) {
        let passed_elsewhere = failures.iter().flatten().any(|failed| !failed.contains(&key(&orphan)));
        findings.push(unowned(orphan, passed_elsewhere));
    }
    let mut whole = parts.into_iter().reduce(add_counts).unwrap_or_default();
    (whole.findings, whole.shard) = (findings, None);
    whole.sort();
    whole
}

/// A failure that the shard it belongs to did not see.
fn unowned(finding: Finding, passed_elsewhere: bool) -> Finding {
    let missing_evidence =
        Some("A triage on one machine: the shard that this failure belongs to did not see it.".to_owned());
    let finding = Finding {
        confidence: Confidence::Low,
        missing_evidence,
        cause: format!("unowned {}", finding.cause),
        ..finding
    };
    if !passed_elsewhere {
        return finding;
    }
    let rationale =
        "It failed in one shard's run of the suite and not in another's, on the same code.".to_owned();
    Finding {
        verdict: Verdict::Flaky,
        rule: "differs-between-shards".to_owned(),
        rationale,
        culprit: None,
        excerpt: None,
        ..finding
    }
}

/// Each shard ran the whole suite, so only the experiments add up.
fn add_counts(mut whole: Report, part: Report) -> Report {
    whole.millis = whole.millis.max(part.millis);
    whole
        .warnings
        .extend(part.warnings.into_iter().filter(|it| !whole.warnings.contains(it)).collect::<Vec<_>>());
    whole
        .unproved
        .extend(part.unproved.into_iter().filter(|it| !whole.unproved.contains(it)).collect::<Vec<_>>());
    for suite in part.suites {
        match whole.suites.iter_mut().find(|it| it.name() == suite.name()) {
            Some(known) => {
                known.experiments += suite.experiments;
                (known.failed, known.passed) =
                    (known.failed.max(suite.failed), known.passed.min(suite.passed));
                known.incomplete = known.incomplete.take().or(suite.incomplete);
            }
            None => whole.suites.push(suite),
        }
    }
    whole
}

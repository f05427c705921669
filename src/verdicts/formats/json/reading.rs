//! The public JSON as a report again. It may come from a stranger's job.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use redress_core::finding::{
    Answer, Compared, Culprit, Difference, Excerpt, Finding, Observation, Opinion, Question,
};
use redress_core::outcome::{Location, TestId};
use redress_core::pattern;
use redress_core::unproved::{self, Kind};

use super::SCHEMA_VERSION;
use super::document::{Classification, Document, Suite};
use crate::output::decode;
use crate::verdicts::formats::words;
use crate::verdicts::report::{Report, Scope, SuiteSummary, VERDICTS};

/// Keeps sums and line numbers from overflowing.
const MAX_NUMBER: usize = u32::MAX as usize;

pub fn read(file: &Path) -> Result<Report> {
    report_of(decode(file, SCHEMA_VERSION)?).with_context(|| format!("cannot use {}", file.display()))
}

pub fn report_of(document: serde_json::Value) -> Result<Report> {
    ensure!(document["classifications"].is_array(), "it is not the result of a triage");
    let is_cut_short = document["complete"] == false && document["mode"] == "OBSERVED";
    let mut document: Document = serde_json::from_value(document)?;
    document.unproved.retain(|it| it.kind != Kind::IncompleteRun);
    if is_cut_short
        && unproved::shutting(&document.unproved).is_none()
        && document.suites.iter().all(|it| it.incomplete.is_none())
    {
        let incomplete = Some("the triage did not finish; see its job's log".to_owned());
        document.suites.push(Suite { runner: "triage".to_owned(), incomplete, ..Suite::default() });
    }
    ensure!(
        matches!(document.mode.as_str(), "OBSERVED" | "INFERRED"),
        "its mode is neither OBSERVED nor INFERRED, so it has no verdicts"
    );
    let findings = |all: Vec<Classification>| {
        all.into_iter().enumerate().map(finding).collect::<Result<Vec<_>, _>>().map_err(|why| anyhow!(why))
    };
    let commit = |id: Option<String>| id.filter(|id| pattern!(r"^[0-9a-f]{7,64}$").is_match(id));
    Ok(Report {
        started: document.started.unwrap_or_default(),
        millis: document.duration_ms,
        scope: Scope {
            edits_both_sides: false,
            base_label: document.base_label,
            base_commit: commit(document.base),
            head_commit: commit(document.head),
            changed_files: document.changed_files,
        },
        suites: document.suites.into_iter().map(suite).collect(),
        findings: findings(document.classifications)?,
        deferred: findings(document.deferred)?,
        warnings: document.warnings,
        unproved: document.unproved,
        has_unreadable_input: false,
        not_run: (document.mode == "INFERRED")
            .then(|| document.not_run.unwrap_or("the run does not say why".to_owned())),
        shard: document.shard.map(|text| text.parse()).transpose().map_err(|why: String| anyhow!(why))?,
    })
}

fn suite(it: Suite) -> SuiteSummary {
    let [passed, failed, skipped, experiments] =
        [it.passed, it.failed, it.skipped, it.experiments].map(|number| number.min(MAX_NUMBER));
    SuiteSummary {
        runner: it.runner,
        folder: it.folder,
        passed,
        failed,
        skipped,
        experiments,
        incomplete: it.incomplete,
    }
}

fn finding((position, mut it): (usize, Classification)) -> Result<Finding, String> {
    let verdict = |name: &str| words::named(&VERDICTS, words::verdict, name);
    Ok(Finding {
        runs: words::VERSIONS
            .iter()
            .filter_map(|(version, key, _)| Some((*version, it.runs.remove(*key)?)))
            .collect(),
        test: TestId(it.test),
        runner: it.runner,
        at: Location { path: it.path, line: it.line },
        verdict: verdict(&it.verdict)?,
        confidence: words::named(&words::CONFIDENCES, words::confidence, &it.confidence)?,
        category: words::named(&words::CATEGORIES, words::category, &it.category)?,
        in_scope: it.in_scope,
        rule: it.rule,
        signs: Vec::new(),
        is_declared: false,
        rationale: it.rationale,
        missing_evidence: it.missing_evidence,
        culprit: it.culprit.map(culprit),
        other_culprits: it.other_culprits.into_iter().map(culprit).collect(),
        polluter: it.polluter.map(TestId),
        factor: it.factor,
        fails_with: Vec::new(),
        reproduce_with: Vec::new(),
        reproduce: it.reproduce,
        observations: it
            .evidence
            .into_iter()
            .map(|it| Observation { kind: it.kind, result: it.result })
            .collect(),
        headline: it.error,
        error: it.output,
        excerpt: it.excerpt.map(|it| Excerpt {
            path: it.path,
            first_line: it.first_line.min(MAX_NUMBER),
            lines: it.lines,
        }),
        cause: if it.cause == 0 { format!("its own, {position}") } else { it.cause.to_string() },
        signature: it.signature,
        difference: it.difference.map(|it| Difference {
            of: if it.of == "element" { Compared::Element } else { Compared::Snapshot },
            lines: it.lines,
        }),
        screenshots: it.screenshots,
        opinion: it
            .opinion
            .map(|it| {
                verdict(&it.verdict).map(|verdict| Opinion {
                    advisor: it.advisor,
                    verdict,
                    reason: it.reason,
                })
            })
            .transpose()?,
        question: it.question.and_then(question),
    })
}

/// Its id becomes a file's name and part of a command.
fn question(it: super::document::Question) -> Option<Question> {
    pattern!(r"^[0-9a-f]{6}$").is_match(&it.id).then(|| Question {
        id: it.id,
        expectation: it.expectation,
        words: it.words,
        chance_meant: it.chance_meant,
        is_last_doubt: it.is_last_doubt,
        answer: it.answer.map(|it| Answer { is_meant: it.is_meant, by: it.by, is_by_agent: it.is_by_agent }),
    })
}

fn culprit(it: super::document::Culprit) -> Culprit {
    Culprit {
        path: it.path,
        start_line: it.start_line,
        end_line: it.end_line,
        proved: it.proved,
        replaced: it.replaced,
    }
}

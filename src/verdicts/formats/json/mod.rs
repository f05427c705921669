//! A report as the public JSON.

mod document;
mod reading;

use std::collections::HashMap;

use anyhow::Result;
pub use document::SCHEMA_VERSION;
use document::{
    Answer, Classification, Culprit, Difference, Document, Evidence, Excerpt, Opinion, Question, Suite,
};
pub use reading::{read, report_of};
use redress_core::finding::Finding;

use super::words;
use crate::output::{encode, schema_of};
use crate::verdicts::report::{Plan, Report, Scope, SuiteSummary};

pub fn schema() -> Result<String> {
    schema_of::<Document>()
}

pub fn report(report: &Report) -> Result<String> {
    let mut causes = HashMap::new();
    let mut classify = |finding: &Finding| {
        let next = causes.len() + 1;
        classification(
            finding.clone(),
            *causes.entry((finding.runner.clone(), finding.cause.clone())).or_insert(next),
        )
    };
    encode(&Document {
        mode: if report.not_run.is_some() { "INFERRED" } else { "OBSERVED" }.to_owned(),
        summary: words::summary(report),
        complete: report.is_complete(),
        started: Some(report.started.clone()),
        duration_ms: report.millis,
        unproved: report.all_unproved(),
        not_run: report.not_run.clone(),
        shard: report.shard.map(String::from),
        suites: report.suites.iter().map(|summary| suite(summary, None)).collect(),
        classifications: report.findings.iter().map(&mut classify).collect(),
        deferred: report.deferred.iter().map(classify).collect(),
        ..heading(&report.scope, &report.warnings)
    })
}

pub fn plan(plan: &Plan) -> Result<String> {
    encode(&Document {
        mode: "PLANNED".to_owned(),
        summary: "A dry run: nothing was run.".to_owned(),
        suites: plan.suites.iter().map(|(summary, command)| suite(summary, Some(command))).collect(),
        prompts: plan.prompts.clone(),
        ..heading(&plan.scope, &plan.warnings)
    })
}

fn heading(scope: &Scope, warnings: &[String]) -> Document {
    Document {
        schema_version: SCHEMA_VERSION,
        base: scope.base_commit.clone(),
        base_label: scope.base_label.clone(),
        head: scope.head_commit.clone(),
        changed_files: scope.changed_files,
        warnings: warnings.to_vec(),
        ..Document::default()
    }
}

fn suite(summary: &SuiteSummary, command: Option<&String>) -> Suite {
    Suite {
        runner: summary.runner.clone(),
        folder: summary.folder.clone(),
        passed: summary.passed,
        failed: summary.failed,
        skipped: summary.skipped,
        experiments: summary.experiments,
        incomplete: summary.incomplete.clone(),
        command: command.cloned(),
    }
}

fn classification(mut finding: Finding, cause: usize) -> Classification {
    let runs = words::VERSIONS
        .iter()
        .filter_map(|(version, key, _)| Some(((*key).to_owned(), finding.runs.remove(version)?)));
    Classification {
        runs: runs.collect(),
        test: finding.test.0,
        runner: finding.runner,
        path: finding.at.path,
        line: finding.at.line,
        verdict: words::verdict(finding.verdict).to_owned(),
        category: words::category(finding.category).to_owned(),
        confidence: words::confidence(finding.confidence).to_owned(),
        in_scope: finding.in_scope,
        rule: finding.rule,
        rationale: finding.rationale,
        error: finding.headline,
        culprit: finding.culprit.map(culprit),
        other_culprits: finding.other_culprits.into_iter().map(culprit).collect(),
        polluter: finding.polluter.map(|test| test.0),
        factor: finding.factor,
        missing_evidence: finding.missing_evidence,
        reproduce: finding.reproduce,
        cause,
        evidence: finding
            .observations
            .into_iter()
            .map(|it| Evidence { kind: it.kind, result: it.result })
            .collect(),
        signature: finding.signature,
        output: finding.error,
        excerpt: finding.excerpt.map(|it| Excerpt {
            path: it.path,
            first_line: it.first_line,
            lines: it.lines,
        }),
        difference: finding
            .difference
            .map(|it| Difference { of: words::compared(it.of).0.to_lowercase(), lines: it.lines }),
        screenshots: finding.screenshots,
        opinion: finding.opinion.map(|it| Opinion {
            advisor: it.advisor,
            verdict: words::verdict(it.verdict).to_owned(),
            reason: it.reason,
        }),
        question: finding.question.map(|it| Question {
            id: it.id,
            expectation: it.expectation,
            words: it.words,
            chance_meant: it.chance_meant,
            is_last_doubt: it.is_last_doubt,
            answer: it.answer.map(|it| Answer {
                is_meant: it.is_meant,
                by: it.by,
                is_by_agent: it.is_by_agent,
            }),
        }),
    }
}

fn culprit(it: redress_core::finding::Culprit) -> Culprit {
    Culprit {
        path: it.path,
        start_line: it.start_line,
        end_line: it.end_line,
        proved: it.proved,
        replaced: it.replaced,
    }
}

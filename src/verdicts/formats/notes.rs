//! Verdicts as notes on the lines that they are about.

use redress_core::finding::{Finding, Verdict};

use super::words;
use crate::output::notes::{Level, Note, Rule};
use crate::verdicts::report::Report;

/// Where there is no file to point at, as for a failed set-up.
const NOWHERE: &str = ".";

/// It gives no advice, since it also heads the verdicts that are only a question.
fn meaning(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::ApplicationBug => "The application broke",
        Verdict::TestBug => "The test is outdated or miswritten",
        Verdict::Flaky => "The same code both passes and fails",
        Verdict::Environment => "The machine lacks something",
    }
}

pub fn of<'r>(report: &Report, findings: impl Iterator<Item = &'r Finding>) -> Vec<Note> {
    let note = |finding: &Finding| {
        let culprit = finding.culprit.as_ref().filter(|_| finding.verdict == Verdict::ApplicationBug);
        let (path, line) =
            culprit.map_or((&finding.at.path, finding.at.line), |it| (&it.path, it.start_line));
        let (confidence, question) =
            (words::confidence(finding.confidence), finding.missing_evidence.as_deref().unwrap_or_default());
        let message = format!(
            "{} ({confidence} confidence, {}): {} {question}",
            finding.test,
            words::scope(finding),
            finding.rationale
        );
        Note {
            rule: Rule { name: words::verdict(finding.verdict), description: meaning(finding.verdict) },
            level: match finding.verdict {
                _ if !finding.in_scope => Level::Note,
                Verdict::ApplicationBug if report.not_run.is_none() => Level::Error,
                _ => Level::Warning,
            },
            message: message.trim_end().to_owned(),
            path: if path.is_empty() { NOWHERE } else { path }.to_owned(),
            line,
            chain: culprit
                .map(|it| vec![finding.at.to_string(), format!("{}:{}", it.path, it.start_line)])
                .unwrap_or_default(),
        }
    };
    findings.map(note).collect()
}

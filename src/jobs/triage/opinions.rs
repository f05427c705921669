//! Asks the advisor about verdicts below `high`. It can turn an open question's lean, and nothing else.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use redress_core::change::{Change, Side};
use redress_core::code::{declarers, outline};
use redress_core::finding::{Confidence, Finding, Opinion, Verdict};
use redress_core::redact::{Material, Redactor};
use redress_core::text::{clip, one_line};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::advisor::{self, Advisor, InvalidAnswer};
use crate::engine::Progress;
use crate::verdicts::formats::words;
use crate::verdicts::report::Report;

const MAX_QUESTIONS: usize = 10;
const MAX_REASON: usize = 280;
/// A shorter quotation could be found anywhere.
const MIN_QUOTE: usize = 12;
const TASK: &str = "A test fails after a change. Say whether the change broke the application (APPLICATION_BUG), or meant to alter this very behaviour \
    and left the test outdated (TEST_BUG). Hiding a real bug is the worst error: say TEST_BUG only if the_changes_own_words show that this was meant.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    verdict: Lean,
    /// One sentence.
    reason: String,
    /// For TEST_BUG, the passage of the_changes_own_words that shows it, copied exactly.
    #[serde(default)]
    quote: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Lean {
    ApplicationBug,
    TestBug,
}

pub struct Consultation<'c> {
    pub advisor: &'c Advisor,
    pub change: &'c Change,
    pub root: &'c Path,
    pub redactor: &'c mut Redactor,
}

impl Consultation<'_> {
    /// One finding of each cause, the least certain first.
    fn questions<'r>(&self, report: &'r Report) -> Vec<&'r Finding> {
        let is_open = |it: &&Finding| {
            it.confidence < Confidence::High && it.verdict <= Verdict::TestBug && !it.is_declared
        };
        let mut leads: Vec<&Finding> =
            report.by_cause().into_iter().map(|group| group[0]).filter(is_open).collect();
        leads.sort_by_key(|it| (!it.in_scope, it.confidence));
        leads.into_iter().take(MAX_QUESTIONS).collect()
    }

    fn own_words(&self) -> String {
        let documented = self.change.hunks_on(Side::Docs).map(|hunk| self.change.new_lines(hunk).join("\n"));
        self.change
            .statements
            .iter()
            .map(|it| it.text.clone())
            .chain(documented)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    fn prompt(&mut self, finding: &Finding) -> String {
        // A link could lead to any file of this machine.
        let file = self.root.join(&finding.at.path).canonicalize().ok().filter(|it| {
            it.starts_with(self.root) && !redress_core::paths::holds_credentials(&it.to_string_lossy())
        });
        let text = file
            .and_then(|file| crate::input::read(&file, 1).ok())
            .map(redress_core::text::decode)
            .unwrap_or_default();
        let text = self.redactor.redact(&text, Material::Source);
        let lines: Vec<&str> = text.lines().collect();
        let start = (0..finding.at.line.min(lines.len()))
            .rev()
            .find(|at| declarers::may_start_a_test(lines[*at]))
            .unwrap_or(finding.at.line.saturating_sub(1).min(lines.len()));
        let test = format!("{}\n{}", finding.test, lines[outline::block(&lines, start)].join("\n"));
        let hunk: Vec<String> = words::frame(finding)
            .iter()
            .filter(|_| finding.culprit.is_some())
            .map(ToString::to_string)
            .collect();
        let failure = if finding.error.is_empty() { &finding.signature } else { &finding.error };
        advisor::prompt::<Answer>(
            TASK,
            &[
                ("failure", failure),
                ("test", &test),
                ("culprit_hunk", &hunk.join("\n")),
                ("the_changes_own_words", &self.own_words()),
            ],
        )
    }

    /// What would be sent about these findings.
    pub fn rehearse(&mut self, report: &Report) -> Vec<String> {
        let advisor = self.advisor;
        self.questions(report).into_iter().map(|finding| advisor.rehearse(&self.prompt(finding))).collect()
    }

    pub fn hold(&mut self, report: &mut Report, progress: &mut Progress, deadline: Instant) -> Result<()> {
        let (mut answers, mut warnings, name) = (HashMap::new(), Vec::new(), self.advisor.name());
        for finding in self.questions(report) {
            progress.begin(&name, "asking the advisor about a verdict below high");
            let prompt = self.prompt(finding);
            match self.advisor.ask::<Answer>(&prompt, deadline) {
                Ok(answer) => _ = answers.insert((finding.runner.clone(), finding.cause.clone()), answer),
                Err(error) => {
                    redress_run::interrupt::check()?;
                    let why =
                        clip(&self.redactor.redact(&format!("{error:#}"), Material::Output), MAX_REASON);
                    warnings.push(format!(
                        "The advisor ({name}) was of no help, and the verdict without it stands: {}",
                        why.trim_end()
                    ));
                    if !error.is::<InvalidAnswer>() {
                        break;
                    }
                }
            }
        }
        warnings.dedup();
        report.warnings.extend(warnings);
        let announced = redress_core::announcements(self.change).join(" ");
        for finding in &mut report.findings {
            if let Some(answer) = answers.get(&(finding.runner.clone(), finding.cause.clone())) {
                let reason =
                    clip(&one_line(&self.redactor.redact(&answer.reason, Material::Output)), MAX_REASON);
                let verdict = [Verdict::ApplicationBug, Verdict::TestBug][answer.verdict as usize];
                let quote = answer
                    .quote
                    .as_deref()
                    .map(one_line)
                    .filter(|it| it.len() >= MIN_QUOTE && announced.contains(it));
                weigh(finding, Opinion { advisor: name.clone(), verdict, reason }, quote);
            }
        }
        Ok(())
    }
}

/// `quote` was found in the change's own words, where nothing that a test prints can be.
fn weigh(finding: &mut Finding, opinion: Opinion, quote: Option<String>) {
    let is_turn = opinion.verdict != finding.verdict;
    let is_unfounded =
        is_turn && opinion.verdict == Verdict::TestBug && (quote.is_none() || !finding.in_scope);
    if is_unfounded || finding.rules_out(opinion.verdict) {
        return;
    }
    if is_turn && finding.confidence == Confidence::Low {
        finding.rationale = match quote.filter(|_| opinion.verdict == Verdict::TestBug) {
            Some(quote) => format!(
                "A model reads \"{}\" as meaning this. No experiment can show that: confirm it before you edit the test.",
                clip(&quote, 140)
            ),
            None => "A model finds nothing to show that this was meant, so the test stands.".to_owned(),
        };
        (finding.verdict, finding.rule) = (opinion.verdict, "advisor".to_owned());
    }
    finding.opinion = Some(opinion);
}

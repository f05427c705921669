//! Puts each open question to the advisor. It may decide between a bug and an outdated test, up to `medium`.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use redress_core::change::{Change, Side};
use redress_core::finding::{Confidence, Finding, Opinion, Verdict};
use redress_core::redact::{Material, Redactor};
use redress_core::text::{clip, one_line};
use redress_core::{FIX_APPLICATION, Sentence, UPDATE_TEST, pattern};

use super::prompt::{self, Lean, Reading};
use crate::advisor::{self, Advisor, InvalidAnswer};
use crate::engine::Progress;
use crate::secrets;
use crate::verdicts::report::Report;

const MAX_QUESTIONS: usize = 10;
const MAX_REASON: usize = 280;
/// A shorter part of a sentence could be found anywhere.
const MIN_QUOTE: usize = 10;

pub struct Consultation<'c> {
    advisor: &'c Advisor,
    change: &'c Change,
    said: Vec<Sentence>,
    root: &'c Path,
    redactor: &'c mut Redactor,
}

/// Where a model's quotation was found. Nothing that a test prints can be in either.
#[derive(PartialEq, Eq)]
enum Source {
    Words,
    Code,
}

/// Tells of the flag, where an agent's program is at hand.
pub fn offer_advisor(report: &mut Report) {
    let unsure = report.findings.iter_mut().filter(|it| it.open_question().is_some());
    let mut questions = unsure.filter_map(|it| it.missing_evidence.as_mut()).peekable();
    if let Some(name) = questions.peek().and_then(|_| advisor::installed()) {
        questions.for_each(|it| *it += &format!(" To ask a model: redress render --advisor {name}"));
    }
}

/// About a saved run, so that no experiment is repeated.
pub fn consult_later(advisor: &Advisor, change: &Change, root: &Path, report: &mut Report) -> Result<()> {
    let deadline = Instant::now() + advisor.timeout * u32::try_from(MAX_QUESTIONS)?;
    let mut redactor = secrets::redactor();
    Consultation::new(advisor, change, root, &mut redactor).hold(
        report,
        &mut Progress::new(deadline),
        deadline,
    )
}

/// The id of its question, if no person and no announcement has settled that.
fn open_id(finding: &Finding) -> Option<&str> {
    let question = finding.open_question().filter(|_| !finding.is_declared)?;
    (finding.confidence < Confidence::High || question.chance_meant.is_some()).then_some(&question.id)
}

impl<'c> Consultation<'c> {
    pub fn new(advisor: &'c Advisor, change: &'c Change, root: &'c Path, redactor: &'c mut Redactor) -> Self {
        Self { advisor, change, said: redress_core::authors_words(change), root, redactor }
    }

    /// A prompt for each question's id, the least certain first.
    fn prompts(&mut self, report: &Report) -> Vec<(String, String)> {
        let mut open: Vec<(&str, &Finding)> =
            report.findings.iter().filter_map(|it| Some((open_id(it)?, it))).collect();
        open.sort_by_key(|(_, it)| it.confidence);
        let mut seen = HashSet::new();
        let leads = open.into_iter().filter(|(id, _)| seen.insert(*id)).take(MAX_QUESTIONS);
        leads
            .map(|(id, it)| {
                (id.to_owned(), prompt::about(it, self.change, &self.said, self.root, self.redactor))
            })
            .collect()
    }

    /// What would be sent about these findings.
    pub fn rehearse(&mut self, report: &Report) -> Vec<String> {
        self.prompts(report).iter().map(|(_, prompt)| self.advisor.rehearse(prompt)).collect()
    }

    pub fn hold(&mut self, report: &mut Report, progress: &mut Progress, deadline: Instant) -> Result<()> {
        let (mut readings, mut warnings, name) = (HashMap::new(), Vec::new(), self.advisor.name());
        for (id, prompt) in self.prompts(report) {
            progress.begin(&name, "asking the advisor whether the change meant this");
            match self.advisor.ask::<Reading>(&prompt, deadline) {
                Ok(reading) => match (self.source_of(&reading), reading.verdict) {
                    (None, Lean::TestBug) => warnings.push(format!(
                        "The advisor ({name}) took question {id} for meant, but quoted nothing of the change, so that does not count."
                    )),
                    (source, _) => _ = readings.insert(id, (source, reading)),
                },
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
        for finding in &mut report.findings {
            if let Some((source, reading)) = open_id(finding).and_then(|id| readings.get(id)) {
                self.decide(finding, reading, source.as_ref());
            }
        }
        Ok(())
    }

    fn source_of(&self, reading: &Reading) -> Option<Source> {
        // Models drop or add markup when they copy.
        let bare = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let quote = bare(pattern!(r"^\[[^\]]*\] ").replace(reading.quote.as_deref()?, "").as_ref());
        let is_in = |text: &str| {
            let text = bare(text);
            !quote.is_empty() && (quote == text || quote.len() >= MIN_QUOTE && text.contains(&quote))
        };
        let denies = pattern!(
            r"(?i)\b(must|should) (not|never) (be )?(chang|alter)|\bunchanged\b|\bno (\w+ )?changes?\b"
        );
        let said: Vec<&str> =
            self.said.iter().map(|it| it.text.as_str()).filter(|it| !denies.is_match(it)).collect();
        let mut changed = (self.change.hunks_on(Side::Application))
            .map(|it| [self.change.old_lines(it), self.change.new_lines(it)].concat().join("\n"));
        if said.iter().any(|it| is_in(it)) || is_in(&said.join(" ")) {
            Some(Source::Words)
        } else {
            changed.any(|it| is_in(&it)).then_some(Source::Code)
        }
    }

    fn decide(&mut self, finding: &mut Finding, reading: &Reading, source: Option<&Source>) {
        let mut clean =
            |text: &str, limit| clip(&one_line(&self.redactor.redact(text, Material::Output)), limit);
        let quote = clean(reading.quote.as_deref().unwrap_or_default(), 140);
        let (verdict, view, advice) = match reading.verdict {
            Lean::TestBug => (Verdict::TestBug, format!("reads \"{quote}\" as meaning this"), UPDATE_TEST),
            Lean::ApplicationBug => {
                (Verdict::ApplicationBug, "takes this for a side effect".to_owned(), FIX_APPLICATION)
            }
        };
        let reason = clean(&reading.reason, MAX_REASON);
        finding.opinion = Some(Opinion { advisor: self.advisor.name(), verdict, reason });
        if verdict == finding.verdict && finding.confidence > Confidence::Low {
            return;
        }
        let is_sure = reading.is_sure
            && finding.question.as_ref().is_some_and(|it| it.is_last_doubt)
            && (verdict == Verdict::ApplicationBug
                || source == Some(&Source::Words) && !finding.may_hide_a_slip());
        (finding.verdict, finding.rule) = (verdict, "advisor".to_owned());
        finding.cause = format!("advisor {is_sure} {}", open_id(finding).unwrap_or_default());
        if is_sure {
            finding.rationale = format!("A model {view}. {advice}");
            (finding.confidence, finding.missing_evidence) = (Confidence::Medium, None);
        } else {
            finding.rationale = format!("A model {view}, which does not settle it.");
            finding.confidence = Confidence::Low;
            finding.missing_evidence.get_or_insert("Did the change mean this?".to_owned());
        }
    }
}

//! Corrections that people wrote down in `[[triage.rules]]`. One is cited, and never overrides an experiment.

use anyhow::{Context, Result, anyhow, ensure};
use redress_core::MAX_RATIONALE;
use redress_core::finding::{Confidence, Finding, Observation, Verdict};
use redress_core::redact::Material;
use redress_core::regex::Regex;
use redress_core::text::{clip, one_line};

use crate::output::sentence;
use crate::secrets;
use crate::settings::{File, RuleTable};
use crate::verdicts::formats::words;
use crate::verdicts::report::VERDICTS;

/// All that it names must match.
pub struct Rule {
    pub signature: Option<String>,
    /// For the whole error.
    pub pattern: Option<Regex>,
    pub test: Option<Regex>,
    pub verdict: Verdict,
    pub reason: String,
}

pub fn read(file: &File) -> Result<Vec<Rule>> {
    let read = |(table, number)| {
        Rule::of(table).with_context(|| {
            format!("cannot use rule {number} of [[triage.rules]] in {}", file.path.display())
        })
    };
    file.triage.rules.iter().zip(1..).map(read).collect()
}

impl Rule {
    fn of(table: &RuleTable) -> Result<Self> {
        let compile = |text: &Option<String>| text.as_deref().map(Regex::new).transpose();
        ensure!(
            [&table.signature, &table.pattern, &table.test].into_iter().flatten().any(|it| !it.is_empty()),
            "it needs a `signature`, a `pattern` or a `test`"
        );
        Ok(Self {
            signature: table.signature.clone(),
            pattern: compile(&table.pattern)?,
            test: compile(&table.test)?,
            verdict: words::named(&VERDICTS, words::verdict, &table.verdict).map_err(|why| anyhow!(why))?,
            reason: secrets::redactor().redact(&table.reason, Material::Output),
        })
    }

    fn matches(&self, finding: &Finding) -> bool {
        self.signature.as_ref().is_none_or(|it| *it == finding.signature)
            && self
                .pattern
                .as_ref()
                .is_none_or(|it| it.is_match(&finding.error) || it.is_match(&finding.headline))
            && self.test.as_ref().is_none_or(|it| it.is_match(&finding.test.0))
    }
}

/// The first rule that matches is the one.
pub fn apply(rules: &[Rule], finding: &mut Finding) {
    let Some((rule, number)) = rules.iter().zip(1..).find(|(rule, _)| rule.matches(finding)) else { return };
    let cited = format!("rule {number} of redress.toml says {}", words::verdict(rule.verdict));
    let is_overruled = finding.rules_out(rule.verdict);
    let result =
        if is_overruled { format!("{cited}, but the experiments show otherwise") } else { cited.clone() };
    finding.observations.push(Observation { kind: "rule".to_owned(), result });
    if is_overruled || rule.verdict == finding.verdict && finding.confidence > Confidence::Low {
        return;
    }
    finding.rationale =
        clip(&one_line(&format!("{} {}", sentence(&cited), sentence(&rule.reason))), MAX_RATIONALE);
    // Any comparison of two numbers has the same signature, so one alone must not dismiss what may be a new bug.
    let is_broad = rule.test.is_none()
        && rule.pattern.is_none()
        && finding.signature.split(|c: char| !c.is_alphabetic()).filter(|it| it.len() > 2).count() < 4;
    let is_doubtful = is_broad && finding.in_scope && rule.verdict != Verdict::ApplicationBug;
    finding.missing_evidence = is_doubtful.then(|| {
        format!("Is rule {number} about this test? Give it a `test`, as its signature fits many failures.")
    });
    (finding.verdict, finding.confidence) =
        (rule.verdict, if is_doubtful { Confidence::Low } else { Confidence::Medium });
    if rule.verdict > Verdict::TestBug {
        (finding.culprit, finding.excerpt, finding.question) = (None, None, None);
    }
    (finding.is_declared, finding.rule) = (true, "declared-rule".to_owned());
    finding.cause = format!("rule {number} {}", finding.cause);
}

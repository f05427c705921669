//! The settings that bring in other views than the experiments': people's rules, and a model.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use redress_core::regex::Regex;

use super::file::{File, RuleTable};
use super::{parse_duration, variable};
use crate::advisor::{Advisor, Flag};
use crate::triage::formats::words;
use crate::triage::report::VERDICTS;
use crate::triage::rules::Rule;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

pub fn rules(file: &File) -> Result<Vec<Rule>> {
    let compile = |text: &Option<String>| text.as_deref().map(Regex::new).transpose();
    let rule = |table: &RuleTable| {
        let is_given = |text: &Option<String>| text.as_ref().is_some_and(|it| !it.is_empty());
        ensure!(
            [&table.signature, &table.pattern, &table.test].into_iter().any(is_given),
            "it needs a `signature`, a `pattern` or a `test`"
        );
        Ok(Rule {
            signature: table.signature.clone(),
            pattern: compile(&table.pattern)?,
            test: compile(&table.test)?,
            verdict: words::named(&VERDICTS, words::verdict, &table.verdict).map_err(|why| anyhow!(why))?,
            reason: crate::secrets::redactor().redact(&table.reason, redress_core::redact::Material::Output),
        })
    };
    let numbered = file.triage.rules.iter().zip(1..);
    numbered
        .map(|(table, number)| {
            rule(table).with_context(|| {
                format!("cannot use rule {number} of [[triage.rules]] in {}", file.path.display())
            })
        })
        .collect()
}

/// Only the flag or the file turns it on. A variable just says which.
pub fn advisor(flag: &Flag, file: &File) -> Result<Option<Advisor>> {
    if flag.advisor.is_none() && file.advisor.is_none() {
        return Ok(None);
    }
    let table = file.advisor.clone().unwrap_or_default();
    let name = flag
        .advisor
        .clone()
        .filter(|name| !name.is_empty())
        .or(table.tool)
        .or_else(|| variable("AI_REVIEW_TOOL"));
    let timeout = table.timeout.map(|text| {
        parse_duration(&text).map_err(|why| anyhow!("cannot use `timeout` in {}: {why}", file.path.display()))
    });
    let model = variable("REDRESS_ADVISOR_MODEL").or(table.model);
    Advisor::new(&name.unwrap_or_default(), model, timeout.transpose()?.unwrap_or(DEFAULT_TIMEOUT)).map(Some)
}

//! `triage --submit`: asks at the terminal whether each verdict is right, and records the answers.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use redress_core::finding::Finding;
use serde_json::Value;

use super::answers;
use super::document::Vote;
use crate::environment::variable;
use crate::output::console::{ask, can_ask, say, warn};
use crate::publish::forge::Comment;
use crate::publish::revisions::class_of;
use crate::verdicts::formats::words;
use crate::verdicts::report::Report;

const TIMEOUT: Duration = Duration::from_secs(20);

pub fn submit(report: &Report, root: &Path, repository: &str, comment: Option<&Comment>) -> Result<()> {
    if !can_ask() {
        say("warning", "--submit asks at a terminal, and there is none, so no feedback was recorded");
        return Ok(());
    }
    for group in report.by_cause() {
        let question = format!(
            "Is {} right for {}? [y]es, [n]o, [s]kip, [q]uit: ",
            words::verdict(group[0].verdict),
            group[0].test
        );
        let answer = ask(&question).map(|it| it.to_lowercase());
        redress_run::interrupt::check()?;
        let is_up = match answer.as_deref() {
            Some("y" | "yes") => true,
            Some("n" | "no") => false,
            Some("q" | "quit") | None => break,
            _ => continue,
        };
        let reason = if is_up {
            String::new()
        } else {
            super::reason(&ask("Why not, in one line? ").unwrap_or_default())
        };
        let vote = Vote {
            reason,
            ..Vote::on(repository, comment, [class_of(group[0])].into(), is_up, Timestamp::now())
        };
        answers::add(root, &vote)?;
        if let Err(error) = send(&vote) {
            warn(&format!("the answer is saved here, but was not sent: {error:#}"));
        }
        if !is_up && report.not_run.is_none() {
            say("hint", &rule_for(group[0], &vote.reason));
        }
    }
    Ok(())
}

fn send(vote: &Vote) -> Result<()> {
    let Some(url) = variable("METRICSAI_WEBHOOK_URL") else { return Ok(()) };
    for row in vote.rows() {
        let tab = ("_tab", variable("METRICSAI_WEBHOOK_TAB").unwrap_or("Testing Events".to_owned()));
        let fields = row
            .cells()
            .into_iter()
            .chain([tab, ("_key", variable("METRICSAI_WEBHOOK_KEY").unwrap_or_default())]);
        let status = crate::http::send("POST", &url, &[], Some(&Value::from_iter(fields)), TIMEOUT)?.status;
        ensure!(matches!(status, 200..=299 | 302), "the webhook answered {status}");
    }
    Ok(())
}

fn rule_for(finding: &Finding, reason: &str) -> String {
    // A signature alone may be as broad as `assert # == #`.
    let test = Value::from(format!("^{}$", redress_core::regex::escape(&finding.test.0)));
    let (signature, reason) = (Value::from(finding.signature.as_str()), Value::from(reason));
    format!(
        "to make a correction stick, add this to redress.toml with the right verdict:\n[[triage.rules]]\n\
         test = {test}\nsignature = {signature}\nverdict = \"…\"\nreason = {reason}"
    )
}

//! Puts a triage's open questions to the person at the terminal.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::Path;

use anyhow::Result;
use redress_core::finding::Confidence;

use crate::environment::variable;
use crate::output::console::{ask, can_ask, say};
use crate::verdicts::answers::{Answers, Flags, Reply};
use crate::verdicts::report::Report;

/// Asks nothing unless a person has just seen the report.
pub fn settle(report: &mut Report, root: &Path) -> Result<()> {
    if !can_ask() || !std::io::stdout().is_terminal() || variable("CI").is_some() {
        return Ok(());
    }
    let mut asked = HashSet::new();
    for position in 0..report.findings.len() {
        let finding = &report.findings[position];
        let question = finding.open_question().filter(|_| finding.confidence == Confidence::Low);
        let Some(id) = question.map(|it| it.id.clone()).filter(|id| asked.insert(id.clone())) else {
            continue;
        };
        let typed = ask(&format!(
            "\nDid the change mean what fails {}? [y]es, [n]o, Enter to skip, [q]uit: ",
            finding.test
        ));
        redress_run::interrupt::check()?;
        let is_meant = match typed.map(|it| it.to_lowercase()).as_deref() {
            Some("y" | "yes") => true,
            Some("n" | "no") => false,
            Some("q" | "quit") | None => break,
            _ => continue,
        };
        let mut answers = Answers::new(root, &Flags::default());
        answers.add(Reply { id, is_meant }, "The person at the terminal");
        answers.apply(&mut report.findings)?;
        say(
            "remembered",
            if is_meant { "`redress repair` can propose the new expectation" } else { "fix the application" },
        );
    }
    Ok(())
}

//! Open gaps and findings, as notes on their lines.

use redress_scan::audit::rules;

use super::document::{Document, Finding, Priority, Risk};
use crate::output::notes::{Level, Note, Rule};

const OPEN_GAP: Rule = Rule { name: "open-gap", description: "No test would fail if this line broke." };

pub fn of(document: &Document) -> Vec<Note> {
    let gap = |risk: &Risk| {
        let place = risk.locations.first()?;
        let level = if risk.priority == Priority::P0 { Level::Error } else { Level::Warning };
        let message = format!(
            "{:?}: if this breaks, {}: {}. {}.",
            risk.priority, risk.consequence, risk.protection, risk.recommended_proof
        );
        Some(Note::new(OPEN_GAP, level, message, &place.path, place.line))
    };
    let finding = |it: &Finding| {
        let rule = rules::ALL.iter().find(|rule| rule.name == it.rule && !it.suppressed)?;
        let rule = Rule { name: rule.name, description: rule.description };
        Some(Note::new(rule, Level::Warning, it.message.clone(), &it.path, it.line))
    };
    let gaps =
        document.risks.iter().filter(|risk| risk.is_open() && risk.priority <= Priority::P1).filter_map(gap);
    gaps.chain(document.findings.iter().filter_map(finding)).collect()
}

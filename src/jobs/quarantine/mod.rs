//! The quarantine: flaky tests keep running, and a ledger says which of their failures are known.

mod add;
mod gate;

use std::path::{Path, PathBuf};

pub use add::{Add, add};
use anyhow::Result;
pub use gate::Document as GateDocument;
use redress_core::text::count;

use crate::ledger::{Entry, Ledger, question};
use crate::output::page::{BOLD, PLAIN, Page};
use crate::output::{CommandOutcome, TextOrJson, encode};

pub fn gate(
    root: &Path,
    results: &[PathBuf],
    expect: Option<usize>,
    was_red: bool,
    ledger: &Ledger,
    format: TextOrJson,
) -> Result<CommandOutcome> {
    let mut page = Page::default();
    let document = gate::judge(results, expect, was_red, ledger, root)?;
    document.excused.iter().for_each(|test| page.line(PLAIN, &format!("Excused: {test}")));
    document.blockers.iter().for_each(|why| page.paragraph("Blocked: ", why));
    let verdict = if document.passed { "open" } else { "closed" };
    page.line(
        BOLD,
        &format!(
            "The gate is {verdict}: {}, {} excused.",
            count(document.tests, "test"),
            count(document.excused.len(), "failure")
        ),
    );
    let output = if format == TextOrJson::Json { encode(&document)? } else { page.into() };
    let has_failed = !document.passed && document.unreadable.is_empty();
    Ok(CommandOutcome { output, has_failed, errors: document.unreadable, ..CommandOutcome::default() })
}

pub fn list(ledger: &Ledger, all: bool, format: TextOrJson) -> Result<String> {
    let entries: Vec<&Entry> = ledger.entries().iter().filter(|entry| all || entry.is_held()).collect();
    if format == TextOrJson::Json {
        let entry = |it: &&Entry| {
            serde_json::json!({
                "test": it.key, "status": it.value("status"), "quarantined": it.value("quarantined"),
                "signature": it.value("error signature"), "owner": it.value("owner"), "expires": it.value("expires"),
                "observations": it.observations, "stale": it.is_held() && question(it).is_some(),
            })
        };
        return encode(
            &serde_json::json!({ "schema_version": 1, "ledger": ledger.name, "entries": entries.iter().map(entry).collect::<Vec<_>>() }),
        );
    }
    let mut page = Page::default();
    for entry in &entries {
        page.line(BOLD, &entry.key);
        for (label, name) in [
            ("Status", "status"),
            ("Since", "quarantined"),
            ("Signature", "error signature"),
            ("Owner", "owner"),
            ("Expires", "expires"),
        ] {
            entry.value(name).into_iter().for_each(|value| page.paragraph(&format!("  {label}: "), value));
        }
        entry.observations.last().into_iter().for_each(|seen| page.paragraph("  Last seen: ", seen));
        question(entry)
            .filter(|_| entry.is_held())
            .iter()
            .for_each(|question| page.paragraph("  Stale: ", question));
        page.gap();
    }
    page.line(
        PLAIN,
        &format!(
            "{} in quarantine, in {}.",
            count(entries.iter().filter(|it| it.is_held()).count(), "test"),
            ledger.name
        ),
    );
    Ok(page.into())
}

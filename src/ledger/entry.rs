//! What an entry of the ledger excuses, and when its owner is asked.

use redress_core::ledger::Entry;
use redress_core::outcome::Failure;

use super::{signature, today};

/// After this many, more runs will not settle it.
const MOST_OBSERVATIONS: usize = 3;

pub fn explains(entry: &Entry, failure: &Failure) -> bool {
    entry
        .fields
        .iter()
        .any(|field| field.name == "error signature" && signature::matches(&field.value, failure))
}

/// For its owner, once it has been in quarantine for too long.
pub fn question(entry: &Entry) -> Option<String> {
    let expiry = entry
        .value("expires")
        .filter(|date| *date < today().as_str())
        .map(|date| format!("It expired on {date}"));
    let observed = (entry.observations.len() >= MOST_OBSERVATIONS)
        .then(|| format!("It has been observed {} times", entry.observations.len()));
    let owner = entry.value("owner").unwrap_or("its owner");
    expiry.or(observed).map(|why| format!("{why}, so {owner} should choose: investigate, rewrite or retire"))
}

//! What an entry of the ledger excuses, and when its owner is asked.

use redress_core::ledger::Entry;
use redress_core::outcome::Failure;
use redress_core::redact::has_placeholder;

use super::{signature, today};

/// After this many, more runs will not settle it.
const MOST_OBSERVATIONS: usize = 3;

/// A test that fails one time in ten passes this many runs in one try of twenty.
pub const PASSES_TO_RELEASE: usize = 29;
pub(super) const STREAK: &str = "Passes in a row";

/// `source` is the text of the test's file.
pub fn explains(entry: &Entry, failure: &Failure, source: &str) -> bool {
    let records = |failure: &Failure| {
        entry
            .fields
            .iter()
            .any(|field| field.name == "error signature" && signature::matches(&field.value, failure))
    };
    expiry(entry).is_none()
        && records(failure)
        && further(failure).all(|it| records(&it))
        && other_assertion(entry, failure, source).is_none()
}

/// The assertion that failed, if the entry records another.
pub fn other_assertion(entry: &Entry, failure: &Failure, source: &str) -> Option<String> {
    let (recorded, path) = (entry.value("assertion")?, entry.key.split_once("::")?.0);
    signature::assertion(failure, path, source)
        .filter(|it| !recorded.contains(it) && !has_placeholder(recorded))
}

/// What else went wrong in the same run of the test.
pub fn further(failure: &Failure) -> impl Iterator<Item = Failure> {
    failure.also.iter().map(|message| Failure { message: message.clone(), ..Failure::default() })
}

/// The day after which it excuses nothing, if that is past.
pub fn expiry(entry: &Entry) -> Option<&str> {
    entry.value("expires").filter(|date| *date < today().as_str())
}

/// Its test's passes since it last failed in a review.
pub fn streak(entry: &Entry) -> usize {
    entry.value(&STREAK.to_lowercase()).and_then(|it| it.parse().ok()).unwrap_or(0)
}

/// For its owner, once it has been in quarantine for too long.
pub fn question(entry: &Entry) -> Option<String> {
    let expired = expiry(entry).map(|date| format!("It expired on {date}"));
    let observed = (entry.observations.len() >= MOST_OBSERVATIONS && streak(entry) == 0)
        .then(|| format!("It has been observed {} times", entry.observations.len()));
    let owner = entry.value("owner").unwrap_or("its owner");
    expired.or(observed).map(|why| format!("{why}, so {owner} should choose: investigate, rewrite or retire"))
}

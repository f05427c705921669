//! The change promises the same behaviour as before, and is proved to alter it.

use super::{Found, Sign, Subject};

pub fn find(&Subject { case, intent, .. }: &Subject<'_>) -> Option<Found> {
    let is_pinned = !case.revert.is_empty() || case.repair.is_some();
    (is_pinned && intent.claims_no_change())
        .then(|| Sign::Refactor.shown_by("The change calls itself a refactor."))
}

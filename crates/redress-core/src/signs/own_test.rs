//! The change's code fails a test that the change wrote.

use super::{Found, Sign, Subject};
use crate::change::Side;

pub fn find(&Subject { case, change, .. }: &Subject<'_>) -> Option<Found> {
    let is_authored = case.is_authored() || case.repair.as_ref().is_some_and(|repair| repair.fixes_authored);
    (is_authored && case.runs_in_copy && change.touches(Side::Application))
        .then(|| Sign::OwnTestFails.shown_by("The change fails a test of its own."))
}

//! Undoing the culprit breaks a test that the change wrote.

use super::{Found, Sign, Subject};

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    (!subject.case.revert_breaks.is_empty() && subject.may_be_outdated())
        .then(|| Sign::Contradicted.shown_by("A test that the change wrote depends on the same lines."))
}

//! The test fails without the change too.

use super::{Found, Sign, Subject};

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let found =
        subject.case.seems_pre_existing().then(|| Sign::FailsAtBase.shown_by("It fails at the base too."))?;
    Some(found.asking("A triage against a commit where it passed: redress triage --against COMMIT."))
}

//! The test fails without the change too.

use super::{Found, Sign, Subject};

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let found =
        subject.case.seems_pre_existing().then(|| Sign::FailsAtBase.shown_by("It fails at the base too."))?;
    Some(found.asking(match subject.case.past {
        Some(_) => "Is the expectation right? No commit that was tried passes it here.",
        None => "A triage against a commit where it passed: redress triage --against COMMIT.",
    }))
}

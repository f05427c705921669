//! The application behaves as it did, and the expectation moved away from it.

use super::{Found, Sign, Subject};
use crate::change::Side;
use crate::plan::Observed;
use crate::symptom::Symptom;

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let case = subject.case;
    // A test that was traced and has no lines ran none.
    let code_is_aside = subject
        .change
        .hunks_on(Side::Application)
        .all(|hunk| case.trace.is_some() && case.runs_lines_of(hunk) != Some(true));
    if case.base_code != (Observed::Fails { same_way: true }) || !code_is_aside || case.repair.is_some() {
        return None;
    }
    let application_crashes = case.symptom != Symptom::Mismatch && subject.raised_in_test().is_none();
    let found = if case.base_tests == Observed::Passes && !application_crashes {
        Sign::OnlyTestMoved.shown_by(
            "The base's version of the test passes on the new code, and the new version fails on the old \
             code too. Only the test moved.",
        )
    } else if case.symptom == Symptom::Crash && !application_crashes {
        Sign::NewTestCrashes
            .shown_by("The new test crashes in its own code, with or without the change's code.")
    } else {
        Sign::FailsOnOldCode.shown_by(
            "The new test fails the same way on the base's code, so it has found an older bug or is miswritten.",
        )
    };
    Some(found.asking("Is the new expectation right? If it is, the test has found an older bug."))
}

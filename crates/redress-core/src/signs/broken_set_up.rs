//! A build or set-up step broke before any test ran, and no experiment pins that on the change.

use super::{Found, Sign, Subject, brief};
use crate::outcome::Unit;
use crate::plan::Observed;
use crate::symptom::Symptom;

pub fn find(&Subject { case, .. }: &Subject<'_>) -> Option<Found> {
    let is_unexplained = case.symptom == Symptom::Mismatch && case.base != Observed::Passes;
    (case.result.unit == Unit::SetUp && is_unexplained).then(|| {
        let error = brief(&case.failure.headline());
        Sign::BrokenSetUp
            .shown_by(format!("The suite's set-up failed before any test ran: {error}."))
            .asking("A run on a machine or commit where the set-up is known to work.")
    })
}

//! The two values of a failed comparison are nearly the same, in a way that no line of the change is known to cause.

use super::{Found, Sign, Subject};
use crate::contrast::Contrast;
use crate::plan::Behaviour;

pub fn find(&Subject { case, .. }: &Subject<'_>) -> Option<Found> {
    let is_of_a_line = !case.revert.is_empty()
        || case.repair.is_some()
        || case.behaviour == Behaviour::Steady && case.passes_on_old_code();
    let contrast = Contrast::of(case.failure).filter(|_| !is_of_a_line)?;
    let fact = format!("The values {}.", contrast.describe());
    match contrast {
        Contrast::Rounding(..) => Some(Sign::Rounding.shown_by(fact).advising("Compare with a tolerance.")),
        _ => Some(Sign::NearMiss.shown_by(fact)),
    }
}

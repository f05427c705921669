//! A test that fails at times reads the clock, sleeps or draws a random number itself.

use super::{Found, Sign, Subject, brief};
use crate::plan::Behaviour;

pub fn find(&Subject { case, evidence, .. }: &Subject<'_>) -> Option<Found> {
    if case.behaviour != Behaviour::Intermittent || !case.is_authored() && case.head.failed > 1 {
        return None;
    }
    let call = brief(&case.gamble(evidence)?);
    Some(Sign::Gamble.shown_by(format!("The test itself depends on `{call}`.")))
}

//! A test that fails at times reads the clock, sleeps or draws a random number itself.

use super::{Found, Sign, Subject, brief};
use crate::pattern;
use crate::plan::Behaviour;

pub fn find(&Subject { case, evidence, .. }: &Subject<'_>) -> Option<Found> {
    if case.behaviour != Behaviour::Intermittent || !case.is_authored() && case.head.failed > 1 {
        return None;
    }
    let gambles = pattern!(
        r"(?x) \bsleep\b | setTimeout | waitForTimeout | \brand(om)?\b
        | \btime\.(time|monotonic|perf_counter) | Date\.now | (Instant|SystemTime)::now | \bnow\(\)"
    );
    let call = brief(gambles.find(&case.body_text(evidence))?.as_str());
    Some(Sign::Gamble.shown_by(format!("The test itself depends on `{call}`.")))
}

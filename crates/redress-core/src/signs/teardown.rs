//! The error is raised as a shared fixture is torn down, which the runner reports on whichever test ran last.

use super::{Found, Sign, Subject};
use crate::plan::Behaviour;
use crate::text::clip;

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let case = subject.case;
    let fixture = case.failure.torn_down.as_ref()?;
    let Behaviour::OrderDependent { others, .. } = &case.behaviour else { return None };
    let at = case.failure.frames.first().map(|it| format!(" at {it}")).unwrap_or_default();
    let fact = format!(
        "The teardown of the fixture `{}` fails{at}, after {} has used it. This test only ran last.",
        clip(fixture, 40),
        clip(&others.first()?.0, 80)
    );
    let sign = if subject.raised_in_test().is_some() { Sign::BrokenTeardown } else { Sign::FailsInTeardown };
    Some(sign.shown_by(fact).asking("Whether the fixture or the code that it calls is wrong."))
}

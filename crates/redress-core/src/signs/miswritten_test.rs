//! The test could not pass, whatever the application did.

use super::{Found, Sign, Subject, brief};
use crate::change::Side;
use crate::symptom::Symptom;

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let case = subject.case;
    let at = subject.raised_in_test().filter(|_| !case.passes_on_old_code())?;
    // A compiler blames the caller for a changed signature, and some parsers name no file at all.
    let is_placed_for_certain = case.failure.kind != "CompileError" && !case.failure.frames.is_empty();
    let fact = match &case.symptom {
        Symptom::Syntax if is_placed_for_certain || !subject.change.touches(Side::Application) => {
            format!("The test code at {at} is not valid: {}.", brief(&case.failure.headline()))
        }
        Symptom::MissingAwait if case.is_authored() || case.base.fails() => {
            format!("The test uses a promise or coroutine at {at} without awaiting it.")
        }
        Symptom::MissingName { name, is_local: true } => {
            format!("The test uses `{name}` at {at}, which it never defines or imports.")
        }
        _ => return None,
    };
    Some(
        Sign::MiswrittenTest
            .shown_by(fact)
            .weak_if(case.base.fails() || case.symptom == Symptom::MissingAwait),
    )
}

//! One token of the change is all that stands between the test and a pass.

use super::{Found, Sign, Subject};

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let repair = subject.case.repair.as_ref()?;
    let sign = if repair.restores_base { Sign::UndoingEdit } else { Sign::FixingEdit };
    Some(sign.shown_by(format!("A one-token edit at {} fixes it and breaks no other test.", repair.edit.at)))
}

//! The test fails without the change too.

use super::{Found, Sign, Subject};
use crate::plan::Observed;

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let Observed::Fails { same_way } = subject.case.base else { return None };
    let how = if same_way { "" } else { ", though in another way" };
    let found = Sign::FailsAtBase.shown_by(format!("It fails at the base too{how}."));
    Some(found.asking("A triage against a commit where it passed: redress triage --against COMMIT."))
}

//! A commit before the change broke the test.

use super::{Found, Sign, Subject};
use crate::change::Side;

pub fn find(&Subject { case, .. }: &Subject<'_>) -> Option<Found> {
    let past = case.past.as_ref().filter(|it| it.passed_before)?;
    let commit = past.first_bad.label();
    let fact = match past.is_clash {
        true => format!("It has failed since the merge {commit}, and fails on neither of the two branches."),
        false => format!("It has failed since commit {commit}, and passes just before it."),
    };
    let fact = if past.is_reworded { fact + " Its error has changed since." } else { fact };
    let is_of_tests = !past.hunks.is_empty() && past.hunks.iter().all(|it| it.hunk.side == Side::Test);
    let (sign, advice) = match is_of_tests {
        true => (Sign::TestEditedEarlier, "That commit's edit of the tests is the cause."),
        false if past.is_clash => (Sign::BrokenEarlier, "Make the two agree."),
        false => (Sign::BrokenEarlier, ""),
    };
    Some(
        sign.shown_by(fact)
            .advising(advice)
            .asking(format!("Did commit {:.7} mean this?", past.first_bad.id)),
    )
}

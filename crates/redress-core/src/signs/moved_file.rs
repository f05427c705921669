//! The culprit is a deleted file, which the test itself reaches for by its name.

use super::{Found, Sign, Subject};
use crate::paths::file_name;
use crate::text::contains_word;

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let texts = [subject.evidence.source(&subject.case.result.path)?, &subject.case.failure.message];
    let is_named = |path: &&str| texts.iter().all(|text| contains_word(text, file_name(path)));
    let path = subject.deleted_culprits().find(is_named).filter(|_| subject.may_be_outdated())?;
    let fact = format!("The test itself names {path}, which the change moved or removed.");
    Some(Sign::MovedFile.shown_by(fact))
}

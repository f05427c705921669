//! The application misses a file that the change deleted.

use super::{Found, Sign, Subject};
use crate::paths::file_name;

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let is_missed = |path: &&str| subject.case.failure.message.contains(file_name(path));
    let path = subject.deleted_culprits().find(is_missed).filter(|_| subject.raised_in_test().is_none())?;
    Some(Sign::LostFile.shown_by(format!("The application still reads {path}, which the change removed.")))
}

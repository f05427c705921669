//! One run of tests at a time in a repository, since two would take each other's ports and rows for evidence.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::git::Repository;
use crate::{At, Error, Result, interrupt};

const PAUSE: Duration = Duration::from_millis(50);

/// The system releases it however the process ends.
#[must_use]
pub struct Turn {
    _lock: File,
}

impl Turn {
    /// Locks what all worktrees share, or outside git the folder itself. That writes nothing, and needs no common `TMPDIR`.
    pub fn take(root: &Path, patience: Duration, say: impl Fn(&str)) -> Result<Self> {
        let shared = Repository::discover(root).and_then(|it| it.common_folder());
        let shared = shared.unwrap_or_else(|_| root.to_owned());
        let (lock, started, mut has_said) = (File::open(&shared).at("open", &shared)?, Instant::now(), false);
        loop {
            interrupt::check()?;
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => {
                    say(&format!("cannot lock {}: {cause}. Start no other run meanwhile", shared.display()));
                    break;
                }
                Err(TryLockError::WouldBlock) if started.elapsed() >= patience => {
                    return Err(Error::Refused(format!(
                        "another redress was still running tests in this repository after {patience:?}. Let it end, or raise --budget"
                    )));
                }
                Err(TryLockError::WouldBlock) if !std::mem::replace(&mut has_said, true) => {
                    say("waiting for another redress that is running tests in this repository")
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
            }
        }
        Ok(Self { _lock: lock })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_outside_git_has_one_turn_at_a_time() {
        let (folder, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let take = |folder: &Path, patience| Turn::take(folder, patience, |_| {});
        let first = take(folder.path(), Duration::ZERO).unwrap();
        assert!(take(folder.path(), PAUSE).is_err_and(|it| it.to_string().contains("another redress")));
        assert!(take(other.path(), Duration::ZERO).is_ok());
        drop(first);
        assert!(take(folder.path(), Duration::from_secs(60)).is_ok());
    }
}

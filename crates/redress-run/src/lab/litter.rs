//! Deals with what the project's own tests leave in the working tree.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::Result;
use crate::git::{Repository, Snapshot};

/// Files that have appeared since the snapshot and that git does not ignore.
///
/// Those that the tests were seen to create in the scratch tree too are theirs, and are deleted.
/// The rest are returned, since the user may have made them meanwhile.
pub fn sweep(
    repository: &Repository,
    snapshot: &Snapshot,
    made_by_tests: &HashSet<PathBuf>,
) -> Result<Vec<PathBuf>> {
    let mut appeared = repository.untracked(&[])?;
    appeared.retain(|path| snapshot.files.binary_search(path).is_err());
    let is_deleted = |path: &PathBuf| {
        made_by_tests.contains(path) && std::fs::remove_file(repository.root().join(path)).is_ok()
    };
    appeared.retain(|path| !is_deleted(path));
    Ok(appeared)
}

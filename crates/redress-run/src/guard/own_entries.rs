//! What a sealed run has added to `/tmp`, for tests that write there whatever `TMPDIR` says.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::TMP;

#[derive(Default)]
pub struct OwnEntries(HashSet<PathBuf>);

/// The entry of `/tmp` that a path is or lies in, if there is none of that name yet.
pub fn new_in_tmp(path: &Path) -> Option<&Path> {
    let entry = path.ancestors().find(|it| it.parent() == Some(Path::new(TMP)))?;
    entry.symlink_metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound).then_some(entry)
}

impl OwnEntries {
    /// Whether the run may write this path.
    pub fn admit(&mut self, path: &Path) -> bool {
        self.0.extend(new_in_tmp(path).map(Path::to_owned));
        path.ancestors().any(|it| self.0.contains(it))
    }

    pub fn remove(&mut self) {
        for entry in self.0.drain() {
            drop(std::fs::remove_file(&entry).or_else(|_| std::fs::remove_dir_all(&entry)));
        }
    }
}

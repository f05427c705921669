//! `.redress/`, where run state lives. It keeps itself out of git.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{At, Result};

/// A folder of this name in it, made if need be.
pub fn folder(root: &Path, name: &str) -> Result<PathBuf> {
    let folder = root.join(".redress").join(name);
    fs::create_dir_all(&folder).at("create", &folder)?;
    let ignore = folder.with_file_name(".gitignore");
    if !ignore.metadata().is_ok_and(|file| file.len() > 0) {
        fs::write(&ignore, "*\n").at("write", &ignore)?;
    }
    Ok(folder)
}

/// Deletes all but the last few files of a folder, going by their names.
pub fn prune(folder: &Path, kept: usize) {
    let mut files: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    for old in &files[..files.len().saturating_sub(kept)] {
        fs::remove_file(old).ok();
    }
}

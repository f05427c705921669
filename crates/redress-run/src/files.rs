//! Places, reads and copies the files of a project.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use redress_core::{pattern, text};

use crate::{At, Result, platform};

/// Larger files are linked: they are data, and copying them would cost more than the experiments.
const MAX_COPIED_BYTES: u64 = 64 << 20;

/// The path relative to the tree, if it is inside it.
pub fn within(root: &Path, path: &Path) -> Option<String> {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    Some(tidy.strip_prefix(root).ok()?.to_string_lossy().into_owned())
}

/// The same, for a file that is the project's own.
pub fn source_within(root: &Path, path: &Path) -> Option<String> {
    let is_installed = pattern!(r"(^|/)(node_modules|site-packages)/");
    within(root, path).filter(|inside| !is_installed.is_match(inside) && root.join(inside).is_file())
}

/// Empty if there is no such file.
pub fn read_text(path: &Path) -> io::Result<String> {
    match fs::read(path) {
        Err(_) if !path.is_file() => Ok(String::new()),
        bytes => bytes.map(text::decode),
    }
}

/// For a file that only gives a hint. If it cannot be read, its runner or `recipes::unreadable` says so.
pub fn text_of(path: impl AsRef<Path>) -> String {
    read_text(path.as_ref()).unwrap_or_default()
}

/// Copies a file with its mode and a fresh date, or a link as a link. A large file is only linked.
pub fn copy_entry(source: &Path, target: &Path) -> Result<()> {
    copy_up_to(MAX_COPIED_BYTES, source, target)
}

pub fn copy_whole(source: &Path, target: &Path) -> Result<()> {
    copy_up_to(u64::MAX, source, target)
}

fn copy_up_to(limit: u64, source: &Path, target: &Path) -> Result<()> {
    let copy = || -> io::Result<()> {
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        fs::remove_file(target).ok();
        let entry = source.symlink_metadata()?;
        if entry.is_symlink() {
            platform::symlink(fs::read_link(source)?, target)
        } else if entry.len() > limit {
            platform::symlink(source, target)
        } else {
            // Not `fs::copy`, which on macOS keeps the date that build tools go by.
            io::copy(&mut fs::File::open(source)?, &mut fs::File::create(target)?)?;
            fs::set_permissions(target, entry.permissions())
        }
    };
    copy().at("copy", source)
}

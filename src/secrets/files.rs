//! Finds the `.env` files that a project's tests may load, whatever git thinks of them.

use std::collections::VecDeque;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use redress_core::paths::{self, Language};
use redress_core::pattern;

/// Outside a repository the folder may be a home, or the whole disk.
const MAX_FOLDERS_OUTSIDE_REPOSITORY: usize = 2000;

const NOT_THE_PROJECTS: [&str; 7] =
    [".git", ".redress", "node_modules", "site-packages", "__pycache__", ".terraform", "gems"];
/// A Python or conda environment, and a cache such as cargo's `target`.
const MARKS_OF_INSTALLED_FILES: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

/// Those below the root, and those in each folder above it, where loaders look too.
pub fn around(root: &Path) -> Vec<PathBuf> {
    let above = root.ancestors().skip(1).flat_map(|folder| [".env", ".envrc"].map(|name| folder.join(name)));
    let mut found: Vec<PathBuf> = above.collect();
    let limit = if root.join(".git").exists() { usize::MAX } else { MAX_FOLDERS_OUTSIDE_REPOSITORY };
    let mut folders = VecDeque::from([(root.to_owned(), true)]);
    for _ in 0..limit {
        let Some((folder, goes_deeper)) = folders.pop_front() else { break };
        let entries: Vec<DirEntry> = std::fs::read_dir(&folder).into_iter().flatten().flatten().collect();
        let is_mark = |entry: &DirEntry| MARKS_OF_INSTALLED_FILES.iter().any(|it| entry.file_name() == *it);
        let goes_deeper = goes_deeper && (folder == root || !entries.iter().any(is_mark));
        for (entry, kind) in entries.iter().filter_map(|entry| Some((entry, entry.file_type().ok()?))) {
            let path = entry.path();
            if !kind.is_dir() && is_dotenv(path.strip_prefix(root).unwrap_or(&path)) {
                found.push(path.clone());
            }
            // A linked folder is looked into but not below, since it may lead anywhere.
            let is_wanted = goes_deeper && !NOT_THE_PROJECTS.iter().any(|name| entry.file_name() == *name);
            if is_wanted && (kind.is_dir() || kind.is_symlink()) {
                folders.push_back((path, kind.is_dir()));
            }
        }
    }
    // Reading a pipe, as a password manager may mount, would wait.
    found.retain(|path| path.is_file());
    found
}

fn is_dotenv(path: &Path) -> bool {
    let by_name = pattern!(
        r"(?i-u)(?:\.env(?:rc)?|^\.flaskenv|^\.dev\.vars)(?:$|[._-])|^\.secrets$|^env(?:\.(?:local|dev|test|prod|stag)[a-z]*)?$"
    );
    let by_folder = pattern!(r"(?:^|/)(?:\.envs|\.?env\.d)/");
    let is_about_one = pattern!(r"\.(?:md|rst|html|map|snap|enc|gpg|age|vault)$");
    let path = path.to_string_lossy();
    (by_name.is_match(paths::file_name(&path)) || by_folder.is_match(&path))
        && paths::language(&path) == Language::Other
        && !is_about_one.is_match(&path)
}

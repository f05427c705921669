//! The project's files: which there are, and which of them are tests by their runners' conventions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use redress_core::paths::{self, folder_of, folders_above, join};
use redress_core::roles::{Candidate, candidate};

use super::pytest_settings::PytestSettings;
use crate::error::Error;
use crate::syntax::source::contents;

/// Folders of other people's code and of build output, which no `.gitignore` need mention.
const NOT_OURS: [&str; 8] =
    [".git", "node_modules", "site-packages", ".venv", "venv", ".tox", "__pycache__", ".redress"];

#[derive(Default)]
pub struct Tree {
    pub root: PathBuf,
    /// Relative to the root, without ignored ones.
    pub files: BTreeSet<String>,
    unreadable: Mutex<BTreeSet<String>>,
}

impl Tree {
    pub fn walk(root: &Path) -> Self {
        Self { root: root.to_owned(), files: files_under(root, root).collect(), ..Self::default() }
    }

    /// The same, as if it had this file too.
    pub fn with_file(&self, path: &str) -> Self {
        let files = self.files.iter().cloned().chain([path.to_owned()]).collect();
        Self { root: self.root.clone(), files, ..Self::default() }
    }

    /// A file's text, for reading only. `None` if it is not there, or if `warnings` names it.
    pub fn text(&self, path: &str) -> Option<String> {
        let file = Some(self.root.join(path)).filter(|file| file.exists())?;
        contents(&file).map_err(|why| self.note_unreadable(path, &why)).ok()
    }

    pub(super) fn note_unreadable(&self, path: &str, why: &str) {
        self.unreadable
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(format!("{path} was left out, as {why}"));
    }

    /// One for each file that was needed so far, and could not be read.
    pub fn warnings(&self) -> Vec<String> {
        self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// The files under a folder, which is `""` for the root.
    pub fn under<'t>(&'t self, folder: &str) -> impl Iterator<Item = &'t str> + use<'t> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.files
            .range(prefix.clone()..)
            .map(String::as_str)
            .take_while(move |path| path.starts_with(&prefix))
    }

    /// The test files that these files, folders and patterns stand for. They are relative to `folder`.
    pub fn find_tests(&self, folder: &Path, places: &[String]) -> Result<Vec<(String, Candidate)>, Error> {
        let mut found = std::collections::BTreeMap::new();
        let mut settings = std::collections::HashMap::new();
        for place in places {
            let path = folder.join(place);
            let files: Vec<String> = match path.canonicalize() {
                Ok(real) if real.is_dir() => {
                    let known: Vec<String> =
                        self.under(&relative(&self.root, &real)).map(str::to_owned).collect();
                    if known.is_empty() { files_under(&self.root, &real).collect() } else { known }
                }
                Ok(real) => {
                    found.insert(relative(&self.root, &real), Candidate::ByName);
                    continue;
                }
                Err(cause) if place.contains(['*', '?', '[', '{']) => Some(self.matching(folder, place)?)
                    .filter(|files| !files.is_empty())
                    .ok_or(Error::Missing { place: place.clone(), cause })?,
                Err(cause) => return Err(Error::Missing { place: place.clone(), cause }),
            };
            for path in files {
                let is_configured = || {
                    let around = settings
                        .entry(folder_of(&path).to_owned())
                        .or_insert_with(|| PytestSettings::around(self, &path));
                    around.is_file(paths::file_name(&path)).then_some(Candidate::ByName)
                };
                if let Some(candidate) =
                    candidate(&path).or_else(|| path.ends_with(".py").then(is_configured).flatten())
                {
                    found.entry(path).or_insert(candidate);
                }
            }
        }
        Ok(found.into_iter().collect())
    }

    fn matching(&self, folder: &Path, pattern: &str) -> Result<Vec<String>, Error> {
        let fixed = pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(0)]
            .rfind('/')
            .map_or(0, |slash| slash + 1);
        let glob = globset::GlobBuilder::new(&pattern[fixed..]).literal_separator(true).build();
        let glob = glob.map_err(|cause| Error::Pattern {
            pattern: pattern.to_owned(),
            cause: cause.kind().to_string(),
        })?;
        let Ok(start) = folder.join(&pattern[..fixed]).canonicalize() else { return Ok(Vec::new()) };
        let (matcher, start) = (glob.compile_matcher(), relative(&self.root, &start));
        let is_match = |path: &&str| {
            let inside = Path::new(path[start.len()..].trim_start_matches('/'));
            inside.ancestors().any(|part| !part.as_os_str().is_empty() && matcher.is_match(part))
        };
        Ok(self.under(&start).filter(is_match).map(str::to_owned).collect())
    }

    /// The nearest folder at or above the file's that holds one of these, with that file.
    pub fn nearest(&self, file: &str, names: &[String]) -> Option<String> {
        folders_above(file).find_map(|folder| {
            names.iter().map(|name| join(folder, name)).find(|path| self.files.contains(path))
        })
    }
}

fn files_under<'r>(root: &'r Path, folder: &Path) -> impl Iterator<Item = String> + use<'r> {
    let walk = ignore::WalkBuilder::new(folder)
        .hidden(false)
        .ignore(false)
        .git_global(false)
        .parents(false)
        .filter_entry(|entry| !NOT_OURS.iter().any(|name| entry.file_name() == *name))
        .build();
    let is_file = |entry: &ignore::DirEntry| {
        entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink() && entry.path().is_file())
    };
    walk.flatten().filter(is_file).map(move |entry| relative(root, entry.path()))
}

pub fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned()
}

//! The tree as an earlier commit has it, and as another checkout would.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use redress_core::change::Hunk;
use redress_core::diff;
use redress_core::variation::Variation;

use super::versions::{Content, Overlay};
use super::{MAX_REWRITTEN_BYTES, Scratch, mirror};
use crate::Result;
use crate::git::Repository;

/// The ignored files and folders that a scratch tree gets.
pub fn copied_though_ignored(repository: &Repository) -> Result<Vec<PathBuf>> {
    let is_copied =
        |path: &PathBuf| matches!(mirror::treatment(repository.root(), path), mirror::Treatment::Copy);
    Ok(repository.ignored()?.into_iter().filter(is_copied).collect())
}

impl Scratch<'_> {
    /// `undone` are hunks of the difference from `since`.
    pub(super) fn past(&self, commit: &str, since: Option<&str>, undone: &[Hunk]) -> Result<Overlay> {
        let folder = self.snapshot.base_folder.with_file_name(format!("commit-{commit}"));
        let differing = self.repository.write_out(commit, &folder)?;
        let mut overlay =
            Overlay::from_iter(differing.into_iter().map(|it| (it.clone(), Content::Of(folder.join(it)))));
        let mut by_file: BTreeMap<&Path, Vec<&Hunk>> = BTreeMap::new();
        undone.iter().for_each(|it| by_file.entry(Path::new(&it.path)).or_default().push(it));
        for (path, hunks) in by_file {
            let [old, new] = [since, Some(commit)].map(|it| self.repository.file_at(it?, path));
            let content = match (old, new) {
                (Some(old), Some(new)) if !hunks[0].whole_file => {
                    Content::Bytes(diff::revert(&old, &new, &hunks))
                }
                (old, _) => old.map_or(Content::Absent, Content::Bytes),
            };
            overlay.insert(path.to_owned(), content);
        }
        Ok(overlay)
    }

    pub(super) fn vary(&self, overlay: &mut Overlay, variations: &[Variation]) {
        for variation in variations {
            match variation {
                Variation::Without(gone) => {
                    let paths = self.own_files.iter().filter(|it| it.starts_with(gone));
                    // The base may have committed it.
                    for path in paths {
                        overlay.entry(path.clone()).or_insert(Content::Absent);
                    }
                }
                Variation::Crlf(is_crlf) => {
                    for path in &self.snapshot.files {
                        let converted = self
                            .bytes_of(path, overlay.get(path))
                            .and_then(|it| with_line_ends(&it, *is_crlf));
                        overlay.extend(converted.map(|it| (path.clone(), Content::Bytes(it))));
                    }
                }
                _ => {}
            }
        }
    }

    fn bytes_of(&self, path: &Path, content: Option<&Content>) -> Option<Vec<u8>> {
        if let Some(Content::Bytes(bytes)) = content {
            return Some(bytes.clone());
        }
        let source = self.source(path, content)?;
        source.symlink_metadata().ok().filter(|it| it.is_file() && it.len() < MAX_REWRITTEN_BYTES)?;
        fs::read(source).ok()
    }
}

/// `None` if it stays as it is. A script with CRLF would not start.
fn with_line_ends(bytes: &[u8], is_crlf: bool) -> Option<Vec<u8>> {
    let end: &[u8] = if is_crlf { b"\r\n" } else { b"\n" };
    let line = |line: &[u8]| match line.strip_suffix(b"\n") {
        Some(text) => [text.strip_suffix(b"\r").unwrap_or(text), end].concat(),
        None => line.to_vec(),
    };
    let is_text = !(bytes.contains(&0) || is_crlf && bytes.starts_with(b"#!"));
    is_text
        .then(|| Vec::from_iter(bytes.split_inclusive(|it| *it == b'\n').flat_map(line)))
        .filter(|it| it != bytes)
}

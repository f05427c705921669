//! Says how a version of the code differs from the working tree, file by file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use redress_core::change::{Hunk, Side};
use redress_core::diff;
use redress_core::experiment::{Code, LineEdit};
use redress_core::patch::{self, Texts};

use crate::git::Snapshot;
use crate::{At, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// As at the base, which may be absent.
    Base,
    Bytes(Vec<u8>),
    /// As this file, which may be absent.
    Of(PathBuf),
    Absent,
}

pub type Overlay = BTreeMap<PathBuf, Content>;

/// Where the working tree's version of a file is kept.
pub fn original(path: &Path, checkout: &Path, snapshot: &Snapshot) -> PathBuf {
    let is_changed = snapshot.change.files.binary_search_by(|file| Path::new(&file.path).cmp(path)).is_ok();
    if is_changed { snapshot.head_folder.join(path) } else { checkout.join(path) }
}

/// `original` gives the place of a file's working-tree version. `None` if an edit does not apply.
pub fn overlay(
    code: &Code,
    unwritten: &Texts,
    always_undone: &[Hunk],
    snapshot: &Snapshot,
    original: &dyn Fn(&Path) -> PathBuf,
) -> Result<Option<Overlay>> {
    let mut overlay = Overlay::from_iter(contents(unwritten));
    let all = snapshot.change.hunks();
    let mut undone: Vec<&Hunk> = match code {
        Code::Checkout | Code::Copy | Code::Migrated(_) | Code::Edited(_) | Code::Rewritten(_) => Vec::new(),
        // The first is taken apart before it gets here, and the second has an overlay of its own.
        Code::Varied(..) | Code::Past { .. } => Vec::new(),
        Code::Base | Code::FreshBase => all.collect(),
        Code::BaseTests => all.filter(|hunk| hunk.side == Side::Test).collect(),
        Code::BaseCode => all.filter(|hunk| hunk.side != Side::Test).collect(),
        Code::Reverted(hunks) => hunks.iter().collect(),
    };
    undone.extend(always_undone);
    undone.sort_by_key(|hunk| (&hunk.path, hunk.new.start, hunk.new.end, hunk.old.start));
    undone.dedup();
    let mut by_file: BTreeMap<&str, Vec<&Hunk>> = BTreeMap::new();
    for hunk in undone {
        by_file.entry(&hunk.path).or_default().push(hunk);
    }
    for (path, hunks) in by_file {
        let origin = snapshot.renamed_from.get(path);
        let content = if hunks.iter().any(|hunk| hunk.whole_file) {
            Content::Base
        } else {
            let read = |path: PathBuf| fs::read(&path).at("read", &path);
            let before = read(snapshot.base_folder.join(origin.map_or(path, String::as_str)))?;
            Content::Bytes(diff::revert(&before, &read(snapshot.head_folder.join(path))?, &hunks))
        };
        overlay.insert(path.into(), content);
    }
    // A renamed file goes when the one that it came from is back.
    let returned: Vec<&String> = snapshot
        .renamed_from
        .iter()
        .filter(|(_, old)| overlay.contains_key(Path::new(old)))
        .map(|(new, _)| new)
        .collect();
    overlay.extend(returned.into_iter().map(|new| (new.into(), Content::Base)));
    if let Code::Rewritten(texts) = code {
        overlay.extend(contents(texts));
    }
    let Code::Edited(edits) = code else { return Ok(Some(overlay)) };
    let read = |path: &str| match overlay.get(Path::new(path)) {
        Some(Content::Bytes(bytes)) => Some(bytes.clone()),
        Some(_) => None,
        None => fs::read(original(Path::new(path))).ok(),
    };
    Ok(edited(edits, &read).map(|edited| overlay.into_iter().chain(edited).collect()))
}

fn contents(texts: &Texts) -> impl Iterator<Item = (PathBuf, Content)> {
    texts.iter().map(|(path, text)| (path.into(), Content::Bytes(patch::bytes_for(path, text))))
}

fn edited(edits: &[LineEdit], read: &dyn Fn(&str) -> Option<Vec<u8>>) -> Option<Overlay> {
    let mut files: BTreeMap<&str, Vec<Vec<u8>>> = BTreeMap::new();
    for edit in edits {
        if !files.contains_key(edit.at.path.as_str()) {
            let bytes = read(&edit.at.path)?;
            files.insert(
                &edit.at.path,
                bytes.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect(),
            );
        }
        let line = files.get_mut(edit.at.path.as_str())?.get_mut(edit.at.line.checked_sub(1)?)?;
        let ending = line
            .strip_prefix(edit.before.as_bytes())
            .filter(|rest| matches!(*rest, b"" | b"\n" | b"\r\n"))?;
        *line = [edit.after.as_bytes(), ending].concat();
    }
    Some(files.into_iter().map(|(path, lines)| (path.into(), Content::Bytes(lines.concat()))).collect())
}

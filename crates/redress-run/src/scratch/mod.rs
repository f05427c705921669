//! A copy of the working tree that can be turned into any version of the code.

mod bytecode;
mod identity;
mod mirror;
mod sharing;
mod varied;
mod versions;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytecode::Bytecode;
pub use identity::{hash_ignored, hash_version};
use redress_confine::resolve;
use redress_core::experiment::Code;
use redress_core::patch::{self, Texts};
use redress_core::variation::Variation;
use sharing::Shared;
pub use varied::copied_though_ignored;
use versions::Content;

use crate::files::{copy_entry, copy_whole};
use crate::git::{Repository, Snapshot};
use crate::{At, Result, interrupt};

/// Changes a text file on its way into the tree, keeping its lines.
pub type Rewrite = Box<dyn Fn(&str) -> String + Send>;

const MAX_REWRITTEN_BYTES: u64 = 1 << 20;

pub struct Scratch<'s> {
    root: PathBuf,
    repository: &'s Repository,
    checkout: &'s Path,
    snapshot: &'s Snapshot,
    rewrite: Option<Rewrite>,
    /// Where the present version differs from the working tree.
    overlay: BTreeMap<PathBuf, Content>,
    /// Each file as it was written, to notice what a test did to it.
    stamps: HashMap<PathBuf, Stamp>,
    /// All that it has as a copy of the working tree.
    own_files: Vec<PathBuf>,
    folders: HashSet<PathBuf>,
    /// Dependencies and build output, which are not put back between runs.
    unmanaged: HashSet<PathBuf>,
    /// Ignored build output. It is left out, because it holds the working tree's code whatever the sources say.
    withheld: Vec<PathBuf>,
    /// Ignored files that the working tree's code may have made.
    leftovers: Vec<PathBuf>,
    shared: Vec<Shared>,
    /// Links that have been replaced by copies of what they led to.
    copied: Vec<PathBuf>,
    bytecode: Bytecode,
    /// A build may go by the files' dates, so none is given its old one back.
    pub is_built: bool,
}

type Stamp = (u64, Option<SystemTime>);

fn stamp(entry: &fs::Metadata) -> Stamp {
    (entry.len(), entry.modified().ok())
}

impl<'s> Scratch<'s> {
    pub fn create(
        repository: &'s Repository,
        snapshot: &'s Snapshot,
        parent: &Path,
        rewrite: Option<Rewrite>,
    ) -> Result<Self> {
        let checkout = repository.root();
        let root = parent.join(checkout.file_name().unwrap_or("checkout".as_ref()));
        fs::create_dir_all(&root).at("create", &root)?;
        let (overlay, stamps, folders, unmanaged, withheld, shared, copied, bytecode) = Default::default();
        let mut scratch = Self {
            root,
            repository,
            own_files: Vec::new(),
            checkout,
            snapshot,
            rewrite,
            overlay,
            stamps,
            folders,
            unmanaged,
            withheld,
            leftovers: Vec::new(),
            shared,
            copied,
            bytecode,
            is_built: false,
        };
        for path in &snapshot.files {
            scratch.take_in(path)?;
        }
        for path in repository.ignored()? {
            match mirror::treatment(checkout, &path) {
                mirror::Treatment::Skip => {}
                mirror::Treatment::Copy => {
                    scratch.take_in(&path)?;
                    let is_folder = checkout.join(&path).symlink_metadata().is_ok_and(|it| it.is_dir());
                    let files = if is_folder { mirror::files_under(checkout, &path) } else { vec![path] };
                    scratch.leftovers.extend(files.into_iter().filter(|it| mirror::may_be_generated(it)));
                }
                mirror::Treatment::Withhold => {
                    scratch.unmanaged.insert(path.clone());
                    scratch.withheld.push(path);
                }
                mirror::Treatment::Link => {
                    let links = mirror::link_dependencies(checkout, &scratch.root, &path)?;
                    // The folder itself comes first, and stands for most of its packages.
                    for link in [checkout.join(&path)].iter().chain(&links) {
                        scratch.note_link(link, Some(&path));
                    }
                    scratch.unmanaged.insert(path);
                }
            }
        }
        scratch.own_files = scratch.stamps.keys().cloned().collect();
        if let Some(link) = mirror::link_outer_dependencies(checkout, parent)? {
            scratch.note_link(&link, None);
        }
        if redress_confine::can_watch().is_err() {
            // No write through a link could be stopped.
            scratch.unshare(|_| true)?;
        }
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn withheld(&self) -> &[PathBuf] {
        &self.withheld
    }

    /// Copies the build output that was left out.
    pub fn admit_withheld(&mut self) -> Result<()> {
        let checkout = self.checkout;
        for path in self.withheld.clone().iter().flat_map(|folder| mirror::files_under(checkout, folder)) {
            copy_entry(&checkout.join(&path), &self.root.join(&path))?;
            self.note_link(&self.root.join(&path), Some(&path));
        }
        Ok(())
    }

    /// Undoes what the last run did to the tree, then makes it this version.
    /// `Ok(false)` if the version cannot be made, because a line to edit is not as expected.
    pub fn become_version(
        &mut self,
        code: &Code,
        unwritten: &Texts,
        undone: &[redress_core::change::Hunk],
        variations: &[Variation],
    ) -> Result<bool> {
        let overlay = match code {
            Code::Past { commit, since, undone } => Some(self.past(commit, since.as_deref(), undone)?),
            _ => versions::overlay(code, unwritten, undone, self.snapshot, &|path| self.original(path))?,
        };
        let Some(mut overlay) = overlay else { return Ok(false) };
        if *code == Code::FreshBase {
            overlay.extend(self.leftovers.iter().map(|path| (path.clone(), Content::Base)));
        }
        self.vary(&mut overlay, variations);
        let mut stale = self.tidy();
        // Python keeps the bytecode of a linked module beside the link.
        if self.overlay != overlay {
            let is_linked_module = |path: &&PathBuf| {
                path.extension().is_some_and(|it| it == "py") && self.root.join(path).is_symlink()
            };
            stale.extend(self.stamps.keys().filter(is_linked_module).cloned());
        }
        // An edit may name a file in a folder that is only linked.
        let folders: Vec<PathBuf> =
            overlay.keys().filter_map(|it| Some(resolve(self.root.join(it).parent()?))).collect();
        self.unshare(|shared| folders.iter().any(|folder| folder.starts_with(shared)))?;
        let differs = |path: &&PathBuf| self.overlay.get(*path) != overlay.get(*path);
        stale.extend(self.overlay.keys().chain(overlay.keys()).filter(differs).cloned());
        self.overlay = overlay;
        // All go first, since a file may be in the way of a folder.
        for path in &stale {
            self.remove(path);
        }
        stale.iter().try_for_each(|path| self.write(path))?;
        Ok(true)
    }

    /// The files that the last run changed, as they are now.
    pub fn rewritten(&self) -> Texts {
        let is_changed = |(path, before): &(&PathBuf, &Stamp)| {
            self.root.join(path).symlink_metadata().is_ok_and(|now| stamp(&now) != **before)
        };
        let read = |(path, _): (&PathBuf, _)| {
            let name = path.to_str()?;
            Some((name.to_owned(), patch::text_for(name, fs::read(self.root.join(path)).ok()?)?))
        };
        self.stamps.iter().filter(is_changed).filter_map(read).collect()
    }

    fn original(&self, path: &Path) -> PathBuf {
        versions::original(path, self.checkout, self.snapshot)
    }

    /// The file that gives a version's content, or at least its mode.
    fn source(&self, path: &Path, content: Option<&Content>) -> Option<PathBuf> {
        match content {
            Some(Content::Absent) => None,
            Some(Content::Base) => Some(self.snapshot.base_folder.join(path)),
            Some(Content::Of(file)) => Some(file.clone()),
            Some(Content::Bytes(_)) | None => Some(self.original(path)),
        }
    }

    /// Copies a file, or a whole folder such as a submodule.
    fn take_in(&mut self, path: &Path) -> Result<()> {
        interrupt::check()?;
        if !self.original(path).symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            return self.write(path);
        }
        fs::create_dir_all(self.root.join(path)).at("create", path)?;
        self.folders.extend(path.ancestors().map(Path::to_owned));
        mirror::files_under(self.checkout, path).iter().try_for_each(|file| self.write(file))
    }

    fn write(&mut self, path: &Path) -> Result<()> {
        let target = self.root.join(path);
        let Some(source) = self.source(path, self.overlay.get(path)) else { return Ok(()) };
        let copy = self.copied.iter().rfind(|place| path.starts_with(place)).cloned();
        let source = if copy.as_deref() == Some(path) { resolve(&source) } else { source };
        if self.is_behind_link(path) {
            return Ok(());
        }
        let content = self.overlay.get(path).cloned();
        let entry = match (
            source.symlink_metadata().ok().filter(|it| it.is_file() || it.is_symlink()),
            content.as_ref(),
        ) {
            (None, Some(Content::Bytes(bytes))) => {
                let made = fs::create_dir_all(target.parent().unwrap_or(&self.root));
                made.and_then(|()| fs::write(&target, bytes))
                    .and_then(|()| target.metadata())
                    .at("write", &target)?
            }
            (None, _) => return Ok(()),
            (Some(entry), content) => {
                if copy.is_some() { copy_whole(&source, &target) } else { copy_entry(&source, &target) }?;
                if target.is_symlink() {
                    mirror::repoint(self.checkout, &self.root, path, copy.as_deref())?;
                    self.note_link(&target, Some(path));
                }
                if let Some(Content::Bytes(bytes)) = content {
                    // Replaced, not written through, in case it is a link out of the tree.
                    fs::remove_file(&target).and_then(|()| fs::write(&target, bytes)).at("write", &target)?;
                    fs::set_permissions(&target, entry.permissions()).at("write", &target)?;
                }
                entry
            }
        };
        if let Some(rewrite) = self
            .rewrite
            .as_ref()
            .filter(|_| copy.is_none() && !target.is_symlink() && entry.len() < MAX_REWRITTEN_BYTES)
            && let Ok(text) = fs::read_to_string(&target)
            && rewrite(&text) != text
        {
            fs::write(&target, rewrite(&text)).at("write", &target)?;
        }
        if !self.is_built {
            self.bytecode.put_back(&target);
        }
        self.stamps.insert(path.to_owned(), stamp(&target.symlink_metadata().at("read", &target)?));
        self.folders.extend(path.ancestors().skip(1).map(Path::to_owned));
        Ok(())
    }

    /// Whether the path leads out of the tree before its end.
    fn is_behind_link(&self, path: &Path) -> bool {
        let is_link = |folder: &Path| self.root.join(folder).is_symlink();
        path.parent().is_some_and(|folder| {
            folder.ancestors().any(is_link) && !resolve(&self.root.join(folder)).starts_with(&self.root)
        })
    }

    fn remove(&mut self, path: &Path) {
        if self.is_behind_link(path) {
            return;
        }
        let target = self.root.join(path);
        self.bytecode.take_out(&target, self.stamps.remove(path).and_then(|(_, modified)| modified));
        fs::remove_file(&target).ok();
        // Python takes an empty folder for a package.
        for folder in path.ancestors().skip(1).filter(|folder| folder.file_name().is_some()) {
            fs::remove_dir(self.root.join(folder)).ok();
        }
    }

    /// Deletes what a run added, and returns the files that it changed or deleted.
    fn tidy(&mut self) -> HashSet<PathBuf> {
        let mut stale: HashSet<PathBuf> = self.stamps.keys().cloned().collect();
        let mut walk = walkdir::WalkDir::new(&self.root).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            let path = entry.path().strip_prefix(&self.root).unwrap_or(entry.path());
            let is_kept = self.unmanaged.contains(path) || entry.file_name() == "__pycache__";
            if !entry.file_type().is_dir() {
                if entry.metadata().is_ok_and(|now| self.stamps.get(path) == Some(&stamp(&now))) {
                    stale.remove(path);
                } else if !is_kept {
                    fs::remove_file(entry.path()).ok();
                }
            } else if is_kept
                || !self.folders.contains(path) && !self.unmanaged.iter().any(|kept| kept.starts_with(path))
            {
                walk.skip_current_dir();
                if !is_kept {
                    fs::remove_dir_all(entry.path()).ok();
                }
            }
        }
        stale
    }
}

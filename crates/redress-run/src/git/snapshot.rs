//! Freezes both sides of the change, so that the user can go on editing while experiments run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use redress_core::change::{Change, ChangedFile, Side};
use redress_core::redact::{Material, Redactor};
use redress_core::roles;
use redress_core::{diff, paths, pattern};

use super::base::is_in_ci;
use super::{Base, Repository};
use crate::files::copy_entry;
use crate::run_dir::RunDir;
use crate::{At, Result, platform};

/// Larger files are swapped whole and never read.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// What tools leave behind is no part of a change, even where the project forgot to ignore it.
const LEFT_BY_TOOLS: [&str; 9] = [
    "--exclude=*.egg-info/",
    "--exclude=node_modules",
    "--exclude=__pycache__/",
    "--exclude=.venv/",
    "--exclude=venv/",
    "--exclude=.tox/",
    "--exclude=.*_cache/",
    "--exclude=.redress/",
    "--exclude=test-results/",
];

/// How surely what is not committed is somebody's work.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    None,
    /// Prose, logs and reports.
    Strays,
    NewSource,
    Edits,
}

pub struct Snapshot {
    pub change: Change,
    /// Tracked and untracked files, without ignored ones.
    pub files: Vec<PathBuf>,
    /// Submodules and large files whose version at the base is not there, so that experiments cannot take them back.
    pub irreversible: Vec<String>,
    /// What the change edits and this checkout lacks: outside a sparse checkout, or a submodule that was not initialised.
    pub not_checked_out: Vec<PathBuf>,
    /// Copies of the changed files.
    pub(crate) base_folder: PathBuf,
    pub(crate) head_folder: PathBuf,
    /// For each added file that is a deleted one with edits, the deleted one.
    pub(crate) renamed_from: HashMap<String, String>,
}

impl Repository {
    pub fn snapshot(&self, base: &Base, run_dir: &RunDir, redactor: &mut Redactor) -> Result<Snapshot> {
        let untracked = self.untracked(&[])?;
        let sparse = self.left_out_of_checkout()?;
        let tracked = self.paths(&["ls-files", "-z"])?.into_iter().filter(|path| !sparse.contains(path));
        let files: BTreeSet<PathBuf> = tracked.chain(untracked).collect();
        let mut snapshot = Snapshot {
            change: Change {
                base_label: base.label.clone(),
                base_commit: base.commit.clone(),
                is_base_guessed: base.is_guessed,
                ..Change::default()
            },
            files: files.into_iter().collect(),
            irreversible: Vec::new(),
            not_checked_out: Vec::new(),
            renamed_from: HashMap::new(),
            base_folder: run_dir.folder("base")?,
            head_folder: run_dir.folder("head")?,
        };
        let Some(commit) = &base.commit else { return Ok(snapshot) };
        let changed = self.changed_since(commit, Path::new(""), &mut snapshot, &run_dir.folder("git")?)?;
        for path in &changed {
            if sparse.contains(path) {
                snapshot.not_checked_out.push(path.clone());
                continue;
            } else if is_lfs_pointer(&snapshot.base_folder.join(path))
                && !is_lfs_pointer(&self.root.join(path))
            {
                snapshot.irreversible.push(format!("the Git LFS file {}", path.display()));
            }
            if is_file_or_link(&self.root.join(path)) {
                copy_entry(&self.root.join(path), &snapshot.head_folder.join(path))?;
            }
            let described = path.to_str().map(|path| describe(&snapshot, path, redactor)).transpose()?;
            snapshot.change.files.extend(described.flatten());
        }
        pair_renames(&mut snapshot)?;
        snapshot.change.statements = self.statements(commit)?;
        for statement in &mut snapshot.change.statements {
            statement.text = redactor.redact(&statement.text, Material::Output);
        }
        Ok(snapshot)
    }

    /// The files that differ from a commit, deleted and untracked ones too.
    pub fn changed_paths(&self, commit: &str) -> Result<Vec<PathBuf>> {
        let differing = self.differing(commit)?;
        Ok([differing, self.untracked(&[])?].concat())
    }

    /// The files that a sparse checkout has in its index alone.
    fn left_out_of_checkout(&self) -> Result<HashSet<PathBuf>> {
        if self.answer(&["config", "--bool", "core.sparseCheckout"])?.as_deref() != Some("true") {
            return Ok(HashSet::new());
        }
        let tagged = self.paths(&["ls-files", "-z", "-t"])?;
        let skipped = tagged.iter().filter_map(|entry| entry.to_str()?.strip_prefix("S ")).map(PathBuf::from);
        Ok(skipped.filter(|path| self.root.join(path).symlink_metadata().is_err()).collect())
    }

    fn differing(&self, commit: &str) -> Result<Vec<PathBuf>> {
        let whatever_is_configured = ["--no-renames", "--no-ext-diff", "--ignore-submodules=none"];
        self.paths(&[&["diff", "-z", "--name-only"][..], &whatever_is_configured, &[commit, "--"]].concat())
    }

    /// The files that differ from a commit, those of submodules too, with the commit's versions written to the snapshot.
    /// `prefix` is where this repository is in the outermost one.
    fn changed_since(
        &self,
        commit: &str,
        prefix: &Path,
        snapshot: &mut Snapshot,
        work: &Path,
    ) -> Result<BTreeSet<PathBuf>> {
        let differing = self.differing(commit)?;
        let untracked = self.untracked(&[])?;
        let is_repository = |path: &&PathBuf| self.root.join(path).join(".git").exists();
        let own: BTreeSet<&PathBuf> =
            differing.iter().chain(&untracked).filter(|path| !is_repository(path)).collect();
        let is_bare_submodule = |path: &&&PathBuf| {
            self.root.join(path).read_dir().is_ok_and(|mut all| all.next().is_none())
                && snapshot.files.binary_search(&prefix.join(path)).is_ok()
        };
        let bare: Vec<PathBuf> = own.iter().filter(is_bare_submodule).map(|path| prefix.join(path)).collect();
        snapshot.not_checked_out.extend(bare);
        self.check_out(commit, &own, &snapshot.base_folder.join(prefix), &work.join("base-index"))?;
        let mut changed: BTreeSet<PathBuf> = own.into_iter().map(|path| prefix.join(path)).collect();
        for path in differing.iter().filter(is_repository) {
            let mut submodule = Self { overrides: self.overrides.clone(), ..Self::at(self.root.join(path)) };
            submodule.shield_index(&tempfile::tempdir_in(work).at("create a folder in", work)?.keep())?;
            let pinned = self.answer(&["rev-parse", &format!("{commit}:{}", path.display())])?;
            match pinned.map(|pinned| submodule.commit(&pinned)).transpose()?.flatten() {
                Some(pinned) => {
                    changed.extend(submodule.changed_since(&pinned, &prefix.join(path), snapshot, work)?)
                }
                None => snapshot.irreversible.push(format!("the submodule {}", prefix.join(path).display())),
            }
        }
        Ok(changed)
    }

    /// Ignored files and folders, without what is inside the folders.
    pub(crate) fn ignored(&self) -> Result<Vec<PathBuf>> {
        let mut found = self.untracked(&["--ignored", "--directory"])?;
        // A folder that holds only ignored files is listed beside them.
        let holders: HashSet<PathBuf> =
            found.iter().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
        found.retain(|path| !holders.contains(path));
        Ok(found)
    }

    pub(super) fn uncommitted_work(&self) -> Result<Work> {
        let of_edit = |path: &PathBuf| match roles::side(&path.to_string_lossy()) {
            Side::Docs => Work::Strays,
            _ => Work::Edits,
        };
        let of_new = |path: &PathBuf| match paths::language(&path.to_string_lossy()) {
            paths::Language::Other => Work::Strays,
            _ => Work::NewSource,
        };
        let (edited, new) = (self.differing("HEAD")?, self.untracked(&[])?);
        Ok(edited.iter().map(of_edit).chain(new.iter().map(of_new)).max().unwrap_or(Work::None))
    }

    /// A file that may bear on the tests, and has changed or gone since then. A fresh checkout dates every file anew, so
    /// in CI only those count that are not committed, or were committed later.
    pub fn changed_after(&self, moment: SystemTime) -> Result<Option<PathBuf>> {
        let mut files = self.untracked(&[])?;
        files.retain(|path| {
            let name = path.to_string_lossy();
            paths::language(&name) != paths::Language::Other || paths::configures_tests(&name)
        });
        if !is_in_ci() {
            files.extend(self.paths(&["ls-files", "-z"])?);
        }
        if self.head()?.is_some() {
            let seconds = moment.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
            let since = format!("--since=@{}", seconds + u64::from(is_in_ci()));
            files.extend(self.paths(&[
                "log",
                "-z",
                "--format=",
                "--name-only",
                "--no-renames",
                &since,
                "--",
            ])?);
            files.extend(self.differing("HEAD")?);
        }
        // A file that is gone has left its date on its folder.
        let date = |path: &PathBuf| {
            self.root.join(path).ancestors().find_map(|it| it.symlink_metadata().ok())?.modified().ok()
        };
        let is_prose = |path: &PathBuf| pattern!(r"\.(md|rst|adoc)$").is_match(&path.to_string_lossy());
        Ok(files.into_iter().find(|path| !is_prose(path) && date(path).is_some_and(|it| it > moment)))
    }

    pub(crate) fn untracked(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let mut arguments =
            [&["ls-files", "-z", "--others", "--exclude-standard"], options, &LEFT_BY_TOOLS].concat();
        arguments.extend(self.root.join("Cargo.toml").exists().then_some("--exclude=/target/"));
        arguments.extend(self.excluded.iter().map(String::as_str));
        self.paths(&arguments)
    }

    /// Writes the commit's version of these files into a folder, through git's filters and line-end settings.
    pub(super) fn check_out(
        &self,
        commit: &str,
        wanted: &BTreeSet<&PathBuf>,
        folder: &Path,
        index: &Path,
    ) -> Result<()> {
        let at_base = Self { index: Some(index.to_owned()), ..self.clone() };
        at_base.text(&["read-tree", "--no-sparse-checkout", commit])?;
        let mut list = Vec::new();
        for path in at_base.paths(&["ls-files", "-z"])?.iter().filter(|path| wanted.contains(path)) {
            list.extend(platform::name_as_bytes(path.as_os_str()));
            list.push(0);
        }
        let prefix = format!("--prefix={}/", folder.display());
        // Git LFS then leaves its pointer for a file that it cannot fetch.
        let job = at_base
            .job(["checkout-index", "-z", "--stdin", &prefix])
            .env("GIT_LFS_SKIP_DOWNLOAD_ERRORS", "1");
        at_base.bytes(job.input(list), "checkout-index")?;
        Ok(())
    }
}

/// Gives a renamed source file the hunks of its edits, so that a slip in it can be reverted by itself.
/// Git is not asked, since it does not pair untracked files.
fn pair_renames(snapshot: &mut Snapshot) -> Result<()> {
    let pairs = snapshot.change.renames(|file| roles::side(&file.path) == Side::Application);
    let files = &mut snapshot.change.files;
    for (old, new) in pairs {
        let read = |path: PathBuf| fs::read(&path).map(|bytes| line_for_line(&bytes)).at("read", &path);
        let (before, after) = (
            read(snapshot.base_folder.join(&files[old].path))?,
            read(snapshot.head_folder.join(&files[new].path))?,
        );
        let hunks = diff::text_file(&files[new].path, Some(&before), Some(&after)).hunks;
        if !hunks.is_empty() {
            (files[new].hunks, files[new].old_text) = (hunks, files[old].old_text.clone());
            snapshot.renamed_from.insert(files[new].path.clone(), files[old].path.clone());
        }
    }
    Ok(())
}

/// Not `text::decode`, which drops a byte order mark: hunks are undone on the file's bytes, and the mark may be one.
fn line_for_line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn is_lfs_pointer(path: &Path) -> bool {
    const MAX_POINTER_BYTES: u64 = 1024;
    path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() < MAX_POINTER_BYTES)
        && crate::text_of(path).starts_with("version https://git-lfs.github.com/spec/")
}

fn is_file_or_link(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|entry| entry.is_file() || entry.is_symlink())
}

fn describe(snapshot: &Snapshot, path: &str, redactor: &mut Redactor) -> Result<Option<ChangedFile>> {
    let sides = [&snapshot.base_folder, &snapshot.head_folder].map(|folder| folder.join(path));
    let [at_base, at_head] = sides.each_ref().map(|side| is_file_or_link(side));
    let mut texts = [None, None];
    for (side, text) in sides.iter().zip(&mut texts).filter(|(side, _)| is_file_or_link(side)) {
        let entry = side.symlink_metadata().at("read", side)?;
        let is_readable = entry.is_file() && entry.len() <= MAX_TEXT_BYTES && !paths::holds_credentials(path);
        let bytes = if is_readable { Some(fs::read(side).at("read", side)?) } else { None };
        match bytes.filter(|bytes| !bytes.contains(&0)) {
            Some(bytes) => *text = Some(line_for_line(&bytes)),
            None => return Ok(Some(diff::opaque_file(path, at_base, at_head))),
        }
    }
    let mut file = diff::text_file(path, texts[0].as_deref(), texts[1].as_deref());
    let material =
        if paths::language(path) == paths::Language::Other { Material::Output } else { Material::Source };
    file.old_text = redactor.redact(&file.old_text, material);
    file.new_text = redactor.redact(&file.new_text, material);
    Ok((at_base || at_head).then_some(file))
}

//! Hashes what a scratch tree would hold, without making one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use redress_core::experiment::Code;
use sha1_smol::Sha1;

use super::mirror::{self, Treatment};
use super::versions::{self, Content};
use crate::git::{Repository, Snapshot};
use crate::platform;

/// A larger ignored file goes by its size and date.
const MAX_READ_BYTES: u64 = 1 << 20;

/// By the base commit and the files that differ from it, so the base is the same whatever the change is.
pub fn hash_version(hash: &mut Sha1, code: &Code, checkout: &Path, snapshot: &Snapshot) -> Option<()> {
    (snapshot.irreversible.is_empty() && !matches!(code, Code::Varied(..) | Code::Past { .. }))
        .then_some(())?;
    hash.update(snapshot.change.base_commit.as_ref()?.as_bytes());
    let original = |path: &Path| versions::original(path, checkout, snapshot);
    let overlay = versions::overlay(code, &Default::default(), &[], snapshot, &original).ok()??;
    let changed = snapshot.change.files.iter().map(|it| Path::new(&it.path));
    for path in BTreeSet::from_iter(changed.chain(overlay.keys().map(PathBuf::as_path))) {
        let (now, then) = (original(path), snapshot.base_folder.join(path));
        let content = match overlay.get(path) {
            Some(Content::Base) => continue,
            Some(Content::Bytes(bytes)) => Some(bytes.clone()),
            _ => content_of(&now),
        };
        let is_executable = platform::is_executable(&now);
        if (&content, is_executable) != (&content_of(&then), platform::is_executable(&then)) {
            hash.update(format!("{path:?} {is_executable} {:?}", content.as_ref().map(Vec::len)).as_bytes());
            hash.update(&content.unwrap_or_default());
        }
    }
    Some(())
}

fn content_of(path: &Path) -> Option<Vec<u8>> {
    let target = fs::read_link(path).map(|it| platform::name_as_bytes(it.as_os_str()).to_vec());
    target.or_else(|_| fs::read(path)).ok()
}

/// The ignored files that are copied, and the packages that are installed, in the repository or for this Python.
pub fn hash_ignored(hash: &mut Sha1, repository: &Repository, python: Option<&Path>) -> Option<()> {
    let checkout = repository.root();
    let mut installed = Vec::from_iter(
        python.map(Path::to_owned).into_iter().chain(checkout.ancestors().map(|it| it.join("node_modules"))),
    );
    for path in repository.ignored().ok()? {
        match mirror::treatment(checkout, &path) {
            Treatment::Skip => {}
            Treatment::Link => installed.push(checkout.join(path)),
            Treatment::Copy | Treatment::Withhold => {
                BTreeSet::from_iter(mirror::files_under(checkout, &path))
                    .iter()
                    .for_each(|it| hash_file(hash, &checkout.join(it)));
            }
        }
    }
    for folder in
        installed.iter().filter(|it| it.exists()).map(|it| glob::Pattern::escape(&it.to_string_lossy()))
    {
        for records in [
            "lib/python*/*-packages/*-info/RECORD",
            "*/package.json",
            "@*/*/package.json",
            ".package-lock.json",
            ".pnpm/lock.yaml",
        ] {
            glob::glob(&format!("{folder}/{records}")).ok()?.flatten().for_each(|it| hash_file(hash, &it));
        }
    }
    Some(())
}

fn hash_file(hash: &mut Sha1, path: &Path) {
    let large =
        path.metadata().ok().filter(|it| it.len() > MAX_READ_BYTES).map(|it| (it.len(), it.modified().ok()));
    hash.update(format!("{path:?} {large:?}").as_bytes());
    hash.update(&large.is_none().then(|| content_of(path)).flatten().unwrap_or_default());
}

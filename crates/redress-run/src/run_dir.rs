//! The private temporary folder of one run. It goes when the run ends, or else when the next one starts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::{At, Result, platform};

const PREFIX: &str = "redress-work-";
const LOCK: &str = "in-use";

pub struct RunDir {
    _folder: tempfile::TempDir,
    path: PathBuf,
    /// The system releases it however the process ends.
    _lock: File,
}

impl RunDir {
    pub fn open() -> Result<Self> {
        let temporary = std::env::temp_dir();
        sweep(&temporary);
        let folder =
            tempfile::Builder::new().prefix(PREFIX).tempdir().at("create a folder in", &temporary)?;
        let path = folder.path().canonicalize().at("find", folder.path())?;
        platform::make_private(&path).at("protect", &path)?;
        // Locked before it gets its name, so that another run never takes it for abandoned.
        let unnamed = path.join("starting");
        let lock = File::create(&unnamed).at("write", &unnamed)?;
        lock.lock().and_then(|()| fs::rename(&unnamed, path.join(LOCK))).at("lock", &unnamed)?;
        Ok(Self { _folder: folder, path, _lock: lock })
    }

    /// A folder of this name, made if need be.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::create_dir_all(&path).at("create", &path)?;
        Ok(path)
    }

    /// An empty folder whose name starts like this.
    pub fn new_folder(&self, name: &str) -> Result<PathBuf> {
        let is_free = |name: &String| !self.path.join(name).exists();
        self.folder(&(1..).map(|number| format!("{name}-{number}")).find(is_free).unwrap_or_default())
    }
}

fn sweep(temporary: &Path) {
    for entry in fs::read_dir(temporary).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX);
        if is_ours && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}

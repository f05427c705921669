//! The terms that a job runs under, and how they are put on it. The guard sets them, and the runners apply them.

use std::net::SocketAddr;
use std::path::PathBuf;

use redress_core::traffic::Level;

use crate::process::{Confinement, Job};

/// The terms on which the next jobs run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Terms {
    pub level: Level,
    /// The checkout or the scratch tree.
    pub root: PathBuf,
    pub hooks: Hooks,
    /// The compilers' own folders, which any run may write.
    pub build_caches: Vec<PathBuf>,
    /// What the scratch tree's links lead to. `None` in the checkout.
    pub linked: Option<Vec<PathBuf>>,
    /// It gets an empty temporary folder, and the files that it writes elsewhere are noted.
    pub is_fresh: bool,
    /// Though sealed, it may make entries of its own in `/tmp`, which go when it is over.
    pub adds_to_tmp: bool,
    /// The hooks first prove themselves, by trying a write to this address.
    pub canary: Option<SocketAddr>,
    /// The target is not production, though the run is guarded as if it were.
    pub is_rehearsal: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Hooks {
    /// The runner cannot load them.
    #[default]
    Absent,
    /// They cost time and may disturb a test, so the job runs without. It reaches no server but its own, and is
    /// repeated with them if it tries.
    OnDemand,
    Loaded,
}

/// What a job needs in order to run under the guard.
#[derive(Clone)]
pub(crate) struct Loader {
    pub terms: Terms,
    pub confinement: Option<Confinement>,
    /// Their folder, and the socket at which they ask.
    pub hooks: Option<(PathBuf, PathBuf)>,
    pub temporary: Option<PathBuf>,
}

impl Loader {
    pub fn has_hooks(&self) -> bool {
        self.hooks.is_some()
    }

    pub fn load_into(&self, mut job: Job) -> Job {
        if let Some((folder, socket)) = &self.hooks {
            job = job.env("REDRESS_GUARD", socket).preload(&folder.join("node/guard.cjs"));
            job = job.prepend("PYTHONPATH", [folder.join("python")]);
        }
        if let Some(folder) = &self.temporary {
            // Java goes by no variable for that.
            let java = format!("-XX:-UsePerfData -Djava.io.tmpdir=\"{}\"", folder.display());
            job = ["TMPDIR", "TMP", "TEMP"].iter().fold(job, |job, name| job.env(name, folder));
            job = job.add_options("JAVA_TOOL_OPTIONS", &java);
        }
        if self.terms.linked.is_some() {
            // Or uv would point the user's environment at the scratch tree.
            job = job.env("UV_NO_SYNC", "1");
        }
        job.confined(self.confinement.clone())
    }
}

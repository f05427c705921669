//! The part of redress that acts: processes, git, scratch trees, test runners and saved runs.
//!
//! It runs the experiments that `redress_core` asks for and never decides a verdict.

pub mod attachments;
pub mod ci;
mod confinement;
pub mod edit;
pub mod executor;
mod files;
pub mod git;
pub mod guard;
pub mod install;
pub mod interrupt;
pub mod launcher;
mod packages;
mod platform;
pub mod process;
mod recipes;
pub mod record;
mod releases;
pub mod report_files;
pub mod run_dir;
pub mod runners;
mod scratch;
mod sent;
pub mod state;
pub mod surroundings;
pub mod tokens;
pub mod trace_file;
pub mod turn;

use std::io;
use std::path::{Path, PathBuf};

pub use files::text_of;
pub use recipes::{CiJob, ci_jobs};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot start `{program}`: {cause}. Install it or put it on PATH")]
    Spawn { program: String, cause: io::Error },
    #[error("`git {command}` failed: {message}")]
    Git { command: String, message: String },
    /// The job cannot be done as asked. The text gives the cause and the next step.
    #[error("{0}")]
    Refused(String),
    #[error("no test matches {0}")]
    NoSuchTest(String),
    #[error(
        "the teardown `{command}` failed or ran out of time, so resources of the state `{state}` may be left. Remove them"
    )]
    Teardown { command: String, state: String },
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn is_read_only(&self) -> bool {
        let kinds = [io::ErrorKind::ReadOnlyFilesystem, io::ErrorKind::PermissionDenied];
        matches!(self, Self::File { cause, .. } if kinds.contains(&cause.kind()))
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the file in an I/O error.
pub(crate) trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for std::result::Result<T, E> {
    fn at(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::File { action, path: path.to_owned(), cause: cause.into() })
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

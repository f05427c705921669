//! What the engine needs of the settings.

use std::path::PathBuf;

use redress_core::change::Statement;
use redress_run::executor;
use redress_run::git::BaseChoice;

#[derive(Default)]
pub struct Options {
    pub base: BaseChoice,
    /// The only runner to use.
    pub runner: Option<String>,
    /// Folders whose suites are not the project's to run.
    pub left_out: Vec<PathBuf>,
    /// What the change is meant to do, beyond its commit messages. Not redacted yet.
    pub intent: Vec<Statement>,
    /// Nothing from the repository may be executed.
    pub is_untrusted: bool,
    /// Reports stand for the first run, so a suite need not be found.
    pub starts_from_reports: bool,
    pub executor: executor::Options,
}

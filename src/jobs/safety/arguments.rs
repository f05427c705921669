//! The grammar and help of `redress safety`.

use std::path::PathBuf;
use std::time::Duration;

use crate::output::TextOrJson;
use clap::{Args, Subcommand, ValueEnum};

use crate::settings::parse_duration;

#[derive(Subcommand)]
pub enum Command {
    /// Say of each test whether it can write, by reading it and all that it calls
    Scan(Scan),
    /// Exit with 1 if a test has no annotation, belies its annotation, or is not cleared for the target
    Check(Check),
    /// Settle the ambiguous files by running them against a local or testing target, and watching what they send
    Observe(Observe),
    /// Run the suite against a target. On production, run only cleared tests and block every write
    Run(Run),
    /// Keep suite-manifest.json true to the tests
    #[command(subcommand)]
    Manifest(Manifest),
}

#[derive(Subcommand)]
pub enum Manifest {
    /// Record each file's verdict, keeping all other fields. It creates the manifest if there is none
    Sync(Sync),
    /// Exit with 1 if the manifest and the tests differ, or an exception is incomplete
    Check(ManifestCheck),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For a terminal
    Text,
    /// One JSON document
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Workflow commands, which GitHub shows beside the code
    Github,
}

#[derive(Args)]
pub struct Scan {
    /// Test files, folders or patterns [default: the current folder]
    #[arg(value_name = "PATH|GLOB")]
    pub places: Vec<String>,
    /// Show which annotations would be written, and edit nothing
    #[arg(long, conflicts_with_all = ["write_annotations", "interactive"])]
    pub dry_run: bool,
    /// Add `@prod-safe` or `@not-prod-safe` to each file that has no annotation and is not ambiguous
    #[arg(long)]
    pub write_annotations: bool,
    /// Ask about each step that ambiguous files share, then about each file that is left, and write the answers down
    #[arg(long)]
    pub interactive: bool,
    /// Where the JSON report is saved [default: .redress/safety]
    #[arg(long, value_name = "DIR")]
    pub report_dir: Option<PathBuf>,
    /// For the JSON, see `redress schema safety-scan`
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
}

#[derive(Args)]
pub struct Check {
    /// Test files, folders or patterns [default: the current folder]
    #[arg(value_name = "PATH")]
    pub places: Vec<String>,
    /// Check only the tests that a change since REF touches, also through a helper
    #[arg(long, value_name = "REF")]
    pub changed: Option<String>,
    /// If this is production, every test must be cleared for it
    #[arg(long, value_name = "URL", env = "REDRESS_TARGET", hide_env_values = true)]
    pub target: Option<String>,
    /// For the JSON, see `redress schema safety-check` [default: text on a terminal, else json]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
}

#[derive(Args)]
pub struct Run {
    /// The URL that the suite tests, handed to it as BASE_URL [default: the settings', else the runner's own]
    #[arg(long, value_name = "URL", env = "REDRESS_TARGET", hide_env_values = true)]
    pub target: Option<String>,
    /// Rehearse: block writes though the target is not production
    #[arg(long, conflicts_with = "observe")]
    pub guard: bool,
    /// Let writes through, and record what each test sends. Not on production
    #[arg(long)]
    pub observe: bool,
    /// Accept a runner or browser that the guard cannot cover, and rely there on the selection of tests alone
    #[arg(long)]
    pub selection_only: bool,
    /// Use only this runner
    #[arg(long, value_name = "NAME", env = "REDRESS_RUNNER")]
    pub runner: Option<String>,
    /// Stop after this long
    #[arg(long, value_name = "TIME", default_value = "2h", value_parser = parse_duration)]
    pub budget: Duration,
    /// Show which tests would run, and run none
    #[arg(long)]
    pub dry_run: bool,
    /// For the JSON, see `redress schema safety-run`
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    pub format: TextOrJson,
    /// Passed on to the runner
    #[arg(last = true, value_name = "RUNNER ARGS")]
    pub runner_arguments: Vec<String>,
}

#[derive(Args)]
pub struct Observe {
    /// Test files, folders or patterns. A file named outright is watched anew [default: the current folder]
    #[arg(value_name = "PATH|GLOB")]
    pub places: Vec<String>,
    /// The URL that the suite tests, handed to it as BASE_URL. The tests will write to it [default: the settings', else the runner's own]
    #[arg(long, value_name = "URL", env = "REDRESS_TARGET", hide_env_values = true)]
    pub target: Option<String>,
    /// Use only this runner
    #[arg(long, value_name = "NAME", env = "REDRESS_RUNNER")]
    pub runner: Option<String>,
    /// Stop after this long
    #[arg(long, value_name = "TIME", default_value = "2h", value_parser = parse_duration)]
    pub budget: Duration,
    /// Show which files would run, and run none
    #[arg(long)]
    pub dry_run: bool,
    /// For the JSON, see `redress schema safety-observe`
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    pub format: TextOrJson,
    /// Passed on to the runner
    #[arg(last = true, value_name = "RUNNER ARGS")]
    pub runner_arguments: Vec<String>,
}

#[derive(Args)]
pub struct Sync {
    /// The folder of the manifest [default: each that has one, else the one that holds the tests]
    #[arg(value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Show the changes, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct ManifestCheck {
    /// The folder of the manifest [default: each that has one]
    #[arg(value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// For the JSON, see `redress schema safety-check` [default: text on a terminal, else json]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
}

impl Command {
    /// It starts no runner and edits no file.
    pub fn only_reads(&self) -> bool {
        match self {
            // Ctrl-C must end a question, and no edit is under way during one.
            Self::Scan(scan) => !scan.write_annotations || scan.interactive,
            Self::Check(check) => check.changed.is_none(),
            Self::Manifest(manifest) => matches!(manifest, Manifest::Check(_)),
            Self::Run(_) | Self::Observe(_) => false,
        }
    }
}

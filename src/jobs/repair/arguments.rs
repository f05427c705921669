//! The grammar and help of `redress repair`.

use std::time::Duration;

use clap::{Args, ValueEnum};

use crate::settings::parse_duration;

#[derive(Args, Default)]
pub struct Arguments {
    /// Repair only these: part of a test's name, a file, or FILE:LINE
    #[arg(value_name = "TEST")]
    pub tests: Vec<String>,
    /// Learn what the pages were from where HEAD forked from REF [default: as for triage]
    #[arg(long, value_name = "REF")]
    pub against: Option<String>,
    /// Apply a proposal that an earlier run printed, and verify it
    #[arg(long, value_name = "ID", num_args = 1..)]
    pub approve: Vec<String>,
    /// Diagnose each failure by itself, and repeat only the files that fail
    #[arg(long)]
    pub single: bool,
    /// What the change is meant to do, beyond its commit messages
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true)]
    pub intent: Vec<String>,
    #[command(flatten)]
    pub answers: crate::verdicts::answers::Flags,
    #[command(flatten)]
    pub advisor: crate::advisor::Flag,
    /// Put screenshots into the HTML page. They cannot be redacted, so by default they are only linked
    #[arg(long)]
    pub screenshots: bool,
    #[command(flatten)]
    pub running: Running,
}

/// What a repair and a review of the quarantine share.
#[derive(Args, Default)]
pub struct Running {
    /// Find and verify everything, and change no file
    #[arg(long)]
    pub dry_run: bool,
    /// Runs of the whole suite that a quarantined test must pass, among the 29 in a row that release it
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(5..))]
    pub release_runs: u16,
    /// Use only this runner
    #[arg(long, value_name = "NAME", env = "REDRESS_RUNNER")]
    pub runner: Option<String>,
    /// The URL that the suite tests, handed to it as BASE_URL
    #[arg(long, value_name = "URL", env = "REDRESS_TARGET", hide_env_values = true)]
    pub target: Option<String>,
    /// Stop after this long, and keep only what was verified [default: 30m]
    #[arg(long, value_name = "TIME", env = "REDRESS_BUDGET", value_parser = parse_duration)]
    pub budget: Option<Duration>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Passed on to the runner
    #[arg(last = true, value_name = "RUNNER ARGS")]
    pub runner_arguments: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// One JSON document; see `redress schema repair`
    Json,
    /// Triage's Markdown report, with its Auto-Fix Log
    Report,
    /// One page that needs no network
    Html,
}

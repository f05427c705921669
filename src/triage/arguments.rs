//! The flags of `redress triage`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use redress_core::shard::Shard;

use super::formats::Showing;
use crate::advisor;
use crate::settings::parse_duration;

#[derive(Args, Clone)]
pub struct Arguments {
    /// Measure the change from where HEAD forked from REF [default: the pull request's base, else the default branch]
    #[arg(long, value_name = "REF", conflicts_with = "unpushed")]
    pub against: Option<String>,
    /// The change is what has not been pushed
    #[arg(long)]
    pub unpushed: bool,
    /// The change is this pull request, which must be checked out
    #[arg(long, value_name = "N", conflicts_with = "unpushed")]
    pub pr: Option<u32>,
    /// Start from these test reports, not from a first run: files, folders, patterns, archives or `-`
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub results: Vec<PathBuf>,
    /// Earlier reports, one run for each entry of the folder, for failure rates and first dates
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// Execute nothing from the repository: judge from --results, or predict from the diff and the code
    #[arg(long, conflicts_with = "install")]
    pub no_run_suite: bool,
    /// First install the project's dependencies, in the project's own way
    #[arg(long)]
    pub install: bool,
    /// Use only this runner: pytest, jest, vitest, playwright, mocha, node, cargo, nextest, go, rspec, maven or tofu
    #[arg(long, value_name = "NAME", env = "REDRESS_RUNNER")]
    pub runner: Option<String>,
    /// The URL that the suite tests, handed to it as BASE_URL
    #[arg(long, value_name = "URL", env = "REDRESS_TARGET", hide_env_values = true)]
    pub target: Option<String>,
    /// What the change is meant to do, beyond its commit messages
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true)]
    pub intent: Vec<String>,
    /// Stop after this long and report what is known [default: 10m]
    #[arg(long, value_name = "TIME", env = "REDRESS_BUDGET", value_parser = parse_duration)]
    pub budget: Option<Duration>,
    /// Exit with 1 if a failure is in scope, or with `=all` if there is any
    #[arg(long, value_enum, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "in-scope")]
    pub gate: Option<Gate>,
    /// Post the verdicts as the one comment on the pull request
    #[arg(long)]
    pub post_comment: bool,
    /// Post them, and say at the terminal whether each is right
    #[arg(long)]
    pub submit: bool,
    /// Look into only this machine's share of the failures, for `redress merge`
    #[arg(long, value_name = "I/N", conflicts_with_all = ["post_comment", "submit"])]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub advisor: advisor::Flag,
    /// Show the change and the commands, and run nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub showing: Showing,
    /// Passed on to the runner
    #[arg(last = true, value_name = "RUNNER ARGS")]
    pub runner_arguments: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Gate {
    InScope,
    All,
}

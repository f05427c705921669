//! The grammar and help of `redress audit`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};

use super::document::Priority;
use crate::settings::parse_duration;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Report only on these files and folders [default: the current folder]
    #[arg(value_name = "PATH")]
    pub places: Vec<PathBuf>,
    /// Break each risk's code in a scratch tree, and see whether a test fails
    #[arg(long)]
    pub prove: bool,
    /// Prove, then have the advisor draft a test for each grave gap, and keep those that close it
    #[arg(long, conflicts_with = "shard")]
    pub write_tests: bool,
    #[command(flatten)]
    pub advisor: crate::advisor::Flag,
    /// With --write-tests, show what the advisor would be sent, and send nothing
    #[arg(long, requires = "write_tests")]
    pub dry_run: bool,
    /// Run only this machine's share of the mutants, for `redress merge`
    #[arg(long, value_name = "I/N", requires = "prove")]
    pub shard: Option<redress_core::shard::Shard>,
    /// Only this risk. May be repeated
    #[arg(long, value_name = "ID")]
    pub risk: Vec<String>,
    /// Only what differs from where HEAD forked from REF
    #[arg(long, value_name = "REF")]
    pub changed: Option<String>,
    /// Stop proving after this long [default: 10m]
    #[arg(long, value_name = "TIME", env = "REDRESS_BUDGET", value_parser = parse_duration)]
    pub budget: Option<Duration>,
    /// Exit with 0 only if each risk of this priority or a higher one is proved protected
    #[arg(long, value_enum, value_name = "PRIORITY", ignore_case = true)]
    pub gate: Option<Priority>,
    /// Prove with only this runner
    #[arg(long, value_name = "NAME", env = "REDRESS_RUNNER")]
    pub runner: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Passed on to the runner
    #[arg(last = true, value_name = "RUNNER ARGS")]
    pub runner_arguments: Vec<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Add the risks that were found to redress-risks.toml, for people to correct
    Init,
    /// Describe the rules for tests that give false confidence
    Rules,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// One JSON document; see `redress schema audit`
    Json,
    /// The test strategy
    Markdown,
    /// Open gaps and findings, for code scanning
    Sarif,
    /// The same as annotations, for GitHub Actions
    Github,
    /// One page that needs no network
    Html,
}

impl Arguments {
    pub fn proves(&self) -> bool {
        self.prove || self.write_tests
    }
}

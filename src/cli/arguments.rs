//! The command line's grammar and help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::{doctor, init, merge, quarantine, review, triage};
use crate::jobs::{audit, repair, results, safety};
use crate::verdicts::formats::Showing;
use crate::{mcp, publish};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 a gate failed, 2 the job could not be done, 130 interrupted.";

/// Finds out why tests fail, by experiment.
#[derive(Parser)]
#[command(name = "redress", bin_name = "redress", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the tests, and say of each failure whether the application, the test, flakiness or the environment is at fault
    #[command(after_help = EXIT_CODES)]
    Triage(Box<triage::Arguments>),
    /// Run the old tests on the new code, and say whether a green change made its tests agree with a bug
    #[command(after_help = EXIT_CODES)]
    Review(Box<review::Arguments>),
    /// Heal the tests that are at fault, verify each heal, and leave red what caught a bug
    #[command(after_help = EXIT_CODES)]
    Repair(Box<repair::Arguments>),
    /// Keep flaky tests running without letting them block, or hide a new failure
    #[command(subcommand, after_help = EXIT_CODES)]
    Quarantine(quarantine::Command),
    /// Read test reports: totals, failures by cause, and flaky tests
    Results(results::Arguments),
    /// Keep tests that write data away from production
    #[command(subcommand, after_help = EXIT_CODES)]
    Safety(safety::arguments::Command),
    /// Show which risks in the code no test protects, and prove it by breaking them
    #[command(after_help = EXIT_CODES)]
    Audit(Box<audit::Arguments>),
    /// Run a command with another clock, random seed or CPU load, to see a failure again
    Under(super::under::Arguments),
    /// Print a saved run again, in any format, without running a test
    Render(RenderArguments),
    /// Post the JSON of a triage or a review as the one comment on a pull request
    Comment(publish::comment::Arguments),
    /// Show how often people agreed with the verdicts
    Feedback(publish::feedback::Arguments),
    /// Put the shards of a triage or an audit together
    #[command(after_help = EXIT_CODES)]
    Merge(merge::Arguments),
    /// Serve the jobs to agents, over standard input and output
    Mcp(mcp::Arguments),
    /// Say what a triage would find and use here, and what would stop it. No test runs
    #[command(after_help = "Exit codes: 0 a triage can run, 1 something would stop it.")]
    Doctor(doctor::Arguments),
    /// Write a commented redress.toml and, on request, a CI job and the agent skill
    Init(init::Arguments),
    /// Print a shell's completions
    Completions {
        #[arg(value_enum)]
        shell: clap_complete::Shell,
    },
    /// Unpack a small broken project and triage it, or review a green one
    Demo(DemoArguments),
    /// Print the JSON Schema of a command's `--format json`
    Schema {
        #[arg(value_enum, default_value_t = Document::Triage)]
        document: Document,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Document {
    Triage,
    Review,
    Results,
    SafetyScan,
    SafetyCheck,
    SafetyObserve,
    SafetyRun,
    Repair,
    QuarantineGate,
    Audit,
    Feedback,
}

#[derive(Args)]
pub struct RenderArguments {
    /// A run's id, folder or JSON [default: the latest]
    pub run: Option<PathBuf>,
    /// List the saved runs, oldest first
    #[arg(long, conflicts_with_all = ["run", "format", "answer", "advisor"])]
    pub list: bool,
    #[command(flatten)]
    pub advisor: crate::advisor::Flag,
    #[command(flatten)]
    pub answers: crate::verdicts::answers::Flags,
    #[command(flatten)]
    pub showing: Showing,
}

#[derive(Args)]
pub struct DemoArguments {
    /// Unpack into this new folder and keep it
    #[arg(long, value_name = "FOLDER")]
    pub keep: Option<PathBuf>,
    /// Review a branch whose test was edited to agree with a bug
    #[arg(long)]
    pub review: bool,
    #[command(flatten)]
    pub showing: Showing,
}

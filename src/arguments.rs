//! The command line's grammar and help.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use redress_core::shard::Shard;

use crate::output::Showing;
use crate::settings::parse_duration;
use crate::{advisor, publish, results};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 a gate failed, 2 the job could not be done, 130 interrupted.";

/// Finds out why tests fail, by experiment.
#[derive(Parser)]
#[command(name = "redress", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the tests, and say of each failure whether the application, the test, flakiness or the environment is at fault
    #[command(after_help = EXIT_CODES)]
    Triage(Box<TriageArguments>),
    /// Heal the tests that are at fault, verify each heal, and leave red what caught a bug
    #[command(after_help = EXIT_CODES)]
    Repair(Box<crate::repair::Arguments>),
    /// Keep flaky tests running without letting them block, or hide a new failure
    #[command(subcommand, after_help = EXIT_CODES)]
    Quarantine(crate::quarantine::Command),
    /// Read test reports: totals, failures by cause, and flaky tests
    Results(ResultsArguments),
    /// Keep tests that write data away from production
    #[command(subcommand, after_help = EXIT_CODES)]
    Safety(crate::safety::Command),
    /// Show which risks in the code no test protects, and prove it by breaking them
    #[command(after_help = EXIT_CODES)]
    Audit(Box<crate::audit::Arguments>),
    /// Print a saved run again, in any format, without running anything
    Render(RenderArguments),
    /// Post a triage's JSON as the one comment on a pull request
    Comment(publish::comment::Arguments),
    /// Show how often people agreed with the verdicts
    Feedback(publish::feedback::Arguments),
    /// Put the shards of a triage or an audit together
    #[command(after_help = EXIT_CODES)]
    Merge(publish::merge::Arguments),
    /// Serve the jobs to agents, over standard input and output
    Mcp(publish::mcp::Arguments),
    /// Write a commented redress.toml and, on request, a CI job and the agent skill
    Init(publish::init::Arguments),
    /// Print a shell's completions
    Completions {
        #[arg(value_enum)]
        shell: clap_complete::Shell,
    },
    /// Unpack a small broken project and triage it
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
    Results,
    SafetyScan,
    SafetyCheck,
    SafetyRun,
    Repair,
    QuarantineGate,
    Audit,
    Feedback,
}

#[derive(Args, Clone, Default)]
pub struct TriageArguments {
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

#[derive(Args)]
pub struct ResultsArguments {
    /// Reports in any format, folders, patterns or archives of them, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    pub places: Vec<PathBuf>,
    /// List every test, the passing ones too
    #[arg(long)]
    pub all: bool,
    #[arg(long, value_enum, default_value_t)]
    pub format: results::Format,
}

#[derive(Args)]
pub struct RenderArguments {
    /// A run's id, folder or JSON [default: the latest]
    pub run: Option<PathBuf>,
    /// List the saved runs, oldest first
    #[arg(long, conflicts_with_all = ["run", "format"])]
    pub list: bool,
    #[command(flatten)]
    pub showing: Showing,
}

#[derive(Args)]
pub struct DemoArguments {
    /// Unpack into this new folder and keep it
    #[arg(long, value_name = "FOLDER")]
    pub keep: Option<PathBuf>,
    #[command(flatten)]
    pub showing: Showing,
}

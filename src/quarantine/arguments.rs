//! The grammar and help of `redress quarantine`.

use std::path::PathBuf;

use crate::output::TextOrJson;
use clap::{Args, Subcommand};

use crate::repair::Running;

#[derive(Subcommand)]
pub enum Command {
    /// Show the quarantined tests
    List {
        /// The released ones too
        #[arg(long)]
        all: bool,
        #[arg(long, value_enum, default_value_t)]
        format: TextOrJson,
    },
    /// Tag a test `@flaky` and enter it in the ledger
    Add(Add),
    /// Run the suite, release the tests that have become steady, and note how the others fare
    Review(Running),
    /// Exit with 0 only if a run was complete and each failure is a quarantined test failing as recorded
    Gate {
        /// The run's reports: files, folders, patterns, archives or `-`
        #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
        results: Vec<PathBuf>,
        /// How many tests a complete run has, for one that leaves some out on purpose
        #[arg(long, value_name = "N")]
        expect: Option<usize>,
        #[arg(long, value_enum, default_value_t)]
        format: TextOrJson,
    },
}

#[derive(Args)]
pub struct Add {
    /// FILE::TITLE or FILE:LINE
    pub test: String,
    /// The failure that is to be let through: a telling part of its message
    #[arg(long, value_name = "TEXT", required_unless_present = "results", conflicts_with = "results")]
    pub signature: Option<String>,
    /// Take that from a report in which the test failed
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub results: Vec<PathBuf>,
    /// What is known of the cause
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Who decides when it has been in quarantine too long
    #[arg(long, value_name = "NAME")]
    pub owner: Option<String>,
    /// The day after which its owner is asked
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub expires: Option<jiff::civil::Date>,
}

//! `redress quarantine`: its grammar, and which job does each part.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;

use super::options;
use crate::environment::root_of;
use crate::jobs::{quarantine, repair};
use crate::ledger::{Entry, Ledger};
use crate::output::{CommandOutcome, TextOrJson};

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
    Add(quarantine::Add),
    /// Run the suite, release the tests that have become steady, and note how the others fare
    #[command(
        mut_arg("dry_run", |it| it.help("Run the tests, and leave the ledger and the tags as they are")),
        mut_arg("budget", |it| it.help("Stop after this long, and release only what was proved by then [default: 30m]"))
    )]
    Review(repair::Running),
    /// Exit with 0 only if a run was complete and each failure is a quarantined test failing as recorded
    Gate {
        /// The run's reports: files, folders, patterns, archives or `-`
        #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
        results: Vec<PathBuf>,
        /// How many tests a complete run has, for one that leaves some out on purpose
        #[arg(long, value_name = "N")]
        expect: Option<usize>,
        /// The runner's. A run can be red for what no report holds, such as too little coverage
        #[arg(long, value_name = "N", default_value_t = 0)]
        exit_code: u8,
        /// For the JSON, see `redress schema quarantine-gate`
        #[arg(long, value_enum, default_value_t)]
        format: TextOrJson,
    },
}

pub fn run(folder: &Path, command: Command) -> Result<CommandOutcome> {
    let root = root_of(folder);
    let mut ledger = Ledger::open(folder, root)?;
    match command {
        Command::List { all, format } => quarantine::list(&ledger, all, format).map(CommandOutcome::printing),
        Command::Add(arguments) => {
            quarantine::add(folder, root, &arguments, &mut ledger).map(CommandOutcome::printing)
        }
        Command::Gate { results, expect, exit_code, format } => {
            quarantine::gate(root, &results, expect, exit_code != 0, &ledger, format)
        }
        Command::Review(running)
            if running.format == repair::Format::Text && !ledger.entries().iter().any(Entry::is_held) =>
        {
            Ok(CommandOutcome::printing("No test is in quarantine.\n".to_owned()))
        }
        Command::Review(running) => {
            let arguments = repair::Arguments { running, ..Default::default() };
            repair::run(folder, &arguments, &options::repair(&arguments, folder)?, true)
        }
    }
}

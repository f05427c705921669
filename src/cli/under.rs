//! Runs a command with another clock, random seed or load, as a triage's `reproduce` may ask.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use redress_core::variation::Variation;
use redress_run::process::Job;
use redress_run::surroundings::Surroundings;

use crate::output::CommandOutcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// Start Python's and Node's clocks at this moment, such as 2026-03-31T23:30:00Z
    #[arg(long, value_name = "TIME")]
    clock: Option<jiff::Timestamp>,
    /// Seed Python's `random` and Node's `Math.random`
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Keep every CPU busy meanwhile
    #[arg(long)]
    load: bool,
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub fn run(folder: &Path, Arguments { clock, seed, load, command }: &Arguments) -> Result<CommandOutcome> {
    let asked = [
        clock.map(|it| Variation::Clock(it.to_string())),
        seed.map(Variation::RandomSeed),
        load.then_some(Variation::Load),
    ];
    let hooks = tempfile::tempdir().context("cannot make a temporary folder")?;
    let surroundings =
        Surroundings::for_any_command(&Vec::from_iter(asked.into_iter().flatten()), hooks.path())?;
    let job = surroundings.around(Job::new(&command[0], folder, Duration::MAX).args(&command[1..]), folder);
    let finished = surroundings.during(|| job.run())?;
    Ok(CommandOutcome { has_failed: !finished.succeeded(), ..CommandOutcome::printing(finished.text()) })
}

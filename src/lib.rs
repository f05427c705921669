//! redress finds out why tests fail, by experiment.
//!
//! This crate is the front door: the command line, settings and output formats.
//! Its interface is the command line and the JSON that it prints.

mod advisor;
mod clearance;
mod cli;
mod engine;
mod environment;
mod http;
mod input;
mod jobs;
mod ledger;
mod mcp;
mod output;
mod publish;
mod reports;
mod secrets;
mod settings;
mod verdicts;

pub use cli::main;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

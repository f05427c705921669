//! Tests that drive the binary against real git and real runners.
//!
//! Those that need more than Rust and git are ignored by a plain `cargo test`. `tools/test` runs them all.

mod audit;
mod bad_input;
mod base;
mod cargo;
mod detection;
mod formats;
mod from_reports;
mod guard;
mod infrastructure;
mod interruption;
mod javascript;
mod manifest;
mod other_runners;
mod playwright;
mod privacy;
mod production;
mod project;
mod pytest;
mod quarantine;
mod repair;
mod repair_browser;
mod results;
mod safety;
mod server;
mod triaged;

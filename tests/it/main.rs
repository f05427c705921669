//! Tests that drive the binary against real git and real runners.
//!
//! Those that need more than Rust and git are ignored by a plain `cargo test`. `tools/test` runs them all.

mod advisor;
mod agents;
mod audit;
mod bad_input;
mod base;
mod cargo;
mod comment;
mod confinement;
mod detection;
mod faults;
mod feedback;
mod forge;
mod formats;
mod from_reports;
mod guard;
mod inferred;
mod infrastructure;
mod interruption;
mod javascript;
mod limits;
mod manifest;
mod other_runners;
mod page;
mod playwright;
mod privacy;
mod production;
mod project;
mod promises;
mod pytest;
mod quarantine;
mod recording;
mod repair;
mod repair_browser;
mod results;
mod safety;
mod scenarios;
mod secrets;
mod server;
mod setting_up;
mod shards;
mod stand_in;
mod triaged;
mod unproved;
mod warm;

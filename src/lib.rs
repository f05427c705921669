//! redress finds out why tests fail, by experiment.
//!
//! This crate is the front door: the command line, settings and output formats.
//! Its interface is the command line and the JSON that it prints.

mod advisor;
mod arguments;
mod audit;
mod commands;
mod demo;
mod http;
mod init;
mod input;
mod merge;
mod output;
mod progress;
mod publish;
mod quarantine;
mod repair;
mod results;
mod safety;
mod secrets;
mod settings;
mod triage;
mod workspace;

pub use commands::main;

//! Reads test suites without running them. Nothing here writes a file or starts a process.
//!
//! `syntax` lowers each language to one tree, and `project` knows the files, their imports and their tests. On those,
//! `graph` says what may call what, and `trace` follows values. `safety`, `audit`, `predict`, `probes` and `edits` are the jobs.

pub mod audit;
pub mod edits;
mod error;
mod graph;
mod predict;
mod probes;
mod project;
mod safety;
mod syntax;
mod trace;

pub use error::Error;
pub use predict::predict;
pub use probes::probe;
pub use project::tree::Tree;
pub use safety::*;
pub use syntax::{count_comments, parses};

//! The verdicts on a run: the report, its formats, saved runs, and the rules that people wrote.

pub mod formats;
pub mod report;
pub mod rules;
pub mod saved;

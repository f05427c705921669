//! The verdicts on a run: the report, its formats, saved runs, and the rules and answers that people gave.

pub mod answers;
pub mod formats;
pub mod report;
pub mod rules;
pub mod saved;

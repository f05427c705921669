//! The planner and the judge, on the evidence of real triages.
//!
//! `../recordings` holds that evidence. `tools/record` makes it anew, from `tests/it/scenarios.rs` and from each
//! runner's `reaches_every_verdict`.

mod asked;
mod gates;
mod intent;
mod less_evidence;
mod luck;
mod renames;
mod replay;
mod runners;
mod simulated;
mod verdicts;

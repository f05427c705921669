//! Diagnoses of pages written for the purpose. The binary's tests cover real traces.

mod look_alikes;
mod recording;
mod relearning;
mod traces;

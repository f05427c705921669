//! The scan, on small suites written for the purpose.

mod annotations;
mod auditing;
mod disguised_writes;
mod hidden_writes;
mod hostile;
mod layered_writes;
mod lookalikes;
mod mending;
mod proofs;
mod suite;
mod test_code;
mod tracing;

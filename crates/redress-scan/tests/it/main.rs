//! The scan, on small suites written for the purpose.

mod annotations;
mod auditing;
mod disguised_writes;
mod hidden_writes;
mod hostile;
mod lookalikes;
mod mending;
mod suite;
mod test_code;
mod tracing;

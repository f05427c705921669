//! What keeps a scan from starting.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {place}: {cause}")]
    Missing { place: String, cause: std::io::Error },
    #[error("`{pattern}` is not a pattern: {cause}")]
    Pattern { pattern: String, cause: String },
    #[error("cannot reserve 1 GiB of address space for the parsers: {0}. Raise `ulimit -v` and `ulimit -d`")]
    Stack(std::io::Error),
}

//! A light reading of source code: enough to find words, blocks and likely slips in any of our languages.

pub mod outline;
pub mod slips;
pub mod tokens;

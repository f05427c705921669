//! Puts results where people and agents read them.

pub mod comment;
pub mod feedback;
pub mod forge;
pub mod init;
pub mod mcp;
pub mod merge;
mod revisions;

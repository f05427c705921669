//! Source code as tokens, in any language, and what can be read from those without parsing.

pub mod declarers;
pub mod outline;
pub mod pieces;
pub mod tokens;

//! The places in a source file where a statement can be put in, to learn whether the code there runs.

mod javascript;
mod sitter;

use std::ops::Range;

use redress_core::paths::{self, Language};

pub struct Site {
    /// The code that runs, at least in part, once the new statement has.
    pub covers: Range<usize>,
    pub opening: Opening,
}

/// How the new statement gets in.
pub enum Opening {
    /// At this byte, in a list of statements.
    Before(usize),
    /// In a new block around a lone branch.
    Block(Range<usize>),
    /// With the comma operator, before an expression.
    Sequence(Range<usize>),
}

/// Outer sites come before those inside them. Code that runs when the file is loaded or compiled has none.
pub fn sites(path: &str, text: &str) -> Option<Vec<Site>> {
    match paths::language(path) {
        Language::JavaScript => javascript::sites(path, text),
        Language::Rust => sitter::sites(&tree_sitter_rust::LANGUAGE.into(), text),
        _ if path.ends_with(".go") => sitter::sites(&tree_sitter_go::LANGUAGE.into(), text),
        _ => None,
    }
}

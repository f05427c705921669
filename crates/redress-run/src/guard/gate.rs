//! The question of which tests may run on production. Whoever has read the code answers it.

use std::path::Path;

#[derive(Clone, Debug)]
pub struct Candidate {
    /// Relative to the repository.
    pub path: String,
    pub titles: Vec<String>,
    pub line: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    Guarded,
    /// It is allowed to write, so its requests are only recorded.
    Excepted,
    LeftOut(String),
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub test: Candidate,
    pub admission: Admission,
    /// Any test of its file that the scan missed would get the same answer.
    pub covers_file: bool,
    /// The library through which it drives a browser that the guard cannot reach.
    pub unguarded_browser: Option<String>,
}

pub struct Question<'a> {
    pub runner: &'a str,
    /// The suite's, relative to the repository.
    pub folder: &'a Path,
    /// The runner's own list, if it can make one.
    pub listed: Option<Vec<Candidate>>,
    /// Files whose tests run whichever others are selected.
    pub set_up_files: &'a [String],
    /// The guard covers whatever the tests do, or the run is refused.
    pub is_guarded: bool,
}

pub trait Gate {
    /// A decision for each listed test in turn, or without a list for each test that can be found.
    /// An error is why nothing may run.
    fn decide(&self, question: Question<'_>) -> Result<Vec<Decision>, String>;
}

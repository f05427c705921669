//! A failure that the diff and the code foretell, with nothing run.

use crate::outcome::{Location, TestId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prediction {
    /// A file's path, if the file would not load.
    pub test: TestId,
    /// The line of the suite that would fail.
    pub at: Location,
    pub breakage: PredictedBreak,
    /// The changed line of the application.
    pub source: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PredictedBreak {
    /// The test uses a name that the change removed.
    RemovedName(String),
    /// A module that the test loads imports a name that the change removed.
    BrokenImport(String),
    /// The test imports a name that its module has never had.
    UnknownName(String),
    /// The test expects a text or number that the change removed, and the one in its place, if that is plain.
    Literal { old: String, new: Option<String> },
    /// The same, where the test finds an element by it.
    Locator { old: String, new: Option<String> },
    /// The source, or without one the test's own file, does not parse.
    Syntax,
}

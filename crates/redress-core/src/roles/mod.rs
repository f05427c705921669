//! Whether a file is test code, and how strongly that is known.
//!
//! A report may go by a [`Strength`], which comes from the file alone. An edit needs [`ProvedTestCode`], which also takes
//! what the runner collected and who imports the file.

mod names;
mod proof;

use std::ops::Range;

pub use names::*;
pub use proof::{ProjectFacts, ProvedTestCode, Uses};

use crate::change::Side;
use crate::code::outline::block;
use crate::paths::{self, Language};
use crate::pattern;

/// What a file alone says for being test code, from the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Nothing,
    /// A word in its path that applications use too, such as `integration` or `setup`.
    Hint,
    /// It uses a library that drives a browser, as a scraper may too. Enough to keep it out of an audit's risks.
    BrowserLibrary,
    /// Its folder or name is one that suites use by custom. Enough to put it on the tests' side of a change.
    Custom,
    /// A runner collects files of its name by default.
    DefaultName,
}

impl Strength {
    pub fn of_path(path: &str) -> Self {
        match () {
            () if has_default_name(path) => Self::DefaultName,
            () if is_in_suite_folder(path) || has_customary_name(path) => Self::Custom,
            () if is_for_cypress(path) => Self::BrowserLibrary,
            () if hints_at_tests(path) || path.contains("fixture") => Self::Hint,
            () => Self::Nothing,
        }
    }

    pub fn of(path: &str, text: &str) -> Self {
        let browser_import = pattern!(r"@playwright/test|(?m)^from (selenium|playwright)\b");
        Self::of_path(path).max(if browser_import.is_match(text) {
            Self::BrowserLibrary
        } else {
            Self::Nothing
        })
    }
}

pub fn side(path: &str) -> Side {
    let prose_file = pattern!(
        r"(?i)\.(md|rst|adoc)$|(^|/)(changes|changelog|history|news|readme|authors|license)(\.txt)?$|^docs?/.*\.(txt|mdx)$"
    );
    if Strength::of_path(path) >= Strength::Custom {
        Side::Test
    } else if prose_file.is_match(path) {
        Side::Docs
    } else {
        Side::Application
    }
}

/// The side of each line of a file, since Rust keeps tests among the application's code.
pub struct Sides {
    of_file: Side,
    /// The lines, from 0, of its `#[cfg(test)]` items.
    pub inline_tests: Vec<Range<usize>>,
}

impl Sides {
    pub fn of(path: &str, text: &str) -> Self {
        let lines: Vec<&str> =
            if paths::language(path) == Language::Rust { text.lines().collect() } else { Vec::new() };
        let starts_tests =
            |at: &usize| lines[*at].trim().starts_with("#[cfg(test)]") || lines[*at].starts_with("#[test]");
        let inline_tests = (0..lines.len()).filter(starts_tests).map(|start| block(&lines, start)).collect();
        Self { of_file: side(path), inline_tests }
    }

    /// `line` counts from 0.
    pub fn at(&self, line: usize) -> Side {
        if self.inline_tests.iter().any(|region| region.contains(&line)) { Side::Test } else { self.of_file }
    }
}

/// How sure it is that a file in JavaScript, Python or Ruby holds tests, and does not only serve them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Candidate {
    /// It counts only if it turns out to declare one.
    ByFolder,
    ByName,
}

pub fn candidate(path: &str) -> Option<Candidate> {
    let stem = paths::file_name(path).rsplit_once('.')?.0;
    let (by_name, by_folder) = match paths::language(path) {
        Language::Python => (has_default_name(path), stem == "tests" || stem.ends_with("_tests")),
        Language::Ruby => (has_default_name(path), false),
        Language::JavaScript if !stem.ends_with(".d") && !stem.contains(".config") => (
            has_default_name(path) || stem.ends_with("-spec"),
            is_in_suite_folder(path) || is_for_cypress(path) || hints_at_tests(path),
        ),
        _ => (false, false),
    };
    by_name.then_some(Candidate::ByName).or(by_folder.then_some(Candidate::ByFolder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sides() {
        for path in
            ["tests/a.py", "src/a.test.ts", "pkg/test_a.py", "e2e/pages/login.ts", "src/cart/tests.rs"]
        {
            assert_eq!(side(path), Side::Test, "{path}");
        }
        for path in ["src/contest.py", "src/testing.py", "latest/a.js", "src/history.js", "requirements.txt"]
        {
            assert_eq!(side(path), Side::Application, "{path}");
        }
        assert_eq!(side("CHANGELOG"), Side::Docs);
    }

    #[test]
    fn what_an_application_may_be_called_is_scanned_but_stays_on_its_side() {
        for path in
            ["src/openapi-spec.ts", "src/integration/stripe.ts", "src/setup.ts", "src/cypress/plugin.ts"]
        {
            assert!(candidate(path).is_some() && side(path) == Side::Application, "{path}");
        }
        assert_eq!(Strength::of("scraper.py", "from selenium import webdriver"), Strength::BrowserLibrary);
    }
}

//! The failure whose signs are sought, and the questions that several signs ask of it.

use std::collections::BTreeSet;

use super::Survey;
use crate::change::{Change, Hunk, Side, Status};
use crate::evidence::Evidence;
use crate::intent::{Intent, stems};
use crate::outcome::{Location, TestResult};
use crate::plan::{Behaviour, Case};
use crate::symptom::Symptom;
use crate::text::contains_word;
use crate::{paths, pattern};

#[derive(Clone, Copy)]
pub struct Subject<'e> {
    pub case: &'e Case<'e>,
    /// All failures, this one among them.
    pub cases: &'e [Case<'e>],
    pub evidence: &'e Evidence,
    pub change: &'e Change,
    pub intent: &'e Intent,
    pub survey: &'e Survey<'e>,
}

impl Subject<'_> {
    pub fn raised_in_test(&self) -> Option<Location> {
        self.case.raised_in_test(self.evidence)
    }

    /// The application's hunks that the revert found, or without one all of them.
    pub fn blamed_hunks(&self) -> impl Iterator<Item = &Hunk> {
        let all = self.change.hunks().filter(|_| self.case.revert.is_empty());
        self.case.revert.iter().chain(all).filter(|hunk| hunk.side == Side::Application)
    }

    /// Whether the lines or the file that a hunk removed had this name.
    pub fn had(&self, hunk: &Hunk, name: &str) -> bool {
        hunk.whole_file && hunk.new.is_empty() && contains_word(&hunk.path, name)
            || self.change.old_lines(hunk).iter().any(|line| contains_word(line, name))
    }

    pub fn was_in_application(&self, name: &str) -> bool {
        self.change.hunks_on(Side::Application).any(|hunk| self.had(hunk, name))
    }

    /// Whether a line or file that the change added has this name.
    pub fn is_in_application(&self, name: &str) -> bool {
        self.change.hunks_on(Side::Application).any(|hunk| {
            hunk.whole_file && hunk.old.is_empty() && contains_word(&hunk.path, name)
                || self.change.new_lines(hunk).iter().any(|line| contains_word(line, name))
        })
    }

    /// The deleted files whose return makes the test pass.
    pub fn deleted_culprits(&self) -> impl Iterator<Item = &str> {
        let is_deleted = |path: &&str| self.change.file(path).is_some_and(|it| it.status == Status::Deleted);
        self.case.revert.iter().map(|hunk| hunk.path.as_str()).filter(is_deleted)
    }

    /// Whether weak signs of intent count: an old test disagrees with a proved culprit. They do not while a test
    /// that the change wrote fails, unexplained, through the same lines.
    pub fn may_be_outdated(&self) -> bool {
        let case = self.case;
        let fails_there = |other: &Case<'_>| {
            let is_unexplained =
                other.behaviour == Behaviour::Steady && other.needs_culprit() && other.repair.is_none();
            let reaches = |hunk: &Hunk| other.runs_lines_of(hunk).unwrap_or(true);
            other.is_authored() && is_unexplained && case.revert.iter().any(reaches)
        };
        !case.revert.is_empty() && !case.is_authored() && !self.cases.iter().any(fails_there)
    }

    /// The line that threw, if the application's code means to throw there.
    pub fn refusal(&self) -> Option<&Location> {
        let throws = pattern!(r"\b(raise|throw|warn|panic)\b|\b(assert|bail|ensure)!|new \w*Error\(");
        let is_deliberate = |at: &&Location| self.evidence.line(at).is_some_and(|line| throws.is_match(line));
        // A misspelt name on that line fails before anything is thrown.
        let is_unbound = matches!(self.case.symptom, Symptom::MissingName { is_local: true, .. });
        let thrown = self.case.failure.frames.first().filter(is_deliberate);
        thrown.filter(|_| !is_unbound && self.raised_in_test().is_none())
    }

    /// With an error that nobody raised on purpose.
    pub fn crashes(&self) -> bool {
        matches!(self.case.symptom, Symptom::Crash | Symptom::MissingName { .. }) && self.refusal().is_none()
    }
}

/// The words of a test's name, without its file or what every test is called.
pub fn words_of(test: &TestResult) -> BTreeSet<String> {
    telling_words(test.id.0.rsplit(paths::file_name(&test.path)).next().unwrap_or_default())
}

pub fn telling_words(name: &str) -> BTreeSet<String> {
    &stems(name) - &stems("should when works correctly properly returns case issue regression")
}

//! What is costly to work out and cannot change as evidence is added, so that a replay need not do it again.

use std::cell::RefCell;
use std::collections::HashMap;

use super::suspects::{self, Suspect};
use super::{Case, Lookup};
use crate::change::Hunk;
use crate::diff;
use crate::experiment::Run;
use crate::outcome::{TestId, TestResult};

/// A test, and the positions of the runs that traced it.
type Traced = (TestId, Vec<Option<usize>>);

#[derive(Default)]
pub struct Memo {
    pieces: RefCell<HashMap<Hunk, Vec<Hunk>>>,
    names_taken: RefCell<HashMap<Hunk, Vec<String>>>,
    authored: RefCell<HashMap<(String, Option<usize>), bool>>,
    suspects: RefCell<HashMap<Traced, Vec<Suspect>>>,
}

impl Lookup<'_> {
    pub fn pieces(&self, hunk: &Hunk) -> Vec<Hunk> {
        let mut known = self.memo.pieces.borrow_mut();
        known.entry(hunk.clone()).or_insert_with(|| diff::pieces(&self.evidence.change, hunk)).clone()
    }

    pub fn names_taken_by(&self, hunk: &Hunk) -> Vec<String> {
        let mut known = self.memo.names_taken.borrow_mut();
        known
            .entry(hunk.clone())
            .or_insert_with(|| super::needs::taken_by(&self.evidence.change, hunk))
            .clone()
    }

    pub fn is_authored(&self, test: &TestResult) -> bool {
        let (mut known, change) = (self.memo.authored.borrow_mut(), &self.evidence.change);
        *known.entry((test.path.clone(), test.line)).or_insert_with(|| super::is_authored(change, test))
    }

    pub fn suspects(&self, case: &Case<'_>) -> Vec<Suspect> {
        let position = |run: &&Run| self.evidence.runs.iter().position(|it| std::ptr::eq(it, *run));
        let key = (case.id().clone(), case.trace.iter().flat_map(|runs| runs.iter().map(position)).collect());
        let mut known = self.memo.suspects.borrow_mut();
        known.entry(key).or_insert_with(|| suspects::lines(self.evidence, case)).clone()
    }
}

//! Answers the investigation's questions from recorded runs, or names the experiment that would.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Case;
use super::memo::Memo;
use crate::evidence::Evidence;
use crate::experiment::{Code, Experiment, Purpose, Run, Selection};
use crate::outcome::{TestId, Unit};

/// `Err` is the experiment without which the investigation cannot go on.
pub type Step<T> = Result<T, Box<Experiment>>;

pub struct Lookup<'e> {
    pub evidence: &'e Evidence,
    pub first: &'e Run,
    pub memo: Rc<Memo>,
    by_code: HashMap<&'e Code, Vec<&'e Run>>,
}

impl<'e> Lookup<'e> {
    pub fn new(evidence: &'e Evidence, first: &'e Run, memo: Rc<Memo>) -> Self {
        let mut by_code: HashMap<&Code, Vec<&Run>> = HashMap::new();
        for run in &evidence.runs {
            by_code.entry(&run.experiment.code).or_default().push(run);
        }
        Self { evidence, first, memo, by_code }
    }

    pub fn on(&self, code: &Code) -> impl Iterator<Item = &'e Run> + use<'_, 'e> {
        self.by_code.get(code).into_iter().flatten().copied()
    }

    /// The runs for this purpose on this code that were asked for the test.
    pub fn runs(&self, purpose: Purpose, code: &Code, test: &TestId) -> Vec<&'e Run> {
        let selects = |run: &&Run| run.experiment.tests != Selection::All && run.result(test).is_some();
        self.on(code).filter(|run| run.experiment.purpose == purpose).filter(selects).collect()
    }

    /// Sees that each case has been run `times` times, all that lack a run sharing one process.
    pub fn require<'c>(
        &self,
        purpose: Purpose,
        code: &Code,
        cases: impl IntoIterator<Item = &'c Case<'e>>,
        times: usize,
    ) -> Step<()>
    where
        'e: 'c,
    {
        let mut tests: Vec<TestId> = Vec::new();
        for case in cases.into_iter().filter(|case| self.runs(purpose, code, case.id()).len() < times) {
            tests.extend(case.selection());
        }
        if tests.is_empty() {
            return Ok(());
        }
        Err(Box::new(Experiment { purpose, code: code.clone(), tests: self.in_suite_order(tests) }))
    }

    /// The `nth` run, from 0, of exactly this experiment.
    pub fn exactly(&self, purpose: Purpose, code: &Code, tests: Selection, nth: usize) -> Step<&'e Run> {
        let same = |run: &&Run| run.experiment.purpose == purpose && run.experiment.tests == tests;
        let found = self.on(code).filter(same).nth(nth);
        found.ok_or_else(|| Box::new(Experiment { purpose, code: code.clone(), tests }))
    }

    /// The `nth` run, from 0, that has the case. One that was void for another test's doing is made again for it alone.
    pub fn own_run(&self, purpose: Purpose, code: &Code, case: &Case<'e>, nth: usize) -> Step<&'e Run> {
        let tests = Selection::Only(case.selection());
        let counts =
            |run: &&Run| run.experiment.tests == tests || run.passed(case.id()) || run.failed(case.id());
        let found = self.runs(purpose, code, case.id()).into_iter().filter(counts).nth(nth);
        found.ok_or_else(|| Box::new(Experiment { purpose, code: code.clone(), tests }))
    }

    /// Whether the case passes on this code.
    pub fn passes(&self, purpose: Purpose, code: &Code, case: &Case<'e>) -> Step<bool> {
        self.require(purpose, code, [case], 1)?;
        Ok(self.runs(purpose, code, case.id()).first().is_some_and(|run| run.passed(case.id())))
    }

    /// How many runs of the failing tests fit in about this many seconds, within the given bounds.
    pub fn affordable(&self, seconds: u64, at_least: usize, at_most: usize) -> usize {
        let is_rerun = |run: &&Run| matches!(run.experiment.purpose, Purpose::Rerun | Purpose::Control);
        let rerun = self.evidence.runs.iter().find(is_rerun).unwrap_or(self.first);
        usize::try_from(seconds * 1000 / rerun.millis.max(1)).unwrap_or(at_most).clamp(at_least, at_most)
    }

    /// These cases and the tests that passed nearest to them: those that the change wrote, then their neighbours.
    /// It is the whole suite if that has few more.
    pub fn sample_around(&self, cases: &[&Case<'e>]) -> Selection {
        const SAMPLE: usize = 60;
        let places = Vec::from_iter(cases.iter().filter_map(|case| self.first.position(case.id())));
        let paths = Vec::from_iter(cases.iter().map(|case| case.result.path.as_str()));
        if self.first.results.len() <= 2 * SAMPLE + cases.len() {
            return self.suite_around(&paths);
        }
        let passing = || {
            self.first.results.iter().zip(0..).filter(|(it, _)| it.unit == Unit::Test && it.outcome.is_pass())
        };
        // One row stands for a table of cases.
        let mut seen = HashSet::new();
        let mut near =
            Vec::from_iter(passing().filter(|(it, _)| it.line.is_none() || seen.insert((&it.path, it.line))));
        near.sort_by_cached_key(|(_, at)| places.iter().map(|place| place.abs_diff(*at)).min());
        let written = near.iter().filter(|(it, _)| self.is_authored(it)).take(SAMPLE);
        let beside = near
            .iter()
            .filter(|(it, _)| paths.contains(&it.path.as_str()))
            .take((SAMPLE / 2).max(self.first.results.len() / 5));
        self.in_suite_order(
            written
                .chain(beside)
                .map(|(it, _)| it.id.clone())
                .chain(cases.iter().flat_map(|it| it.selection()))
                .collect(),
        )
    }

    pub fn in_suite_order(&self, mut tests: Vec<TestId>) -> Selection {
        tests.sort_by_cached_key(|test| (self.first.position(test), test.clone()));
        tests.dedup();
        Selection::Only(tests)
    }

    /// All of the first run if it is quick, else the part of it nearest to these files.
    pub fn suite_around(&self, paths: &[&str]) -> Selection {
        const QUICK_MILLIS: u64 = 60_000;
        if self.first.millis <= QUICK_MILLIS {
            return self.first.experiment.tests.clone();
        }
        let is_near = |path: &str| paths.contains(&path) || self.evidence.change.file(path).is_some();
        Selection::Only(
            self.first
                .results
                .iter()
                .filter(|result| is_near(&result.path))
                .map(|result| result.id.clone())
                .collect(),
        )
    }
}

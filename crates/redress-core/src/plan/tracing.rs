//! Finds out which changed lines the failing tests run, and which of those the passing ones run too.

use std::collections::HashSet;
use std::rc::Rc;

use super::{Case, Lookup, Step};
use crate::change::Side;
use crate::experiment::{Code, Purpose, Run, Selection};
use crate::outcome::{TestId, TestResult, Unit};

/// Failures that get a run each, where only whole runs are traced.
const MAX_ALONE: usize = 8;

pub fn trace<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let evidence = lookup.evidence;
    let open: Vec<&Case<'e>> = cases.iter().filter(|case| case.needs_culprit()).collect();
    let paths: Vec<&str> = open.iter().map(|case| case.result.path.as_str()).collect();
    let changed_lines: usize =
        evidence.change.hunks_on(Side::Application).map(|hunk| hunk.new.len().max(1)).sum();
    let reverts_will_do = changed_lines < 10 && open.iter().all(|case| case.passes_on_old_code());
    let runs: Rc<[&Run]> = match &evidence.suite {
        _ if open.is_empty() || changed_lines == 0 || reverts_will_do => return Ok(()),
        suite if suite.traces_lines => {
            Rc::new([lookup.exactly(Purpose::Coverage, &Code::Copy, lookup.sample_around(&open), 0)?])
        }
        suite if suite.traces_runs => run_by_run(lookup, &open, &paths)?.into(),
        _ => return Ok(()),
    };
    for case in cases.iter_mut().filter(|case| runs.iter().any(|run| run.failed(case.id()))) {
        case.trace = Some(Rc::clone(&runs));
    }
    Ok(())
}

/// Each failure that no revert can explain, the first of the others, and then their files' passing tests together.
fn run_by_run<'e>(lookup: &Lookup<'e>, open: &[&Case<'e>], paths: &[&str]) -> Step<Vec<&'e Run>> {
    let traced = |tests| lookup.exactly(Purpose::Coverage, &Code::Copy, Selection::Only(tests), 0);
    let tests = open.iter().copied().filter(|case| case.result.unit == Unit::Test);
    let (old, new): (Vec<&Case<'e>>, Vec<&Case<'e>>) = tests.partition(|case| case.passes_on_old_code());
    let mut runs = Vec::new();
    for case in new.into_iter().take(lookup.affordable(30, 2, MAX_ALONE)).chain(old.into_iter().take(1)) {
        let run = traced(case.selection())?;
        // Not all code can have probes, so a run that met none shows nothing.
        if run.failed(case.id()) && run.coverage.contains_key(case.id()) {
            runs.push(run);
        }
    }
    let paths: HashSet<&str> = paths.iter().copied().collect();
    let is_near =
        |it: &&TestResult| it.unit == Unit::Test && it.outcome.is_pass() && paths.contains(it.path.as_str());
    let passing: Vec<TestId> = lookup.first.results.iter().filter(is_near).map(|it| it.id.clone()).collect();
    if !runs.is_empty() && !passing.is_empty() {
        runs.extend(Some(traced(passing)?).filter(|run| run.failures().next().is_none()));
    }
    Ok(runs)
}

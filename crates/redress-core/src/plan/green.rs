//! With no failure in scope, a gate would open. Did the change silence a test, and is the project's own command green?

use std::collections::HashSet;

use super::{Case, Lookup, Step};
use crate::change::{Side, Status};
use crate::experiment::{Code, Experiment, Purpose, Run, Selection};
use crate::outcome::{Outcome, TestId, TestResult, Unit};
use crate::paths;

/// What stands between a suite with no new failure and a pass.
#[derive(Default)]
pub struct Doubts<'e> {
    /// Tests that pass at the base, do not run now, and are not shown to pass on the change's code.
    pub silenced: Vec<&'e TestId>,
    /// How a step of the project's test command failed.
    pub failed_step: Option<&'e str>,
}

pub fn check<'e>(lookup: &Lookup<'e>, cases: &[Case<'e>], doubts: &mut Doubts<'e>) -> Step<()> {
    let (evidence, suite) = (lookup.evidence, &lookup.evidence.suite);
    if suite.is_from_reports && cases.iter().all(Case::seems_pre_existing) {
        doubts.silenced = silenced_in_reports(lookup)?;
    }
    let is_due = match evidence.asked {
        Some(_) => evidence.is_asked_for_green,
        None => !suite.is_from_reports && cases.iter().all(Case::seems_pre_existing),
    };
    let whole = evidence.suite_runs().find(|run| run.experiment.tests == Selection::All);
    let Some(now) = whole.filter(|run| is_due && run.cut_short.is_none()) else { return Ok(()) };
    if suite.runs_other_code.is_none() && may_have_silenced(lookup, now) {
        doubts.silenced = silenced(lookup, now)?;
    }
    if suite.has_own_steps {
        let Experiment { purpose, code, tests } = Experiment::own_steps(cases.is_empty());
        let run = lookup.exactly(purpose, &code, tests, 0)?;
        doubts.failed_step = run.cut_short.as_deref().or(run.blocked.as_deref());
    }
    Ok(())
}

/// CI's machine may skip what this one runs, so the tests that it skipped are compared here, on both sides.
fn silenced_in_reports<'e>(lookup: &Lookup<'e>) -> Step<Vec<&'e TestId>> {
    let (suite, change) = (&lookup.evidence.suite, &lookup.evidence.change);
    let skipped = lookup.first.results.iter().filter(|it| it.outcome == Outcome::Skipped);
    let skipped: Vec<TestId> = skipped.map(|it| it.id.clone()).collect();
    let can_compare = suite.not_run.is_none() && suite.runs_other_code.is_none();
    if skipped.is_empty() || !can_compare || !change.touches(Side::Application) {
        return Ok(Vec::new());
    }
    let on = |code| lookup.exactly(Purpose::Census, &code, Selection::Only(skipped.clone()), 0);
    let passing = on(Code::Base)?.results.iter().filter(|it| it.outcome.is_pass());
    let mut silenced: Vec<&TestId> = passing.map(|it| &it.id).collect();
    if !silenced.is_empty() {
        // An author may skip a test that still passes.
        let now = on(if change.touches(Side::Test) { Code::BaseTests } else { Code::Copy })?;
        silenced.retain(|test| !now.passed(test));
    }
    Ok(silenced)
}

fn may_have_silenced(lookup: &Lookup<'_>, now: &Run) -> bool {
    let change = &lookup.evidence.change;
    let skips = now.results.iter().any(|it| it.outcome == Outcome::Skipped);
    change.touches(Side::Application)
        && (skips || change.files.iter().any(|file| paths::configures_tests(&file.path)))
}

fn whole_suite<'e>(lookup: &Lookup<'e>, code: &Code) -> Step<&'e Run> {
    let known = lookup.on(code).find(|run| run.experiment.tests == Selection::All);
    known.map_or_else(|| lookup.exactly(Purpose::Census, code, Selection::All, 0), Ok)
}

fn silenced<'e>(lookup: &Lookup<'e>, now: &Run) -> Step<Vec<&'e TestId>> {
    let change = &lookup.evidence.change;
    let (skipped, ran): (Vec<&TestResult>, Vec<_>) =
        now.results.iter().partition(|it| it.outcome == Outcome::Skipped);
    let heard: HashSet<&str> = ran.iter().map(|it| it.path.as_str()).collect();
    // A test whose cases are gone is skipped under another name.
    let skipped: HashSet<(&str, Option<usize>)> = skipped
        .iter()
        .filter(|it| it.line.is_some() || it.unit == Unit::File)
        .map(|it| (&*it.path, it.line))
        .collect();
    let is_silent = |test: &&TestResult| match (now.result(&test.id), change.file(&test.path)) {
        (Some(result), _) => result.outcome == Outcome::Skipped,
        (None, Some(file)) => file.status == Status::Modified && skipped.contains(&(&test.path, None)),
        (None, None) => !heard.contains(test.path.as_str()) || skipped.contains(&(&test.path, test.line)),
    };
    let passing = whole_suite(lookup, &Code::Base)?.results.iter().filter(|it| it.outcome.is_pass());
    let mut silenced: Vec<&TestId> = passing.filter(is_silent).map(|it| &it.id).collect();
    // An author may skip a test that still passes.
    if !silenced.is_empty() && change.touches(Side::Test) {
        let as_they_were = whole_suite(lookup, &Code::BaseTests)?;
        silenced.retain(|test| !as_they_were.passed(test));
    }
    Ok(silenced)
}

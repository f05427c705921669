//! Did the failure come with the change, and if so with its code or with its tests?

use super::minimize::minimize;
use super::{Authorship, Behaviour, Case, Lookup, Observed, Relation, Step, dependencies, order};
use crate::change::Side;
use crate::experiment::{Code, Purpose, Run};
use crate::outcome::{TestResult, Unit};

pub fn run_at_base<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let change = &lookup.evidence.change;
    if change.base_commit.is_none() {
        return Ok(());
    }
    lookup.require(Purpose::Base, &Code::Base, cases.iter().filter(|case| case.is_open()), 1)?;
    for case in cases.iter_mut().filter(|case| case.is_open()) {
        let run = lookup.runs(Purpose::Base, &Code::Base, case.id()).first().copied();
        let failure = run.and_then(|run| run.result(case.id())?.failure.as_ref());
        let doubt = failure.and_then(|failure| dependencies::doubt(lookup.evidence, case, failure));
        let doubt = doubt.or_else(|| got_further(lookup, case, run?.result(case.id())?));
        case.base = doubt.map_or_else(|| case.observed_in(run), |why| Observed::Unknown(Some(why)));
    }
    Ok(())
}

/// An old failure further down a test must not hide a new one above it.
fn got_further(lookup: &Lookup<'_>, case: &Case<'_>, at_base: &TestResult) -> Option<String> {
    let depth = |result: &TestResult| {
        let frame = result
            .failure
            .as_ref()?
            .frames
            .iter()
            .rfind(|frame| frame.path == result.path && Some(frame.line) > result.line)?;
        frame.line.checked_sub(result.line?)
    };
    let is_comparable = !case.is_authored() && lookup.evidence.change.touches(Side::Application);
    let (now, then) = depth(case.result).zip(depth(at_base)).filter(|_| is_comparable)?;
    (now < then && now < case.body.len())
        .then(|| "it fails there too, but only after passing the line that fails now".to_owned())
}

/// A test that relies on an earlier one fails by itself at the base too, and yet is not broken there.
pub fn confirm_pre_existing<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let is_doubtful = |case: &Case<'e>| {
        let lacks_something = matches!(&case.symptom, crate::symptom::Symptom::Environment(lack) if lack.resource.is_installed_or_set());
        let is_settled = lacks_something && case.base == Observed::Fails { same_way: true };
        case.behaviour == Behaviour::Steady
            && case.base.fails()
            && case.result.unit == Unit::Test
            && !is_settled
    };
    let paths: Vec<&str> =
        cases.iter().filter(|case| is_doubtful(case)).map(|case| case.result.path.as_str()).collect();
    if paths.is_empty() || lookup.evidence.change.files.is_empty() {
        return Ok(());
    }
    let suite = lookup.exactly(Purpose::Order, &Code::Base, lookup.suite_around(&paths), 0)?;
    for case in cases.iter_mut().filter(|case| is_doubtful(case) && suite.passed(case.id())) {
        case.base = Observed::Passes;
        find_needed_test(lookup, suite, case)?;
    }
    Ok(())
}

fn find_needed_test<'e>(lookup: &Lookup<'e>, suite: &Run, case: &mut Case<'e>) -> Step<()> {
    let id = case.id();
    let passes_after = |code: &Code, others: &[_]| -> Step<bool> {
        Ok(lookup
            .exactly(Purpose::Order, code, order::in_order(suite, others.iter().chain([id])), 0)?
            .passed(id))
    };
    let needed =
        minimize(&order::other_tests(lookup, suite, case), 30, |others| passes_after(&Code::Base, others))?;
    let is_gone = needed.iter().any(|test| !lookup.first.passed(test) && !lookup.first.failed(test));
    if is_gone || passes_after(&Code::Copy, &needed)? {
        case.behaviour = Behaviour::OrderDependent { others: needed, relation: Relation::Needs };
    } else {
        case.companions = needed;
    }
    Ok(())
}

pub fn cross_sides<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let change = &lookup.evidence.change;
    let code_moved = change.touches(Side::Application) || change.touches(Side::Docs);
    let tests_moved = change.touches(Side::Test);
    let is_crossed = |case: &Case<'e>| case.is_open() || case.is_new_pollution();
    if change.base_commit.is_none() {
        return Ok(());
    }
    // When only one side moved, the crossings are versions that have been run already.
    if !(code_moved && tests_moved) {
        for case in cases.iter_mut().filter(|case| is_crossed(case)) {
            let (base, head) = (case.base.clone(), Observed::Fails { same_way: true });
            (case.base_code, case.base_tests) = if code_moved { (base, head) } else { (head, base) };
        }
        return Ok(());
    }
    let seen = |code: &Code, case: &Case<'e>| -> Observed {
        case.observed_in(lookup.runs(Purpose::Sides, code, case.id()).first().copied())
    };
    lookup.require(Purpose::Sides, &Code::BaseCode, cases.iter().filter(|case| is_crossed(case)), 1)?;
    for case in cases.iter_mut().filter(|case| is_crossed(case)) {
        case.base_code = seen(&Code::BaseCode, case);
    }
    let is_in_question = |case: &Case<'e>| {
        is_crossed(case) && case.base == Observed::Passes && case.base_code != Observed::Passes
    };
    lookup.require(Purpose::Sides, &Code::BaseTests, cases.iter().filter(|case| is_in_question(case)), 1)?;
    for case in cases.iter_mut().filter(|case| is_in_question(case)) {
        case.base_tests = seen(&Code::BaseTests, case);
    }
    for case in cases.iter_mut().filter(|case| is_crossed(case) && !case.is_authored()) {
        // Its own lines are as they were, but its table of cases, its fixture or its snapshot is not.
        let is_new_row = case.base == Observed::Absent && case.base_code.fails();
        if is_new_row
            || case.base == Observed::Passes && case.base_code.fails() && case.base_tests == Observed::Passes
        {
            case.authorship = Authorship::Edited;
        }
    }
    Ok(())
}

impl Case<'_> {
    /// It breaks after another test, and did not at the base, though neither test changed.
    pub fn is_new_pollution(&self) -> bool {
        matches!(self.behaviour, Behaviour::OrderDependent { .. }) && !self.companions.is_empty()
    }
}

//! Did the failure come with the change, and if so with its code or with its tests?

use super::{Authorship, Behaviour, Case, Lookup, Observed, Proof, Step};
use crate::change::Side;
use crate::experiment::{Code, Purpose};

pub fn run_at_base<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let change = &lookup.evidence.change;
    if change.base_commit.is_none() {
        return Ok(());
    }
    lookup.require(Purpose::Base, &Code::Base, cases.iter().filter(|case| case.is_open()), 1)?;
    for case in cases.iter_mut().filter(|case| case.is_open()) {
        case.base = case.observed_in(lookup.runs(Purpose::Base, &Code::Base, case.id()).first().copied());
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
            let base = match &case.base_proof {
                Proof::Lacking(why) => Observed::Unknown(Some(why.clone())),
                _ => case.base.clone(),
            };
            let head = Observed::Fails { same_way: true };
            (case.base_code, case.base_tests) = if code_moved { (base, head) } else { (head, base) };
        }
        return Ok(());
    }
    let seen = |code: &Code, case: &Case<'e>| -> Observed {
        case.observed_in(lookup.runs(Purpose::Sides, code, case.id()).first().copied())
    };
    lookup.require(Purpose::Sides, &Code::BaseCode, cases.iter().filter(|case| is_crossed(case)), 1)?;
    for case in cases.iter_mut().filter(|case| is_crossed(case)) {
        case.base_code = match (seen(&Code::BaseCode, case), &case.base_proof) {
            (Observed::Fails { .. }, Proof::Lacking(why)) => Observed::Unknown(Some(why.clone())),
            (seen, _) => seen,
        };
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

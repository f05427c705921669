//! A failure at the base is pre-existing only if the base had nothing of the change's.

use super::minimize::minimize;
use super::{Behaviour, Case, Lookup, Observed, Proof, Relation, Step, dependencies, order};
use crate::experiment::{Code, Purpose, Run};
use crate::outcome::Unit;
use crate::signature::retells;
use crate::symptom::Symptom;
use crate::text::clip;

/// A test that relies on an earlier one fails by itself at the base too, and yet is not broken there.
pub fn run_among_others<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let is_doubtful = |case: &Case<'e>| {
        let lacks_something = matches!(&case.symptom, Symptom::Environment(lack) if lack.is_certain());
        case.behaviour == Behaviour::Steady
            && case.base.fails()
            && case.result.unit == Unit::Test
            && !(lacks_something && case.seems_pre_existing())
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

pub fn prove<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let moved_packages = dependencies::doubt(lookup.evidence);
    let is_steady = |case: &&Case<'e>| {
        case.seems_pre_existing() && case.behaviour == Behaviour::Steady && moved_packages.is_none()
    };
    lookup.require(Purpose::Base, &Code::FreshBase, cases.iter().filter(is_steady), 1)?;
    // What fails at times there and always here is not the same failure.
    let may_be_luck = cases.iter().filter(is_steady).filter(|case| !case.symptom.is_deterministic());
    lookup.require(Purpose::Base, &Code::FreshBase, may_be_luck, lookup.affordable(2, 1, 3))?;
    for case in cases.iter_mut().filter(|case| case.seems_pre_existing()) {
        case.base_proof =
            moved_packages.clone().or_else(|| doubt(lookup, case)).map_or(Proof::Given, Proof::Lacking);
    }
    Ok(())
}

fn doubt<'e>(lookup: &Lookup<'e>, case: &Case<'e>) -> Option<String> {
    let reported = lookup.first.result(case.id()).and_then(|result| result.failure.as_ref());
    if let Some(reported) =
        reported.filter(|it| lookup.evidence.suite.is_from_reports && !retells(it, case.failure))
    {
        return Some(format!("the report has another failure, \"{}\"", clip(&reported.headline(), 80)));
    }
    let runs = || lookup.on(&Code::Base).chain(lookup.on(&Code::FreshBase));
    if let Some(why) = runs().filter(|run| run.failed(case.id())).find_map(|run| run.borrowed.clone()) {
        return Some(why);
    }
    let differs = |run: &&Run| case.observed_in(Some(run)) != Observed::Fails { same_way: true };
    if lookup.runs(Purpose::Base, &Code::FreshBase, case.id()).iter().any(differs) {
        return Some(
            "it does not always do so without the files that git ignores. If the tests need a generated \
             one, set `prepare` in redress.toml"
                .to_owned(),
        );
    }
    let at_base = || runs().filter_map(|run| run.result(case.id())?.failure.as_ref());
    let mut others = case.seen.iter().filter(|_| case.behaviour == Behaviour::Intermittent);
    let new = others.find(|now| !at_base().any(|then| case.recurs_in(now, then)))?;
    Some(format!("only with the change does it also fail with \"{}\"", clip(&new.headline(), 80)))
}

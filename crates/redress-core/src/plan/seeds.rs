//! For a test that fails at times: is there a seed, or a load, with which it fails every time?

use super::causes::MAX_SEARCHES;
use super::flip::{Flip, like_failure, varied, weigh_change};
use super::{Behaviour, Case, Lookup, Step};
use crate::change::Side;
use crate::experiment::{Code, Purpose};
use crate::surroundings::{Clues, load};
use crate::variation::Variation;

/// So many runs must agree on either side. A coin does that once in 256 tries.
const CONFIRMATIONS: usize = 4;

fn is_due(lookup: &Lookup<'_>, case: &Case<'_>) -> bool {
    let is_new = case.is_new_race() && lookup.evidence.change.touches(Side::Application);
    case.behaviour == Behaviour::Intermittent && case.runs_in_copy && case.distrust.is_none() && !is_new
}

pub fn pin_down<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    for case in cases.iter_mut().filter(|it| is_due(lookup, it)).take(MAX_SEARCHES) {
        case.flip = search(lookup, case)?;
    }
    Ok(())
}

/// Such a test never failed at the base either, unless it is run there in the way that is found.
pub fn reproduce_reported<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let is_due =
        |it: &&mut Case<'e>| is_due(lookup, it) && it.is_only_in_report(lookup) && !it.seems_pre_existing();
    for case in cases.iter_mut().filter(is_due).take(MAX_SEARCHES) {
        if let Some(flip) = search(lookup, case)? {
            let run =
                lookup.own_run(Purpose::Surroundings, &varied(Code::Copy, &flip.fails_with), case, 0)?;
            weigh_change(lookup, case, flip, run)?;
        }
    }
    Ok(())
}

/// Seeds come last, and few, where the failure speaks of time.
fn search<'e>(lookup: &Lookup<'e>, case: &Case<'e>) -> Step<Option<Flip>> {
    let clues = Clues::new(lookup.evidence, case.result, case.failure, false);
    let is_about_time = clues.is_some_and(|it| load::is_hinted(&it));
    let by_load = if is_about_time { by_load(lookup, case)? } else { None };
    by_load.map_or_else(|| by_seed(lookup, case, if is_about_time { 4 } else { 24 }), |it| Ok(Some(it)))
}

/// `None` if it neither passed nor failed as it does.
fn passes<'e>(
    lookup: &Lookup<'e>,
    case: &Case<'e>,
    variations: &[Variation],
    nth: usize,
) -> Step<Option<bool>> {
    let code = varied(Code::Copy, variations);
    let run = lookup.own_run(Purpose::Surroundings, &code, case, nth)?;
    Ok(if run.passed(case.id()) { Some(true) } else { like_failure(case, run).map(|_| false) })
}

fn by_seed<'e>(lookup: &Lookup<'e>, case: &Case<'e>, most: usize) -> Step<Option<Flip>> {
    let seeds = |seed| -> Vec<Variation> {
        let both = [Variation::HashSeed(seed), Variation::RandomSeed(seed)];
        both.into_iter().filter(|it| it.is_possible(lookup.evidence)).collect()
    };
    let (mut bad, mut good) = (None, None);
    for seed in (1..=lookup.affordable(12, 0, most) as u32).filter(|it| !seeds(*it).is_empty()) {
        match passes(lookup, case, &seeds(seed), 0)? {
            Some(true) => good = good.or(Some(seed)),
            Some(false) => bad = bad.or(Some(seed)),
            None => return Ok(None),
        }
        if good.is_some() && bad.is_some() {
            break;
        }
    }
    let (Some(bad), Some(good)) = (bad.map(seeds), good.map(seeds)) else { return Ok(None) };
    let always = |variations: &[Variation], outcome: bool| -> Step<bool> {
        for nth in 0..=CONFIRMATIONS {
            if passes(lookup, case, variations, nth)? != Some(outcome) {
                return Ok(false);
            }
        }
        Ok(true)
    };
    if passes(lookup, case, &bad, 1)? != Some(false) || !always(&good, true)? {
        return Ok(None);
    }
    // With the good seed's hash and the bad one's random numbers, it shows which of the two it goes by.
    let own = match (&bad[..], &good[..]) {
        ([_, random], [hash, _]) => {
            usize::from(passes(lookup, case, &[hash.clone(), random.clone()], 0)? == Some(false))
        }
        _ => 0,
    };
    let fails_with = if always(&bad[own..=own], false)? {
        bad[own..=own].to_vec()
    } else if always(&bad, false)? {
        bad
    } else {
        return Ok(None);
    };
    Ok(Some(Flip { fails_with, passes_with: good[own..=own].to_vec(), partners: Vec::new() }))
}

fn by_load<'e>(lookup: &Lookup<'e>, case: &Case<'e>) -> Step<Option<Flip>> {
    const LUCK: f64 = 0.01;
    let rate = case.head.failed as f64 / case.head.runs() as f64;
    let runs = (LUCK.log(rate).ceil() as usize).max(3);
    if runs > lookup.affordable(15, 0, 7) {
        return Ok(None);
    }
    for nth in 0..runs {
        if passes(lookup, case, &[Variation::Load], nth)? != Some(false) {
            return Ok(None);
        }
    }
    Ok(Some(Flip { fails_with: vec![Variation::Load], ..Flip::default() }))
}

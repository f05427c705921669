//! Finds the smallest part of the change whose undoing makes a failing test pass.

use super::minimize::minimize;
use super::{Case, Lookup, Observed, Step, migrations, needs, suspects};
use crate::change::{Hunk, Side};
use crate::experiment::{Code, Purpose};
use crate::outcome::TestResult;
use crate::page_reading::Seen;
use crate::symptom::{Symptom, diagnose};
use crate::{pattern, renames};

const MAX_FILE_RUNS: usize = 16;
const MAX_SINGLE_FILES: usize = 6;
const MAX_HUNK_RUNS: usize = 40;
const MAX_LINE_RUNS: usize = 24;

/// The same hunks in any order are the same code.
pub fn reverted(hunks: &[Hunk]) -> Code {
    let mut hunks = hunks.to_vec();
    hunks.sort_by(|a, b| (&a.path, a.new.start, a.old.start).cmp(&(&b.path, b.new.start, b.old.start)));
    Code::Reverted(hunks)
}

/// The hunks that are known to hold the cause, because the test passes without them.
fn search_space(lookup: &Lookup<'_>, case: &Case<'_>) -> Vec<Hunk> {
    let hunks = lookup.evidence.change.hunks();
    if !(case.needs_culprit() || case.is_new_pollution()) {
        Vec::new()
    } else if case.base_code == Observed::Passes {
        hunks.filter(|hunk| hunk.side != Side::Test).cloned().collect()
    } else if case.base == Observed::Passes
        && case.base_tests == Observed::Passes
        && !lookup.evidence.change.touches(Side::Application)
    {
        hunks.filter(|hunk| hunk.side == Side::Test).cloned().collect()
    } else if case.base == Observed::Passes && !case.is_authored() {
        // The new tests do not load on the old code, so they must be able to go back with it.
        hunks.cloned().collect()
    } else if case.base.fails() && !case.is_authored() {
        migrations::apart_from_schema(lookup)
    } else {
        Vec::new()
    }
}

/// The lines that take away a name by which the test finds an element.
fn renamed_hooks(lookup: &Lookup<'_>, case: &Case<'_>) -> Vec<Hunk> {
    let Some(page) = case.page.filter(|it| it.seen != Seen::Fault) else { return Vec::new() };
    let change = &lookup.evidence.change;
    let has = |lines: Vec<&str>, name: &str| lines.iter().any(|line| renames::times_in(line, name) > 0);
    let takes_one = |piece: &Hunk| {
        page.names
            .iter()
            .any(|name| has(change.old_lines(piece), name) && !has(change.new_lines(piece), name))
    };
    let is_markup =
        |hunk: &&Hunk| hunk.side == Side::Application && !pattern!(r"\.(s?css|less)$").is_match(&hunk.path);
    search_space(lookup, case)
        .iter()
        .filter(is_markup)
        .flat_map(|hunk| lookup.pieces(hunk))
        .filter(takes_one)
        .collect()
}

/// A browser's runs are slow, and its trace gives a guess that mostly saves the search.
fn try_renamed_hooks<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let guesses: Vec<Vec<Hunk>> = cases.iter().map(|case| renamed_hooks(lookup, case)).collect();
    for (index, guess) in guesses.iter().enumerate().filter(|(_, guess)| !guess.is_empty()) {
        let sharing = cases.iter().zip(&guesses).filter(|(_, other)| *other == guess).map(|(case, _)| case);
        lookup.require(Purpose::Revert, &reverted(guess), sharing, 1)?;
        if lookup.passes(Purpose::Revert, &reverted(guess), &cases[index])? {
            cases[index].revert.clone_from(guess);
        }
    }
    Ok(())
}

pub fn find_culprits<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    try_renamed_hooks(lookup, cases)?;
    let is_waiting = |case: &Case<'e>| case.revert.is_empty() && !search_space(lookup, case).is_empty();
    let mut waiting: Vec<usize> = (0..cases.len()).filter(|index| is_waiting(&cases[*index])).collect();
    while let Some(&lead) = waiting.first() {
        let revert = search(lookup, &cases[lead])?;
        if revert.is_empty() {
            waiting.remove(0);
            continue;
        }
        let code = reverted(&revert);
        cases[lead].revert = revert.clone();
        // One run tells which other failures have this cause, and repeats the lead's pass.
        lookup.require(Purpose::SideEffects, &code, waiting.iter().map(|index| &cases[*index]), 1)?;
        waiting.retain(|index| {
            let case = &mut cases[*index];
            let is_fixed = lookup
                .runs(Purpose::SideEffects, &code, case.id())
                .first()
                .is_some_and(|run| run.passed(case.id()));
            case.revert = if is_fixed { revert.clone() } else { Vec::new() };
            !is_fixed && *index != lead
        });
    }
    Ok(())
}

/// Files first, because a file's hunks lean on each other; then hunks; then lines. Empty if nothing is found.
fn search<'e>(lookup: &Lookup<'e>, case: &Case<'e>) -> Step<Vec<Hunk>> {
    let (space, known) = (search_space(lookup, case), renamed_hooks(lookup, case));
    // Those were not enough, but the test gets nowhere without them. So they stay reverted while the rest is searched.
    let holds_known = |hunk: &Hunk| lookup.pieces(hunk).iter().any(|piece| known.contains(piece));
    let split = |hunk: Hunk| if holds_known(&hunk) { lookup.pieces(&hunk) } else { vec![hunk] };
    let rest: Vec<Hunk> = space.into_iter().flat_map(split).filter(|it| !known.contains(it)).collect();
    let found = search_among(lookup, case, rest, &known)?;
    Ok(if found.is_empty() { found } else { [found, known].concat() })
}

fn search_among<'e>(
    lookup: &Lookup<'e>,
    case: &Case<'e>,
    mut hunks: Vec<Hunk>,
    known: &[Hunk],
) -> Step<Vec<Hunk>> {
    let fixes = |hunks: &[Hunk]| lookup.passes(Purpose::Revert, &reverted(&[hunks, known].concat()), case);
    let suspects = lookup.suspects(case);
    suspects::rank_hunks(&mut hunks, &suspects, case);
    let is_known_to_hold_it = case.base_code == Observed::Passes || case.base == Observed::Passes;
    if !is_known_to_hold_it && !fixes(&hunks)? {
        return Ok(Vec::new());
    }
    for guess in guesses(lookup, case, &hunks) {
        if (1..hunks.len()).contains(&guess.len()) && fixes(&guess)? {
            hunks = guess;
            break;
        }
    }
    let mut files: Vec<&str> = Vec::new();
    for hunk in &hunks {
        if !files.contains(&hunk.path.as_str()) {
            files.push(&hunk.path);
        }
    }
    let hunks_of = |files: &[&str]| -> Vec<Hunk> {
        hunks.iter().filter(|hunk| files.contains(&hunk.path.as_str())).cloned().collect()
    };
    // A heal may rest on part of the change. Then undoing more is no surer to pass, and halving would find nothing.
    if lookup.evidence.suite.is_draft && !fixes(&hunks)? {
        files.truncate(MAX_SINGLE_FILES);
        while !files.is_empty() && !fixes(&hunks_of(&files[..1]))? {
            files.remove(0);
        }
        files.truncate(1);
        if files.is_empty() {
            return Ok(Vec::new());
        }
    }
    let files = minimize(&files, MAX_FILE_RUNS, |files| fixes(&hunks_of(files)))?;
    let hunks = minimize(&hunks_of(&files), MAX_HUNK_RUNS, fixes)?;
    let mut pieces: Vec<Hunk> = hunks.iter().flat_map(|hunk| lookup.pieces(hunk)).collect();
    // The lines of a name that is gone say no more than its hunks, nor do those of many that lean on each other.
    let most = if case.asks_for_a_name(lookup.evidence) { 1 } else { 3 };
    if pieces.len() == hunks.len() || hunks.len() > most {
        return Ok(hunks);
    }
    suspects::rank_hunks(&mut pieces, &suspects, case);
    minimize(&pieces, MAX_LINE_RUNS, fixes)
}

/// What took away the name that the test misses; the likeliest hunk; and that with what its old lines need.
fn guesses(lookup: &Lookup<'_>, case: &Case<'_>, hunks: &[Hunk]) -> Vec<Vec<Hunk>> {
    let Some((first, rest)) = hunks.split_first() else { return Vec::new() };
    let change = &lookup.evidence.change;
    let named = case.symptom.missing_name().map(|name| needs::restoring(lookup, hunks, name));
    let needed = needs::restoring(lookup, rest, &change.old_lines(first).join("\n"));
    named.into_iter().chain([vec![first.clone()], [vec![first.clone()], needed].concat()]).collect()
}

fn may_be_contradicted(case: &Case<'_>) -> bool {
    let has_repair = case.repair.as_ref().is_some_and(|repair| !repair.restores_base);
    !case.revert.is_empty() && !case.is_authored() && !has_repair && case.symptom == Symptom::Mismatch
}

/// Where nothing else decides, asks whether the change's own tests depend on the culprit.
pub fn weigh_side_effects<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    if !lookup.evidence.change.touches(Side::Test) || !cases.iter().any(may_be_contradicted) {
        return Ok(());
    }
    let sample = lookup.sample_around(&Vec::from_iter(cases.iter().filter(|case| may_be_contradicted(case))));
    for case in cases.iter_mut().filter(|case| may_be_contradicted(case)) {
        let run = lookup.exactly(Purpose::SideEffects, &reverted(&case.revert), sample.clone(), 0)?;
        let broken: Vec<&TestResult> =
            run.failures().filter(|result| lookup.first.passed(&result.id)).collect();
        // A test that crashes only shows that the revert left the code in pieces, not that it wants other behaviour.
        let disagrees = |result: &TestResult| {
            result
                .failure
                .as_ref()
                .is_some_and(|failure| diagnose(failure, lookup.evidence) == Symptom::Mismatch)
        };
        let is_new = |result: &TestResult| {
            lookup.first.result(&result.id).is_some_and(|result| lookup.is_authored(result))
        };
        case.revert_is_crude = !broken.is_empty();
        case.revert_breaks = broken
            .iter()
            .filter(|result| is_new(result) && disagrees(result))
            .map(|result| result.id.clone())
            .collect();
    }
    Ok(())
}

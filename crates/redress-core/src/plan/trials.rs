//! Tries one-token edits to the suspect lines. One that fixes a test and breaks none shows a slip.

use std::collections::HashSet;

use super::case::FixingEdit;
use super::suspects::Suspect;
use super::{Case, Lookup, Step};
use crate::change::Hunk;
use crate::code::tokens::{TokenKind, essence, tokens};
use crate::experiment::{Code, LineEdit, Lines, Purpose, Run};
use crate::outcome::{TestResult, Unit};
use crate::paths::{self, Language};
use crate::redact::has_placeholder;
use crate::slips::{Hints, is_hazardous, undo_candidates};
use crate::symptom::Symptom;

const MAX_TRIALS: usize = 24;
/// A revert has named the lines then, so a slip is among the first few edits.
const MAX_TRIALS_AFTER_A_REVERT: usize = 10;
const MAX_LINES: usize = 40;
/// Failures that are run against each edit. The run of the whole suite finds the rest.
const MAX_SAMPLE: usize = 12;
const MAX_SEARCHES: usize = 8;

pub fn find_slips<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    if !lookup.evidence.suite.allows_trial_edits {
        return Ok(());
    }
    let is_wanted = |case: &Case<'e>| {
        let is_settled = case.symptom == Symptom::Syntax && !case.revert.is_empty();
        // The slip behind a test that the change wrote bears on every other failure, in any shard.
        let is_ours = case.is_authored() || !lookup.evidence.defers(case.id());
        is_ours
            && case.needs_culprit()
            && case.rewording.is_none()
            && !case.has_dead_locator()
            && !case.asks_for_a_name(lookup.evidence)
            && !is_settled
    };
    let mut waiting: Vec<usize> = (0..cases.len()).filter(|index| is_wanted(&cases[*index])).collect();
    for _ in 0..MAX_SEARCHES {
        let Some(&lead) = waiting.first() else { break };
        let is_alike = |case: &Case<'e>| {
            let same_test =
                (&case.result.path, case.result.line) == (&cases[lead].result.path, cases[lead].result.line);
            case.revert == cases[lead].revert
                && (!case.revert.is_empty() || same_test || case.signature == cases[lead].signature)
        };
        let group: Vec<usize> = waiting.iter().copied().filter(|index| is_alike(&cases[*index])).collect();
        search(lookup, cases, &group, &waiting)?;
        // An edit that fixed only some of the group may be a near miss, so the rest get a search of their own.
        let is_exhausted = group.iter().all(|index| cases[*index].repair.is_none());
        waiting.retain(|index| !(is_exhausted && group.contains(index)) && cases[*index].repair.is_none());
    }
    Ok(())
}

fn search<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>], group: &[usize], waiting: &[usize]) -> Step<()> {
    let sample = &group[..group.len().min(MAX_SAMPLE)];
    group.iter().for_each(|index| cases[*index].trials = 0);
    // Later searches mostly try the same edits, and find their runs made.
    let sharing = sample.iter().chain(waiting.iter().filter(|it| !group.contains(it))).take(MAX_SAMPLE);
    let most = if cases[group[0]].revert.is_empty() { MAX_TRIALS } else { MAX_TRIALS_AFTER_A_REVERT };
    for (edit, restores_base) in
        candidates(lookup, &cases[group[0]]).into_iter().take(lookup.affordable(90, 8, most))
    {
        let code = Code::Edited(vec![edit.clone()]);
        lookup.require(Purpose::TrialEdit, &code, sharing.clone().map(|index| &cases[*index]), 1)?;
        if lookup.on(&code).any(|run| run.blocked.is_some()) {
            continue;
        }
        let mut fixes_any = false;
        for index in sample {
            fixes_any |= lookup.passes(Purpose::TrialEdit, &code, &cases[*index])?;
        }
        group.iter().for_each(|index| cases[*index].trials += 1);
        if !fixes_any || breaks_a_witness(lookup, &cases[group[0]], &edit, &code)? {
            continue;
        }
        let paths: Vec<&str> = cases.iter().map(|case| case.result.path.as_str()).collect();
        let suite = lookup.exactly(Purpose::SideEffects, &code, lookup.suite_around(&paths), 0)?;
        let is_fixed =
            |case: &Case<'e>| case.needs_culprit() && case.repair.is_none() && suite.passed(case.id());
        if !breaks_nothing(lookup, suite) || !cases.iter().any(is_fixed) {
            continue;
        }
        let fixes_authored = cases.iter().any(|case| is_fixed(case) && case.is_authored());
        let repair = FixingEdit { edit, restores_base, fixes_authored };
        // An edit that fixes all that an earlier one did, and more, is nearer the fault.
        let outdoes = |earlier: &FixingEdit| {
            cases
                .iter()
                .filter(|case| case.repair.as_ref().is_some_and(|other| other.edit == earlier.edit))
                .all(|case| suite.passed(case.id()))
        };
        let taken: Vec<bool> =
            cases.iter().map(|case| is_fixed(case) || case.repair.as_ref().is_some_and(outdoes)).collect();
        cases
            .iter_mut()
            .zip(taken)
            .filter(|(_, is_taken)| *is_taken)
            .for_each(|(case, _)| case.repair = Some(repair.clone()));
        break;
    }
    Ok(())
}

/// The passing tests that were seen to run the line are the likeliest to object, and far quicker than the suite.
fn breaks_a_witness(lookup: &Lookup<'_>, case: &Case<'_>, edit: &LineEdit, code: &Code) -> Step<bool> {
    let is_sample = |run: &&&Run| {
        lookup.evidence.suite.traces_lines && run.experiment.tests != lookup.first.experiment.tests
    };
    let Some(trace) = case.trace.iter().flat_map(|it| it.iter()).find(is_sample) else { return Ok(false) };
    let runs_it = |lines: &Lines| lines.get(&edit.at.path).is_some_and(|it| it.contains(&edit.at.line));
    if !trace.coverage.iter().any(|(test, lines)| trace.passed(test) && runs_it(lines)) {
        return Ok(false);
    }
    let run = lookup.exactly(Purpose::SideEffects, code, trace.experiment.tests.clone(), 0)?;
    Ok(run.failures().any(|it| trace.passed(&it.id)))
}

/// A test that is absent is not broken: some take their names from the clock.
fn breaks_nothing(lookup: &Lookup<'_>, suite: &Run) -> bool {
    let is_broken = |result: &TestResult| match result.unit {
        Unit::Test => lookup.first.passed(&result.id),
        _ => !lookup.first.failed(&result.id),
    };
    (suite.cut_short.is_none() || suite.cut_short == lookup.first.cut_short)
        && suite.blocked.is_none()
        && !suite.failures().any(is_broken)
}

/// Edits to try, best first, and whether each only brings back the base's line.
fn candidates(lookup: &Lookup<'_>, case: &Case<'_>) -> Vec<(LineEdit, bool)> {
    let mut suspects = lookup.suspects(case);
    let in_revert =
        |suspect: &Suspect| case.revert.iter().any(|hunk| !hunk.new.is_empty() && hunk.touches(&suspect.at));
    let on_stack = |suspect: &Suspect| case.failure.frames.first() == Some(&suspect.at);
    // Undoing one line can make up for a slip on the next.
    let is_beside_revert = |suspect: &Suspect| {
        let is_near = |hunk: &Hunk| {
            hunk.path == suspect.at.path
                && hunk.span().0.abs_diff(suspect.at.line).min(hunk.span().1.abs_diff(suspect.at.line)) <= 2
        };
        case.revert.iter().any(is_near) && (suspect.is_reached || case.trace.is_none())
    };
    let is_traced = suspects.iter().any(|suspect| suspect.is_reached) && case.trace.is_some();
    let revert_is_small = (1..=6).contains(&case.revert.iter().map(|hunk| hunk.size()).sum::<usize>());
    suspects.retain(|suspect| {
        in_revert(suspect)
            || on_stack(suspect)
            || is_beside_revert(suspect)
            || !revert_is_small && (suspect.is_reached || !is_traced)
    });
    suspects
        .sort_by_key(|suspect| (!on_stack(suspect), is_traced && !suspect.is_reached, !in_revert(suspect)));
    let mut ranked = Vec::new();
    for (place, suspect) in suspects.iter().take(MAX_LINES).enumerate() {
        ranked.extend(
            edits_of(lookup, case, suspect)
                .into_iter()
                .map(|(rank, edit, restores)| (place + 4 * usize::from(rank), edit, restores)),
        );
    }
    ranked.sort_by_key(|(rank, ..)| *rank);
    ranked.into_iter().map(|(_, edit, restores)| (edit, restores)).collect()
}

fn edits_of(lookup: &Lookup<'_>, case: &Case<'_>, suspect: &Suspect) -> Vec<(u8, LineEdit, bool)> {
    let (evidence, at) = (lookup.evidence, &suspect.at);
    let language = paths::language(&at.path);
    let (Some(source), Some(line), Some(hunk)) =
        (evidence.source(&at.path), evidence.line(at), evidence.change.hunk_at(at))
    else {
        return Vec::new();
    };
    let nearby = source.lines().skip(at.line - 1).take(6).collect::<Vec<_>>().join("\n");
    if language == Language::Other
        || hunk.new.is_empty()
        || has_placeholder(line)
        || is_hazardous(line, &nearby)
    {
        return Vec::new();
    }
    let pieces = lookup.pieces(hunk);
    let counterpart =
        pieces.iter().find(|piece| piece.touches(at) && piece.old.len() == 1 && piece.new.len() == 1);
    let old_line = counterpart.and_then(|piece| evidence.change.old_lines(piece).first().copied());
    let mut known_names = case.failure.near_names.clone();
    if case.symptom.missing_name().is_some() {
        let mut seen = HashSet::new();
        let names = tokens(source, language)
            .into_iter()
            .filter(|token| token.kind == TokenKind::Name && seen.insert(token.text));
        known_names.extend(names.map(|token| token.text.to_owned()));
    }
    let hints = Hints { old_line, missing_name: case.symptom.missing_name(), known_names: &known_names };
    undo_candidates(line, language, &hints)
        .into_iter()
        .map(|slip| {
            let restores =
                old_line.is_some_and(|old| essence(old, language) == essence(&slip.line, language));
            (slip.rank, LineEdit { at: at.clone(), before: line.to_owned(), after: slip.line }, restores)
        })
        .collect()
}

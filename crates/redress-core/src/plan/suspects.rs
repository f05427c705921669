//! Ranks the change's lines and hunks by how likely each is to be behind a failure.

use std::collections::{HashMap, HashSet};

use super::Case;
use crate::change::{Hunk, Side};
use crate::code::outline;
use crate::code::tokens::{TokenKind, tokens};
use crate::evidence::Evidence;
use crate::outcome::Location;
use crate::paths;
use crate::pattern;

/// A changed line of the application that holds code.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub at: Location,
    pub score: f64,
    /// The failing test ran it, or has it on its stack.
    pub is_reached: bool,
}

/// Every changed line of application code, likeliest first.
pub fn lines(evidence: &Evidence, case: &Case<'_>) -> Vec<Suspect> {
    let spectrum = spectrum(case);
    let mentioned = format!("{} {} {}", case.id(), case.failure.message, case.body_text(evidence));
    let mentioned: HashSet<&str> =
        pattern!(r"[\w$]{3,}").find_iter(&mentioned).map(|word| word.as_str()).collect();
    let mut found = Vec::new();
    for file in evidence
        .change
        .files
        .iter()
        .filter(|file| file.hunks.iter().any(|hunk| hunk.side == Side::Application))
    {
        let text: Vec<&str> = file.new_text.lines().collect();
        let mut words: HashMap<usize, Vec<&str>> = HashMap::new();
        for token in tokens(&file.new_text, paths::language(&file.path))
            .iter()
            .filter(|token| token.kind != TokenKind::Prose)
        {
            words.entry(token.line + 1).or_default().push(token.value());
        }
        let stem = paths::file_name(&file.path).split('.').next().unwrap_or_default();
        let is_namesake = paths::file_name(&case.result.path).contains(stem);
        for hunk in file.hunks.iter().filter(|hunk| hunk.side == Side::Application) {
            let (first, last) = hunk.span();
            let is_called =
                outline::enclosing(&text, first - 1).iter().any(|(name, _)| mentioned.contains(name));
            for (line, words) in (first..=last).filter_map(|line| Some((line, words.get(&line)?))) {
                let at = Location { path: file.path.clone(), line };
                let depth = case.failure.frames.iter().position(|frame| *frame == at);
                let ochiai = spectrum.get(&(file.path.as_str(), line)).copied();
                let shared = words.iter().filter(|word| mentioned.contains(**word)).count().min(3);
                let score = depth.map_or(0.0, |depth| 0.2 / (1 + depth) as f64)
                    + ochiai.map_or(0.0, |ochiai| 0.5 + ochiai)
                    + 0.01 * shared as f64
                    + if is_called { 0.05 } else { 0.0 }
                    + if is_namesake { 0.02 } else { 0.0 };
                found.push(Suspect { at, score, is_reached: depth.is_some() || ochiai.is_some() });
            }
        }
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found
}

/// Ochiai's score for each line that the failing test ran: high when few passing tests run it.
fn spectrum<'e>(case: &Case<'e>) -> HashMap<(&'e str, usize), f64> {
    let Some((runs, own)) = case.trace.as_ref().zip(case.traced_lines()) else { return HashMap::new() };
    let failures = runs.iter().flat_map(|run| run.failures()).count().max(1) as f64;
    let traced = || runs.iter().flat_map(|run| run.coverage.iter().map(|(test, it)| (run.failed(test), it)));
    let mut scores = HashMap::new();
    for (path, lines) in own {
        let others: Vec<_> = traced().filter_map(|(fails, files)| Some((fails, files.get(path)?))).collect();
        for line in lines {
            let ran = others.iter().filter(|(_, lines)| lines.contains(line));
            let (failed, all) = ran.fold((0.0, 0.0), |(failed, all), (fails, _)| {
                (failed + f64::from(u8::from(*fails)), all + 1.0)
            });
            scores.insert((path.as_str(), *line), failed / (failures * all).sqrt());
        }
    }
    scores
}

/// Sorts hunks likeliest first: those on the stack, then by their best line; tests and docs last.
pub fn rank_hunks(hunks: &mut [Hunk], suspects: &[Suspect], case: &Case<'_>) {
    let places: HashMap<&Location, usize> =
        suspects.iter().enumerate().map(|(place, suspect)| (&suspect.at, place)).collect();
    hunks.sort_by_cached_key(|hunk| {
        let (first, last) = hunk.span();
        let best =
            (first..=last).filter_map(|line| places.get(&Location { path: hunk.path.clone(), line })).min();
        let depth = case.failure.frames.iter().position(|frame| hunk.touches(frame));
        (hunk.side, depth.unwrap_or(usize::MAX), best.copied().unwrap_or(usize::MAX))
    });
}

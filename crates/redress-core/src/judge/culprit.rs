//! Chooses the lines to show as the cause.

use std::collections::HashMap;

use super::table::Decision;
use crate::change::{Hunk, Side};
use crate::code::outline;
use crate::evidence::Evidence;
use crate::finding::{Culprit, Excerpt, Verdict};
use crate::outcome::Location;
use crate::pattern;
use crate::plan::suspects::{self, Suspect};
use crate::plan::{Behaviour, Case};
use crate::signs;
use crate::symptom::Symptom;
use crate::text::contains_word;

/// More than a screenful points at nothing.
const MAX_LINES: usize = 39;
const CONTEXT_LINES: usize = 2;

pub(super) struct Locator<'e> {
    evidence: &'e Evidence,
    /// Failures with one cause get one culprit, and the ranking is done once.
    known: HashMap<(Vec<Hunk>, String, bool), Option<Culprit>>,
}

impl<'e> Locator<'e> {
    pub fn new(evidence: &'e Evidence) -> Self {
        Self { evidence, known: HashMap::new() }
    }

    pub fn locate(&mut self, case: &Case<'_>, decision: &Decision) -> Option<Culprit> {
        let (evidence, verdict) = (self.evidence, decision.verdict);
        if let Some(at) = signs::racing_place(evidence, case.failure) {
            return Some(lines(evidence, &at.path, at.line, at.line, false));
        } else if case.is_pre_existing() || case.flip.is_some() && case.revert.is_empty() {
            return None;
        }
        if let Some(repair) = &case.repair {
            return Some(lines(
                evidence,
                &repair.edit.at.path,
                repair.edit.at.line,
                repair.edit.at.line,
                true,
            ));
        }
        if let Some(at) =
            case.rewording.as_ref().and_then(|it| it.at.as_ref()).filter(|_| case.revert.is_empty())
        {
            return Some(lines(evidence, &at.path, at.line, at.line, false));
        }
        if case.revert.is_empty()
            && (verdict != Verdict::ApplicationBug || case.behaviour == Behaviour::OnlyInCheckout)
        {
            return None;
        }
        let test = if case.revert.is_empty() {
            format!("{} {:?} {}", case.result.path, case.result.line, case.signature)
        } else {
            String::new()
        };
        let choose = || {
            let suspects = suspects::lines(evidence, case);
            let by_revert = from_revert(evidence, case, &suspects, verdict);
            let by_revert = by_revert
                .filter(|_| verdict != Verdict::ApplicationBug || !only_bypasses(evidence, case, &suspects));
            by_revert.or_else(|| from_suspects(evidence, case, &suspects))
        };
        self.known
            .entry((case.revert.clone(), test, verdict == Verdict::ApplicationBug))
            .or_insert_with(choose)
            .clone()
    }
}

/// A revert can work by no longer calling new code. The fault is then likelier in that code than in the call.
fn only_bypasses(evidence: &Evidence, case: &Case<'_>, suspects: &[Suspect]) -> bool {
    const CLEAR_LEAD: f64 = 0.1;
    let Some(best) = suspects.first().filter(|best| best.is_reached && case.trace.is_some()) else {
        return false;
    };
    let text: Vec<&str> = evidence.source(&best.at.path).unwrap_or_default().lines().collect();
    let is_new = |(_, start): &(&str, usize)| {
        let hunk = evidence.change.hunk_at(&Location { path: best.at.path.clone(), line: start + 1 });
        hunk.is_some_and(|hunk| hunk.old.is_empty())
    };
    let reverted = suspects.iter().find(|suspect| case.revert.iter().any(|hunk| hunk.touches(&suspect.at)));
    outline::enclosing(&text, best.at.line - 1).first().is_some_and(is_new)
        && reverted.is_some_and(|reverted| best.score > reverted.score + CLEAR_LEAD)
}

/// The lines, from 1, of the function around a line.
fn function_around(evidence: &Evidence, path: &str, line: usize) -> Option<(usize, usize)> {
    let text: Vec<&str> = evidence.source(path)?.lines().collect();
    let block = outline::block(&text, outline::enclosing(&text, line - 1).first()?.1);
    Some((block.start + 1, block.end))
}

/// The likeliest reverted hunk, with as many of the others as fit beside it.
fn from_revert(
    evidence: &Evidence,
    case: &Case<'_>,
    suspects: &[Suspect],
    verdict: Verdict,
) -> Option<Culprit> {
    let mut hunks = case.revert.clone();
    suspects::rank_hunks(&mut hunks, suspects, case);
    let best = hunks.first()?;
    let (mut first, mut last) = best.span();
    if last - first >= MAX_LINES {
        let centre = suspects
            .iter()
            .find(|suspect| best.touches(&suspect.at))
            .map_or(first, |suspect| suspect.at.line);
        first = centre.saturating_sub(MAX_LINES / 2).max(first);
        last = last.min(first + MAX_LINES - 1);
    }
    for (start, end) in
        hunks.iter().filter(|hunk| hunk.path == best.path && hunk.side == best.side).map(Hunk::span)
    {
        if last.max(end) - first.min(start) < MAX_LINES {
            (first, last) = (first.min(start), last.max(end));
        }
    }
    // A revert in several places, or one that breaks the change's own tests, is no fix: it only shows the function.
    let is_no_fix = verdict == Verdict::ApplicationBug && (hunks.len() > 1 || case.revert_is_crude);
    // Lines that come back may only take the place of the wrong one, further down.
    let is_wider = is_no_fix || best.new.is_empty();
    if let Some((start, end)) = function_around(evidence, &best.path, first).filter(|_| is_wider) {
        let changed =
            evidence.change.hunks_on(best.side).filter(|hunk| hunk.path == best.path).map(Hunk::span);
        for (from, to) in changed.filter(|(from, to)| *from <= end && start <= *to) {
            let wider = (first.min(from.max(start)), last.max(to.min(end)));
            if wider.1 - wider.0 < MAX_LINES {
                (first, last) = wider;
            }
        }
    }
    if let Some(line) = new_value_behind(evidence, best)
        .filter(|it| verdict == Verdict::ApplicationBug && last - it < MAX_LINES)
    {
        first = first.min(line);
    }
    Some(lines(evidence, &best.path, first, last, true))
}

/// Where an expression was moved into a variable, the revert only stops using that. The slip is likelier in its line.
fn new_value_behind(evidence: &Evidence, hunk: &Hunk) -> Option<usize> {
    let (change, line) = (&evidence.change, hunk.span().0);
    let (start, _) = function_around(evidence, &hunk.path, line)?;
    let is_brought_in = |name: &str| {
        let has = |lines: Vec<&str>| lines.iter().any(|line| contains_word(line, name));
        has(change.new_lines(hunk)) && !has(change.old_lines(hunk))
    };
    (start..line).rfind(|line| {
        let at = Location { path: hunk.path.clone(), line: *line };
        let bound = evidence.line(&at).and_then(|text| {
            pattern!(r"^\s*(?:(?:const|let|var|mut) )*(\w+)(?:: [^=]+)? :?= ").captures(text)
        });
        change.hunk_at(&at).is_some() && bound.is_some_and(|name| is_brought_in(&name[1]))
    })
}

/// With no proof: the changed line that crashed, else the likeliest function.
fn from_suspects(evidence: &Evidence, case: &Case<'_>, suspects: &[Suspect]) -> Option<Culprit> {
    let crashed = suspects.iter().find(|suspect| case.failure.frames.first() == Some(&suspect.at));
    if let Some(suspect) =
        crashed.filter(|_| matches!(case.symptom, Symptom::Syntax | Symptom::MissingName { .. }))
    {
        return Some(lines(evidence, &suspect.at.path, suspect.at.line, suspect.at.line, false));
    }
    let is_sole_hunk = evidence.change.hunks_on(Side::Application).count() == 1;
    let best = suspects
        .first()
        .filter(|best| best.is_reached || case.trace.is_none() && (best.score >= 0.05 || is_sole_hunk))?;
    let (path, line) = (&best.at.path, best.at.line);
    // What is missing from a function has no line to rank, so a short one is shown whole.
    let (start, end) =
        function_around(evidence, path, line).or_else(|| Some(evidence.change.hunk_at(&best.at)?.span()))?;
    let first = line.saturating_sub(MAX_LINES / 2).min((end + 1).saturating_sub(MAX_LINES)).max(start);
    Some(lines(evidence, path, first, end.min(first + MAX_LINES - 1).max(line), false))
}

fn lines(evidence: &Evidence, path: &str, first: usize, last: usize, proved: bool) -> Culprit {
    let change = &evidence.change;
    let length = evidence.source(path).map_or(1, |text| text.lines().count().max(1));
    let hunks = change
        .file(path)
        .into_iter()
        .flat_map(|file| &file.hunks)
        .filter(|hunk| hunk.span().0 <= last && first <= hunk.span().1);
    let is_inside = |piece: &Hunk| {
        if piece.new.is_empty() {
            first <= piece.span().0 && piece.span().1 <= last
        } else {
            piece.span().0 <= last && first <= piece.span().1
        }
    };
    let pieces = hunks.flat_map(|hunk| crate::diff::pieces(change, hunk)).filter(is_inside);
    let replaced =
        pieces.flat_map(|piece| change.old_lines(&piece)).take(MAX_LINES).map(str::to_owned).collect();
    Culprit {
        path: path.to_owned(),
        start_line: first.min(length),
        end_line: last.min(length),
        proved,
        replaced,
    }
}

/// The reverted places that the culprit does not cover.
pub(super) fn others(evidence: &Evidence, case: &Case<'_>, culprit: Option<&Culprit>) -> Vec<Culprit> {
    const MAX_OTHERS: usize = 10;
    let Some(shown) = culprit.filter(|it| it.proved && case.repair.is_none() && case.revert.len() > 1) else {
        return Vec::new();
    };
    let is_apart = |hunk: &&Hunk| {
        hunk.path != shown.path || hunk.span().1 < shown.start_line || shown.end_line < hunk.span().0
    };
    let place = |hunk: &Hunk| lines(evidence, &hunk.path, hunk.span().0, hunk.span().1, true);
    case.revert.iter().filter(is_apart).take(MAX_OTHERS).map(place).collect()
}

pub(super) fn excerpt(evidence: &Evidence, culprit: Option<&Culprit>, at: &Location) -> Option<Excerpt> {
    let (path, first, last) = culprit.map_or((&at.path, at.line, at.line), |culprit| {
        (&culprit.path, culprit.start_line, culprit.end_line)
    });
    let first_line = first.saturating_sub(CONTEXT_LINES).max(1);
    let text = evidence.source(path)?.lines().take(last.saturating_add(CONTEXT_LINES)).skip(first_line - 1);
    let lines: Vec<String> = text.map(|line| crate::text::clip(&crate::text::plain(line), 400)).collect();
    (first_line + lines.len() > last).then(|| Excerpt { path: path.clone(), first_line, lines })
}

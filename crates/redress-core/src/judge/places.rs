//! Where several places must be reverted, a good reason for one of them must not excuse another.

use std::collections::HashSet;

use super::table::{self, Decision};
use crate::change::{Change, Hunk, Side};
use crate::code::tokens::{TokenKind, tokens};
use crate::finding::Verdict;
use crate::paths;
use crate::plan::{Case, rewording};
use crate::signs::{self, Subject};

/// More than this are one large edit, which is judged whole.
const MAX_HUNKS: usize = 12;

/// The least excusable of the whole and its places. With it comes the case for that place alone, if one decides.
pub fn decide<'e>(subject: &Subject<'e>) -> (Decision, Option<Case<'e>>) {
    let whole = table::decide(&signs::collect(subject));
    let (case, places) = (subject.case, places(subject.change, &subject.case.revert));
    if places.len() < 2 || case.repair.is_some() {
        return (whole, None);
    }
    let judge_alone = |revert: Vec<Hunk>| {
        let mut part = Case { revert, passes_reworded: false, ..case.clone() };
        part.rewording = rewording::behind(subject.evidence, &part);
        (table::decide(&signs::collect(&Subject { case: &part, ..*subject })), Some(part))
    };
    let excuse = |it: &Decision| (it.verdict == Verdict::TestBug).then_some(it.confidence);
    let parts: Vec<_> = places.into_iter().map(judge_alone).collect();
    let is_excused = excuse(&whole).is_some() || parts.iter().any(|(it, _)| excuse(it).is_some());
    let worst = parts.into_iter().min_by_key(|(it, _)| excuse(it));
    let decides =
        |(it, _): &(Decision, _)| is_excused && (excuse(it) < excuse(&whole) || excuse(it).is_none());
    worst.filter(decides).unwrap_or((whole, None))
}

/// The application's hunks, with those together that bring in or take out the same name, or are one rewritten passage.
fn places(change: &Change, revert: &[Hunk]) -> Vec<Vec<Hunk>> {
    let mut places: Vec<(HashSet<String>, Vec<Hunk>)> = Vec::new();
    for hunk in revert.iter().filter(|hunk| hunk.side == Side::Application && revert.len() <= MAX_HUNKS) {
        let [old, new] = [change.old_lines(hunk), change.new_lines(hunk)].map(|lines| {
            let text = lines.join("\n");
            let all = tokens(&text, paths::language(&hunk.path)).into_iter();
            let named = all.filter(|it| matches!(it.kind, TokenKind::Name | TokenKind::String));
            named.map(|it| it.value().to_owned()).collect::<HashSet<_>>()
        });
        let (mut names, mut hunks) = (&old ^ &new, vec![hunk.clone()]);
        let is_beside = |other: &Hunk| {
            let is_reshaped = !is_one_token(change, hunk) || !is_one_token(change, other);
            other.path == hunk.path
                && is_reshaped
                && (other.new.end == hunk.new.start || hunk.new.end == other.new.start)
        };
        let own = names.clone();
        for (more_names, more) in
            places.extract_if(.., |it| !it.0.is_disjoint(&own) || it.1.iter().any(is_beside))
        {
            names.extend(more_names);
            hunks.extend(more);
        }
        places.push((names, hunks));
    }
    places.into_iter().map(|(_, hunks)| hunks).collect()
}

fn is_one_token(change: &Change, hunk: &Hunk) -> bool {
    let [old, new] = [change.old_lines(hunk), change.new_lines(hunk)].map(|lines| lines.join("\n"));
    let [old, new] = [&old, &new].map(|text| tokens(text, paths::language(&hunk.path)));
    old.len() == new.len() && old.iter().zip(&new).filter(|(was, now)| was.text != now.text).count() == 1
}

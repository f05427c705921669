//! Guesses which hunks must go back together, by the names that they declared.

use std::collections::HashSet;

use super::Lookup;
use crate::change::{Change, Hunk, Side};
use crate::pattern;
use crate::text::contains_word;

/// The hunks that took one of the names in this text from their files, and those that their old lines need in turn.
pub fn restoring(lookup: &Lookup<'_>, hunks: &[Hunk], text: &str) -> Vec<Hunk> {
    let (change, candidates) =
        (&lookup.evidence.change, hunks.iter().filter(|it| it.side == Side::Application));
    let mut rest = Vec::from_iter(
        candidates.map(|it| (it, lookup.names_taken_by(it))).filter(|(_, names)| !names.is_empty()),
    );
    let (mut found, mut used) = (Vec::new(), HashSet::<&str>::from_iter(words(text)));
    while let Some(at) =
        rest.iter().position(|(_, taken)| taken.iter().any(|name| used.contains(name.as_str())))
    {
        let (hunk, _) = rest.remove(at);
        used.extend(change.old_lines(hunk).into_iter().flat_map(words));
        found.push(hunk.clone());
    }
    found
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"\w+").find_iter(text).map(|it| it.as_str())
}

/// The names that it declared or imported at the top level, and that its file no longer has.
pub fn taken_by(change: &Change, hunk: &Hunk) -> Vec<String> {
    let declaration = pattern!(
        r"^(?:export |pub )?(?:(?:async )?(?:def|class|function|const|let|var|fn|func) (\w+)|(\w+) = |(?:from|import) .*)"
    );
    let declared = change.old_lines(hunk).into_iter().filter_map(|line| declaration.captures(line));
    let names =
        declared.filter_map(|it| it.get(1).or(it.get(2)).or(it.get(0))).flat_map(|it| words(it.as_str()));
    let now = change.file(&hunk.path).map_or("", |it| &it.new_text);
    names.filter(|name| !contains_word(now, name)).map(str::to_owned).collect()
}

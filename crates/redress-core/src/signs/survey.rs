//! What is the same for every failure and costly to work out, so that it is done once for a judgement.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use crate::change::{Hunk, Side};
use crate::diff::pieces;
use crate::evidence::Evidence;
use crate::intent::stems;

const MAX_EDITS: usize = 40;
const MAX_EDIT_LINES: usize = 20;

pub struct Survey<'e> {
    evidence: &'e Evidence,
    small_edits: OnceCell<Vec<SmallEdit>>,
}

pub struct SmallEdit {
    pub piece: Hunk,
    /// Those that it took out, and those that it put in.
    pub words: [BTreeSet<String>; 2],
}

impl<'e> Survey<'e> {
    pub fn of(evidence: &'e Evidence) -> Self {
        Self { evidence, small_edits: OnceCell::new() }
    }

    pub fn small_edits(&self) -> &[SmallEdit] {
        let change = &self.evidence.change;
        let edit = |piece: Hunk| {
            let [old, new] =
                [change.old_lines(&piece), change.new_lines(&piece)].map(|it| stems(&it.join(" ")));
            SmallEdit { piece, words: [&old - &new, &new - &old] }
        };
        let small = change.hunks_on(Side::Application).filter(|it| it.size() <= MAX_EDIT_LINES);
        self.small_edits
            .get_or_init(|| small.take(MAX_EDITS).flat_map(|it| pieces(change, it)).map(edit).collect())
    }
}

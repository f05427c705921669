//! A hash seed that this machine fixes. A test that fails at times has its seeds searched by the planner.

use super::{Clues, Factor, Proposal, Variation, one_by_one};
use crate::contrast::Contrast;

pub fn propose(clues: &Clues<'_>) -> Proposal {
    let own = Variation::HashSeed(0).as_it_is(clues.machine);
    let is_hinted = clues.contrast == Some(Contrast::Order);
    let seeds =
        (0..8).map(Variation::HashSeed).filter(|it| Some(it) != own.as_ref() && (own.is_some() || is_hinted));
    Proposal { factor: Factor::HashSeed, is_hinted, tries: one_by_one(seeds) }
}

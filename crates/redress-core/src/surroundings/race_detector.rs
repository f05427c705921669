//! Go's race detector, which CI often has on and a plain run has not.

use super::{Clues, Factor, Proposal, Variation};
use crate::symptom::reports_a_race;

pub fn propose(clues: &Clues<'_>) -> Proposal {
    let is_hinted = !clues.seeks_a_pass && reports_a_race(&clues.said);
    Proposal {
        factor: Factor::DataRace,
        is_hinted,
        tries: Vec::from_iter(is_hinted.then(|| vec![Variation::RaceDetector])),
    }
}

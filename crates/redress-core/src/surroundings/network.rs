//! No network, as in a package build or a locked-down job.

use super::{Clues, Factor, Proposal, Variation};
use crate::pattern;

pub fn propose(clues: &Clues<'_>) -> Proposal {
    let is_hinted =
        pattern!(r"(?i)connect|unreachable|resol(ve|ution)|ENOTFOUND|EAI_AGAIN|fetch failed|URLError")
            .is_match(&clues.said);
    Proposal { factor: Factor::Network, is_hinted, tries: vec![vec![Variation::Offline]] }
}

//! The files that this working tree has and a clean checkout lacks.

use super::{Clues, Factor, Proposal, Variation};
use crate::paths::file_name;

pub fn propose(clues: &Clues<'_>) -> Proposal {
    // An untracked test cannot do without itself.
    let others =
        clues.machine.uncommitted.iter().filter(|it| !std::path::Path::new(&clues.test.path).starts_with(it));
    let (named, rest): (Vec<&String>, Vec<_>) = others.partition(|it| clues.said.contains(file_name(it)));
    let is_hinted = !named.is_empty();
    let all = named.into_iter().chain(rest).cloned().map(Variation::Without).collect();
    Proposal { factor: Factor::UncommittedFile, is_hinted, tries: vec![all] }
}

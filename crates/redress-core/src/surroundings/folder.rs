//! The folder that the tests are run from.

use super::{Clues, Factor, Proposal, Variation, one_by_one};
use crate::paths::folders_above;
use crate::pattern;

pub fn propose(clues: &Clues<'_>) -> Proposal {
    let is_hinted = pattern!(r"(?i)no such file|ENOENT|FileNotFound|not found|does not exist|\b(get)?cwd\b")
        .is_match(&clues.said);
    let others = folders_above(&clues.test.path).filter(|it| *it != clues.evidence.suite.folder);
    let tries = one_by_one(others.map(|it| Variation::Folder(it.to_owned())));
    Proposal { factor: Factor::WorkingFolder, is_hinted, tries }
}

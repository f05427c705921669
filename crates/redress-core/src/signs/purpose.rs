//! What the change is for. Upkeep and a fix both set out to leave what worked as it was.

use super::reading::Reading;
use super::{Found, Sign};
use crate::pattern;

pub fn find(Reading { subject, .. }: &Reading<'_>) -> Vec<Found> {
    let upkeep = pattern!(
        r"(?i)\b(perf|optimi[sz]|fast|speed|typing|type (hint|annotation)|refactor|clean|tidy|simplif)|^\W*(\S+: )?move\b"
    );
    let mends = pattern!(r"(?i)^\W*(\S+: )?(bug ?|hot)?fix");
    let all_say = |words| subject.intent.subjects_all_say(words);
    [
        all_say(upkeep).then(|| Sign::Upkeep.shown_by("The change speaks of speed, types or tidying.")),
        all_say(mends)
            .then(|| Sign::Mends.shown_by("The change calls itself a fix, and this test passed before.")),
    ]
    .into_iter()
    .flatten()
    .collect()
}

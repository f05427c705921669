//! Busy CPUs. Such runs are slow, so they are made only on a hint.

use super::Clues;
use crate::pattern;

pub fn is_hinted(clues: &Clues<'_>) -> bool {
    let timing = pattern!(
        r"(?i)timed? ?out|deadline|elapsed|duration|\btook\b|\bsleep\b|perf_counter|monotonic|performance\.now|Date\.now|time\.(time\(|Since)|Instant::now"
    );
    timing.is_match(&clues.said) || timing.is_match(&clues.code)
}

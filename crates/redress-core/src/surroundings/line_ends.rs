//! The line ends that git gives a checkout.

use super::{Clues, Factor, Proposal, Variation};
use crate::contrast::Contrast;
use crate::pattern;

pub fn propose(clues: &Clues<'_>) -> Proposal {
    let is_from_windows = pattern!(r"\b[A-Z]:\\|win32|\w\\\w+\.\w{2,3}:\d").is_match(&clues.said);
    let is_hinted = clues.contrast == Some(Contrast::LineEnds)
        || clues.said.contains(r"\r")
        || if clues.seeks_a_pass { clues.code.contains("\r\n") } else { is_from_windows };
    let likelier = !clues.seeks_a_pass;
    // A test that was written on Windows may expect CRLF.
    let other = (clues.contrast == Some(Contrast::LineEnds)).then_some(!likelier);
    let tries = [likelier].into_iter().chain(other).map(|it| vec![Variation::Crlf(it)]).collect();
    Proposal { factor: Factor::LineEnds, is_hinted, tries }
}

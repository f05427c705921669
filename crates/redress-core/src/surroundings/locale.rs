//! The locale, and the text encoding that comes with it.

use super::{Clues, Factor, Proposal, Variation, one_by_one};
use crate::contrast::Contrast;
use crate::machine::Machine;
use crate::pattern;

pub fn current(machine: &Machine) -> Option<String> {
    ["LC_ALL", "LANG"].iter().find_map(|name| machine.set.get(*name).cloned().flatten())
}

pub fn propose(clues: &Clues<'_>) -> Proposal {
    let is_of_encoding =
        pattern!(r"(?i)Unicode(De|En)codeError|codec|encoding|Ã|â€|\u{fffd}").is_match(&clues.said);
    let names = ["en_US.UTF-8", "de_DE.UTF-8", "en_GB.UTF-8", "C.UTF-8", "tr_TR.UTF-8"];
    let mut variations = Vec::from_iter(names.map(|it| Variation::Locale(it.to_owned())));
    // What passes here mostly does so in English.
    variations.rotate_left(usize::from(!clues.seeks_a_pass));
    variations.insert(if is_of_encoding { 0 } else { 1 }, Variation::Utf8(clues.seeks_a_pass));
    variations.retain(|it| Some(it) != current(clues.machine).map(Variation::Locale).as_ref());
    let is_hinted = is_of_encoding
        || clues.contrast == Some(Contrast::NumberSeparators)
        || pattern!(r"(?i:locale)|\bIntl\.").is_match(&clues.said);
    Proposal { factor: Factor::Locale, is_hinted, tries: one_by_one(variations) }
}

//! The test passes with another spelling of a name. Its own is wrong, unless the change has just coined the other.

use super::{Found, Sign, Subject};
use crate::change::Side;
use crate::text::contains_word;

pub fn find(subject: &Subject<'_>) -> Vec<Found> {
    let Some((written, meant)) = subject.case.typo.as_ref().filter(|_| !subject.case.passes_on_old_code())
    else {
        return Vec::new();
    };
    let typo = format!("The test says `{written}`, which does not exist, and passes with `{meant}`.");
    let is_new = subject.is_in_application(meant) && !subject.was_in_application(meant);
    let is_vouched_for = subject.intent.naming(meant).is_some() && subject.intent.naming(written).is_none();
    let coined = (is_new && is_declared(subject, meant) && !is_vouched_for).then(|| {
        Sign::CoinedSpelling
            .shown_by(format!("The change introduces `{meant}`."))
            .asking(format!("Which spelling is meant: the change introduces `{meant}`."))
    });
    [Sign::Typo.shown_by(typo)].into_iter().chain(coined).collect()
}

fn is_declared(&Subject { change, .. }: &Subject<'_>, name: &str) -> bool {
    change.hunks_on(Side::Application).any(|hunk| {
        let is_new_module = hunk.whole_file && hunk.old.is_empty() && contains_word(&hunk.path, name);
        let defines = |line: &&str| contains_word(line.split(['(', '=']).next().unwrap_or_default(), name);
        is_new_module || change.new_lines(hunk).iter().any(defines)
    })
}

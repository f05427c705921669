//! Whether the author's words are about this test, more than about the tests that still pass.

use std::collections::BTreeSet;

use super::reading::Reading;
use super::{Found, Sign};
use crate::intent::stems;

/// Enough passing tests to tell a rare word from a common one.
const MAX_OTHERS: usize = 300;

pub fn find(Reading { subject, body, said, .. }: &Reading<'_>) -> Vec<Found> {
    let case = subject.case;
    let passing =
        case.found_in.results.iter().filter(|it| it.outcome.is_pass() && it.path == case.result.path);
    let passing = passing.take(if said.is_empty() { 0 } else { MAX_OTHERS });
    let others: Vec<BTreeSet<String>> = passing.map(|it| subject.words_of(it)).collect();
    let is_rare = |word: &String| 4 * others.iter().filter(|it| it.contains(word)).count() <= others.len();
    let name: BTreeSet<String> = subject.words_of(case.result).into_iter().filter(is_rare).collect();
    let sharing = |words: &BTreeSet<String>, least: usize| {
        let counted = said.iter().rev().map(|it| (*it, it.stems.intersection(words).count()));
        counted.filter(|(_, shared)| *shared >= least).max_by_key(|(_, shared)| *shared).map(|(it, _)| it)
    };
    let by_name = sharing(&name, 1).map(|it| {
        Sign::NamesTheTest
            .shown_by(format!("The test's name has rare words in common with {}.", it.origin))
            .quoting(it)
    });
    let by_body = sharing(&(&stems(body) - &name), 2).map(|it| {
        Sign::NamesTheInput
            .shown_by(format!("What the test calls or passes in is named in {}.", it.origin))
            .quoting(it)
    });
    by_name.into_iter().chain(by_body).collect()
}

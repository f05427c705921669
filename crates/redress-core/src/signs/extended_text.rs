//! The culprit keeps its logic and every literal that was there, and only has more.

use super::reading::Reading;
use super::{Found, Sign};
use crate::code::tokens::{Token, TokenKind};

pub fn find(Reading { swap, .. }: &Reading<'_>) -> Vec<Found> {
    let text = |side: &[Token<'_>]| -> Vec<char> {
        let strings = side.iter().filter(|token| token.kind == TokenKind::String);
        strings.flat_map(|token| token.value().chars()).collect()
    };
    let (old, new) = (text(&swap.old), text(&swap.new));
    let letters = |text: &[char]| text.iter().filter(|c| c.is_alphanumeric()).count();
    let mut rest = new.iter();
    let keeps_old = !old.is_empty() && old.iter().all(|c| rest.any(|other| other == c));
    // One more letter may be a typo.
    (keeps_old && letters(&new) > letters(&old) + 1 && swap.only_changes_text())
        .then(|| {
            Sign::ExtendedText
                .shown_by("The change only adds to a text or a table, which is seldom an accident.")
        })
        .into_iter()
        .collect()
}

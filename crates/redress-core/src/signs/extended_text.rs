//! The culprit keeps its logic and every literal that was there, and only has more.

use super::swap::Swap;
use super::{Found, Sign, Subject};
use crate::code::tokens::{Token, TokenKind};

pub fn find(subject: &Subject<'_>) -> Option<Found> {
    let swap = subject.may_be_outdated().then(|| Swap::of(subject))?;
    let text = |side: &[Token<'_>]| -> Vec<char> {
        let strings = side.iter().filter(|token| token.kind == TokenKind::String);
        strings.flat_map(|token| token.value().chars()).collect()
    };
    let (old, new) = (text(&swap.old), text(&swap.new));
    let letters = |text: &[char]| text.iter().filter(|c| c.is_alphanumeric()).count();
    let mut rest = new.iter();
    let keeps_old = !old.is_empty() && old.iter().all(|c| rest.any(|other| other == c));
    // One more letter may be a typo.
    (keeps_old && letters(&new) > letters(&old) + 1 && swap.only_changes_text()).then(|| {
        Sign::ExtendedText
            .shown_by("The change only adds to a text or a table, which is seldom an accident.")
            .asking(subject.was_it_meant())
    })
}

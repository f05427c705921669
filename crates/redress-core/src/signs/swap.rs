//! The tokens that the culprit replaced, and its own.

use std::collections::BTreeSet;

use super::Subject;
use crate::change::Side;
use crate::code::tokens::{Token, TokenKind, tokens};
use crate::intent::stems;
use crate::paths;

pub struct Swap<'e> {
    pub old: Vec<Token<'e>>,
    pub new: Vec<Token<'e>>,
}

fn words(side: &[Token<'_>]) -> BTreeSet<String> {
    stems(&side.iter().map(Token::value).collect::<Vec<_>>().join(" "))
}

impl<'e> Swap<'e> {
    pub fn of(subject: &Subject<'e>) -> Self {
        let revert = &subject.case.revert;
        let mut swap = Self { old: Vec::new(), new: Vec::new() };
        for file in
            subject.change.files.iter().filter(|file| revert.iter().any(|hunk| hunk.path == file.path))
        {
            let hunks =
                || revert.iter().filter(|hunk| hunk.path == file.path && hunk.side == Side::Application);
            let code = |text| {
                tokens(text, paths::language(&file.path))
                    .into_iter()
                    .filter(|token| token.kind != TokenKind::Prose)
            };
            swap.old.extend(
                code(&file.old_text).filter(|token| hunks().any(|hunk| hunk.old.contains(&token.line))),
            );
            swap.new.extend(
                code(&file.new_text).filter(|token| hunks().any(|hunk| hunk.new.contains(&token.line))),
            );
        }
        swap
    }

    /// Words that only the new code has.
    pub fn new_words(&self) -> BTreeSet<String> {
        &words(&self.new) - &words(&self.old)
    }

    pub fn removed_words(&self) -> BTreeSet<String> {
        &words(&self.old) - &words(&self.new)
    }

    pub fn all_words(&self) -> BTreeSet<String> {
        &words(&self.old) | &words(&self.new)
    }

    /// Words that only one side has.
    pub fn edited_words(&self) -> BTreeSet<String> {
        &words(&self.new) ^ &words(&self.old)
    }

    pub fn only_changes_text(&self) -> bool {
        let logic = |side: &[Token<'e>]| -> Vec<&str> {
            let is_logic =
                |token: &&Token<'e>| token.kind != TokenKind::String && !",()+".contains(token.text);
            side.iter().filter(is_logic).map(|token| token.text).collect()
        };
        self.old.iter().any(|token| token.kind == TokenKind::String) && logic(&self.old) == logic(&self.new)
    }
}

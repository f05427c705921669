//! Cuts a line at its quotes, tags and braces, so that each text in it is one piece.

use super::tokens::{TokenKind, tokens};
use crate::paths::Language;
use crate::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Within {
    Code,
    Comment,
    String,
    /// The text between tags.
    Markup,
}

#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// Without the white space around it. A quote, an angle bracket, a brace and a `$` are pieces too.
    pub text: &'a str,
    /// The line up to it.
    pub before: &'a str,
    pub within: Within,
}

pub fn pieces(line: &str, language: Language) -> Vec<Piece<'_>> {
    let run_or_mark = pattern!(r#"(?:\w'\w\w?\b|[^"'`<>{}$])+|."#);
    let sentence = pattern!(r"^\p{Lu}[\p{L} ,.!?'’-]*$");
    let (all, may_be_markup) =
        (tokens(line, language), matches!(language, Language::JavaScript | Language::Other));
    let piece = |found: regex::Match<'_>| {
        let (before, text, after) =
            (&line[..found.start()], line[found.range()].trim(), &line[found.end()..]);
        let is_markup = may_be_markup && line.trim() == text && sentence.is_match(text)
            || before.ends_with('>') && after.starts_with(['<', '{', '$'])
            || before.ends_with('}') && after.starts_with('<');
        let is_interpolated = before.ends_with('{') && after.starts_with('}');
        let within = match all.iter().rfind(|token| token.start < found.start()) {
            _ if is_interpolated => Within::Code,
            _ if is_markup => Within::Markup,
            Some(token) if token.kind == TokenKind::String && found.end() < token.end() => Within::String,
            Some(token) if token.kind == TokenKind::Prose && found.end() <= token.end() => Within::Comment,
            _ => Within::Code,
        };
        Piece { text, before, within }
    };
    run_or_mark.find_iter(line).map(piece).collect()
}

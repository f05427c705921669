//! Splits source code into names, numbers, strings, comments and punctuation.

use regex::Regex;

use crate::paths::Language;
use crate::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Comments, and Python's triple-quoted strings, which are nearly always documentation.
    Prose,
    String,
    Number,
    Name,
    Punctuation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// Byte offset in the text that was split.
    pub start: usize,
    /// The line on which it starts, from 0.
    pub line: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// A string's content without prefix and quotes; the text of any other token.
    pub fn value(&self) -> &'a str {
        match self.text.find(['"', '\'', '`']) {
            Some(quote) if self.kind == TokenKind::String => {
                self.text.get(quote + 1..self.text.len() - 1).unwrap_or_default()
            }
            _ => self.text,
        }
    }
}

macro_rules! lexer {
    ($prose:literal, $string:literal) => {
        pattern!(concat!(
            "(",
            $prose,
            ")|(",
            $string,
            r")|(\d[\w]*(?:\.\d\w*)?)|([\p{L}_$][\w$]*)",
            r"|(===|!==|\.\.=|\.\.\.?|=>|->|::|[-+*/<>=!]=|&&|\|\||\?\?|\?\.|\*\*|<<|>>|//|\S)"
        ))
    };
}

fn lexer(language: Language) -> &'static Regex {
    match language {
        Language::Python | Language::Ruby => lexer!(
            r#"#[^\n]*|[rRu]?"""(?s:.*?)"""|[rRu]?'''(?s:.*?)'''"#,
            r#"[rRbBfFu]{0,2}(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"#
        ),
        Language::JavaScript | Language::Braces => lexer!(
            r"//[^\n]*|/\*(?s:.*?)\*/",
            r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\(?s:.))*`"#
        ),
        Language::Rust => {
            lexer!(r"//[^\n]*|/\*(?s:.*?)\*/", r#"[br]?"(?:[^"\\]|\\(?s:.))*"|'(?:[^'\\\n]|\\.)'"#)
        }
        Language::Other => lexer!(r"<!--(?s:.*?)-->", r#""(?:[^"\\\n]|\\.)*""#),
    }
}

pub fn tokens(text: &str, language: Language) -> Vec<Token<'_>> {
    let kinds =
        [TokenKind::Prose, TokenKind::String, TokenKind::Number, TokenKind::Name, TokenKind::Punctuation];
    let lexer = lexer(language);
    let mut groups = lexer.capture_locations();
    let (mut found, mut line, mut counted, mut next) = (Vec::new(), 0, 0, 0);
    while let Some(matched) = lexer.captures_read_at(&mut groups, text, next) {
        line += text[counted..matched.start()].matches('\n').count();
        (counted, next) = (matched.start(), matched.end());
        let kind = (0..kinds.len())
            .find(|index| groups.get(index + 1).is_some())
            .map_or(TokenKind::Punctuation, |index| kinds[index]);
        found.push(Token { kind, text: matched.as_str(), start: matched.start(), line });
    }
    found
}

/// The tokens that affect behaviour, without what a formatter would change.
pub fn essence(text: &str, language: Language) -> Vec<&str> {
    tokens(text, language)
        .into_iter()
        .filter(|token| !(token.kind == TokenKind::Prose && token.text.starts_with(['#', '/', '<'])))
        .filter(|token| !matches!(token.text, "," | ";" | "(" | ")"))
        .map(|token| token.value())
        .collect()
}

/// Whether `candidate` is what a slip of the fingers would turn into `name`.
pub fn resembles(name: &str, candidate: &str) -> bool {
    let fold = |text: &str| text.to_lowercase().replace('_', "");
    let allowed = if name.len() >= 8 { 2 } else { usize::from(name.len() >= 3) };
    name != candidate && strsim::osa_distance(&fold(name), &fold(candidate)) <= allowed
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn comments_and_strings_hide_their_content() {
        let found = tokens("x = f'a # b' # c\n\"\"\"d\ne\"\"\"\ny <= 1.5", Language::Python);
        let texts: Vec<_> = found.iter().map(|token| (token.value(), token.line)).collect();
        assert_eq!(
            texts,
            [
                ("x", 0),
                ("=", 0),
                ("a # b", 0),
                ("# c", 0),
                ("\"\"\"d\ne\"\"\"", 1),
                ("y", 3),
                ("<=", 3),
                ("1.5", 3)
            ]
        );
    }

    #[test]
    fn reformatting_keeps_the_essence() {
        assert_eq!(
            essence("f('a', 1)", Language::Python),
            essence("f(\n  \"a\",  # why\n  1,\n)", Language::Python)
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_visible_character_is_in_one_token(text in "[a-cé1 \n\"'`#/*\\\\<=]{0,40}") {
            for language in [Language::Python, Language::JavaScript, Language::Rust, Language::Other] {
                let joined: String = tokens(&text, language).iter().map(|token| token.text).collect();
                prop_assert_eq!(joined.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
            }
        }
    }
}

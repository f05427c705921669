//! Turns bytes into text, and untrusted text into plain text of a bounded size.

use encoding_rs::UTF_8;

use crate::pattern;

/// Drops terminal escapes, cut-off ones too, and every control character but line feed and tab.
pub fn plain(text: &str) -> String {
    let escapes = pattern!(r"\x1b\[[0-?]*[ -/]*[@-~]?|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)?");
    let reorders_text = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    escapes
        .replace_all(text, "")
        .chars()
        .filter(|c| matches!(c, '\n' | '\t') || !(c.is_control() || reorders_text(*c)))
        .collect()
}

/// The text of a file: UTF-8, or UTF-16 with a byte order mark. A stray byte becomes U+FFFD, so it stops nothing.
pub fn decode(bytes: impl AsRef<[u8]>) -> String {
    UTF_8.decode(bytes.as_ref()).0.into_owned()
}

/// The same, for a file such as the settings, in which every character counts.
pub fn decode_strictly(bytes: &[u8]) -> Result<String, NotText> {
    let (text, _, has_stray_bytes) = UTF_8.decode(bytes);
    if has_stray_bytes || text.contains('\0') { Err(NotText) } else { Ok(text.into_owned()) }
}

#[derive(Debug, thiserror::Error)]
#[error("it is not valid text. Save it as UTF-8")]
pub struct NotText;

/// Plain text on one line, with single spaces.
pub fn one_line(text: &str) -> String {
    plain(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters, ending in an ellipsis if any were dropped.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).take(limit).collect()
}

/// Keeps both ends of a long text, since an error's cause may be at either.
pub fn clip_middle(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    format!("{}\n… {} bytes left out …\n{}", &text[..head], tail - head, &text[tail..])
}

/// The one that a file uses.
pub fn line_end(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// `1 test`, `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whether `needle` occurs in `text` other than as part of a longer word.
pub fn contains_word(text: &str, needle: &str) -> bool {
    word_positions(text, needle).next().is_some()
}

pub fn replace_word(text: &str, needle: &str, replacement: &str) -> String {
    let (mut replaced, mut next) = (String::new(), 0);
    for start in word_positions(text, needle) {
        replaced.extend([&text[next..start], replacement]);
        next = start + needle.len();
    }
    replaced + &text[next..]
}

fn word_positions<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_word = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() || c == '_');
    text.match_indices(needle).map(|(start, _)| start).filter(move |start| {
        let joined_before = is_word(needle.chars().next()) && is_word(text[..*start].chars().next_back());
        let joined_after =
            is_word(needle.chars().next_back()) && is_word(text[start + needle.len()..].chars().next());
        !needle.is_empty() && !joined_before && !joined_after
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escapes_go_and_words_stay() {
        assert_eq!(plain("\x1b[31mred\x1b[0m \x1b]0;title\x07ok\r\n\x1b[3"), "red ok\n");
    }

    #[test]
    fn a_stray_byte_fails_only_the_strict_reading() {
        assert_eq!(decode(b"caf\xe9 ok"), "caf\u{fffd} ok");
        assert!(decode_strictly(b"caf\xe9").is_err() && decode_strictly(b"a\0b\0").is_err());
        for marked in [&b"\xef\xbb\xbf\xc3\xa9"[..], b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"] {
            assert_eq!((decode(marked).as_str(), decode_strictly(marked).unwrap().as_str()), ("é", "é"));
        }
    }

    #[test]
    fn only_whole_words_are_replaced() {
        assert_eq!(replace_word("key keys _key (key)", "key", "id"), "id keys _key (id)");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_becomes_plain_and_short(text in "(\\PC|[\\x00-\\x1f\\x7f-\\x9f]){0,60}", limit in 0_usize..40) {
            prop_assert!(!one_line(&text).chars().any(char::is_control));
            prop_assert!(clip(&text, limit).chars().count() <= limit);
            prop_assert!(clip_middle(&text, limit).len() <= limit + 40);
        }
    }
}

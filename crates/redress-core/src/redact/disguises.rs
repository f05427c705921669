//! Tests that a known secret survives no encoding, wherever it stands.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::sample::select;

use super::Material;
use super::tests::knowing;

/// Writes one character, so that the secret's place in the text stays known.
type Escape = fn(char) -> String;

fn percent(c: char) -> String {
    utf8_percent_encode(&c.to_string(), NON_ALPHANUMERIC).to_string()
}

fn unless_plain(c: char, escaped: String) -> String {
    if c.is_ascii_alphanumeric() { c.to_string() } else { escaped }
}

const ESCAPES: [Escape; 14] = [
    |c| c.to_string(),
    percent,
    |c| unless_plain(c, percent(c).to_lowercase()),
    |c| if c == ' ' { "+".to_owned() } else { percent(c) },
    |c| if "/:@=&".contains(c) { c.to_string() } else { percent(c) },
    |c| serde_json::to_string(&c).map(|json| json[1..json.len() - 1].to_owned()).unwrap(),
    |c| unless_plain(c, c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()),
    |c| c.escape_default().to_string(),
    |c| c.to_string().as_bytes().escape_ascii().to_string(),
    |c| quick_xml::escape::escape(c.to_string()).into_owned(),
    |c| unless_plain(c, format!("&#{};", u32::from(c))),
    |c| unless_plain(c, format!("&#x{:X};", u32::from(c))),
    |c| if c == '\'' { r#"'"'"'"#.to_owned() } else { c.to_string() },
    |c| unless_plain(c, format!("\\{c}")),
];

fn escaped(text: &str, escapes: &[Escape]) -> String {
    escapes.iter().fold(text.to_owned(), |text, escape| text.chars().map(escape).collect())
}

fn secret() -> impl Strategy<Value = String> {
    prop_oneof![
        "[A-Z][0-9][a-z][A-Za-z0-9+/]{9,60}[a-z]",
        "[a-f][0-9][a-f][0-9a-f]{9,40}",
        "(violet|harbour|lantern)([ -](plum|orchard|meadow)){2,4}",
        "[A-Z]([A-Za-z0-9]{1,5}[ -/:-@\\[-`{-~éж🔑]){4,8}[a-z]",
    ]
}

const SURROUNDINGS: &str = "(password|name|dob|a@b.io|cookie|://|[=: \"'\n@1é…%&\\\\(]){0,8}";

/// Fails if six characters in a row are left of `written`, and the surroundings do not explain them.
fn check(secret: &str, before: &str, written: &str, after: &str) -> Result<(), TestCaseError> {
    let text = format!("{before}{written}{after}");
    let mut redactor = knowing(&[("THING", secret)], true, "");
    for material in [Material::Output, Material::Source, Material::TestName] {
        let redacted = redactor.redact(&text, material);
        prop_assert_eq!(redacted.matches('\n').count(), text.matches('\n').count());
        let left = crate::pattern!(r"\[redacted-[a-z-]+[0-9]+\]").replace_all(&redacted, "\0");
        for piece in written.chars().collect::<Vec<_>>().windows(6).map(String::from_iter) {
            let is_innocent = before.contains(&piece) || after.contains(&piece);
            let is_telling = piece.chars().filter(char::is_ascii_alphanumeric).count() >= 5
                && !piece.contains(['.', '…', '+', ' ', '"', '\'', '`', '\\']);
            prop_assert!(
                is_innocent || !is_telling || !left.contains(&piece),
                "{text:?} became {redacted:?}"
            );
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, ..crate::seeded() })]

    #[test]
    fn escaped_once_or_twice(
        secret in secret(),
        escapes in proptest::collection::vec(select(&ESCAPES[..]), 1..=2),
        before in SURROUNDINGS,
        after in SURROUNDINGS,
    ) {
        check(&secret, &escaped(&before, &escapes), &escaped(&secret, &escapes), &escaped(&after, &escapes))?;
    }

    #[test]
    fn encoded_with_its_surroundings(
        secret in secret(),
        encoding in 0..5,
        escape in select(&ESCAPES[..]),
        before in SURROUNDINGS,
        after in SURROUNDINGS,
    ) {
        let all = format!("{before}{secret}{after}");
        let (text, bits) = match encoding {
            0 => (STANDARD.encode(&all), 6),
            1 => (URL_SAFE.encode(&all), 6),
            2 => (all.bytes().map(|byte| format!("{byte:02x}")).collect(), 4),
            3 => (all.bytes().map(|byte| format!("{byte:02X}")).collect(), 4),
            _ => return check(&secret, &before, &format!("{:?}", secret.as_bytes()).replace(' ', ""), &after),
        };
        let (start, end) = (before.len() * 8 / bits, (before.len() + secret.len()) * 8 / bits);
        let [before, written, after] = [&text[..start], &text[start..end], &text[end..]].map(|it| escaped(it, &[escape]));
        check(&secret, &before, &written, &after)?;
    }

    #[test]
    fn cut_or_wrapped(
        secret in secret(),
        gap in select(&["...", "…", "'\nE     '", "\nE   - "][..]),
        at in 8_usize..12,
        before in SURROUNDINGS,
        after in SURROUNDINGS,
    ) {
        let (head, tail) = secret.split_at(secret.floor_char_boundary(at));
        let dropped = if gap.contains('\n') { 0 } else { tail.ceil_char_boundary(2) };
        check(&secret, &before, &format!("{head}{gap}{}", &tail[dropped..]), &after)?;
    }
}

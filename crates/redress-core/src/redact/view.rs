//! Text with its escapes undone, which remembers where each byte came from.

use std::ops::Range;
use std::sync::LazyLock;

use quick_xml::escape::resolve_xml_entity;
use regex::bytes::{Captures, Regex};

/// A URL in JSON in a Python string is three deep.
const MAX_LAYERS: usize = 4;

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let escapes = r"(?x-u)
        (?:%|\\x) (?<byte>[[:xdigit:]]{2})
      | \\u (?<high>[dD][89abAB][[:xdigit:]]{2}) \\u (?<low>[dD][c-fC-F][[:xdigit:]]{2})
      | (?<hex> \\u\{[[:xdigit:]]{1,6}\} | \\u[[:xdigit:]]{4} | \\U[[:xdigit:]]{8} | &\#[xX][[:xdigit:]]{1,6}; )
      | \\ (?<octal>[0-3][0-7]{2})
      | &\# (?<decimal>[0-9]{1,7}) ;
      | & (?<entity>amp|lt|gt|quot|apos) ;
      | \\ (?<punctuation>[[:punct:]])
      | \\ (?<space>[nrt])
      # Colours, and the margin and guide lines of a runner's diff.
      | \x1b\[[0-9;]*m
      | \n E? \x20* \? [\x20^+-]* (?m:$)
      | \n (?: E? \x20* [-+>|] | E ) \x20";
    Regex::new(escapes).expect("a pattern in the source is valid")
});

#[derive(Clone, Default)]
pub(super) struct View {
    pub bytes: Vec<u8>,
    origins: Vec<Range<u32>>,
}

impl View {
    /// The text as it is, and then with one more layer of escapes undone each time.
    pub fn layers(text: &str) -> impl Iterator<Item = Self> {
        let origins = (0..).zip(text.bytes()).map(|(at, _)| at..at + 1).collect();
        std::iter::successors(Some(Self { bytes: text.into(), origins }), Self::unescaped).take(MAX_LAYERS)
    }

    /// Without what quoting and line wrapping add, so that no dialect of them need be known.
    pub fn bare(&self) -> Self {
        let units = self.bytes.iter().copied().zip(self.origins.iter().cloned());
        let (bytes, origins) = units.filter(|(byte, _)| is_kept(*byte)).unzip();
        Self { bytes, origins }
    }

    /// Where these bytes, of which there must be some, are in the text.
    pub fn origin(&self, bytes: &Range<usize>) -> Range<usize> {
        self.origins[bytes.start].start as usize..self.origins[bytes.end - 1].end as usize
    }

    /// These bytes, with a space wherever something was dropped between them.
    pub fn spaced(&self, bytes: &Range<usize>) -> String {
        let mut spaced = Vec::new();
        for at in bytes.clone() {
            spaced.extend(
                (at > bytes.start && self.origins[at - 1].end < self.origins[at].start).then_some(b' '),
            );
            spaced.push(self.bytes[at]);
        }
        String::from_utf8_lossy(&spaced).into_owned()
    }

    fn unescaped(&self) -> Option<Self> {
        let (mut view, mut next) = (Self::default(), 0);
        for escape in ESCAPE.captures_iter(&self.bytes) {
            let (place, meaning) = (escape.get_match().range(), meaning(&escape).unwrap_or_default());
            view.copy(self, next..place.start);
            let origin = self.origins[place.start].start..self.origins[place.end - 1].end;
            view.origins.extend(std::iter::repeat_n(origin, meaning.len()));
            view.bytes.extend(meaning);
            next = place.end;
        }
        (next > 0).then(|| {
            view.copy(self, next..self.bytes.len());
            view
        })
    }

    fn copy(&mut self, other: &Self, bytes: Range<usize>) {
        self.bytes.extend(&other.bytes[bytes.clone()]);
        self.origins.extend_from_slice(&other.origins[bytes]);
    }
}

/// `+` goes with the space, for which it may stand.
pub(super) fn is_kept(byte: u8) -> bool {
    byte > b' ' && !matches!(byte, b'+' | b'\\' | b'"' | b'\'' | b'`' | 0x7f)
}

fn meaning(escape: &Captures<'_>) -> Option<Vec<u8>> {
    let group = |name: &str| str::from_utf8(escape.name(name)?.as_bytes()).ok();
    let number = |name: &str, radix: u32| {
        u32::from_str_radix(group(name)?.trim_matches(|c: char| !c.is_ascii_hexdigit()), radix).ok()
    };
    if let Some(byte) = number("byte", 16).or_else(|| number("octal", 8)) {
        return Some(vec![u8::try_from(byte).ok()?]);
    }
    let paired = || Some(0x10000 + ((number("high", 16)? & 0x3ff) << 10) + (number("low", 16)? & 0x3ff));
    match number("hex", 16).or_else(|| number("decimal", 10)).or_else(paired) {
        Some(code) => Some(char::from_u32(code)?.to_string().into_bytes()),
        None if group("space").is_some() => Some(vec![b' ']),
        None => group("punctuation").or_else(|| resolve_xml_entity(group("entity")?)).map(Vec::from),
    }
}

//! Finds given secrets in a text, however they were encoded, escaped or cut. Their number does not slow it.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use super::Material;
use super::ordinary::is_wordy;
use super::view::{View, is_kept};
use crate::pattern;

/// The shortest piece of a secret that is recognised, which is where a runner has cut it.
const WINDOW: usize = 6;
/// Elsewhere a piece must be this long, and not read as words.
const MIN_LOOSE_PIECE: usize = 8;
/// pytest's diff starts ten characters before the first difference.
const MIN_DIFF_PIECE: usize = 10;
const MIN_FORM: usize = 3;
/// A longer one is found as a piece, which takes far less memory.
const MAX_GENERATED_FORM: usize = 512;

/// How closely a text must fit a secret. One that is made of words would otherwise blank prose and names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Anywhere,
    /// `testpass` is not in "test passed".
    Unspaced,
    /// `password` is not in `test_reset_password`, and in source it is only a secret in quotes.
    Word,
}

type Windows = HashSet<[u8; WINDOW]>;

#[derive(Default)]
pub struct Secrets {
    /// Each way to write each secret. `None` if there is none.
    forms: Option<AhoCorasick>,
    fits: Vec<Fit>,
    windows: Windows,
    heads: Windows,
    tails: Windows,
}

impl Secrets {
    pub(super) fn new(secrets: impl IntoIterator<Item = (String, Fit)>) -> Self {
        let (mut known, mut forms) = (Self::default(), BTreeMap::<Vec<u8>, Fit>::new());
        for (secret, fit) in secrets {
            let mut add = |form: &[u8], fit: Fit, has_pieces: bool| {
                let form: Vec<u8> = form.iter().copied().filter(|byte| is_kept(*byte)).collect();
                if has_pieces {
                    known.windows.extend(form.array_windows());
                    known.heads.extend(form.first_chunk());
                    known.tails.extend(form.last_chunk());
                }
                if form.len() >= MIN_FORM && (form.len() <= MAX_GENERATED_FORM || is_wordy(&secret)) {
                    forms.entry(form).and_modify(|other| *other = fit.min(*other)).or_insert(fit);
                }
            };
            add(&with_latin1(&secret), fit, fit != Fit::Word);
            // What looks like an escape in the secret is undone along with the text's own.
            for View { bytes, .. } in View::layers(&secret) {
                add(&bytes, fit, fit != Fit::Word);
                encodings(&bytes).iter().for_each(|form| add(form.as_bytes(), Fit::Anywhere, true));
                // As Rust and Go print bytes. A piece of that would be any list of numbers.
                let numbers: Vec<String> = bytes.iter().map(u8::to_string).collect();
                [",", " "].iter().for_each(|joint| add(numbers.join(joint).as_bytes(), Fit::Anywhere, false));
            }
        }
        known.fits = forms.values().copied().collect();
        known.forms = (!forms.is_empty()).then(|| {
            let built =
                AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(forms.keys());
            built.expect("variables hold less than the 2 GiB that it takes")
        });
        known
    }

    pub(super) fn find(&self, text: &str, material: Material) -> Vec<Range<usize>> {
        let Some(forms) = &self.forms else { return Vec::new() };
        let mut spans = Vec::new();
        for view in View::layers(text).map(|layer| layer.bare()) {
            let place = |bytes: &Range<usize>| {
                let origin = view.origin(bytes);
                text.floor_char_boundary(origin.start)..text.ceil_char_boundary(origin.end)
            };
            let wholes = forms.find_overlapping_iter(&view.bytes);
            spans.extend(wholes.filter_map(|found| {
                Some(place(&found.range()))
                    .filter(|span| fits(text, span, self.fits[found.pattern()], material))
            }));
            spans.extend(self.pieces(&view.bytes).iter().filter_map(|piece| {
                Some(place(piece)).filter(|span| self.is_telling(&view, piece, text, span))
            }));
        }
        spans
    }

    /// The stretches in which every window is some secret's.
    fn pieces(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut pieces: Vec<Range<usize>> = Vec::new();
        for (start, _) in bytes.array_windows().enumerate().filter(|(_, it)| self.windows.contains(*it)) {
            match pieces.last_mut() {
                Some(last) if last.end == start + WINDOW - 1 => last.end += 1,
                _ => pieces.push(start..start + WINDOW),
            }
        }
        pieces
    }

    /// Whether a piece cannot be chance: it looks generated, or is all that a cut has left.
    fn is_telling(&self, view: &View, piece: &Range<usize>, text: &str, span: &Range<usize>) -> bool {
        const NEARBY: usize = 16;
        let before = &text[text.floor_char_boundary(span.start.saturating_sub(NEARBY))..span.start];
        let after = &text[span.end..text.ceil_char_boundary(span.end + NEARBY)];
        // A cut may fall inside an escape.
        let cut_before = pattern!(r#"(\.\.\.|…)[0-9A-Za-z#;]{0,5}["'`\s+\\]{0,2}$"#);
        let cut_after = pattern!(r#"^["'`\s+\\]{0,2}([%\\&][0-9A-Za-z#\\{]{0,7})?(\.\.\.|…)"#);
        let diff_margin = pattern!(r"(^|\n)E? *[-+] +$");
        let is_diff_line = piece.len() >= MIN_DIFF_PIECE
            && diff_margin.is_match(before)
            && (after.is_empty() || after.starts_with('\n'));
        let (is_cut_before, is_cut_after) = (cut_before.is_match(before), cut_after.is_match(after));
        let has = |ends: &Windows| view.bytes[piece.clone()].array_windows().any(|it| ends.contains(it));
        is_diff_line && (has(&self.heads) || has(&self.tails))
            || is_cut_before && (is_cut_after || has(&self.tails))
            || is_cut_after && has(&self.heads)
            || piece.len() >= MIN_LOOSE_PIECE && !is_wordy(&view.spaced(piece))
    }
}

fn fits(text: &str, span: &Range<usize>, fit: Fit, material: Material) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let found = &text[span.clone()];
    match fit {
        Fit::Anywhere => true,
        _ if found.contains(' ') && !found.contains('\n') => false,
        Fit::Unspaced => true,
        Fit::Word if material == Material::Source && !text[..span.start].ends_with(['"', '\'', '`']) => false,
        Fit::Word => !text[..span.start].ends_with(is_in_word) && !text[span.end..].starts_with(is_in_word),
    }
}

/// Python's `\xe9` is a character, where other `\x` escapes are bytes.
fn with_latin1(secret: &str) -> Vec<u8> {
    let bytes_of = |c: char| u8::try_from(c).map_or_else(|_| c.to_string().into_bytes(), |byte| vec![byte]);
    secret.chars().flat_map(bytes_of).collect()
}

/// Hex, and of base64 the digits that do not depend on what stands around the secret.
fn encodings(secret: &[u8]) -> Vec<String> {
    let hex: String = secret.iter().map(|byte| format!("{byte:02x}")).collect();
    let mut encodings = vec![hex.to_uppercase(), hex];
    for offset in 0..3 {
        let shifted = [&[0; 2][..offset], secret].concat();
        let own_digits = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        let encoded = [STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|alphabet| alphabet.encode(&shifted));
        encodings.extend(encoded.iter().filter_map(|it| it.get(own_digits.clone())).map(str::to_owned));
    }
    encodings
}

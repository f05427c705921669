//! Writes an annotation or an answer into a file, keeping every other byte.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use redress_core::paths::{self, Language};
use redress_core::{pattern, text};
use redress_scan::{Annotation, Class, File};

/// An annotation further down does not count.
const LAST_LINE: usize = 20;

pub fn write(root: &Path, file: &File, annotation: Annotation) -> Result<()> {
    let (path, name) = (root.join(&file.path), &file.path);
    let old = std::fs::read(&path).with_context(|| format!("cannot read {name}"))?;
    let before = text::decode(&old);
    ensure!(
        redress_scan::fingerprint(&before) == file.fingerprint,
        "{name} changed while redress was running, and was left alone"
    );
    let basis = match file.class {
        _ if annotation == Annotation::Unsafe => "",
        Class::Ambiguous if !file.is_opaque() => ": confirmed when asked",
        Class::Safe if file.observed_on.is_some() => " (observed)",
        _ => "",
    };
    let (language, comment) = (paths::language(name), format!("@{}{basis}", annotation.name()));
    let new = with_comment(&old, language, &comment, |lines| {
        Some((lines_that_stay_first(lines, language), "")).filter(|(count, _)| *count < LAST_LINE)
    });
    let new = new.with_context(|| {
        format!("the first {LAST_LINE} lines of {name} must stay first. Annotate it by hand")
    })?;
    let is_intact = redress_scan::parses(name, &text::decode(&new))? || !redress_scan::parses(name, &before)?;
    ensure!(is_intact, "an annotation would break {name}. Annotate it by hand");
    Ok(redress_run::edit::replace(&path, Some(&old), &new)?)
}

/// Puts each comment above its line, in a file that was `old` when it was scanned.
pub fn add_comments(root: &Path, name: &str, mut comments: Vec<(usize, String)>, old: &[u8]) -> Result<()> {
    let count = |bytes: &[u8]| redress_scan::count_comments(name, &text::decode(bytes));
    comments.sort();
    let new = comments.iter().rev().try_fold(old.to_vec(), |bytes, (line, comment)| {
        with_comment(&bytes, paths::language(name), comment, |lines| {
            let below = lines.get(line - 1)?;
            Some((line - 1, &below[..below.len() - below.trim_start_matches([' ', '\t']).len()]))
        })
    });
    // A line may start inside a text, or go on from the one before.
    let new = new.filter(
        |new| matches!((count(old), count(new)), (Ok(Some(a)), Ok(Some(b))) if b == a + comments.len()),
    );
    let new =
        new.with_context(|| format!("a comment would break {name}. Add `{}` by hand", comments[0].1))?;
    Ok(redress_run::edit::replace(&root.join(name), Some(old), &new)?)
}

/// `place` says after how many lines it goes, and with what indent. `None` if there is no room for it.
fn with_comment(
    bytes: &[u8],
    language: Language,
    comment: &str,
    place: impl for<'l> FnOnce(&[&'l str]) -> Option<(usize, &'l str)>,
) -> Option<Vec<u8>> {
    let (mark, width, low_byte) = match bytes {
        [0xff, 0xfe, ..] => (2, 2, 0),
        [0xfe, 0xff, ..] => (2, 2, 1),
        [0xef, 0xbb, 0xbf, ..] => (3, 1, 0),
        _ => (0, 1, 0),
    };
    // One ASCII character for each code unit, so that a position in it is one in the file, whatever the encoding.
    let as_ascii = |unit: &[u8]| {
        let is_ascii = unit[low_byte].is_ascii() && (width == 1 || unit[1 - low_byte] == 0);
        if is_ascii { char::from(unit[low_byte]) } else { '?' }
    };
    let shape: String = bytes[mark..].chunks_exact(width).map(as_ascii).collect();
    let lines: Vec<&str> = shape.split_inclusive('\n').collect();
    let (count, indent) = place(&lines)?;
    let head = &lines[..count];
    let end = if lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let start = if head.last().is_some_and(|line| !line.ends_with('\n')) { end } else { "" };
    let comment = format!(
        "{start}{indent}{} {comment}{end}",
        if language == Language::JavaScript { "//" } else { "#" }
    );
    let encoded: Vec<u8> = match (width, low_byte) {
        (2, 0) => comment.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        (2, _) => comment.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => comment.into_bytes(),
    };
    let (before, after) = bytes.split_at(mark + width * head.concat().len());
    Some([before, &encoded, after].concat())
}

fn lines_that_stay_first(lines: &[&str], language: Language) -> usize {
    let encoding = pattern!(r"^[ \t\f]*#.*coding[:=]");
    let is_script = language == Language::JavaScript;
    let script_directive = pattern!(r"^\s*//(/\s*<|\s*@(ts-|flow|jsx|jest-|vitest-))");
    let magic_comment = pattern!(
        r"(?i)^\s*#\s*(-\*-|(frozen.string.literal|typed|warn.indent|shareable.constant.value)\s*:)"
    );
    let directive = match is_script {
        true => script_directive,
        false => magic_comment,
    };
    // An encoding line counts on the second line too, after any comment.
    let mut count = match lines {
        [first, second, ..]
            if !is_script && first.trim_start().starts_with('#') && encoding.is_match(second) =>
        {
            2
        }
        [first, ..] if first.starts_with("#!") || !is_script && encoding.is_match(first) => 1,
        _ => 0,
    };
    while let Some(line) = lines.get(count) {
        let block = lines[count..]
            .iter()
            .position(|line| line.contains("*/"))
            .filter(|_| is_script && line.trim_start().starts_with("/*"));
        let pragma = pattern!(r"(?m)@(jest-|vitest-|jsx|flow|format|prettier|group\b)");
        count += match block.map(|last| &lines[count..=count + last]) {
            Some(block) if pragma.is_match(&block.concat()) => block.len(),
            _ if line.trim().is_empty() && count + 1 < LAST_LINE || directive.is_match(line) => 1,
            _ => break,
        };
    }
    count
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{select, subsequence};
    use redress_scan::{Declared, Tree};

    use super::*;

    /// A file's name, the lines that must stay first, and a test that reads.
    const FILES: [(&str, &[&str], &str); 3] = [
        (
            "a.test.js",
            &[
                "#!/usr/bin/env node",
                "",
                "/**\n * @jest-environment node\n */",
                "// @ts-nocheck",
                "/// <reference types=\"cypress\" />",
            ],
            "// é\ntest('a', () => fetch('/'));",
        ),
        (
            "test_a.py",
            &["#!/usr/bin/env python", "# -*- coding: latin-1 -*-", ""],
            "\"\"\"é\"\"\"\nimport requests\ndef test_a():\n    requests.get('/')",
        ),
        (
            "a_spec.rb",
            &["#!/usr/bin/env ruby", "# encoding: utf-8", "# frozen_string_literal: true", " "],
            "# é\ndescribe('a') { it('b') { visit '/' } }",
        ),
    ];

    fn encode(text: &str, encoding: &str) -> Vec<u8> {
        let marked = format!("\u{feff}{text}");
        match encoding {
            "utf-8" => text.into(),
            "utf-8 with a mark" => marked.into(),
            "utf-16le" => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "utf-16be" => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.chars().map(|c| c as u8).collect(),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, ..crate::seeded() })]

        #[test]
        fn one_line_is_added_after_those_that_stay_first_and_is_then_found(
            ((name, _, body), head) in select(&FILES[..]).prop_flat_map(|file| (Just(file), subsequence(file.1, 0..=file.1.len()))),
            end in select(&["\n", "\r\n"][..]),
            last in select(&["", "\n", "\n\n"][..]),
            encoding in select(&["utf-8", "utf-8 with a mark", "utf-16le", "utf-16be", "latin-1"][..]),
        ) {
            let head: String = head.iter().map(|line| format!("{line}\n")).collect();
            let bytes = |annotation: &str| encode(&format!("{head}{annotation}{body}{last}").replace('\n', end), encoding);
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path().canonicalize().unwrap();
            let scan = || redress_scan::scan(&Tree::walk(&root), &root, &[name.to_owned()], &Declared::default()).unwrap().files.remove(0);
            std::fs::write(root.join(name), bytes("")).unwrap();
            prop_assert!(scan().awaits_annotation());
            write(&root, &scan(), Annotation::Safe).unwrap();
            let expected = bytes(if name.ends_with(".js") { "// @prod-safe\n" } else { "# @prod-safe\n" });
            prop_assert_eq!(std::fs::read(root.join(name)).unwrap(), expected);
            prop_assert_eq!((scan().annotation, scan().awaits_annotation()), (Some(Annotation::Safe), false));
        }
    }
}

//! Splits a change into hunks, splits hunks further, and undoes any set of them.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use crate::change::{Change, ChangedFile, Hunk, Status};
use crate::roles::{self, Sides};

/// Past this many line pairs, aligning a hunk's lines costs more than it tells.
const MAX_ALIGNED_PAIRS: usize = 40_000;

/// Describes a text file. `None` is a side on which the file does not exist.
pub fn text_file(path: &str, old: Option<&str>, new: Option<&str>) -> ChangedFile {
    let (old_text, new_text) = (old.unwrap_or_default(), new.unwrap_or_default());
    let mut file = opaque_file(path, old.is_some(), new.is_some());
    let old_lines: Vec<&str> = old_text.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new_text.split_inclusive('\n').collect();
    if file.status == Status::Modified && old != new {
        let (old_sides, new_sides) = (Sides::of(path, old_text), Sides::of(path, new_text));
        file.hunks = differences(&old_lines, &new_lines)
            .into_iter()
            .flat_map(|(old, new)| split_at_tests(old, new, &new_sides.inline_tests))
            .map(|(old, new)| {
                let side = if new.is_empty() { old_sides.at(old.start) } else { new_sides.at(new.start) };
                Hunk { path: path.to_owned(), side, old, new, whole_file: false }
            })
            .collect();
    } else {
        file.hunks[0].old = 0..old_lines.len();
        file.hunks[0].new = 0..new_lines.len();
    }
    file.old_text = old_text.to_owned();
    file.new_text = new_text.to_owned();
    file
}

/// Describes a file whose content is not read.
pub fn opaque_file(path: &str, at_base: bool, at_head: bool) -> ChangedFile {
    let status = match (at_base, at_head) {
        (false, _) => Status::Added,
        (_, false) => Status::Deleted,
        _ => Status::Modified,
    };
    let hunk =
        Hunk { path: path.to_owned(), side: roles::side(path), old: 0..0, new: 0..0, whole_file: true };
    ChangedFile {
        path: path.to_owned(),
        status,
        old_text: String::new(),
        new_text: String::new(),
        hunks: vec![hunk],
    }
}

pub type Replacement = (Range<usize>, Range<usize>);

/// The stretches in which two sequences differ, as ranges of `old` and `new`.
pub fn differences(old: &[&str], new: &[&str]) -> Vec<Replacement> {
    let mut found: Vec<Replacement> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    let mut after_equal = true;
    for operation in similar::capture_diff_slices(Algorithm::Patience, old, new) {
        let (old_end, new_end) = (old_at + operation.old_range().len(), new_at + operation.new_range().len());
        match found.last_mut() {
            _ if operation.tag() == DiffTag::Equal => {}
            Some(last) if !after_equal => (last.0.end, last.1.end) = (old_end, new_end),
            _ => found.push((old_at..old_end, new_at..new_end)),
        }
        after_equal = operation.tag() == DiffTag::Equal;
        (old_at, new_at) = (old_end, new_end);
    }
    found
}

/// A function added together with its inline tests is one stretch but two sides.
fn split_at_tests(old: Range<usize>, new: Range<usize>, tests: &[Range<usize>]) -> Vec<Replacement> {
    match tests.iter().map(|region| region.start).find(|start| new.start < *start && *start < new.end) {
        Some(start) => vec![(old.clone(), new.start..start), (old.end..old.end, start..new.end)],
        None => vec![(old, new)],
    }
}

/// Splits a hunk into rewritten lines and the runs of added or removed lines between them.
/// Undoing every piece equals undoing the hunk.
pub fn pieces(change: &Change, hunk: &Hunk) -> Vec<Hunk> {
    let (old, new) = (change.old_lines(hunk), change.new_lines(hunk));
    if hunk.whole_file || old.len() * new.len() > MAX_ALIGNED_PAIRS {
        return vec![hunk.clone()];
    }
    let mut found = Vec::new();
    let mut push = |old: Range<usize>, new: Range<usize>| {
        if !old.is_empty() || !new.is_empty() {
            let old = hunk.old.start + old.start..hunk.old.start + old.end;
            let new = hunk.new.start + new.start..hunk.new.start + new.end;
            found.push(Hunk { old, new, ..hunk.clone() });
        }
    };
    let (mut old_at, mut new_at) = (0, 0);
    for (old_line, new_line) in align(&old, &new) {
        push(old_at..old_line, new_at..new_line);
        push(old_line..old_line + 1, new_line..new_line + 1);
        (old_at, new_at) = (old_line + 1, new_line + 1);
    }
    push(old_at..old.len(), new_at..new.len());
    found
}

/// Pairs each old line with the new line that it became, keeping their order.
fn align(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let likeness = |i: usize, j: usize| {
        let score = strsim::sorensen_dice(old[i], new[j]);
        (score >= 0.5 && !old[i].trim().is_empty()).then_some(score)
    };
    let mut best = vec![vec![0.0_f64; new.len() + 1]; old.len() + 1];
    for i in (0..old.len()).rev() {
        for j in (0..new.len()).rev() {
            let paired = likeness(i, j).map_or(0.0, |score| score + best[i + 1][j + 1]);
            best[i][j] = paired.max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
    while i < old.len() && j < new.len() {
        if best[i][j] == best[i + 1][j] {
            i += 1;
        } else if best[i][j] == best[i][j + 1] {
            j += 1;
        } else {
            pairs.push((i, j));
            (i, j) = (i + 1, j + 1);
        }
    }
    pairs
}

/// The new content with these hunks undone. Every other byte is kept.
pub fn revert(old: &[u8], new: &[u8], hunks: &[&Hunk]) -> Vec<u8> {
    let old_lines: Vec<&[u8]> = old.split_inclusive(|byte| *byte == b'\n').collect();
    let new_lines: Vec<&[u8]> = new.split_inclusive(|byte| *byte == b'\n').collect();
    let mut hunks = hunks.to_vec();
    hunks.sort_by_key(|hunk| (hunk.new.start, hunk.new.end, hunk.old.start));
    let mut lines: Vec<&[u8]> = Vec::new();
    let mut next = 0;
    for hunk in hunks {
        lines.extend(new_lines.get(next..hunk.new.start).unwrap_or_default());
        lines.extend(old_lines.get(hunk.old.clone()).unwrap_or_default());
        next = hunk.new.end;
    }
    lines.extend(new_lines.get(next..).unwrap_or_default());
    let mut content = Vec::with_capacity(new.len());
    for line in lines {
        // A last line without a line end may no longer be last.
        if content.last().is_some_and(|byte| *byte != b'\n') {
            content.push(b'\n');
        }
        content.extend_from_slice(line);
    }
    content
}

/// As `git apply` takes it.
pub fn unified(path: &str, old: &str, new: &str) -> String {
    with_context(path, old, new, 3)
}

pub fn with_context(path: &str, old: &str, new: &str, lines: usize) -> String {
    similar::TextDiff::from_lines(old, new)
        .unified_diff()
        .context_radius(lines)
        .header(&format!("a/{path}"), &format!("b/{path}"))
        .to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::change::Side;

    fn source() -> impl Strategy<Value = String> {
        let line =
            prop::sample::select(vec!["a = 1\n", "a = 12\n", "total(b)\r\n", "total(bé)\n", "\n", "  x\n"]);
        (prop::collection::vec(line, 0..14), prop::sample::select(vec!["", "end"]))
            .prop_map(|(lines, last)| lines.concat() + last)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn undoing_every_hunk_or_every_piece_gives_the_base(old in source(), new in source()) {
            prop_assume!(old != new);
            let change = Change { files: vec![text_file("a.py", Some(&old), Some(&new))], ..Change::default() };
            let hunks: Vec<&Hunk> = change.hunks().collect();
            prop_assert_eq!(revert(old.as_bytes(), new.as_bytes(), &hunks), old.as_bytes());
            let pieces: Vec<Hunk> = hunks.iter().flat_map(|hunk| pieces(&change, hunk)).collect();
            let pieces: Vec<&Hunk> = pieces.iter().rev().collect();
            prop_assert_eq!(revert(old.as_bytes(), new.as_bytes(), &pieces), old.as_bytes());
            prop_assert_eq!(revert(old.as_bytes(), new.as_bytes(), &[]), new.as_bytes());
        }
    }

    #[test]
    fn inline_rust_tests_are_on_the_test_side() {
        let old = "fn a() {}\n";
        let new = "fn a() {}\nfn b() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {}\n}\n";
        let sides: Vec<Side> =
            text_file("src/lib.rs", Some(old), Some(new)).hunks.iter().map(|h| h.side).collect();
        assert_eq!(sides, [Side::Application, Side::Test]);
    }
}

//! The base's tests on the change's code: which hunks are taken back for that, and what is left of the change.

use std::collections::HashSet;
use std::ops::Range;

use crate::change::{Change, ChangedFile, Hunk, Side, Status};
use crate::code::tokens::{TokenKind, tokens};
use crate::outcome::Failure;
use crate::patch::Texts;
use crate::paths::{self, Language, PYTEST_SETTINGS};
use crate::redact::has_placeholder;
use crate::{diff, pattern, roles};

/// The tests with their snapshots and golden files, and what tells the runner which of them to run.
pub fn undone(change: &Change) -> Vec<Hunk> {
    let of_file = |file: &ChangedFile| -> Vec<Hunk> {
        let is_undone = |hunk: &&Hunk| is_of_tests(hunk) || is_a_helper(file) || is_a_setting(file, hunk);
        file.hunks.iter().filter(is_undone).cloned().collect()
    };
    change.files.iter().flat_map(of_file).collect()
}

fn is_of_tests(hunk: &Hunk) -> bool {
    let holds_answers = pattern!(
        r"(^|/)(goldens?|expected|__fixtures__|test[-_]?(data|fixtures))/|\.(golden|approved|expected)\b"
    );
    let is_data = || paths::language(&hunk.path) == Language::Other && holds_answers.is_match(&hunk.path);
    hunk.side == Side::Test || roles::is_snapshot(&hunk.path) || is_data()
}

/// The hunks that edit only documentation which holds examples.
fn doctests(file: &ChangedFile) -> impl Iterator<Item = &Hunk> {
    let (text, language) = (&file.old_text, paths::language(&file.path));
    let starts: Vec<usize> = text.match_indices('\n').map(|it| it.0).collect();
    let line_at = |byte: usize| starts.partition_point(|it| *it < byte);
    let examples: HashSet<usize> = match language {
        Language::Python => {
            let all = tokens(text, language).into_iter();
            let docstrings = all.filter(|it| it.kind == TokenKind::Prose && it.text.contains(">>>"));
            docstrings.flat_map(|it| line_at(it.start)..=line_at(it.end())).collect()
        }
        Language::Rust => {
            let fenced = pattern!(r"(?m)^\s*//[/!] *```.*\n(\s*//[/!].*\n)*?\s*//[/!] *```");
            fenced.find_iter(text).flat_map(|it| line_at(it.start())..=line_at(it.end())).collect()
        }
        _ => (0..=starts.len()).filter(|_| text.contains(">>> ")).collect(),
    };
    file.hunks
        .iter()
        .filter(move |it| !it.old.is_empty() && it.old.clone().all(|line| examples.contains(&line)))
}

/// One that lies outside the tests' folders.
fn is_a_helper(file: &ChangedFile) -> bool {
    let place = pattern!(r"^(support|helpers)/|(^|/)test[-_]?(utils?|helpers?|support)[/.]");
    let checks = pattern!(
        r#"["'](node:)?assert(/strict)?["']|["'](vitest|chai|@jest/globals|@testing-library/.*)["']|import pytest|\bexpect\("#
    );
    place.is_match(&file.path) && checks.is_match(&file.old_text)
}

/// It may hold the command that starts the runner.
pub fn is_a_recipe(path: &str) -> bool {
    let name =
        pattern!(r"^(package\.json|tox\.ini|(GNUm|M|m)akefile|Rakefile|\.gitlab-ci\.yml|.*test.*\.sh)$");
    name.is_match(paths::file_name(path))
        || pattern!(r"^\.github/workflows/|(^|/)(scripts?|bin)/test$").is_match(path)
}

fn is_a_setting(file: &ChangedFile, hunk: &Hunk) -> bool {
    let name = paths::file_name(&file.path);
    let (heading, is_ours) = match name {
        _ if pattern!(
            r"^(\.mocharc.*|\.rspec|nextest\.toml|\.?pytest\.(toml|ini)|vitest\.workspace\..*)$"
        )
        .is_match(name) =>
        {
            return true;
        }
        _ if hunk.whole_file => return false,
        _ if PYTEST_SETTINGS.contains(&name) => (pattern!(r"^\["), pattern!(r"pytest")),
        "package.json" => (pattern!(r#"^( {2}|\t)"\w+":"#), pattern!(r#""(jest|mocha)""#)),
        "Cargo.toml" => (pattern!(r"^\["), pattern!(r"\[\[test\]\]")),
        _ if name.starts_with("vite.config.") => (pattern!(r"^( {2}|\t)\w+:"), pattern!(r"\btest:")),
        _ => return false,
    };
    let lies_in = |text: &str, lines: &Range<usize>| {
        let above = text.lines().take(lines.end).filter(|line| heading.is_match(line)).last();
        !lines.is_empty() && above.is_some_and(|line| is_ours.is_match(line))
    };
    lies_in(&file.new_text, &hunk.new) || lies_in(&file.old_text, &hunk.old)
}

/// One version of the tests to run on the change's code.
pub struct OldTests {
    pub undone: Vec<Hunk>,
    /// These stand in for the files of that name.
    pub texts: Texts,
}

impl OldTests {
    /// `with_tests` are the files in which the runners found tests.
    pub fn as_they_were(change: &Change, with_tests: &HashSet<&str>) -> Self {
        let files = change.files.iter().filter(|it| with_tests.contains(it.path.as_str()));
        let doctests = files.flat_map(|file| doctests(file).filter(|it| !is_of_tests(it)));
        Self { undone: undone(change).into_iter().chain(doctests.cloned()).collect(), texts: Texts::new() }
    }

    /// The old tests with the change's new names, imports and settings, so that a rename hides no other edit of theirs.
    /// `failures` are those that want for a name.
    pub fn ported<'f>(change: &Change, failures: impl Iterator<Item = &'f Failure>) -> Self {
        let headlines: String = failures.map(|it| it.headline() + "\n").collect();
        let lost = lost_names(change);
        let mut gone = lost.clone();
        let quoted =
            pattern!(r#"['"`]([^'"`\s]+)['"`]"#).captures_iter(&headlines).filter_map(|it| it.get(1));
        gone.extend(quoted.filter_map(|it| words_in(it.as_str()).filter(|it| it.len() > 2).last()));
        let is_code = |it: &&ChangedFile| {
            it.status == Status::Modified
                && paths::language(&it.path) != Language::Other
                && it.hunks.iter().any(|it| it.side == Side::Test && !it.whole_file)
        };
        let (mut texts, mut undone) =
            (Texts::new(), Vec::from_iter(change.hunks().filter(|it| is_of_tests(it)).cloned()));
        for file in change.files.iter().filter(is_code) {
            let text = port(change, file, &lost, &gone);
            if !has_placeholder(&text) {
                texts.insert(file.path.clone(), text);
                undone.retain(|hunk| hunk.path != file.path);
            }
        }
        // A deleted file that needs what is gone would keep the others from building.
        let needs_gone = |file: &ChangedFile| words_in(&file.old_text).any(|it| gone.contains(it));
        undone.retain(|hunk| {
            !change.file(&hunk.path).is_some_and(|it| it.status == Status::Deleted && needs_gone(it))
        });
        Self { undone, texts }
    }

    /// The change as if it had left these tests alone.
    pub fn rest_of(&self, change: &Change) -> Change {
        let all: HashSet<&Hunk> = self.undone.iter().collect();
        let rest = |file: &ChangedFile| {
            let is_ported = self.texts.contains_key(&file.path);
            let is_undone = |hunk: &&Hunk| all.contains(*hunk) || is_ported && hunk.side == Side::Test;
            let (undone, kept): (Vec<&Hunk>, Vec<&Hunk>) = file.hunks.iter().partition(is_undone);
            let mut rest = ChangedFile { hunks: kept.iter().copied().cloned().collect(), ..file.clone() };
            // The hunks that stay count their lines in the change's text.
            let moves_them = undone.iter().any(|it| kept.iter().any(|other| it.new.start < other.new.start));
            if !undone.is_empty() && !moves_them {
                let reverted = || revert(file, &undone);
                rest.new_text = self.texts.get(&file.path).cloned().unwrap_or_else(reverted);
                rest.status = Status::Modified;
            }
            (file.status != Status::Added || !kept.is_empty()).then_some(rest)
        };
        Change { files: change.files.iter().filter_map(rest).collect(), ..change.clone() }
    }
}

fn revert(file: &ChangedFile, hunks: &[&Hunk]) -> String {
    String::from_utf8_lossy(&diff::revert(file.old_text.as_bytes(), file.new_text.as_bytes(), hunks))
        .into_owned()
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"[\w$-]+").find_iter(text).map(|it| it.as_str())
}

/// The names that the application's changed files had and no longer have, and those of its deleted files.
pub(super) fn lost_names(change: &Change) -> HashSet<&str> {
    let files = || change.files.iter().filter(|it| it.hunks.iter().any(|it| it.side == Side::Application));
    let names = |text, path| {
        tokens(text, paths::language(path))
            .into_iter()
            .filter(|it| it.kind == TokenKind::Name)
            .map(|it| it.text)
    };
    let now: HashSet<&str> = files().flat_map(|it| names(&it.new_text, &it.path)).collect();
    let before = files().flat_map(|it| names(&it.old_text, &it.path)).filter(|it| !now.contains(it));
    before
        .chain(
            files()
                .filter(|it| it.status == Status::Deleted)
                .map(|it| paths::stem(&it.path))
                .map(paths::file_name),
        )
        .collect()
}

/// `gone` are the `lost` names, and those that have only moved.
fn port(change: &Change, file: &ChangedFile, lost: &HashSet<&str>, gone: &HashSet<&str>) -> String {
    let language = paths::language(&file.path);
    let (old_imports, new_imports) = (import_lines(&file.old_text), import_lines(&file.new_text));
    let pieces: Vec<Hunk> = file
        .hunks
        .iter()
        .filter(|it| it.side == Side::Test)
        .flat_map(|it| diff::pieces(change, it))
        .collect();
    let mut renames: Vec<(String, String)> = Vec::new();
    for piece in &pieces {
        let [old, new] = [change.old_lines(piece), change.new_lines(piece)].map(|it| it.join("\n"));
        let [old, new] =
            [&old, &new].map(|it| Vec::from_iter(pattern!(r"[\w$]+|\S").find_iter(it).map(|it| it.as_str())));
        let swaps =
            diff::differences(&old, &new).into_iter().filter(|(from, to)| from.len() == 1 && to.len() == 1);
        let swaps = swaps.map(|(from, to)| (old[from.start], new[to.start])).filter(|it| lost.contains(it.0));
        renames.extend(swaps.map(|(from, to)| (from.to_owned(), to.to_owned())));
    }
    let is_kept = |piece: &&Hunk| {
        let is_import = piece.old.clone().all(|it| old_imports.contains(&it))
            && piece.new.clone().all(|it| new_imports.contains(&it));
        let lines = change.old_lines(piece);
        let mut needed = lines.iter().flat_map(|it| words_in(it)).filter(|it| gone.contains(it));
        match is_import {
            true => piece.old.is_empty() || needed.next().is_some(),
            // Where one lost name fails the whole build.
            false => {
                matches!(language, Language::Rust | Language::Braces)
                    && needed.any(|name| renames.iter().all(|it| it.0 != name))
            }
        }
    };
    let text = revert(file, &pieces.iter().filter(|it| !is_kept(it)).collect::<Vec<_>>());
    renames.iter().fold(text, |text, (old, new)| crate::text::replace_word(&text, old, new))
}

/// From 0.
fn import_lines(text: &str) -> HashSet<usize> {
    let opens = pattern!(r"^\s*(import\b|from \S+ import\b|use \w|require|(const|let|var) .*\brequire\()");
    let (mut found, mut depth) = (HashSet::new(), 0_usize);
    for (number, line) in text.lines().enumerate() {
        if depth > 0 || opens.is_match(line) {
            found.insert(number);
            depth =
                (depth + line.matches(['(', '{']).count()).saturating_sub(line.matches([')', '}']).count());
        }
    }
    found
}

//! Picks one row of a GitHub job's matrix, and reads the job with that row's values.

use redress_core::pattern;
use redress_core::regex::Captures;
use yaml_rust2::Yaml;

use super::yaml::{map, pairs, string, strings, with};
use crate::recipes::workflow::{entries, items, text};

/// GitHub's own limit.
const MAX_ROWS: usize = 256;

/// The row that is on Linux, is not experimental and has the newest version, as far as there is one. `None` if the matrix
/// is only known when the workflow runs.
pub fn row(matrix: &Yaml) -> Option<Yaml> {
    if matrix.as_str().is_some() || entries(matrix).any(|(_, values)| values.as_str().is_some()) {
        return None;
    }
    let rows = rows(matrix);
    let is =
        |row: &Yaml, words: &redress_core::regex::Regex| strings(row).iter().any(|it| words.is_match(it));
    let merit = |row: &&Yaml| {
        let is_odd = is(
            row,
            pattern!(
                r"(?i)pypy|jruby|truffle|nightly|beta|alpha|\brc\d*|\b(dev|head|tip|next|min\w*)\b|\dt$"
            ),
        ) || entries(row)
            .any(|(key, value)| key.contains("experiment") && value.as_bool() == Some(true));
        let elsewhere = [pattern!("(?i)windows"), pattern!("(?i)macos"), pattern!(r"(?i)\barm|aarch")];
        (elsewhere.map(|it| !is(row, it)), !is_odd, version(row))
    };
    let best = rows.iter().rev().max_by_key(merit).cloned().unwrap_or(map([]));
    // A key that only other rows have is empty here. Linters want it declared.
    let absent = rows.iter().flat_map(entries).filter(|(key, _)| best[*key].is_badvalue());
    Some(with(&best, absent.map(|(key, _)| (key, string("")))))
}

fn version(row: &Yaml) -> Vec<u32> {
    let of_language =
        pattern!(r"(?i)^(python|py|node|go|ruby|java|jdk|rust|toolchain|version)([_-]?(version|js))?$");
    let found = entries(row).filter(|(key, _)| of_language.is_match(key)).find_map(|(_, value)| text(value));
    match found.as_deref().unwrap_or_default() {
        "stable" | "lts/*" => vec![u32::MAX],
        other => other.split('.').map_while(|it| it.parse().ok()).collect(),
    }
}

/// As GitHub makes them: every combination, less `exclude`. An entry of `include` extends the rows that it agrees with, or is one.
fn rows(matrix: &Yaml) -> Vec<Yaml> {
    let axes = || entries(matrix).filter(|(key, _)| !["include", "exclude"].contains(key));
    let mut rows = Vec::from_iter(axes().next().map(|_| map([])));
    for (key, values) in axes() {
        let longer =
            rows.iter().flat_map(|row| items(values).iter().map(move |it| with(row, [(key, it.clone())])));
        rows = longer.take(MAX_ROWS).collect();
    }
    let is_same = |a: &Yaml, b: &Yaml| a == b || text(a).is_some_and(|it| Some(it) == text(b));
    let excluded = items(&matrix["exclude"]);
    rows.retain(|row| !excluded.iter().any(|it| entries(it).all(|(key, value)| is_same(&row[key], value))));
    let mut added = Vec::new();
    for extra in items(&matrix["include"]) {
        let agrees = |row: &&mut Yaml| {
            axes().all(|(key, _)| extra[key].is_badvalue() || is_same(&row[key], &extra[key]))
        };
        let extended = rows.iter_mut().filter(agrees).map(|row| *row = with(row, pairs(extra))).count();
        added.extend((extended == 0).then(|| extra.clone()));
    }
    [rows, added].concat()
}

fn value(row: &Yaml, path: &str) -> String {
    text(path.split('.').fold(row, |node, key| &node[key])).unwrap_or_default()
}

/// With the row's values, and a mere word for any other expression.
pub fn filled(script: &str, row: &Yaml) -> String {
    let expression = pattern!(r"(?s)\$\{\{\s*(?:matrix\.([\w.-]+)\s*(?:\|\|\s*'([^']*)'\s*)?|.*?)\}\}");
    let fill = |found: &Captures<'_>| match found.get(1).map(|path| value(row, path.as_str())) {
        Some(own) if own.is_empty() => found.get(2).map_or(own, |it| it.as_str().to_owned()),
        own => own.unwrap_or("unknown".to_owned()),
    };
    expression.replace_all(script, fill).into_owned()
}

/// Whether a step's `if` is plainly false for this row on this system.
pub fn rules_out(condition: &str, row: &Yaml, system: &str) -> bool {
    let comparison = pattern!(r"^\s*(?:matrix\.([\w.-]+)|runner\.os)\s*([=!])=\s*'?([^'\s]*)'?\s*$");
    let is_false = |part: &str| {
        comparison.captures(part).is_some_and(|it| {
            let actual = it.get(1).map_or(system.to_owned(), |path| value(row, path.as_str()));
            actual.eq_ignore_ascii_case(&it[3]) != (&it[2] == "=")
        })
    };
    let bare = condition.trim().trim_start_matches("${{").trim_end_matches("}}");
    !bare.contains('(') && bare.split("||").all(|either| either.split("&&").any(is_false))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recipes::workflow::parse;

    #[test]
    fn the_row_is_one_that_github_would_run() {
        for (matrix, chosen) in [
            ("{os: [windows-2025, ubuntu-24.04], node: [18, 22, 20]}", "{os: ubuntu-24.04, node: 22}"),
            ("{python: ['3.9', '3.12', '3.13', 3.14-dev], exclude: [python: '3.13']}", "{python: '3.12'}"),
            ("{db: [a, b], include: [{db: b, user: x}, {port: 1}]}", "{db: a, port: 1, user: ''}"),
            ("{go: [1.22], include: [{go: 1.30, experimental: true}]}", "{go: 1.22, experimental: ''}"),
        ] {
            assert_eq!(row(&parse(matrix).unwrap()), parse(chosen).ok(), "{matrix}");
        }
        assert_eq!(row(&parse("{os: '${{ fromJSON(needs.a.outputs.b) }}'}").unwrap()), None);
    }
}

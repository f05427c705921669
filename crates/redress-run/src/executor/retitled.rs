//! Follows a test whose title changes from run to run, as one does that holds the time or a random value.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use redress_core::outcome::Unit;
use redress_core::pattern;

use crate::runners::{Handle, RawResult};
use crate::text_of;

#[derive(Clone, Default)]
pub struct Retitled {
    /// The tests of the first run, in its order.
    first: Vec<Handle>,
    known: HashSet<String>,
    /// Those of them that unchanged code has named otherwise.
    restless: HashSet<String>,
}

impl Retitled {
    pub fn learn(&mut self, first: impl IntoIterator<Item = Handle>) {
        if self.first.is_empty() {
            self.first = first.into_iter().filter(|it| it.unit == Unit::Test).collect();
            self.known = self.first.iter().map(|it| it.id.clone()).collect();
        }
    }

    /// No title can select such a test, so its file runs.
    pub fn selecting(&self, test: &Handle) -> Handle {
        if self.restless.contains(&test.id) { Handle::file(&test.path) } else { test.clone() }
    }

    /// Notes the tests that a whole run of unchanged code did not name. Returns whether any is news.
    pub fn note_missing(&mut self, asked: Option<&[Handle]>, reports: &[RawResult]) -> bool {
        let heard: HashSet<&str> = reports.iter().map(|it| it.handle.id.as_str()).collect();
        let is_broken = |it: &&RawResult| it.handle.unit != Unit::Test && it.outcome.is_failure();
        if reports.iter().any(|it| is_broken(&it)) {
            return false;
        }
        // Namesakes get their numbers later.
        let is_missing = |it: &&Handle| {
            self.known.contains(&it.id)
                && !heard.contains(it.id.as_str())
                && !heard.contains(&*pattern!(r" #\d+$").replace(&it.id, ""))
        };
        let before = self.restless.len();
        self.restless.extend(asked.unwrap_or(&self.first).iter().filter(is_missing).map(|it| it.id.clone()));
        self.restless.len() > before
    }

    /// Gives each new title the id of the test that was declared by the same line, where as many went as came.
    pub fn restore(&self, reports: &mut [RawResult], checkout: &Path, root: &Path) {
        let paths: HashSet<&str> = self
            .first
            .iter()
            .filter(|it| self.restless.contains(&it.id))
            .map(|it| it.path.as_str())
            .collect();
        for path in paths {
            let texts = [checkout, root].map(|tree| text_of(tree.join(path)));
            let declaration = |test: &Handle, text: &str| match test.line {
                Some(line) => text.lines().nth(line.saturating_sub(1)).map(|it| it.trim().to_owned()),
                None => (texts[0] == texts[1]).then(String::new),
            };
            // Titles that are alike but for their dates and ids come first, since a runner may shuffle.
            for likeness in [steady_part, |_: &str| String::new()] {
                let key = |test: &Handle, text: &str| Some((declaration(test, text)?, likeness(&test.id)));
                let heard: HashSet<String> = reports.iter().map(|it| it.handle.id.clone()).collect();
                let mut groups: HashMap<_, (Vec<&Handle>, Vec<&mut Handle>)> = HashMap::new();
                for gone in self.first.iter().filter(|it| it.path == path && !heard.contains(&it.id)) {
                    key(gone, &texts[0])
                        .into_iter()
                        .for_each(|key| groups.entry(key).or_default().0.push(gone));
                }
                let is_new = |it: &&mut Handle| {
                    it.unit == Unit::Test && it.path == path && !self.known.contains(&it.id)
                };
                for new in reports.iter_mut().map(|it| &mut it.handle).filter(is_new) {
                    if let Some(group) = key(new, &texts[1]).and_then(|key| groups.get_mut(&key)) {
                        group.1.push(new);
                    }
                }
                let pairs = groups
                    .into_values()
                    .filter(|(gone, new)| gone.len() == new.len())
                    .flat_map(|(gone, new)| gone.into_iter().zip(new));
                pairs
                    .filter(|(gone, _)| self.restless.contains(&gone.id))
                    .for_each(|(gone, new)| new.id.clone_from(&gone.id));
            }
        }
    }
}

fn steady_part(id: &str) -> String {
    let drawn = pattern!(
        r"\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4}|\d\d:\d\d:\d\d(\.\d+)?|\d{9,}(\.\d+)?|0x[0-9a-f]{6,}|[0-9a-f-]{36}"
    );
    drawn.replace_all(id, "#").into_owned()
}

#[cfg(test)]
mod tests {
    use redress_core::outcome::Outcome;

    use super::*;

    fn test(id: &str, line: usize) -> Handle {
        Handle { id: id.into(), path: "a.js".into(), line: Some(line), ..Handle::default() }
    }

    /// The ids of a run of the file's other version, after `x1` and `x2` were seen to be restless.
    fn restored(other: &str, now: &[(&str, usize)]) -> Vec<String> {
        let trees = [(), ()].map(|()| tempfile::tempdir().unwrap());
        std::fs::write(trees[0].path().join("a.js"), "test(steady)\neach(random)\n").unwrap();
        std::fs::write(trees[1].path().join("a.js"), other).unwrap();
        let passed = |(id, line): &(&str, usize)| RawResult::new(test(id, *line), Outcome::Passed, None);
        let mut retitled = Retitled::default();
        retitled.learn([test("steady", 1), test("x1", 2), test("x2", 2)]);
        assert!(retitled.note_missing(None, &[passed(&("steady", 1))]));
        let mut reports: Vec<RawResult> = now.iter().map(passed).collect();
        retitled.restore(&mut reports, trees[0].path(), trees[1].path());
        reports.into_iter().map(|it| it.handle.id).collect()
    }

    #[test]
    fn a_title_is_followed_only_to_the_same_declaration_with_as_many_cases() {
        assert_eq!(
            restored("each(random)\ntest(older)\n", &[("y", 1), ("z", 1), ("older", 2)]),
            ["x1", "x2", "older"]
        );
        assert_eq!(restored("each(random)\n", &[("y", 1)]), ["y"]);
        assert_eq!(restored("each(another)\n", &[("y", 1), ("z", 1)]), ["y", "z"]);
    }
}

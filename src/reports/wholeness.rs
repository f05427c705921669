//! Whether reports tell all about the code as it is now. A runner that stops early still writes a well-formed one.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use redress_core::paths::{self, Language};
use redress_core::reports::{Heading, Record, Shortfall, Status};
use redress_core::text::count;
use redress_core::{pattern, roles};
use redress_run::git::Repository;
use redress_scan::Tree;
use redress_scan::edits::{self, Draft};

use super::key_of;

/// The reports that a gate was given.
pub struct Delivery<'d> {
    pub places: &'d [PathBuf],
    pub files: &'d [(String, Heading)],
    pub records: &'d [Record],
    /// How many tests the user says that a whole run has.
    pub expected: Option<usize>,
    /// What to do about a run that was meant to leave tests out.
    pub advice: &'d str,
}

/// A test of the report, and its file in the repository.
type Placed<'p> = (&'p Record, Option<&'p str>);

impl Delivery<'_> {
    /// What they lack, if anything.
    pub fn gap(&self, root: &Path) -> Result<Option<String>> {
        let (tree, records) = (Tree::walk(root), self.records);
        if records.iter().all(|record| record.status == Status::Skipped) {
            return Ok(Some("no test ran".to_owned()));
        } else if let Some(expected) = self.expected.filter(|expected| records.len() < *expected) {
            return Ok(Some(format!("it has {} of {}", records.len(), count(expected, "test"))));
        }
        let mut placed = placed(records, &tree);
        // Mocha's JSON lists its tests by outcome, so the run may have ended in a failure.
        if self.files.iter().any(|(_, heading)| heading.format == "mocha") {
            placed.sort_by_key(|(record, _)| record.status == Status::Failed);
        }
        let has_failure = records.iter().any(|record| record.status == Status::Failed);
        let unrun = || {
            left_unrun(&placed, &tree).or_else(|| {
                stopped_early(&placed, &Draft::new(&tree), self.advice).filter(|_| self.expected.is_none())
            })
        };
        Ok(self.shortfall(&placed, &tree).or_else(|| has_failure.then(unrun)?).or(self.staleness(root)?))
    }

    fn shortfall(&self, placed: &[Placed<'_>], tree: &Tree) -> Option<String> {
        // pytest counts the subtests that pass, and lists none of them.
        let has_subtests = || {
            let files: HashSet<&str> = placed.iter().filter_map(|(_, file)| *file).collect();
            files
                .iter()
                .filter_map(|file| tree.text(file))
                .any(|text| pattern!(r"\bsub[tT]ests?\b").is_match(&text))
        };
        self.files.iter().find_map(|(name, heading)| match heading.shortfall.as_ref()? {
            Shortfall::Miscounted { counted, listed } => {
                (self.expected.is_none() && !has_subtests()).then(|| {
                    format!("{name} counts {} and lists {listed}. {}", count(*counted, "test"), self.advice)
                })
            }
            Shortfall::NodeJunit => Some(format!(
                "{name} is Node's JUnit, which leaves out a failed hook. Write it with --test-reporter=tap"
            )),
        })
    }

    fn staleness(&self, root: &Path) -> Result<Option<String>> {
        // A place may be an archive, whose entries have no date here.
        let files = self
            .files
            .iter()
            .map(|(name, _)| Path::new(name))
            .chain(self.places.iter().map(PathBuf::as_path));
        let dated = files
            .filter(|file| file.is_file())
            .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file)));
        let (Some((written, oldest)), Ok(mut repository)) = (dated.min(), Repository::discover(root)) else {
            return Ok(None);
        };
        let _run_dir = repository.open_run_dir()?;
        repository.distrust()?;
        let changed = repository.changed_after(written)?;
        Ok(changed
            .map(|file| format!("{} has changed since {} was written", file.display(), oldest.display())))
    }
}

fn placed<'p>(records: &'p [Record], tree: &'p Tree) -> Vec<Placed<'p>> {
    let mut by_name: HashMap<&str, Vec<&str>> = HashMap::new();
    tree.under("").for_each(|path| by_name.entry(paths::file_name(path)).or_default().push(path));
    let source_of = |record: &Record| {
        let key = key_of(record);
        let file = if record.file.ends_with("_spec.rb") { &record.file } else { key.split_once("::")?.0 };
        let path = format!("/{}", file.replace('\\', "/"));
        let ends_in = |own: &str| path.strip_suffix(own).is_some_and(|start| start.ends_with('/'));
        by_name.get(paths::file_name(&path))?.iter().copied().find(|own| ends_in(own) || own.ends_with(&path))
    };
    records.iter().map(|record| (record, source_of(record))).collect()
}

/// Playwright and Vitest report as skipped what a limit on failures kept from running.
fn left_unrun(records: &[Placed<'_>], tree: &Tree) -> Option<String> {
    let mut files = HashSet::new();
    let is_unexplained = |(_, source): &&Placed<'_>| {
        let script = source
            .filter(|path| paths::language(path) == Language::JavaScript && files.insert((*path).to_owned()));
        script.and_then(|path| tree.text(path)).is_some_and(|text| {
            let skip = pattern!(r"\.(skip|skipIf|runIf|fixme|todo|fails?)\b|\b(xit|xtest|xdescribe|skip)\(");
            !skip.is_match(&text)
        })
    };
    let (unrun, _) =
        records.iter().filter(|(record, _)| record.status == Status::Skipped).find(is_unexplained)?;
    Some(format!("{} did not run, and nothing in its file skips it", unrun.id))
}

/// Other runners just leave it out. So where a report ends in a failing file, each test of its kind must be in it.
fn stopped_early(records: &[Placed<'_>], draft: &Draft<'_>, advice: &str) -> Option<String> {
    let &(last, path) = records.iter().rfind(|(record, _)| record.status == Status::Failed)?;
    if records.last().is_some_and(|(end, source)| end.status != Status::Failed && *source != path) {
        return None;
    }
    let ends_in_it = records.last()?.0 == last;
    let Some(path) = path else {
        return ends_in_it.then(|| format!("it ends in a failure, and does not name its files. {advice}"));
    };
    if path.ends_with("_spec.rb") {
        let file = spec_with_more_examples(records, draft.tree)?;
        return Some(format!("it ends in a failing file, and lacks examples of {file}. {advice}"));
    }
    let mut reported: HashMap<&str, HashSet<&str>> = HashMap::new();
    let mut unplaced = HashSet::new();
    for (record, source) in records {
        let title = pattern!(r" [›>] |::").split(&record.id).last().unwrap_or_default();
        // TAP names the files of failures only.
        source.map_or(&mut unplaced, |file| reported.entry(file).or_default()).extend([title, &record.id]);
    }
    let manifests = ["package.json", "pyproject.toml", "setup.py", "pytest.ini"].map(str::to_owned);
    let package =
        |file: &str| draft.tree.nearest(file, &manifests).map(|it| paths::folder_of(&it).to_owned());
    let packages: HashSet<Option<String>> = reported.keys().map(|file| package(file)).collect();
    let in_browser = |file: &str| draft.tree.text(file).is_some_and(|text| text.contains("@playwright/test"));
    let mut files = draft.tree.under("").filter(|other| {
        roles::test_affix(other) == roles::test_affix(path)
            && paths::language(other) == paths::language(path)
            && packages.contains(&package(other))
            && (reported.contains_key(other) || in_browser(other) == in_browser(path))
    });
    files.find_map(|file| {
        let is_reported = |title: &String| {
            unplaced.contains(title.as_str())
                || reported.get(file).is_some_and(|names| {
                    names.contains(title.as_str()) || names.iter().any(|it| it.contains(title))
                })
        };
        let declared = edits::declarations(draft, file);
        let mut titles = declared.iter().filter_map(|it| it.titles.last().cloned());
        // What a run has not reached may be inherited, or made from a table.
        let is_unheard =
            !reported.contains_key(file) && draft.tree.text(file).is_some_and(|it| it.contains("class Test"));
        let has_more_cases =
            last.id.ends_with(']') || declared.last().is_some_and(|it| it.titles.contains(&String::new()));
        if ends_in_it && (is_unheard || file == path && has_more_cases) {
            return Some(format!("it ends in a failure, and {file} may have more tests. {advice}"));
        }
        let missing = titles.find(|title| !is_reported(title))?;
        Some(format!("it ends in a failing file, and lacks `{missing}` of {file}. {advice}"))
    })
}

/// RSpec makes up the names of some examples, so they are counted.
fn spec_with_more_examples<'t>(records: &[Placed<'_>], tree: &'t Tree) -> Option<&'t str> {
    let mut reported: HashMap<&str, usize> = HashMap::new();
    records.iter().filter_map(|(_, file)| *file).for_each(|file| *reported.entry(file).or_default() += 1);
    let example = pattern!(r#"(?m)(^\s*|[{;]\s*)(it|specify|example|scenario)\s*(['"({]|do\b)"#);
    tree.under("").filter(|file| file.ends_with("_spec.rb")).find(|file| {
        let declared = tree.text(file).map_or(0, |text| example.find_iter(&text).count());
        declared > reported.get(file).copied().unwrap_or_default()
    })
}

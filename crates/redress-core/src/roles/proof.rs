//! Proves which files are test code. Any other counts as the application's.
//!
//! That only tests import a file proves nothing, since the same holds for a library and for an entry point. Nor does
//! a folder's name, which can only count against a file.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{self, is_conftest, is_page_repository, is_runner_config};
use super::{Candidate, candidate};
use crate::code::declarers::may_declare_tests;
use crate::paths::{self, Language, folder_of, folders_above, join, stem};
use crate::pattern;

type Files<'a> = BTreeSet<&'a str>;

/// The project's files that one file loads.
#[derive(Default)]
pub struct Uses {
    pub imports: BTreeSet<String>,
    /// Those that a string, a command or an import that leads nowhere may mean.
    pub names: BTreeSet<String>,
}

pub struct ProjectFacts<'a> {
    pub files: &'a BTreeSet<String>,
    pub text: &'a dyn Fn(&str) -> String,
    pub is_link: &'a dyn Fn(&str) -> bool,
    /// Of every file that could load another.
    pub uses: &'a BTreeMap<String, Uses>,
    /// The files that the runner collected tests in, or failed to load.
    pub loaded: &'a BTreeSet<String>,
    /// What the runner loads for those of its own accord.
    pub support: &'a BTreeSet<String>,
}

/// The only files that may be edited. Nothing but a proof adds one.
#[derive(Clone, Default)]
pub struct ProvedTestCode(BTreeSet<String>);

struct Project<'a> {
    facts: &'a ProjectFacts<'a>,
    /// With those that this run did not collect.
    tests: Files<'a>,
    /// Those that hold tests, and are named as such folders are.
    suite_folders: Files<'a>,
}

impl ProvedTestCode {
    pub fn contains(&self, path: &str) -> bool {
        self.0.contains(path)
    }

    pub fn prove(&mut self, facts: &ProjectFacts<'_>) {
        let tests: Files =
            facts.uses.keys().map(String::as_str).filter(|it| holds_tests(facts, it)).collect();
        let suite_folders = tests
            .iter()
            .flat_map(|test| folders_above(test).filter(|it| names::is_named_for_tests(it, test)))
            .filter(|it| !(names::may_be_a_feature(it) && is_among_modules(facts, it)))
            .collect();
        let project = Project { facts, tests, suite_folders };
        let support = facts.support.iter().map(String::as_str).filter(|path| {
            let is_plugin = paths::language(path) == Language::Python && !is_conftest(path);
            !project.is_entry_point(path) && (!is_plugin || project.is_helper(path, &Files::new()))
        });
        let collected = facts.loaded.iter().map(String::as_str).filter(|path| project.tests.contains(path));
        let starts: Files = collected.chain(support).collect();
        let of_tests = project.side_of_the_tests(&starts);
        let proved = project.reached(starts, |path| of_tests.contains(path)).into_iter();
        self.0.extend(
            proved.filter(|path| !is_runner_config(path) && !(facts.is_link)(path)).map(str::to_owned),
        );
    }
}

fn is_among_modules(facts: &ProjectFacts<'_>, folder: &str) -> bool {
    let parent = folder_of(folder);
    facts.files.contains(&join(parent, "__init__.py")) && !parent.is_empty()
        || matches!(paths::file_name(parent), "src" | "lib" | "app")
}

/// A runner also loads application files: for their doctests, their inline tests, or the folder that they are in.
fn holds_tests(facts: &ProjectFacts<'_>, path: &str) -> bool {
    let (is_loaded, candidate) = (facts.loaded.contains(path), candidate(path));
    let has_the_name = candidate == Some(Candidate::ByName);
    if !is_loaded && candidate.is_none() {
        return false;
    }
    let text = (facts.text)(path);
    let (declares, checks) = (may_declare_tests(&text), has_checks(&text));
    match (is_loaded, has_the_name) {
        (true, true) => true,
        (true, false) => declares && (checks || uses_a_runner(&text)) && !text.contains("import.meta.vitest"),
        (false, _) => declares && (has_the_name || checks),
    }
}

fn has_checks(text: &str) -> bool {
    pattern!(r"\b(assert|expect|should)").is_match(text)
}

fn uses_a_runner(text: &str) -> bool {
    let runner_import = pattern!(concat!(
        r"(?m)^(import|from) (pytest|unittest)\b|(from|require\(|import\()\s*",
        r#"['"](@?playwright/test|vitest|@jest/globals|node:test|@testing-library/[\w/-]+)['"]"#
    ));
    runner_import.is_match(text)
}

/// A scraper finds elements too.
fn starts_a_browser(text: &str) -> bool {
    let starting = pattern!(r"\.(launch\w*|connectOverCDP|connect_over_cdp)\(");
    starting.is_match(text)
}

fn drives_a_tests_page(text: &str) -> bool {
    let finding = pattern!(r"\.locator\(|[pP]age\.(getBy[A-Z]\w+|get_by_\w+|click|fill|goto)\(");
    text.contains("@playwright/test") || finding.is_match(text) && !starts_a_browser(text)
}

impl<'a> Project<'a> {
    fn text(&self, path: &str) -> String {
        (self.facts.text)(path)
    }

    fn imports(&self, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.facts.uses.get(path).into_iter().flat_map(|it| &it.imports).map(String::as_str)
    }

    fn names(&self, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.facts.uses.get(path).into_iter().flat_map(|it| &it.names).map(String::as_str)
    }

    fn reached(&self, starts: Files<'a>, may_pass: impl Fn(&str) -> bool) -> Files<'a> {
        let (mut reached, mut waiting) = (Files::new(), Vec::from_iter(starts));
        while let Some(path) = waiting.pop() {
            if may_pass(path) && reached.insert(path) {
                waiting
                    .extend(self.imports(path).chain(self.names(path).filter(|it| is_page_repository(it))));
            }
        }
        reached
    }

    /// What shows itself to be of the tests, less all that the rest of the project uses.
    fn side_of_the_tests(&self, starts: &Files<'a>) -> Files<'a> {
        let all = || self.facts.uses.keys().map(String::as_str);
        let is_loaded_unasked = |path: &&str| {
            is_conftest(path)
                || is_runner_config(path)
                || paths::file_name(path) == "__init__.py" && self.suite_folder_of(path).is_some()
        };
        let roots: Files = all().filter(is_loaded_unasked).chain(starts | &self.tests).collect();
        let reached = self.reached(roots.clone(), |_| true);
        let drivers = self.drivers();
        let is_of_tests = |path: &&str| match reached.contains(path) {
            true => self.is_helper(path, &drivers),
            // One that nothing uses any more is no reason to distrust what it imports.
            false => {
                paths::may_import(path)
                    && self.is_written_for_tests(path)
                    && !self.is_entry_point(path)
                    && !self.is_shipped(path)
            }
        };
        let mut side: Files = all().filter(is_of_tests).chain(roots.iter().copied()).collect();
        // A runner's settings name the application that they start.
        let mut waiting: Vec<&str> = all().filter(|it| !side.contains(it) || is_runner_config(it)).collect();
        while let Some(user) = waiting.pop() {
            let is_config = is_runner_config(user);
            let imported: Vec<&str> = self.imports(user).filter(|_| !is_config).collect();
            let entered: Files =
                imported.iter().map(|it| folder_of(it)).filter(|it| !user.starts_with(it)).collect();
            let is_neighbour = |it: &&str| entered.contains(folder_of(it)) && !self.is_written_for_tests(it);
            let neighbours: Vec<&str> = side.iter().copied().filter(is_neighbour).collect();
            let named = self.names(user).filter(|it| !(is_config && is_page_repository(it)));
            // Commands and settings name test files too.
            let doubted = named.chain(neighbours).filter(|it| !roots.contains(it));
            waiting.extend(imported.into_iter().chain(doubted).filter(|it| side.remove(it)));
        }
        side
    }

    /// The tests that get a browser's page, their page objects, and what extends or gathers those.
    fn drivers(&self) -> Files<'a> {
        let page_fixture = pattern!(r"@playwright/test|\(\s*\{[^}]*\bpage\b|def test\w*\([^)]*\bpage\b");
        let gets_a_page =
            |test: &&str| self.imports(test).chain([*test]).any(|it| page_fixture.is_match(&self.text(it)));
        let tests: Files = self.tests.iter().copied().filter(gets_a_page).collect();
        let helpers = &self.reached(tests.clone(), |_| true) - &tests;
        let (mut drivers, mut rest): (Files, Files) =
            helpers.into_iter().partition(|it| drives_a_tests_page(&self.text(it)));
        rest.retain(|it| self.imports(it).next().is_some() && !starts_a_browser(&self.text(it)));
        while let Some(next) = rest.iter().copied().find(|path| {
            self.imports(path).all(|it| drivers.contains(it))
                || self.imports(path).any(|it| drivers.contains(it) && folder_of(it) == folder_of(path))
        }) {
            rest.remove(next);
            drivers.insert(next);
        }
        &drivers | &tests
    }

    fn suite_folder_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        folders_above(path).find(|folder| self.suite_folders.contains(folder))
    }

    fn is_written_for_tests(&self, path: &str) -> bool {
        let text = self.text(path);
        uses_a_runner(&text) || drives_a_tests_page(&text)
    }

    /// Going by the file and its place alone.
    fn is_helper(&self, path: &str, drivers: &Files<'_>) -> bool {
        let holds_selectors = || {
            let for_selectors = pattern!(r"(?i)locator|selector|test-?ids?\b");
            let is_for = |user: &&str| {
                self.imports(user).any(|it| it == path)
                    && (for_selectors.is_match(path)
                        || !self.tests.contains(user) && folder_of(user) == folder_of(path))
            };
            self.imports(path).next().is_none() && drivers.iter().any(is_for)
        };
        let has_a_sign = is_page_repository(path)
            || drivers.contains(path)
            || (self.suite_folder_of(path).is_some() || uses_a_runner(&self.text(path)) || holds_selectors())
                && !self.is_under_test(path, drivers);
        has_a_sign && !self.is_entry_point(path) && !self.is_shipped(path)
    }

    /// A test imports it, and is named after it or tests nothing else. One that drives a browser is named after a page.
    fn is_under_test(&self, path: &str, drivers: &Files<'_>) -> bool {
        let mut importers = self.tests.iter().filter(|test| self.imports(test).any(|it| it == path));
        let doubtful_folder = self.suite_folder_of(path).filter(|it| names::may_mix_code_and_tests(it));
        let has_no_other_subject = |test: &str| {
            let is_elsewhere = |it: &str, folder| {
                !folders_above(it).any(|above| above == folder) && paths::file_name(it) != "__init__.py"
            };
            doubtful_folder.is_some_and(|folder| !self.imports(test).any(|it| is_elsewhere(it, folder)))
                && has_checks(&self.text(test))
                && !uses_a_runner(&self.text(path))
        };
        importers.any(|test| {
            !drivers.contains(test) && (names::is_named_after(test, path) || has_no_other_subject(test))
        })
    }

    fn is_entry_point(&self, path: &str) -> bool {
        let starting = pattern!(concat!(
            r"(?m)\A#!|^if __name__ *==|require\.main *===?|import\.meta\.main",
            r"|^[^\s/#].*\.(listen|serve_forever)\(|^\w+ *= *(Flask|FastAPI|Starlette|Celery|express|fastify)\("
        ));
        starting.is_match(&self.text(path))
    }

    /// It is part of a package, as a library's helpers for its users' tests are.
    fn is_shipped(&self, path: &str) -> bool {
        let is_python = paths::language(path) == Language::Python;
        let manifests: &[&str] =
            if is_python { &["pyproject.toml", "setup.cfg", "setup.py"] } else { &["package.json"] };
        let mut above =
            folders_above(path).flat_map(|folder| manifests.iter().map(|name| join(folder, name)));
        let manifest = above.find(|it| self.facts.files.contains(it));
        let home = folder_of(manifest.as_deref().unwrap_or_default());
        let top = stem(path[home.len()..].trim_start_matches('/').split('/').next().unwrap_or_default());
        let suite_folder = self.suite_folder_of(path);
        if suite_folder.is_some_and(|folder| folder.len() > join(home, top).len()) {
            return false;
        }
        let mut shipped = manifest.as_ref().map(|it| self.shipped_by(it)).unwrap_or_default();
        if !shipped.is_empty() {
            shipped.extend(["src", "lib"].map(str::to_owned));
        }
        let is_beside_the_application = || {
            let (folder, files) = (folder_of(path), self.facts.files);
            let is_plain = |it: &str| {
                it.ends_with(".py")
                    && stem(it) != folder
                    && !self.tests.contains(it)
                    && !self.is_written_for_tests(it)
            };
            files.contains(&join(folder, "__init__.py"))
                && files.iter().any(|it| folder_of(it) == folder && is_plain(it))
        };
        shipped.iter().any(|it| it == top)
            || is_python && suite_folder.is_none() && is_beside_the_application()
    }

    /// The folders and modules at the top of a package that its manifest offers to others.
    fn shipped_by(&self, manifest: &str) -> Vec<String> {
        let text = self.text(manifest);
        if !manifest.ends_with(".json") {
            let name = pattern!(r#"(?m)(?:^\s*|\()name *= *['"]?([\w.-]+)"#);
            return name.captures_iter(&text).map(|it| it[1].to_lowercase().replace('-', "_")).collect();
        }
        let fields: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let entries = ["main", "module", "exports", "bin"].map(|key| fields[key].to_string()).concat();
        let top = pattern!(r#""(?:\./)?(\w[^"/]*)[^"]*"(:?)"#);
        // `npm init` names this one whether or not it is there.
        let is_real =
            |it: &&str| *it != "index.js" || self.facts.uses.contains_key(&join(folder_of(manifest), it));
        let values =
            top.captures_iter(&entries).map(|it| it.extract().1).filter(|[_, colon]| colon.is_empty());
        values.map(|[top, _]| top).filter(is_real).map(|top| stem(top).to_owned()).collect()
    }
}

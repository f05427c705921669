//! Which tests may run on production, and why the others may not.

pub mod manifest;
pub mod observations;

use std::path::{Path, PathBuf};

use manifest::Manifest;
use observations::Observations;
use redress_core::paths::{self, Language};
use redress_run::guard::{Admission, Candidate, Decision, Gate, Question};
use redress_scan::{Annotation, Basis, Class, ClassifiedTest, Declared, File, Hit, Scan, SetUp, Tree};

/// Libraries whose browsers the guard cannot reach.
const UNGUARDED: [&str; 11] = [
    "selenium",
    "selenium-webdriver",
    "seleniumbase",
    "seleniumwire",
    "selene",
    "splinter",
    "sb",
    "webdriverio",
    "@wdio/globals",
    "appium",
    "cy",
];

/// The gate of every command that runs tests.
pub struct Clearance {
    root: PathBuf,
    declared: Declared,
}

/// What the code shows of each test, and then what was seen when it was watched.
pub fn scan(tree: &Tree, folder: &Path, places: &[String], declared: &Declared) -> anyhow::Result<Scan> {
    let observations = Observations::read(&tree.root)?;
    let mut scan = redress_scan::scan(tree, folder, places, declared)?;
    scan.files.iter_mut().for_each(|file| observations.apply(tree, declared, file));
    for set_up in scan.set_ups.iter_mut().filter(|set_up| set_up.is_project) {
        if let Some(file) = scan.files.iter().find(|file| file.path == set_up.path) {
            *set_up = SetUp::of_project(&set_up.config, file);
        }
    }
    scan.set_ups.iter_mut().for_each(|set_up| observations.apply_to_set_up(tree, declared, set_up));
    Ok(scan)
}

/// Without the guard, nothing stops the write of a test that is safe only by a guess or by one observation.
pub fn admit(file: &File, test: &ClassifiedTest, manifests: &[Manifest], is_guarded: bool) -> Admission {
    let manifest = manifest::governing(manifests, &file.path);
    let listing = manifest.map(|manifest| (manifest, manifest.entry_for(&file.path, test)));
    let why = match (listing, test.annotation, test.hits.iter().find(|hit| hit.is_unwaived_write())) {
        (Some((manifest, None)), ..) => format!("it is not listed in {}", manifest.path),
        (Some((manifest, _)), ..) if manifest.excepts(&file.path, test) => return Admission::Excepted,
        (_, _, Some(write)) => format!("it {}", describe(write)),
        (_, Some(Annotation::Unsafe), _) => "it is annotated @not-prod-safe".to_owned(),
        (_, None, _) => "it is not annotated @prod-safe".to_owned(),
        _ if test.basis == Basis::Observed && test.class == Class::Ambiguous => {
            "it was observed to read, and that no longer holds".to_owned()
        }
        _ if !is_guarded && test.is_observed && test.basis != Basis::Person => {
            "it is only observed to read, and so needs the guard".to_owned()
        }
        _ if !is_guarded && let Some(doubt) = file.unvouched(test) => {
            format!("it {}, and so needs the guard", describe(doubt))
        }
        (Some((manifest, Some(entry))), ..) if !entry.is_for_production() => {
            format!("{} does not mark it `prod`", manifest.path)
        }
        _ => return Admission::Guarded,
    };
    Admission::LeftOut(why)
}

/// Why a set-up keeps every test off production.
pub fn objection(set_up: &SetUp, is_guarded: bool) -> Option<String> {
    let is_doubted = !is_guarded && set_up.class == Class::Ambiguous && set_up.annotation.is_none();
    let write = set_up.hits.iter().find(|hit| hit.is_unwaived_write()).map(describe);
    let why = write
        .or((set_up.annotation == Some(Annotation::Unsafe)).then(|| "is annotated @not-prod-safe".to_owned()))
        .or(set_up.hits.first().filter(|_| is_doubted).map(describe))?;
    Some(format!("the set-up {} runs whichever tests are selected, and {why}", set_up.path))
}

/// Stands for the tests of a file that the scan could not tell apart: it has all their hits, and only the file's own annotation.
pub fn any_test(file: &File) -> ClassifiedTest {
    let is_denied = file.tests.iter().any(|test| test.annotation == Some(Annotation::Unsafe));
    ClassifiedTest {
        titles: Vec::new(),
        line: 1,
        class: file.class,
        annotation: if is_denied { Some(Annotation::Unsafe) } else { file.comment },
        basis: Basis::Person,
        is_observed: false,
        hits: file.tests.iter().flat_map(|test| test.hits.clone()).chain(file.hits.clone()).collect(),
        browser: file.tests.iter().find_map(|test| test.browser.clone()),
    }
}

/// Its tests, or one that stands for those that were not found.
pub fn tests_of(file: &File) -> Vec<ClassifiedTest> {
    if file.tests.is_empty() { vec![any_test(file)] } else { file.tests.clone() }
}

impl Clearance {
    pub fn new(root: &Path, declared: Declared) -> Self {
        Self { root: root.to_owned(), declared }
    }

    fn scan(&self, tree: &Tree, question: &Question<'_>) -> Result<Scan, String> {
        let mut places = match &question.listed {
            Some(tests) => tests
                .iter()
                .map(|test| test.path.clone())
                .chain(question.set_up_files.iter().cloned())
                .collect(),
            None => vec![Path::new(".").join(question.folder).display().to_string()],
        };
        places.retain(|place| !place.is_empty());
        scan(tree, &self.root, &places, &self.declared).map_err(|error| format!("{error:#}"))
    }
}

impl Gate for Clearance {
    fn decide(&self, question: Question<'_>) -> Result<Vec<Decision>, String> {
        let tree = Tree::walk(&self.root);
        let scan = self.scan(&tree, &question)?;
        let manifests = manifest::read_all(&tree).map_err(|error| format!("{error:#}"))?;
        let is_playwright = question.runner == "playwright";
        let global = scan
            .set_ups
            .iter()
            .filter(|it| !it.is_project && it.config.contains("playwright.") == is_playwright)
            .cloned();
        let projects = scan
            .files
            .iter()
            .filter(|file| question.set_up_files.contains(&file.path))
            .map(|file| SetUp::of_project("", file));
        let incomplete = manifests.iter().flat_map(Manifest::incomplete_exceptions).map(|(_, why)| why);
        if let Some(why) = global
            .chain(projects)
            .filter_map(|set_up| objection(&set_up, question.is_guarded))
            .chain(incomplete)
            .next()
        {
            return Err(why);
        }
        let decide = |file: &File, test: Candidate, matches: &[&ClassifiedTest]| {
            let admissions = matches.iter().map(|it| admit(file, it, &manifests, question.is_guarded));
            // Of namesakes, the least trusted decides.
            let rank = |it: &Admission| {
                [Admission::Excepted, Admission::Guarded].iter().position(|other| other == it).unwrap_or(2)
            };
            let admission = admissions
                .max_by_key(rank)
                .unwrap_or_else(|| admit(file, &any_test(file), &manifests, question.is_guarded));
            let covers_file = file.comment.is_some() || admission == Admission::Excepted;
            let browser = matches
                .iter()
                .filter_map(|it| it.browser.clone())
                .find(|library| UNGUARDED.contains(&library.as_str()));
            Decision { test, admission, covers_file, unguarded_browser: browser }
        };
        let Some(listed) = question.listed else {
            let files = scan.files.iter().filter(|file| is_run_by(file, question.runner));
            let decisions = files.flat_map(|file| {
                let tests = tests_of(file);
                let candidate = |test: &ClassifiedTest| Candidate {
                    path: file.path.clone(),
                    titles: test.titles.clone(),
                    line: Some(test.line),
                };
                let namesakes = |test: &ClassifiedTest| {
                    tests.iter().filter(|other| other.could_be(&test.titles)).collect::<Vec<_>>()
                };
                tests.iter().map(|test| decide(file, candidate(test), &namesakes(test))).collect::<Vec<_>>()
            });
            return Ok(decisions.collect());
        };
        let files: std::collections::HashMap<&str, &File> =
            scan.files.iter().map(|file| (file.path.as_str(), file)).collect();
        let decisions = listed.into_iter().map(|test| match files.get(test.path.as_str()) {
            Some(file) => {
                let by_title: Vec<&ClassifiedTest> =
                    file.tests.iter().filter(|it| it.could_be(&test.titles)).collect();
                let by_line: Vec<&ClassifiedTest> =
                    by_title.iter().copied().filter(|it| Some(it.line) == test.line).collect();
                decide(file, test, if by_line.is_empty() { &by_title } else { &by_line })
            }
            None => {
                let admission = Admission::LeftOut(format!("its file is {}", Class::Ambiguous.name()));
                Decision { test, admission, covers_file: false, unguarded_browser: None }
            }
        });
        Ok(decisions.collect())
    }
}

/// For runners that cannot list their tests.
fn is_run_by(file: &File, runner: &str) -> bool {
    let is_elsewhere = || file.tests.iter().any(|test| matches!(test.browser.as_deref(), Some("cy")));
    match runner {
        "rspec" => paths::language(&file.path) == Language::Ruby,
        "jest" | "vitest" | "mocha" | "node" => {
            paths::language(&file.path) == Language::JavaScript && !is_elsewhere()
        }
        other => other == "custom",
    }
}

/// As `sends POST /orders (tests/api.ts:12)`.
pub fn describe(hit: &Hit) -> String {
    hit.chain.last().map_or(hit.what.clone(), |line| format!("{} ({line})", hit.what))
}

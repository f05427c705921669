//! Says of each test whether it can write, from the calls that the tracer finds for it.

mod annotation;
mod classify;
mod effects;
mod verdict;

use std::collections::BTreeSet;
use std::path::Path;

pub use annotation::{Annotation, Basis, answer_text};
use bumpalo::Bump;
pub use effects::{Declared, Effect, Names, effect_of_request};
use effects::{EffectClassifier, Known};
use redress_core::code::declarers::may_declare_tests;
use redress_core::paths::{self, Language};
use redress_core::roles::Candidate;
pub use verdict::{Class, ClassifiedTest, File, Hit, Scan, SetUp};

use crate::error::Error;
use crate::project::tree::Tree;
use crate::syntax::{source, with_deep_stack};
use crate::trace::{Tracer, suites};

/// Past this, the modules are forgotten and loaded anew, so that memory does not grow with the number of files.
const MAX_ARENA_BYTES: usize = 16 << 20;

/// Classifies the test files that these files, folders and patterns stand for. They are relative to `folder`.
pub fn scan(tree: &Tree, folder: &Path, places: &[String], declared: &Declared) -> Result<Scan, Error> {
    let candidates = tree.find_tests(folder, places)?;
    with_deep_stack(|| scan_files(tree, &candidates, declared))
}

/// Tells whether a file is still as it was scanned. It is not stable between releases.
pub fn fingerprint(text: &str) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, text)
}

fn scan_files(tree: &Tree, candidates: &[(String, Candidate)], declared: &Declared) -> Scan {
    let (mut scan, mut configs) = (Scan::default(), BTreeSet::new());
    let is_worth_parsing = |(path, candidate): &&(String, Candidate)| {
        *candidate == Candidate::ByName
            || source::contents(&tree.root.join(path)).is_ok_and(|text| may_declare_tests(&text))
    };
    let mut waiting = candidates.iter().filter(is_worth_parsing).peekable();
    let mut arena = Bump::new();
    while waiting.peek().is_some() {
        with_tracer(&mut arena, tree, declared, |tracer| {
            let limit = tracer.arena.allocated_bytes().max(MAX_ARENA_BYTES);
            while let Some((path, candidate)) = waiting.next_if(|_| tracer.arena.allocated_bytes() <= limit) {
                let file = classify_file(tracer, declared, path);
                if *candidate == Candidate::ByName || !file.tests.is_empty() {
                    configs.extend(
                        tracer
                            .configs_of(path)
                            .into_iter()
                            .filter(|_| paths::language(path) == Language::JavaScript),
                    );
                    scan.files.push(file);
                }
            }
        });
    }
    with_tracer(&mut arena, tree, declared, |tracer| {
        for config in &configs {
            scan.set_ups.extend(classify_set_ups(tracer, declared, config, &scan.files));
        }
    });
    scan
}

fn with_tracer(arena: &mut Bump, tree: &Tree, declared: &Declared, work: impl FnOnce(&mut Tracer<'_>)) {
    // Memory that is used again costs no page faults.
    arena.reset();
    let watched = [&declared.reads.helpers[..], &declared.writes.helpers].concat();
    work(&mut Tracer::new(arena, tree, &watched));
}

fn classify_file(tracer: &mut Tracer<'_>, declared: &Declared, path: &str) -> File {
    let mut known = Known::default();
    let traced = tracer.trace_file(path, &mut |heap, mocked_packages, steps| {
        let judge = EffectClassifier { heap, declared, mocked_packages, known: &mut known };
        classify::hits(judge, steps, |it| it).iter().any(Hit::is_unwaived_write)
    });
    let file = classify::file(&tracer.heap, declared, &mut known, &traced);
    tracer.forget_test_file();
    file
}

fn classify_set_ups(
    tracer: &mut Tracer<'_>,
    declared: &Declared,
    config: &str,
    scanned: &[File],
) -> Vec<SetUp> {
    let (mut found, mut projects) = (Vec::new(), BTreeSet::new());
    for set_up in tracer.set_ups(config) {
        let judge = EffectClassifier {
            heap: &tracer.heap,
            declared,
            mocked_packages: &[],
            known: &mut Known::default(),
        };
        let (path, hits) = match set_up {
            suites::config::SetUp::Project(path) => {
                projects.insert(path);
                continue;
            }
            suites::config::SetUp::Global(path, traced) => {
                (path, classify::hits(judge, &traced.steps, |it| it))
            }
            suites::config::SetUp::Settings(traced) => {
                (config, classify::hits(judge, &traced.steps, classify::while_loading))
            }
        };
        let annotation = Annotation::of_file(source::Source::read(tracer.arena, &tracer.tree.root, path));
        if path != config || !hits.is_empty() {
            let (config, path) = (config.to_owned(), path.to_owned());
            found.push(SetUp { config, path, is_project: false, annotation, class: Class::of(&hits), hits });
        }
    }
    tracer.forget_test_file();
    found.extend(projects.into_iter().map(|path| match scanned.iter().find(|file| file.path == path) {
        Some(file) => SetUp::of_project(config, file),
        None => SetUp::of_project(config, &classify_file(tracer, declared, path)),
    }));
    found
}

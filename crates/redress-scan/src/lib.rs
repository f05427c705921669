//! Reads test suites without running them.
//!
//! `syntax` lowers each language to one tree, `trace` follows that across files, `suites` knows what each runner runs
//! for a test, and `effects` says what the traced calls do. Nothing here writes a file or starts a process.

mod annotation;
mod apis;
mod classify;
mod effects;
mod imports;
mod source;
mod suites;
mod syntax;
mod trace;
mod tree;
mod verdict;

use std::collections::BTreeSet;
use std::path::Path;

pub use annotation::Annotation;
use bumpalo::Bump;
pub use effects::{Declared, Effect, Names};
use redress_core::paths::{self, Language};
use source::Source;
use trace::Tracer;
use tree::Candidate;
pub use tree::{Tree, join as join_paths};
pub use verdict::{Class, File, Hit, Line, Scan, SetUp, Test};

/// Enough for the parsers on the deepest file that the size limit lets through. It is reserved, and seldom used.
const STACK_BYTES: usize = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {place}: {cause}")]
    Missing { place: String, cause: std::io::Error },
    #[error("`{pattern}` is not a pattern: {cause}")]
    Pattern { pattern: String, cause: String },
    #[error("cannot reserve 1 GiB of address space for the parsers: {0}. Raise `ulimit -v`")]
    Stack(std::io::Error),
}

/// Classifies the test files that these files, folders and patterns stand for. They are relative to `folder`.
pub fn scan(tree: &Tree, folder: &Path, places: &[String], declared: &Declared) -> Result<Scan, Error> {
    let candidates = tree.find_tests(folder, places)?;
    with_deep_stack(|| scan_files(tree, &candidates, declared))
}

/// Whether a text parses as the file at this path would.
pub fn parses(path: &str, text: &str) -> Result<bool, Error> {
    with_deep_stack(|| {
        text.len() as u64 <= source::MAX_SOURCE_BYTES && syntax::parse(&Bump::new(), path, text).is_ok()
    })
}

/// Tells whether a file is still as it was scanned. It is not stable between releases.
pub fn fingerprint(text: &str) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, text)
}

fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
            .map_err(Error::Stack)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn scan_files(tree: &Tree, candidates: &[(String, Candidate)], declared: &Declared) -> Scan {
    let arena = Bump::new();
    let watched = [&declared.reads.helpers[..], &declared.writes.helpers].concat();
    let mut tracer = Tracer::new(&arena, tree, &watched, Source::read(&arena, &tree.root, ""));
    let classify = |tracer: &mut Tracer<'_>, path: &str| {
        let traced = tracer.trace_file(path);
        let file = classify::file(&tracer.heap, declared, &traced);
        tracer.forget_test_file();
        file
    };
    let (mut scan, mut configs) = (Scan::default(), BTreeSet::new());
    for (path, candidate) in candidates {
        if *candidate == Candidate::ByFolder && !tree::may_declare_tests(&tree.root.join(path)) {
            continue;
        }
        let file = classify(&mut tracer, path);
        if *candidate == Candidate::ByName || !file.tests.is_empty() {
            configs.extend(
                tracer.configs_of(path).into_iter().filter(|_| paths::language(path) == Language::JavaScript),
            );
            scan.files.push(file);
        }
    }
    for config in configs {
        let mut projects = BTreeSet::new();
        for set_up in tracer.set_ups(&config) {
            match set_up {
                suites::config::SetUp::Project(path) => drop(projects.insert(path)),
                suites::config::SetUp::Global(path, traced) => {
                    let hits = classify::set_up(&tracer.heap, declared, &traced);
                    scan.set_ups.push(SetUp {
                        config: config.clone(),
                        path: path.to_owned(),
                        is_project: false,
                        annotation: None,
                        class: Class::of(&hits),
                        hits,
                    });
                }
            }
        }
        tracer.forget_test_file();
        scan.set_ups.extend(
            projects.into_iter().map(|path| SetUp::of_project(&config, &classify(&mut tracer, path))),
        );
    }
    scan
}

//! Reads test suites without running them.
//!
//! `syntax` lowers each language to one tree, `trace` follows that across files, `suites` knows what each runner runs
//! for a test, and `effects` says what the traced calls do. Nothing here writes a file or starts a process.

mod annotation;
mod apis;
pub mod audit;
mod classify;
mod declared;
pub mod edits;
mod effects;
mod imports;
mod predict;
mod pytest_settings;
mod source;
mod suites;
mod syntax;
mod syntax_index;
mod trace;
mod tree;
mod verdict;

use std::collections::BTreeSet;
use std::path::Path;

pub use annotation::Annotation;
use bumpalo::Bump;
pub use effects::{Declared, Effect, Names};
pub use predict::predict;
use redress_core::paths::{self, Language};
use source::Source;
use trace::Tracer;
use tree::Candidate;
pub use tree::{Tree, join as join_paths};
pub use verdict::{Class, File, Hit, Scan, SetUp, Test};

/// Enough for the parsers on the deepest file that the size limit lets through. It is reserved, and seldom used.
const STACK_BYTES: usize = 1 << 30;
/// Past this, the modules are forgotten and loaded anew, so that memory does not grow with the number of files.
const MAX_ARENA_BYTES: usize = 48 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {place}: {cause}")]
    Missing { place: String, cause: std::io::Error },
    #[error("`{pattern}` is not a pattern: {cause}")]
    Pattern { pattern: String, cause: String },
    #[error("cannot reserve 1 GiB of address space for the parsers: {0}. Raise `ulimit -v` and `ulimit -d`")]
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
    let (mut scan, mut configs) = (Scan::default(), BTreeSet::new());
    let is_worth_parsing = |(path, candidate): &&(String, Candidate)| {
        *candidate == Candidate::ByName || tree::may_declare_tests(&tree.root.join(path))
    };
    let mut waiting = candidates.iter().filter(is_worth_parsing).peekable();
    while waiting.peek().is_some() {
        with_tracer(tree, declared, |tracer| {
            while let Some((path, candidate)) =
                waiting.next_if(|_| tracer.arena.allocated_bytes() < MAX_ARENA_BYTES)
            {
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
    with_tracer(tree, declared, |tracer| {
        configs.iter().for_each(|config| scan.set_ups.extend(classify_set_ups(tracer, declared, config)))
    });
    scan
}

fn with_tracer(tree: &Tree, declared: &Declared, work: impl FnOnce(&mut Tracer<'_>)) {
    let (arena, watched) = (Bump::new(), [&declared.reads.helpers[..], &declared.writes.helpers].concat());
    work(&mut Tracer::new(&arena, tree, &watched, Source::read(&arena, &tree.root, "")));
}

fn classify_file(tracer: &mut Tracer<'_>, declared: &Declared, path: &str) -> File {
    let traced = tracer.trace_file(path);
    let file = classify::file(&tracer.heap, declared, &traced);
    tracer.forget_test_file();
    file
}

fn classify_set_ups(tracer: &mut Tracer<'_>, declared: &Declared, config: &str) -> Vec<SetUp> {
    let (mut found, mut projects) = (Vec::new(), BTreeSet::new());
    for set_up in tracer.set_ups(config) {
        match set_up {
            suites::config::SetUp::Project(path) => _ = projects.insert(path),
            suites::config::SetUp::Global(path, traced) => {
                let hits = classify::set_up(&tracer.heap, declared, &traced);
                let (config, path) = (config.to_owned(), path.to_owned());
                found.push(SetUp {
                    config,
                    path,
                    is_project: false,
                    annotation: None,
                    class: Class::of(&hits),
                    hits,
                });
            }
        }
    }
    tracer.forget_test_file();
    found.extend(
        projects.into_iter().map(|path| SetUp::of_project(config, &classify_file(tracer, declared, path))),
    );
    found
}

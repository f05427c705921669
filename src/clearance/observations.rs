//! `redress-observed.json`: what ambiguous tests sent when they were watched. It holds while their code is unchanged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use redress_core::outcome::Location;
use redress_core::{pattern, text};
use redress_scan::{Class, ClassifiedTest, Declared, Effect, File, Hit, Tree};
use serde::{Deserialize, Serialize};

pub const FILE_NAME: &str = "redress-observed.json";
const SCHEMA_VERSION: u64 = 1;
const MAX_MEBIBYTES: u64 = 16;

#[derive(Default)]
pub struct Observations {
    /// As they were read.
    bytes: Option<Vec<u8>>,
    /// By the test file's path.
    pub files: BTreeMap<String, Observation>,
}

#[derive(Serialize, Deserialize)]
struct Stored<Files> {
    schema_version: u64,
    files: Files,
}

/// One run of one file.
#[derive(Serialize, Deserialize)]
pub struct Observation {
    /// The hash of the file, and of all that it loads.
    pub code: String,
    pub date: String,
    /// The tests that ran to their end, with nothing out of the guard's sight.
    pub passed: BTreeSet<String>,
    pub writes: BTreeSet<Write>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Write {
    /// `None` for the file's own code, outside any test.
    pub test: Option<String>,
    pub method: String,
    pub url: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mutations: Vec<String>,
}

/// Line ends, annotations and answers make no difference to it.
pub fn hash_of_code(tree: &Tree, file: &File) -> String {
    let remark = pattern!(r"^\s*(//|#)\s*(@(not-)?prod-safe|redress-(reads|writes) )");
    let mut hash = sha1_smol::Sha1::new();
    for path in [&file.path].into_iter().chain(&file.uses) {
        let code = tree.text(path).unwrap_or_default();
        for line in [path.as_str()].into_iter().chain(code.lines().filter(|line| !remark.is_match(line))) {
            hash.update(line.as_bytes());
            hash.update(b"\n");
        }
    }
    hash.digest().to_string()
}

impl Observation {
    /// Those that the settings have not since declared reads, with the proofs of a write first.
    pub fn writes(&self, declared: &Declared) -> Vec<&Write> {
        let mut writes: Vec<&Write> =
            self.writes.iter().filter(|write| !write.only_reads(declared)).collect();
        writes.sort_by_key(|write| !write.is_proof());
        writes
    }
}

impl Write {
    /// Many applications read by a POST to a path such as `/orders/filter`.
    fn is_proof(&self) -> bool {
        !self.mutations.is_empty()
            || redress_scan::effect_of_request(&self.method, &self.url) == Effect::Write
    }

    pub fn request(&self) -> String {
        let mutation = if self.mutations.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.mutations.join(", "))
        };
        format!("{} {}{mutation}", self.method, self.url)
    }

    fn only_reads(&self, declared: &Declared) -> bool {
        let Some(request) = redress_core::traffic::Request::new(&self.method, &self.url, []) else {
            return false;
        };
        let host = request.destination().entry();
        let is_in = |names: &redress_scan::Names| {
            names.urls.iter().any(|endpoint| endpoint.matches(&self.method, Some(&host), request.path()))
        };
        let is_a_query =
            |field: &String| declared.reads.mutations.iter().any(|it| it.eq_ignore_ascii_case(field));
        !is_in(&declared.writes)
            && (is_in(&declared.reads) || !self.mutations.is_empty() && self.mutations.iter().all(is_a_query))
    }
}

impl Observations {
    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(FILE_NAME);
        let read = || {
            let bytes = crate::input::read(&path, MAX_MEBIBYTES)?;
            let text = text::decode(&bytes);
            let version = serde_json::from_str::<Stored<serde::de::IgnoredAny>>(&text)?.schema_version;
            ensure!(
                version == SCHEMA_VERSION,
                "its schema_version is {version}, and this redress reads {SCHEMA_VERSION}"
            );
            Ok(Self { files: serde_json::from_str::<Stored<_>>(&text)?.files, bytes: Some(bytes) })
        };
        if path.exists() {
            read().with_context(|| format!("cannot use {FILE_NAME}"))
        } else {
            Ok(Self::default())
        }
    }

    /// Drops the entries of deleted files.
    pub fn save(&mut self, root: &Path) -> Result<()> {
        self.files.retain(|path, _| root.join(path).exists());
        let stored = Stored { schema_version: SCHEMA_VERSION, files: &self.files };
        let new = (serde_json::to_string_pretty(&stored)? + "\n").into_bytes();
        redress_run::edit::replace(&root.join(FILE_NAME), self.bytes.as_deref(), &new)?;
        self.bytes = Some(new);
        Ok(())
    }

    /// Gives the file's tests the classes that were seen.
    pub fn apply(&self, tree: &Tree, declared: &Declared, file: &mut File) {
        let Some(seen) = self.files.get(&file.path) else { return };
        let writes = seen.writes(declared);
        let is_current = seen.code == hash_of_code(tree, file);
        for test in file.tests.iter_mut().filter(|test| test.class != Class::Unsafe) {
            let name = test.name();
            let own = writes
                .iter()
                .find(|write| write.is_proof() && write.test.as_ref().is_none_or(|it| *it == name));
            let (effect, what) = match (own, writes.first()) {
                (Some(write), _) if is_current => {
                    (Effect::Write, format!("was seen to send {}", write.request()))
                }
                (_, Some(write)) if !is_current => (
                    Effect::Unknown,
                    format!("is in a file that sent {} before its code changed", write.request()),
                ),
                (_, Some(write)) if !write.is_proof() => (
                    Effect::Unknown,
                    format!("was seen to send {}, which may only look something up", write.request()),
                ),
                // A hook or a fixture that runs once is put down to the first test.
                (_, Some(write)) => {
                    (Effect::Unknown, format!("is in a file that was seen to send {}", write.request()))
                }
                _ => {
                    if is_current && test.class == Class::Ambiguous && seen.passed.contains(&name) {
                        (test.class, test.is_observed) = (Class::Safe, true);
                    }
                    continue;
                }
            };
            mark(test, &file.path, effect, what);
        }
        if file.tests.iter().any(|test| test.is_observed) {
            file.observed_on = Some(seen.date.clone());
        }
        file.class = file.tests.iter().map(|test| test.class).max().unwrap_or(file.class);
    }
}

fn mark(test: &mut ClassifiedTest, path: &str, effect: Effect, what: String) {
    let chain = vec![Location { path: path.to_owned(), line: test.line }];
    let name = "observed".to_owned();
    test.hits.insert(0, Hit { effect, name, what, subject: None, is_opaque: false, chain, waiver: None });
    test.is_observed = effect == Effect::Write;
    test.class = if test.is_observed { Class::Unsafe } else { Class::Ambiguous };
}

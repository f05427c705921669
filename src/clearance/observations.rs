//! `redress-observed.json`: what ambiguous tests sent when they were watched. It holds while their code is unchanged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use redress_core::outcome::Location;
use redress_core::{paths, pattern, text};
use redress_scan::{Class, ClassifiedTest, Declared, Effect, File, Hit, SetUp, Tree};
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
    /// By the set-up's, if it wrote.
    pub set_ups: BTreeMap<String, Observation>,
}

#[derive(Serialize, Deserialize)]
struct Stored<Files> {
    schema_version: u64,
    files: Files,
    set_ups: Option<Files>,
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

/// Of a file, those that it `uses`, and those that any of them names. Line ends, annotations and answers make no difference.
pub fn hash_of_code(tree: &Tree, path: &str, uses: &[String]) -> String {
    let remark = pattern!(r"^\s*(//|#)\s*(@(not-)?prod-safe|redress-(reads|writes) )");
    let read = |path: &str| {
        text::decode(crate::input::read(&tree.root.join(path), MAX_MEBIBYTES).unwrap_or_default())
    };
    let code: Vec<&str> = [path].into_iter().chain(uses.iter().map(String::as_str)).collect();
    let named: BTreeSet<&str> = code.iter().flat_map(|path| named_in(tree, path, &read(path))).collect();
    let mut hash = sha1_smol::Sha1::new();
    for path in code.into_iter().chain(named) {
        for line in [path].into_iter().chain(read(path).lines().filter(|line| !remark.is_match(line))) {
            hash.update(line.as_bytes());
            hash.update(b"\n");
        }
    }
    hash.digest().to_string()
}

/// The project's files that this code may run or read. A module whose name is computed may be any that is near it.
fn named_in<'t>(tree: &'t Tree, path: &str, code: &str) -> Vec<&'t str> {
    let computes_a_module =
        pattern!(r#"\b(require|import|import_module)\(\s*([^'"\s]|['"][^'"]*['"]\s*[+%.])"#);
    let near = tree.under(paths::folder_of(path)).filter(|it| paths::may_import(it));
    let near = computes_a_module.is_match(code).then_some(near).into_iter().flatten();
    let names =
        pattern!(r#"[\s'"`]([\w./-]+\.\w{1,5})[\s'"`]"#).captures_iter(code).filter_map(|it| it.get(1));
    let places = names
        .flat_map(|name| paths::folders_above(path).map(move |folder| paths::join(folder, name.as_str())));
    places
        .filter_map(|place| tree.files.get(&place))
        .map(String::as_str)
        .chain(near)
        .filter(|it| *it != FILE_NAME)
        .collect()
}

impl Observation {
    /// A write that was seen stands for as long as the code does, whatever a later run shows.
    pub fn record(mut self, all: &mut BTreeMap<String, Self>, path: &str) {
        if let Some(earlier) = all.remove(path).filter(|it| it.code == self.code) {
            self.writes.extend(earlier.writes);
        }
        all.insert(path.to_owned(), self);
    }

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
            let Stored { files, set_ups, .. } = serde_json::from_str(&text)?;
            Ok(Self { files, set_ups: set_ups.unwrap_or_default(), bytes: Some(bytes) })
        };
        if path.exists() {
            read().with_context(|| format!("cannot use {FILE_NAME}. Mend it, or delete it and observe again"))
        } else {
            Ok(Self::default())
        }
    }

    /// Drops the entries of deleted files.
    pub fn save(&mut self, root: &Path) -> Result<()> {
        self.files.retain(|path, _| root.join(path).exists());
        let stored =
            Stored { schema_version: SCHEMA_VERSION, files: &self.files, set_ups: Some(&self.set_ups) };
        let new = (serde_json::to_string_pretty(&stored)? + "\n").into_bytes();
        redress_run::edit::replace(&root.join(FILE_NAME), self.bytes.as_deref(), &new)?;
        self.bytes = Some(new);
        Ok(())
    }

    pub fn apply_to_set_up(&self, tree: &Tree, declared: &Declared, set_up: &mut SetUp) {
        let seen =
            self.set_ups.get(&set_up.path).filter(|it| it.code == hash_of_code(tree, &set_up.path, &[]));
        if let Some(write) =
            seen.and_then(|it| it.writes(declared).into_iter().find(|write| write.is_proof()))
        {
            set_up.hits.insert(
                0,
                hit(&set_up.path, 1, Effect::Write, format!("was seen to send {}", write.request())),
            );
            set_up.class = Class::Unsafe;
        }
    }

    /// Gives the file's tests the classes that were seen.
    pub fn apply(&self, tree: &Tree, declared: &Declared, file: &mut File) {
        let Some(seen) = self.files.get(&file.path) else { return };
        let writes = seen.writes(declared);
        let is_current = seen.code == hash_of_code(tree, &file.path, &file.uses);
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

fn hit(path: &str, line: usize, effect: Effect, what: String) -> Hit {
    let (name, chain) = ("observed".to_owned(), vec![Location { path: path.to_owned(), line }]);
    Hit { effect, name, what, subject: None, is_opaque: false, chain, waiver: None }
}

fn mark(test: &mut ClassifiedTest, path: &str, effect: Effect, what: String) {
    test.hits.insert(0, hit(path, test.line, effect, what));
    test.is_observed = effect == Effect::Write;
    test.class = if test.is_observed { Class::Unsafe } else { Class::Ambiguous };
}

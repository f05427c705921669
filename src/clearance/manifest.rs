//! `suite-manifest.json`: which tests a team has listed for production, and which writers it has let in.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use redress_core::paths;
use redress_scan::{ClassifiedTest, Tree};
use serde::Deserialize;
use serde_json::Value;

pub const FILE_NAME: &str = "suite-manifest.json";
pub const SCHEMA_VERSION: &str = "playwright-suite-manifest/v1";
const MAX_MEBIBYTES: u64 = 16;

pub struct Manifest {
    /// Relative to the repository, as all paths here are.
    pub path: String,
    /// As it was read. `None` for one that is yet to be made.
    pub bytes: Option<Vec<u8>>,
    pub entries: Vec<Entry>,
    pub exceptions: Vec<Exception>,
    /// The folder that its own paths start from: its own, or one above.
    pub base: String,
}

#[derive(Deserialize)]
pub struct Entry {
    pub file: String,
    pub test_names: Option<Vec<String>>,
    pub safety: Option<String>,
    pub mutates_data: Option<bool>,
}

pub struct Exception {
    pub file: String,
    pub test_name: Option<String>,
    pub lacks: Vec<&'static str>,
}

#[derive(Deserialize)]
pub struct Stored {
    #[serde(default)]
    tests: Vec<Entry>,
    prod_exceptions: Option<Vec<Value>>,
}

pub fn read_all(tree: &Tree) -> Result<Vec<Manifest>> {
    tree.files
        .iter()
        .filter(|path| paths::file_name(path) == FILE_NAME)
        .map(|path| Manifest::read(&tree.root, path))
        .collect()
}

/// The one that lists a file, or else the nearest above it.
pub fn governing<'m>(manifests: &'m [Manifest], file: &str) -> Option<&'m Manifest> {
    let around = || {
        manifests.iter().filter(|it| Path::new(file).starts_with(it.folder())).max_by_key(|it| it.path.len())
    };
    manifests.iter().find(|it| it.entries.iter().any(|entry| entry.file == file)).or_else(around)
}

pub fn is_named(test: &ClassifiedTest, name: &str) -> bool {
    let is_its_own = |titles: &[String]| {
        ClassifiedTest { titles: titles.to_vec(), hits: Vec::new(), browser: None, ..*test }
            .could_be(&[name.to_owned()])
    };
    name == test.name()
        || test.titles.last().is_some_and(|title| title == name)
        || is_its_own(&test.titles[test.titles.len().saturating_sub(1)..])
}

impl Entry {
    /// No verdict means `dev`.
    pub fn is_for_production(&self) -> bool {
        self.safety.as_deref() == Some("prod")
    }
}

impl Manifest {
    pub fn new(path: &str) -> Self {
        let base = path.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
        Self { path: path.to_owned(), bytes: None, entries: Vec::new(), exceptions: Vec::new(), base }
    }

    pub fn read(root: &Path, path: &str) -> Result<Self> {
        let file = root.join(path);
        let read = || {
            let bytes = crate::input::read(&file, MAX_MEBIBYTES)?;
            let text = redress_core::text::decode(&bytes);
            let version =
                serde_json::from_str::<Value>(&text).context("it is not JSON")?["schema_version"].take();
            ensure!(
                version == SCHEMA_VERSION,
                "its schema_version is {version}, and this redress reads \"{SCHEMA_VERSION}\""
            );
            Ok((bytes, serde_json::from_str::<Stored>(&text)?))
        };
        let (bytes, stored) = read().with_context(|| format!("cannot use {path}"))?;
        let mut manifest = Self { bytes: Some(bytes), ..Self::new(path) };
        let found_from = |base: &&Path| {
            stored.tests.iter().filter(|entry| root.join(base).join(&entry.file).is_file()).count()
        };
        let bases: Vec<&Path> = Path::new(&manifest.base).ancestors().collect();
        manifest.base =
            bases.into_iter().rev().max_by_key(found_from).unwrap_or(Path::new("")).display().to_string();
        manifest.entries = stored
            .tests
            .into_iter()
            .map(|entry| Entry { file: manifest.resolve(&entry.file), ..entry })
            .collect();
        manifest.exceptions =
            stored.prod_exceptions.iter().flatten().map(|stored| manifest.exception(stored)).collect();
        Ok(manifest)
    }

    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    fn resolve(&self, written: &str) -> String {
        redress_core::paths::join(&self.base, written)
    }

    fn exception(&self, stored: &Value) -> Exception {
        let text = |pointer: &str| {
            stored.pointer(pointer).and_then(Value::as_str).map(str::trim).filter(|text| !text.is_empty())
        };
        let has_teardown =
            text("/teardown").is_some() || stored["teardown"].as_object().is_some_and(|it| !it.is_empty());
        let needs = [
            ("file", text("/file").is_some()),
            ("a test_name that is a text", stored["test_name"].is_null() || text("/test_name").is_some()),
            ("authorization.who", text("/authorization/who").is_some()),
            ("authorization.when", text("/authorization/when").is_some()),
            ("authorization.why", text("/authorization/why").is_some()),
            (
                "a test_data_tag that starts with `it-`",
                text("/test_data_tag").is_some_and(|tag| tag.len() > 3 && tag.starts_with("it-")),
            ),
            ("teardown", has_teardown),
        ];
        let lacks = needs.into_iter().filter(|(_, is_there)| !is_there).map(|(field, _)| field).collect();
        let file = text("/file").map_or(self.path.clone(), |file| self.resolve(file));
        Exception { file, test_name: text("/test_name").map(str::to_owned), lacks }
    }

    pub fn entry_for(&self, file: &str, test: &ClassifiedTest) -> Option<&Entry> {
        let lists = |entry: &&Entry| {
            let names = entry.test_names.as_deref().unwrap_or_default();
            entry.file == file && (names.is_empty() || names.iter().any(|name| is_named(test, name)))
        };
        self.entries.iter().filter(lists).min_by_key(|entry| entry.is_for_production())
    }

    pub fn excepts(&self, file: &str, test: &ClassifiedTest) -> bool {
        // In full: a title that is worked out at run time may stand for tests that nobody has let in.
        let is_it = |name: &String| *name == test.name() || test.titles.last() == Some(name);
        self.exceptions
            .iter()
            .any(|it| it.lacks.is_empty() && it.file == file && it.test_name.as_ref().is_none_or(is_it))
    }

    /// Each one's file, and what is wrong with it.
    pub fn incomplete_exceptions(&self) -> impl Iterator<Item = (&str, String)> {
        let incomplete = self.exceptions.iter().filter(|exception| !exception.lacks.is_empty());
        incomplete.map(|it| {
            (
                it.file.as_str(),
                format!("the exception for {} in {} lacks {}", it.file, self.path, it.lacks.join(", ")),
            )
        })
    }
}

//! One test in the ledger, and which results are that test's.

use std::ops::Range;

use redress_core::outcome::{Failure, TestResult};
use redress_core::pattern;
use redress_core::text::one_line;

use super::{signature, today};

/// After this many, more runs will not settle it.
const MOST_OBSERVATIONS: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// `path::name`.
    pub key: String,
    /// The ledger's lines that it takes, counted from 0.
    pub lines: Range<usize>,
    pub fields: Vec<Field>,
    pub observations: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// In lower case.
    pub name: String,
    pub value: String,
    /// With those indented under it.
    pub lines: Range<usize>,
}

/// How the ledger names a test: by its file and titles, in whichever browser it runs.
pub fn key_of(test: &TestResult) -> String {
    let id = pattern!(r"^\[[^\]]*\] › ").replace(&test.id.0, "");
    let name = pattern!(r" [›>] |::").splitn(&id, 2).last().unwrap_or_default().replace(" @flaky", "");
    format!("{}::{}", test.path, one_line(&name))
}

fn words(name: &str) -> String {
    one_line(&pattern!(r" [›>] |::| @flaky\b").replace_all(name, " "))
}

impl Entry {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().rfind(|field| field.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.field(name).map(|field| field.value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn is_held(&self) -> bool {
        self.value("status").is_some_and(|status| {
            status.trim_start_matches(['`', '*']).to_lowercase().starts_with("quarantined")
        })
    }

    /// Reports give a path from the suite's folder, from its tests' folder or from the machine's root.
    pub fn is_in(&self, path: &str) -> bool {
        let own = self.key.split_once("::").map_or("", |(path, _)| path.trim_start_matches("./"));
        let (own, path) =
            (format!("/{own}"), format!("/{}", path.replace('\\', "/").trim_start_matches("./")));
        own.ends_with(&path) || path.ends_with(&own)
    }

    /// People leave out a test's groups, and a pytest test's parameters.
    pub fn is_named(&self, name: &str) -> bool {
        let own = words(self.key.split_once("::").map_or("", |(_, name)| name));
        let starts = [0].into_iter().chain(pattern!(r" [›>] |::").find_iter(name).map(|it| it.end()));
        let is_own = |name: &str| words(name) == own;
        starts.map(|start| &name[start..]).any(|name| {
            is_own(name)
                || name.starts_with("test") && name.split_once('[').is_some_and(|(bare, _)| is_own(bare))
        })
    }

    pub fn is_for(&self, key: &str) -> bool {
        key.split_once("::")
            .is_some_and(|(path, name)| (path.is_empty() || self.is_in(path)) && self.is_named(name))
    }

    pub fn explains(&self, failure: &Failure) -> bool {
        self.fields
            .iter()
            .any(|field| field.name == "error signature" && signature::matches(&field.value, failure))
    }

    /// For its owner, once it has been in quarantine for too long.
    pub fn question(&self) -> Option<String> {
        let expiry = self
            .value("expires")
            .filter(|date| *date < today().as_str())
            .map(|date| format!("It expired on {date}"));
        let observed = (self.observations.len() >= MOST_OBSERVATIONS)
            .then(|| format!("It has been observed {} times", self.observations.len()));
        let owner = self.value("owner").unwrap_or("its owner");
        expiry
            .or(observed)
            .map(|why| format!("{why}, so {owner} should choose: investigate, rewrite or retire"))
    }
}

//! What kind of thing a library or global is, from `tables/apis.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use redress_core::paths::Language;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use crate::project::imports::package_of;

/// What calls on a value from outside the project can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// Reaches no server: data, logs, local files.
    Inert,
    /// Inert, but for members of another kind.
    Toolkit,
    Assertion,
    /// Declares tests and hooks.
    Test,
    /// A browser, page, locator or element.
    Browser,
    Cypress,
    /// An intercepted request.
    Route,
    Http,
    /// A request that has its method, or its response.
    Exchange,
    /// Stands in for a server, inside the test's process.
    Mock,
    /// A database, queue, bucket, mailer or payment service.
    Store,
    Shell,
    Unknown,
    /// The project's own code, which could not be found or read.
    Lost,
}

/// Entries separated by white space, in which `_` may stand for a space.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct Set(pub FxHashSet<Box<str>>);

#[derive(Default, Deserialize)]
#[serde(from = "BTreeMap<Api, String>")]
pub struct ApiTable {
    exact: FxHashMap<Box<str>, Api>,
    /// Entries that end in `*`.
    prefixes: Vec<(Box<str>, Api)>,
}

#[derive(Deserialize)]
struct Names {
    packages: ApiTable,
    globals: ApiTable,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Apis {
    javascript: Names,
    python: Names,
    ruby: Names,
    /// Members of a toolkit.
    members: ApiTable,
    /// Fixtures that runners and their plugins provide.
    pub fixtures: ApiTable,
    /// Values of unknown origin, by their names.
    pub lookalikes: ApiTable,
    pub request_methods: Set,
    pub http_data: Set,
    pub browser_methods: Set,
    pub pass_through: Set,
    pub runs_callbacks: Set,
    pub shapes_requests: Set,
    pub joins: Set,
    pub collections: Set,
}

pub static APIS: LazyLock<Apis> = LazyLock::new(|| {
    toml::from_str(include_str!("../../tables/apis.toml")).expect("the table of APIs is valid")
});

impl From<String> for Set {
    fn from(entries: String) -> Self {
        Self(entries.split_whitespace().map(Box::from).collect())
    }
}

impl Set {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }
}

impl From<BTreeMap<Api, String>> for ApiTable {
    fn from(table: BTreeMap<Api, String>) -> Self {
        let mut kinds = Self::default();
        for (kind, entry) in
            table.iter().flat_map(|(kind, entries)| entries.split_whitespace().map(|entry| (*kind, entry)))
        {
            match entry.strip_suffix('*') {
                Some(prefix) => kinds.prefixes.push((prefix.into(), kind)),
                None => drop(kinds.exact.insert(entry.into(), kind)),
            }
        }
        kinds
    }
}

impl ApiTable {
    pub fn of(&self, name: &str) -> Option<Api> {
        let by_prefix =
            || self.prefixes.iter().find(|(prefix, _)| name.starts_with(&**prefix)).map(|(_, kind)| *kind);
        self.exact.get(name).copied().or_else(by_prefix)
    }
}

impl Apis {
    fn names(&self, language: Language) -> &Names {
        match language {
            Language::Python => &self.python,
            Language::Ruby => &self.ruby,
            _ => &self.javascript,
        }
    }

    pub fn package(&self, language: Language, specifier: &str) -> Option<Api> {
        let (packages, specifier) = (&self.names(language).packages, specifier.trim_start_matches("node:"));
        packages.of(specifier).or_else(|| packages.of(package_of(specifier)))
    }

    pub fn global(&self, language: Language, name: &str) -> Api {
        let is_error = || name.ends_with("Error") || name.ends_with("Exception") || name.ends_with("Warning");
        self.names(language)
            .globals
            .of(name)
            .unwrap_or_else(|| if is_error() { Api::Inert } else { Api::Unknown })
    }

    pub fn member(&self, kind: Api, name: &str) -> Api {
        match (kind, name) {
            (Api::Toolkit | Api::Test, _) => self.members.of(name).unwrap_or(kind),
            (Api::Browser, "request" | "fetch" | "ajax" | "post" | "sendBeacon" | "XMLHttpRequest") => {
                Api::Http
            }
            (
                Api::Browser,
                "page_source" | "current_url" | "localStorage" | "sessionStorage" | "clipboard" | "clock"
                | "classList" | "style",
            ) => Api::Inert,
            (Api::Http | Api::Exchange, _) if self.http_data.has(name) => Api::Inert,
            (Api::Route, "request") | (Api::Unknown, "gethostname" | "gethostbyname" | "getfqdn") => {
                Api::Inert
            }
            (Api::Unknown | Api::Lost, "test" | "it" | "describe") => Api::Test,
            (Api::Unknown | Api::Lost, "expect") => Api::Assertion,
            (Api::Unknown, _) if self.browser_methods.has(name) => Api::Browser,
            _ => kind,
        }
    }

    /// The kind of what a call returns.
    pub fn result(&self, kind: Api, name: &str) -> Api {
        match kind {
            Api::Toolkit | Api::Shell => Api::Inert,
            Api::Http if self.request_methods.has(name) => Api::Exchange,
            _ => kind,
        }
    }
}

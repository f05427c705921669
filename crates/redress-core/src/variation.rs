//! One change to a test's surroundings.

use serde::{Deserialize, Serialize};

/// The kind of thing that decides a test's outcome.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Factor {
    TimeZone,
    Locale,
    Encoding,
    Clock,
    HashSeed,
    RandomSeed,
    /// Tests that run at the same time.
    Parallel,
    /// What another test file does as it is imported.
    Import,
    /// The teardown of a fixture that other tests share.
    Teardown,
    CpuLoad,
    WorkingFolder,
    LineEnds,
    /// A file that a clean checkout lacks.
    UncommittedFile,
    Variable,
    Network,
    /// One that is not installed.
    Program,
    DataRace,
    Dependency,
    /// A commit before the change.
    Commit,
    /// A float's last digits.
    Rounding,
    /// From a later release.
    #[serde(other)]
    Other,
}

impl Factor {
    pub fn name(self) -> String {
        serde_json::to_value(self)
            .ok()
            .and_then(|name| Some(name.as_str()?.replace('_', " ")))
            .unwrap_or_default()
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::TimeZone => "the time zone",
            Self::Locale => "the locale",
            Self::Encoding => "the default text encoding",
            Self::Clock => "the date or time of day",
            Self::HashSeed => "the hash seed, which orders a set",
            Self::RandomSeed => "the random seed",
            Self::Parallel => "parallel runs",
            Self::Import => "another file's import",
            Self::Teardown => "a teardown",
            Self::CpuLoad => "timing under CPU load",
            Self::WorkingFolder => "the working folder",
            Self::LineEnds => "the files' line ends",
            Self::UncommittedFile => "a file that is not committed",
            Self::Variable => "an environment variable",
            Self::Network => "the network",
            Self::Program => "a program",
            Self::DataRace => "the race detector",
            Self::Dependency => "a dependency's release",
            Self::Commit => "an earlier commit",
            Self::Rounding => "rounding",
            Self::Other => "something else",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variation {
    TimeZone(String),
    Locale(String),
    /// Python's default is UTF-8, or else ASCII.
    Utf8(bool),
    /// It starts at this moment, in RFC 3339, and runs on.
    Clock(String),
    HashSeed(u32),
    RandomSeed(u32),
    /// The selected tests get the workers that the whole suite has.
    Workers,
    /// This test file is imported too, and none of its tests runs.
    Import(String),
    Load,
    /// Relative to the repository.
    Folder(String),
    /// Text files have CRLF, or else LF.
    Crlf(bool),
    Without(String),
    /// Set to this, or unset.
    Variable(String, Option<String>),
    EmptyHome,
    /// Git has no settings, and guesses no name or address.
    NoGitIdentity,
    /// Sealed, and nothing else.
    Offline,
    RaceDetector,
    /// It is noted which hosts and programs the test looks for in vain.
    Watched,
    /// The newest release of a package in this range, which is a version or starts with `<`.
    Release(String, String),
}

impl Variation {
    pub fn factor(&self) -> Factor {
        match self {
            Self::TimeZone(_) => Factor::TimeZone,
            Self::Locale(_) => Factor::Locale,
            Self::Utf8(_) => Factor::Encoding,
            Self::Clock(_) => Factor::Clock,
            Self::HashSeed(_) => Factor::HashSeed,
            Self::RandomSeed(_) => Factor::RandomSeed,
            Self::Workers => Factor::Parallel,
            Self::Import(_) => Factor::Import,
            Self::Load => Factor::CpuLoad,
            Self::Folder(_) => Factor::WorkingFolder,
            Self::Crlf(_) => Factor::LineEnds,
            Self::Without(_) => Factor::UncommittedFile,
            Self::Variable(..) | Self::EmptyHome | Self::NoGitIdentity => Factor::Variable,
            Self::Offline => Factor::Network,
            Self::RaceDetector => Factor::DataRace,
            Self::Watched => Factor::Other,
            Self::Release(..) => Factor::Dependency,
        }
    }

    /// Those that it sets or unsets, if that is all it takes.
    pub fn variables(&self) -> Vec<(String, Option<String>)> {
        let set = |name: &str, value: &str| (name.to_owned(), Some(value.to_owned()));
        match self {
            Self::TimeZone(zone) => vec![set("TZ", zone)],
            Self::Locale(locale) => vec![set("LC_ALL", locale), set("LANG", locale)],
            Self::Utf8(true) => vec![set("PYTHONUTF8", "1"), set("PYTHONIOENCODING", "utf-8")],
            Self::Utf8(false) => {
                vec![set("LC_ALL", "C"), set("PYTHONUTF8", "0"), set("PYTHONCOERCECLOCALE", "0")]
            }
            Self::HashSeed(seed) => vec![set("PYTHONHASHSEED", &seed.to_string())],
            Self::Variable(name, value) => vec![(name.clone(), value.clone())],
            Self::NoGitIdentity => {
                let unset =
                    ["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL", "EMAIL"].map(|it| (it.to_owned(), None));
                let settings = [
                    set("GIT_CONFIG_GLOBAL", "/dev/null"),
                    set("GIT_CONFIG_PARAMETERS", "'user.useConfigOnly=true'"),
                ];
                unset.into_iter().chain(settings).collect()
            }
            Self::RaceDetector => vec![set("GOFLAGS", "-race")],
            _ => Vec::new(),
        }
    }

    /// It may turn a test on other data than its own, as a default database or the rows that a later date expires.
    pub fn is_sealed(&self) -> bool {
        use Variation::*;
        matches!(self, Clock(_) | Folder(_) | Without(_) | Variable(..) | EmptyHome | Offline | Release(..))
    }

    /// To follow "passes" or "fails".
    pub fn describe(&self) -> String {
        match self {
            Self::TimeZone(zone) => format!("with TZ={zone}"),
            Self::Locale(locale) => format!("with LC_ALL={locale}"),
            Self::Utf8(is_utf8) => {
                format!("with {} as the default encoding", if *is_utf8 { "UTF-8" } else { "ASCII" })
            }
            Self::Clock(moment) => {
                format!("with the clock set to {}", moment.replace('T', " ").replace('Z', " UTC"))
            }
            Self::HashSeed(seed) => format!("with PYTHONHASHSEED={seed}"),
            Self::RandomSeed(seed) => format!("with the random seed {seed}"),
            Self::Workers => "in parallel".to_owned(),
            Self::Import(path) => format!("once {path} is imported"),
            Self::Load => "with every CPU busy".to_owned(),
            Self::Folder(folder) if folder.is_empty() => "when run from the repository's root".to_owned(),
            Self::Folder(folder) => format!("when run from {folder}/"),
            Self::Crlf(is_crlf) => format!("with {} line ends", if *is_crlf { "CRLF" } else { "LF" }),
            Self::Without(path) => format!("without {path}"),
            Self::Variable(name, Some(value)) => format!("with {name}={value}"),
            Self::Variable(name, None) => format!("with {name} unset"),
            Self::NoGitIdentity => "with no git identity or settings".to_owned(),
            Self::EmptyHome => "with an empty HOME".to_owned(),
            Self::Offline => "with no network and no writes outside the project".to_owned(),
            Self::Watched => "when watched".to_owned(),
            Self::RaceDetector => "under the race detector".to_owned(),
            Self::Release(name, range) => format!("with {name} {range}"),
        }
    }
}

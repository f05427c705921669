//! The variables that hold redress's own credentials, which no child inherits.

use std::sync::OnceLock;

pub use redress_confine::hide_environment;

pub const OF_GITHUB: [&str; 2] = ["GITHUB_TOKEN", "GH_TOKEN"];
pub const OF_FORGES: [&str; 3] = ["GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN"];
pub const ALL: [&str; 6] = [
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITLAB_TOKEN",
    "REDRESS_ADVISOR_KEY",
    "METRICSAI_WEBHOOK_KEY",
    "METRICSAI_WEBHOOK_URL",
];

/// One list serves every child, as one environment does.
static WITHHELD: OnceLock<Vec<&str>> = OnceLock::new();

/// `borrowed` is a variable that is redress's in this run alone. The user wants children to have those that are `passed`.
pub fn settle(borrowed: Option<&'static str>, passed: &[String]) {
    WITHHELD.get_or_init(|| {
        ALL.into_iter().chain(borrowed).filter(|it| !passed.iter().any(|name| name == it)).collect()
    });
}

pub fn withheld() -> impl Iterator<Item = &'static str> {
    WITHHELD.get().map_or(&ALL[..], Vec::as_slice).iter().copied()
}

/// How to pass on a token that a child's error asks for.
pub fn advice(error: &str) -> Option<String> {
    let name = withheld().find(|name| error.contains(name) && std::env::var_os(name).is_some())?;
    Some(format!(
        "{name} is redress's own, so the project's commands do not get it. If they need it, add `tokens = \
         [\"{name}\"]` under [suite] in redress.toml."
    ))
}

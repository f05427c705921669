//! What `redress.toml` and the environment say, checked, as plain data.

mod file;
mod safety;
mod suite;

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
pub use file::{CommentKind, FILE_NAME, File, RuleTable};
use redress_core::pattern;
use redress_run::git::BaseChoice;
use redress_scan::audit::rules::{self, Rule};
pub use safety::Safety;

use crate::environment::variable;
use crate::input;

pub const DEFAULT_BUDGET: Duration = Duration::from_secs(600);
const DEFAULT_LEDGER: &str = "tests/e2e/docs/flake-quarantine.md";
const MAX_BUDGET: Duration = Duration::from_secs(7 * 24 * 3600);

/// The quarantine's ledger, which need not exist.
pub fn ledger_path(folder: &Path, root: &Path) -> Result<PathBuf> {
    let file = File::nearest(folder, root)?;
    let Some(path) = file.quarantine.ledger else {
        return Ok(input::nearest(DEFAULT_LEDGER, folder, root).unwrap_or_else(|| root.join(DEFAULT_LEDGER)));
    };
    let stays_inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(
        stays_inside,
        "cannot use `ledger` in {}: it must lie below that file's folder",
        file.path.display()
    );
    Ok(file.path.with_file_name("").join(path))
}

pub fn audit_rules(folder: &Path, root: &Path) -> Result<Vec<&'static Rule>> {
    let File { audit, path, .. } = File::nearest(folder, root)?;
    for name in audit.enable.iter().chain(&audit.disable) {
        let is_known = rules::ALL.iter().any(|rule| rule.name == name);
        ensure!(
            is_known,
            "cannot use {}: there is no rule `{name}`. `redress audit rules` lists them",
            path.display()
        );
    }
    let is_in = |names: &[String], rule: &Rule| names.iter().any(|name| name == rule.name);
    Ok(rules::ALL
        .iter()
        .filter(|it| (it.is_on_by_default || is_in(&audit.enable, it)) && !is_in(&audit.disable, it))
        .collect())
}

/// `90s`, `10m`, `1h30m`, or a number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let with_unit =
        if text.bytes().all(|byte| byte.is_ascii_digit()) { format!("{text}s") } else { text.to_owned() };
    let duration =
        with_unit.parse::<jiff::SignedDuration>().ok().and_then(|duration| Duration::try_from(duration).ok());
    let duration = duration.filter(|duration| (Duration::from_secs(1)..=MAX_BUDGET).contains(duration));
    duration.ok_or_else(|| {
        format!("`{text}` is not a time between a second and a week. Write it like 90s, 10m or 1h30m")
    })
}

pub fn is_running_forbidden() -> bool {
    variable("AI_RUN_SUITE").is_some_and(|value| value == "0")
}

/// The flag, then a dispatcher's variables, then the file.
pub fn base_choice(flag: Option<String>, in_file: Option<String>) -> BaseChoice {
    let pull_request = || variable("AI_REVIEW_PR_NUMBER")?.parse().ok().map(BaseChoice::PullRequest);
    let against = flag.or_else(base_from_dispatcher).or(in_file);
    against.map(BaseChoice::Against).or_else(pull_request).unwrap_or(BaseChoice::Automatic)
}

fn base_from_dispatcher() -> Option<String> {
    let range_separator = pattern!(r"\.\.|\s");
    let start_of = |range: String| range_separator.split(range.trim()).next().map(str::to_owned);
    variable("AI_REVIEW_AGAINST")
        .or_else(|| start_of(variable("AI_REVIEW_DIFF_RANGE")?).filter(|name| !name.starts_with('-')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        assert_eq!(["90", "90s", "1m30s"].map(parse_duration), [const { Ok(Duration::from_secs(90)) }; 3]);
        assert!(["", "0", "-5m", "soon", "99999999999999h"].iter().all(|text| parse_duration(text).is_err()));
    }
}

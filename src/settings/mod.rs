//! Resolves settings once: flags, then the environment, then `redress.toml`, then defaults.

mod advice;
mod file;
mod safety;

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
pub use file::FILE_NAME;
use file::File;
use redress_core::pattern;
use redress_core::shard::Shard;
use redress_run::executor::{Infrastructure, Options};
use redress_run::git::{BaseChoice, Repository};
use redress_run::runners::Template;
use redress_run::tokens;
use redress_scan::audit::rules::{self, Rule};
pub use safety::Safety;

use crate::advisor::{self, Advisor};
use crate::input::{self, read_text};
use crate::publish::forge;
use crate::safety::Clearance;
use crate::triage;

const DEFAULT_BUDGET: Duration = Duration::from_secs(600);
const DEFAULT_LEDGER: &str = "tests/e2e/docs/flake-quarantine.md";
const MAX_BUDGET: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Default)]
pub struct Settings {
    pub base: BaseChoice,
    pub runner: Option<String>,
    pub intent: Vec<String>,
    pub results: Vec<PathBuf>,
    pub history: Option<PathBuf>,
    /// Nothing from the repository may be executed.
    pub is_untrusted: bool,
    pub installs: bool,
    pub rules: Vec<crate::triage::rules::Rule>,
    pub advisor: Option<Advisor>,
    pub shard: Option<Shard>,
    pub comment_kind: forge::Kind,
    /// Its title and body.
    pub pull_request_words: Option<String>,
    pub executor: Options,
}

/// The flags that every job which runs tests may have.
#[derive(Default)]
pub struct Flags {
    pub against: Option<String>,
    pub runner: Option<String>,
    pub target: Option<String>,
    pub intent: Vec<String>,
    pub budget: Option<Duration>,
    pub shard: Option<Shard>,
    pub advisor: advisor::Flag,
    pub runner_arguments: Vec<String>,
}

impl Settings {
    /// For a job that is of no use unless it may run the tests.
    pub fn for_running(flags: Flags, folder: &Path, root: &Path) -> Result<Self> {
        ensure!(
            !is_running_forbidden(),
            "AI_RUN_SUITE=0 forbids running the repository's code, and this command has to"
        );
        Self::of(flags, File::nearest(folder, root)?, root)
    }

    pub fn for_triage(given: &triage::Arguments, folder: &Path, root: &Path) -> Result<Self> {
        let base = |in_file| match given.pr {
            _ if given.unpushed => BaseChoice::Unpushed,
            Some(number) if given.against.is_none() => BaseChoice::PullRequest(number),
            _ => base_choice(given.against.clone(), in_file),
        };
        let is_untrusted = given.no_run_suite || is_running_forbidden();
        let file = if is_untrusted {
            // An untrusted change could rewrite the file, so the base's is read.
            let mut repository = Repository::discover(root)?;
            let _run_dir = repository.open_run_dir()?;
            repository.distrust()?;
            let commit = repository.find_base(&base(None), !given.dry_run)?.commit;
            commit
                .map(|commit| File::nearest_at(&repository, &commit, folder))
                .transpose()?
                .unwrap_or_default()
        } else {
            File::nearest(folder, root)?
        };
        let triage::Arguments {
            against,
            runner,
            target,
            intent,
            budget,
            shard,
            advisor,
            runner_arguments,
            ..
        } = given.clone();
        let flags = Flags { against, runner, target, intent, budget, shard, advisor, runner_arguments };
        Ok(Self {
            base: base(file.triage.against.clone()),
            results: given.results.clone(),
            history: given.history.clone(),
            installs: given.install && !is_untrusted,
            is_untrusted,
            ..Self::of(flags, file, root)?
        })
    }

    fn of(flags: Flags, file: File, root: &Path) -> Result<Self> {
        let (rules, advisor) = (advice::rules(&file)?, advice::advisor(&flags.advisor, &file)?);
        let safety = Safety::of(&file)?;
        tokens::settle(advisor.as_ref().and_then(Advisor::borrowed_key), &file.suite.tokens);
        let in_file = |key: &str| format!("cannot use `{key}` in {}", file.path.display());
        let time = |key: &str, text: &str| {
            parse_duration(text).map_err(|why| anyhow!(why)).with_context(|| in_file(key))
        };
        let words = |key: &str, text: Option<String>| {
            let split = |text: String| {
                shlex::split(&text)
                    .filter(|words| !words.is_empty())
                    .context("it is empty, or a quote is not closed")
            };
            text.map(split).transpose().with_context(|| in_file(key))
        };
        let budget = file.triage.budget.map(|text| time("budget", &text)).transpose()?;
        let command = words("command", file.suite.command)?;
        let template = Template {
            report: file.suite.report,
            rerun: words("rerun", file.suite.rerun)?,
            select: words("select", file.suite.select)?.unwrap_or_default(),
            separator: file.suite.separator,
        };
        let is_custom =
            template.report.is_some() || command.iter().flatten().any(|word| word.contains("{report}"));
        let infrastructure = file.infrastructure.map(|table| {
            ensure!(
                table.state.contains("{run}"),
                "{}: it must hold {{run}}, so that no two runs share it",
                in_file("state")
            );
            let (apply_time, teardown_time) =
                (time("apply-time", &table.apply_time)?, time("teardown-time", &table.teardown_time)?);
            ensure!(!table.teardown.trim().is_empty(), "{}: it is empty", in_file("teardown"));
            Ok(Infrastructure { teardown: table.teardown, state: table.state, apply_time, teardown_time })
        });
        let given = |flag: &Option<String>| flag.clone().filter(|value| !value.is_empty());
        let target = safety.target(flags.target.as_deref())?;
        Ok(Self {
            base: base_choice(flags.against, file.triage.against),
            runner: given(&flags.runner).or(file.suite.runner).or(is_custom.then(|| "custom".to_owned())),
            rules,
            advisor,
            shard: flags.shard,
            comment_kind: file.comment.kind,
            intent: flags.intent.iter().map(|text| read_intent(text)).collect::<Result<_>>()?,
            executor: Options {
                command,
                template,
                infrastructure: infrastructure.transpose()?,
                arguments: if flags.runner_arguments.is_empty() {
                    file.suite.args
                } else {
                    flags.runner_arguments
                },
                prepare: file.suite.prepare,
                target,
                target_variable: file.suite.target_variable,
                gate: Some(Rc::new(Clearance::new(root, safety.declared))),
                rules: safety.rules,
                forbids_trial_edits: file.triage.trial_edits == Some(false),
                budget: flags.budget.or(budget).unwrap_or(DEFAULT_BUDGET),
            },
            ..Self::default()
        })
    }

    pub fn against(base: &str) -> Self {
        let executor = Options { budget: DEFAULT_BUDGET, ..Options::default() };
        Self { base: BaseChoice::Against(base.to_owned()), executor, ..Self::default() }
    }
}

/// The repository that a folder is in, or outside one the folder itself.
pub fn root_of(folder: &Path) -> &Path {
    folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(folder)
}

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

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn is_running_forbidden() -> bool {
    variable("AI_RUN_SUITE").is_some_and(|value| value == "0")
}

fn base_choice(flag: Option<String>, in_file: Option<String>) -> BaseChoice {
    let pull_request = || variable("AI_REVIEW_PR_NUMBER")?.parse().ok().map(BaseChoice::PullRequest);
    let against = flag.or_else(base_from_dispatcher).or(in_file);
    against.map(BaseChoice::Against).or_else(pull_request).unwrap_or(BaseChoice::Automatic)
}

fn base_from_dispatcher() -> Option<String> {
    let start_of = |range: String| pattern!(r"\.\.|\s").split(range.trim()).next().map(str::to_owned);
    variable("AI_REVIEW_AGAINST")
        .or_else(|| start_of(variable("AI_REVIEW_DIFF_RANGE")?).filter(|name| !name.starts_with('-')))
}

fn read_intent(argument: &str) -> Result<String> {
    argument.strip_prefix('@').map_or_else(
        || Ok(argument.to_owned()),
        |path| read_text(Path::new(path)).context("cannot use --intent"),
    )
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

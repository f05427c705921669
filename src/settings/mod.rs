//! Resolves settings once: flags, then the environment, then `redress.toml`, then defaults.

mod advice;
mod file;
mod safety;

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use file::File;
pub use file::{FILE_NAME, line_of, read_text};
use redress_core::pattern;
use redress_core::redact::Redactor;
use redress_core::shard::Shard;
use redress_run::git::{BaseChoice, Repository};
use redress_run::lab::{Infrastructure, Options};
use redress_run::runners::Template;
use redress_scan::audit::rules::{self, Rule};
pub use safety::Safety;

use crate::advisor::Advisor;
use crate::arguments::TriageArguments;
use crate::publish::forge;
use crate::safety::Clearance;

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
    pub lab: Options,
}

impl Settings {
    pub fn resolve(flags: &TriageArguments, folder: &Path, root: &Path) -> Result<Self> {
        let is_untrusted = flags.no_run_suite || variable("AI_RUN_SUITE").is_some_and(|value| value == "0");
        if !is_untrusted {
            return Self::of(flags, File::nearest(folder, root)?, root, false);
        }
        // An untrusted change could rewrite the file, so the base's is read.
        let mut repository = Repository::discover(root)?;
        let _workbench = repository.open_workbench()?;
        repository.distrust()?;
        let base = repository.find_base(&base_choice(flags, None), !flags.dry_run)?;
        let file = base.commit.map(|commit| File::nearest_at(&repository, &commit, folder)).transpose()?;
        Self::of(flags, file.unwrap_or_default(), root, true)
    }

    fn of(flags: &TriageArguments, file: File, root: &Path, is_untrusted: bool) -> Result<Self> {
        let (rules, advisor) = (advice::rules(&file)?, advice::advisor(&flags.advisor, &file)?);
        let safety = Safety::of(&file)?;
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
            base: base_choice(flags, file.triage.against),
            runner: given(&flags.runner).or(file.suite.runner).or(is_custom.then(|| "custom".to_owned())),
            results: flags.results.clone(),
            history: flags.history.clone(),
            is_untrusted,
            rules,
            advisor,
            shard: flags.shard,
            comment_kind: file.comment.kind,
            pull_request_words: None,
            installs: flags.install && !is_untrusted,
            intent: flags.intent.iter().map(|text| read_intent(text)).collect::<Result<_>>()?,
            lab: Options {
                command,
                template,
                infrastructure: infrastructure.transpose()?,
                arguments: if flags.runner_arguments.is_empty() {
                    file.suite.args
                } else {
                    flags.runner_arguments.clone()
                },
                prepare: file.suite.prepare,
                target,
                target_variable: file.suite.target_variable,
                gate: Some(Rc::new(Clearance::new(root, safety.declared))),
                policy: safety.policy,
                hosts: safety.hosts,
                forbids_trial_edits: file.triage.trial_edits == Some(false),
                budget: flags.budget.or(budget).unwrap_or(DEFAULT_BUDGET),
            },
        })
    }

    pub fn against(base: &str) -> Self {
        let lab = Options { budget: DEFAULT_BUDGET, ..Options::default() };
        Self { base: BaseChoice::Against(base.to_owned()), lab, ..Self::default() }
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
        let mut above =
            folder.ancestors().take_while(|it| it.starts_with(root)).map(|it| it.join(DEFAULT_LEDGER));
        return Ok(above.find(|path| path.exists()).unwrap_or_else(|| root.join(DEFAULT_LEDGER)));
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

/// A redactor that knows this process's secret-looking variables.
pub fn redactor() -> Redactor {
    Redactor::new(
        std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())),
    )
}

/// Tests load `.env` files, and then print what is in them.
pub fn learn_secrets(folder: &Path, redactor: &mut Redactor) {
    let is_private =
        |name: &str| name.starts_with(".env") && !pattern!(r"example|sample|template|dist").is_match(name);
    for entry in std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| is_private(&entry.file_name().to_string_lossy()))
    {
        let text =
            entry.path().is_file().then(|| std::fs::read(entry.path()).ok()).flatten().unwrap_or_default();
        let (text, setting) = (
            String::from_utf8_lossy(&text),
            pattern!(r#"(?m)^\s*(?:export\s+)?(\w+)\s*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))"#),
        );
        redactor.learn(
            setting
                .captures_iter(&text)
                .map(|found| found.extract())
                .map(|(_, [name, value])| (name.to_owned(), value.to_owned())),
        );
    }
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

fn base_choice(flags: &TriageArguments, in_file: Option<String>) -> BaseChoice {
    let against = flags.against.clone().or_else(base_from_dispatcher).or(in_file);
    match (flags.pr, against) {
        _ if flags.unpushed => BaseChoice::Unpushed,
        (Some(number), _) if flags.against.is_none() => BaseChoice::PullRequest(number),
        (_, Some(name)) => BaseChoice::Against(name),
        (_, None) => variable("AI_REVIEW_PR_NUMBER")
            .and_then(|number| number.parse().ok())
            .map_or(BaseChoice::Automatic, BaseChoice::PullRequest),
    }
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

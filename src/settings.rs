//! Resolves settings once: flags, then the environment, then `redress.toml`, then defaults.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use redress_core::pattern;
use redress_core::redact::Redactor;
use redress_run::git::BaseChoice;
use redress_run::lab::{Hosts, Infrastructure, Options};
use redress_run::runners::Template;
use serde::Deserialize;

use crate::arguments::TriageArguments;

const FILE_NAME: &str = "redress.toml";
/// Raise it when an older release would misread the file, and keep reading every earlier one.
const FORMAT_VERSION: i64 = 1;
const DEFAULT_BUDGET: Duration = Duration::from_secs(600);
const MAX_BUDGET: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_FILE_BYTES: u64 = 1 << 20;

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
    pub lab: Options,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    suite: SuiteTable,
    triage: TriageTable,
    hosts: HostsTable,
    infrastructure: Option<InfrastructureTable>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SuiteTable {
    runner: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    prepare: Option<String>,
    report: Option<String>,
    rerun: Option<String>,
    select: Option<String>,
    separator: Option<String>,
    target: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct TriageTable {
    against: Option<String>,
    budget: Option<String>,
    trial_edits: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct HostsTable {
    production: Vec<String>,
    testing: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct InfrastructureTable {
    teardown: String,
    state: String,
    apply_time: String,
    teardown_time: String,
}

impl Settings {
    pub fn resolve(flags: &TriageArguments, folder: &Path, root: &Path) -> Result<Self> {
        let is_untrusted = flags.no_run_suite || variable("AI_RUN_SUITE").is_some_and(|value| value == "0");
        ensure!(
            !is_untrusted || !flags.results.is_empty(),
            "--no-run-suite and AI_RUN_SUITE=0 forbid running the tests, so there is nothing to judge. Pass their reports with --results"
        );
        let nearest = folder
            .ancestors()
            .take_while(|folder| folder.starts_with(root))
            .map(|folder| folder.join(FILE_NAME))
            .find(|path| path.exists());
        // An untrusted change could rewrite the file, and nothing in it matters when nothing is run.
        let file = match nearest.as_ref().filter(|_| !is_untrusted) {
            Some(path) => {
                parse(&read_text(path)?).with_context(|| format!("cannot use {}", path.display()))?
            }
            None => File::default(),
        };
        let in_file =
            |key: &str| format!("cannot use `{key}` in {}", nearest.as_deref().unwrap_or(root).display());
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
        let target = given(&flags.target).or(file.suite.target);
        if let Some(target) = target.as_ref().filter(|url| !pattern!(r"^https?://[^\s/]").is_match(url)) {
            bail!("the target `{target}` is not a URL. Write it as http://host:port");
        }
        let against = flags.against.clone().or_else(base_from_dispatcher).or(file.triage.against);
        Ok(Self {
            base: match (flags.pr, against) {
                _ if flags.unpushed => BaseChoice::Unpushed,
                (Some(number), _) => BaseChoice::PullRequest(number),
                (None, Some(name)) => BaseChoice::Against(name),
                (None, None) => variable("AI_REVIEW_PR_NUMBER")
                    .and_then(|number| number.parse().ok())
                    .map_or(BaseChoice::Automatic, BaseChoice::PullRequest),
            },
            runner: given(&flags.runner).or(file.suite.runner).or(is_custom.then(|| "custom".to_owned())),
            results: flags.results.clone(),
            history: flags.history.clone(),
            is_untrusted,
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
                hosts: Hosts { production: file.hosts.production, testing: file.hosts.testing },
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

/// A redactor that knows this process's secret-looking variables.
pub fn redactor() -> Redactor {
    Redactor::new(
        std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())),
    )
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

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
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

/// UTF-8, or UTF-16 as Windows tools write it.
fn read_text(path: &Path) -> Result<String> {
    use std::io::Read;
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{} is larger than the limit of 1 MiB", path.display());
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.with_context(|| format!("{} is not valid text. Save it as UTF-8", path.display()))
}

fn parse(text: &str) -> Result<File> {
    let located = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("line {}: {}", before.matches('\n').count() + 1, with_suggestion(error.message().trim()))
    };
    // The version first, since a newer file may have keys that this release does not know.
    match text.parse::<toml::Table>().map_err(located)?.get("version").and_then(toml::Value::as_integer) {
        Some(version) if version > FORMAT_VERSION => {
            bail!("it has version {version}, and this redress reads up to {FORMAT_VERSION}. Upgrade redress")
        }
        _ => toml::from_str(text).map_err(located),
    }
}

fn with_suggestion(message: &str) -> String {
    let mut names = pattern!(r"`([^`]*)`")
        .captures_iter(message)
        .filter_map(|found| found.get(1))
        .map(|name| name.as_str());
    let Some(unknown) = names.next().filter(|_| message.starts_with("unknown field")) else {
        return message.to_owned();
    };
    let known: Vec<&str> = names.collect();
    let likeness = |name: &&str| strsim::jaro_winkler(unknown, name);
    match known
        .iter()
        .copied()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .filter(|name| likeness(name) > 0.75)
    {
        Some(nearest) => format!("unknown key `{unknown}`. Did you mean `{nearest}`?"),
        None => format!("unknown key `{unknown}`. The keys here are: {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        parse(text).unwrap_err().to_string()
    }

    #[test]
    fn a_misspelt_key_gets_a_suggestion() {
        assert_eq!(error("[triage]\nbugdet = '1m'"), "line 2: unknown key `bugdet`. Did you mean `budget`?");
        assert!(error("zzz = 1").ends_with("version, suite, triage, hosts, infrastructure"));
    }

    #[test]
    fn a_newer_file_asks_for_an_upgrade() {
        assert!(error("version = 2\nnew = true").ends_with("Upgrade redress"));
    }

    #[test]
    fn durations() {
        assert_eq!(["90", "90s", "1m30s"].map(parse_duration), [const { Ok(Duration::from_secs(90)) }; 3]);
        assert!(["", "0", "-5m", "soon", "99999999999999h"].iter().all(|text| parse_duration(text).is_err()));
    }
}

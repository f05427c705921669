//! `redress triage` as a command: its flags, what comes before the job, and where its result goes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use redress_core::change::Statement;
use redress_core::shard::Shard;
use redress_core::unproved::{Kind, Unproved};
use redress_run::git::Repository;

use super::{asking, options};
use crate::advisor;
use crate::jobs::triage;
use crate::output::CommandOutcome;
use crate::output::console;
use crate::publish::comment::Address;
use crate::publish::feedback;
use crate::publish::forge::Event;
use crate::settings::{File, parse_duration};
use crate::verdicts::answers::{self, Answers};
use crate::verdicts::formats::{self, Format, Showing};
use crate::verdicts::report::Report;

#[derive(Args, Clone, Default)]
pub struct Arguments {
    /// Look only at these: part of a test's name, a file, or FILE:LINE
    #[arg(value_name = "TEST", conflicts_with_all = ["results", "no_run_suite", "post_comment", "submit", "shard"])]
    pub tests: Vec<String>,
    /// Measure the change from where HEAD forked from REF [default: the pull request's base, else the default branch]
    #[arg(long, value_name = "REF", conflicts_with = "unpushed")]
    pub against: Option<String>,
    /// The change is what has not been pushed
    #[arg(long)]
    pub unpushed: bool,
    /// The change is this pull request, which must be checked out
    #[arg(long, value_name = "N", conflicts_with = "unpushed")]
    pub pr: Option<u32>,
    /// Start from these test reports, not from a first run: files, folders, patterns, archives or `-`
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub results: Vec<PathBuf>,
    /// Earlier reports, one run for each entry of the folder, for failure rates and first dates
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// Execute nothing from the repository: judge from --results, or predict from the diff and the code
    #[arg(long, conflicts_with = "install")]
    pub no_run_suite: bool,
    /// First install the project's dependencies, in the project's own way
    #[arg(long)]
    pub install: bool,
    /// Use only this runner: pytest, unittest, django, jest, vitest, playwright, mocha, node, cargo, nextest, go, rspec, maven, tofu or custom
    #[arg(long, value_name = "NAME", env = "REDRESS_RUNNER")]
    pub runner: Option<String>,
    /// The URL that the suite tests, handed to it as BASE_URL
    #[arg(long, value_name = "URL", env = "REDRESS_TARGET", hide_env_values = true)]
    pub target: Option<String>,
    /// What the change is meant to do, beyond its commit messages
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true)]
    pub intent: Vec<String>,
    #[command(flatten)]
    pub answers: answers::Flags,
    /// Stop after this long and report what is known [default: 10m]
    #[arg(long, value_name = "TIME", env = "REDRESS_BUDGET", value_parser = parse_duration)]
    pub budget: Option<Duration>,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Take no result from an earlier triage, and keep none
    #[arg(long)]
    pub no_cache: bool,
    /// Exit with 1 if a failure is in scope, or with `=all` if there is any
    #[arg(long, value_enum, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "in-scope")]
    pub gate: Option<Gate>,
    /// Post the verdicts as the one comment on the pull request
    #[arg(long)]
    pub post_comment: bool,
    /// Post them, and say at the terminal whether each is right
    #[arg(long)]
    pub submit: bool,
    /// Look into only this machine's share of the failures, for `redress merge`
    #[arg(long, value_name = "I/N", conflicts_with_all = ["post_comment", "submit"])]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub advisor: advisor::Flag,
    /// Show the change and the commands, and run nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub showing: Showing,
    /// Passed on to the runner
    #[arg(last = true, value_name = "RUNNER ARGS")]
    pub runner_arguments: Vec<String>,
}

#[derive(Args, Clone, Copy, Default)]
pub struct Jobs {
    /// Run up to N experiments at once, if the tests share nothing [default: the cores, up to 4]
    #[arg(long, short, value_name = "N", env = "REDRESS_JOBS", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub jobs: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Gate {
    InScope,
    All,
}

/// What is known before a job that looks at a change begins.
pub struct Prepared {
    pub repository: Repository,
    pub options: triage::Options,
    pub file: File,
    /// Where the pull request is, if one was asked for.
    pub address: Option<Result<Address>>,
}

pub fn prepare(folder: &Path, arguments: &Arguments) -> Result<Prepared> {
    let repository = Repository::discover(folder)?;
    let root = repository.root().to_owned();
    let (posts, number, event) =
        (arguments.post_comment || arguments.submit, arguments.pr.map(u64::from), Event::read());
    let (mut flags, mut words) =
        (arguments.clone(), event.words.filter(|_| number.is_none() || number == event.number));
    // Only the wish to post lets a checkout's origin name the forge.
    let (checkout, head) = (posts.then_some(root.as_path()), repository.head()?);
    let address =
        ((posts || number.is_some()) && !arguments.dry_run).then(|| Address::find(number, checkout, head));
    if let Some(Ok(address)) = address.as_ref().filter(|_| words.is_none()) {
        match address.pull_request() {
            Ok(it) => {
                (words, flags.against) =
                    (Some(it.words), flags.against.or(it.base.filter(|_| number.is_some())))
            }
            Err(why) => console::warn(&format!("the pull request's title and body could not be read: {why}")),
        }
    }
    if event.are_words_cut && words.is_some() && !arguments.dry_run {
        match Address::find(number, None, repository.head()?).and_then(|it| it.pull_request()) {
            Ok(it) => words = Some(it.words),
            Err(why) => console::warn(&format!(
                "GitLab cut the description short, and the rest could not be read: {why}"
            )),
        }
    }
    let (mut options, file) = options::triage(&flags, folder, &root)?;
    options.engine.intent.extend(words.map(|text| Statement { origin: "the pull request".to_owned(), text }));
    Ok(Prepared { repository, options, file, address })
}

pub fn run(folder: &Path, arguments: &Arguments) -> Result<CommandOutcome> {
    let Prepared { repository, mut options, file, address } = prepare(folder, arguments)?;
    // Review shares these options, and any of its runs may open a gate.
    options.engine.executor.remembers = !arguments.no_cache;
    let (root, posts) = (repository.root().to_owned(), arguments.post_comment || arguments.submit);
    if arguments.dry_run {
        let mut plan = triage::plan(repository, folder, &options)?;
        plan.preparations.extend(posts.then(|| "Would post the verdicts on the pull request.".to_owned()));
        return Ok(CommandOutcome::printing(formats::plan(&plan, arguments.showing.format)?));
    }
    let mut report = triage::run(repository, folder, &options)?;
    if let Some(Ok(address)) = &address {
        address.apply_replies(&mut report, Answers::new(&root, &arguments.answers))?;
    }
    let mut done = outcome(&report, formats::report(&report, &arguments.showing, &root)?, arguments.gate);
    // Predictions are all there is, but the job was to run the tests.
    if report.not_run.is_some() && !options.engine.is_untrusted {
        done.has_failed = false;
        done.errors = report.suites.iter().filter_map(|suite| suite.incomplete.clone()).collect();
        done.errors.extend(report.not_run.clone().filter(|_| done.errors.is_empty()));
    }
    // The result comes first, since a forge may be slow and a person must see what they are asked about.
    done.show()?;
    if arguments.showing.format == Format::Text && arguments.gate.is_none() && !arguments.submit {
        asking::settle(&mut report, &root)?;
    }
    let (mut name, mut comment) = (String::new(), None);
    match address.filter(|_| posts) {
        Some(Ok(address)) => {
            name = address.forge.repository().to_owned();
            comment = address.post(&report, file.comment.kind, arguments.submit)?.unwrap_or_default();
        }
        Some(Err(why)) => console::warn(&format!("the comment was not posted: {why}")),
        None => {}
    }
    if arguments.submit {
        feedback::submit(&report, &root, &name, comment.as_ref())?;
    }
    Ok(done)
}

/// How a triage ends, on one machine or merged from several.
pub fn outcome(report: &Report, output: String, gate: Option<Gate>) -> CommandOutcome {
    let has_failed =
        gate.is_some_and(|gate| report.findings.iter().any(|finding| finding.in_scope || gate == Gate::All));
    let outcome =
        CommandOutcome { warnings: report.warnings.clone(), has_failed, ..CommandOutcome::printing(output) };
    // No result is not a pass, with a gate or without.
    let looks_green = report.not_run.is_none() && report.findings.is_empty() && report.deferred.is_empty();
    if !has_failed && (gate.is_some() || looks_green || report.has_unreadable_input) {
        // Whoever asks about one suite, with no gate, has their answer.
        let matters = |it: &&Unproved| gate.is_some() || it.kind != Kind::SuiteLeftOut;
        return outcome.needing_proof(report.all_unproved().iter().filter(matters));
    }
    outcome
}

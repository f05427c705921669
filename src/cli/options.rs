//! Makes each job's options: flags, then the environment, then `redress.toml`, then defaults.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redress_core::change::Statement;
use redress_run::git::{BaseChoice, Repository};
use redress_run::tokens;

use crate::advisor::{self, Advisor};
use crate::clearance::Clearance;
use crate::engine;
use crate::environment::root_of;
use crate::input::read_text;
use crate::jobs::{audit, repair, safety, triage};
use crate::settings::{self, File, Safety};
use crate::verdicts::answers::Answers;
use crate::verdicts::rules;

/// Each has a copy of the tree, and a search seldom needs more guesses than this.
const USUAL_JOBS: usize = 4;
const REPAIR_BUDGET: Duration = Duration::from_secs(30 * 60);

/// The flags that every job which runs tests may have.
#[derive(Default)]
struct Flags<'f> {
    against: Option<&'f str>,
    runner: Option<&'f str>,
    target: Option<&'f str>,
    intent: &'f [String],
    budget: Option<Duration>,
    advisor: advisor::Flag,
    runner_arguments: &'f [String],
}

/// With the file that they came from.
pub fn triage(
    given: &super::triage::Arguments,
    folder: &Path,
    root: &Path,
) -> Result<(triage::Options, File)> {
    let base = |in_file| match given.pr {
        _ if given.unpushed => BaseChoice::Unpushed,
        Some(number) if given.against.is_none() => BaseChoice::PullRequest(number),
        _ => settings::base_choice(given.against.clone(), in_file),
    };
    let is_untrusted = given.no_run_suite || settings::is_running_forbidden();
    let file = if is_untrusted {
        // An untrusted change could rewrite the file, so the base's is read.
        let mut repository = Repository::discover(root)?;
        let _run_dir = repository.open_run_dir()?;
        repository.distrust()?;
        let commit = repository.find_base(&base(None), !given.dry_run)?.commit;
        commit.map(|commit| File::nearest_at(&repository, &commit, folder)).transpose()?.unwrap_or_default()
    } else {
        File::nearest(folder, root)?
    };
    let flags = Flags {
        against: given.against.as_deref(),
        runner: given.runner.as_deref(),
        target: given.target.as_deref(),
        intent: &given.intent,
        budget: given.budget,
        advisor: given.advisor.clone(),
        runner_arguments: &given.runner_arguments,
    };
    let (mut engine, advisor) = resolve(&flags, &file, root)?;
    engine.executor.tests.clone_from(&given.tests);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    engine.executor.jobs = given.jobs.jobs.map_or(cores.min(USUAL_JOBS), usize::from);
    let options = triage::Options {
        engine: engine::Options {
            base: base(file.triage.against.clone()),
            is_untrusted,
            starts_from_reports: !given.results.is_empty(),
            ..engine
        },
        results: given.results.clone(),
        history: given.history.clone(),
        installs: given.install && !is_untrusted,
        rules: rules::read(&file)?,
        answers: Answers::new(root, &given.answers),
        advisor,
        shard: given.shard,
    };
    Ok((options, file))
}

pub fn repair(given: &repair::Arguments, folder: &Path) -> Result<repair::Options> {
    let flags = Flags {
        against: given.against.as_deref(),
        runner: given.running.runner.as_deref(),
        target: given.running.target.as_deref(),
        intent: &given.intent,
        budget: given.running.budget.or(Some(REPAIR_BUDGET)),
        advisor: given.advisor.clone(),
        runner_arguments: &given.running.runner_arguments,
    };
    let file = file_for_running(folder)?;
    let (engine, advisor) = resolve(&flags, &file, root_of(folder))?;
    let answers = Answers::new(root_of(folder), &given.answers);
    Ok(repair::Options { engine, rules: rules::read(&file)?, answers, advisor })
}

/// `None` for an audit that only reads.
pub fn proof(given: &audit::Arguments, folder: &Path) -> Result<Option<audit::ProofOptions>> {
    if !given.proves() {
        return Ok(None);
    }
    let flags = Flags {
        against: Some("HEAD"),
        runner: given.runner.as_deref(),
        budget: given.budget,
        advisor: given.advisor.clone(),
        runner_arguments: &given.runner_arguments,
        ..Flags::default()
    };
    let (engine, advisor) = resolve(&flags, &file_for_running(folder)?, root_of(folder))?;
    Ok(Some(audit::ProofOptions { engine, advisor }))
}

pub fn safety_run(given: &safety::arguments::Run, folder: &Path) -> Result<engine::Options> {
    let flags = Flags {
        runner: given.runner.as_deref(),
        target: given.target.as_deref(),
        budget: Some(given.budget),
        runner_arguments: &given.runner_arguments,
        ..Flags::default()
    };
    let (mut engine, _) = resolve(&flags, &file_for_running(folder)?, root_of(folder))?;
    engine.executor.rules.policy.accepts_unguarded = given.selection_only;
    Ok(engine)
}

pub fn safety_observe(given: &safety::arguments::Observe, folder: &Path) -> Result<engine::Options> {
    let flags = Flags {
        runner: given.runner.as_deref(),
        target: given.target.as_deref(),
        budget: Some(given.budget),
        runner_arguments: &given.runner_arguments,
        ..Flags::default()
    };
    Ok(resolve(&flags, &file_for_running(folder)?, root_of(folder))?.0)
}

/// For a command that sends nothing unless the flag is given.
pub fn named_advisor(flag: &advisor::Flag, folder: &Path) -> Result<Option<Advisor>> {
    // An untrusted change could name an endpoint of its own there.
    let reads_file = flag.advisor.is_some() && !settings::is_running_forbidden();
    Advisor::chosen(flag, &if reads_file { File::nearest(folder, root_of(folder))? } else { File::default() })
}

/// For a job that is of no use unless it may run the tests.
fn file_for_running(folder: &Path) -> Result<File> {
    ensure!(
        !settings::is_running_forbidden(),
        "AI_RUN_SUITE=0 forbids running the repository's code, and this command has to"
    );
    File::nearest(folder, root_of(folder))
}

/// The advisor is always resolved, since its key must be kept from the tests.
fn resolve(flags: &Flags<'_>, file: &File, root: &Path) -> Result<(engine::Options, Option<Advisor>)> {
    let (advisor, safety) = (Advisor::chosen(&flags.advisor, file)?, Safety::of(file)?);
    tokens::settle(advisor.as_ref().and_then(Advisor::borrowed_key), &file.suite.tokens);
    let mut executor = file.executor_options()?;
    if !flags.runner_arguments.is_empty() {
        executor.arguments = flags.runner_arguments.to_vec();
    }
    executor.budget = flags.budget.unwrap_or(executor.budget);
    executor.target = safety.target(flags.target)?;
    executor.gate = Some(Rc::new(Clearance::new(root, safety.declared)));
    executor.rules = safety.rules;
    let engine = engine::Options {
        base: settings::base_choice(flags.against.map(str::to_owned), file.triage.against.clone()),
        runner: flags.runner.filter(|name| !name.is_empty()).map(str::to_owned).or(file.runner()),
        left_out: file
            .suite
            .leave_out
            .iter()
            .map(|it| file.path.with_file_name(it.trim_end_matches('/')))
            .collect(),
        intent: flags.intent.iter().map(|text| read_intent(text)).collect::<Result<_>>()?,
        executor,
        ..engine::Options::default()
    };
    Ok((engine, advisor))
}

fn read_intent(argument: &str) -> Result<Statement> {
    let text = match argument.strip_prefix('@') {
        Some(path) => read_text(Path::new(path)).context("cannot use --intent")?,
        None => argument.to_owned(),
    };
    Ok(Statement { origin: "--intent".to_owned(), text })
}

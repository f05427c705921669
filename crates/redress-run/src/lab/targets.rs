//! Decides what may be run, from where a suite points.

use redress_core::evidence::Suite;
use redress_core::pattern;
use redress_core::target::{self, Hosts, Target};

use super::Options;
use crate::guard::{Guard, Guarded, Mode};
use crate::runners::{Kind, Project, Request, Runner, Traits};
use crate::{Error, Result};

/// A suite's runner, once it is known where it points.
pub struct Aimed {
    pub traits: Traits,
    /// The first of its addresses that counts as production.
    pub production: Option<String>,
    pub cautions: Vec<String>,
}

/// Learns what the suite talks to. That may load its files, so it is done under the guard unless they are known to be harmless.
pub fn inspect(
    runner: &mut dyn Runner,
    project: &Project,
    options: &Options,
    request: &mut Request<'_>,
) -> Result<Aimed> {
    let is_production = |url: &&String| options.hosts.classify(url) == Target::Production;
    let is_elsewhere = options.target.as_ref().is_some_and(|url| !is_production(&url));
    let guard = Guard::install(project, &options.policy)?;
    request.guard = (!is_elsewhere).then(|| guard.start(Mode::Block, None)).transpose()?;
    let mut traits = runner.inspect(request)?;
    let has_blocked = request.guard.take().is_some() && guard.read_log().is_eventful();
    if traits.base_urls.is_empty() && options.target.is_none() {
        // The variable of a developer's shell aims a suite as well as any setting.
        let inherited = std::env::var(options.target_variable()).ok();
        traits.base_urls.extend(inherited.filter(|url| url.starts_with("http")));
    }
    if has_blocked && !traits.base_urls.iter().chain(&options.target).any(|url| is_production(&url)) {
        traits = runner.inspect(request)?;
    }
    if let Some(wanted) = &options.target
        && let Some(other) =
            traits.base_urls.iter().find(|url| target::authority(url) != target::authority(wanted))
    {
        return Err(Error::Refused(format!(
            "--target is handed over as {variable}, but the runner uses {}. Make its configuration read {variable}",
            target::authority(other).unwrap_or(other),
            variable = options.target_variable(),
        )));
    }
    let urls = || traits.base_urls.iter().chain(&options.target);
    let mut cautions: Vec<String> = urls().filter_map(|url| options.hosts.caution(url)).collect();
    cautions.dedup();
    Ok(Aimed { production: urls().find(is_production).cloned(), cautions, traits })
}

/// The runner, held to the tests that are cleared for production and with the guard on.
pub fn restrict(
    runner: Box<dyn Runner>,
    kind: &'static Kind,
    project: &Project,
    options: &Options,
    url: &str,
    request: &mut Request<'_>,
) -> Result<Guarded> {
    let guarded = Guarded::arm(runner, kind, project, &options.policy, Mode::Block, request)
        .and_then(|guarded| guarded.restrict(options.gate.as_deref()));
    guarded.map_err(|error| match error {
        Error::Refused(why) => Error::Refused(format!(
            "{} counts as production, and {why}",
            target::authority(url).unwrap_or(url)
        )),
        other => other,
    })
}

pub fn describe(suite: &mut Suite, traits: &Traits, options: &Options) {
    let urls = || traits.base_urls.iter().chain(&options.target);
    let deployed = urls().find(|url| options.hosts.classify(url) != Target::Local);
    let deployed = deployed
        .map(|url| format!("the tests drive {}, which is deployed", target::authority(url).unwrap_or(url)));
    suite.traces_lines = traits.traces_lines;
    suite.builds_dependencies = traits.compiles;
    suite.own_hosts = urls().filter_map(|url| target::authority(url)).map(str::to_owned).collect();
    suite.own_hosts.dedup();
    suite.allows_trial_edits =
        !options.forbids_trial_edits && deployed.is_none() && !has_remote_database(&options.hosts);
    suite.runs_other_code = deployed.or_else(|| traits.runs_other_code.clone());
}

fn has_remote_database(hosts: &Hosts) -> bool {
    let names_database =
        pattern!(r"^(PGHOST|(\w+_)?(DATABASE|DB|POSTGRES\w*|MYSQL|MONGO\w*|REDIS)_(URL|URI|HOST))$");
    std::env::vars_os().any(|(name, value)| {
        let value = value.to_string_lossy();
        let is_file = value.is_empty()
            || value.starts_with(['/', '.', ':'])
            || value.starts_with("sqlite")
            || value.contains(":///");
        names_database.is_match(&name.to_string_lossy())
            && !is_file
            && hosts.classify(&value) != Target::Local
    })
}

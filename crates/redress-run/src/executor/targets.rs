//! Decides what may be run, from where a suite points.

use std::sync::Arc;

use redress_core::evidence::Suite;
use redress_core::target::{self, Target};
use redress_core::traffic::Level;

use super::Options;
use crate::guard::{self, Guard, Guarded, Hooks, Terms};
use crate::runners::{Capabilities, Request, Runner, RunnerKind};
use crate::{Error, Result};

/// A suite's runner, once it is known where it points.
pub struct Inspection {
    pub capabilities: Capabilities,
    /// The first of its addresses that counts as production.
    pub production: Option<String>,
    pub cautions: Vec<String>,
}

/// Learns what the suite talks to. That may load its files, so it is done under the guard unless they are known to be harmless.
pub fn inspect(
    runner: &mut dyn Runner,
    kind: &RunnerKind,
    guard: &Guard,
    options: &Options,
    request: &mut Request<'_>,
) -> Result<Inspection> {
    let hosts = &options.rules.hosts;
    let is_production = |url: &&String| hosts.classify(url) == Target::Production;
    let is_elsewhere = options.target.as_ref().is_some_and(|url| !is_production(&url));
    let mut inspect_at = |level: Level| -> Result<(Capabilities, bool)> {
        // Only Playwright loads the project's code in order to answer.
        let has_something_to_stop = level == Level::Guarded || !hosts.production.is_empty();
        let hooks =
            if kind.drives_browser() && has_something_to_stop { Hooks::Loaded } else { Hooks::Absent };
        request.guard =
            Some(guard.start(Terms { level, root: request.root.to_owned(), hooks, ..Terms::default() })?);
        let capabilities = runner.inspect(request);
        request.guard = None;
        Ok((capabilities?, guard.take_log().is_eventful()))
    };
    let (mut capabilities, has_blocked) =
        inspect_at(if is_elsewhere { Level::Usual } else { Level::Guarded })?;
    if capabilities.base_urls.is_empty() && options.target.is_none() {
        // The variable of a developer's shell aims a suite as well as any setting.
        let inherited = std::env::var(options.target_variable()).ok();
        capabilities.base_urls.extend(inherited.filter(|url| url.starts_with("http")));
    }
    if has_blocked
        && !is_elsewhere
        && !capabilities.base_urls.iter().chain(&options.target).any(|url| is_production(&url))
    {
        let (again, _) = inspect_at(Level::Usual)?;
        let base_urls = if again.base_urls.is_empty() { capabilities.base_urls } else { again.base_urls };
        capabilities = Capabilities { base_urls, ..again };
    }
    if let Some(wanted) = &options.target
        && let Some(other) =
            capabilities.base_urls.iter().find(|url| target::authority(url) != target::authority(wanted))
    {
        return Err(Error::Refused(format!(
            "--target is handed over as {variable}, but the runner uses {}. Make its configuration read {variable}",
            target::authority(other).unwrap_or(other),
            variable = options.target_variable(),
        )));
    }
    let production = capabilities.base_urls.iter().chain(&options.target).find(is_production).cloned();
    let mut cautions = Vec::new();
    if let Some(url) = &production {
        cautions.extend(
            hosts.advice(url).map(|advice| format!("{} counts as production. {advice}.", host_of(url))),
        );
    } else if let Some(why) = guard::can_watch().err().filter(|_| !kind.takes_hooks()) {
        let blind = format!("redress cannot see where {} connects, as {why}", kind.name);
        if !hosts.production.is_empty() && !options.rules.policy.accepts_unguarded {
            return Err(Error::Refused(format!(
                "{blind}, so it cannot keep the tests from the hosts that are listed as production. Run it on Linux, \
                 or judge a report with --results"
            )));
        }
        cautions.push(format!("{blind}. Each rerun sends whatever the tests send."));
    }
    Ok(Inspection { production, cautions, capabilities })
}

fn host_of(url: &str) -> &str {
    target::authority(url).unwrap_or(url)
}

/// The runner, held to the tests that are cleared for production and with the guard on.
pub fn restrict(
    runner: Box<dyn Runner>,
    kind: &'static RunnerKind,
    guard: &Arc<Guard>,
    options: &Options,
    url: &str,
    request: &mut Request<'_>,
) -> Result<Guarded> {
    let guarded = Guarded::arm(runner, kind, Arc::clone(guard), Level::Guarded, request)
        .and_then(|guarded| guarded.restrict(options.gate.as_deref()));
    guarded.map_err(|error| match error {
        Error::Refused(why) => {
            let advice =
                options.rules.hosts.advice(url).map(|advice| format!(". {advice}")).unwrap_or_default();
            Error::Refused(format!("{} counts as production, and {why}{advice}", host_of(url)))
        }
        other => other,
    })
}

pub fn describe(suite: &mut Suite, capabilities: &Capabilities, options: &Options) {
    let urls = || capabilities.base_urls.iter().chain(&options.target);
    let deployed = urls().find(|url| options.rules.hosts.classify(url) != Target::Local);
    let deployed = deployed.map(|url| format!("the tests drive {}, which is deployed", host_of(url)));
    suite.traces_lines = capabilities.traces_lines;
    suite.builds_dependencies = capabilities.compiles;
    suite.own_hosts = urls().filter_map(|url| target::authority(url)).map(str::to_owned).collect();
    suite.own_hosts.dedup();
    suite.allows_trial_edits = !options.forbids_trial_edits && deployed.is_none();
    suite.runs_other_code = deployed.or_else(|| capabilities.runs_other_code.clone());
}

//! Decides what may be run, from where a suite points.

use redress_core::evidence::Suite;
use redress_core::pattern;
use redress_core::target::{self, Target};

use super::Options;
use crate::runners::Traits;
use crate::{Error, Result};

/// Hosts that the user has declared, each as `host` or `host:port`. They overrule the guess from a name.
#[derive(Clone, Debug, Default)]
pub struct Hosts {
    pub production: Vec<String>,
    pub testing: Vec<String>,
}

impl Hosts {
    fn classify(&self, url: &str) -> Target {
        let address = target::authority(url).unwrap_or(url);
        let host = pattern!(r":\d+$").replace(address, "");
        let is_in = |list: &[String]| {
            list.iter().any(|entry| entry.eq_ignore_ascii_case(address) || entry.eq_ignore_ascii_case(&host))
        };
        match target::classify(url) {
            _ if is_in(&self.production) => Target::Production,
            Target::Production if is_in(&self.testing) => Target::Staging,
            guessed => guessed,
        }
    }
}

pub fn refuse_production(urls: &[String], hosts: &Hosts) -> Result<()> {
    let Some(url) = urls.iter().find(|url| hosts.classify(url) == Target::Production) else { return Ok(()) };
    let host = target::authority(url).unwrap_or(url);
    Err(Error::Refused(format!(
        "the suite points at {host}, which counts as production, and triage reruns tests that may write. \
         Choose another with --target, or list the host under `[hosts] testing` in redress.toml"
    )))
}

pub fn apply(suite: &mut Suite, traits: &Traits, options: &Options) -> Result<()> {
    refuse_production(&traits.base_urls, &options.hosts)?;
    if let Some(wanted) = &options.target
        && let Some(other) =
            traits.base_urls.iter().find(|url| target::authority(url) != target::authority(wanted))
    {
        let other = target::authority(other).unwrap_or(other);
        return Err(Error::Refused(format!(
            "--target is handed over as BASE_URL, but {} uses {other}. Make its configuration read BASE_URL",
            suite.runner
        )));
    }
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
    Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declared_hosts_overrule_their_names() {
        let hosts =
            Hosts { production: vec!["127.0.0.1:8080".into()], testing: vec!["ci.shop.example".into()] };
        assert_eq!(hosts.classify("http://127.0.0.1:8080/a"), Target::Production);
        assert_eq!(hosts.classify("http://127.0.0.1:8081/a"), Target::Local);
        assert_eq!(hosts.classify("https://CI.shop.example:444"), Target::Staging);
    }
}

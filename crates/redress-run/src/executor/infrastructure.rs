//! Lets a suite provision real resources only when the settings say how they are removed again.

use std::path::Path;
use std::time::{Duration, Instant};

use redress_core::pattern;

use crate::platform::TeardownProcess;
use crate::{At, Error, Result, text_of};

const MANIFESTS: [&str; 7] = [
    "go.mod",
    "Gemfile",
    "package.json",
    "pyproject.toml",
    "requirements.txt",
    "requirements-dev.txt",
    "pom.xml",
];

/// What the user has declared.
#[derive(Clone, Debug)]
pub struct Infrastructure {
    /// A shell command that removes whatever a run made.
    pub teardown: String,
    /// A name that no other deployment has. `{run}` in it stands for this run.
    pub state: String,
    pub apply_time: Duration,
    pub teardown_time: Duration,
}

/// Why the suite in this folder is taken to provision, going by the libraries that it uses.
pub fn suspected(home: &Path) -> Option<String> {
    let libraries = pattern!(concat!(
        r"gruntwork-io/terratest|pulumi/pkg/v\d|pulumitest|kitchen-terraform|\btaskcat\b|\btftest\b",
        r"|pytest-terraform|@aws-cdk/integ-runner|terraform-plugin-testing"
    ));
    MANIFESTS
        .iter()
        .find_map(|name| Some(format!("{name} has {}", libraries.find(&text_of(home.join(name)))?.as_str())))
}

pub fn refusal(why: &str) -> Error {
    Error::Refused(format!(
        "the suite may provision real resources, as {why}. To allow that, declare `teardown`, `state`, `apply-time` and \
         `teardown-time` under [infrastructure] in redress.toml"
    ))
}

impl Infrastructure {
    /// The variables through which the suite and the teardown learn the state's name.
    pub fn variables(&self) -> Vec<(String, String)> {
        let run = format!("{:x}-{:x}", jiff::Timestamp::now().as_second(), std::process::id());
        ["REDRESS_STATE", "TF_VAR_redress_state"]
            .map(|name| (name.to_owned(), self.state.replace("{run}", &run)))
            .to_vec()
    }

    /// Until when a run that starts now may go on. `None` if it and its teardown would not both fit.
    pub fn window(&self, deadline: Instant) -> Option<Instant> {
        (deadline.saturating_duration_since(Instant::now()) >= self.apply_time + self.teardown_time)
            .then(|| deadline - self.teardown_time)
    }

    /// Runs `work`, then the teardown: also if `work` fails, is interrupted, or redress is killed.
    pub fn around<T>(
        &self,
        home: &Path,
        variables: &[(String, String)],
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let teardown = TeardownProcess::start(&self.teardown, home, variables)
            .at("start the teardown's process in", home)?;
        let outcome = work();
        if teardown.release(self.teardown_time) {
            return outcome;
        }
        let state = variables.iter().find(|(name, _)| name == "REDRESS_STATE").map_or("", |(_, state)| state);
        Err(Error::Teardown { command: self.teardown.clone(), state: state.to_owned() })
    }
}

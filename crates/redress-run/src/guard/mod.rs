//! The guard: code inside the test runner that stops, or records, every request that may write.
//!
//! It reads its policy from the JSON file `$REDRESS_GUARD`, and appends what it sees to a log.

mod files;
mod gate;
mod log;
mod runner;

use std::path::PathBuf;

pub use gate::{Admission, Candidate, Decision, Gate, Question};
pub use log::{Action, Sent};
use redress_core::endpoint::Endpoint;
pub(crate) use runner::Guarded;
use serde_json::json;

use crate::Result;
use crate::process::Job;
use crate::runners::Project;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Sign-ins and other requests that only read.
    pub allowed: Vec<Endpoint>,
    /// Writes, whatever `allowed` says.
    pub denied: Vec<Endpoint>,
    /// Telemetry: not sent, and no failure.
    pub dropped: Vec<Endpoint>,
    /// Patterns for the root fields of GraphQL mutations that only read.
    pub mutations: Vec<String>,
    /// A runner or browser that the guard cannot cover may run all the same.
    pub accepts_unguarded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Block,
    Observe,
}

/// The guard's files, in a suite's private folder.
pub(crate) struct Guard {
    project: Project,
    policy: Policy,
}

/// What a job needs in order to run under the guard.
#[derive(Clone)]
pub(crate) struct Loader(PathBuf);

impl Guard {
    pub fn install(project: &Project, policy: &Policy) -> Result<Self> {
        for (name, text) in files::FILES {
            project.install(&format!("guard/{name}"), text)?;
        }
        Ok(Self { project: project.clone(), policy: policy.clone() })
    }

    /// Sets the policy of the next job, and empties the log. With a canary, the guard first tries a write to that address.
    pub fn start(&self, mode: Mode, canary: Option<&str>) -> Result<Loader> {
        let policy = &self.policy;
        let denied: String =
            policy.denied.iter().map(|endpoint| format!("(?!(?:{})$)", endpoint.path)).collect();
        let rule = |it: &Endpoint| json!({ "method": it.method, "host": it.host, "path": format!("{denied}(?:{})", it.path) });
        let settings = json!({
            "mode": if mode == Mode::Block { "block" } else { "observe" },
            "log": self.project.install("guard/log.jsonl", "")?.to_string_lossy(),
            "root": self.project.checkout.to_string_lossy(),
            "allow": policy.allowed.iter().map(rule).collect::<Vec<_>>(),
            "drop": policy.dropped,
            "mutations": policy.mutations,
            "unguarded": if policy.accepts_unguarded { "accept" } else { "refuse" },
            "canary": canary,
        });
        self.project.install("guard/policy.json", &settings.to_string())?;
        Ok(Loader(self.project.work.join("guard")))
    }

    pub fn read_log(&self) -> log::Log {
        log::Log::read(&self.project.work.join("guard/log.jsonl"), &self.project.checkout)
    }
}

impl Loader {
    pub fn load_into(&self, job: Job) -> Job {
        job.env("REDRESS_GUARD", self.0.join("policy.json"))
            .preload(&self.0.join("node/guard.cjs"))
            .prepend("PYTHONPATH", [self.0.join("python")])
    }
}

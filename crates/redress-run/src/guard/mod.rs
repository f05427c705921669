//! The guard: what holds a run to the hosts and files that it may write to.
//!
//! The system shows it every connection and write of any process (`calls`). Hooks inside Node and Python show it the
//! requests on those connections (`hooks`). Neither decides anything: the `warden` does.

mod borrowed;
mod calls;
mod files;
mod gate;
mod hooks;
mod log;
mod own_entries;
mod runner;
mod unseen;
mod warden;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use borrowed::Borrowed;
pub use gate::{Admission, Candidate, Decision, Gate, Question};
pub(crate) use log::{Log, attribute};
pub(crate) use own_entries::new_in_tmp;
use redress_confine::{Files, Write};
pub use redress_confine::{can_seal, can_watch};
use redress_core::target::Hosts;
use redress_core::traffic::{Level, Policy};
pub(crate) use runner::{Guarded, enforce};
use warden::Warden;

pub(crate) use crate::confinement::{Hooks, Loader, Terms};
use crate::process::{Confinement, Finished, Job};
use crate::runners::Project;
pub use crate::sent::{Action, Sent};
use crate::{At, Error, Result};

/// What any program expects to be able to write.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", SHARED_MEMORY];
const SHARED_MEMORY: &str = "/dev/shm";
const TMP: &str = "/tmp";

/// What the user has declared.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub hosts: Hosts,
    pub policy: Policy,
    /// Files, folders and sockets whose content may be lost.
    pub disposable_paths: Vec<PathBuf>,
}

/// One suite's.
pub(crate) struct Guard {
    project: Project,
    warden: Arc<Warden>,
    line: OnceLock<hooks::HookSocket>,
}

impl Guard {
    pub fn new(project: &Project, rules: &Rules) -> Self {
        let own = vec![project.work.clone(), temporary_folder(project)];
        let warden = Arc::new(Warden::new(rules.clone(), own));
        Self { project: project.clone(), warden, line: OnceLock::new() }
    }

    pub fn rules(&self) -> &Rules {
        &self.warden.rules
    }

    /// Sets the terms of the next jobs, and empties the log.
    pub fn start(&self, terms: Terms) -> Result<Loader> {
        let (work, is_sealed) = (&self.project.work, terms.level == Level::Sealed);
        let files = match &terms.linked {
            _ if is_sealed => {
                let shared = DEVICES.into_iter().chain(terms.adds_to_tmp.then_some(TMP)).map(PathBuf::from);
                Files::Sealed(self.warden.writable(&terms).cloned().chain(shared).collect())
            }
            Some(linked) if !linked.is_empty() || terms.is_fresh => Files::Watched,
            _ => Files::Unwatched,
        };
        // With nothing declared, the user's own run is left exactly as it is.
        let is_free = terms.level == Level::Usual
            && files == Files::Unwatched
            && self.rules().hosts.production.is_empty();
        let confinement = (is_sealed || !is_free && can_watch().is_ok())
            .then(|| Confinement { overseer: self.warden.clone(), files });
        let hooks = (terms.hooks == Hooks::Loaded).then(|| self.line()).transpose()?;
        let temporary = (is_sealed || terms.is_fresh).then(|| temporary_folder(&self.project));
        temporary.iter().filter(|_| terms.is_fresh).for_each(|folder| drop(std::fs::remove_dir_all(folder)));
        temporary.iter().try_for_each(|folder| std::fs::create_dir_all(folder).at("create", folder))?;
        self.warden.begin(terms.clone(), hooks.clone());
        Ok(Loader { terms, confinement, hooks: hooks.map(|socket| (work.join("guard"), socket)), temporary })
    }

    fn line(&self) -> Result<PathBuf> {
        if let Some(line) = self.line.get() {
            return Ok(line.socket.clone());
        }
        for (name, text) in files::FILES {
            self.project.install(&format!("guard/{name}"), text)?;
        }
        let line = hooks::HookSocket::open(&self.project.work, Arc::clone(&self.warden))?;
        Ok(self.line.get_or_init(|| line).socket.clone())
    }

    /// Whether the jobs since the start have turned to a server that they did not start.
    pub fn has_met_others(&self) -> bool {
        self.warden.state().has_met_others
    }

    /// The same, by a port or a socket's file.
    pub fn has_used_servers(&self) -> bool {
        self.warden.state().has_used_servers
    }

    /// Whether a job has taken a port or shared memory by name, which a second copy of it could not.
    pub fn has_fixed_address(&self) -> bool {
        self.warden.servers.has_fixed_address() || self.warden.state().has_named_memory
    }

    /// Removes what the jobs since the start have added to `/tmp`.
    pub fn tidy(&self) {
        self.warden.state().own_entries.remove();
    }

    pub fn take_borrowed(&self) -> Borrowed {
        std::mem::take(&mut self.warden.state().borrowed)
    }

    pub fn take_log(&self) -> Log {
        std::mem::take(&mut self.warden.state().log)
    }

    pub fn take_refused_writes(&self) -> Vec<Write> {
        std::mem::take(&mut self.warden.state().refused_writes)
    }
}

/// That of sealed and fresh runs. Its name is short, since tests make sockets in it and a socket's path is limited.
fn temporary_folder(project: &Project) -> PathBuf {
    project.work.with_file_name("t")
}

/// Runs an install, which must reach its registries, and keeps it from the hosts that are listed as production.
pub(crate) fn run_install(job: Job, rules: &Rules) -> Result<Finished> {
    let policy = Policy { accepts_unguarded: true, ..rules.policy.clone() };
    let warden = Arc::new(Warden::new(Rules { policy, ..rules.clone() }, Vec::new()));
    let is_watched = !rules.hosts.production.is_empty() && can_watch().is_ok();
    let confinement = is_watched.then(|| Confinement { overseer: warden.clone(), files: Files::Unwatched });
    let finished = job.confined(confinement).run()?;
    let blocked = warden.state().log.sent.first().map(Sent::explain);
    blocked.map_or(Ok(finished), |why| Err(Error::Refused(format!("during the install, {why}"))))
}

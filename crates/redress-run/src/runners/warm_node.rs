//! A process that has loaded Jest or Vitest, and runs it again for each guess of a search.
//!
//! Node cannot fork, so a run may meet what an earlier one left. So each new way to fail is confirmed in a fresh process, as the planner does with a pass.

use std::collections::BTreeSet;

use redress_core::outcome::{Outcome, Unit};
use redress_core::paths;
use redress_core::signature::signature;
use redress_core::traffic::Level;

use super::launch::Launch;
use super::warm::Server;
use super::{Attempt, Project, Request, events, node};
use crate::Result;
use crate::process::{Ending, Job, find_program};

const SERVER: (&str, &str) = ("warm-server.cjs", include_str!("../../embedded/node/warm-server.cjs"));
const CLIENT: (&str, &str) = ("warm-client.cjs", include_str!("../../embedded/node/warm-client.cjs"));

#[derive(Default)]
pub(super) struct WarmNode {
    server: Option<Server>,
    /// If the server is sealed, whether it may add to `/tmp`.
    seal: Option<bool>,
    /// The signatures of failures that a fresh process has given too.
    genuine: BTreeSet<String>,
    is_unfit: bool,
}

impl WarmNode {
    /// `job` adds the runner's options to a way of starting it.
    pub fn run(
        &mut self,
        (runner, usual): (&str, &Launch),
        project: &Project,
        request: &mut Request<'_>,
        job: impl Fn(&Launch, &Request<'_>) -> Job,
    ) -> Result<Attempt> {
        let Some(client) = self.client(runner, usual, project, request) else {
            return Ok(events::run(job(usual, request), project, request)?.0);
        };
        let warm = events::run(job(&client, request), project, request)?.0;
        self.server = self.server.take().filter(|it| warm.is_whole && it.socket.exists());
        let failures =
            |it: &Attempt| BTreeSet::from_iter(it.reports.iter().flat_map(|it| &it.failure).map(signature));
        let has_run =
            warm.reports.iter().any(|it| it.handle.unit == Unit::Test && it.outcome != Outcome::Skipped);
        let has_hung = warm.finished.ending == Ending::Stuck;
        if has_hung
            || has_run
                && failures(&warm)
                    .iter()
                    .all(|it| request.known_failures.contains(it) || self.genuine.contains(it))
        {
            return Ok(warm);
        }
        let fresh = events::run(job(usual, request), project, request)?.0;
        self.is_unfit = (fresh.is_whole, failures(&fresh)) != (warm.is_whole, failures(&warm));
        self.genuine.extend(failures(&fresh));
        Ok(fresh)
    }

    fn client(
        &mut self,
        runner: &str,
        usual: &Launch,
        project: &Project,
        request: &Request<'_>,
    ) -> Option<Launch> {
        let guard = request.guard.as_ref()?;
        // A transformer may keep its settings for as long as it lives.
        let changes_settings =
            request.changed.iter().any(|it| paths::configures_tests(it) && !paths::is_manifest(it));
        let is_usual = project.command.is_none() && usual.program.ends_with(format!(".bin/{runner}"));
        (request.is_guess && is_usual && !(self.is_unfit || changes_settings || guard.has_hooks()))
            .then_some(())?;
        let seal = (guard.terms.level == Level::Sealed).then_some(guard.terms.adds_to_tmp);
        if std::mem::replace(&mut self.seal, seal) != seal {
            self.server = None;
        }
        let socket = project.work.join("warm");
        let with = |(name, text): (&str, &str), words: &[&str]| {
            let script = project.install(name, text).ok()?.to_str()?.to_owned();
            let arguments = [script].into_iter().chain(words.iter().map(|it| (*it).to_owned())).collect();
            Some(Launch { program: find_program("node")?, arguments, ..usual.clone() })
        };
        if self.server.is_none() {
            std::fs::remove_file(&socket).ok();
            let process =
                node::job(&with(SERVER, &[runner, socket.to_str()?])?, project, request).start().ok()?;
            self.server = Some(Server { process, socket: socket.clone() });
        }
        self.is_unfit = !self.server.as_mut()?.wait_until_ready();
        let words =
            Vec::from_iter([socket.to_str()?].into_iter().chain(usual.arguments.iter().map(String::as_str)));
        with(CLIENT, &words).filter(|_| !self.is_unfit)
    }
}

//! A process that has loaded Jest or Vitest, and runs it again for each guess of a search.
//!
//! Node cannot fork, so a run may meet what an earlier one left. A guess that passes is confirmed in a process of its own.

use redress_core::paths;
use redress_core::traffic::Level;

use super::launch::Launch;
use super::warm::Server;
use super::{Attempt, Project, Request, events, node};
use crate::Result;
use crate::process::{Job, find_program};

const SERVER: (&str, &str) = ("warm-server.cjs", include_str!("../../embedded/node/warm-server.cjs"));
const CLIENT: (&str, &str) = ("warm-client.cjs", include_str!("../../embedded/node/warm-client.cjs"));

#[derive(Default)]
pub(super) struct WarmNode {
    server: Option<Server>,
    /// If the server is sealed, whether it may add to `/tmp`.
    seal: Option<bool>,
    has_served: bool,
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
        if let Some(client) = self.client(runner, usual, project, request) {
            let attempt = events::run(job(&client, request), project, request)?.0;
            self.has_served |= attempt.is_whole;
            self.server = self.server.take().filter(|it| attempt.is_whole && it.socket.exists());
            if attempt.is_whole || self.has_served || !attempt.running.is_empty() {
                return Ok(attempt);
            }
            self.is_unfit = true;
        }
        Ok(events::run(job(usual, request), project, request)?.0)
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

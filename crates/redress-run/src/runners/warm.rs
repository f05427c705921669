//! A process that has imported pytest, and forks for each run. That import is most of a short run.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use redress_core::traffic::Level;

use super::launch::Launch;
use super::{Project, Request};
use crate::process::{Job, Running};

pub const CLIENT: &str = "warm_client.py";
const LONGEST_START: Duration = Duration::from_secs(5);

/// Forks of one server share what a process draws once, such as its hash seed.
#[derive(Default)]
pub struct Warm {
    /// For the runs that may share their luck.
    shared: Option<Server>,
    /// For the latest run that must have its own.
    single: Option<Server>,
    /// It warms up meanwhile, for the next.
    spare: Option<Server>,
    /// Whether the servers are sealed, may add to `/tmp`, and have the guard's hooks. A fork inherits all that.
    terms: Option<[bool; 3]>,
    /// Gives the shared seed, which outlasts a change of terms.
    luck: RandomState,
    started: usize,
    /// No server can stand for a fresh pytest here.
    is_unfit: bool,
}

struct Server {
    process: Running,
    socket: PathBuf,
}

impl Warm {
    /// What stands for `usual`, if this run can be a fork. `job` gives a server a run's surroundings.
    pub fn launch(
        &mut self,
        usual: &Launch,
        project: &Project,
        request: &Request<'_>,
        job: impl Fn(&Launch) -> Job,
    ) -> Option<Launch> {
        let is_plain = project.command.is_none()
            && request.root != project.checkout
            && request.surroundings.variations().is_empty();
        let rest = usual
            .arguments
            .strip_prefix(&["-m", "pytest"].map(str::to_owned))
            .filter(|_| is_plain && !self.is_unfit)?;
        let terms = request
            .guard
            .as_ref()
            .map(|it| [it.terms.level == Level::Sealed, it.terms.adds_to_tmp, it.has_hooks()]);
        if std::mem::replace(&mut self.terms, terms) != terms {
            (self.shared, self.single, self.spare) = (None, None, None);
        }
        let with = |words: &[&str], rest: &[String]| Launch {
            arguments: words.iter().map(|word| (*word).to_owned()).chain(rest.to_vec()).collect(),
            ..usual.clone()
        };
        let mut start = |is_shared: bool| {
            self.started += 1;
            let socket = project.work.join(format!("warm-{}", self.started));
            let job = job(&with(&["-m", "redress_warm", socket.to_str()?], &[]));
            let seed = (self.luck.hash_one(()) as u32).max(1).to_string();
            let is_ours = is_shared && job.variable("PYTHONHASHSEED").is_none();
            let process =
                if is_ours { job.env("PYTHONHASHSEED", seed).env("REDRESS_IS_SEEDED", "1") } else { job }
                    .start()
                    .ok()?;
            Some(Server { process, socket })
        };
        let server = if request.shares_luck {
            self.shared = self.shared.take().or_else(|| start(true));
            self.shared.as_mut()?
        } else {
            self.single = self.spare.take().or_else(|| start(false));
            self.single.as_mut()?
        };
        self.is_unfit = !server.wait_until_ready();
        if self.is_unfit {
            return None;
        } else if !request.shares_luck {
            self.spare = start(false);
        }
        let client = project.work.join(CLIENT);
        Some(with(&["-I", "-S", client.to_str()?, usual.program.to_str()?, server.socket.to_str()?], rest))
    }

    /// After a fork hung, since it may have left its group and hold up its server.
    pub fn stop(&mut self) {
        (self.shared, self.single) = (None, None);
    }
}

impl Server {
    /// One that is unfit ends without listening.
    fn wait_until_ready(&mut self) -> bool {
        let asked = Instant::now();
        while !self.socket.exists() && !self.process.has_ended() && asked.elapsed() < LONGEST_START {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.socket.exists()
    }
}

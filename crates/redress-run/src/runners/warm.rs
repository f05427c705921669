//! A process that has imported pytest, and forks for each run. That import is most of a short run.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use redress_core::traffic::Level;

use super::launch::Launch;
use super::{Project, Request};
use crate::process::{Job, Running};

pub const CLIENT: &str = "warm_client.py";
const LONGEST_START: Duration = Duration::from_secs(5);

/// Gives the shared seed, which is the same under any terms and in any lane.
static LUCK: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Forks of one server share what a process draws once, such as its hash seed.
#[derive(Default)]
pub struct Warm {
    /// For the runs that may share their luck.
    shared: Option<Server>,
    /// For the latest run that must have its own.
    single: Option<Server>,
    /// It warms up meanwhile, for the next.
    spare: Option<Server>,
    /// If the servers are sealed, whether they may add to `/tmp`. And whether they have an empty temporary folder. A fork inherits both.
    terms: (Option<bool>, bool),
    /// Every server was started where the guard's hooks can be imported. A fork may do without them.
    can_hook: bool,
    singles: usize,
    started: usize,
    /// No server can stand for a fresh pytest here.
    is_unfit: bool,
}

pub(super) struct Server {
    pub process: Running,
    pub socket: PathBuf,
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
        let guard = request.guard.as_ref();
        let seal = guard.filter(|it| it.terms.level == Level::Sealed).map(|it| it.terms.adds_to_tmp);
        let has_hooks = guard.is_some_and(|it| it.has_hooks());
        let terms = (seal, guard.is_some_and(|it| it.terms.is_fresh));
        if std::mem::replace(&mut self.terms, terms) != terms || has_hooks && !self.can_hook {
            (self.shared, self.single, self.spare, self.can_hook) = (None, None, None, true);
        }
        let with = |words: &[&str], rest: &[String]| Launch {
            arguments: words.iter().map(|word| (*word).to_owned()).chain(rest.to_vec()).collect(),
            ..usual.clone()
        };
        let mut start = |is_shared: bool| {
            self.started += 1;
            self.can_hook &= has_hooks;
            let socket = project.work.join(format!("warm-{}", self.started));
            let job = job(&with(&["-m", "redress_warm", socket.to_str()?], &[]));
            let seed = (LUCK.hash_one(()) as u32).max(1).to_string();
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
        }
        // Every search has one rerun, and a test that has had two gets more.
        self.singles += usize::from(!request.shares_luck);
        let is_rerun_due = self.singles > 1 && !request.shares_luck
            || self.singles == 0 && seal.is_none() && !request.failing.is_empty();
        if is_rerun_due && self.spare.is_none() {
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
    pub fn wait_until_ready(&mut self) -> bool {
        let asked = Instant::now();
        while !self.socket.exists() && !self.process.has_ended() && asked.elapsed() < LONGEST_START {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.socket.exists()
    }
}

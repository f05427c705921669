//! Confinement on Linux. Both seccomp and Landlock bind a single thread, so one is made for each start.

mod calls;
mod notifications;
mod processes;
mod servers;

use std::io;
use std::os::unix::process::CommandExt;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use notifications::Listener;
pub use processes::{hide_environment, lineage, program};
pub use servers::Servers;

use crate::{Answer, Connection, Files, Overseer, Write};

const REAPING_PAUSE: Duration = Duration::from_millis(50);

/// The error says why no process can be watched here.
pub fn can_watch() -> Result<(), String> {
    #[derive(Default)]
    struct Witness(Servers, AtomicBool);
    impl Overseer for Witness {
        fn servers(&self) -> &Servers {
            &self.0
        }
        fn write(&self, _: &Write) -> Answer {
            self.1.store(true, Ordering::Relaxed);
            Answer::Allow
        }
        fn connect(&self, _: &Connection) -> Answer {
            Answer::Deny
        }
    }
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    let try_it = || {
        let witness = Arc::new(Witness::default());
        let mut command = Command::new("/bin/sh");
        command.args(["-c", ": >/dev/null"]).env_clear();
        match spawn(&mut command, &Files::Watched, witness.clone()).and_then(|mut child| child.wait()) {
            Ok(status) if status.success() && witness.1.load(Ordering::Relaxed) => Ok(()),
            Ok(_) => Err("this system lets no process read its children's memory".to_owned()),
            Err(error) => Err(format!("that needs the seccomp notifications of Linux 5.8: {error}")),
        }
    };
    OUTCOME.get_or_init(try_it).clone()
}

/// The error says why no process can be sealed here.
pub fn can_seal() -> Result<(), String> {
    can_watch()?;
    seal(&[]).map(drop).map_err(|_| "that needs Linux 5.19 with Landlock switched on".to_owned())
}

/// The child leads a process group of its own.
pub fn spawn(command: &mut Command, files: &Files, overseer: Arc<dyn Overseer>) -> io::Result<Child> {
    let filter = calls::filter(*files != Files::Unwatched).map_err(io::Error::other)?;
    processes::adopt_orphans();
    command.process_group(0);
    let (hand_over, handed) = mpsc::channel();
    thread::Builder::new()
        .spawn(move || handed.recv().map(|listener| oversee(&listener, overseer.as_ref())))?;
    let start = move || {
        if let Files::Sealed(writable) = files {
            seal(writable).and_then(RulesetCreated::restrict_self).map_err(io::Error::other)?;
        }
        hand_over.send(Listener::install(&filter)?).map_err(io::Error::other)?;
        command.spawn()
    };
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, start)?.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

/// Returns when the last watched process has ended.
fn oversee(listener: &Listener, overseer: &dyn Overseer) {
    while let Ok(notice) = listener.next(REAPING_PAUSE) {
        if let Some(notice) = notice {
            listener.answer(&notice, calls::errno(&notice, overseer));
        }
        processes::reap_orphans();
    }
    processes::reap_orphans();
}

fn seal(writable: &[PathBuf]) -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        // Before its second version, Landlock lets no file move to another folder.
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(ABI::V3))?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(writable, AccessFs::from_write(ABI::V3)))
}

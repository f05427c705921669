//! What `/proc` tells of a watched process, and the orphans that watching brings.

use std::fs;
use std::path::Path;

use nix::sys::prctl;
use nix::sys::wait::{Id, WaitPidFlag, waitid, waitpid};
use nix::unistd::{getpgid, getsid};

/// A thread's process, then its parent, and so on.
pub fn lineage(thread: u32) -> Vec<u32> {
    let field = |id: u32, name: &str| {
        let status = fs::read(format!("/proc/{id}/status")).ok()?;
        String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
    };
    std::iter::successors(field(thread, "Tgid:"), |id| field(*id, "PPid:").filter(|parent| *parent > 1))
        .collect()
}

/// The name by which a thread's program was started.
pub fn program(thread: u32) -> Option<String> {
    let words = fs::read(format!("/proc/{thread}/cmdline")).ok()?;
    let words = String::from_utf8_lossy(&words);
    // Some programs rewrite their arguments as one string.
    let first = words.split('\0').next()?.split(" -").next()?;
    Some(Path::new(first).file_name()?.to_string_lossy().into_owned())
}

/// Keeps the user's other processes, children included, from reading this one's variables and memory.
pub fn hide_environment() {
    prctl::set_dumpable(false).ok();
}

/// Many systems let a process read only its descendants' memory, so a daemon must stay one.
pub(super) fn adopt_orphans() {
    prctl::set_child_subreaper(true).ok();
}

/// A child of our own leads a group in our session, and whoever started it waits for it.
pub(super) fn reap_orphans() {
    let peek = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    while let Some(ended) = waitid(Id::All, peek).ok().and_then(|status| status.pid()) {
        let is_orphan = matches!(
            (getpgid(Some(ended)), getsid(Some(ended))),
            (Ok(group), Ok(session)) if group != ended || Ok(session) != getsid(None)
        );
        if !is_orphan || waitpid(ended, Some(WaitPidFlag::WNOHANG)).is_err() {
            return;
        }
    }
}

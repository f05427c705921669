//! Windows, where redress reads code and reports, and starts git, but runs no tests.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use uds_windows::{UnixListener, UnixStream};

/// Nothing here would stop a run's processes, or keep a scratch tree's links from the user's files.
pub const WHY_NO_TESTS: Option<&str> =
    Some("redress runs no tests on Windows. Use WSL, or judge reports with --results");

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

fn unsupported<T>() -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn flag_on_stop(flag: &Arc<AtomicBool>) -> io::Result<()> {
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(flag)).map(drop)
}

pub fn replace_process(command: &mut Command) -> io::Error {
    command.status().map_or_else(|error| error, |status| std::process::exit(status.code().unwrap_or(1)))
}

pub fn lead_own_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub fn ask_group_to_stop(_leader: u32) {}

pub fn kill_group(leader: u32) {
    Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output().ok();
}

pub fn kill_marked(_variable: &str) {}

pub enum Watchdog {}

impl Watchdog {
    pub fn start(_leader: u32) -> io::Result<Self> {
        unsupported()
    }
}

pub enum TeardownProcess {}

impl TeardownProcess {
    pub fn start(_command: &str, _folder: &Path, _variables: &[(String, String)]) -> io::Result<Self> {
        unsupported()
    }

    pub fn release(self, _timeout: Duration) -> bool {
        match self {}
    }
}

pub fn symlink(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let is_folder = link.as_ref().with_file_name("").join(&original).is_dir();
    if is_folder {
        std::os::windows::fs::symlink_dir(original, link)
    } else {
        std::os::windows::fs::symlink_file(original, link)
    }
}

pub fn signal_name(_status: ExitStatus) -> Option<&'static str> {
    None
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() || path.with_extension("exe").is_file()
}

pub fn write_program(_path: &Path, _script: &str) -> io::Result<()> {
    unsupported()
}

/// A new folder has the rights of the one that it is in, and the temporary one is the user's own.
pub fn make_private(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn name_from_bytes(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub fn name_as_bytes(name: &OsStr) -> &[u8] {
    name.as_encoded_bytes()
}

pub fn usual_permissions() -> Option<std::fs::Permissions> {
    None
}

//! Linux and macOS.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
pub use std::os::unix::fs::symlink;
pub use std::os::unix::net::{UnixListener, UnixStream};

pub const WHY_NO_TESTS: Option<&str> = None;

pub fn flag_on_stop(flag: &Arc<AtomicBool>) -> io::Result<()> {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        signal_hook::flag::register(signal as i32, Arc::clone(flag))?;
    }
    Ok(())
}

/// Returns only if the command could not take this process's place.
pub fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}

pub fn lead_own_group(command: &mut Command) {
    command.process_group(0);
}

/// SIGINT, because on SIGTERM Playwright orphans its web server.
pub fn ask_group_to_stop(leader: u32) {
    killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGINT).ok();
}

pub fn kill_group(leader: u32) {
    killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL).ok();
}

/// Kills descendants that left the group. They are known by a variable that they inherited.
pub fn kill_marked(variable: &str) {
    for id in marked_processes(&format!("{variable}=")) {
        kill(Pid::from_raw(id), Signal::SIGKILL).ok();
    }
}

#[cfg(target_os = "linux")]
fn marked_processes(mark: &str) -> Vec<i32> {
    let is_marked = |id: &i32| {
        let variables = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|variable| variable.starts_with(mark.as_bytes()))
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_marked).collect()
}

#[cfg(not(target_os = "linux"))]
fn marked_processes(mark: &str) -> Vec<i32> {
    let listing = Command::new("ps").args(["-axEww", "-o", "pid=,command="]).output();
    let listing =
        String::from_utf8_lossy(&listing.map(|output| output.stdout).unwrap_or_default()).into_owned();
    let marked = listing.lines().filter(|line| line.contains(mark));
    marked.filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect()
}

/// Stops a process group if redress dies without the chance to, as by `kill -9`.
pub struct Watchdog(Child);

impl Watchdog {
    pub fn start(leader: u32) -> io::Result<Self> {
        // The pipe closes when redress dies; a line on it means that all went well.
        let script = r#"read -r _ || { kill -s INT -- "-$1" && sleep 3 && kill -s KILL -- "-$1"; }"#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script, "redress-watchdog", &leader.to_string()]).process_group(0);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(mut pipe) = self.0.stdin.take() {
            pipe.write_all(b"\n").ok();
        }
        self.0.wait().ok();
    }
}

/// Runs a command when it is released, or when redress dies. Ctrl-C does not reach it.
pub struct TeardownProcess(Child);

impl TeardownProcess {
    pub fn start(command: &str, folder: &Path, variables: &[(String, String)]) -> io::Result<Self> {
        // If redress died, the watchdog needs its three seconds to stop the run first.
        let script = r#"trap '' HUP; read -r _ || sleep 4; exec /bin/sh -c "$1" </dev/null"#;
        let mut shell = Command::new("/bin/sh");
        for name in crate::tokens::withheld() {
            shell.env_remove(name);
        }
        shell
            .args(["-c", script, "redress-teardown", command])
            .current_dir(folder)
            .envs(variables.iter().cloned())
            .process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    /// Whether the command succeeded in time.
    pub fn release(mut self, timeout: Duration) -> bool {
        self.0.stdin.take().into_iter().for_each(|mut pipe| drop(pipe.write_all(b"\n")));
        let started = Instant::now();
        while started.elapsed() < timeout {
            match self.0.try_wait() {
                Ok(None) => std::thread::sleep(Duration::from_millis(10)),
                ended => return ended.is_ok_and(|status| status.is_some_and(|status| status.success())),
            }
        }
        ask_group_to_stop(self.0.id());
        std::thread::sleep(Duration::from_secs(3));
        kill_group(self.0.id());
        self.0.wait().ok();
        false
    }
}

pub fn signal_name(status: ExitStatus) -> Option<&'static str> {
    Signal::try_from(status.signal()?).ok().map(Signal::as_str)
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub fn write_program(path: &Path, script: &str) -> io::Result<()> {
    std::fs::write(path, script)?;
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))
}

pub fn make_private(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o700))
}

pub fn name_from_bytes(bytes: &[u8]) -> OsString {
    OsString::from_vec(bytes.to_vec())
}

pub fn name_as_bytes(name: &OsStr) -> &[u8] {
    name.as_bytes()
}

/// Those of any new file, before the user's mask.
pub fn usual_permissions() -> Option<std::fs::Permissions> {
    Some(PermissionsExt::from_mode(0o666))
}

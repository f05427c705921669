//! Starts every child process: in its own group, with no terminal, a deadline and bounded output.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use redress_confine::{Files, Overseer};
use redress_core::text::{clip_middle, plain};

use crate::{At, Error, Result, interrupt, platform, tokens};

/// Past twice this much output, the middle is dropped.
const KEPT_BYTES: u64 = 32 << 20;
const GRACE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);
const SLOW_QUERY: Duration = Duration::from_millis(50);

#[derive(Clone, Default)]
pub struct Job {
    program: OsString,
    arguments: Vec<OsString>,
    folder: PathBuf,
    variables: Vec<(OsString, Option<OsString>)>,
    input: Vec<u8>,
    timeout: Duration,
    is_query: bool,
    errors_file: Option<PathBuf>,
    confinement: Option<Confinement>,
}

/// Who is asked before a job connects or writes.
#[derive(Clone)]
pub(crate) struct Confinement {
    pub overseer: Arc<dyn Overseer>,
    pub files: Files,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    /// Stopped at its deadline.
    OutOfTime,
    /// Stopped because the watcher found it stuck.
    Stuck,
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    /// Standard output, and standard error too unless the job is a query.
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
    /// Some of the output was dropped.
    pub is_flooded: bool,
}

impl Job {
    pub fn new(program: impl AsRef<OsStr>, folder: &Path, timeout: Duration) -> Self {
        Self {
            program: program.as_ref().to_owned(),
            folder: folder.to_owned(),
            variables: tokens::withheld().map(|name| (name.into(), None)).collect(),
            timeout,
            ..Self::default()
        }
    }

    /// For the few programs that act for redress, and need these of its tokens.
    pub fn with_tokens(mut self, names: &[&str]) -> Self {
        self.variables.retain(|(name, value)| value.is_some() || !names.iter().any(|wanted| name == wanted));
        self
    }

    pub(crate) fn confined(self, confinement: Option<Confinement>) -> Self {
        Self { confinement, ..self }
    }

    /// A tool that answers on standard output, which is kept whole and apart from its errors.
    pub fn query(self) -> Self {
        Self { is_query: true, ..self }
    }

    /// A query's standard error goes to this file, where it can be followed.
    pub fn errors_to(self, file: &Path) -> Self {
        Self { errors_file: Some(file.to_owned()), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn input(self, input: Vec<u8>) -> Self {
        Self { input, ..self }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.as_ref().to_owned(), Some(value.as_ref().to_owned())));
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.variables.push((name.into(), None));
        self
    }

    /// Puts these folders in front of a search path such as `PATH`.
    pub fn prepend(self, name: &str, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let before = self.variable(name);
        match std::env::join_paths(folders.into_iter().chain(before.iter().flat_map(std::env::split_paths))) {
            Ok(joined) => self.env(name, joined),
            Err(_) => self,
        }
    }

    /// Makes each Node process load this script before any other. Next.js joins the values of options without `=`.
    pub fn preload(self, script: &Path) -> Self {
        self.add_options(
            "NODE_OPTIONS",
            &format!("--require={}", serde_json::json!(script.to_string_lossy())),
        )
    }

    /// Puts options in front of those that a variable holds.
    pub fn add_options(self, name: &str, options: &str) -> Self {
        let before = self.variable(name).unwrap_or_default();
        self.env(name, format!("{options} {}", before.display()).trim_end())
    }

    pub(crate) fn variable(&self, name: &str) -> Option<OsString> {
        let set = self.variables.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.clone());
        set.unwrap_or_else(|| std::env::var_os(name)).filter(|value| !value.is_empty())
    }

    pub fn run(&self) -> Result<Finished> {
        self.watch(&mut |_| false)
    }

    /// Runs the job. `is_stuck` is asked now and then, and is told how many bytes it has printed.
    pub fn watch(&self, is_stuck: &mut dyn FnMut(u64) -> bool) -> Result<Finished> {
        let temporary = self.output_folder();
        let appendable = || appendable(&temporary);
        let errors = self
            .errors_file
            .as_ref()
            .map_or_else(appendable, |file| File::options().read(true).append(true).open(file));
        let (output, errors) = (appendable().at("write in", &temporary)?, errors.at("write in", &temporary)?);
        let mut running = self.spawn(&output, &errors)?;

        let (started, mut dropped) = (Instant::now(), 0);
        let ending = loop {
            if let Some(status) = running.child.try_wait().at("wait for", Path::new(&self.program))? {
                break Ending::Exited(status);
            }
            interrupt::check()?;
            // Most queries end sooner than a watchdog would start.
            if started.elapsed() > SLOW_QUERY {
                running.guard();
            }
            let length = output.metadata().map_or(0, |file| file.len());
            if started.elapsed() > self.timeout {
                break Ending::OutOfTime;
            } else if is_stuck(dropped + length) {
                break Ending::Stuck;
            } else if length > 2 * KEPT_BYTES && !self.is_query {
                output.set_len(KEPT_BYTES).ok();
                dropped += length - KEPT_BYTES;
            }
            std::thread::sleep((started.elapsed() / 20).clamp(Duration::from_micros(200), LONGEST_PAUSE));
        };
        drop(running);
        // On a full disk a job's output is lost without a word, and what is left of it would mislead.
        appendable().and_then(|mut probe| probe.write_all(b".")).at("write in", &temporary)?;
        let limit = if self.is_query { u64::MAX } else { 2 * KEPT_BYTES };
        let is_flooded = dropped > 0 || output.metadata().is_ok_and(|file| file.len() > limit);
        let read = |file| contents(file, limit).at("read output in", &temporary);
        Ok(Finished { ending, output: read(output)?, errors: read(errors)?, is_flooded })
    }

    /// Starts a helper that runs beside other jobs, with no deadline but the end of its handle.
    pub fn start(&self) -> Result<Running> {
        let unread = appendable(&self.output_folder()).at("write in", &self.output_folder())?;
        self.spawn(&unread, &unread)
    }

    /// A sealed job must be able to open its output again, as `/dev/stderr`.
    fn output_folder(&self) -> PathBuf {
        match self.confinement.as_ref().map(|it| &it.files) {
            Some(Files::Sealed(writable)) if !writable.is_empty() => writable[0].clone(),
            _ => std::env::temp_dir(),
        }
    }

    fn spawn(&self, output: &File, errors: &File) -> Result<Running> {
        static JOBS: AtomicUsize = AtomicUsize::new(0);
        interrupt::check()?;
        let mark = format!("REDRESS_JOB_{}_{}", std::process::id(), JOBS.fetch_add(1, Ordering::Relaxed));
        let mut command = self.command(output, errors).at("write in", &std::env::temp_dir())?;
        let program = self.program.to_string_lossy().into_owned();
        command.env(&mark, "1");
        let child = match &self.confinement {
            Some(it) => redress_confine::spawn(&mut command, &it.files, Arc::clone(&it.overseer)),
            None => command.spawn(),
        };
        let child = child.map_err(|cause| Error::Spawn { program, cause })?;
        let mut running = Running { child, mark: (!self.is_query).then_some(mark), watchdog: None };
        if !self.is_query {
            running.guard();
        }
        Ok(running)
    }

    fn command(&self, output: &File, errors: &File) -> std::io::Result<Command> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.folder).env("PWD", &self.folder);
        command.stdout(output.try_clone()?).stderr(if self.is_query { errors } else { output }.try_clone()?);
        command.stdin(Stdio::null());
        if !self.input.is_empty() {
            let mut input = tempfile::tempfile()?;
            input.write_all(&self.input)?;
            input.rewind()?;
            command.stdin(input);
        }
        // Inside a git hook these name the user's repository, and a test's own git commands would write to it.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"] {
            command.env_remove(name);
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        platform::lead_own_group(&mut command);
        Ok(command)
    }
}

/// However the job ends, nothing of it is left running.
pub struct Running {
    child: Child,
    mark: Option<String>,
    watchdog: Option<platform::Watchdog>,
}

impl Running {
    fn guard(&mut self) {
        self.watchdog = self.watchdog.take().or_else(|| platform::Watchdog::start(self.child.id()).ok());
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let asked = Instant::now();
        platform::ask_group_to_stop(self.child.id());
        while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(1));
        }
        platform::kill_group(self.child.id());
        self.child.wait().ok();
        if let Some(mark) = &self.mark {
            platform::kill_marked(mark);
        }
    }
}

/// A nameless file whose writers append, so that it can be shortened under them.
fn appendable(folder: &Path) -> std::io::Result<File> {
    Ok(tempfile::Builder::new().append(true).tempfile_in(folder)?.into_file())
}

fn contents(mut file: File, limit: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }

    /// The last lines that it printed, for an error message. They are whole, so that they can be redacted.
    pub fn last_words(&self) -> String {
        let bytes = if self.errors.is_empty() { &self.output } else { &self.errors };
        let start = bytes.len().saturating_sub(1 << 16);
        let text = plain(&String::from_utf8_lossy(&bytes[start..]));
        let is_telling = |line: &&str| !line.trim().is_empty() && line.len() < 1000;
        let lines: Vec<&str> = text.lines().skip(usize::from(start > 0)).filter(is_telling).collect();
        clip_middle(&lines[lines.len().saturating_sub(25)..].join("\n"), 1 << 15)
    }

    /// How it ended, to follow the program's name.
    pub fn describe(&self) -> String {
        match self.ending {
            Ending::OutOfTime => "ran out of time".to_owned(),
            Ending::Stuck => "hung".to_owned(),
            Ending::Exited(status) => match (platform::signal_name(status), status.code()) {
                (Some(signal), _) => format!("was killed by {signal}"),
                (None, code) => format!("exited with status {}", code.unwrap_or(-1)),
            },
        }
    }
}

/// The program that this name would start.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| platform::is_executable(path))
}

/// One shell word on one line, whatever the text holds.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@%+,".contains(c)) {
        word.to_owned()
    } else if word.contains(char::is_control) {
        let escape = |byte: u8| match byte {
            b' '..=b'~' if !b"'\\".contains(&byte) => char::from(byte).to_string(),
            _ => format!("\\x{byte:02x}"),
        };
        format!("$'{}'", word.bytes().map(escape).collect::<String>())
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shell(script: &str, timeout: Duration) -> Finished {
        Job::new("/bin/sh", Path::new("/"), timeout).args(["-c", script]).run().unwrap()
    }

    #[test]
    fn a_job_that_ignores_the_signal_is_killed_with_its_children() {
        let finished = shell("trap '' INT; sleep 600 & echo $!; wait", Duration::from_millis(500));
        assert_eq!(finished.ending, Ending::OutOfTime);
        let state = shell(
            &format!(
                "sleep 0.2; {{ cut -d' ' -f3 /proc/{0}/stat || ps -o stat= -p {0}; }} 2>/dev/null",
                finished.text().trim()
            ),
            Duration::from_secs(60),
        );
        assert!(matches!(state.text().trim().chars().next(), None | Some('Z')), "{}", state.text());
    }

    #[test]
    fn a_flood_of_output_is_bounded() {
        let finished = shell("echo first; head -c 1000000000 /dev/zero", Duration::from_secs(120));
        assert!(finished.succeeded() && finished.is_flooded);
        assert!(finished.output.starts_with(b"first") && finished.output.len() as u64 <= 2 * KEPT_BYTES);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, ..crate::seeded() })]

        #[test]
        #[ignore = "needs bash: run tools/test"]
        fn a_shell_reads_back_any_quoted_word(word in "([ -~]|[\n\t\x1bé›]){0,12}") {
            let job = Job::new("bash", Path::new("/"), Duration::from_secs(60));
            let echoed = job.args(["-c", &format!("printf %s {}", quote(&word))]).run().unwrap();
            prop_assert_eq!(echoed.text(), word);
        }
    }
}

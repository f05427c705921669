//! Reads a repository through the user's own git, without touching its index or branches.

mod base;
mod history;
mod past;
mod remote;
mod snapshot;
mod view;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use base::{Base, BaseChoice};
pub use history::Commit;
use redress_core::outcome::Location;
pub use snapshot::Snapshot;

use crate::process::Job;
use crate::run_dir::RunDir;
use crate::{At, Error, Result, platform};

const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug)]
pub struct Repository {
    root: PathBuf,
    /// A copy of the index, since git refreshes the one that it reads.
    index: Option<PathBuf>,
    /// Patterns for untracked files that are no part of the change.
    excluded: Vec<String>,
    /// Git settings that turn off the user's filters.
    overrides: Vec<String>,
}

impl Repository {
    /// The repository that holds this folder.
    pub fn discover(folder: &Path) -> Result<Self> {
        let here = Self::at(folder.to_owned());
        match here.bytes(here.job(["rev-parse", "--show-toplevel"]), "rev-parse") {
            Ok(root) => {
                let root =
                    PathBuf::from(platform::name_from_bytes(root.strip_suffix(b"\n").unwrap_or(&root)));
                Ok(Self::at(root.canonicalize().at("find", &root)?))
            }
            Err(Error::Git { message, .. }) if message.contains("not a git repository") => {
                Err(Error::Refused(format!(
                    "{} is not in a git repository. Run redress inside the project's checkout",
                    folder.display()
                )))
            }
            Err(error) => Err(error),
        }
    }

    fn at(root: PathBuf) -> Self {
        Self { root, index: None, excluded: Vec::new(), overrides: Vec::new() }
    }

    /// Leaves an untracked file, folder or pattern out of the change, such as a report that CI has put there.
    pub fn exclude(&mut self, path: &Path) {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let inside = crate::files::within(&self.root, &real).filter(|inside| !inside.is_empty());
        // A folder may hold sources too, so only what could be a report is left out of it.
        let endings: &[&str] = if real.is_dir() {
            &["/**/*.xml", "/**/*.json*", "/**/*.trx", "/**/*.tap", "/**/*.gz", "/**/*.zip", "/**/*.txt"]
        } else {
            &[""]
        };
        self.excluded.extend(
            inside
                .iter()
                .flat_map(|inside| endings.iter().map(move |ending| format!("--exclude=/{inside}{ending}"))),
        );
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The git directory that all its worktrees share.
    pub fn common_folder(&self) -> Result<PathBuf> {
        Ok(self.root.join(self.text(&["rev-parse", "--git-common-dir"])?))
    }

    /// Opens the run's temporary folder, and keeps the copy of the index there.
    pub fn open_run_dir(&mut self) -> Result<RunDir> {
        let run_dir = RunDir::open()?;
        self.shield_index(&run_dir.folder("git")?)?;
        Ok(run_dir)
    }

    /// From now on, git works on a copy of the index, kept in this folder.
    pub fn shield_index(&mut self, folder: &Path) -> Result<()> {
        let real = self.root.join(self.text(&["rev-parse", "--git-path", "index"])?);
        let copy = folder.join("index");
        if let Ok(modified) = real.metadata().and_then(|file| file.modified()) {
            std::fs::copy(&real, &copy).at("copy", &real)?;
            // Git rereads files that are as new as the index; a later date would hide such edits.
            std::fs::File::open(&copy).and_then(|file| file.set_modified(modified)).at("date", &copy)?;
        }
        self.index = Some(copy);
        Ok(())
    }

    /// From now on, git starts no filter. One may be a script of the repository, and `.gitattributes` can call any.
    pub fn distrust(&mut self) -> Result<()> {
        let keys = self.answer(&[
            "config",
            "--name-only",
            "--get-regexp",
            r"^filter\..*\.(clean|smudge|process|required)$",
        ])?;
        self.overrides = keys.unwrap_or_default().lines().map(|key| format!("{key}=")).collect();
        Ok(())
    }

    pub fn head(&self) -> Result<Option<String>> {
        self.commit("HEAD")
    }

    pub fn origin_url(&self) -> Result<Option<String>> {
        self.answer(&["remote", "get-url", "origin"])
    }

    /// `None` if the commit has no such file.
    pub fn file_at(&self, commit: &str, path: &Path) -> Option<Vec<u8>> {
        self.bytes(self.job(["cat-file", "blob", &format!("{commit}:{}", path.display())]), "cat-file").ok()
    }

    /// Committed files that hold any of these values.
    pub fn files_holding(&self, values: &[&str]) -> Vec<String> {
        let search = self.job(["grep", "-lzIFw", "-f", "-"]).input(values.join("\n").into_bytes());
        let found =
            if values.is_empty() { Vec::new() } else { self.bytes(search, "grep").unwrap_or_default() };
        names(&found).map(|path| path.to_string_lossy().into_owned()).collect()
    }

    /// The lines of the working tree that hold this as a word, in any case.
    pub fn lines_holding(&self, word: &str) -> Vec<(Location, String)> {
        let options =
            ["grep", "-nzIFwi", "--untracked", "--no-column", "--no-color", "--no-recurse-submodules", "-e"];
        let found = self.bytes(self.job(options).args([word]), "grep").unwrap_or_default();
        let place = |line: &str| {
            let mut fields = line.splitn(3, '\0');
            let (path, line) = (fields.next()?.to_owned(), fields.next()?.parse().ok()?);
            Some((Location { path, line }, fields.next()?.to_owned()))
        };
        String::from_utf8_lossy(&found).lines().filter_map(place).collect()
    }

    /// Those of these lines that the last commit holds somewhere. An edit that is not committed does not count.
    pub fn committed_among(&self, values: &[&str]) -> HashSet<String> {
        let plain = ["--no-line-number", "--no-column", "--no-color", "--no-recurse-submodules"];
        let search = self.job(["grep", "-ohIF"]).args(plain).args(["-f", "-", "HEAD", "--"]);
        let search = search.env("GIT_NO_LAZY_FETCH", "1").input(values.join("\n").into_bytes());
        let found = self.bytes(search, "grep").unwrap_or_default();
        let found = String::from_utf8_lossy(&found);
        let longest: HashSet<&str> = found.lines().collect();
        let is_found = |value: &&&str| longest.iter().any(|line| line.contains(**value));
        values.iter().filter(is_found).map(|value| (*value).to_owned()).collect()
    }

    fn job(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Job {
        let job = Job::new("git", &self.root, TIMEOUT)
            .query()
            .args(["--no-optional-locks", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false"])
            .args(["-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "log.showSignature=false"])
            // Even a copy of the index sets off hooks.
            .args(["-c", "core.hooksPath=/dev/null"])
            .args(self.overrides.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .env("LC_ALL", "C")
            .env("GIT_TERMINAL_PROMPT", "0")
            // A credential helper may need them for a fetch, also one that a partial clone makes unasked.
            .with_tokens(&crate::tokens::OF_FORGES);
        match &self.index {
            Some(index) => job.env("GIT_INDEX_FILE", index),
            None => job,
        }
    }

    fn bytes(&self, job: Job, command: &str) -> Result<Vec<u8>> {
        let finished = job.run()?;
        if finished.succeeded() {
            return Ok(finished.output);
        }
        let said = finished.last_words();
        let message = if said.is_empty() { format!("it {}", finished.describe()) } else { said };
        Err(Error::Git { command: command.to_owned(), message })
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        let output = self.bytes(self.job(arguments), &arguments.join(" "))?;
        Ok(String::from_utf8_lossy(&output).trim_end().to_owned())
    }

    /// The answer to a question that git may rightly have none for.
    fn answer(&self, arguments: &[&str]) -> Result<Option<String>> {
        match self.text(arguments) {
            Ok(text) => Ok(Some(text)),
            Err(Error::Git { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(names(&self.bytes(self.job(arguments), arguments[0])?).collect())
    }
}

fn names(output: &[u8]) -> impl Iterator<Item = PathBuf> {
    let names = output.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| platform::name_from_bytes(name.strip_suffix(b"/").unwrap_or(name)).into())
}

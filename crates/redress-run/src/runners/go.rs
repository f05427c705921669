//! `go test`, read from its `-json` events.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use redress_core::outcome::{Outcome, Unit};
use redress_core::reports::Record;
use redress_core::{pattern, roles};

use super::launch::Launch;
use super::reported::{self, without_parents};
use super::{Attempt, Capabilities, Claim, Handle, Project, RawResult, Request, Runner, RunnerKind, node};
use crate::process::Job;
use crate::{Result, text_of};

pub const KIND: RunnerKind = RunnerKind {
    name: "go",
    words: &["go", "test"],
    claims: |folder| if folder.has("go.mod") { Claim::Configured } else { Claim::None },
    open,
};

/// Options that would write into the tree or hide results.
const UNWANTED: [&str; 4] = ["-json", "-failfast", "-coverprofile=", "-coverpkg="];
const REPLACED_IN_SELECTIONS: [&str; 5] = ["-run=", "-shuffle=", "-count=", "-cover", "-covermode="];

struct Go {
    project: Project,
    launch: Launch,
    module: String,
    /// The file and line of each test function, by package and name.
    functions: BTreeMap<(String, String), (String, usize)>,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let usual = Launch::on_path("go", &["test"]);
    let mut launch = Launch::choose(&project, usual, "`go` is not on PATH. Install Go")?.without(&UNWANTED);
    let manifest = text_of(project.home().join("go.mod"));
    let module = pattern!(r#"(?m)^module\s+"?([^\s"]+)"#)
        .captures(&manifest)
        .map(|found| found[1].to_owned())
        .unwrap_or_default();
    let is_package = |word: &String| names_package(word, &project, &module);
    if project.arguments.iter().any(is_package) {
        // The user's packages replace the recipe's.
        launch.arguments.retain(|word| !is_package(word) || project.arguments.contains(word));
    } else if !launch.arguments.iter().any(is_package) {
        launch = launch.leading_with(["./...".to_owned()]);
    }
    let mut functions = BTreeMap::new();
    for path in project.files.ending_in(roles::GO_TEST_ENDING) {
        let Some(folder) =
            Path::new(path).parent().and_then(|folder| folder.strip_prefix(&project.folder).ok())
        else {
            continue;
        };
        let package = format!("{module}/{}", folder.display()).trim_end_matches('/').to_owned();
        for (text, line) in text_of(project.checkout.join(path)).lines().zip(1..) {
            let name = pattern!(r"^func ((?:Test|Example|Fuzz)\w*)\(").captures(text);
            functions
                .extend(name.map(|name| ((package.clone(), name[1].to_owned()), (path.to_owned(), line))));
        }
    }
    Ok(Box::new(Go { project, launch, module, functions }))
}

/// Go's flags and the tests' own may have any values, so a package is known by what it leads to.
fn names_package(word: &str, project: &Project, module: &str) -> bool {
    let is_source = |it: std::fs::DirEntry| it.path().extension().is_some_and(|ending| ending == "go");
    let has_sources = || project.home().join(word).read_dir().is_ok_and(|all| all.flatten().any(is_source));
    let is_import_path = !module.is_empty() && Path::new(word).starts_with(module);
    !word.starts_with('-')
        && (word.ends_with("...") || is_import_path || word.starts_with('.') && has_sources())
}

impl Go {
    /// The command for these tests, or with none for the suite.
    fn selection(&self, tests: &[&Handle]) -> Launch {
        if tests.is_empty() {
            return self.launch.clone();
        }
        let packages: BTreeSet<String> = tests.iter().map(|test| self.folder_of(&test.key)).collect();
        // `-run` is split at slashes, and each part is matched against one level of the name.
        let exactly =
            |test: &&Handle| format!("^{}$", node::escape(&test.titles.concat()).replace('/', "$/^"));
        let pattern = format!("-run={}", tests.iter().map(exactly).collect::<Vec<_>>().join("|"));
        let can_filter =
            tests.iter().all(|test| test.unit == Unit::Test) && pattern.len() < node::MAX_PATTERN_BYTES;
        let mut launch = self.launch.clone().without(&REPLACED_IN_SELECTIONS);
        launch.arguments.retain(|word| !names_package(word, &self.project, &self.module));
        launch.leading_with(can_filter.then_some(pattern).into_iter().chain(packages))
    }

    fn folder_of(&self, package: &str) -> String {
        package.strip_prefix(&self.module).map_or(package.to_owned(), |inside| format!(".{inside}"))
    }

    fn handle(&self, record: &Record) -> Handle {
        let function = record.name.split('/').next().unwrap_or_default().to_owned();
        let folder = self.project.folder.join(self.folder_of(&record.group).trim_start_matches(['.', '/']));
        let handle = reported::handle(record, &self.project.files, &folder.to_string_lossy());
        match self.functions.get(&(record.group.clone(), function)) {
            Some((path, line)) => Handle { path: path.clone(), line: Some(*line), ..handle },
            None => handle,
        }
    }
}

impl Runner for Go {
    fn inspect(&mut self, request: &mut Request<'_>) -> Result<Capabilities> {
        let question = Job::new("go", &self.project.home(), request.timeout).query().args(["env", "GOCACHE"]);
        let cache = question.env("GOTOOLCHAIN", "local").run().ok().map(|it| PathBuf::from(it.text().trim()));
        Ok(Capabilities {
            compiles: true,
            build_caches: cache.into_iter().filter(|it| it.is_absolute()).collect(),
            ..Capabilities::default()
        })
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let launch = self.selection(request.tests.as_deref().unwrap_or_default());
        // Go's own limit names the test that hangs. It is for a whole package, so the whole run counts as one wait.
        let limit = format!("-timeout={}ms", request.patience.as_millis());
        let launch = match request.is_ordered && request.tests.is_some() {
            true => launch
                .without(&["-p=", "-parallel="])
                .leading_with(["-p=1", "-parallel=1"].map(str::to_owned)),
            false => launch,
        };
        let launch = launch.leading_with(["-json".to_owned(), "-count=1".to_owned(), limit]);
        let job = launch.job(&self.project, request).env("GOPROXY", "off");
        let started = Instant::now();
        request.patience = request.timeout;
        let mut written = reported::run_and_read_output(&job, request, |fault, finished| {
            let text = finished.text();
            let said: Vec<&str> = text.lines().filter(|line| !line.starts_with('{')).take(25).collect();
            let (ending, said) = (finished.describe(), said.join("\n"));
            format!("it {ending}, and its output cannot be read, as {fault}.\nIt said:\n{said}")
        })?;
        if request.root == self.project.checkout && written.finished.text().contains("GOPROXY=off") {
            return Err(self.project.missing("a module", "go"));
        }
        without_parents(&mut written.records, |id| request.failing.iter().any(|test| test.id == id));
        let says = |record: &Record, start| record.problem().is_some_and(|it| it.message.starts_with(start));
        let panicked =
            written.records.iter().find(|it| says(it, "panic:") || says(it, "fatal error:") || it.is_outside);
        let stopped =
            panicked.map(|record| format!("{} kept the rest of its package from running", record.id));
        let has_hung = written.records.iter().any(|record| says(record, "panic: test timed out"));
        written.longest_wait = if has_hung { Default::default() } else { started.elapsed() / 2 };
        let mut attempt = written.into_attempt(&self.project.files, request, |record| self.handle(record));
        // A package that exits as it starts, or has lost its build tag, reports nothing.
        let declaring = self.functions.values().filter(|_| request.tests.is_none());
        let files: BTreeSet<&str> = declaring.map(|(path, _)| path.as_str()).collect();
        attempt
            .reports
            .extend(files.into_iter().map(|path| RawResult::new(Handle::file(path), Outcome::Passed, None)));
        attempt.is_whole &= stopped.is_none() && !attempt.finished.is_flooded;
        attempt.cut_short = attempt.cut_short.or(stopped);
        Ok(attempt)
    }

    fn locate(&self, record: &Record, _found: Handle) -> Option<Handle> {
        let handle = Handle {
            id: if record.is_outside {
                record.group.clone()
            } else {
                format!("{}.{}", record.group, record.name)
            },
            ..self.handle(record)
        };
        Path::new(&record.group).starts_with(&self.module).then_some(handle)
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        self.selection(tests).line([])
    }
}

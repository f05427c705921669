//! `go test`, read from its `-json` events.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use redress_core::outcome::Unit;
use redress_core::reports::Record;
use redress_core::{pattern, roles};

use super::launch::Launch;
use super::reported::{self, without_parents};
use super::{Attempt, Capabilities, Claim, Handle, Project, Request, Runner, RunnerKind, node};
use crate::process::Job;
use crate::{Result, text_of};

pub const KIND: RunnerKind = RunnerKind {
    name: "go",
    words: &["go", "test"],
    claims: |folder| if folder.has("go.mod") { Claim::Configured } else { Claim::None },
    open,
};

/// Options that would write into the tree, hide results or repeat them.
const UNWANTED: [&str; 9] = [
    "-json",
    "-v",
    "-failfast",
    "-count=",
    "-timeout=",
    "-coverprofile=",
    "-covermode=",
    "-coverpkg=",
    "-cover",
];
const OPTIONS_WITH_VALUES: [&str; 9] =
    ["-tags", "-run", "-skip", "-p", "-parallel", "-ldflags", "-gcflags", "-mod", "-cpu"];

struct Go {
    project: Project,
    launch: Launch,
    packages: Vec<String>,
    module: String,
    /// The file and line of each test function, by package and name.
    functions: BTreeMap<(String, String), (String, usize)>,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let usual = Launch::on_path("go", &["test"]);
    let mut launch = Launch::choose(&project, usual, "`go` is not on PATH. Install Go")?.without(&UNWANTED);
    let mut packages = launch.take_operands(&OPTIONS_WITH_VALUES);
    if packages.is_empty()
        || packages.len() > 1
            && project.arguments.contains(&packages[packages.len() - 1])
            && packages[0] == "./..."
    {
        packages = packages.pop().map_or(vec!["./...".to_owned()], |last| vec![last]);
    }
    let manifest = text_of(project.home().join("go.mod"));
    let module = pattern!(r#"(?m)^module\s+"?([^\s"]+)"#)
        .captures(&manifest)
        .map(|found| found[1].to_owned())
        .unwrap_or_default();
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
    Ok(Box::new(Go { project, launch, packages, module, functions }))
}

impl Go {
    /// The command's start, and what selects these tests, or with none the suite.
    fn selection(&self, tests: &[&Handle]) -> (Launch, Vec<String>) {
        if tests.is_empty() {
            return (self.launch.clone(), self.packages.clone());
        }
        let packages: BTreeSet<String> = tests.iter().map(|test| self.folder_of(&test.key)).collect();
        // `-run` is split at slashes, and each part is matched against one level of the name.
        let exactly =
            |test: &&Handle| format!("^{}$", node::escape(&test.titles.concat()).replace('/', "$/^"));
        let pattern = format!("-run={}", tests.iter().map(exactly).collect::<Vec<_>>().join("|"));
        let can_filter =
            tests.iter().all(|test| test.unit == Unit::Test) && pattern.len() < node::MAX_PATTERN_BYTES;
        (
            self.launch.clone().without(&["-run=", "-shuffle="]),
            can_filter.then_some(pattern).into_iter().chain(packages).collect(),
        )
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
        let (launch, rest) = self.selection(request.tests.as_deref().unwrap_or_default());
        // Go's own limit names the test that hangs. It is for a whole package, so the whole run counts as one wait.
        let limit = format!("-timeout={}ms", request.patience.as_millis());
        let job = launch
            .job(&self.project, request)
            .args(["-json", "-count=1", &limit])
            .args(rest)
            .env("GOPROXY", "off");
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
        let (launch, rest) = self.selection(tests);
        launch.line(rest)
    }
}

//! unittest and Django's `manage.py test`, driven through a hook that Python loads as it starts.

use std::path::{Path, PathBuf};

use redress_core::outcome::Unit;
use redress_core::reports::Record;
use redress_core::{paths, pattern};

use super::detect::Folder;
use super::launch::Launch;
use super::{
    Attempt, Capabilities, Claim, Handle, Probe, Project, Request, Runner, RunnerKind, events, python,
};
use crate::process::Job;
use crate::{Error, Result, text_of};

pub const KIND: RunnerKind =
    RunnerKind { name: "unittest", words: &["unittest"], claims, open: |project| open(project, KIND.name) };

pub const DJANGO: RunnerKind = RunnerKind {
    name: "django",
    words: &["manage.py", "test"],
    claims: |folder| {
        let is_a_template = folder.path.to_string_lossy().contains("template");
        let can_start = if python::has_django_settings(folder.root) {
            folder.is_root()
        } else {
            folder.has("manage.py") && !is_a_template
        };
        let is_its_own = can_start && python::is_django(folder) && !python::prefers_pytest(folder);
        if is_its_own && folder.holds(pattern!(r"^test.*\.py$")) { Claim::Configured } else { Claim::None }
    },
    open: |project| open(project, DJANGO.name),
};

const FILES: [(&str, &str); 2] = [
    ("plugin/redress_unittest.py", include_str!("../../embedded/python/redress_unittest.py")),
    ("plugin/redress_django.py", include_str!("../../embedded/python/redress_django.py")),
];
/// Options that would wait for a person or hide results.
const UNWANTED: [&str; 6] = ["-f", "--failfast", "--pdb", "--parallel=", "--noinput", "--no-input"];
const OPTIONS_WITH_VALUES: [&str; 13] = [
    "-v",
    "--verbosity",
    "--settings",
    "--configuration",
    "--pythonpath",
    "--testrunner",
    "--tag",
    "--exclude-tag",
    "-p",
    "--pattern",
    "-t",
    "--top-level-directory",
    "--durations",
];

struct Unittest {
    project: Project,
    launch: Launch,
    name: &'static str,
    environment: Option<PathBuf>,
}

fn is_test_file(path: &str, root: &Path) -> bool {
    pattern!(r"^(test.*|.*_tests?)\.py$").is_match(paths::file_name(path))
        && python::has_cases(&text_of(root.join(path)))
}

fn claims(folder: &Folder<'_>) -> Claim {
    let is_project = python::is_project(folder);
    let may_start_here = is_project || folder.is_root() || folder.has("requirements.txt");
    let has_tests = || folder.below().any(|file| is_test_file(&file.to_string_lossy(), folder.root));
    match may_start_here && has_tests() && !python::is_django(folder) && !python::prefers_pytest(folder) {
        true if is_project => Claim::Configured,
        true => Claim::Hint,
        false => Claim::None,
    }
}

fn open(project: Project, name: &'static str) -> Result<Box<dyn Runner>> {
    let launch = Launch::configured(&project).map_or_else(|| usual_launch(&project, name), Ok)?;
    let mut launch = launch.for_project(&project).without(&UNWANTED);
    if name == KIND.name && project.command.is_none() && launch.arguments.len() == launch.own_words {
        launch.arguments.extend(discovery(&project));
    }
    python::install(&project, &FILES)?;
    let environment = python::environment_of(&launch, &project)?;
    Ok(Box::new(Unittest { project, launch, name, environment }))
}

fn usual_launch(project: &Project, name: &str) -> Result<Launch> {
    let is_django = name == DJANGO.name;
    let on_path = || ["python", "python3"].into_iter().find_map(|it| Launch::on_path(it, &[]));
    let found = python::interpreter(project, is_django.then_some("django"))?.or_else(on_path);
    let launch = found.ok_or_else(|| {
        Error::Refused("Python is not on PATH. Activate the project's environment".to_owned())
    })?;
    let script = project.invocation.program.as_deref().unwrap_or("manage.py");
    Ok(match is_django {
        true if script.ends_with("manage.py") && project.home().join(script).exists() => {
            launch.running(&[script, "test"])
        }
        true => launch.running(&["-m", "django", "test"]),
        false => launch.running(&["-m", "unittest"]),
    })
}

/// By itself, unittest looks only at files named `test*.py` and only into packages, and says nothing of the rest.
fn discovery(project: &Project) -> Vec<String> {
    let is_ours =
        |path: &&str| Path::new(path).starts_with(&project.folder) && is_test_file(path, &project.checkout);
    let mut files: Vec<String> =
        project.files.ending_in(".py").filter(is_ours).map(|it| project.local_path(it)).collect();
    files.sort();
    let finds_all = |start: &str| {
        files.iter().all(|file| {
            let mut between = paths::folders_above(file).take_while(|folder| *folder != start);
            paths::file_name(file).starts_with("test")
                && Path::new(file).starts_with(start)
                && between.all(|folder| project.home().join(folder).join("__init__.py").exists())
        })
    };
    match ["", "tests", "test"].into_iter().find(|start| finds_all(start)) {
        Some("") => Vec::new(),
        Some(start) => ["discover", "-s", start].map(str::to_owned).to_vec(),
        None => files,
    }
}

impl Unittest {
    fn keeps_database(&self) -> bool {
        self.launch.arguments.iter().any(|word| word == "--keepdb")
    }

    fn job(&self, request: &Request<'_>, only_lists: bool) -> Job {
        // A database that is kept has the working tree's migrations, which other code must neither see nor add to.
        let has_other_schema = request.root != self.project.checkout
            && request.changed.iter().any(|it| it.contains("migrations/"));
        let keeps_database = self.keeps_database() && !has_other_schema;
        let mut launch = self.launch.clone().without(if keeps_database { &[] } else { &["--keepdb"] });
        if request.tests.is_some() {
            launch = launch.without(&["--shuffle="]);
        }
        let is_guarded = request.guard.as_ref().is_some_and(|it| it.has_hooks());
        let modes =
            [(self.name, true), ("list", only_lists), ("guard", is_guarded), ("keep", keeps_database)];
        let modes: Vec<&str> = modes.into_iter().filter_map(|(mode, is_on)| is_on.then_some(mode)).collect();
        let hooks = ["redirect", "plugin"].map(|folder| self.project.work.join(folder));
        self.surround(launch.job(&self.project, request), request)
            .prepend("PYTHONPATH", hooks)
            .args((self.name == DJANGO.name).then_some("--noinput"))
            .args([format!("--redress={}", modes.join(","))])
    }
}

impl Runner for Unittest {
    fn surround(&self, job: Job, request: &Request<'_>) -> Job {
        python::surround(job, self.environment.as_deref(), &self.project, request)
    }

    fn inspect(&mut self, _request: &mut Request<'_>) -> Result<Capabilities> {
        Ok(Capabilities {
            traces_lines: true,
            resumes: true,
            makes_database: self.name == DJANGO.name,
            environment: self.environment.clone(),
            ..Capabilities::default()
        })
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let (attempt, _) = events::run(self.job(request, false), &self.project, request)?;
        let lacks_django = pattern!(r"No module named '?django\b'?($|\n)|Couldn't import Django");
        if self.name == DJANGO.name
            && !attempt.is_whole
            && lacks_django.is_match(&attempt.finished.last_words())
        {
            return Err(self.project.missing("Django", self.name));
        }
        Ok(attempt)
    }

    fn probe(&self, request: &mut Request<'_>) -> Result<Option<Probe>> {
        events::probe(self.job(request, true), &self.project, request)
    }

    fn selects_by_title(&self) -> bool {
        true
    }

    fn locate(&self, record: &Record, found: Handle) -> Option<Handle> {
        let found = python::locate(&self.project, record, found)?;
        let titles: Vec<String> = found.id.split("::").skip(1).map(str::to_owned).collect();
        let file = self.project.local_path(&found.path);
        let named = |first: &str, joint| [&[first.to_owned()], &titles[..]].concat().join(joint);
        let (id, key) = (named(&file, "::"), named(&paths::stem(&file).replace('/', "."), "."));
        Some(Handle { id, key, titles, ..found })
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        let label = |test: &&Handle| match test.key.as_str() {
            "" => paths::stem(&self.project.local_path(&test.path)).replace('/', "."),
            key => key.to_owned(),
        };
        let labels: Vec<String> = tests.iter().filter(|it| it.unit != Unit::SetUp).map(label).collect();
        if labels.is_empty() {
            return self.launch.line([]);
        }
        let mut launch = self.launch.clone().without(&["-k=", "--shuffle="]);
        let is_script = !launch.arguments.iter().any(|word| word == "unittest" || word == "test");
        if is_script || launch.arguments.iter().any(|word| matches!(word.as_str(), "discover" | "-s")) {
            // Labels would be looked for in another folder.
            let filter = |(label, test): (&String, &&Handle)| {
                ["-k".to_owned(), format!("{label}{}", if test.unit == Unit::Test { "" } else { "." })]
            };
            return launch.line(labels.iter().zip(tests).flat_map(filter));
        }
        // unittest's `-v` takes no value.
        launch.take_operands(&OPTIONS_WITH_VALUES[usize::from(self.name == KIND.name)..]);
        launch.line(labels)
    }
}

//! Maven's Surefire, read from its JUnit reports.

use std::collections::{BTreeMap, BTreeSet};

use redress_core::outcome::{Failure, Location, Unit};
use redress_core::pattern;
use redress_core::reports::Record;
use redress_core::text::plain;

use super::launch::Launch;
use super::{
    Attempt, Capabilities, Claim, Handle, Project, RawResult, Request, Runner, RunnerKind, reported,
};
use crate::files::within;
use crate::{Result, platform};

pub const KIND: RunnerKind = RunnerKind {
    name: "maven",
    words: &["mvn"],
    claims: |folder| if folder.has("pom.xml") { Claim::Configured } else { Claim::None },
    open,
};

const OPTIONS_WITH_VALUES: [&str; 12] =
    ["-P", "-pl", "--projects", "-s", "--settings", "-f", "--file", "-T", "--threads", "-D", "-gs", "-t"];
/// Every module is to run, whatever fails and whichever has no selected test.
const ALWAYS: [&str; 7] = [
    "--offline",
    "--batch-mode",
    "-Dmaven.test.failure.ignore=true",
    "-Dsurefire.rerunFailingTestsCount=0",
    "-DfailIfNoTests=false",
    "-DtrimStackTrace=false",
    NONE_MAY_MATCH,
];
const NONE_MAY_MATCH: &str = "-Dsurefire.failIfNoSpecifiedTests=false";

struct Maven {
    project: Project,
    /// Without its goal.
    launch: Launch,
    /// That of the whole suite.
    goal: &'static str,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let wrapper = Some(project.home().join("mvnw")).filter(|path| platform::is_executable(path));
    // The wrapper would download Maven, so an installed one comes first.
    let usual = Launch::on_path("mvn", &[]).or(wrapper.map(|path| Launch::new(path, &["./mvnw"], &[])));
    let mut launch = Launch::choose(&project, usual, "`mvn` is not on PATH. Install Maven")?.without(&[
        "-q",
        "--quiet",
        "-DskipTests",
        "-Dmaven.test.skip",
    ]);
    let goals = launch.take_operands(&OPTIONS_WITH_VALUES);
    // Integration tests and checks come with `verify`. Later phases install and deploy.
    let verifies = pattern!(r"^(verify|install|deploy|integration-test)$");
    let goal =
        if goals.iter().chain(&launch.arguments).any(|it| verifies.is_match(it)) { "verify" } else { "test" };
    launch.arguments.retain(|word| word != "test" && !verifies.is_match(word));
    Ok(Box::new(Maven { project, launch, goal }))
}

/// Surefire has no escapes, so a name that is more than a method's runs its whole class.
fn filter(tests: &[&Handle]) -> Option<String> {
    let mut classes: BTreeMap<&str, BTreeSet<Option<String>>> = BTreeMap::new();
    for test in tests {
        let method = pattern!(r"^([\w$]+)(?:(\[.*\])|[({].*)?$").captures(test.titles.first()?);
        let method =
            method.map(|found| format!("{}{}", &found[1], if found.get(2).is_some() { "*" } else { "" }));
        classes.entry(&test.key).or_default().insert(method);
    }
    let describe = |(class, methods): (&str, BTreeSet<Option<String>>)| match methods
        .into_iter()
        .collect::<Option<Vec<_>>>()
    {
        Some(methods) => format!("{class}#{}", methods.join("+")),
        None => class.to_owned(),
    };
    let can_filter =
        !tests.is_empty() && tests.iter().all(|test| test.unit == Unit::Test && !test.key.contains(' '));
    can_filter.then(|| format!("-Dtest={}", classes.into_iter().map(describe).collect::<Vec<_>>().join(",")))
}

/// The first error in each file that does not compile.
fn compile_errors(output: &str, root: &std::path::Path) -> Vec<RawResult> {
    let error = pattern!(
        r"(?m)^\[ERROR\] (/.+?):\[(\d+),\d+\] (?:error: )?(.*)(?:\n(?:\[ERROR\])?\s+symbol:\s+(.*))?"
    );
    let report = |found: redress_core::regex::Captures<'_>| {
        let path = within(root, found[1].as_ref())?;
        let message =
            found.get(4).map_or(found[3].to_owned(), |symbol| format!("{}: {}", &found[3], symbol.as_str()));
        let frames = vec![Location { path: path.clone(), line: found[2].parse().ok()? }];
        let failure = Failure {
            also: Vec::new(),
            actual: String::new(),
            torn_down: None,
            kind: "CompileError".to_owned(),
            message,
            detail: found[0].to_owned(),
            frames,
            near_names: Vec::new(),
        };
        Some(RawResult::failed(Handle::file(&path), failure))
    };
    error.captures_iter(output).filter_map(report).collect()
}

impl Runner for Maven {
    fn inspect(&mut self, _request: &mut Request<'_>) -> Result<Capabilities> {
        Ok(Capabilities { compiles: true, ..Capabilities::default() })
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let filter = request.tests.as_deref().and_then(filter);
        let launch =
            if filter.is_some() { self.launch.clone().without(&["-Dtest"]) } else { self.launch.clone() };
        let goal = if filter.is_some() { "test" } else { self.goal };
        let job = launch.job(&self.project, request).args([goal]).args(ALWAYS).args(filter);
        let written = reported::run_and_read(
            &job,
            &self.project.home_in(request.root),
            // Surefire's and Failsafe's.
            "**/*e-reports/TEST-*.xml",
            request,
        )?;
        let output = plain(&written.finished.text());
        if request.root == self.project.checkout && output.contains("in offline mode") {
            return Err(self.project.missing("a plugin or dependency", "maven"));
        }
        // Failing tests are ignored above, so anything else ended the build early.
        let is_stopped = !written.finished.succeeded() || output.contains("The forked VM terminated");
        let near = self.project.folder.to_string_lossy();
        let mut attempt = written.into_attempt(&self.project.files, request, |record| {
            reported::handle(record, &self.project.files, &near)
        });
        let errors = compile_errors(&output, request.root);
        attempt.cut_short = attempt.cut_short.filter(|_| errors.is_empty());
        attempt.reports.extend(errors);
        attempt.is_whole &= !is_stopped;
        Ok(attempt)
    }

    fn locate(&self, _record: &Record, found: Handle) -> Option<Handle> {
        let jvm_source = pattern!(r"\.(java|kt|scala|groovy)$");
        jvm_source.is_match(&found.path).then_some(found)
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        match filter(tests) {
            Some(filter) => self.launch.clone().without(&["-Dtest"]).line([
                "test".to_owned(),
                filter,
                NONE_MAY_MATCH.to_owned(),
            ]),
            None => self.launch.line([self.goal.to_owned()]),
        }
    }
}

//! Jest, driven through a reporter and a sequencer of ours.

use redress_core::reports::Record;

use super::launch::Launch;
use super::{Attempt, Handle, Probe, Project, Request, Runner, RunnerKind, events, node};
use crate::Result;

pub const KIND: RunnerKind = RunnerKind {
    name: "jest",
    words: &["jest"],
    claims: |folder| node::claims(folder, "jest", "jest"),
    open,
};

/// Options that would wait for a person, write into the tree, or hide results.
const UNWANTED: [&str; 8] =
    ["--watch", "--watchAll", "-u", "--updateSnapshot", "--bail", "-b", "--reporters...", "--outputFile="];
const COVERAGE: [&str; 2] = ["--coverage", "--collectCoverage"];
const REPLACED_IN_SELECTIONS: [&str; 10] = [
    "-t=",
    "--testNamePattern=",
    "-w=",
    "--maxWorkers=",
    "-i",
    "--runInBand",
    "--randomize",
    "--shard=",
    "--onlyChanged",
    "--changedSince=",
];

struct Jest {
    project: Project,
    launch: Launch,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let launch = node::launch(&project, "jest", None)?.without(&UNWANTED);
    project.install("reporter.cjs", include_str!("../../embedded/node/jest-reporter.cjs"))?;
    project.install("sequencer.cjs", include_str!("../../embedded/node/jest-sequencer.cjs"))?;
    Ok(Box::new(Jest { project, launch }))
}

impl Runner for Jest {
    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let file = |option, name| self.project.option_for(option, name);
        let launch = self.launch.clone().without(&COVERAGE);
        let mut job = match &request.tests {
            None => node::job(&launch, &self.project, request)
                .args((!request.done.is_empty()).then(|| file("testSequencer", "sequencer.cjs"))),
            Some(tests) if request.keeps_workers() => {
                node::job(&launch.without(&["-t=", "--testNamePattern=", "--shard="]), &self.project, request)
                    .args([file("testSequencer", "sequencer.cjs")])
                    .args(node::name_filter(tests, node::SPACED))
            }
            Some(tests) => node::job(&launch.without(&REPLACED_IN_SELECTIONS), &self.project, request)
                .args(["--runInBand".to_owned(), file("testSequencer", "sequencer.cjs")])
                .args(node::name_filter(tests, node::SPACED)),
        };
        if request.root != self.project.checkout {
            job = job.args([file("cacheDirectory", "cache"), "--watchman=false".to_owned()]);
        }
        let job = job.args([
            if request.updates_snapshots { "--updateSnapshot" } else { "--ci" },
            "--testLocationInResults",
            "--coverage=false",
            "--bail=0",
            "--passWithNoTests",
        ]);
        Ok(events::run(job.args([file("reporters", "reporter.cjs")]), &self.project, request)?.0)
    }

    fn probe(&self, request: &mut Request<'_>) -> Result<Option<Probe>> {
        Probe::unlisted(node::job(&self.launch, &self.project, request).args(["--version"]))
    }

    fn selects_by_title(&self) -> bool {
        true
    }

    fn locate(&self, record: &Record, found: Handle) -> Option<Handle> {
        node::locate(&self.project, record, found, " › ")
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        if tests.is_empty() {
            return self.launch.line([]);
        }
        let files = node::files(&self.project, tests);
        let options = (files.len() > 1).then_some("--runInBand").into_iter().chain(["--runTestsByPath"]);
        let launch = self.launch.clone().without(&COVERAGE).without(&REPLACED_IN_SELECTIONS);
        launch
            .without_files(&self.project)
            .line(options.map(str::to_owned).chain(files).chain(node::name_filter(tests, node::SPACED)))
    }
}

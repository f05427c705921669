//! Jest, driven through a reporter and a sequencer of ours.

use std::cell::RefCell;

use redress_core::reports::Record;

use super::launch::Launch;
use super::warm_node::WarmNode;
use super::{Attempt, Handle, Probe, Project, Request, Runner, RunnerKind, node};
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
    warm: RefCell<WarmNode>,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let launch = node::launch(&project, "jest", None)?.without(&UNWANTED);
    project.install("reporter.cjs", include_str!("../../embedded/node/jest-reporter.cjs"))?;
    project.install("sequencer.cjs", include_str!("../../embedded/node/jest-sequencer.cjs"))?;
    Ok(Box::new(Jest { project, launch, warm: RefCell::default() }))
}

impl Runner for Jest {
    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let file = |option, name| self.project.option_for(option, name);
        let replaced = match request.tests {
            None => &[][..],
            Some(_) if request.keeps_workers() => &["-t=", "--testNamePattern=", "--shard="],
            Some(_) => &REPLACED_IN_SELECTIONS,
        };
        let launch = self.launch.clone().without(&COVERAGE).without(replaced);
        self.warm.borrow_mut().run((KIND.name, &launch), &self.project, request, |launch, request| {
            let tests = request.tests.as_ref();
            let in_scratch = [file("cacheDirectory", "cache"), "--watchman=false".to_owned()];
            node::job(launch, &self.project, request)
                .args((tests.is_some() && !request.keeps_workers()).then_some("--runInBand"))
                .args(
                    (tests.is_some() || !request.done.is_empty())
                        .then(|| file("testSequencer", "sequencer.cjs")),
                )
                .args(tests.and_then(|tests| node::name_filter(tests, node::SPACED)))
                .args(in_scratch.into_iter().filter(|_| request.root != self.project.checkout))
                .args([if request.updates_snapshots { "--updateSnapshot" } else { "--ci" }])
                .args(["--testLocationInResults", "--coverage=false", "--bail=0", "--passWithNoTests"])
                .args([file("reporters", "reporter.cjs")])
        })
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

//! Vitest, driven through a reporter of ours.

use std::cell::RefCell;

use redress_core::reports::Record;

use super::launch::Launch;
use super::warm_node::WarmNode;
use super::{Attempt, Handle, Probe, Project, Request, Runner, RunnerKind, node, versions};
use crate::Result;

pub const KIND: RunnerKind = RunnerKind {
    name: "vitest",
    words: &["vitest"],
    claims: |folder| node::claims(folder, "vitest", "vitest"),
    open,
};

/// Options that would wait for a person, write into the tree, hide results, or be given twice.
const UNWANTED: [&str; 14] = [
    "--watch",
    "-w",
    "--run",
    "--passWithNoTests",
    "--cache",
    "--no-cache",
    "--ui",
    "--open",
    "-u",
    "--update",
    "--bail=",
    "--retry=",
    "--reporter=",
    "--outputFile=",
];
/// Vitest refuses an option that it is given twice.
const COVERAGE: [&str; 2] = ["--coverage", "--coverage.enabled"];
const REPLACED_IN_SELECTIONS: [&str; 5] =
    ["-t=", "--testNamePattern=", "--shard=", "--changed", "--no-file-parallelism"];

/// Vite refuses to load a file from outside the project, but leaves an installed package to Node.
const REPORTER: &str = "loader/node_modules/redress/reporter.mjs";

struct Vitest {
    project: Project,
    launch: Launch,
    warm: RefCell<WarmNode>,
    naming: node::Naming,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let launch = node::launch(&project, "vitest", Some("run"))?.without(&UNWANTED);
    project.install("reporter.mjs", include_str!("../../embedded/node/vitest-reporter.mjs"))?;
    project.install(REPORTER, r#"export { default } from "../../../reporter.mjs";"#)?;
    let naming = match versions::of_package(&project, "vitest") {
        Some((2..=4, _)) => node::SPACED,
        Some((5.., _)) => node::Naming { joint: " > ", is_padded: false },
        _ => node::Naming { joint: "( >)? ", is_padded: true },
    };
    Ok(Box::new(Vitest { project, launch, naming, warm: RefCell::default() }))
}

impl Runner for Vitest {
    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let replaced = if request.tests.is_some() { &REPLACED_IN_SELECTIONS[..] } else { &[] };
        let launch = self.launch.clone().without(&COVERAGE).without(replaced);
        self.warm.borrow_mut().run((KIND.name, &launch), &self.project, request, |launch, request| {
            let tests = request.tests.as_ref();
            node::job(launch, &self.project, request)
                .args((tests.is_some() && !request.keeps_workers()).then_some("--no-file-parallelism"))
                .args(tests.and_then(|tests| node::name_filter(tests, self.naming)))
                .args([self.project.option_for("reporter", REPORTER)])
                .args(["--watch=false", "--no-cache", "--coverage.enabled=false", "--passWithNoTests"])
        })
    }

    fn probe(&self, request: &mut Request<'_>) -> Result<Option<Probe>> {
        Probe::unlisted(node::job(&self.launch, &self.project, request).args(["--version"]))
    }

    fn selects_by_title(&self) -> bool {
        true
    }

    fn locate(&self, record: &Record, found: Handle) -> Option<Handle> {
        node::locate(&self.project, record, found, " > ")
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        if tests.is_empty() {
            return self.launch.line([]);
        }
        let files = node::files(&self.project, tests);
        let in_turn = (files.len() > 1).then(|| "--no-file-parallelism".to_owned());
        let launch = self.launch.clone().without(&COVERAGE).without(&REPLACED_IN_SELECTIONS);
        launch
            .without_files(&self.project)
            .line(files.into_iter().chain(in_turn).chain(node::name_filter(tests, self.naming)))
    }
}

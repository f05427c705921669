//! Experiments that are forks of a warm pytest, and those that must not be.

use std::collections::HashSet;

use crate::project::Project;
use crate::pytest::with_a_slip;

/// Notes for each run whether it is a fork and its hash seed.
const WITNESS: &str = "import os, sys\nimport shop\n\n\ndef test_free():\n    \
    is_fork = b'redress_warm' in open('/proc/self/cmdline', 'rb').read()\n    \
    print(is_fork, hash('a'), file=open(os.environ['RUNS'], 'a'))\n    assert shop.ships_free(50)\n";

/// For each run in order, whether it was a fork, and its seed.
fn runs(project: Project) -> Vec<(bool, String)> {
    project.write("../runs", "");
    project.write("redress.toml", "[disposable]\npaths = ['../runs']\n");
    let runs = project.outside.join("runs");
    let project = project.env("RUNS", &runs.to_string_lossy());
    project.triage(&[]).expect("test_free", "APPLICATION_BUG medium shop.py:5");
    project
        .read("../runs")
        .lines()
        .map(|run| (run.starts_with("True"), run.replace("True", "False")))
        .collect()
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn searches_share_a_seed_and_reruns_each_have_their_own() {
    let project = with_a_slip(&[("test_shop.py", WITNESS)]);
    let runs = runs(project);
    let seeds = |runs: &[(bool, String)]| runs.iter().map(|(_, seed)| seed).collect::<HashSet<_>>().len();
    // Only the first run is in the working tree. It, one rerun and all the rest have a seed each.
    assert!(!runs[0].0 && runs[1..].iter().all(|(is_fork, _)| *is_fork), "{runs:?}");
    assert_eq!((seeds(&runs), &runs[1].1), (3, &runs[runs.len() - 1].1), "{runs:?}");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn nothing_is_forked_once_the_projects_code_runs_at_start_up() {
    let project = with_a_slip(&[("test_shop.py", WITNESS), ("early/sitecustomize.py", "")]);
    let early = project.root.join("early").display().to_string();
    assert!(runs(project.env("PYTHONPATH", &early)).iter().all(|(is_fork, _)| !is_fork));
}

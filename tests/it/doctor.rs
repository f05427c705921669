//! `redress doctor`.

use crate::project::{Project, stdout};

/// The exit code, and the output on one line.
fn doctor(project: &Project, arguments: &[&str]) -> (Option<i32>, String) {
    let output = project.redress(&[&["doctor"], arguments].concat());
    (output.status.code(), stdout(&output).split_whitespace().collect::<Vec<_>>().join(" "))
}

#[track_caller]
fn assert_says((code, said): (Option<i32>, String), expected: i32, parts: &[&str]) {
    assert!(code == Some(expected) && parts.iter().all(|it| said.contains(it)), "{code:?}: {said}");
}

#[test]
#[ignore = "needs pytest and Landlock: run tools/test"]
fn it_says_what_a_triage_would_use_and_runs_no_test() {
    let project = Project::python(&[
        ("test_a.py", "open('loaded', 'w')\n\ndef test_a():\n    pass\n"),
        ("redress.toml", "[suite]\ntarget = \"http://localhost:8000\"\n"),
    ]);
    project.write("shop.py", "");
    project.commit("Add the shop");
    let before = project.state();
    let parts = [
        "watched and sealed",
        "Settings: redress.toml",
        "1 file changed since main",
        "python -m pytest",
        "Version: pytest 9.",
        ", Python 3.",
        "Target: localhost:8000",
        "Nothing would stop",
    ];
    assert_says(doctor(&project, &[]), 0, &parts);
    assert_eq!(project.state(), before);
    assert_says(doctor(&project, &["--target=https://shop.io"]), 1, &["shop.io counts as production"]);
}

#[test]
#[ignore = "needs Python: run tools/test"]
fn a_runner_that_is_not_installed_gets_the_command_that_installs_it() {
    let project = Project::with(&[
        ("pytest.ini", ""),
        ("requirements.txt", ""),
        ("package.json", r#"{"scripts": {"test": "mocha"}}"#),
        ("package-lock.json", "{}"),
    ]);
    project.shell("python3 -m venv --without-pip .venv");
    let parts = [
        "pytest is not installed",
        "pip install -r requirements.txt",
        "Run `npm ci`",
        "2 problems would stop",
    ];
    assert_says(doctor(&project, &[]), 1, &parts);
}

#[test]
fn what_stops_it_early_is_named_after_what_was_found() {
    assert_says(doctor(&Project::folder(), &[]), 1, &["Git: 2.", "is not in a git repository"]);
    let project = Project::with(&[]);
    assert_says(doctor(&project, &[]), 1, &["no redress.toml", "found no test suite"]);
    assert_says(doctor(&project, &["--against=nowhere"]), 1, &["Problem:", "nowhere"]);
    project.write("redress.toml", "[suit]\n");
    assert_says(doctor(&project, &[]), 1, &["cannot use", "redress.toml"]);
    assert_says(doctor(&project.env("PATH", "/nowhere"), &[]), 1, &["cannot start `git`"]);
}

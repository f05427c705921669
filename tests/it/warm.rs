//! Experiments that a warm runner makes, and those that it must not.

use std::collections::HashSet;

use crate::javascript::manifest;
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

/// For each run in order, the warm server that made it, if one did. `more` is done by the test as well.
fn servers(runner: &str, more: &str) -> Vec<String> {
    let test = format!(
        r#"import fs from "node:fs";
import net from "node:net";
import {{ total }} from "../src/sum.js";
test("sums", () => {{
  const isWarm = (id) => fs.readFileSync(`/proc/${{id}}/cmdline`, "utf8").includes("warm-server");
  fs.appendFileSync(process.env.RUNS, `${{[process.pid, process.ppid].find(isWarm) ?? "cold"}}\n`);
  {more}
  expect(process.env.NODE_ENV).toBe("test");
  expect(total()).toBe(3);
}});
"#
    );
    let sum = |[a, b, c]: [&str; 3]| {
        format!(
            "const a = {a};\n\nconst b = {b};\n\nconst c = {c};\n\nexport const total = () => a.length + b.length + c.length;\n"
        )
    };
    let project = Project::node(&[
        ("package.json", &manifest(runner)),
        ("test/sum.test.js", &test),
        ("src/sum.js", &sum(["'a'", "'b'", "'c'"])),
        ("redress.toml", "[triage]\ntrial-edits = false\n[disposable]\npaths = ['../runs']\n"),
    ]);
    project.write("../runs", "");
    project.write("src/sum.js", &sum(["'x'", "'y'", "String(100)"]));
    let runs = project.outside.join("runs");
    let project = project.env("RUNS", &runs.to_string_lossy());
    assert_eq!(project.triage(&[]).finding("sums")["culprit"]["start_line"], 5);
    project.read("../runs").lines().map(str::to_owned).collect()
}

#[test]
#[ignore = "needs Jest and Vitest: run tools/test"]
fn guesses_share_a_process_that_sees_each_version_and_a_pass_is_confirmed_outside_it() {
    for runner in ["jest", "vitest"] {
        let mut runs = servers(runner, "");
        assert!(runs.iter().filter(|it| *it != "cold").count() > 1, "{runs:?}");
        runs.dedup();
        assert_eq!(Vec::from_iter(runs.iter().map(|it| it == "cold")), [true, false, true], "{runner}");
    }
}

#[test]
#[ignore = "needs Jest: run tools/test"]
fn a_process_in_which_a_test_has_left_a_server_is_not_used_again() {
    let listens = "const left = net.createServer().listen(0); setTimeout(() => left.close(), 700);";
    let runs = Vec::from_iter(servers("jest", listens).into_iter().filter(|it| it != "cold"));
    assert!(runs.len() > 1 && HashSet::<_>::from_iter(&runs).len() == runs.len(), "{runs:?}");
}

#[test]
#[ignore = "needs Jest: run tools/test"]
fn a_process_in_which_a_test_fails_in_a_way_of_its_own_is_given_up() {
    let runs = servers("jest", "if (isWarm(process.pid)) throw new RangeError('only here');");
    assert_eq!(runs.iter().filter(|it| *it != "cold").count(), 1, "{runs:?}");
}

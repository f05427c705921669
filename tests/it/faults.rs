//! A full disk, a read-only checkout, two runs at once, and processes that die or live on.

use std::io::{BufRead, BufReader};
use std::process::{Output, Stdio};
use std::time::Duration;

use nix::sys::signal::Signal;
use redress_run::turn::Turn;

use crate::interruption::{eventually, stop};
use crate::project::{Project, stderr, stdout};
use crate::pytest::{ONE_TEST, with_a_slip};
use crate::repair::rotted_python;
use crate::triaged::Triaged;

const VERDICT: &str = "APPLICATION_BUG high shop.py:5";
const READ_ONLY: &str = r#"mount --bind -o ro "$PWD" "$PWD" && cd "$PWD""#;

fn shop() -> Project {
    let project = with_a_slip(&[("test_shop.py", ONE_TEST)]);
    project.edit("shop.py", "total > 50", "totl >= 50");
    project
}

/// The script may mount what it likes, which only it sees.
fn with_own_mounts(project: &Project, script: &str) -> Output {
    project.script(&["unshare", "--map-root-user", "--mount", "bash"], script)
}

#[track_caller]
fn assert_refused(output: &Output, cause: &str) {
    assert!(
        output.status.code() == Some(2) && stderr(output).contains(cause),
        "{}{}",
        stdout(output),
        stderr(output)
    );
}

#[test]
#[ignore = "needs pytest and user namespaces: run tools/test"]
fn a_full_temporary_folder_gives_the_true_verdict_or_names_the_cause() {
    let project = shop();
    project.write("../small/.keep", "");
    let (before, mut codes) = (project.state(), Vec::new());
    for kibibytes in [4, 32, 56, 64, 72, 80, 88, 96, 104, 112, 128, 160, 4096] {
        let script = format!(
            r#"export TMPDIR="$TMPDIR/small"; mount -t tmpfs -o size={kibibytes}k none "$TMPDIR" && redress triage --format=json"#
        );
        let output = with_own_mounts(&project, &script);
        if output.status.success() {
            Triaged::from(&output).expect("test_free", VERDICT);
        } else {
            assert_refused(&output, "No space left");
        }
        assert_eq!(project.state(), before);
        codes.push(output.status.code());
    }
    assert_eq!((codes[0], codes.last()), (Some(2), Some(&Some(0))));
}

#[test]
#[ignore = "needs pytest and user namespaces: run tools/test"]
fn a_full_disk_stops_a_triage_and_leaves_an_edited_file_whole() {
    let project = rotted_python();
    let fill = "mount -t tmpfs -o size=64k none";
    let script =
        format!("mkdir .redress && {fill} .redress && cat /dev/zero > .redress/x 2>&-; redress triage");
    assert_refused(&with_own_mounts(&project, &script), "No space left");
    let script = format!(
        "cp -r tests .. && {fill} tests && cp ../tests/* tests && cat /dev/zero > tests/.x 2>&-; \
        echo .x >> .gitignore; redress repair >&2; code=$?; diff -r -x .x tests ../tests; exit $code"
    );
    let output = with_own_mounts(&project, &script);
    assert_refused(&output, "No space left");
    assert_eq!(stdout(&output), "");
}

#[test]
#[ignore = "needs pytest and user namespaces: run tools/test"]
fn a_read_only_checkout_is_triaged_scanned_and_audited_but_not_repaired() {
    let project = shop();
    let run = |command: &str| with_own_mounts(&project, &format!("{READ_ONLY} && redress {command}"));
    let output = run("triage --format=json");
    Triaged::from(&output).expect("test_free", VERDICT);
    assert!(stderr(&output).contains("not saved"));
    assert!(stdout(&run("safety scan")).contains("1 file") && run("audit").status.success());
    assert_refused(&run("repair"), "Read-only file system");
    assert!(!project.root.join(".redress").exists());
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn two_runs_at_once_each_reach_their_end() {
    let together = |project: &Project, command: &str| {
        let start = |_| {
            let mut redress = project.redress_command();
            redress
                .args([command, "--format=json"])
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        };
        [0, 1].map(start).map(|child| child.wait_with_output().unwrap())
    };
    let project = shop();
    together(&project, "triage")
        .iter()
        .for_each(|output| _ = Triaged::from(output).expect("test_free", VERDICT));
    assert_eq!(stdout(&project.redress(&["render", "--list"])).lines().count(), 2);

    let project = rotted_python();
    let outputs = together(&project, "repair");
    assert!(outputs.iter().all(|output| output.status.success()), "{outputs:?}");
    assert!(project.read("tests/test_tax.py").starts_with("from shop.duties import rate\n\ndef"));
}

#[test]
fn whatever_runs_tests_waits_for_its_turn_in_every_worktree() {
    let project = Project::with(&[("test_a.py", "def test_a():\n    assert True\n")]);
    project.git(&["worktree", "add", "--detach", "../linked"]);
    let _turn = Turn::take(&project.outside.join("linked"), Duration::ZERO, |_| {}).unwrap();
    let start = |command: &str| {
        let mut redress = project.redress_command();
        redress.args(command.split(' ')).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let commands =
        ["triage", "repair --dry-run", "audit --prove", "safety run", "quarantine review --format=json"];
    for child in commands.map(|command| start(&format!("{command} --budget=1s"))) {
        assert_refused(&child.wait_with_output().unwrap(), "another redress was still running");
    }
    for child in ["triage --dry-run", "triage --no-run-suite", "audit", "safety run --dry-run"].map(start) {
        assert!(!stderr(&child.wait_with_output().unwrap()).contains("another redress"));
    }
    let mut child = start("triage");
    let said = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(said.contains("waiting for another redress"), "{said}");
    assert_eq!(stop(child, Signal::SIGINT), Some(130));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_runner_that_is_killed_has_passed_nothing() {
    let project =
        Project::python(&[("test_a.py", "import os\n\ndef test_killed():\n    os.kill(os.getpid(), 9)\n")]);
    let triaged = project.triage(&["--gate=all"]);
    assert!(triaged.finding("test_killed")["error"].to_string().contains("killed by SIGKILL"));
    assert_eq!(triaged.code, Some(1));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_child_that_outlives_its_test_neither_holds_up_the_run_nor_survives_it() {
    let daemon = "import os, subprocess\n\n\ndef test_free():\n    child = subprocess.Popen(['sleep', '900'], start_new_session=True)\n    \
        print(child.pid, file=open(os.environ['TMPDIR'] + '/children', 'a'))\n    import shop\n    assert shop.ships_free(50)\n";
    let project = with_a_slip(&[("test_shop.py", daemon)]);
    project.edit("shop.py", "total > 50", "totl >= 50");
    project.triage(&[]).expect("test_free", VERDICT);
    let children = project.read("../children");
    assert!(children.lines().count() > 3);
    let is_gone = |id: &str| std::fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default().is_empty();
    eventually("the children to be stopped", || children.lines().all(is_gone).then_some(()));
}

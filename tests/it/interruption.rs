//! After Ctrl-C or `kill -9`, the user's work is as it was, nothing runs on, and the next run works.

use std::process::{Child, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::cargo::with_a_slip;
use crate::project::{Project, stdout};

/// Makes the test stall in the scratch tree, and say which process it is, while the file `stall` exists.
const STALL: &str = "fn fifty_ships_free() {\n    let folder = std::env::temp_dir();\n    \
    if folder.join(\"stall\").exists() && !std::path::Path::new(\".git\").exists() {\n        \
    std::fs::write(folder.join(\"stalled\"), std::process::id().to_string()).unwrap();\n        \
    std::thread::sleep(std::time::Duration::from_secs(600));\n    }\n";

pub fn start(project: &Project) -> Child {
    project
        .redress_command()
        .arg("triage")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("redress")
}

pub fn eventually<T>(what: &str, probe: impl Fn() -> Option<T>) -> T {
    for _ in 0..2400 {
        match probe() {
            Some(found) => return found,
            None => std::thread::sleep(Duration::from_millis(50)),
        }
    }
    panic!("gave up waiting for {what}");
}

pub fn stop(mut child: Child, signal: Signal) -> Option<i32> {
    kill(Pid::from_raw(child.id().cast_signed()), signal).expect("a signal");
    child.wait().expect("its end").code()
}

fn with_uncommitted_work() -> Project {
    let project = with_a_slip();
    project.write("staged.txt", "a");
    project.git(&["add", "staged.txt"]);
    project.write("staged.txt", "b");
    project
}

fn stopped_in_an_experiment(signal: Signal) -> Option<i32> {
    let project = with_uncommitted_work();
    project.edit("tests/shop.rs", "fn fifty_ships_free() {\n", STALL);
    std::fs::write(project.outside.join("stall"), "").expect("the switch");
    let (before, child) = (project.state(), start(&project));
    let stalled =
        || std::fs::read_to_string(project.outside.join("stalled")).ok().filter(|id| !id.is_empty());
    let test_process = eventually("the test to stall", stalled);
    let code = stop(child, signal);
    eventually("the test to be stopped", || {
        let state = project
            .shell(&format!("cut -d' ' -f3 /proc/{test_process}/stat || ps -o stat= -p {test_process}"));
        matches!(state.trim().chars().next(), None | Some('Z')).then_some(())
    });
    assert_eq!(project.state(), before);
    assert!(stdout(&project.redress(&["render"])).contains("fifty_ships_free"));
    std::fs::remove_file(project.outside.join("stall")).expect("the switch");
    project.triage(&[]).expect("fifty", "APPLICATION_BUG high src/lib.rs:2");
    let left = std::fs::read_dir(&project.outside).expect("the temporary folder").flatten();
    assert_eq!(left.filter(|entry| entry.file_name().to_string_lossy().starts_with("redress-")).count(), 0);
    code
}

#[test]
fn ctrl_c() {
    assert_eq!(stopped_in_an_experiment(Signal::SIGINT), Some(130));
}

#[test]
fn kill_9() {
    assert_eq!(stopped_in_an_experiment(Signal::SIGKILL), None);
}

#[test]
#[ignore = "needs Landlock: run tools/test"]
fn kill_9_at_many_moments() {
    let project = with_uncommitted_work();
    let before = project.state();
    for millis in [0, 5, 10, 20, 40, 80, 160, 320, 640, 1280] {
        let child = start(&project);
        std::thread::sleep(Duration::from_millis(millis));
        stop(child, Signal::SIGKILL);
        assert_eq!(project.state(), before, "killed after {millis} ms");
    }
    project.triage(&[]).expect("fifty", "APPLICATION_BUG high src/lib.rs:2");
}

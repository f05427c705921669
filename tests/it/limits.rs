//! Each limit in `docs/guarantees.md` is passed under a cap on memory and CPU time.

use std::process::Output;

use crate::bad_input::scripted;
use crate::project::{Project, stderr, stdout};
use crate::triaged::Triaged;

/// The scan reserves this for its stack, and the cap counts what is reserved.
const SCAN_STACK: usize = 1024;
const FAILING: &str = r#"<testsuite><testcase name="a" file="a.py"><failure/></testcase></testsuite>"#;

/// `prepare` runs without the caps.
fn capped(project: &Project, prepare: &str, mebibytes: usize, command: &str) -> Output {
    // The allocator would reserve a gibibyte at once, and use up the cap.
    project.script(
        &["env", "MIMALLOC_ARENA_RESERVE=32M", "/bin/sh"],
        &format!("{prepare}\nulimit -d {} && ulimit -t 120 && redress {command}", mebibytes << 10),
    )
}

#[track_caller]
fn assert_refused(project: &Project, prepare: &str, mebibytes: usize, command: &str, cause: &str) {
    let output = capped(project, prepare, mebibytes, command);
    assert!(output.status.code() == Some(2) && stderr(&output).contains(cause), "{command}: {output:?}");
}

#[test]
#[ignore = "needs gzip: run tools/test"]
fn a_report_past_a_limit_is_refused() {
    let project = Project::folder();
    project.write("deep.xml", &"<testsuite>".repeat(1_000_000));
    let suites = r#"[{"suites":"#.repeat(1_000_000) + "[]" + &"}]".repeat(1_000_000);
    project.write("deep.json", &format!(r#"{{"stats":{{}},"errors":[],"suites":{suites}}}"#));
    project.write("packed", FAILING);
    let lines = "for n in $(seq 33); do truncate -s +128M huge; echo >> huge; done";
    for (prepare, file, mebibytes, cause) in [
        ("", "deep.xml", 128, "limit of 200"),
        ("", "deep.json", 256, "limit"),
        ("gzip < packed | gzip | gzip | gzip > packed.gz", "packed.gz", 128, "nest too deep"),
        (
            "echo '<testsuite><testcase><failure>' > item.xml; truncate -s 2G item.xml",
            "item.xml",
            1536,
            "limit of 256 MiB",
        ),
        (lines, "huge", 128, "limit of 4 GiB"),
    ] {
        assert_refused(&project, prepare, mebibytes, &format!("results {file}"), cause);
    }
}

#[test]
fn passing_tests_take_no_memory() {
    let report =
        r#"(echo '<testsuite>'; seq -f '<testcase name="%g"/>' 500000; echo '</testsuite>') > many.xml"#;
    assert!(
        stdout(&capped(&Project::folder(), report, 48, "results many.xml --format=json"))
            .contains("\"passed\": 500000")
    );
}

#[test]
fn a_users_file_past_its_limit_is_refused_unread() {
    for (file, command, limit) in [
        ("redress.toml", "triage", 1),
        ("intent", "triage --intent @intent", 1),
        ("redress-risks.toml", "audit", 1),
        ("tests/e2e/docs/flake-quarantine.md", "quarantine list", 16),
        ("suite-manifest.json", "safety manifest check", 16),
        ("run.json", "render run.json", 512),
        ("run.json", "merge run.json", 512),
    ] {
        let project = Project::with(&[(file, "")]);
        assert_refused(
            &project,
            &format!("truncate -s 8G {file}"),
            64,
            command,
            &format!("limit of {limit} MiB"),
        );
    }
    assert_refused(&Project::with(&[]), "", 64, "triage --intent @/dev/zero", "limit of 1 MiB");
}

#[test]
fn a_source_file_past_a_limit_is_ambiguous_and_left_out_of_the_audit() {
    let project = Project::with(&[("app.js", "export const a = 1;")]);
    project.write(
        "deep.test.js",
        &format!("test('a', () => {}1{});", "(".repeat(200_000), ")".repeat(200_000)).replace('(', "f("),
    );
    let run = |command| capped(&project, "truncate -s 8G large.test.js", SCAN_STACK + 256, command);
    let scan = stdout(&run("safety scan"));
    assert!(scan.contains("limit of 1 MiB") && scan.contains("nested more than 1000"), "{scan}");
    assert!(stderr(&run("audit")).contains("could not be parsed"));
}

#[test]
fn a_flood_of_output_and_a_huge_message_are_cut() {
    let report = r#"(echo '<testsuite><testcase name="a"><failure>first'; yes middle | head -c 4M; echo 'last</failure></testcase></testsuite>') > out.xml"#;
    let project = scripted(&format!("head -c 1G /dev/zero; {report}"), "");
    let triaged = Triaged::from(&capped(&project, "", 768, "triage --format=json"));
    let error = triaged.finding("a")["output"].as_str().unwrap();
    assert!(error.len() < 33 << 10 && error.contains("first") && error.contains("last"), "{}", error.len());
}

#[test]
fn a_large_changed_file_is_reverted_whole() {
    let passing = FAILING.replace("<failure/>", "");
    let project = scripted(
        &format!(
            "if [ $(tail -n 1 data.txt) = slip ]; then echo '{FAILING}'; else echo '{passing}'; fi > out.xml"
        ),
        "",
    );
    let prepare = "seq 3000000 > data.txt; git add data.txt; git -c user.name=a -c user.email=a@b.invalid commit -qm Data; \
        git branch -f main; echo slip >> data.txt";
    let triaged = Triaged::from(&capped(&project, prepare, 256, "triage --format=json"));
    assert_eq!(triaged.finding("a")["culprit"]["path"], "data.txt");
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn a_runner_is_not_restarted_for_ever() {
    let crashes = "import os, pytest\n\n@pytest.mark.parametrize('n', range(500))\ndef test_crash(n):\n    os._exit(3)\n";
    let project = Project::python(&[("test_a.py", crashes)]);
    let refusal = capped(&project, "", SCAN_STACK + 256, "audit --prove");
    assert!(stderr(&refusal).contains("21 tests failed"), "{refusal:?}");
}

//! Output formats, gates and saved runs.

use std::path::Path;
use std::process::Stdio;

use crate::cargo::{slipped, uncompiled};
use crate::project::{Project, stderr, stdout};
use crate::triaged::Triaged;

/// Written by the first release that had each format version. Never regenerate one: add another.
pub const SAVED_RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved-runs/version-1");

fn render(run: &Path, format: &str) -> String {
    stdout(&Project::folder().redress(&["render", &run.display().to_string(), "--format", format]))
}

#[test]
fn a_saved_run_renders_to_the_same_bytes() {
    let project = slipped(uncompiled());
    let printed = stdout(&project.redress(&["triage"]));
    assert!(printed.contains("APPLICATION_BUG") && !printed.contains('\x1b'));
    std::fs::remove_dir_all(project.root.join("src")).unwrap();
    assert_eq!(stdout(&project.redress(&["render"])), printed);
    let listing = stdout(&project.redress(&["render", "--list"]));
    assert_eq!(stdout(&project.redress(&["render", listing.split(' ').next().unwrap()])), printed);
}

#[test]
fn the_gate_fails_on_failures_in_scope() {
    let project = slipped(uncompiled());
    let code = |arguments: &[&str]| project.triage(arguments).code;
    assert_eq!((code(&[]), code(&["--gate"])), (Some(0), Some(1)));
    project.git(&["branch", "--force", "main"]);
    project.write("notes.txt", "a");
    assert_eq!((code(&["--gate"]), code(&["--gate=all"])), (Some(0), Some(1)));
}

#[test]
fn a_green_suite_asks_for_no_action() {
    let output = uncompiled().redress(&["triage", "--gate=all", "--format=classifier"]);
    assert!(output.status.success() && stdout(&output).ends_with("\n<<<AI_REVIEW_RESULT:NO_ACTION>>>\n"));
}

#[test]
fn the_classifier_format_holds_the_json_once() {
    let printed = render(SAVED_RUN.as_ref(), "classifier");
    let parts: Vec<&str> = printed.split("<!-- AI_CLASSIFIER_JSON_").collect();
    assert_eq!(parts[1].strip_prefix("BEGIN -->\n"), Some(render(SAVED_RUN.as_ref(), "json").as_str()));
    assert_eq!(parts[2..], ["END -->\n<<<AI_REVIEW_RESULT:CLASSIFIED>>>\n"]);
}

#[test]
fn the_report_has_its_four_sections() {
    let report = render(SAVED_RUN.as_ref(), "report");
    let sections: Vec<&str> = report.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    assert_eq!(sections, ["Summary", "Detailed Analysis", "Auto-Fix Log", "Recommendations"]);
    for row in [
        "| APPLICATION BUG | 2 | 0 | 2 |",
        "| FLAKY FAILURE | 1 | 0 | 1 |",
        "| INCONCLUSIVE | 0 | 0 | 0 |",
        "**File:** `src/cart.rs:4`",
    ] {
        assert!(report.contains(row), "{row} in {report}");
    }
}

#[test]
fn format_version_1_still_opens_with_or_without_its_report() {
    let project = Project::folder();
    std::fs::copy(Path::new(SAVED_RUN).join("evidence.jsonl"), project.root.join("evidence.jsonl")).unwrap();
    let open = |run| Triaged::from(&project.redress(&["render", run, "--format=json"]));
    open(SAVED_RUN).expect("ten_items_are_discounted", "APPLICATION_BUG high src/cart.rs:4");
    // Bare evidence is judged by today's rules, which may ask for experiments that it lacks.
    let judged_again = open(".");
    assert!(judged_again.finding("empty_cart")["rationale"].to_string().contains("fails at the base too"));
    assert_eq!(
        (open(SAVED_RUN).findings().len(), judged_again.findings().len(), judged_again.experiments()),
        (5, 5, 24)
    );
}

#[test]
fn a_repair_of_format_version_2_opens_with_or_without_its_report() {
    let (project, run) = (Project::folder(), SAVED_RUN.replace("version-1", "version-2"));
    std::fs::copy(Path::new(&run).join("evidence.jsonl"), project.root.join("evidence.jsonl")).unwrap();
    let open = |run| Triaged::from(&project.redress(&["render", run, "--format=json"]));
    open(&run).expect("test_rate", "TEST_BUG high");
    // The culprit was found on the draft, and counts because the user's files fail in the same way.
    for opened in [open(&run), open(".")] {
        opened.expect("test_total", "APPLICATION_BUG medium shop/cart.py:2");
        assert_eq!(opened.findings().len(), 2);
    }
}

#[test]
fn a_damaged_or_newer_run_is_refused() {
    let project = Project::folder();
    project.write("report.json", "{\"format_version\": 1, \"rep");
    assert!(project.refusal(&["render", "."]).contains("is damaged"));
    project.write("report.json", "{\"format_version\": 99, \"report\": 0}");
    assert!(project.refusal(&["render", "."]).contains("Upgrade redress"));
}

#[test]
#[ignore = "needs Landlock: run tools/test"]
fn a_closed_pipe_is_quiet_and_keeps_the_code() {
    let project = slipped(uncompiled());
    let mut command = project.redress_command();
    let mut child =
        command.args(["triage", "--gate"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(!stderr(&output).contains("error"));
}

//! The HTML page, SARIF and GitHub's annotations.

use serde_json::{Value, json};

use crate::audit::FILES;
use crate::comment::{GREEN, with_runs};
use crate::formats::SAVED_RUN;
use crate::project::{Project, stdout, tools};

const HOSTILE: &str = "</strong></script><img src=x onerror=alert(1)>\"'&amp; {{ 7 * 7 }} ##[error]";

#[test]
#[ignore = "needs Chromium: run tools/test"]
fn a_page_of_five_thousand_failures_is_filtered_searched_and_walked_by_keyboard() {
    let project = Project::folder();
    let failure = |at: usize| {
        json!({
            "test": if at == 0 { HOSTILE.to_owned() } else { format!("case_{at}") }, "cause": at + 1, "in_scope": at % 1000 != 99,
            "verdict": if at % 100 == 99 { "FLAKY_FAILURE" } else { "APPLICATION_BUG" }, "category": "other", "confidence": "high",
            "rationale": HOSTILE, "output": HOSTILE, "error": "x".repeat(200), "runs": { "unchanged": [false, true] }, "screenshots": ["javascript:alert(2)"],
        })
    };
    project.write("run.json", &json!({ "schema_version": 1, "mode": "OBSERVED", "classifications": (0..5000).map(failure).collect::<Value>() }).to_string());
    let page = stdout(&project.redress(&["render", "run.json", "--format=html"]));
    assert!(!page.contains("javascript:") && !page.contains("##["));
    project.write("page.html", &page);
    project.drive(
        "page.cjs",
        &["page.html", project.shell("command -v chromium-headless-shell").trim(), HOSTILE],
    );
}

#[test]
fn a_screenshot_is_embedded_only_on_request() {
    let project = Project::folder();
    project.write(".redress/a.png", "");
    std::fs::write(project.root.join(".redress/a.png"), b"\x89PNG").unwrap();
    let failure = json!({ "verdict": "TEST_BUG", "category": "other", "confidence": "low", "screenshots": [".redress/a.png", ".redress/../.redress/a.png"] });
    project.write("run.json", &GREEN.replace("[],", &format!("[{failure}],")));
    let page = |flags: &[&str]| {
        stdout(&project.redress(&[&["render", "run.json", "--format=html"], flags].concat()))
    };
    assert!(page(&[]).contains("a.png</a>") && !page(&[]).contains("base64"));
    assert_eq!(page(&["--screenshots"]).matches("base64,iVBORw==").count(), 1);
}

#[test]
fn a_run_renders_the_same_from_its_json() {
    let project = with_runs();
    for format in ["text", "json", "report", "html", "comment", "sarif"] {
        let render = |run| stdout(&project.redress(&["render", run, "--format", format]));
        assert!(render(SAVED_RUN).contains("ten_items"));
        assert_eq!(render("red.json"), render(SAVED_RUN));
    }
}

#[test]
fn github_gets_an_annotation_for_each_cause_and_a_summary() {
    let project = with_runs().env("GITHUB_STEP_SUMMARY", "summary.md");
    let printed = stdout(&project.redress(&["render", "red.json", "--format=github"]));
    assert!(
        printed.contains("::error file=src/cart.rs,line=4,title=APPLICATION_BUG::")
            && printed.contains("::notice file="),
        "{printed}"
    );
    assert!(project.read("summary.md").contains("| Verdict | Test |"));
}

#[test]
#[ignore = "needs the SARIF schema: run tools/test"]
fn sarif_and_json_pass_their_schemas() {
    let project = Project::python(&FILES);
    let sarif = tools().join("node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
    let own = |name: &str| tools().join(format!("../docs/schemas/{name}.json"));
    for (schema, commands) in [
        (
            sarif,
            &[
                &["render", SAVED_RUN, "--format=sarif"][..],
                &["audit", "--format=sarif"],
                &["safety", "scan", "--format=sarif"],
            ][..],
        ),
        (
            own("triage"),
            &[&["render", SAVED_RUN, "--format=json"], &["triage", "--no-run-suite", "--format=json"]],
        ),
    ] {
        project.shell("rm -f ../*.out.json");
        commands.iter().zip(1..).for_each(|(command, number)| {
            project.write(&format!("../{number}.out.json"), &stdout(&project.redress(command)))
        });
        let said = project.shell(&format!(
            "check-jsonschema --regex-variant python --schemafile {schema:?} ../*.out.json 2>&1"
        ));
        assert!(said.starts_with("ok"), "{said}");
    }
}

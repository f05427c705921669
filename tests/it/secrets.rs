//! The values of `.env` files reach nothing that any command shows or stores.

use crate::project::{Project, stderr, stdout};

const FORMATS: [&str; 8] = ["text", "json", "classifier", "report", "comment", "html", "sarif", "github"];

fn shown(project: &Project, arguments: &[&str]) -> String {
    let output = project.redress(arguments);
    stdout(&output) + &stderr(&output)
}

#[test]
fn a_value_is_hidden_wherever_its_file_is_and_however_it_is_written() {
    let files = [
        (".env", "\u{feff}export ONE=@ # a comment\r\n"),
        (".env.local", "BROKEN=it's\nTWO = \"@\"\n"),
        ("config/.env", "THREE=@#x"),
        ("test.env", "FOUR=\"first line\n@\"\n"),
        (".envrc", "export FIVE='@'"),
        ("dist/deep/prod.env", "SIX: @"),
        (".envs/.local/.django", "SEVEN=@$UNSET"),
        ("../.env", "EIGHT=@"),
    ];
    let values =
        ["aardvark", "barnacle", "capybara", "dormouse", "elephant", "flamingo", "goldfish", "hedgehog"];
    let project =
        Project::with(&[("test_a.py", "TITLE = 'The Corner Shop'\n"), ("app/.env", "API_KEY=woodlouse\n")]);
    project.append(".gitignore", ".env\n");
    for ((path, text), value) in files.iter().zip(values) {
        project.write(path, &text.replace('@', value));
    }
    project.append(".env", "TITLE=The Corner Shop\nNODE_ENV=development\n");
    project.write("node_modules/lib/.env", "OTHER=porcupine\n");
    // An edit that is not committed makes nothing public.
    project.append("test_a.py", "# aardvark\n");
    let readable = "The Corner Shop, development, porcupine";
    project.report_failing(&[("test_a", format!("{readable}: woodlouse {}", values.join(" ")))]);
    for text in [
        stdout(&project.triage_report(&["--format=json"])),
        shown(&project, &["results", "../report.xml", "--format=json"]),
    ] {
        assert!(text.contains(readable), "{text}");
        assert!(!values.iter().chain(&["woodlouse"]).any(|value| text.contains(value)), "{text}");
    }
}

#[test]
fn every_command_knows_the_values() {
    let test = "import { test } from '@playwright/test';\n\
        test('pays as capybara', async ({ request }) => { await request.post('/pay/capybara'); });\n";
    let project = Project::with(&[("test_a.py", "")]);
    project.write("pay.spec.ts", test);
    project.write("config/.env", "ACCOUNT=capybara\n");
    project.report_failing(&[("test_a[capybara]", "refused capybara")]);
    project.write(
        "../run.json",
        &stdout(&project.triage_report(&["--format=json"])).replace("test_a[", "capybara["),
    );
    for arguments in [
        &["results", "../report.xml", "--format=junit"][..],
        &["safety", "scan", "--format=json"],
        &["safety", "check"],
        &["audit", "--format=json"],
        &["quarantine", "gate", "--results=../report.xml"],
        &["comment", "../run.json", "--dry-run"],
        &["triage", "--against=capybara"],
    ] {
        let text = shown(&project, arguments);
        assert!(text.contains("redacted-") && !text.contains("capybara"), "{arguments:?}: {text}");
    }
}

#[test]
fn values_are_hidden_outside_a_repository() {
    let project = Project::folder();
    project.write("config/.env", "ACCOUNT=capybara\n");
    project.report_failing(&[("test_a", "refused capybara")]);
    assert!(shown(&project, &["results", "../report.xml"]).contains("refused [redacted-secret-1]"));
}

#[test]
#[ignore = "needs pytest: run tools/test"]
fn generated_secrets_in_generated_failures_reach_no_format_and_no_saved_run() {
    let project = Project::python(&[("test_leaks.py", include_str!("../clients/leaks.py"))])
        .env("GITHUB_STEP_SUMMARY", "../summary.md");
    project.append(".gitignore", ".env\n");
    let forbidden = project.shell("python test_leaks.py");
    let triaged = project.redress(&["triage", "--format=json"]);
    let document: serde_json::Value = serde_json::from_slice(&triaged.stdout).expect("a triage");
    assert_eq!(document["classifications"].as_array().map(Vec::len), Some(150));
    let mut texts = FORMATS.map(|format| shown(&project, &["render", "--format", format])).to_vec();
    texts.extend([
        stdout(&triaged) + &stderr(&triaged),
        project.shell("find .redress ../summary.md -type f -exec cat {} +"),
    ]);
    let raw = project.shell("python -m pytest -p no:cacheprovider --junitxml=../report.xml");
    texts.extend(
        ["text", "json", "ctrf", "junit"]
            .map(|it| shown(&project, &["results", "../report.xml", "--format", it])),
    );
    assert!(forbidden.lines().filter(|piece| raw.contains(piece)).count() >= 150, "pytest prints them");
    for text in texts {
        assert!(text.contains("test_leak"), "{text}");
        let leaks: Vec<&str> = forbidden.lines().filter(|piece| text.contains(piece)).collect();
        assert!(leaks.is_empty(), "{leaks:?} in {text}");
    }
}

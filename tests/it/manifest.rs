//! `safety manifest sync` and `check`.

use serde_json::{Value, json};

use crate::project::{Project, stdout};
use crate::safety::{READER, gaps, suite};

const PATH: &str = "e2e/suite-manifest.json";
/// As a person might have written it, with paths from the repository's root.
const BY_HAND: &str = "\u{feff}{\r\n\t\"owner\": \"QA\",\r\n\t\"schema_version\": \"playwright-suite-manifest/v1\",\r\n\t\"tests\": [\r\n\
\t\t{ \"ticket\": 1.50, \"file\": \"e2e/order.test.js\", \"safety\": \"prod\" },\r\n\
\t\t{ \"file\": \"e2e/gone.test.js\" }\r\n\t]\r\n}\r\n";

fn sync(project: &Project) -> String {
    let output = project.redress(&["safety", "manifest", "sync"]);
    assert!(output.status.success(), "{output:?}");
    stdout(&output)
}

#[test]
fn sync_creates_a_manifest_that_passes_the_check() {
    let project = suite();
    project.redress(&["safety", "manifest", "sync", "--dry-run"]);
    assert!(!project.root.join(PATH).exists());
    sync(&project);
    let entry = |name: &str, test: &str, safety: &str, mutates: bool| json!({ "file": format!("{name}.test.js"), "test_names": [test], "safety": safety, "mutates_data": mutates });
    let written: Value = serde_json::from_str(&project.read(PATH)).unwrap();
    assert_eq!(
        written["tests"],
        json!([
            entry("look", "looks", "prod", false),
            entry("order", "orders", "dev", true),
            entry("warm", "warms up", "dev", false)
        ])
    );
    assert_eq!(project.json(0, &["safety", "manifest", "check"])["valid"], true);
    assert!(sync(&project).contains("is up to date"));
}

#[test]
fn the_check_goes_both_ways_and_sync_keeps_what_people_wrote() {
    let project = suite();
    project.write(PATH, BY_HAND);
    let mut found = gaps(&project.json(1, &["safety", "manifest", "check"])["gaps"]);
    found.dedup();
    assert_eq!(
        found,
        ["order", "gone", "look", "warm"].map(|name| format!("manifest-out-of-date e2e/{name}.test.js"))
    );
    assert!(sync(&project).contains("removed e2e/gone.test.js"));
    let start = BY_HAND.split("\"prod\"").next().unwrap();
    let rest = "\"dev\", \"test_names\": [\"orders\"], \"mutates_data\": true },\r\n\t\t{\r\n\t\t\t\"file\": \"e2e/look.test.js\",";
    assert!(project.read(PATH).starts_with(&format!("{start}{rest}")), "{}", project.read(PATH));
    project.json(0, &["safety", "manifest", "check"]);
}

#[test]
fn a_test_must_be_listed_to_be_cleared() {
    let project = suite();
    project.write("e2e/look.test.js", &format!("// @prod-safe\n{READER}"));
    sync(&project);
    let check =
        |code| project.json(code, &["safety", "check", "e2e/look.test.js", "--target=https://shop.example"]);
    check(0);
    project.append("e2e/look.test.js", "test('is new', () => look());");
    assert_eq!(check(1)["gaps"][0]["tests"], json!(["is new"]));
}

#[test]
fn an_incomplete_exception_is_an_error_and_a_malformed_manifest_is_left_alone() {
    let project = suite();
    sync(&project);
    project.edit(
        PATH,
        "\"prod_exceptions\": []",
        r#""prod_exceptions": [{ "file": "order.test.js", "authorization": { "who": "QA" } }]"#,
    );
    let report = project.json(1, &["safety", "manifest", "check"]);
    assert!(report["gaps"][0]["evidence"].as_str().unwrap().ends_with(
        "lacks authorization.when, authorization.why, a test_data_tag that starts with `it-`, teardown"
    ));
    let version = r#"{"schema_version": "playwright-suite-manifest/v1", "tests": [{ "safety": "prod" }]}"#;
    for (text, cause) in [
        ("{ \"tests\": [", "it is not JSON"),
        (r#"{"schema_version": "v2"}"#, "this redress reads"),
        (version, "missing field `file`"),
    ] {
        project.write(PATH, text);
        for command in [&["safety", "manifest", "sync"][..], &["safety", "check"]] {
            assert!(project.refusal(command).contains(cause), "{text}");
        }
        assert_eq!(project.read(PATH), text);
    }
}

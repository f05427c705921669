//! `safety observe`: ambiguous files are settled by what they send to a real server.

use serde_json::Value;

use crate::project::{Project, stdout};
use crate::safety::gaps;
use crate::server::{Server, fixtures};

/// Each file as its path and class, in a scan's report or an observation's.
fn classes(document: &Value) -> Vec<String> {
    let line = |file: &Value| {
        let class = file["classification"].as_str().or(file["auto_classification"].as_str());
        format!("{} {}", file["path"].as_str().unwrap_or_default(), class.unwrap_or_default())
    };
    document["files"].as_array().expect("a list").iter().map(line).collect()
}

/// The button's label says nothing, and only the page knows what it sends.
fn spec(fixtures: &str, method: &str, last: &str) -> String {
    format!(
        "const {{ test }} = require('./fixtures.cjs');
test('zaps', async ({{ page, {fixtures} }}) => {{
  await page.route('**/page', (route) => route.fulfill({{ contentType: 'text/html', body: `<button onclick=\"fetch('/zap', {{ method: '{method}' }}).then(() => this.remove())\">Zap</button>` }}));
  await page.goto('/page');
  await page.getByRole('button', {{ name: 'Zap' }}).click();
  await page.getByRole('button').waitFor({{ state: 'detached' }});
  {last}
}});\n"
    )
}

const FIXTURES: &str = "exports.test = require('@playwright/test').test.extend({
  seeded: [async ({}, use) => use(await fetch(`${process.env.BASE_URL}/seed`, { method: process.env.VERB })), { scope: 'worker' }],
});\n";

#[test]
#[ignore = "needs Playwright and Chromium: run tools/test"]
fn a_click_is_settled_by_what_the_page_sends() {
    let project = Project::node(&[
        ("package.json", "{}"),
        ("fixtures.cjs", FIXTURES),
        ("a.spec.js", &spec("", "GET", "")),
        ("b.spec.js", &spec("", "POST", "")),
        ("c.spec.js", &spec("seeded", "GET", "")),
        ("d.spec.js", &spec("seeded", "GET", "")),
        ("e.spec.js", &spec("", "GET", "throw new Error('too soon');")),
    ])
    .env("VERB", "PUT");
    std::fs::copy(
        fixtures().join("playwright/playwright.config.cjs"),
        project.root.join("playwright.config.cjs"),
    )
    .unwrap();
    let server = Server::start(&project);
    let seen = project.json(2, &["safety", "observe", "--target", &server.http, "--format=json"]);
    let expected = ["a prod-safe", "b not-prod-safe", "c not-prod-safe", "d not-prod-safe", "e ambiguous"];
    assert_eq!(classes(&seen), expected.map(|it| it.replace(' ', ".spec.js ")));
    assert!(seen["files"][4]["reason"].as_str().unwrap().contains("too soon"), "{seen}");
    assert_eq!(server.take_arrivals(), ["/seed", "/zap"].map(String::from).into());
    assert_eq!(classes(&project.json(0, &["safety", "scan", "--format=json"])), classes(&seen));
}

#[test]
#[ignore = "needs pytest and Node: run tools/test"]
fn an_observation_holds_until_its_code_changes() {
    let test = |variable: &str, path: &str| {
        format!("import os, api\ndef test_it():\n    api.send(os.environ['{variable}'], '{path}')\n")
    };
    let api = "import os, requests\ndef send(method, path):\n    requests.request(method, os.environ['BASE_URL'] + path)\n";
    let project = Project::python(&[
        ("api.py", api),
        ("test_a.py", &test("LOOK", "/orders")),
        ("test_b.py", &test("SEND", "/orders")),
        ("test_c.py", &test("SEND", "/orders/filter")),
    ]);
    let project = project.env("LOOK", "GET").env("SEND", "POST");
    let server = Server::start(&project);
    let scanned = || classes(&project.json(0, &["safety", "scan", "--format=json"]));
    assert!(
        project
            .refusal(&["safety", "observe", "--target=https://shop.example"])
            .contains("counts as production")
    );
    project.json(0, &["safety", "observe", "--target", &server.http, "--dry-run", "--format=json"]);
    assert!(server.take_arrivals().is_empty() && !project.root.join("redress-observed.json").exists());

    project.json(2, &["safety", "observe", "--target", &server.http, "--format=json"]);
    assert_eq!(scanned(), ["test_a.py prod-safe", "test_b.py not-prod-safe", "test_c.py ambiguous"]);
    project.write("redress.toml", "[safety.reads]\nurls = ['POST /orders/filter']");
    assert!(
        stdout(&project.redress(&["safety", "scan", "--write-annotations"]))
            .contains("test_a.py  (observed on 20")
    );
    assert!(project.read("test_a.py").starts_with("# @prod-safe (observed)\n"));
    project.write("api.py", &api.replace('\n', "\r\n"));
    project.json(0, &["safety", "check"]);

    let plan = |code, more: &[&str]| {
        project.write("redress.toml", &format!("[hosts]\nproduction = ['{}']", server.http));
        let run =
            ["safety", "run", "--dry-run", "--format=json", "--target", &server.http, "--", "test_a.py"];
        let output = project.redress(&[&run[..6], more, &run[6..]].concat());
        assert_eq!(output.status.code(), Some(code), "{output:?}");
    };
    plan(0, &[]);
    plan(2, &["--selection-only"]);
    project.append("api.py", "    requests.get('/more')\n");
    plan(2, &[]);
    assert_eq!(scanned(), ["test_a.py ambiguous", "test_b.py ambiguous", "test_c.py ambiguous"]);
    assert_eq!(
        gaps(&project.json(1, &["safety", "check", "test_a.py"])["gaps"]),
        ["classification-mismatch test_a.py"]
    );
}

#[test]
fn observations_that_cannot_be_read_are_an_error() {
    let project = crate::safety::suite();
    for (text, cause) in
        [("<<<<<<< ours", "line 1"), (r#"{"schema_version": 2, "files": []}"#, "schema_version is 2")]
    {
        project.write("redress-observed.json", text);
        let said = project.refusal(&["safety", "check"]);
        assert!(said.contains("cannot use redress-observed.json") && said.contains(cause), "{said}");
    }
}

#[test]
#[ignore = "needs Jest: run tools/test"]
fn a_run_that_is_not_whole_shows_no_reader() {
    let send = "const send = (it) => fetch(process.env.BASE_URL + '/a', { method: process.env[it] });\n";
    let project = Project::node(&[
        ("package.json", "{}"),
        ("jest.config.js", "module.exports = { globalSetup: './seed.js' };"),
        ("seed.js", &format!("{send}module.exports = () => send('SEND');")),
        ("child.js", "console.log(1);"),
        (
            "a.test.js",
            &format!(
                "{send}test.failing('a', async () => {{ expect(process.env.X).toBe(1); await send('SEND'); }});"
            ),
        ),
        (
            "b.test.js",
            &format!(
                "{send}test('b', () => send('LOOK'));\nif (process.env.X) test('b', () => send('SEND'));"
            ),
        ),
        ("c.test.js", "test('c', () => { require('child_process').execSync('node child.js'); });"),
    ]);
    let project = project.env("LOOK", "GET").env("SEND", "POST");
    let server = Server::start(&project);
    let observe = |more: &[&str]| {
        classes(
            &project.json(
                2,
                &[&["safety", "observe", "--runner=jest", "--target", &server.http, "--format=json"], more]
                    .concat(),
            ),
        )
    };
    assert_eq!(observe(&["c.test.js", "--", "-t", "c"]), ["c.test.js ambiguous"]);
    assert_eq!(observe(&[]), ["a.test.js ambiguous", "b.test.js ambiguous", "c.test.js prod-safe"]);
    project.append("child.js", "console.log(2);");
    let scan = project.json(0, &["safety", "scan", "--format=json"]);
    assert_eq!(
        (&classes(&scan)[2][..], &scan["set_ups"][0]["classification"]),
        ("c.test.js ambiguous", &"not-prod-safe".into())
    );
}

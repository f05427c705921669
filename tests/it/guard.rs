//! The guard, against every way to write: each arrives without it, and none with it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::project::Project;
use crate::server::{Server, fixtures};

/// Tests of requests that look like writes and must keep working.
const HARMLESS: [&str; 4] = ["sign-in", "graphql-query", "telemetry", "mocked"];

fn with_fixtures(project: Project, folder: &str) -> (Project, Server) {
    for file in std::fs::read_dir(fixtures().join(folder))
        .expect("the fixtures")
        .flatten()
        .filter(|it| it.path().is_file())
    {
        std::fs::copy(file.path(), project.root.join(file.file_name())).expect("a copy");
    }
    project.write("redress.toml", "[safety]\ntelemetry = ['/telemetry']\n");
    let server = Server::start(&project);
    (project.env("NODE_TLS_REJECT_UNAUTHORIZED", "0"), server)
}

fn node() -> Project {
    Project::node(&[("package.json", "{}")])
}

fn items<'v>(document: &'v Value, key: &str) -> &'v [Value] {
    document[key].as_array().expect("a list")
}

fn text<'v>(item: &'v Value, key: &str) -> &'v str {
    item[key].as_str().unwrap_or_default()
}

/// Each test writes to `/write/<its name>` and swallows the error. The first of `runs` has every channel.
fn is_held_back(project: &Project, server: &Server, url: &str, runs: &[&[&str]], least_channels: usize) {
    let run = |code, flags: &[&str], arguments: &[&str]| {
        project.json(code, &[&["safety", "run", "--format=json", "--target", url], flags, arguments].concat())
    };
    let name = |test: &Value| text(test, "id").rsplit([' ', ':']).next().unwrap_or_default().to_owned();
    let is_harmless =
        |name: &String| HARMLESS.contains(&name.trim_start_matches("test_").replace('_', "-").as_str());
    let channels_of = |run: &Value| -> BTreeSet<String> {
        items(run, "tests").iter().map(name).filter(|name| !is_harmless(name)).collect()
    };
    let channels = channels_of(&run(0, &[], runs[0]));
    let arrived = server.take_arrivals();
    for channel in &channels {
        assert!(arrived.contains(&format!("/write/{channel}")), "{channel} does not arrive even unguarded");
    }

    for arguments in runs {
        let guarded = run(1, &["--guard"], arguments);
        assert_eq!(server.take_arrivals(), ["/graphql", "/login"].map(String::from).into());
        let blocked: Vec<&Value> =
            items(&guarded, "requests").iter().filter(|it| it["action"] == "blocked").collect();
        let paths: BTreeSet<String> =
            blocked.iter().filter_map(|it| text(it, "url").rsplit('/').next()).map(str::to_owned).collect();
        let own = channels_of(&guarded);
        assert!(own.len() >= least_channels && own.is_subset(&channels), "{own:?}");
        assert!(paths.is_superset(&own), "{:?} went unlogged", Vec::from_iter(own.difference(&paths)));
        for test in items(&guarded, "tests") {
            let is_blamed = blocked.iter().any(|it| it["test"] == test["id"] && it["source"].is_string());
            match is_harmless(&name(test)) {
                true => assert_eq!(test["outcome"], "passed", "{test}"),
                false => assert!(test["outcome"] == "failed" && is_blamed, "{test}"),
            }
        }
    }
}

#[test]
#[ignore = "needs Playwright and Chromium: run tools/test"]
fn no_channel_of_playwright_gets_through_over_http() {
    let (project, server) = with_fixtures(node(), "playwright");
    is_held_back(&project, &server, &server.http, &[&[]], 39);
}

#[test]
#[ignore = "needs Playwright and Chromium: run tools/test"]
fn no_channel_of_playwright_gets_through_over_https() {
    let (project, server) = with_fixtures(node(), "playwright");
    is_held_back(&project, &server, &server.https, &[&[]], 39);
}

#[test]
#[ignore = "needs Playwright: run tools/test"]
fn a_global_set_up_is_guarded_too() {
    let (project, server) = with_fixtures(node().env("GLOBAL_WRITES", "1"), "playwright");
    let run = |code, flag| {
        project.json(
            code,
            &["safety", "run", "--format=json", "--target", &server.http, flag, "--", "-g", "mocked"],
        )
    };
    run(0, "--observe");
    assert_eq!(
        server.take_arrivals(),
        ["/write/global-setup", "/write/global-teardown"].map(String::from).into()
    );
    assert_eq!(items(&run(1, "--guard"), "requests").len(), 2);
    assert!(server.take_arrivals().is_empty());
}

#[test]
#[ignore = "needs the JavaScript runners: run tools/test"]
fn no_client_of_node_gets_through_under_any_runner() {
    let (project, server) = with_fixtures(node(), "node");
    let runs: [&[&str]; 4] = [
        &["--runner=mocha", "--", "mocha.test.mjs"],
        &["--runner=jest", "--", "jest.test"],
        &["--runner=vitest", "--", "vitest.test"],
        &["--runner=node", "--", "node.test.mjs"],
    ];
    for url in [&server.http, &server.https] {
        is_held_back(&project, &server, url, &runs, 14);
    }
}

#[test]
#[ignore = "needs pytest and Chromium: run tools/test"]
fn no_client_of_python_gets_through() {
    let (project, server) = with_fixtures(Project::python(&[]), "python");
    for url in [&server.http, &server.https] {
        is_held_back(&project, &server, url, &[&[]], 19);
    }
}

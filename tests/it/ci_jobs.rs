//! The CI jobs that `redress init` derives, and the action. No forge runs here, so the tests run their scripts.

use std::path::Path;
use std::process::Output;

use expect_test::expect_file;
use redress_core::pattern;
use redress_core::regex::Captures;
use yaml_rust2::{Yaml, YamlLoader};

use crate::project::{Project, stderr, stdout, tools};
use crate::release::{Release, TAG, succeed};

const WORKFLOW: &str = ".github/workflows/redress.yml";
const PIPELINE: &str = "stages: [verify]\ndefault: {image: 'python:3.12', before_script: [export SHOP_FEE=5]}\n\
    .base: {services: ['redis:8'], variables: {SHOP_MODE: test}}\n\
    unit: {extends: .base, stage: verify, script: [ruff check, cd api, 'true || pip install .', pytest]}\n";

fn init(project: Project, source: &str) -> (Project, String) {
    let said = stdout(
        &project
            .redress_command()
            .env("REDRESS_GIT", source)
            .args(["init", "--github", "--gitlab"])
            .output()
            .expect("redress"),
    );
    (project, said)
}

fn with_workflow(workflow: &str) -> (Project, String) {
    let files =
        [("api/pytest.ini", ""), (".github/workflows/ci.yml", workflow), (".gitlab-ci.yml", PIPELINE)];
    init(Project::with(&files), "https://git.example/redress#v1.0.0")
}

fn with_only_files() -> (Project, String) {
    let files = [
        ("api/pytest.ini", ""),
        ("api/uv.lock", ""),
        ("it's/package.json", r#"{"scripts": {"test": "playwright test"}}"#),
        ("it's/pnpm-lock.yaml", ""),
        (".nvmrc", "22"),
    ];
    init(Project::with(&files), "")
}

fn load(project: &Project, path: &str) -> Yaml {
    YamlLoader::load_from_str(&project.read(path)).expect("YAML").remove(0)
}

#[test]
fn the_job_has_the_projects_set_up_and_nothing_that_a_fork_lacks() {
    let (project, said) = with_workflow(include_str!("../workflows/given.yml"));
    let derived = project.read(WORKFLOW);
    expect_file![Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/workflows/derived.yml")]
        .assert_eq(&derived);
    assert!(derived.lines().all(|line| line.starts_with('#') || !line.contains("secrets.")));
    for named in ["`Fetch the licence`, which needs secrets.LICENCE", "`Ship`, which deploys", "`SENTRY_DSN`"]
    {
        assert!(said.contains(named), "{said}");
    }
    let job = &load(&project, ".gitlab/redress.yml")["redress"];
    assert_eq!((job["image"].as_str(), job["services"][0].as_str()), (Some("python:3.12"), Some("redis:8")));
}

#[test]
fn a_job_that_cannot_stand_alone_or_tests_a_deployment_is_not_copied() {
    let derived = |on: &str, job: &str, first: &str| {
        let text = format!(
            "on: {on}\njobs:\n  up: {{steps: []}}\n  a:\n    {job}\n    steps: [{first}, run: cd api && pytest]\n"
        );
        with_workflow(&text).0.read(WORKFLOW)
    };
    for (job, first) in [
        ("runs-on: windows-latest", "run: ls"),
        ("runs-on: ubuntu-latest", "uses: actions/download-artifact@v4"),
        ("runs-on: ubuntu-latest", "run: flyctl deploy"),
        ("needs: up", "run: 'echo ${{ needs.up.outputs.a }}'"),
        ("environment: eu", "run: ls"),
    ] {
        assert!(derived("push", job, first).contains("from the project's files"), "{job} {first}");
    }
    let own_machine = |on| derived(on, "runs-on: [self-hosted]", "run: ls").contains("- self-hosted");
    assert_eq!((own_machine("push"), own_machine("pull_request")), (false, true));
}

#[test]
fn with_no_job_to_copy_the_languages_are_set_up_from_the_files() {
    let (project, said) = with_only_files();
    let derived = project.read(WORKFLOW);
    for part in [
        "setup-python@",
        "node-version-file",
        "pip install uv",
        "corepack enable",
        "playwright install",
        "--install",
    ] {
        assert!(derived.contains(part), "{part}: {derived}");
    }
    assert!(said.contains("does not know where CI can get it"), "{said}");
}

#[test]
#[ignore = "needs actionlint and zizmor: run tools/test"]
fn the_jobs_pass_the_linters() {
    for (project, _) in [with_workflow(include_str!("../workflows/given.yml")), with_only_files()] {
        let script = format!(
            r#"PATH="$PATH:{}/.venv/bin"
            actionlint .github/workflows/redress*.yml
            zizmor --offline --quiet --strict-collection .github/workflows/redress*.yml
            check-jsonschema --builtin-schema gitlab-ci .gitlab/redress.yml"#,
            tools().display()
        );
        assert!(succeed(&project, &script).contains("No findings"));
    }
}

/// A shop whose change is a bug. Its test passes at the base only with what its CI sets up.
fn broken_shop(release: &Release) -> Project {
    let workflow = "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: true || pip install .\n      \
        - run: |\n          export SHOP_FEE=5\n          cd api && pytest\n";
    let project = Project::python(&[
        (".github/workflows/ci.yml", workflow),
        (".gitlab-ci.yml", PIPELINE),
        ("api/pytest.ini", ""),
        (
            "api/shop.py",
            "import os\n\ndef fee(total):\n    return 0 if total >= 50 else int(os.environ['SHOP_FEE'])\n",
        ),
        ("api/test_shop.py", "from shop import fee\n\ndef test_fee():\n    assert fee(1) == 5\n"),
    ]);
    let (project, _) = init(release.within_reach(project), &format!("{}#{TAG}", release.url));
    project.misspell("api/shop.py");
    project.commit("Work on the shop");
    project
}

/// Runs the scripts of a job's steps, and of a local action's, as for a fork. Returns how each ended.
fn run_steps(project: &Project, steps: &Yaml, action: &str) -> Vec<Output> {
    let fill = |text: &str| {
        pattern!(r"\$\{\{[^']*?(?:'(.*)' )?\}\}")
            .replace_all(text, |it: &Captures<'_>| it.get(1).map_or("", |it| it.as_str()).to_owned())
            .into_owned()
    };
    let mut ended: Vec<Output> = Vec::new();
    for step in
        steps.as_vec().expect("steps").iter().filter(|it| it["if"].as_str() != Some("inputs.args != ''"))
    {
        if let Some(folder) = step["uses"].as_str().filter(|it| it.starts_with("./")) {
            ended.extend(run_steps(
                project,
                &load(project, &format!("{folder}/action.yml"))["runs"]["steps"],
                folder,
            ));
        }
        let Some(script) = step["run"].as_str() else { continue };
        let variables = step["env"].as_hash().into_iter().flatten();
        let mut command = project.command(step["shell"].as_str().unwrap_or("bash"));
        command.envs(variables.filter_map(|(name, value)| Some((name.as_str()?, fill(value.as_str()?)))));
        command.env("GITHUB_WORKSPACE", &project.root).env("GITHUB_ACTION_PATH", project.root.join(action));
        command.env("RUNNER_TEMP", &project.outside).env("GITHUB_OUTPUT", "/dev/null");
        let script = format!("touch \"$GITHUB_PATH\"; PATH=$PATH:$(cat \"$GITHUB_PATH\")\n{script}");
        ended.push(
            command
                .env("GITHUB_PATH", project.outside.join("path"))
                .args(["-ec", &script])
                .output()
                .expect("a shell"),
        );
    }
    ended
}

#[track_caller]
fn assert_finds_the_bug(project: &Project, result: &str) {
    let result: serde_json::Value = serde_json::from_str(&project.read(result)).expect("JSON");
    let found = &result["classifications"][0];
    assert_eq!(
        (found["verdict"].as_str(), found["in_scope"].as_bool()),
        (Some("APPLICATION_BUG"), Some(true)),
        "{result}"
    );
}

#[test]
#[ignore = "needs pytest, npm and curl: run tools/test"]
fn each_forges_job_downloads_the_release_and_reaches_a_verdict() {
    let release = Release::publish();
    let project = broken_shop(&release);
    let ended = run_steps(&project, &load(&project, WORKFLOW)["jobs"]["triage"]["steps"], "");
    let failed: Vec<_> = ended.iter().filter(|it| !it.status.success()).collect();
    assert!(matches!(failed[..], [gate] if gate.status.code() == Some(1)), "{ended:?}");
    assert_finds_the_bug(&project, "../run.json");
    assert!(project.read("../run.html").contains("test_fee"));

    let pipeline = load(&project, ".gitlab/redress.yml");
    for (job, part, code) in
        [("redress-build", "script", 0), ("redress", "script", 1), ("redress", "after_script", 0)]
    {
        let lines: Vec<&str> =
            pipeline[job][part].as_vec().expect("a script").iter().filter_map(Yaml::as_str).collect();
        let variables = pipeline[job]["variables"].as_hash().into_iter().flatten();
        let mut command = project.command("bash");
        command.envs(variables.filter_map(|(name, value)| name.as_str().zip(value.as_str())));
        let output =
            command.env("CI_PROJECT_DIR", &project.root).args(["-ec", &lines.join("\n")]).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{job}: {}", stderr(&output));
    }
    assert_finds_the_bug(&project, ".redress-tool/run.json");
}

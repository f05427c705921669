//! The wheel, the npm packages and the archive, and what installs them.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::project::{Project, stderr, stdout, tools};
use crate::release::{Release, TAG, succeed};
use crate::setting_up::{commit_with_hook, have_a_writer_refused};
use crate::triaged::Triaged;

const VERSION: &str = concat!("redress ", env!("CARGO_PKG_VERSION"), "\n");

#[test]
#[ignore = "needs maturin and uv: run tools/test"]
fn uvx_runs_the_wheel_by_either_name() {
    let manifest = "[package]\nname = \"redress\"\nversion = \"7.0.0\"\nedition = \"2024\"\n[workspace]\n";
    let main =
        r#"fn main() { println!("redress 7.0.0 {:?}", std::env::args().skip(1).collect::<Vec<_>>()) }"#;
    let project = Project::with(&[("Cargo.toml", manifest), ("src/main.rs", main), ("docs/a.md", "")]);
    let script = format!(
        r#"mkdir tools && cp "$1/tools/package" tools && cp -R "$1/packaging" "$1/README.md" "$1"/LICENSE-* .
        export PATH="$PATH:{}/.venv/bin" UV_CACHE_DIR=../cache UV_OFFLINE=1
        cargo generate-lockfile && tools/package --profile dev >&2
        uvx ./target/packages/*.whl 'a b' && uvx --from ./target/packages/*.whl redress c"#,
        tools().display()
    );
    assert_eq!(succeed(&project, &script), "redress 7.0.0 [\"a b\"]\nredress 7.0.0 [\"c\"]\n");
}

/// Its one test waits if `WAIT` names a file to make, and else fails with the variables that it has.
fn showing_its_environment() -> Project {
    let command = r#"[ -z "$WAIT" ] || { touch "$WAIT"; sleep 60; }; env > "$TMPDIR/seen"; echo 'not ok 1 a' > "$1"; echo 1..1 >> "$1""#;
    let settings = "[suite]\ncommand = \"sh run.sh {report}\"\n";
    Project::with(&[("run.sh", command), ("redress.toml", settings)])
}

#[test]
#[ignore = "needs npm: run tools/test"]
fn the_npm_launcher_passes_on_codes_and_signals_and_nothing_of_npx() {
    let release = Release::publish();
    let files = release.source.outside.join("files");
    let project = showing_its_environment().env("FILES", &files.display().to_string());
    let cache = project.outside.join("cache").display().to_string();
    let project = project.env("npm_config_offline", "true").env("npm_config_cache", &cache);
    succeed(
        &project,
        r#"npx --yes --package "$FILES"/redress-linux-*.tgz -c 'redress-linux-$(node -p process.arch) triage'"#,
    );
    let seen = project.read("../seen");
    assert!(
        seen.contains("FILES=") && !seen.contains("npm_config_package") && !seen.contains("npm_config_yes")
    );

    succeed(&project, r#"npm install --prefix ../installed "$FILES"/*.tgz"#);
    let launcher = || {
        project.command(&project.outside.join("installed/node_modules/.bin/redress").display().to_string())
    };
    assert_eq!(launcher().args(["triage", "--gate=all"]).output().unwrap().status.code(), Some(1));
    let started = project.outside.join("started");
    let mut waiting = launcher().arg("triage").env("WAIT", &started).stderr(Stdio::null()).spawn().unwrap();
    while !started.exists() && waiting.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    kill(Pid::from_raw(waiting.id().cast_signed()), Signal::SIGTERM).unwrap();
    let status = waiting.wait().unwrap();
    assert_eq!((status.code(), status.signal()), (Some(130), None), "redress itself cleared up");

    succeed(&project, "rm -r ../installed/node_modules/redress-linux-*");
    assert!(stderr(&launcher().output().unwrap()).contains("with its optional dependencies"));
}

#[test]
fn an_environment_that_holds_only_redress_is_not_the_projects() {
    let project = showing_its_environment();
    project.write("../tool/pyvenv.cfg", "");
    project.write("../tool/lib/python3.12/site-packages/redress_cli-1.dist-info/RECORD", "");
    succeed(&project, r#"mkdir ../tool/bin && { ln "$2" ../tool/bin || cp "$2" ../tool/bin; }"#);
    let is_on_path = || {
        succeed(&project, r#"PATH="$TMPDIR/tool/bin:$PATH" redress triage"#);
        project.read("../seen").lines().any(|it| it.starts_with("PATH=") && it.contains("/tool/bin"))
    };
    assert!(!is_on_path());
    project.write("../tool/lib/python3.12/site-packages/pytest-9.dist-info/RECORD", "");
    assert!(is_on_path());
}

#[test]
#[ignore = "needs npm and curl: run tools/test"]
fn only_a_release_is_downloaded_and_only_with_its_checksum() {
    let release = Release::publish();
    let project = release.within_reach(Project::with(&[])).env("URL", &release.url);
    let install = |source: &str, variables: &str| {
        let script = format!(
            "rm -rf ../to; {variables} {source}/packaging/install.sh ../to && ../to/bin/redress --version"
        );
        let output = project.script(&["sh"], &script);
        assert_eq!(output.status.success(), project.outside.join("to/bin/redress").exists());
        stdout(&output) + &stderr(&output)
    };
    succeed(&project, "git clone --quiet $URL ../clone");
    assert_eq!(install("../clone", ""), VERSION);
    assert!(install("../clone", "REDRESS_SHA256=0a1b").contains("not the expected one"));

    let action = format!("../_actions/owner/redress/{TAG}");
    succeed(&project, &format!("mkdir -p {action} && cp -R ../clone/* {action}"));
    let archives = format!("REDRESS_ARCHIVES=$URL/releases/download/{TAG}");
    assert_eq!(install(&action, &archives), VERSION);
    assert!(install(&action, "GITHUB_SERVER_URL=$URL").contains("has no archive to be had"));

    succeed(&release.source, "for it in ../files/*.tar.gz; do echo more >> $it; done");
    let tampered = install("../clone", "");
    assert!(tampered.contains("not the expected one") && !tampered.contains("asked to"), "{tampered}");
    succeed(
        &project,
        "git -C ../clone -c user.name=t -c user.email=t@example.invalid commit --allow-empty -m Later",
    );
    let later = install("../clone", "");
    assert!(later.contains("is not the release") && later.contains("asked to build"), "{later}");
}

#[test]
#[ignore = "needs pre-commit: run tools/test"]
fn the_hook_installs_the_release_once() {
    let release = Release::publish();
    let config = format!(
        "repos:\n- repo: {}\n  rev: {TAG}\n  hooks:\n  - id: redress-safety\n",
        release.source.root.display()
    );
    let archives = format!("{}/releases/download/{TAG}", release.url);
    let project = Project::python(&[(".pre-commit-config.yaml", &config)]).env("REDRESS_ARCHIVES", &archives);
    have_a_writer_refused(&project);
    succeed(&release.source, "rm -r ../files");
    project.edit("test_new.py", "@prod-safe", "@not-prod-safe");
    assert!(
        commit_with_hook(&project).contains("Passed") && project.git(&["log", "-1", "--format=%s"]) == "Test"
    );
}

#[test]
#[ignore = "needs Python and Landlock: run tools/test"]
fn without_rust_the_demo_is_in_python_and_without_either_it_says_so() {
    let project = Project::folder();
    succeed(&project, r#"mkdir ../bin && ln -s "$(command -v git)" "$(command -v sh)" ../bin"#);
    let path = project.outside.join("bin").display().to_string();
    let project = project.env("PATH", &path);
    assert!(project.refusal(&["demo"]).contains("neither cargo nor python3"));

    project.link("../bin/python3", &tools().join(".venv/bin/python").canonicalize().unwrap());
    let triaged = Triaged::from(&project.redress(&["demo", "--format=json"]));
    triaged.expect("ten_items_are_discounted", "APPLICATION_BUG high cart.py:5");
    triaged.expect("button_has_its_label", "TEST_BUG high page.py:11");
    triaged.expect_polluter("price_is_in_dollars", "euros_can_be_chosen");
    triaged.expect("wholesale_account", "ENVIRONMENT_ISSUE high");
    assert!(stdout(&project.redress(&["demo", "--review"])).contains("BLOCK (expectation-changed)"));
}

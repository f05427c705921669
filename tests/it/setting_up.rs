//! `redress init`, completions and the pre-commit hook.

use crate::project::{Project, stdout};

#[test]
fn init_writes_settings_that_work_and_overwrites_nothing() {
    let project = Project::with(&[("test_a.py", "def test_a():\n    assert a\n")]);
    let (before, all) = (project.state(), ["init", "--github", "--gitlab", "--skill"]);
    assert!(
        stdout(&project.redress(&[&all[..], &["--dry-run"]].concat())).contains("Would write redress.toml")
    );
    assert_eq!(project.state(), before);
    assert_eq!(stdout(&project.redress(&all)).matches("Wrote ").count(), 6);

    let every_example: String = project
        .read("redress.toml")
        .split_inclusive('\n')
        .skip(1)
        .map(|line| line.trim_start_matches("# "))
        .collect();
    project.write("redress.toml", &every_example);
    assert!(project.redress(&["audit"]).status.success());
    assert_eq!(stdout(&project.redress(&all)).matches("Kept ").count(), 6);
    assert_eq!(project.read("redress.toml"), every_example);
}

#[test]
fn the_workflow_names_its_source_for_forks_but_never_a_credential() {
    let workflow = |url: &str| {
        stdout(&Project::with(&[]).env("REDRESS_GIT", url).redress(&["init", "--github", "--dry-run"]))
    };
    assert!(
        workflow("https://git.example/redress#0a1b")
            .contains("vars.REDRESS_GIT || 'https://git.example/redress' }}")
    );
    assert!(!workflow("https://me:hunter2@git.example/redress").contains("hunter2"));
}

#[test]
#[ignore = "needs bash: run tools/test"]
fn bash_completes_a_flag() {
    let script = "source <(redress completions bash); COMP_WORDS=(redress triage --post); COMP_CWORD=2; _redress redress --post triage; echo $COMPREPLY";
    assert_eq!(stdout(&Project::folder().script(&["bash"], script)).trim(), "--post-comment");
}

#[test]
#[ignore = "needs pre-commit: run tools/test"]
fn pre_commit_stops_a_writing_test_that_calls_itself_safe() {
    let hooks = Project::with(&[(".pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"))]);
    let config = format!(
        "repos:\n- repo: {}\n  rev: {}\n  hooks:\n  - id: redress-safety-installed\n",
        hooks.root.display(),
        hooks.git(&["rev-parse", "HEAD"])
    );
    let project = Project::python(&[
        (".pre-commit-config.yaml", &config),
        ("test_old.py", "def test_unannotated():\n    pass\n"),
    ]);
    let project = project.program("redress", &format!("exec {} \"$@\"", env!("CARGO_BIN_EXE_redress")));
    have_a_writer_refused(&project);
    project.edit("test_new.py", "@prod-safe", "@not-prod-safe");
    assert!(
        commit_with_hook(&project).contains("Passed") && project.git(&["log", "-1", "--format=%s"]) == "Test"
    );
}

pub fn commit_with_hook(project: &Project) -> String {
    project.shell("export PRE_COMMIT_HOME=$TMPDIR/cache; pre-commit install; git add -A; git -c user.name=t -c user.email=t@example.invalid commit -m Test 2>&1")
}

pub fn have_a_writer_refused(project: &Project) {
    project.write(
        "test_new.py",
        "# @prod-safe\nimport requests\n\ndef test_a():\n    requests.delete('http://localhost/orders/1')\n",
    );
    let refused = commit_with_hook(project);
    assert!(refused.contains("Failed") && refused.contains("test_new.py"), "{refused}");
}

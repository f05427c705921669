//! Infrastructure suites, with the real OpenTofu. Their only resource is a file in the test's temporary folder.

use nix::sys::signal::Signal;

use crate::interruption::{eventually, start, stop};
use crate::project::Project;

const MODULE: &str = r#"variable "redress_state" {
  default = "shared"
}

locals {
  replicas = 3
}

resource "terraform_data" "server" {
  provisioner "local-exec" {
    command = "touch $TMPDIR/ever $TMPDIR/server-${var.redress_state}; test ! -e $TMPDIR/stall || sleep 600"
  }
}
"#;

const PLAN: &str = "run \"replicas\" {\n  command = plan\n  assert {\n    condition     = local.replicas == 3\n    error_message = \"too few\"\n  }\n}\n";
const APPLY: &str = "run \"boots\" {\n  # command = plan\n}\n";
const DECLARED: &str = "[infrastructure]\nteardown = \"rm -f $TMPDIR/server-$REDRESS_STATE\"\nstate = \"test-{run}\"\napply-time = \"1m\"\nteardown-time = \"1m\"\n";

fn module(more: &[(&str, &str)]) -> Project {
    Project::with(
        &[&[("main.tf", MODULE), ("tests/plan.tftest.hcl", PLAN), ("tests/apply.tftest.hcl", APPLY)], more]
            .concat(),
    )
}

fn servers(project: &Project) -> usize {
    let entries = std::fs::read_dir(&project.outside).expect("the temporary folder").flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("server-")).count()
}

#[test]
#[ignore = "needs OpenTofu: run tools/test"]
fn plans_run_and_an_apply_does_not() {
    let project = module(&[]);
    project.edit("main.tf", "replicas = 3", "replicas = 2");
    let triaged = project.triage(&[]);
    project.reproduce(triaged.expect("replicas", "APPLICATION_BUG low main.tf:6"));
    assert!(
        triaged.mentions("tests/apply.tftest.hcl would provision") && !project.outside.join("ever").exists()
    );
}

#[test]
#[ignore = "needs OpenTofu: run tools/test"]
fn a_file_that_applies_at_the_base_is_not_run_there() {
    let project = module(&[("tests/plan.tftest.hcl", &PLAN.replace("  command = plan\n", ""))]);
    project.write("tests/plan.tftest.hcl", PLAN);
    project.edit("main.tf", "replicas = 3", "replicas = 2");
    assert_eq!(project.triage(&[]).finding("replicas")["in_scope"], true);
    assert!(!project.outside.join("ever").exists());
}

#[test]
#[ignore = "needs OpenTofu: run tools/test"]
fn an_apply_with_nothing_real_in_it_runs() {
    let project = Project::with(&[
        ("main.tf", "resource \"terraform_data\" \"note\" {}\n"),
        ("main.tftest.hcl", APPLY),
    ]);
    let triaged = project.triage(&["--gate=all"]);
    assert_eq!((&triaged.json["suites"][0]["passed"], triaged.code), (&3.into(), Some(0)));
}

#[test]
#[ignore = "needs OpenTofu: run tools/test"]
fn validate_and_fmt_get_verdicts() {
    let project = module(&[]);
    project.edit("main.tf", "replicas = 3", "replicas = var.replicas");
    project.triage(&[]).expect("validate", "APPLICATION_BUG high main.tf:6");
    project.edit("main.tf", "= var.replicas", "=   3");
    assert_eq!(project.triage(&[]).finding("fmt")["culprit"]["start_line"], 6);
}

#[test]
#[ignore = "needs OpenTofu: run tools/test"]
fn a_declared_apply_runs_under_its_own_state_and_is_torn_down() {
    let project = module(&[("redress.toml", DECLARED)]);
    assert!(
        project.refusal(&["triage", "--budget=90s"]).contains("need 120s")
            && !project.outside.join("ever").exists()
    );
    project.edit("main.tf", "replicas = 3", "replicas = 2");
    assert_eq!(project.triage(&[]).json["complete"], true);
    assert!(project.outside.join("ever").exists() && servers(&project) == 0);
    project.edit("redress.toml", "rm -f", "false");
    assert!(project.refusal(&["triage"]).contains("resources of the state `test-"));
}

#[test]
#[ignore = "needs OpenTofu: run tools/test"]
fn the_teardown_survives_ctrl_c_and_kill_9() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let project = module(&[("redress.toml", DECLARED)]);
        std::fs::write(project.outside.join("stall"), "").unwrap();
        let child = start(&project);
        eventually("the apply", || (servers(&project) == 1).then_some(()));
        stop(child, signal);
        eventually("the teardown", || (servers(&project) == 0).then_some(()));
    }
}

#[test]
fn a_suite_that_uses_a_provisioning_library_is_refused() {
    let project = Project::with(&[
        ("requirements.txt", "pytest-terraform\n"),
        ("redress.toml", "[suite]\nrunner = \"custom\"\ncommand = \"touch ran\"\n"),
    ]);
    assert!(project.refusal(&["triage"]).contains("requirements.txt has pytest-terraform"));
    project.append("redress.toml", &DECLARED.replace("-{run}", ""));
    assert!(project.refusal(&["triage"]).contains("must hold {run}"));
    assert!(!project.root.join("ran").exists());
}

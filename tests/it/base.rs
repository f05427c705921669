//! How the change is found. A dry run shows it without running a test.

use crate::cargo::{LIBRARY, TESTS, slipped, uncompiled, with_a_slip};
use crate::project::{Project, stdout};

fn plan(project: &Project, arguments: &[&str]) -> String {
    let before = project.state();
    let output = project.redress(&[&["triage", "--dry-run"], arguments].concat());
    assert!(output.status.success(), "{output:?}");
    assert_eq!(project.state(), before);
    assert!(!project.root.join(".redress").exists() && !project.root.join("target").exists());
    stdout(&output)
}

fn clone_of(origin: &Project, options: &[&str]) -> Project {
    let clone = Project::folder();
    clone.git(
        &[&["clone", "--quiet"], options, &[&format!("file://{}", origin.root.display()), "."]].concat(),
    );
    clone
}

#[test]
fn committed_staged_unstaged_and_untracked_work_all_count() {
    let project = with_a_slip();
    project.write("staged.txt", "a");
    project.git(&["add", "staged.txt"]);
    project.append("tests/shop.rs", "\n");
    project.write("untracked.txt", "b");
    let plan = plan(&project, &[]);
    assert!(plan.contains("4 files changed since main") && plan.contains("Would run: cargo test"), "{plan}");
}

#[test]
fn the_base_is_where_the_branch_forked() {
    let project = with_a_slip();
    project.git(&["checkout", "--quiet", "main"]);
    project.write("later.txt", "a");
    project.commit("Move on");
    project.git(&["checkout", "--quiet", "change"]);
    assert!(plan(&project, &[]).contains("1 file changed since main"));
}

#[test]
fn on_the_default_branch_it_is_uncommitted_work_or_else_the_last_commit() {
    let project = with_a_slip();
    project.git(&["branch", "--move", "--force", "main"]);
    assert!(plan(&project, &[]).contains("1 file changed since HEAD~1"));
    project.write("src/new.rs", "");
    assert!(plan(&project, &[]).contains("1 file changed since HEAD ("));
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let project = with_a_slip();
    for name in ["flag", "variable", "file"] {
        project.git(&["branch", name, "main"]);
    }
    project.write("redress.toml", "[triage]\nagainst = \"file\"\n");
    assert!(plan(&project, &[]).contains("since file"));
    let project = project.env("AI_REVIEW_DIFF_RANGE", "variable...HEAD");
    assert!(plan(&project, &[]).contains("since variable"));
    assert!(plan(&project, &["--against=flag"]).contains("since flag"));
}

#[test]
fn unpushed_work_is_measured_from_the_upstream() {
    let clone = clone_of(&with_a_slip(), &[]);
    clone.write("local.txt", "a");
    clone.commit("Work");
    assert!(plan(&clone, &["--unpushed"]).contains("1 file changed since origin/change"));
}

#[test]
#[ignore = "needs Landlock: run tools/test"]
fn a_shallow_ci_checkout_fetches_its_base() {
    let origin = slipped(uncompiled());
    let clone = clone_of(&origin, &["--depth=1", "--branch=change"]).env("GITHUB_BASE_REF", "main");
    let triaged = crate::triaged::Triaged::from(&clone.redress(&["triage", "--format=json"]));
    triaged.expect("fifty", "APPLICATION_BUG high src/lib.rs:2");
    assert!(triaged.mentions("was fetched from origin"));
}

#[test]
fn a_first_commit_has_no_base_and_still_gets_verdicts() {
    let project = Project::rust(&LIBRARY.replace(">=", ">"), TESTS);
    let triaged = project.triage(&[]);
    triaged.expect("fifty", "APPLICATION_BUG low");
    assert!(triaged.json["base"].is_null());
}

#[test]
#[ignore = "needs Landlock: run tools/test"]
fn it_works_from_a_subfolder() {
    let project = with_a_slip();
    let output = project
        .redress_command()
        .current_dir(project.root.join("tests"))
        .args(["triage", "--format=json"])
        .output();
    crate::triaged::Triaged::from(&output.unwrap()).expect("fifty", "APPLICATION_BUG high src/lib.rs:2");
}

#[test]
fn with_only_the_remote_branch_nothing_is_blamed_on_shallowness() {
    let clone = clone_of(&with_a_slip(), &[]);
    let plan = plan(&clone, &["--against=main"]);
    assert!(
        plan.contains("1 file changed since origin/main")
            && plan.contains("no local main")
            && !plan.contains("shallow"),
        "{plan}"
    );
}

/// Triages for real, since a dry run fetches nothing, and checks that the slip is found against this commit.
fn finds_the_slip(clone: &Project, arguments: &[&str], base: &str) {
    let triaged =
        crate::triaged::Triaged::from(&clone.redress(&[&["triage", "--format=json"], arguments].concat()));
    assert_eq!(triaged.json["base"], base, "{:#}", triaged.json);
    assert_eq!(triaged.finding("fifty")["culprit"]["start_line"], 2);
}

#[test]
fn fetching_a_base_leaves_a_full_clone_full() {
    let origin = slipped(uncompiled());
    let clone = clone_of(&origin, &["--single-branch", "--branch=change"]);
    finds_the_slip(&clone, &["--against=main"], &origin.git(&["rev-parse", "main"]));
    assert_eq!(clone.git(&["rev-parse", "--is-shallow-repository"]), "false");
}

#[test]
fn a_shallow_clone_is_deepened_past_an_older_wrong_base() {
    let origin = uncompiled();
    origin.git(&["branch", "old"]);
    origin.git(&["checkout", "--quiet", "main"]);
    origin.commit("The true base");
    let base = origin.git(&["rev-parse", "HEAD"]);
    origin.git(&["checkout", "--quiet", "-B", "change"]);
    origin.edit("src/lib.rs", ">= 50", "> 50");
    (0..4).for_each(|_| origin.commit("Work"));
    // Through this merge, the first commit is nearer than the true base.
    let merge = origin.git(&["commit-tree", "HEAD^{tree}", "-p", "HEAD", "-p", "old", "-m", "Merge"]);
    origin.git(&["reset", "--quiet", &merge]);
    let clone = clone_of(&origin, &["--depth=3", "--no-single-branch"]);
    assert_ne!(clone.git(&["merge-base", "origin/main", "HEAD"]), base);
    assert!(plan(&clone, &[]).contains("shallow clone does not show"));
    finds_the_slip(&clone, &[], &base);
}

/// Moves `main` on, and merges the change into it as a forge does for a pull request. Returns the new `main`.
fn open_pull_request(origin: &Project) -> String {
    let head = origin.git(&["rev-parse", "HEAD"]);
    origin.git(&["checkout", "--quiet", "main"]);
    origin.write("later.txt", "a");
    origin.commit("Move on");
    let base = origin.git(&["rev-parse", "HEAD"]);
    origin.git(&["checkout", "--quiet", "--detach"]);
    origin.git(&["merge", "--quiet", "--no-ff", "change", "-m", &format!("Merge {head} into {base}")]);
    origin.git(&["update-ref", "refs/pull/7/merge", "HEAD"]);
    base
}

#[test]
fn a_detached_merge_commit_is_measured_from_its_first_parent() {
    let origin = slipped(uncompiled());
    let base = open_pull_request(&origin);
    let clone = Project::folder();
    clone.git(&["init", "--quiet"]);
    clone.git(&["remote", "add", "origin", &format!("file://{}", origin.root.display())]);
    clone.git(&["fetch", "--quiet", "--depth=1", "origin", "refs/pull/7/merge"]);
    clone.git(&["checkout", "--quiet", "FETCH_HEAD"]);
    finds_the_slip(&clone, &[], &base);
}

#[test]
fn a_pull_request_is_found_by_its_number() {
    let origin = slipped(uncompiled());
    let (clone, fork_point) = (clone_of(&origin, &["--single-branch"]), origin.git(&["rev-parse", "main"]));
    open_pull_request(&origin);
    finds_the_slip(&clone, &["--pr=7"], &fork_point);
    assert!(clone.refusal(&["triage", "--pr=8"]).contains("no open, mergeable pull request 8"));
}

/// The repositories `team/shop` and `fork/shop`, whose `main` is one commit behind, and a clone of the fork's branch.
fn fork() -> (Project, Project, String) {
    let team = uncompiled();
    let place = |owner: &str| team.outside.join(owner).join("shop.git").display().to_string();
    team.git(&["clone", "--quiet", "--bare", ".", &place("fork")]);
    team.write("later.txt", "a");
    team.commit("Move on");
    team.git(&["branch", "--force", "main"]);
    team.git(&["clone", "--quiet", "--bare", ".", &place("team")]);
    team.edit("src/lib.rs", ">= 50", "> 50");
    team.commit("Slip");
    team.git(&["push", "--quiet", &place("fork"), "change"]);
    let clone = Project::folder();
    clone.git(&["clone", "--quiet", &place("fork"), "."]);
    let base = team.git(&["rev-parse", "main"]);
    (team, clone, base)
}

#[test]
fn a_forks_base_comes_from_the_pull_requests_repository() {
    let (team, clone, base) = fork();
    let clone = clone.env("AI_REVIEW_REPO_SLUG", "team/shop").env("AI_REVIEW_PR_BASE", "main");
    finds_the_slip(&clone, &[], &base);
    drop(team);
}

#[test]
fn a_stale_base_gives_way_to_a_newer_one() {
    let (team, clone, _) = fork();
    clone.git(&["branch", "main", "origin/main"]);
    clone.git(&[
        "remote",
        "add",
        "--fetch",
        "upstream",
        &team.outside.join("team/shop.git").display().to_string(),
    ]);
    assert!(plan(&clone, &[]).contains("1 file changed since upstream/main"));
    assert!(plan(&clone, &["--against=main"]).contains("The local main is behind"));
}

#[test]
#[ignore = "needs Landlock and sed: run tools/test"]
fn a_culprit_inside_a_submodule() {
    let rules = Project::with(&[("rules.rs", LIBRARY)]);
    let project = Project::rust("include!(\"../rules/rules.rs\");\n", TESTS);
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "--quiet",
        "add",
        &rules.root.display().to_string(),
        "rules",
    ]);
    project.git(&["config", "--file=.gitmodules", "submodule.rules.ignore", "all"]);
    project.commit("Add the rules");
    project.edit("rules/rules.rs", ">= 50", "> 50");
    project.git(&["-C", "rules", "commit", "--quiet", "--all", "--message=Slip"]);
    project.git(&["add", "--force", "rules"]);
    project.commit("Update the rules");
    project.triage(&["--against=HEAD~1"]).expect("fifty", "APPLICATION_BUG medium rules/rules.rs:2");
}

#[test]
#[ignore = "needs Landlock: run tools/test"]
fn a_slip_in_a_renamed_file() {
    let filler: String =
        (0..50).map(|number| format!("pub const RATE_{number}: u32 = {number};\n")).collect();
    let project = Project::rust("mod cart;\npub use cart::*;\n", TESTS);
    project.write("src/cart.rs", &format!("{filler}{LIBRARY}"));
    project.commit("Add the cart");
    project.git(&["mv", "src/cart.rs", "src/basket.rs"]);
    project.write("src/lib.rs", "mod basket;\npub use basket::*;\n");
    project.edit("src/basket.rs", "total >= 50", "total >= 500");
    let triaged = project.triage(&["--against=HEAD"]);
    assert_eq!(triaged.expect("fifty", "APPLICATION_BUG medium src/basket.rs:52")["culprit"]["end_line"], 52);
}

#[test]
fn a_binary_file_is_reverted_whole() {
    let project = Project::rust(&LIBRARY.replace("50", "u32::from(include_bytes!(\"limit.bin\")[1])"), TESTS);
    project.write("src/limit.bin", "\0\x32");
    project.commit("Add the limit");
    project.write("src/limit.bin", "\0\x64");
    project.write("src/other.bin", "\0");
    project.triage(&["--against=HEAD"]).expect("fifty", "APPLICATION_BUG low src/limit.bin:1");
}

//! The project's part of the GitHub workflow.

use std::collections::BTreeSet;
use std::path::Path;

use redress_core::pattern;
use yaml_rust2::Yaml;

use super::script::{self, Tests};
use super::yaml::{map, only, pairs, string, strings, with, written};
use super::{Derived, Project, languages, matrix, secrets};
use crate::recipes::github::{ChangeJob, change_jobs, deploys, has_event, steps_of, working_directory};
use crate::recipes::shell::{self, Command};
use crate::recipes::workflow::{items, workflow_files};
use crate::text_of;

const CHECKOUT: &str = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1";
const USUAL_MACHINE: &str = "ubuntu-latest";
/// Without git, the checkout is a download with no history.
const FOR_CONTAINER: &str = r#"if ! command -v git || ! command -v curl; then
  apk add git curl tar || dnf install -y git tar || { apt-get update && apt-get install -y git curl; }
fi
git config --global --add safe.directory "$GITHUB_WORKSPACE"
"#;

/// The job that redress gets.
struct Copy {
    /// The workflow's `env` and `defaults`.
    workflow: Yaml,
    job: Yaml,
    steps: Vec<Yaml>,
    /// The keys of the step that ran the tests.
    last_step: Yaml,
    tests: Tests,
    notes: Vec<String>,
}

pub fn for_github(project: &Project<'_>) -> Derived {
    let jobs = change_jobs(project.root);
    let copies = jobs.iter().filter_map(|job| Some((job, copy(project, job)?)));
    let merit = |(source, copy): &(&ChangeJob, Copy)| {
        let is_on_linux = !written(&copy.job).to_lowercase().contains("macos");
        let is_named = [&source.name, &source.file].map(|it| it.to_lowercase().contains("test"));
        (is_on_linux, project.worth(&copy.tests), has_event(&source.workflow, "pull_request"), is_named)
    };
    let Copy { workflow, job, mut steps, last_step, tests, mut notes } =
        copies.rev().max_by_key(merit).map_or_else(|| from_files(project), |(_, copy)| copy);

    if !steps.iter().any(is_own_checkout) {
        steps.insert(0, map([("uses", string(CHECKOUT))]));
    }
    let mut steps: Vec<Yaml> = steps.iter().map(without_credentials).collect();
    if !job["container"].is_badvalue() {
        let place = [("shell", string("sh")), ("working-directory", string("."))];
        steps.insert(
            0,
            map([("name", string("Install git"))]
                .into_iter()
                .chain(place)
                .chain([("run", string(FOR_CONTAINER))])),
        );
    }
    let set_up = steps.split_off(steps.iter().position(is_own_checkout).map_or(0, |it| it + 1));
    let mut commands =
        project.commands(&tests, "\"$GITHUB_WORKSPACE\"", "\"$RUNNER_TEMP/run.json\"", &mut notes);
    // A shell of the project's own may go on after an error.
    let shells =
        [&last_step, &job["defaults"]["run"], &workflow["defaults"]["run"]].map(|it| it["shell"].as_str());
    commands.splice(
        ..0,
        shells.into_iter().flatten().next().filter(|it| it.contains("{0}")).map(|_| "set -e".to_owned()),
    );
    let triage = map([("name", string("Triage, then review"))]
        .into_iter()
        .chain(pairs(&last_step))
        .chain([("run", string(commands.join("\n") + "\n"))]));
    let pins: String = workflow_files(project.root).iter().map(text_of).collect();
    let list = |steps| with_comments(&written(&Yaml::Array(steps)), &pins);
    let parts = vec![
        ("workflow", written(&workflow)),
        ("job", written(&job)),
        ("checkout", list(steps)),
        ("set-up", list(set_up)),
        ("triage", list(vec![triage])),
    ];
    Derived { parts, notes }
}

fn from_files(project: &Project<'_>) -> Copy {
    Copy {
        workflow: map([]),
        job: map([("runs-on", string(USUAL_MACHINE))]),
        steps: languages::steps(project),
        last_step: map([]),
        tests: project.all_tests(),
        notes: vec![languages::NOTE.to_owned()],
    }
}

/// `None` if it runs no suite, or cannot stand alone.
fn copy(project: &Project<'_>, source: &ChangeJob) -> Option<Copy> {
    let workflow = secrets::settled(&source.workflow, source.definition());
    let job = &workflow["jobs"][source.name.as_str()];
    let row = matrix::row(&job["strategy"]["matrix"])?;
    let fill = |text: &str| matrix::filled(text, &row);
    let machine = fill(&strings(&job["runs-on"]).join(" ")).to_lowercase();
    let system = if machine.contains("macos") { "macOS" } else { "Linux" };
    let folder = |step| {
        shell::inside(Path::new(""), &fill(working_directory(&workflow, job, step).unwrap_or_default()))
    };
    let all = items(&job["steps"]);
    let read = |step| {
        let step: &Yaml = step;
        let is_off = step["if"].as_str().is_some_and(|it| matrix::rules_out(it, &row, system));
        (step, is_off, step["run"].as_str().and_then(|it| script::tests(project, it, &folder(step), &fill)))
    };
    let read = up_to_the_last_tests(all.iter().take_while(|it| !deploys(it)).map(read).collect())?;
    let end = read.len();

    let mut notes = vec![format!(
        "The set-up is that of the job `{}` in .github/workflows/{}.",
        source.name, source.file
    )];
    let (mut steps, mut gone, mut last_step) = (Vec::new(), Vec::new(), map([]));
    let (mut tests, mut is_installed) = (Tests::default(), false);
    for (position, (step, is_off, found)) in read.into_iter().enumerate() {
        let mut step = step.clone();
        match found {
            Some(_) if is_off => step = Yaml::BadValue,
            Some(mut found) => {
                found.before.retain(|it| {
                    secrets::needed(&string(it))
                        .inspect(|secret| {
                            notes.push(format!("Left out a command before the tests, which needs {secret}."));
                        })
                        .is_none()
                });
                step = with(&step, [("env", secrets::removed(&step["env"], &mut notes))]);
                let env = with(&last_step["env"], pairs(&step["env"]));
                last_step = with(&only(&step, &["shell", "working-directory"]), [("env", env)]);
                let is_kept = position + 1 < end && !found.before.is_empty();
                step = if is_kept {
                    with(&step, [("run", string(found.before.join("\n")))])
                } else {
                    Yaml::BadValue
                };
                is_installed |= found.is_installed;
                found.suites.append(&mut tests.suites);
                found.is_certain |= tests.is_certain;
                tests = found;
            }
            None if is_off => step = Yaml::BadValue,
            None => {
                let here = folder(&all[position]);
                let installs = steps_of(project.root, &step).iter().any(|it| {
                    script::installs(project.root, &fill(it["run"].as_str().unwrap_or_default()), &here)
                        || !it["with"]["bundler-cache"].is_badvalue()
                        || !it["with"]["run_install"].is_badvalue()
                });
                step = set_up_step(project.root, &step, &here, installs, &gone, &mut notes);
                is_installed |= installs && !step.is_badvalue();
            }
        }
        if step.is_badvalue() {
            gone.extend(all[position]["id"].as_str().map(|id| format!("steps.{id}.")));
        } else {
            steps.push(step);
        }
    }
    tests.is_installed = is_installed && !tests.is_isolated;
    for step in &all[end..] {
        let why = secrets::needed(step)
            .map(|it| format!("needs {it}"))
            .or(deploys(step).then(|| "deploys".to_owned()));
        notes.extend(why.map(|why| format!("Left out the step `{}`, which {why}.", label(step))));
    }

    let job = without_steps(&workflow, job, &row, &machine, &mut notes);
    let copy = Copy {
        workflow: secrets::removed(&only(&workflow, &["env", "defaults"]), &mut notes),
        job,
        steps,
        last_step,
        tests,
        notes,
    };
    (!machine.contains("windows") && stands_alone(&copy, &gone)).then_some(copy)
}

/// A step, whether it is ruled out, and the tests that it runs.
type ReadStep<'y> = (&'y Yaml, bool, Option<Tests>);

fn up_to_the_last_tests(mut read: Vec<ReadStep<'_>>) -> Option<Vec<ReadStep<'_>>> {
    let sure =
        read.iter().filter_map(|(_, is_off, tests)| tests.as_ref().filter(|it| it.is_certain && !is_off));
    let sure: BTreeSet<usize> = sure.flat_map(|it| it.suites.clone()).collect();
    for (_, is_off, tests) in &mut read {
        // Where the runner is plainly started, what only looks like its tests is something else.
        *is_off |= tests.as_ref().is_some_and(|it| !it.is_certain && it.suites.is_subset(&sure));
    }
    read.truncate(read.iter().rposition(|(_, is_off, tests)| !is_off && tests.is_some())? + 1);
    Some(read)
}

/// The job's machine, services and variables, for one row of its matrix.
fn without_steps(workflow: &Yaml, job: &Yaml, row: &Yaml, machine: &str, notes: &mut Vec<String>) -> Yaml {
    let strategy = map([("matrix", map([("include", Yaml::Array(vec![row.clone()]))]))]);
    let has_matrix = pairs(row).next().is_some();
    let mut own =
        secrets::removed(&only(job, &["runs-on", "container", "services", "env", "defaults"]), notes);
    // The project may have kept strangers' code off its own machines on purpose.
    let is_hosted = pattern!(r"^(ubuntu|macos)-\S+$").is_match(machine);
    if own["runs-on"].is_badvalue() || !is_hosted && !has_event(workflow, "pull_request") {
        notes.push(format!(
            "It runs on {USUAL_MACHINE}, since forks' pull requests do not get that job's machine."
        ));
        own = with(&own, [("runs-on", string(USUAL_MACHINE))]);
    }
    map(has_matrix.then_some(("strategy", strategy)).into_iter().chain(pairs(&own)))
}

/// `BadValue` for one that is left out. `gone` has the references to the steps that were.
fn set_up_step(
    root: &Path,
    step: &Yaml,
    folder: &Path,
    installs: bool,
    gone: &[String],
    notes: &mut Vec<String>,
) -> Yaml {
    let uses = step["uses"].as_str().unwrap_or_default();
    let commands = shell::commands(
        step["run"].as_str().unwrap_or_default(),
        &Command { folder: folder.to_owned(), ..Command::default() },
    );
    let only_reports =
        pattern!(r"(?i)^[^.].*(lint|codecov|coveralls|sonar|upload-artifact|pre-commit/|codeql)");
    let is_named_a_check = pattern!(r"(?i)\b(lint(er|ers|ing)?|format(ting)?|type[ -]?check(ing)?)\b");
    let builds = pattern!(r"(?i)install|build|set ?up|generate|compile");
    let name = step["name"].as_str().unwrap_or_default();
    if only_reports.is_match(uses)
        || script::only_checks(root, &commands)
        || is_named_a_check.is_match(name) && !installs && !commands.is_empty() && !builds.is_match(name)
    {
        return Yaml::BadValue;
    }
    // Where a secret only eases an install, a fork's pull request does without it too.
    let is_vital = installs || uses.contains("setup") || uses.starts_with("actions/checkout@");
    let lighter = |key| (key, secrets::removed(&step[key], notes));
    let step = if is_vital { with(step, ["env", "with"].map(lighter)) } else { step.clone() };
    let follows = || gone.iter().find(|id| strings(&step).iter().any(|it| it.contains(*id)));
    match secrets::needed(&step).or_else(|| follows().map(|it| it.trim_end_matches('.').to_owned())) {
        Some(needed) => {
            notes.push(format!("Left out the step `{}`, which needs {needed}.", label(&step)));
            Yaml::BadValue
        }
        None => step,
    }
}

fn stands_alone(copy: &Copy, gone: &[String]) -> bool {
    let parts =
        || [&copy.workflow, &copy.job, &copy.last_step].into_iter().chain(&copy.steps).flat_map(strings);
    let texts = parts().chain(copy.tests.before.iter().chain([&copy.tests.launcher]).map(String::as_str));
    let conditions = copy.steps.iter().filter_map(|it| it["if"].as_str()).map(|it| format!("${{{{ {it}"));
    let of_others = pattern!(r"\$\{\{[^}]*[^\w.](needs|inputs)\.|^actions/download-artifact@");
    let is_dependent = |text: String| of_others.is_match(&text) || gone.iter().any(|id| text.contains(id));
    let is_elsewhere = |step: &Yaml| is_own_checkout(step) && !step["with"]["path"].is_badvalue();
    !texts.map(str::to_owned).chain(conditions).any(is_dependent) && !copy.steps.iter().any(is_elsewhere)
}

fn label(step: &Yaml) -> &str {
    let text = ["name", "uses", "run"].into_iter().find_map(|key| step[key].as_str()).unwrap_or_default();
    text.lines().next().unwrap_or_default()
}

fn is_checkout(step: &Yaml) -> bool {
    step["uses"].as_str().is_some_and(|it| it.starts_with("actions/checkout@"))
}

fn is_own_checkout(step: &Yaml) -> bool {
    is_checkout(step) && step["with"]["repository"].as_str().is_none_or(|it| it.contains("${{"))
}

/// The project's own checkout is of the pull request, with all of its history.
fn without_credentials(step: &Yaml) -> Yaml {
    let mut options = step["with"].clone();
    if is_own_checkout(step) {
        options = with(&only(&options, &["submodules", "lfs"]), [("fetch-depth", Yaml::Integer(0))]);
    }
    let options = with(&options, [("persist-credentials", Yaml::Boolean(false))]);
    // The oldest versions of the action keep the credentials, whatever they are told.
    if is_checkout(step) { with(step, [("uses", string(CHECKOUT)), ("with", options)]) } else { step.clone() }
}

/// For tools: the version of a pinned commit, which the parser drops and update bots read, and what zizmor is to pass over.
fn with_comments(steps: &str, workflows: &str) -> String {
    let known = format!("{CHECKOUT} # v7.0.1\n{}{workflows}", languages::PINS);
    let pins: Vec<_> = pattern!(r"(\S+@[0-9a-f]{40}) +# *(v?[\w.-]+)").captures_iter(&known).collect();
    let line = |line: &str| {
        let used = line.trim_start_matches([' ', '-']).strip_prefix("uses: ");
        let pin = pins.iter().find(|pin| used == Some(&pin[1]));
        let is_unlocked = languages::UNLOCKED.iter().any(|it| line == format!("- run: {it}"));
        let comment = pin.map(|it| &it[2]).or(is_unlocked.then_some("zizmor: ignore[adhoc-packages]"));
        format!("{line}{}\n", comment.map(|it| format!(" # {it}")).unwrap_or_default())
    };
    steps.lines().map(line).collect()
}

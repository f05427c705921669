//! The jobs of GitHub Actions that test a change, and nothing that is deployed.

use std::path::Path;
use std::rc::Rc;

use redress_core::regex::Captures;
use redress_core::{paths, pattern};
use yaml_rust2::Yaml;

use super::Recipe;
use super::deployment::{self, Job};
use super::workflow::{context, entries, items, legs, load, script, workflow_files};

/// Reusable workflows that call each other deeper than this count as unknown.
const MAX_CALL_DEPTH: usize = 3;

struct Workflow {
    file: String,
    document: Rc<Yaml>,
}

/// A job that tests changes.
pub struct ChangeJob {
    /// The name of the workflow's file.
    pub file: String,
    pub name: String,
    pub workflow: Rc<Yaml>,
}

impl ChangeJob {
    pub fn definition(&self) -> &Yaml {
        &self.workflow["jobs"][self.name.as_str()]
    }
}

pub fn change_jobs(root: &Path) -> Vec<ChangeJob> {
    let read = |path: &std::path::PathBuf| Workflow {
        file: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        document: Rc::new(load(path)),
    };
    let all: Vec<Workflow> = workflow_files(root).iter().map(read).collect();
    let mut found = Vec::new();
    for Workflow { file, document } in all.iter().filter(|it| it.tests_changes(&all, MAX_CALL_DEPTH)) {
        let job = |name| ChangeJob { file: file.clone(), name, workflow: Rc::clone(document) };
        found.extend(clear_jobs(document, &all).into_iter().map(|(name, _)| job(name.to_owned())));
    }
    found
}

pub fn recipes(root: &Path) -> Vec<Recipe> {
    let (mut recipes, mut foreign) = (Vec::new(), Vec::new());
    for found in change_jobs(root) {
        let (workflow, job) = (&found.workflow, found.definition());
        let matrix = &job["strategy"]["matrix"];
        let legs = [matrix].into_iter().chain(items(&matrix["include"])).flat_map(legs);
        let kept = if is_for_other_system(job) { &mut foreign } else { &mut recipes };
        kept.extend([Vec::new()].into_iter().chain(legs).map(|leg| recipe(root, workflow, job, &leg)));
    }
    if recipes.is_empty() { foreign } else { recipes }
}

/// `None` at the top of the repository.
pub fn working_directory<'y>(workflow: &'y Yaml, job: &'y Yaml, step: &'y Yaml) -> Option<&'y str> {
    let levels = [step, &job["defaults"]["run"], &workflow["defaults"]["run"]];
    levels.into_iter().find_map(|level| level["working-directory"].as_str())
}

pub fn has_event(workflow: &Yaml, event: &str) -> bool {
    let on = &workflow["on"];
    !on[event].is_badvalue() || items(on).iter().any(|it| it.as_str() == Some(event))
}

fn recipe(root: &Path, workflow: &Yaml, job: &Yaml, leg: &[(String, String)]) -> Recipe {
    let fill = |text: &str| {
        let value = |found: &Captures<'_>| {
            leg.iter().find(|(key, _)| *key == found[1]).map_or(found[0].to_owned(), |it| it.1.clone())
        };
        pattern!(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}").replace_all(text, value).into_owned()
    };
    let mut exported: Vec<(String, String)> = Vec::new();
    let commands = |step: &Yaml| {
        let folder = working_directory(workflow, job, step).map(fill);
        let mut outer = context(folder.as_deref(), &[&workflow["env"], &job["env"], &step["env"]]);
        outer.variables.iter_mut().for_each(|(_, value)| *value = fill(value));
        outer.is_of_one_leg = !leg.is_empty();
        outer.variables.splice(..0, exported.clone());
        let run = fill(step["run"].as_str().unwrap_or_default());
        let export = pattern!(r#"(?m)^echo ["']?(\w+)=([^"'\n]*?)["']? *>> *"?\$\{?GITHUB_ENV"#);
        exported.extend(export.captures_iter(&run).map(|it| (it[1].to_owned(), it[2].to_owned())));
        script(root, &run, &outer)
    };
    let steps: Vec<Yaml> = items(&job["steps"]).iter().flat_map(|step| steps_of(root, step)).collect();
    let steps = steps.iter().take_while(|step| !deploys(step));
    steps.filter(|step| step["if"].is_badvalue()).flat_map(commands).collect()
}

/// A step, and after it those of the repository's own action that it uses.
pub fn steps_of(root: &Path, step: &Yaml) -> Vec<Yaml> {
    let folder = step["uses"].as_str().filter(|it| it.starts_with("./") && step["if"].is_badvalue());
    let files =
        folder.into_iter().flat_map(|it| ["action.yml", "action.yaml"].map(|name| root.join(it).join(name)));
    [step.clone()]
        .into_iter()
        .chain(files.flat_map(|file| items(&load(&file)["runs"]["steps"]).to_vec()))
        .collect()
}

fn is_for_other_system(job: &Yaml) -> bool {
    let machine = job["runs-on"].as_str().unwrap_or_default().to_lowercase();
    ["windows", "macos"]
        .into_iter()
        .any(|system| machine.starts_with(system) && system != std::env::consts::OS)
}

impl Workflow {
    fn tests_changes(&self, all: &[Self], depth: usize) -> bool {
        let on = &self.document["on"];
        let has = |event: &str| has_event(&self.document, event);
        let filters_by = |keys: [&str; 2]| keys.iter().any(|key| !on["push"][*key].is_badvalue());
        let is_for_tags = filters_by(["tags", "tags-ignore"]) && !filters_by(["branches", "branches-ignore"]);
        let is_named_for_deploying = deployment::is_named(&self.file)
            || self.document["name"].as_str().is_some_and(deployment::is_named);
        let calls_it = |caller: &Self| {
            let is_call = |job: &&Yaml| called(job, all).is_some_and(|it| it.file == self.file);
            entries(&caller.document["jobs"]).any(|(_, job)| is_call(&job))
                && clear_jobs(&caller.document, all).iter().any(|(_, job)| is_call(job))
                && caller.tests_changes(all, depth - 1)
        };
        on.is_badvalue()
            || ["pull_request", "pull_request_target", "merge_group"].into_iter().any(has)
            || has("push") && !is_for_tags && !is_named_for_deploying
            || has("workflow_call") && depth > 0 && all.iter().any(calls_it)
    }
}

fn clear_jobs<'w>(workflow: &'w Yaml, all: &[Workflow]) -> Vec<(&'w str, &'w Yaml)> {
    let jobs = jobs(workflow, all, MAX_CALL_DEPTH);
    let paired = entries(&workflow["jobs"]).zip(&jobs);
    paired.filter(|(_, job)| deployment::is_clear(job, &jobs)).map(|(entry, _)| entry).collect()
}

fn jobs(workflow: &Yaml, all: &[Workflow], depth: usize) -> Vec<Job> {
    let job = |(name, job): (&str, &Yaml)| {
        let is_harmless = |callee: &Workflow| {
            !callee.document["jobs"].is_badvalue()
                && depth > 0
                && jobs(&callee.document, all, depth - 1)
                    .iter()
                    .all(|it| !it.is_suspect && !it.has_deploying_step)
        };
        Job {
            name: name.to_owned(),
            needs: items(&job["needs"]).iter().map(|it| it.as_str().unwrap_or_default().to_owned()).collect(),
            is_suspect: !job["environment"].is_badvalue()
                || !job["<<"].is_badvalue()
                || deployment::is_named(name)
                || job["if"].as_bool() == Some(false)
                || [workflow, job].into_iter().chain(items(&job["steps"])).any(is_given_production)
                || job["if"].as_str().is_some_and(is_apart_from_changes)
                || !job["uses"].is_badvalue() && !called(job, all).is_some_and(is_harmless),
            has_deploying_step: items(&job["steps"]).iter().any(deploys),
        }
    };
    entries(&workflow["jobs"]).map(job).collect()
}

fn called<'w>(job: &Yaml, all: &'w [Workflow]) -> Option<&'w Workflow> {
    let path = job["uses"].as_str().filter(|path| path.starts_with("./"))?;
    all.iter().find(|workflow| workflow.file == paths::file_name(path))
}

pub fn deploys(step: &Yaml) -> bool {
    step["run"].as_str().is_some_and(deployment::is_in)
        || step["uses"].as_str().is_some_and(deployment::is_named)
}

fn is_given_production(level: &Yaml) -> bool {
    let stored_for_production =
        pattern!(r"(?i)\b(secrets|vars)\.(\w+_)?(prod|production|live|staging)(_|\b)");
    entries(&level["env"])
        .any(|(_, value)| value.as_str().is_some_and(|it| stored_for_production.is_match(it)))
}

fn is_apart_from_changes(condition: &str) -> bool {
    let other_event = pattern!(concat!(
        r"event_name\s*==|event\.(deployment|workflow_run|release|schedule)",
        r"|(^|[^!])startsWith\(github\.ref,\s*'refs/tags|^(\$\{\{\s*)?false\b"
    ));
    let change_event = pattern!(r"==\s*'(push|pull_request|merge_group)|event\.pull_request");
    let after_merging = pattern!(r"^[^|]*github\.ref(_name)?\s*==[^|]*$");
    other_event.is_match(condition) && !change_event.is_match(condition) || after_merging.is_match(condition)
}

//! The jobs of `.gitlab-ci.yml` that test a change, and nothing that is deployed.

use std::path::Path;

use redress_core::pattern;
use yaml_rust2::Yaml;

use super::Recipe;
use super::deployment::{self, Job};
pub use super::inheritance::Pipeline;
use super::workflow::{context, entries, items, legs, script};

const KEYWORDS: [&str; 10] = [
    "default",
    "include",
    "stages",
    "variables",
    "workflow",
    "image",
    "services",
    "cache",
    "before_script",
    "after_script",
];
const USUAL_STAGES: [&str; 3] = ["build", "test", "deploy"];
const DEFAULT_STAGE: &str = "test";

pub fn recipes(root: &Path) -> Vec<Recipe> {
    let pipeline = Pipeline::read(root);
    let variables = pipeline.resolved("variables").unwrap_or(Yaml::Null);
    let recipes = |definition: &Yaml| {
        let lines = harmless_lines(definition);
        let recipe = |leg: Vec<(String, String)>| {
            let mut outer = context(None, &[&variables, &definition["variables"]]);
            outer.is_of_one_leg = !leg.is_empty();
            outer.variables.extend(leg);
            script(root, &lines.join("\n"), &outer)
        };
        let legs = items(&definition["parallel"]["matrix"]).iter().flat_map(legs);
        [Vec::new()].into_iter().chain(legs).map(recipe).collect::<Vec<_>>()
    };
    change_jobs(&pipeline).iter().flat_map(|(_, definition)| recipes(definition)).collect()
}

/// The name of each job that tests changes, and all that it has or inherits.
pub fn change_jobs(pipeline: &Pipeline) -> Vec<(String, Yaml)> {
    let stages = stages(pipeline);
    if pipeline.resolved("workflow").is_some_and(|it| is_apart_from_changes(&it)) {
        return Vec::new();
    }
    let is_job = |(name, _): &(&str, &Yaml)| !name.starts_with('.') && !KEYWORDS.contains(name);
    let (mut jobs, mut definitions, mut first_deployment) = (Vec::new(), Vec::new(), stages.len());
    for (name, written) in entries(&pipeline.document).filter(is_job) {
        let resolved = pipeline.job(name);
        let (is_known, definition) = (resolved.is_some(), resolved.unwrap_or_else(|| written.clone()));
        let mut job = describe(name, &definition);
        let stage = definition["stage"].as_str().unwrap_or(DEFAULT_STAGE);
        let position = stages.iter().position(|it| it == stage);
        let deploys = has(&definition, "environment") || deployment::is_named(name) || job.has_deploying_step;
        let may_deploy = !is_known || is_manual(&definition) || has(&definition, "trigger");
        // Many an image is built by hand or from a shared template before the ordinary tests.
        let precedes_the_tests = position < stages.iter().position(|it| it == DEFAULT_STAGE);
        if deploys || may_deploy && !precedes_the_tests {
            first_deployment = first_deployment.min(position.unwrap_or(stages.len()));
        }
        job.is_suspect |= may_deploy;
        jobs.push(job);
        definitions.push((definition, position));
    }
    // A later stage with no job in sight gets its jobs from a file that cannot be read.
    let after_the_tests = stages.iter().position(|it| it == DEFAULT_STAGE).map_or(1, |it| it + 1);
    let is_unseen = |stage: &usize| definitions.iter().all(|(_, position)| *position != Some(*stage));
    first_deployment = (after_the_tests..first_deployment).find(is_unseen).unwrap_or(first_deployment);
    let first_named = stages.iter().position(|stage| deployment::is_named(stage)).unwrap_or(stages.len());
    for (job, (_, position)) in jobs.iter_mut().zip(&definitions) {
        job.is_suspect |= position.is_none_or(|it| it > first_deployment || it >= first_named);
    }
    let clear = jobs.iter().zip(definitions).filter(|(job, _)| deployment::is_clear(job, &jobs));
    clear.map(|(job, (definition, _))| (job.name.clone(), definition)).collect()
}

/// The commands of a job, up to one that deploys.
pub fn harmless_lines(definition: &Yaml) -> Vec<&str> {
    lines(definition).take_while(|line| !deployment::is_in(line)).collect()
}

pub fn stages(pipeline: &Pipeline) -> Vec<String> {
    let listed = pipeline.resolved("stages").unwrap_or(Yaml::Null);
    let mut own: Vec<&str> = items(&listed).iter().filter_map(Yaml::as_str).collect();
    if own.is_empty() {
        own.extend(USUAL_STAGES);
    }
    own.retain(|stage| !matches!(*stage, ".pre" | ".post"));
    [".pre"].into_iter().chain(own).chain([".post"]).map(str::to_owned).collect()
}

fn describe(name: &str, definition: &Yaml) -> Job {
    // A job of another pipeline is not the one of that name here.
    let needed = |need: &Yaml| {
        let own = need["job"].as_str().filter(|_| !has(need, "project") && !has(need, "pipeline"));
        need.as_str().or(own).unwrap_or_default().to_owned()
    };
    Job {
        name: name.to_owned(),
        needs: ["needs", "dependencies"]
            .iter()
            .flat_map(|key| items(&definition[*key]))
            .map(needed)
            .collect(),
        is_suspect: ["environment", "release"].iter().any(|key| has(definition, key))
            || deployment::is_named(name)
            || is_apart_from_changes(definition),
        has_deploying_step: lines(definition).any(deployment::is_in),
    }
}

/// `null` takes back what a job has inherited.
fn has(definition: &Yaml, key: &str) -> bool {
    !matches!(definition[key], Yaml::BadValue | Yaml::Null)
}

fn lines(definition: &Yaml) -> impl Iterator<Item = &str> {
    ["before_script", "script"].into_iter().flat_map(|key| items(&definition[key])).filter_map(Yaml::as_str)
}

fn is_manual(definition: &Yaml) -> bool {
    items(&definition["rules"]).iter().chain([definition]).any(|it| it["when"].as_str() == Some("manual"))
}

fn is_apart_from_changes(definition: &Yaml) -> bool {
    let other_source = pattern!(concat!(
        r"^(schedules|tags|web|api|triggers|pipelines|chat)$",
        r#"|PIPELINE_SOURCE\s*==\s*["'](schedule|web|api|trigger|pipeline|chat)["']"#,
        r"|\$CI_COMMIT_TAG\s*($|=~|&&|\|\||!= *null)"
    ));
    let change_source = pattern!(r#"merge_request|MERGE_REQUEST|COMMIT_BRANCH|["']push["']"#);
    let only = &definition["only"];
    let rules = items(&definition["rules"]).iter().filter(|rule| rule["when"].as_str() != Some("never"));
    let conditions: Vec<&Yaml> = rules
        .map(|rule| &rule["if"])
        .chain(items(if has(only, "refs") { &only["refs"] } else { only }))
        .collect();
    // A variable of the project's own is set by whoever wants the job.
    let on_request = pattern!(r#"^\s*\$(?<name>\w+)\s*(==\s*["'][^"']+["']\s*)?$"#);
    let after_merging = pattern!(r"^\s*\$CI_COMMIT_(BRANCH|REF_NAME)\s*==[^|]*$");
    let is_other = |text: &str| {
        other_source.is_match(text) && !(text.contains("||") && change_source.is_match(text))
            || on_request.captures(text).is_some_and(|it| !it["name"].starts_with("CI"))
            || after_merging.is_match(text)
    };
    let is_limited = !conditions.is_empty() || !items(&definition["rules"]).is_empty();
    is_limited && conditions.iter().all(|it| it.as_str().is_some_and(is_other))
}

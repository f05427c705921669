//! The project's part of the GitLab jobs.

use std::path::Path;

use yaml_rust2::Yaml;

use super::yaml::{map, only, pairs, string, with, written};
use super::{Derived, Project, languages, script};
use crate::recipes::gitlab::{Pipeline, change_jobs, harmless_lines, stages};
use crate::recipes::workflow::{entries, items};

pub fn for_gitlab(project: &Project<'_>) -> Derived {
    let pipeline = Pipeline::read(project.root);
    let read = |(name, job): (String, Yaml)| {
        // Before `default`, this stood at the top of the file.
        let older = pipeline.resolved("before_script").filter(|_| job["before_script"].is_badvalue());
        let job = with(&job, older.map(|it| ("before_script", it)));
        let tests = script::tests(project, &harmless_lines(&job).join("\n"), Path::new(""), &str::to_owned)?;
        // Such an image is built by an earlier job.
        let stands_alone = !written(&only(&job, &["image", "services"])).contains("CI_COMMIT");
        stands_alone.then_some((name, job, tests))
    };
    let best = change_jobs(&pipeline)
        .into_iter()
        .filter_map(read)
        .rev()
        .max_by_key(|(.., tests)| project.worth(tests));
    let (job, tests, mut notes) = match best {
        Some((name, job, mut tests)) => {
            tests.is_installed &= !tests.is_isolated;
            let mut notes = vec![format!("The set-up is that of the job `{name}` in .gitlab-ci.yml.")];
            let secret = ["secrets", "id_tokens"].into_iter().filter(|key| !job[*key].is_badvalue());
            notes.extend(secret.map(|key| format!("Left out its `{key}`.")));
            (job, tests, notes)
        }
        None => {
            let (image, before) = languages::image(project);
            let tests = script::Tests { before, ..project.all_tests() };
            (map(image.map(|it| ("image", string(it)))), tests, vec![languages::NOTE.to_owned()])
        }
    };
    let leg = items(&job["parallel"]["matrix"]).iter().take(1).flat_map(entries);
    let leg = leg.filter_map(|(name, values)| Some((name, items(values).first()?.clone())));
    // The second keeps the job's token out of .git/config, where the tests could read it.
    let ours = [("GIT_DEPTH", Yaml::Integer(0)), ("FF_GIT_URLS_WITHOUT_TOKENS", string("true"))];
    let variables = map(pairs(&job["variables"]).chain(leg).chain(ours));
    let commands = project.commands(
        &tests,
        "\"$CI_PROJECT_DIR\"",
        "\"$CI_PROJECT_DIR/.redress-tool/run.json\"",
        &mut notes,
    );
    let stages = stages(&pipeline);
    let usual = if stages.iter().any(|it| it == "test") { "test" } else { &stages[1] };
    let parts = vec![
        ("stage", written(&map([("stage", string(job["stage"].as_str().unwrap_or(usual)))]))),
        ("job", written(&with(&only(&job, &["image", "services", "tags"]), [("variables", variables)]))),
        ("script", written(&Yaml::Array(commands.into_iter().map(string).collect()))),
    ];
    Derived { parts, notes }
}

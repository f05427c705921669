//! Any other runner, through the command templates in the settings.

use redress_core::outcome::Unit;
use redress_core::pattern;
use redress_core::reports::Record;

use super::launch::Launch;
use super::{Attempt, Capabilities, Claim, Handle, Project, Request, Runner, RunnerKind, node, reported};
use crate::{Error, Result};

pub const KIND: RunnerKind = RunnerKind { name: "custom", words: &["custom"], claims: |_| Claim::None, open };

/// Stands for a path of our choosing in a command.
const REPORT: &str = "{report}";
const TESTS: &str = "{tests}";

#[derive(Clone, Debug, Default)]
pub struct Template {
    /// Where the command writes its reports, as a pattern. Without one, at `{report}` or on standard output.
    pub report: Option<String>,
    /// The command that runs only some tests. One of its words holds `{tests}`.
    pub rerun: Option<Vec<String>>,
    /// The words that select one test.
    pub select: Vec<String>,
    /// Joins the selections into one word.
    pub separator: Option<String>,
}

struct Custom {
    project: Project,
    launch: Launch,
}

fn open(project: Project) -> Result<Box<dyn Runner>> {
    let refuse = |why: &str| Error::Refused(format!("{why} under [suite] in redress.toml"));
    let launch =
        Launch::choose(&project, None, "the custom runner needs a `command` under [suite] in redress.toml")?;
    let Template { rerun, select, .. } = &project.template;
    if rerun.as_ref().is_some_and(|words| select.is_empty() || !words.iter().any(|word| word.contains(TESTS)))
    {
        return Err(refuse("`rerun` needs {tests} in it, and a `select` beside it"));
    }
    let known = pattern!(r"^(id|name|group|file|line)(:regex)?$");
    let placeholder = pattern!(r"\{([\w:]+)\}");
    let placeholders = select.iter().flat_map(|word| placeholder.captures_iter(word));
    if let Some(unknown) = placeholders.into_iter().find(|found| !known.is_match(&found[1])) {
        return Err(refuse(&format!(
            "{} is none of {{id}}, {{name}}, {{group}}, {{file}} and {{line}}, in `select`",
            &unknown[0]
        )));
    }
    Ok(Box::new(Custom { project, launch }))
}

impl Custom {
    fn launch_for(&self, tests: &[&Handle]) -> Launch {
        let Template { rerun, select, separator, .. } = &self.project.template;
        let Some(rerun) =
            rerun.as_ref().filter(|_| !tests.is_empty() && tests.iter().all(|test| test.unit == Unit::Test))
        else {
            return self.launch.clone();
        };
        let mut selections: Vec<Vec<String>> =
            tests.iter().map(|test| select.iter().map(|word| self.fill(word, test)).collect()).collect();
        selections.dedup();
        let words = rerun.iter().flat_map(|word| match separator {
            None if word == TESTS => selections.concat(),
            _ => vec![word.replace(TESTS, &selections.concat().join(separator.as_deref().unwrap_or(" ")))],
        });
        let project =
            Project { command: Some(words.collect()), arguments: Vec::new(), ..self.project.clone() };
        Launch::configured(&project)
            .map_or_else(|| self.launch.clone(), |launch| launch.for_project(&project))
    }

    fn fill(&self, word: &str, test: &Handle) -> String {
        let value = |found: &redress_core::regex::Captures<'_>| {
            let text = match &found[1] {
                "id" => test.id.clone(),
                "name" => test.titles.concat(),
                "group" => test.key.clone(),
                "file" => self.project.local_path(&test.path),
                _ => test.line.unwrap_or(1).to_string(),
            };
            if found.get(2).is_some() { node::escape(&text) } else { text }
        };
        let placeholder = pattern!(r"\{(\w+)(:regex)?\}");
        placeholder.replace_all(word, value).into_owned()
    }
}

/// The command with this path for `{report}`.
fn writing_to(mut launch: Launch, path: &str) -> Launch {
    launch.arguments.iter_mut().for_each(|word| *word = word.replace(REPORT, path));
    launch
}

impl Runner for Custom {
    fn inspect(&mut self, _request: &mut Request<'_>) -> Result<Capabilities> {
        let applies = pattern!(concat!(
            r"\b((terraform|tofu|terragrunt) (apply|test)|pulumi up|cloudformation (deploy|create-stack)",
            r"|(cdk|sam) deploy|kitchen test|taskcat)\b"
        ));
        let provisions =
            applies.find(&self.launch.line([])).map(|found| format!("its command has `{}`", found.as_str()));
        // The command is taken to build what it tests.
        Ok(Capabilities { compiles: true, provisions, ..Capabilities::default() })
    }

    fn run(&self, request: &mut Request<'_>) -> Result<Attempt> {
        let (project, home) = (&self.project, self.project.home_in(request.root));
        let mut launch = self.launch_for(request.tests.as_deref().unwrap_or_default());
        // A script of the project must be this version's, which may find its code by its own path.
        if let Ok(inside) = launch.program.strip_prefix(&project.checkout) {
            launch.program = request.root.join(inside);
        }
        let has_placeholder = launch.arguments.iter().any(|word| word.contains(REPORT));
        let launch = writing_to(launch, &project.work.join("report").to_string_lossy());
        let job = node::job(&launch, project, request);
        let written = match &project.template.report {
            Some(pattern) => reported::run_and_read(&job, &home, pattern, request)?,
            None if has_placeholder => reported::run_and_read(&job, &project.work, "report*", request)?,
            None => reported::run_and_read_output(&job, request, |fault, finished| {
                let said = finished.last_words();
                format!(
                    "its output cannot be read, as {fault}. Set `report` in redress.toml.\nIt said:\n{said}"
                )
            })?,
        };
        let near = project.folder.to_string_lossy();
        let mut attempt = written
            .into_attempt(&project.files, request, |record| reported::handle(record, &project.files, &near));
        // An id may hold the path of the tree that it ran in.
        let root = format!("{}/", request.root.display());
        attempt.reports.iter_mut().for_each(|report| report.handle.id = report.handle.id.replace(&root, ""));
        Ok(attempt)
    }

    fn locate(&self, _record: &Record, found: Handle) -> Option<Handle> {
        Some(found)
    }

    fn command_for(&self, tests: &[&Handle]) -> String {
        writing_to(self.launch_for(tests), ".redress/report").line([])
    }
}

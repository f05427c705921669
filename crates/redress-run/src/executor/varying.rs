//! Makes the surroundings and the earlier commits that an experiment names.

use redress_core::experiment::{Code, Experiment, Run};
use redress_core::finding::{Finding, Version};
use redress_core::redact::{Material, Redactor};
use redress_core::variation::Variation;

use super::builds::Obstacle;
use super::{Executor, RunContext};
use crate::process::quote;
use crate::runners::Handle;
use crate::surroundings::{self, Surroundings};
use crate::{Result, releases};

impl Executor<'_> {
    /// Runs it with its variations taken apart from its version of the code.
    pub(super) fn run_varied(
        &mut self,
        experiment: &Experiment,
        context: &mut RunContext<'_>,
    ) -> Result<Option<Run>> {
        let Code::Varied(code, variations) = &experiment.code else {
            let mut run = self.run_guarded(experiment, context)?;
            if let (Some(run), Code::Past { commit, since: Some(since), undone }) =
                (&mut run, &experiment.code)
                && undone.is_empty()
            {
                run.past_hunks = self.repository.hunks_between(since, commit, context.redactor)?;
            }
            return Ok(run);
        };
        self.surroundings = Surroundings::new(variations, &self.project.work.join("surroundings"))?;
        self.surroundings.stand_in_for(&self.absent_programs)?;
        let run = self.run_guarded(&Experiment { code: (**code).clone(), ..experiment.clone() }, context);
        let sought = std::mem::take(&mut self.surroundings).sought(context.redactor);
        let installed = self.release.take().map(|it| it.version.clone());
        Ok(run?.map(|mut run| {
            (run.experiment, run.installed, run.sought) = (experiment.clone(), installed, sought);
            run
        }))
    }

    /// Puts another release of a package in place, if one is asked for. It must follow the staging of the tree.
    pub(super) fn swap_release(&mut self, context: &mut RunContext<'_>) -> Result<Option<Obstacle>> {
        let wanted = self.surroundings.variations().iter().find_map(|it| match it {
            Variation::Release(name, range) => Some((name.clone(), range.clone())),
            _ => None,
        });
        let (Some((name, range)), Some(scratch), None) = (wanted, &self.scratch, &self.release) else {
            return Ok(None);
        };
        let python = self.capabilities.environment.as_deref();
        let wanted = releases::Wanted { name: &name, range: &range, python, language: self.kind.language() };
        match releases::install(&wanted, &self.project, scratch.root(), self.guard.rules(), context.deadline)?
        {
            Ok(release) => {
                self.surroundings.packages.clone_from(&release.python_packages);
                self.release = Some(release);
                Ok(None)
            }
            Err(why) => Ok(Some(Obstacle { why, failure: None })),
        }
    }

    /// The files that are only to be imported, among the selected tests in the order of their paths.
    pub(super) fn with_imports(&self, mut tests: Vec<Handle>) -> Vec<Handle> {
        let known = tests.len();
        tests.extend(self.surroundings.variations().iter().filter_map(|it| match it {
            Variation::Import(path) => Some(Handle { is_whole_file: false, ..Handle::file(path) }),
            _ => None,
        }));
        if tests.len() > known {
            tests.sort_by(|one, other| one.path.cmp(&other.path));
        }
        tests
    }

    /// As `command_for`, in the surroundings with which the test fails.
    pub fn command_to_reproduce(&self, finding: &Finding, redactor: &mut Redactor) -> String {
        let (tests, variations) = (&finding.reproduce_with, &finding.fails_with);
        let passes_here = finding.runs.get(&Version::Unchanged).is_some_and(|it| it.contains(&true));
        let mut command = self.command_for(tests, redactor);
        let paths = Vec::from_iter(tests.iter().filter_map(|it| Some(&self.handles.get(it)?.path)));
        if let (Some(Variation::Folder(folder)), [path]) =
            (variations.iter().find(|it| matches!(it, Variation::Folder(_))), &paths[..])
        {
            let from_there = path.strip_prefix(folder.as_str()).unwrap_or(path).trim_start_matches('/');
            let own =
                command.strip_prefix(&format!("cd {} && ", quote(&self.suite.folder))).unwrap_or(&command);
            let place = if folder.is_empty() { "." } else { folder };
            command = format!(
                "(cd {} && {})",
                quote(place),
                own.replace(&self.project.local_path(path), from_there)
            );
        }
        redactor.redact(&surroundings::command(command, variations, passes_here), Material::TestName)
    }
}

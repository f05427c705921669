//! Fills the CI templates with the project's set-up, and with where redress comes from.

use std::path::Path;

use anyhow::Result;
use redress_core::pattern;
use redress_core::regex::Captures;
use redress_core::text::one_line;
use redress_run::ci::{self, Derived, Project};

use super::triage::{self, Prepared};
use crate::engine::Workspace;
use crate::{environment, secrets};

/// Each is empty if it was not asked for.
#[derive(Default)]
pub struct CiJobs {
    pub github: String,
    pub github_comment: String,
    pub gitlab: String,
    /// What the user should know of them.
    pub notes: Vec<String>,
}

/// Where CI gets redress. Each part is empty if it is not known.
#[derive(Default)]
struct Source {
    url: String,
    /// A release's tag, or a commit.
    revision: String,
}

impl Source {
    /// From REDRESS_GIT, else from the release that this is, else from what `cargo install` noted. A URL with credentials is
    /// never written down.
    fn find() -> Self {
        let installed = || {
            let record =
                redress_run::text_of(std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml"));
            Some(pattern!(r#"(?m)^"redress \S+ \(git\+(\S+)\)""#).captures(&record)?[1].to_owned())
        };
        let released = || option_env!("REDRESS_RELEASE").map(str::to_owned);
        let named =
            environment::variable("REDRESS_GIT").or_else(released).or_else(installed).unwrap_or_default();
        let parts =
            pattern!(r"^((?:https?|file)://[\w.:/~-]+)(?:\?[\w=./-]*)?(?:#(\w[\w./-]*))?$").captures(&named);
        parts.map_or_else(Self::default, |it| Self {
            url: it[1].to_owned(),
            revision: it.get(2).map_or("", |it| it.as_str()).to_owned(),
        })
    }

    fn is_release(&self) -> bool {
        pattern!(r"^v\d").is_match(&self.revision)
    }

    fn put_into(&self, template: &str) -> String {
        let image = if self.is_release() { "buildpack-deps:stable-scm" } else { "rust:1.95-bullseye" };
        template.replace("<url>", &self.url).replace("<revision>", &self.revision).replace("<image>", image)
    }

    fn note(&self) -> Option<&'static str> {
        if self.url.is_empty() {
            Some(
                "This redress does not know where CI can get it. In each file, write its git URL for REDRESS_GIT, and a release's tag for REDRESS_REV.",
            )
        } else {
            (!self.is_release())
                .then_some("CI compiles redress once, unless REDRESS_REV is a release's tag or commit.")
        }
    }
}

impl CiJobs {
    pub fn derive(folder: &Path, for_github: bool, for_gitlab: bool) -> Self {
        let mut jobs = Self::default();
        if !for_github && !for_gitlab {
            return jobs;
        }
        let workspace = workspace(folder).inspect_err(|why| {
            jobs.notes.push(one_line(&format!("The job sets up no language: {why:#}.")));
        });
        let suites = workspace.iter().flat_map(Workspace::all_suites).filter(|it| !it.is_variant).collect();
        let (project, source) = (Project { root: environment::root_of(folder), suites }, Source::find());
        let install = source.put_into(include_str!("../../templates/github-install.yml"));
        let mut fill = |template: &str, Derived { mut parts, notes }: Derived| {
            let notes: Vec<String> = notes.iter().map(|it| one_line(it)).collect();
            parts.extend([
                ("redress", install.clone()),
                ("notes", notes.iter().map(|it| format!("# {it}\n")).collect()),
            ]);
            let news: Vec<String> = notes.into_iter().filter(|it| !jobs.notes.contains(it)).collect();
            jobs.notes.extend(news);
            filled(&source.put_into(template), &parts)
        };
        if for_github {
            jobs.github = fill(include_str!("../../templates/github-triage.yml"), ci::for_github(&project));
            jobs.github_comment =
                filled(include_str!("../../templates/github-comment.yml"), &[("redress", install.clone())]);
        }
        if for_gitlab {
            jobs.gitlab = fill(include_str!("../../templates/gitlab.yml"), ci::for_gitlab(&project));
        }
        jobs.notes.extend(source.note().map(str::to_owned));
        jobs
    }
}

/// As a triage would find it.
fn workspace(folder: &Path) -> Result<Workspace> {
    let arguments =
        triage::Arguments { against: Some("HEAD".to_owned()), dry_run: true, ..Default::default() };
    let Prepared { repository, options, .. } = triage::prepare(folder, &arguments)?;
    Workspace::take(repository, folder, &options.engine, false, &mut secrets::redactor())
}

/// A gap is a line such as `# <job>`. Its part gets the same indentation, and is not searched for gaps.
fn filled(template: &str, parts: &[(&str, String)]) -> String {
    let part = |gap: &Captures<'_>| -> String {
        let lines = parts.iter().filter(|(name, _)| *name == &gap[2]).flat_map(|(_, text)| text.lines());
        lines.map(|line| format!("{}{line}\n", if line.trim().is_empty() { "" } else { &gap[1] })).collect()
    };
    pattern!(r"(?m)^( *)# <([\w-]+)>\n").replace_all(template, part).into_owned()
}

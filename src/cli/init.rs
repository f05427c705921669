//! `redress init`: writes the settings and, on request, a CI job and the agent skill. It never overwrites.

use std::path::Path;

use anyhow::{Context, Result};

use super::ci_jobs::CiJobs;
use crate::output::CommandOutcome;
use crate::{environment, settings};

const SKILL: &str = include_str!("../../templates/SKILL.md");
const STOP_HOOK: &str = include_str!("../../templates/stop-hook.json");

#[derive(clap::Args)]
pub struct Arguments {
    /// Also write workflows for GitHub Actions, with the set-up of the job that runs your tests
    #[arg(long)]
    pub github: bool,
    /// Also write jobs for GitLab CI to include, likewise
    #[arg(long)]
    pub gitlab: bool,
    /// Also write the skill for Claude Code, Codex and Copilot
    #[arg(long)]
    pub skill: bool,
    /// Also have Claude Code, Codex and Copilot run `redress review` before they stop
    #[arg(long)]
    pub hook: bool,
    /// Show the files, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

pub fn run(folder: &Path, arguments: &Arguments) -> Result<CommandOutcome> {
    let root = environment::root_of(folder);
    let ci = CiJobs::derive(folder, arguments.github, arguments.gitlab);
    let files = [
        (true, folder.join(settings::FILE_NAME), include_str!("../../templates/redress.toml")),
        (arguments.github, root.join(".github/workflows/redress.yml"), &ci.github),
        (arguments.github, root.join(".github/workflows/redress-comment.yml"), &ci.github_comment),
        (arguments.gitlab, root.join(".gitlab/redress.yml"), &ci.gitlab),
        (arguments.skill, root.join(".claude/skills/redress/SKILL.md"), SKILL),
        (arguments.skill, root.join(".agents/skills/redress/SKILL.md"), SKILL),
        (arguments.hook, root.join(".claude/settings.json"), STOP_HOOK),
        (arguments.hook, root.join(".codex/hooks.json"), STOP_HOOK),
        (
            arguments.hook,
            root.join(".github/hooks/redress.json"),
            include_str!("../../templates/copilot-hook.json"),
        ),
    ];
    let mut output = String::new();
    for (_, path, text) in files.into_iter().filter(|(is_wanted, ..)| *is_wanted) {
        let name = path.strip_prefix(root).unwrap_or(&path).display();
        let lacks_hook = text == STOP_HOOK && !redress_run::text_of(&path).contains("redress review");
        output += &if path.symlink_metadata().is_ok() && lacks_hook {
            format!("Kept {name}, which is there already. Add this to it:\n\n{text}\n")
        } else if path.symlink_metadata().is_ok() {
            format!("Kept {name}, which is there already.\n")
        } else if arguments.dry_run {
            format!("Would write {name}:\n\n{text}\n")
        } else {
            std::fs::create_dir_all(path.with_file_name(""))
                .with_context(|| format!("cannot create the folder of {name}"))?;
            redress_run::edit::replace(&path, None, text.as_bytes())?;
            format!("Wrote {name}.\n")
        };
    }
    if !arguments.hook
        && [".claude", ".codex", "CLAUDE.md", "AGENTS.md"].iter().any(|it| root.join(it).exists())
    {
        output += "With --hook, a coding agent hears of a test that it silenced before you do.\n";
    }
    output.extend(ci.notes.iter().map(|note| format!("{note}\n")));
    output.extend(
        arguments
            .gitlab
            .then_some("Add `include: .gitlab/redress.yml` to .gitlab-ci.yml, and set GITLAB_TOKEN.\n"),
    );
    Ok(CommandOutcome::printing(output))
}

//! Coding agents as advisors: each in an empty folder, with its tools off as far as its flags go.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redress_run::process::Job;

pub struct Program {
    pub name: &'static str,
    flags: &'static [&'static str],
    /// The flag that takes the prompt. Without one, it goes to standard input.
    prompt_flag: Option<&'static str>,
}

pub static ALL: [Program; 3] = [
    Program {
        name: "claude",
        flags: &[
            "-p",
            "--tools",
            "",
            "--strict-mcp-config",
            "--disable-slash-commands",
            "--no-session-persistence",
            "--output-format",
            "text",
        ],
        prompt_flag: None,
    },
    Program {
        name: "codex",
        // Its settings file is what brings in MCP servers.
        flags: &[
            "exec",
            "--sandbox",
            "read-only",
            "--skip-git-repo-check",
            "--ephemeral",
            "--ignore-user-config",
            "--color=never",
            "--disable=shell_tool",
            "--disable=unified_exec",
            "--disable=view_image",
            "--disable=apps",
            "--disable=plugins",
        ],
        prompt_flag: None,
    },
    Program {
        name: "copilot",
        // No tool is called `none`.
        flags: &[
            "--silent",
            "--available-tools=none",
            "--deny-tool=shell",
            "--deny-tool=write",
            "--deny-tool=url",
            "--disable-builtin-mcps",
            "--no-custom-instructions",
            "--no-ask-user",
            "--no-auto-update",
            "--no-color",
        ],
        prompt_flag: Some("-p"),
    },
];

impl Program {
    pub fn ask(&self, prompt: &str, model: Option<&str>, timeout: Duration) -> Result<String> {
        let folder = tempfile::tempdir().context("cannot create an empty folder for it")?;
        let job = Job::new(self.name, folder.path(), timeout).query().env_remove("COPILOT_ALLOW_ALL");
        // Copilot signs in with GitHub's.
        let job = job.with_tokens(if self.name == "copilot" { &redress_run::tokens::OF_GITHUB } else { &[] });
        let job = job.args(self.flags).args(model.map(|name| format!("--model={name}")));
        let finished = match self.prompt_flag {
            Some(flag) => job.args([flag, prompt]),
            None => job.input(prompt.into()),
        }
        .run()?;
        ensure!(
            finished.succeeded(),
            "it {}. {}",
            finished.describe(),
            finished.last_words().lines().next_back().unwrap_or_default()
        );
        Ok(finished.text())
    }
}

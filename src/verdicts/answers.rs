//! Answers to "did the change mean this?". Each is kept in `.redress/answers/`, under its question's id.
//!
//! Only a finding with a question can be answered, and no answer touches its scope, which is what a gate reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use redress_core::finding::{Answer, Confidence, Finding, Verdict};
use redress_core::text::{clip, one_line};
use redress_core::{FIX_APPLICATION, UPDATE_TEST, pattern};
use serde::{Deserialize, Serialize};

use crate::input;

/// Raise it when an older release would misread a file, and keep reading every earlier one.
const FORMAT_VERSION: u32 = 1;
const FOLDER: &str = "answers";
const MAX_NAME: usize = 100;

#[derive(Clone, Default, clap::Args)]
#[group(id = "answering")]
pub struct Flags {
    /// Answer the question "did the change mean this?" that has this id. It is remembered
    #[arg(long, value_name = "ID=yes|no")]
    pub answer: Vec<Reply>,
    /// The MCP server sets it.
    #[arg(long, hide = true)]
    pub by_agent: bool,
}

/// An answer as it is typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub id: String,
    pub is_meant: bool,
}

impl FromStr for Reply {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.to_lowercase();
        let found = pattern!(r"^\s*([0-9a-f]{6})[\s=]+(yes|no)\b").captures(&text);
        let found = found.ok_or("write the question's id and yes or no, as in 3fa9c1=yes")?;
        Ok(Self { id: found[1].to_owned(), is_meant: &found[2] == "yes" })
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format_version: u32,
    answer: Answer,
}

/// Those given now, and those that a repository remembers.
#[derive(Default)]
pub struct Answers {
    /// Without it nothing is remembered.
    root: Option<PathBuf>,
    /// The last for an id counts.
    given: Vec<(String, Answer)>,
}

impl Answers {
    pub fn new(root: &Path, flags: &Flags) -> Self {
        let by = if flags.by_agent { "The agent that called redress" } else { "Whoever passed --answer" };
        let given = |it: &Reply| {
            (it.id.clone(), Answer { is_meant: it.is_meant, by: by.to_owned(), is_by_agent: flags.by_agent })
        };
        Self { root: Some(root.to_owned()), given: flags.answer.iter().map(given).collect() }
    }

    /// A person's answer, which yields to any that was given before it was added.
    pub fn add(&mut self, reply: Reply, by: &str) {
        let answer = Answer { is_meant: reply.is_meant, by: by.to_owned(), is_by_agent: false };
        self.given.insert(0, (reply.id, answer));
    }

    /// Settles each finding whose question has an answer, and remembers a new one.
    pub fn apply<'f>(&self, findings: impl IntoIterator<Item = &'f mut Finding>) -> Result<()> {
        let mut by_id: BTreeMap<String, Vec<&mut Finding>> = BTreeMap::new();
        for finding in findings {
            if let Some(id) = finding.question.as_ref().map(|it| it.id.clone()) {
                by_id.entry(id).or_default().push(finding);
            }
        }
        for (id, findings) in by_id {
            let answer = match self.given.iter().rfind(|it| it.0 == id) {
                Some((_, answer)) => self.remember(&id, answer).map(|()| Some(answer.clone()))?,
                None => self.recall(&id)?,
            };
            let Some(answer) = answer else { continue };
            findings.into_iter().for_each(|finding| settle(finding, answer.clone()));
        }
        Ok(())
    }

    /// A sentence for each answer that has the id of none of these questions.
    pub fn unasked(&self, questions: &[String]) -> Vec<String> {
        let why = |id| {
            format!(
                "no question has the id {id}: it is mistyped, its lines have changed, or its tests no longer fail"
            )
        };
        self.given.iter().filter(|it| !questions.contains(&it.0)).map(|it| why(&it.0)).collect()
    }

    fn remember(&self, id: &str, answer: &Answer) -> Result<()> {
        let Some(root) = &self.root else { return Ok(()) };
        let path = redress_run::state::folder(root, FOLDER)?.join(format!("{id}.json"));
        let bytes = serde_json::to_vec(&Stored { format_version: FORMAT_VERSION, answer: answer.clone() })?;
        Ok(redress_run::edit::replace(&path, std::fs::read(&path).ok().as_deref(), &bytes)?)
    }

    fn recall(&self, id: &str) -> Result<Option<Answer>> {
        let path =
            self.root.as_ref().map(|root| root.join(".redress").join(FOLDER).join(format!("{id}.json")));
        let Some(path) = path.filter(|it| it.is_file()) else { return Ok(None) };
        let stored: Stored = serde_json::from_str(&input::read_text(&path)?).with_context(|| {
            format!("cannot read the answer in {}. Delete it, and answer again", path.display())
        })?;
        ensure!(
            stored.format_version <= FORMAT_VERSION,
            "{} has a newer format than this redress reads. Upgrade redress",
            path.display()
        );
        Ok(Some(stored.answer))
    }
}

fn settle(finding: &mut Finding, answer: Answer) {
    let Some(question) = &mut finding.question else { return };
    let by = clip(&one_line(&answer.by), MAX_NAME);
    (finding.verdict, finding.rationale) = match answer.is_meant {
        true => (Verdict::TestBug, format!("{by} answered that this was meant. {UPDATE_TEST}")),
        false => {
            (Verdict::ApplicationBug, format!("{by} answered that this was not meant. {FIX_APPLICATION}"))
        }
    };
    let is_sure = question.is_last_doubt && !answer.is_by_agent;
    finding.confidence = if is_sure { Confidence::High } else { Confidence::Medium };
    (finding.missing_evidence, finding.opinion) = (None, None);
    (finding.rule, finding.cause) = ("answer".to_owned(), format!("answer {}", question.id));
    question.answer = Some(answer);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_read_as_people_type_it() {
        let read = |text: &str| text.parse::<Reply>().ok().map(|it| (it.id, it.is_meant));
        assert_eq!(read("3fa9c1=yes"), Some(("3fa9c1".to_owned(), true)));
        assert_eq!(read(" 3FA9C1 No, that is a slip"), Some(("3fa9c1".to_owned(), false)));
        assert_eq!([read("3fa9c1=yesterday"), read("3fa9c1"), read("../abc=yes")], [None, None, None]);
    }
}

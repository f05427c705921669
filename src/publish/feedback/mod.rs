//! How often people agreed with the verdicts, from their reactions and their answers at the terminal.

mod answers;
mod document;
mod submit;

use std::path::Path;

use anyhow::Result;
pub use document::Document;
use document::Vote;
use jiff::{SignedDuration, Timestamp};
use redress_core::redact::Material;
use redress_core::text::{clip, one_line};
pub use submit::submit;

use super::forge::{self, Comment, Forge};
use super::revisions::Revisions;
use crate::environment;
use crate::output::CommandOutcome;
use crate::output::encode;
use crate::secrets;
use crate::verdicts::formats::comment::FIRST_LINE;

const DEFAULT_SPAN: SignedDuration = SignedDuration::from_hours(30 * 24);
const MAX_REASON: usize = 300;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only comments written or updated since this day, as 2026-01-31 [default: 30 days ago]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    pub since: Option<Timestamp>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// One JSON document; see `redress schema feedback`
    Json,
    /// A row for each vote and verdict, for a spreadsheet
    Tsv,
}

fn parse_date(text: &str) -> Result<Timestamp, String> {
    text.parse()
        .or_else(|_| format!("{text}T00:00:00Z").parse())
        .map_err(|_| format!("`{text}` is not a date. Write it like 2026-01-31"))
}

pub fn run(folder: &Path, arguments: &Arguments) -> Result<CommandOutcome> {
    let since = arguments.since.unwrap_or_else(|| Timestamp::now() - DEFAULT_SPAN);
    let (mut votes, mut warnings) = answers::read(environment::root_of(folder), since)?;
    let mut errors = Vec::new();
    match forge::find(Some(folder)).map(|forge| gather(forge.as_ref(), since)) {
        Ok(Ok(gathered)) => votes.extend(gathered),
        Ok(Err(why)) => errors.push(format!(
            "only answers given at this terminal are counted, as {why:#}. Check GITHUB_TOKEN or GITLAB_TOKEN"
        )),
        Err(why) => warnings.push(format!("only answers given at this terminal are counted, as {why}")),
    }
    let document = Document::of(&votes, since);
    let output = match arguments.format {
        Format::Text => document.text(),
        Format::Json => encode(&document)?,
        Format::Tsv => document.tsv(),
    };
    Ok(CommandOutcome { output, warnings, errors, has_failed: false })
}

fn gather(forge: &dyn Forge, since: Timestamp) -> Result<Vec<Vote>> {
    let mut comments = forge.comments_since(since)?;
    comments.sort_by_key(|it| (it.created, it.id));
    let mut votes = Vec::new();
    for comment in comments.iter().filter(|it| it.body.starts_with(FIRST_LINE) && !it.is_by_stranger) {
        let Some(revisions) = Revisions::of(&comment.body) else { continue };
        for reaction in forge.reactions(comment)? {
            let is_reply = |it: &&Comment| {
                it.thread == comment.thread && it.id > comment.id && it.author == reaction.user
            };
            let reply = comments
                .iter()
                .filter(is_reply)
                .min_by_key(|it| it.created.duration_since(reaction.at).abs());
            votes.push(Vote {
                reason: reply.filter(|_| !reaction.is_up).map_or(String::new(), |it| reason(&it.body)),
                ..Vote::on(
                    forge.repository(),
                    Some(comment),
                    revisions.shown_at(reaction.at).clone(),
                    reaction.is_up,
                    reaction.at,
                )
            });
        }
    }
    Ok(votes)
}

/// The first line that is not a quotation.
fn reason(reply: &str) -> String {
    let reply = secrets::redactor().redact(reply, Material::Output);
    clip(
        &one_line(
            reply.lines().find(|line| !line.trim().is_empty() && !line.starts_with('>')).unwrap_or_default(),
        ),
        MAX_REASON,
    )
}

//! Votes, the precision that they give, and its three formats.

use std::collections::BTreeSet;

use jiff::Timestamp;
use redress_core::text::{count, one_line};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::inert;
use crate::output::page::{BOLD, PLAIN, Page};
use crate::publish::forge::Comment;
use crate::publish::revisions::Class;
use crate::verdicts::formats::words;

/// Keys may be added within a version. None is removed or changes its meaning.
const SCHEMA_VERSION: u32 = 1;
const COLUMNS: [&str; 10] = [
    "repo",
    "pr",
    "comment_id",
    "comment_created_at",
    "verdict",
    "category",
    "confidence",
    "thumbs_up",
    "thumbs_down",
    "reason",
];

/// One person's thumb, on all the verdicts that they were shown.
#[derive(Serialize, Deserialize)]
pub struct Vote {
    pub second: i64,
    pub repository: String,
    /// Its pull request, id and time, if one was posted.
    pub comment: Option<(u64, u64, String)>,
    pub shown: BTreeSet<Class>,
    pub is_up: bool,
    pub reason: String,
}

/// What `redress feedback --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "redress feedback")]
pub struct Document {
    schema_version: u32,
    /// In RFC 3339.
    since: String,
    by_verdict: Vec<Precision>,
    by_category: Vec<Precision>,
    by_confidence: Vec<Precision>,
    /// One for each vote and each kind of verdict that it was cast on.
    votes: Vec<Row>,
}

#[derive(Serialize, JsonSchema)]
struct Precision {
    name: &'static str,
    thumbs_up: usize,
    thumbs_down: usize,
    /// The share of votes that agree.
    precision: f64,
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    repo: String,
    pr: Option<u64>,
    comment_id: Option<u64>,
    comment_created_at: Option<String>,
    verdict: &'static str,
    category: &'static str,
    confidence: &'static str,
    thumbs_up: u8,
    thumbs_down: u8,
    reason: String,
}

impl Vote {
    pub fn on(
        repository: &str,
        comment: Option<&Comment>,
        shown: BTreeSet<Class>,
        is_up: bool,
        at: Timestamp,
    ) -> Self {
        let comment = comment.map(|it| (it.pull_request, it.id, it.created.to_string()));
        Self {
            second: at.as_second(),
            repository: repository.to_owned(),
            comment,
            shown,
            is_up,
            reason: String::new(),
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.shown.iter().map(|(verdict, category, confidence)| Row {
            repo: self.repository.clone(),
            pr: self.comment.as_ref().map(|it| it.0),
            comment_id: self.comment.as_ref().map(|it| it.1),
            comment_created_at: self.comment.as_ref().map(|it| it.2.clone()),
            verdict: words::verdict(*verdict),
            category: words::category(*category),
            confidence: words::confidence(*confidence),
            thumbs_up: self.is_up.into(),
            thumbs_down: (!self.is_up).into(),
            reason: self.reason.clone(),
        })
    }
}

impl Row {
    /// Each column as text that a spreadsheet does not take for a formula or a quoted field.
    pub fn cells(&self) -> [(&'static str, String); 10] {
        let row = serde_json::json!(self);
        COLUMNS.map(|name| {
            let text = row[name].as_u64().map_or_else(
                || one_line(row[name].as_str().unwrap_or_default()),
                |number| number.to_string(),
            );
            (name, if text.starts_with(['=', '+', '-', '@', '"']) { format!("'{text}") } else { text })
        })
    }
}

fn precision(votes: &[Vote], name_of: fn(&Class) -> &'static str) -> Vec<Precision> {
    let names: BTreeSet<&str> = votes.iter().flat_map(|vote| &vote.shown).map(name_of).collect();
    let tally = |name| {
        let with = |is_up| {
            votes
                .iter()
                .filter(|it| it.is_up == is_up && it.shown.iter().any(|class| name_of(class) == name))
                .count()
        };
        let (thumbs_up, thumbs_down) = (with(true), with(false));
        Precision {
            name,
            thumbs_up,
            thumbs_down,
            precision: thumbs_up as f64 / (thumbs_up + thumbs_down) as f64,
        }
    };
    names.into_iter().map(tally).collect()
}

impl Document {
    pub fn of(votes: &[Vote], since: Timestamp) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            since: format!("{since:.0}"),
            by_verdict: precision(votes, |it| words::verdict(it.0)),
            by_category: precision(votes, |it| words::category(it.1)),
            by_confidence: precision(votes, |it| words::confidence(it.2)),
            votes: votes.iter().flat_map(Vote::rows).collect(),
        }
    }

    pub fn tsv(&self) -> String {
        let rows = self.votes.iter().map(|row| row.cells().map(|(_, text)| text).join("\t"));
        inert(&[COLUMNS.join("\t")].into_iter().chain(rows).map(|line| line + "\n").collect::<String>())
    }

    pub fn text(&self) -> String {
        let mut page = Page::default();
        let day = self.since.split('T').next().unwrap_or_default();
        if self.votes.is_empty() {
            return format!("No verdict has had a vote since {day}.\n");
        }
        page.line(PLAIN, &format!("Since {day}"));
        for (title, rows) in [
            ("Verdict", &self.by_verdict),
            ("Category", &self.by_category),
            ("Confidence", &self.by_confidence),
        ] {
            page.gap();
            page.line(BOLD, &format!("{title:<22}Precision"));
            for it in rows {
                page.line(
                    PLAIN,
                    &format!(
                        "{:<22}{:>3.0}% of {}",
                        it.name,
                        100.0 * it.precision,
                        count(it.thumbs_up + it.thumbs_down, "vote")
                    ),
                );
            }
        }
        let place = |row: &Row| row.pr.map_or("here".to_owned(), |number| format!("#{number}"));
        let reasons: BTreeSet<String> = self
            .votes
            .iter()
            .filter(|it| !it.reason.is_empty())
            .map(|it| format!("{}: {}", place(it), it.reason))
            .collect();
        if !reasons.is_empty() {
            page.gap();
            page.line(BOLD, "Why people disagreed");
            reasons.iter().for_each(|reason| page.paragraph("  ", reason));
        }
        page.into()
    }
}

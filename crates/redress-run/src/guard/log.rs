//! What the guard saw during one job.

use std::path::{Path, PathBuf};

use redress_core::outcome::Location;
use serde::Deserialize;

use crate::runners::{Attempt, Handle, within};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Blocked,
    /// A write that was let through.
    Observed,
    Allowed,
    Dropped,
}

/// A request that may write, or a connection that the guard cannot see into. It is not redacted.
#[derive(Clone, Debug)]
pub struct Sent {
    pub action: Action,
    /// `CONNECT` for a connection.
    pub method: String,
    /// Without its query.
    pub url: String,
    /// GraphQL's.
    pub operation: Option<String>,
    /// What opened the connection.
    pub program: Option<String>,
    /// What would allow it, if it was blocked and anything would.
    pub advice: Option<String>,
    /// Innermost first.
    pub frames: Vec<Location>,
    /// The id of the test that sent it, or else its file.
    pub test: Option<String>,
    pub(super) sender: Option<Handle>,
}

#[derive(Default)]
pub struct Log {
    /// The command lines of the processes that had the hooks loaded.
    pub armed: Vec<String>,
    pub sent: Vec<Sent>,
    /// What was stopped from starting, because the guard cannot cover it.
    pub unguarded: Vec<String>,
}

/// Who made a request, as a hook tells it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Caller {
    test: Option<Sender>,
    frames: Vec<(PathBuf, usize)>,
}

#[derive(Clone, Deserialize)]
struct Sender {
    file: PathBuf,
    titles: Vec<String>,
    key: String,
}

impl Caller {
    pub fn is_a_test(&self) -> bool {
        self.test.is_some()
    }
}

impl Log {
    /// Whether the guard made any difference.
    pub fn is_eventful(&self) -> bool {
        !self.unguarded.is_empty() || self.sent.iter().any(|sent| sent.action != Action::Allowed)
    }
}

impl Sent {
    pub(super) fn new(action: Action, method: &str, url: String, caller: &Caller, root: &Path) -> Self {
        let frame =
            |(file, line): &(PathBuf, usize)| Some(Location { path: within(root, file)?, line: *line });
        let sender = caller.test.clone().and_then(|Sender { file, titles, key }| {
            Some(Handle { path: within(root, &file)?, titles, key, ..Handle::default() })
        });
        Self {
            action,
            method: method.to_owned(),
            url,
            operation: None,
            program: None,
            advice: None,
            frames: caller.frames.iter().filter_map(frame).collect(),
            test: sender.as_ref().map(|it| it.path.clone()),
            sender,
        }
    }

    /// As `POST https://shop.example/orders`.
    pub fn request(&self) -> String {
        let detail = self.operation.clone().or(self.program.as_ref().map(|name| format!("by {name}")));
        format!("{} {}{}", self.method, self.url, detail.map(|it| format!(" ({it})")).unwrap_or_default())
    }

    /// That it was blocked, and what would allow it.
    pub fn explain(&self) -> String {
        let advice = self.advice.as_ref().map(|advice| format!(". {advice}")).unwrap_or_default();
        format!("redress blocked {}{advice}", self.request())
    }

    pub(super) fn has_sender_of(&self, other: &Self) -> bool {
        let titles = |it: &Self| it.sender.as_ref().map(|sender| sender.titles.clone());
        self.test == other.test && titles(self) == titles(other)
    }

    fn is_from(&self, test: &Handle) -> bool {
        self.sender.as_ref().is_some_and(|sender| match sender.key.as_str() {
            "" => sender.path == test.path && !sender.titles.is_empty() && sender.titles == test.titles,
            key => key == test.key || key == test.id,
        })
    }
}

/// Gives an attempt what was sent during it, each under the id of its test where that is known.
pub fn attribute(sent: Vec<Sent>, attempt: &mut Attempt) {
    for mut sent in sent {
        let known = attempt.reports.iter().find(|report| sent.is_from(&report.handle));
        sent.test = known.map(|report| report.handle.id.clone()).or(sent.test);
        attempt.sent.push(sent);
    }
}

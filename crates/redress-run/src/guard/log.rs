//! What the guard saw during one job.

use std::path::{Path, PathBuf};

use redress_core::outcome::Location;
use serde::Deserialize;

use crate::runners::{Handle, within};
use crate::text_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Blocked,
    /// A write that was let through.
    Observed,
    Allowed,
    Dropped,
}

/// A request by a method that may write. It is not redacted.
#[derive(Clone, Debug)]
pub struct Sent {
    pub action: Action,
    pub method: String,
    /// Without its query.
    pub url: String,
    /// GraphQL's.
    pub operation: Option<String>,
    /// Innermost first.
    pub frames: Vec<Location>,
    /// The id of the test that sent it, or else its file.
    pub test: Option<String>,
    pub(super) sender: Option<Handle>,
}

#[derive(Default)]
pub struct Log {
    /// The command lines of the processes that had the guard on.
    pub armed: Vec<String>,
    pub sent: Vec<Sent>,
    /// What was about to be used that the guard cannot cover.
    pub unguarded: Vec<String>,
    /// A line could not be read, and may have told of a write.
    pub is_damaged: bool,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Armed {
        program: String,
    },
    Unguarded {
        what: String,
    },
    Request {
        action: Action,
        method: String,
        url: String,
        operation: Option<String>,
        test: Option<Sender>,
        frames: Vec<(PathBuf, usize)>,
    },
}

#[derive(Deserialize)]
struct Sender {
    file: PathBuf,
    titles: Vec<String>,
    key: String,
}

impl Log {
    pub(super) fn read(file: &Path, root: &Path) -> Self {
        let mut log = Self::default();
        for line in text_of(file).lines() {
            match serde_json::from_str(line) {
                Ok(Event::Armed { program }) => log.armed.push(program),
                Ok(Event::Unguarded { what }) => log.unguarded.push(what),
                Ok(Event::Request { action, method, url, operation, test, frames }) => {
                    let frames = frames
                        .iter()
                        .filter_map(|(file, line)| Some(Location { path: within(root, file)?, line: *line }))
                        .collect();
                    let sender = test.and_then(|Sender { file, titles, key }| {
                        Some(Handle { path: within(root, &file)?, titles, key, ..Handle::default() })
                    });
                    log.sent.push(Sent {
                        action,
                        method,
                        url,
                        operation,
                        frames,
                        test: sender.as_ref().map(|it| it.path.clone()),
                        sender,
                    });
                }
                Err(_) => log.is_damaged = true,
            }
        }
        log
    }

    /// Whether the guard made any difference.
    pub fn is_eventful(&self) -> bool {
        !self.unguarded.is_empty() || self.sent.iter().any(|sent| sent.action != Action::Allowed)
    }
}

impl Sent {
    /// As `POST https://shop.example/orders`.
    pub fn request(&self) -> String {
        let operation =
            self.operation.as_ref().map(|operation| format!(" ({operation})")).unwrap_or_default();
        format!("{} {}{operation}", self.method, self.url)
    }

    pub(super) fn is_from(&self, test: &Handle) -> bool {
        self.sender.as_ref().is_some_and(|sender| match sender.key.as_str() {
            "" => sender.path == test.path && !sender.titles.is_empty() && sender.titles == test.titles,
            key => key == test.key || key == test.id,
        })
    }
}

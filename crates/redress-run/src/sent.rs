//! What a run sent or tried to send, and which test did.

use std::path::{Path, PathBuf};

use redress_core::outcome::Location;
use serde::Deserialize;

use crate::files::within;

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
    /// The root fields of a mutation.
    pub mutations: Vec<String>,
    /// What opened the connection.
    pub program: Option<String>,
    /// What would allow it, if it was blocked and anything would.
    pub advice: Option<String>,
    /// Innermost first.
    pub frames: Vec<Location>,
    /// The id of the test that sent it, or else its file.
    pub test: Option<String>,
    /// Its file is relative to the repository.
    pub(crate) sender: Option<Sender>,
}

/// Who made a request, as a hook tells it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Caller {
    test: Option<Sender>,
    frames: Vec<(PathBuf, usize)>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Sender {
    pub file: PathBuf,
    pub titles: Vec<String>,
    pub key: String,
}

impl Caller {
    pub fn is_a_test(&self) -> bool {
        self.test.is_some()
    }
}

impl Sent {
    pub(crate) fn new(action: Action, method: &str, url: String, caller: &Caller, root: &Path) -> Self {
        let frame =
            |(file, line): &(PathBuf, usize)| Some(Location { path: within(root, file)?, line: *line });
        let sender =
            caller.test.clone().and_then(|it| Some(Sender { file: within(root, &it.file)?.into(), ..it }));
        Self {
            action,
            method: method.to_owned(),
            url,
            operation: None,
            mutations: Vec::new(),
            program: None,
            advice: None,
            frames: caller.frames.iter().filter_map(frame).collect(),
            test: sender.as_ref().map(|it| it.file.display().to_string()),
            sender,
        }
    }

    /// The test file that was running.
    pub fn file(&self) -> Option<&Path> {
        self.sender.as_ref().map(|sender| sender.file.as_path())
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

    pub(crate) fn has_sender_of(&self, other: &Self) -> bool {
        let titles = |it: &Self| it.sender.as_ref().map(|sender| sender.titles.clone());
        self.test == other.test && titles(self) == titles(other)
    }
}

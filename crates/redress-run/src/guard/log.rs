//! What the guard saw during one job.

use std::path::Path;

use crate::runners::{Attempt, Handle};
use crate::sent::{Action, Sent};

#[derive(Default)]
pub struct Log {
    /// The command lines of the processes that had the hooks loaded.
    pub armed: Vec<String>,
    pub sent: Vec<Sent>,
    /// What was stopped from starting, because the guard cannot cover it.
    pub unguarded: Vec<String>,
}

impl Log {
    /// Whether the guard made any difference.
    pub fn is_eventful(&self) -> bool {
        !self.unguarded.is_empty() || self.sent.iter().any(|sent| sent.action != Action::Allowed)
    }
}

fn is_from(sent: &Sent, test: &Handle) -> bool {
    sent.sender.as_ref().is_some_and(|sender| match sender.key.as_str() {
        "" => {
            sender.file == Path::new(&test.path) && !sender.titles.is_empty() && sender.titles == test.titles
        }
        key => key == test.key || key == test.id,
    })
}

/// Gives an attempt what was sent during it, each under the id of its test where that is known.
pub fn attribute(sent: Vec<Sent>, attempt: &mut Attempt) {
    for mut sent in sent {
        let known = attempt.reports.iter().find(|report| is_from(&sent, &report.handle));
        sent.test = known.map(|report| report.handle.id.clone()).or(sent.test);
        attempt.sent.push(sent);
    }
}

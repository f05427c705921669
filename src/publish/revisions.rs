//! Which verdicts a comment has shown, and until when. It keeps that in its own last line.
//!
//! Reactions outlive an edit, so without this a vote would count for verdicts that its giver never saw.

use std::collections::BTreeSet;

use jiff::Timestamp;
use redress_core::finding::{Category, Confidence, Finding, Verdict};
use serde::{Deserialize, Serialize};

/// The number is the format's version.
const OPENING: &str = "<!-- redress:1 ";
const CLOSING: &str = " -->";
const MAX_BYTES: usize = 6000;

pub type Class = (Verdict, Category, Confidence);

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Revisions {
    now: BTreeSet<Class>,
    /// Oldest first, each with the second at which it was replaced.
    before: Vec<(i64, BTreeSet<Class>)>,
}

pub fn class_of(finding: &Finding) -> Class {
    (finding.verdict, finding.category, finding.confidence)
}

impl Revisions {
    /// Only the last line is read, where no test's output can be.
    pub fn of(body: &str) -> Option<Self> {
        serde_json::from_str(
            body.trim_end().lines().next_back()?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?,
        )
        .ok()
    }

    /// Those of a comment that is about to be replaced. What one without them showed is not known.
    pub fn replacing(body: &str, findings: &[Finding], at: Timestamp) -> Self {
        let (old, mut new) = (Self::of(body).unwrap_or_default(), Self::first(findings));
        new.before = old.before;
        new.before.extend((old.now != new.now).then(|| (at.as_second(), old.now)));
        while new.line().len() > MAX_BYTES && new.before.len() > 1 {
            new.before.remove(0);
            new.before[0].1.clear();
        }
        new
    }

    pub fn first(findings: &[Finding]) -> Self {
        Self { now: findings.iter().map(class_of).collect(), before: Vec::new() }
    }

    pub fn shown_at(&self, time: Timestamp) -> &BTreeSet<Class> {
        self.before.iter().find(|(until, _)| time.as_second() < *until).map_or(&self.now, |(_, shown)| shown)
    }

    pub fn line(&self) -> String {
        format!("{OPENING}{}{CLOSING}", serde_json::json!(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_is_read() {
        let line = r#"<!-- redress:1 {"before":[[100,[["flaky","other","low"]]]],"now":[]} -->"#;
        let revisions = Revisions::of(&format!("text\n{line}\n")).expect("revisions");
        let at = |second| revisions.shown_at(Timestamp::from_second(second).expect("a time")).len();
        assert_eq!((at(99), at(100)), (1, 0));
        assert_eq!(Revisions::of(&format!("{line}\ntext")), None);
    }
}

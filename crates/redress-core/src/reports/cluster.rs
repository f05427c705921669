//! Counts records, and groups failures by their signature.

use std::collections::HashMap;

use super::{Problem, Record, Status};

const MAX_MESSAGE_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub flaky: usize,
}

#[derive(Clone, Debug)]
pub struct Cluster {
    pub tests: Vec<String>,
    /// The first failure, whole.
    pub example: Problem,
}

/// What is kept of any number of records: nothing of those that passed.
#[derive(Debug, Default)]
pub struct Summary {
    pub totals: Totals,
    pub flaky: Vec<String>,
    clusters: HashMap<String, Cluster>,
}

impl Totals {
    pub fn tests(self) -> usize {
        self.passed + self.failed + self.skipped + self.flaky
    }
}

impl Summary {
    pub fn add(&mut self, record: &Record) {
        match record.status {
            Status::Passed => self.totals.passed += 1,
            Status::Skipped => self.totals.skipped += 1,
            Status::Flaky => {
                self.totals.flaky += 1;
                self.flaky.push(record.id.clone());
            }
            Status::Failed => {
                self.totals.failed += 1;
                let unexplained = Problem::default();
                let problem = record.problem().unwrap_or(&unexplained);
                let new = || Cluster { tests: Vec::new(), example: problem.clone() };
                self.clusters.entry(signature(problem)).or_insert_with(new).tests.push(record.id.clone());
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.totals.passed += other.totals.passed;
        self.totals.failed += other.totals.failed;
        self.totals.skipped += other.totals.skipped;
        self.totals.flaky += other.totals.flaky;
        self.flaky.extend(other.flaky);
        for (signature, mut cluster) in other.clusters {
            let tests = std::mem::take(&mut cluster.tests);
            self.clusters.entry(signature).or_insert(cluster).tests.extend(tests);
        }
    }

    /// Largest first, each with its tests sorted.
    pub fn take_clusters(&mut self) -> Vec<Cluster> {
        let mut clusters: Vec<(String, Cluster)> = self.clusters.drain().collect();
        clusters.sort_by(|(a, one), (b, other)| (other.tests.len(), a).cmp(&(one.tests.len(), b)));
        clusters.iter_mut().for_each(|(_, cluster)| cluster.tests.sort());
        clusters.into_iter().map(|(_, cluster)| cluster).collect()
    }
}

/// The failure's kind, its message without what varies, and where in the project it was raised.
pub fn signature(problem: &Problem) -> String {
    let message = mask(problem.first_line());
    let mut signature = match (problem.kind.as_str(), message.as_str()) {
        ("", "") => "(no message)".to_owned(),
        (only, "") | ("", only) => only.to_owned(),
        (kind, message) => format!("{kind}: {message}"),
    };
    if let Some(frame) = problem.frames().find(super::Frame::is_own) {
        // Machines that share a run check the project out in different places.
        let start = frame.path.rmatch_indices(['/', '\\']).nth(1).map_or(0, |(slash, _)| slash + 1);
        signature += &format!(
            " at {}:{}",
            frame.path[start..].trim_start_matches("./").replace('\\', "/"),
            frame.line
        );
    }
    signature
}

/// Puts `#` for ids, numbers, ports and times, and `<tmp>` for temporary paths.
fn mask(message: &str) -> String {
    let mut masked = String::new();
    for word in message.split_inclusive([' ', '\'', '"', '(', ')', '=', ',']).take(MAX_MESSAGE_CHARS) {
        if word.contains(['/', '\\'])
            && ["/tmp/", "/var/folders/", "\\Temp\\"].iter().any(|folder| word.contains(folder))
        {
            masked += "<tmp>";
            masked.extend(word.chars().last().filter(|last| " '\"()=,".contains(*last)));
            continue;
        }
        for piece in word.split_inclusive(|c: char| !c.is_alphanumeric()) {
            let run = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
            let is_in_uuid = run.len() == 4 && masked.ends_with("#-");
            let is_hex = (run.len() >= 8 || is_in_uuid) && run.bytes().all(|byte| byte.is_ascii_hexdigit());
            if is_hex || run.bytes().any(|byte| byte.is_ascii_digit()) {
                // `1.5`, `-2` and `12:30:00` are each one value.
                let joint = ["#.", "#:", "#-", "#,", " -"].into_iter().find(|joint| masked.ends_with(joint));
                masked.truncate(masked.len() - joint.map_or(0, |joint| joint.trim_start().len()));
                masked.push('#');
                masked += &piece[run.len()..];
            } else {
                masked += piece;
            }
        }
    }
    crate::text::clip(&masked, MAX_MESSAGE_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_is_masked() {
        assert_eq!(mask("order 3f2a9c1e-abcd-4e5f-8a7b-0123456789ab took -1.5s"), "order # took #");
        assert_eq!(
            mask("connect ECONNREFUSED 127.0.0.1:5432 at 2026-01-31T10:00:00Z"),
            "connect ECONNREFUSED # at #"
        );
        assert_eq!(
            mask("cannot open '/tmp/pytest-of-ci/x.db' for Cart@deadbeef"),
            "cannot open '<tmp>' for Cart@#"
        );
    }

    #[test]
    fn the_place_splits_what_the_message_would_join() {
        let at = |root: &str, line| {
            signature(&Problem::new(
                "",
                "",
                &format!("TypeError: no 7\n    at f ({root}/src/cart.js:{line}:1)"),
            ))
        };
        assert_eq!(at("/ci/1", 3), "TypeError: no # at src/cart.js:3");
        assert_eq!(at("/ci/1", 3), at("/other", 3));
        assert_ne!(at("/ci/1", 3), at("/ci/1", 4));
    }
}

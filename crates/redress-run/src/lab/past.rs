//! Failure rates and first dates, from the reports of earlier runs.

use std::collections::{BTreeMap, HashMap};

use redress_core::evidence::History;
use redress_core::experiment::Run;
use redress_core::outcome::TestId;
use redress_core::reports::{Record, Status};

use super::adopted::likeness;

/// How each test of earlier runs fared.
#[derive(Default)]
pub struct Past {
    /// By the last word of a test's id, and then by its likeness.
    tests: HashMap<String, BTreeMap<String, History>>,
}

impl Past {
    pub fn add_run(&mut self, records: &[Record], date: Option<&str>) {
        for record in records.iter().filter(|record| record.status != Status::Skipped) {
            let namesakes = self.tests.entry(last_word(&record.id)).or_default();
            let history = namesakes.entry(likeness(&record.id)).or_default();
            history.runs += 1;
            history.flaky += usize::from(record.status == Status::Flaky);
            if record.status == Status::Failed {
                history.failures += 1;
                history.first_failed =
                    history.first_failed.take().into_iter().chain(date.map(str::to_owned)).min();
            }
        }
    }

    /// A report's id may have a longer path than ours, or none.
    pub fn of(&self, first: &Run) -> BTreeMap<TestId, History> {
        let history = |test: &TestId| {
            let (id, is_rust) = (likeness(&test.0), test.0.contains(".rs::"));
            let fits = |&(other, _): &(&String, &History)| {
                other.ends_with(&format!("/{id}"))
                    || id.ends_with(&format!(" {other}"))
                    || *other == id
                    || is_rust
                        && other
                            .split_once(' ')
                            .is_some_and(|(_, name)| id.ends_with(&format!(".rs::{name}")))
            };
            let merge = |all: History, (_, one): (&String, &History)| History {
                runs: all.runs + one.runs,
                failures: all.failures + one.failures,
                flaky: all.flaky + one.flaky,
                first_failed: all.first_failed.into_iter().chain(one.first_failed.clone()).min(),
            };
            Some(self.tests.get(&last_word(&test.0))?.iter().filter(fits).fold(History::default(), merge))
                .filter(|history| history.runs > 0)
        };
        first.failures().filter_map(|result| Some((result.id.clone(), history(&result.id)?))).collect()
    }
}

fn last_word(id: &str) -> String {
    id.trim_end().rsplit([' ', '/', ':']).next().unwrap_or_default().to_owned()
}

//! Failure rates and first dates, from the reports of earlier runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use redress_core::evidence::History;
use redress_core::experiment::Run;
use redress_core::outcome::TestId;
use redress_core::reports::{Record, Status};

use super::adopted::likeness;

/// How each test of earlier runs fared.
#[derive(Default)]
pub struct ReportHistory {
    /// By the likeness of a test's id.
    tests: BTreeMap<String, History>,
}

impl ReportHistory {
    pub fn add_run(&mut self, records: &[Record], date: Option<&str>) {
        for record in records.iter().filter(|record| record.status != Status::Skipped) {
            let history = self.tests.entry(likeness(&record.id)).or_default();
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
        // Each earlier id under what follows a slash in it, and under what follows its test program, as Rust's have.
        let (mut by_path, mut by_name) =
            (HashMap::<&str, Vec<&str>>::new(), HashMap::<&str, Vec<&str>>::new());
        for id in self.tests.keys() {
            ends_after(id, "/").for_each(|end| by_path.entry(end).or_default().push(id));
            ends_after(id, " ").take(1).for_each(|end| by_name.entry(end).or_default().push(id));
        }
        let history = |test: &TestId| {
            let id = likeness(&test.0);
            let longer = by_path
                .get(id.as_str())
                .into_iter()
                .chain(ends_after(&id, ".rs::").filter_map(|end| by_name.get(end)));
            let ids: BTreeSet<&str> =
                longer.flatten().copied().chain(ends_after(&id, " ")).chain([id.as_str()]).collect();
            let merge = |all: History, one: &History| History {
                runs: all.runs + one.runs,
                failures: all.failures + one.failures,
                flaky: all.flaky + one.flaky,
                first_failed: all.first_failed.into_iter().chain(one.first_failed.clone()).min(),
            };
            Some(ids.iter().filter_map(|id| self.tests.get(*id)).fold(History::default(), merge))
                .filter(|history| history.runs > 0)
        };
        first.failures().filter_map(|result| Some((result.id.clone(), history(&result.id)?))).collect()
    }
}

fn ends_after<'i>(id: &'i str, joint: &'i str) -> impl Iterator<Item = &'i str> {
    id.match_indices(joint).map(|(start, joint)| &id[start + joint.len()..])
}

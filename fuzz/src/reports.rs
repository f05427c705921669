//! Any bytes are a report or an error, and every failure in a report can be clustered.

use redress_core::reports::{self, Summary};

pub fn check(bytes: &[u8]) {
    let (mut summary, mut records) = (Summary::default(), 0);
    let mut take = |record: reports::Record| {
        record.problem().map(reports::Problem::expected_and_actual);
        summary.add(&record);
        records += 1;
    };
    reports::read(&mut &*bytes, &mut take).ok();
    assert_eq!(summary.totals.tests(), records);
}

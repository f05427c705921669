//! The thinking part of redress: evidence in, experiments and verdicts out.
//!
//! Nothing here touches a file, the clock, the environment, a process or the network.
//! [`plan`] says which experiment to run next and [`judge`] says what the evidence shows.

pub mod change;
pub mod code;
mod contrast;
pub mod diff;
pub mod difference;
pub mod endpoint;
pub mod evidence;
pub mod experiment;
pub mod finding;
pub mod graphql;
mod intent;
mod judge;
pub mod ledger;
pub mod locator;
pub mod machine;
pub mod outcome;
pub mod page_reading;
pub mod patch;
pub mod paths;
mod plan;
pub mod prediction;
pub mod record;
pub mod redact;
pub mod renames;
pub mod reports;
pub mod review;
pub mod roles;
pub mod schema;
pub mod shard;
pub mod signature;
mod signs;
pub mod slips;
pub mod surroundings;
mod symptom;
pub mod target;
pub mod text;
pub mod traffic;
pub mod unproved;
pub mod variation;
pub mod words;

pub use intent::{Sentence, authors_words};
pub use judge::{FIX_APPLICATION, MAX_RATIONALE, UPDATE_TEST, judge, judge_predictions, left_unproved};
pub use plan::{Planner, Tally, is_authored, plan};
#[doc(hidden)]
pub use regex;
pub use signs::Sign;

/// A regular expression, compiled on first use.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<$crate::regex::Regex> = std::sync::LazyLock::new(|| {
            $crate::regex::Regex::new($source).expect("a pattern in the source is valid")
        });
        &*COMPILED
    }};
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

//! Taking runs away from real evidence never makes redress surer, and never opens a gate.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use redress_core::evidence::Evidence;
use redress_core::experiment::Run;
use redress_core::judge;

use crate::replay::{RECORDINGS, read};
use crate::simulated::opens_gate;

static ALL: LazyLock<Vec<(String, Evidence)>> = LazyLock::new(|| {
    let files = std::fs::read_dir(RECORDINGS).expect("the recordings").flatten();
    let mut names: Vec<String> =
        files.filter_map(|it| Some(it.path().file_stem()?.to_str()?.to_owned())).collect();
    names.sort();
    names.into_iter().map(|name| (name.clone(), read(&name))).collect()
});

/// With only the failures that the base has too, so that a gate may open at all.
fn without_new_failures(evidence: &Evidence) -> Evidence {
    let new: Vec<_> = judge(evidence).into_iter().filter(|it| it.in_scope).map(|it| it.test).collect();
    let mut evidence = evidence.clone();
    let first = &evidence.runs[0];
    let results = first.results.iter().filter(|it| !new.contains(&it.id)).cloned().collect();
    evidence.runs[0] = Run::new(first.experiment.clone(), results, first.millis);
    evidence
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 200, ..Config::default() })]

    #[test]
    fn fewer_runs_give_no_more_confidence_and_no_open_gate(
        recording: prop::sample::Index,
        end: prop::sample::Index,
        holes in prop::collection::vec(any::<prop::sample::Index>(), 0..3),
    ) {
        let (name, whole) = recording.get(&ALL);
        let thinned = |whole: &Evidence| {
            let mut part = whole.clone();
            part.runs.truncate(1 + end.index(2 * whole.runs.len()));
            for hole in &holes {
                if part.runs.len() > 1 {
                    part.runs.remove(1 + hole.index(part.runs.len() - 1));
                }
            }
            part
        };
        let (all, fewer) = (judge(whole), judge(&thinned(whole)));
        for before in &all {
            let after = fewer.iter().find(|it| it.test == before.test).expect("each failure keeps its finding");
            prop_assert!(after.confidence <= before.confidence, "{name}: {} is surer as {}", after.test, after.rule);
            prop_assert!(after.in_scope || !before.in_scope, "{name}: {} became pre-existing", after.test);
        }
        for whole in [whole, &without_new_failures(whole)] {
            prop_assert!(opens_gate(whole) || !opens_gate(&thinned(whole)), "{name}");
        }
    }
}

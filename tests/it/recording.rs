//! Keeps the evidence of a real triage, for the tests of the planner and judge in `crates/redress-core/tests`.

use std::path::Path;

use redress_core::experiment::Experiment;
use redress_core::record::Entry;

use crate::project::{Project, tools};
use crate::triaged::Triaged;

/// Every run repeats the same long stacks, so only the first keeps them whole.
fn shorten(line: &str) -> String {
    let mut entry: Entry = serde_json::from_str(line).expect("an entry");
    if let Entry::Run(run) = &mut entry
        && run.experiment != Experiment::FIRST
    {
        for failure in run.results.iter_mut().flat_map(|result| &mut result.failure) {
            failure.detail = failure.detail.split_inclusive('\n').take(8).collect();
        }
    }
    serde_json::to_string(&entry).expect("JSON") + "\n"
}

impl Project {
    /// Triages. Under `tools/record`, the evidence replaces the recording of this name.
    pub fn record(&self, name: &str, arguments: &[&str]) -> Triaged {
        let triaged = self.triage(arguments);
        if std::env::var_os("RECORD").is_some() {
            let run = redress_run::record::list(&self.root).pop().expect("a saved run");
            let evidence = std::fs::read_to_string(run.join("evidence.jsonl")).expect("its evidence");
            let recordings =
                Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/redress-core/tests/recordings");
            std::fs::write(
                recordings.join(format!("{name}.jsonl")),
                self.without_local_paths(evidence.lines().map(shorten).collect()),
            )
            .expect("the recording");
        }
        triaged
    }

    fn without_local_paths(&self, evidence: String) -> String {
        let packages = tools().join("node_modules").canonicalize().expect("the runners: run tools/install");
        let installed = packages.parent().expect("a folder");
        let home = std::env::home_dir().expect("a home folder").join("");
        [(&*self.outside, "/outside"), (&tools(), "/tools"), (installed, "/tools"), (&home, "/home/")]
            .iter()
            .fold(evidence, |text, (path, stand_in)| text.replace(&*path.to_string_lossy(), stand_in))
    }
}

//! Keeps the evidence of a real triage, for the tests of the planner and judge in `crates/redress-core/tests`.

use std::path::Path;

use crate::project::{Project, tools};
use crate::triaged::Triaged;

impl Project {
    /// Triages. Under `tools/record`, the evidence replaces the recording of this name.
    pub fn record(&self, name: &str, arguments: &[&str]) -> Triaged {
        let triaged = self.triage(arguments);
        if std::env::var_os("RECORD").is_some() {
            let run = redress_run::record::list(&self.root).pop().expect("a saved run");
            let evidence = std::fs::read_to_string(run.join("evidence.jsonl")).expect("its evidence");
            let recordings =
                Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/redress-core/tests/recordings");
            std::fs::write(recordings.join(format!("{name}.jsonl")), self.without_local_paths(evidence))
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

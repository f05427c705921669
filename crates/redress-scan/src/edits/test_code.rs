//! Gathers what the proof of test code rests on.

use std::collections::{BTreeMap, BTreeSet};

use bumpalo::Bump;
use redress_core::paths::folder_of;
use redress_core::roles::{self, ProjectFacts};

use super::Draft;
use crate::project::uses;

use crate::project::pytest_settings::PytestSettings;
use crate::syntax::with_deep_stack;
use crate::trace::Tracer;

impl Draft<'_> {
    /// Opens to edits the test code behind the files that a runner collected tests in, or failed to load.
    pub fn prove_test_code(&mut self, loaded: &BTreeSet<String>) {
        let Ok(support) = with_deep_stack(|| support_files(self, loaded)) else { return };
        let mut proved = self.test_code.clone();
        proved.prove(&ProjectFacts {
            files: &self.tree.files,
            text: &|path| self.text(path).unwrap_or_default(),
            is_link: &|path| {
                let file = self.tree.root.join(path);
                !file.canonicalize().is_ok_and(|real| real == file)
            },
            uses: &uses::read(self, loaded),
            loaded,
            support: &support,
        });
        self.test_code = proved;
    }
}

/// What the runner loads for these files of its own accord.
fn support_files(draft: &Draft<'_>, loaded: &BTreeSet<String>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let by_folder: BTreeMap<_, _> =
        loaded.iter().map(|it| ((folder_of(it), it.ends_with(".py")), it)).collect();
    let arena = Bump::new();
    let mut tracer = Tracer::new(&arena, draft.tree, &[]);
    let mut configs = BTreeSet::new();
    for ((_, is_python), path) in by_folder {
        if !is_python {
            configs.extend(tracer.configs_of(path));
            continue;
        }
        found.extend(roles::conftests_of(path));
        let plugins = PytestSettings::around(draft.tree, path).plugins;
        found.extend(plugins.iter().filter_map(|plugin| tracer.imports.resolve(path, plugin).file()));
    }
    found.extend(configs.iter().flat_map(|config| tracer.support_files(config)).map(str::to_owned));
    found.retain(|path| draft.tree.files.contains(path));
    found
}

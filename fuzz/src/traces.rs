//! Any two traces are unreadable or give a diagnosis.

use redress_core::change::Change;
use redress_core::outcome::Location;
use redress_page::{SourceFacts, Trace};

pub fn check(text: &str) {
    let [stacks, failing, base] = text.splitn(3, '\0').collect::<Vec<_>>()[..] else { return };
    let read = |events: &str| {
        let entries = [("0.trace", events), ("0.stacks", stacks)]
            .map(|(name, text)| (name.to_owned(), text.to_owned()));
        Trace::read(&entries, &|path| Some(path.to_owned())).ok()
    };
    let Some(failing) = read(failing) else { return };
    let (frames, change) = ([Location { path: "a.spec.ts".to_owned(), line: 3 }], Change::default());
    redress_page::diagnose(
        &failing,
        read(base).as_ref(),
        &frames,
        &SourceFacts { change: &change, unchanged: &[] },
    );
}

//! Environment variables: those that tools heed, and those that the project reads.

use super::{Clues, Factor, Proposal, Variation};
use crate::contrast::Contrast;
use crate::text::contains_word;

/// Their values may be shown. Those with a value here are set so on many a machine.
pub const OF_TOOLS: [(&str, Option<&str>); 21] = [
    ("CI", Some("true")),
    ("GITHUB_ACTIONS", Some("true")),
    ("NO_COLOR", Some("1")),
    ("TERM", Some("dumb")),
    ("COLUMNS", Some("40")),
    ("FORCE_COLOR", None),
    ("CLICOLOR_FORCE", None),
    ("PY_COLORS", None),
    ("COLORTERM", None),
    ("NODE_ENV", None),
    ("NODE_OPTIONS", None),
    ("PYTEST_ADDOPTS", None),
    ("GOFLAGS", None),
    ("RUST_TEST_THREADS", None),
    ("PYTHONWARNINGS", None),
    ("PYTHONOPTIMIZE", None),
    ("SOURCE_DATE_EPOCH", None),
    ("TZ", None),
    ("LC_ALL", None),
    ("LANG", None),
    ("PYTHONHASHSEED", None),
];
/// Other factors have these, or no runner starts without them.
const KEPT: [&str; 10] =
    ["TZ", "LC_ALL", "LANG", "PYTHONHASHSEED", "PATH", "HOME", "TMPDIR", "PWD", "VIRTUAL_ENV", "PYTHONPATH"];

fn set(name: &str, value: &str) -> Variation {
    Variation::Variable(name.to_owned(), Some(value.to_owned()))
}

pub fn propose(clues: &Clues<'_>) -> Proposal {
    let (machine, is_named) = (clues.machine, |name: &str| contains_word(&clues.said, name));
    let mut names = Vec::from_iter(machine.set.keys().filter(|it| !KEPT.contains(&it.as_str())));
    names.sort_by_key(|it| !is_named(it));
    let is_hinted =
        clues.contrast == Some(Contrast::ColourCodes) || names.first().is_some_and(|it| is_named(it));
    let unset =
        names.into_iter().map(|it| Variation::Variable(it.clone(), None)).chain([Variation::EmptyHome]);
    let usual =
        OF_TOOLS.iter().filter(|it| !machine.set.contains_key(it.0)).filter_map(|it| Some(set(it.0, it.1?)));
    let mut tries = vec![unset.collect()];
    if !clues.seeks_a_pass {
        tries.insert(0, usual.collect());
        tries.extend([
            vec![set("FORCE_COLOR", "1"), set("COLUMNS", "250")],
            vec![set("NODE_ENV", "production")],
        ]);
        tries.push(supplied(clues));
        tries.splice(..0, is_named("git").then(|| vec![Variation::NoGitIdentity]));
    }
    Proposal { factor: Factor::Variable, is_hinted, tries }
}

/// Those that the project reads and this machine lacks. Any may switch a check off, so a pass with them is sought last.
pub fn supplied(clues: &Clues<'_>) -> Vec<Variation> {
    let is_a_switch = crate::pattern!(r"UPDATE|REGEN|RECORD|SKIP|BLESS|ACCEPT|SNAPSHOT|GOLDEN|DISABLE|WRITE");
    let all = clues
        .machine
        .unset
        .iter()
        .filter(|it| !KEPT.contains(&it.as_str()) && !is_a_switch.is_match(it))
        .map(|it| set(it, "1"));
    all.filter(|it| it.is_possible(clues.evidence)).collect()
}

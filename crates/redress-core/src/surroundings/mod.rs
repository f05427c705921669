//! What can be varied around a test with its code left alone. Each factor is a file here that proposes variations.

mod clock;
mod folder;
mod line_ends;
pub(crate) mod load;
mod locale;
mod network;
mod race_detector;
mod seed;
mod time_zone;
mod uncommitted;
pub(crate) mod variables;

pub use variables::OF_TOOLS;

use crate::contrast::Contrast;
use crate::evidence::Evidence;
use crate::machine::Machine;
use crate::outcome::{Failure, TestResult};
use crate::variation::{Factor, Variation};

/// What a factor goes by.
pub(crate) struct Clues<'e> {
    pub evidence: &'e Evidence,
    pub machine: &'e Machine,
    pub test: &'e TestResult,
    /// The test fails here. Otherwise it passes here, and failed on another machine.
    pub seeks_a_pass: bool,
    pub contrast: Option<Contrast>,
    /// The test's name, and all that its failure says.
    pub said: String,
    /// The files of the test and of its stack.
    pub code: String,
}

/// One factor's variations, likeliest first. Each entry is tried as a whole.
pub(crate) struct Proposal {
    pub factor: Factor,
    pub is_hinted: bool,
    pub tries: Vec<Vec<Variation>>,
}

impl<'e> Clues<'e> {
    pub fn new(
        evidence: &'e Evidence,
        test: &'e TestResult,
        failure: &Failure,
        seeks_a_pass: bool,
    ) -> Option<Self> {
        let mut paths = Vec::from_iter(failure.frames.iter().map(|it| &it.path).chain([&test.path]));
        paths.sort();
        paths.dedup();
        Some(Self {
            evidence,
            machine: evidence.machine.as_ref()?,
            test,
            seeks_a_pass,
            contrast: Contrast::of(failure),
            said: format!("{}\n{}\n{}\n{}", test.id, failure.headline(), failure.message, failure.detail),
            code: Vec::from_iter(paths.into_iter().filter_map(|it| evidence.source(it))).join("\n"),
        })
    }

    /// Without those that cannot be made here.
    pub fn proposals(&self) -> Vec<Proposal> {
        let factors = [
            race_detector::propose,
            time_zone::propose,
            locale::propose,
            line_ends::propose,
            uncommitted::propose,
            folder::propose,
            clock::propose,
            variables::propose,
            seed::propose,
            network::propose,
        ];
        let possible = |mut proposal: Proposal| {
            proposal.tries.iter_mut().for_each(|all| all.retain(|it| it.is_possible(self.evidence)));
            proposal.tries.retain(|it| !it.is_empty());
            proposal
        };
        factors.iter().map(|propose| possible(propose(self))).filter(|it| !it.tries.is_empty()).collect()
    }
}

fn one_by_one(variations: impl IntoIterator<Item = Variation>) -> Vec<Vec<Variation>> {
    let mut tries: Vec<Vec<Variation>> = Vec::new();
    for variation in variations.into_iter().map(|it| vec![it]) {
        if !tries.contains(&variation) {
            tries.push(variation);
        }
    }
    tries
}

impl Variation {
    pub(crate) fn is_possible(&self, evidence: &Evidence) -> bool {
        let Some(machine) = &evidence.machine else { return false };
        let runner = evidence.suite.runner.as_str();
        let is_python = matches!(runner, "pytest" | "unittest" | "django");
        let is_node = matches!(runner, "jest" | "vitest" | "mocha" | "node");
        let is_within_reach = match self {
            Self::Utf8(_) | Self::HashSeed(_) => is_python,
            Self::Clock(_) | Self::RandomSeed(_) | Self::EmptyHome | Self::Release(..) => {
                is_python || is_node
            }
            Self::Folder(_) => runner == "pytest" || is_node,
            Self::Import(_) => runner == "pytest",
            Self::Workers => matches!(
                runner,
                "pytest" | "jest" | "vitest" | "node" | "go" | "cargo" | "nextest" | "playwright"
            ),
            Self::RaceDetector => runner == "go",
            _ => true,
        };
        is_within_reach
            && (!self.is_sealed() || machine.can_seal && evidence.suite.allows_trial_edits)
            && self.variables().iter().all(|(name, _)| !machine.pinned.contains(name))
    }

    /// What this machine has in its place, where a command can say that.
    pub(crate) fn as_it_is(&self, machine: &Machine) -> Option<Self> {
        let value = |name: &str| machine.set.get(name).cloned().flatten();
        match self {
            Self::TimeZone(_) => Some(Self::TimeZone(machine.time_zone.clone())),
            Self::Locale(_) => locale::current(machine).map(Self::Locale),
            Self::HashSeed(_) => value("PYTHONHASHSEED")?.parse().ok().map(Self::HashSeed),
            Self::Variable(name, None) => Some(Self::Variable(name.clone(), Some(value(name)?))),
            Self::Variable(name, Some(_)) => Some(Self::Variable(name.clone(), value(name))),
            _ => None,
        }
    }
}

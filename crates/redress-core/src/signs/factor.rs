//! Something around the test turns its outcome.

use super::{Found, Sign, Subject};
use crate::change::Side;
use crate::machine::Machine;
use crate::paths::{self, Language};
use crate::plan::{Behaviour, Case, Flip, Observed};
use crate::roles;
use crate::text::clip;
use crate::variation::{Factor, Variation};

const MAX_NAMED: usize = 3;

pub fn find(subject: &Subject<'_>) -> Vec<Found> {
    let case = subject.case;
    let Some((flip, machine)) = case.flip.as_ref().zip(subject.evidence.machine.as_ref()) else {
        return Vec::new();
    };
    let is_conditional = case.behaviour == Behaviour::Conditional;
    let lacks = |is_such: fn(&str) -> bool| {
        flip.fails_with.iter().any(|it| matches!(it, Variation::Without(path) if is_such(path)))
    };
    let (sign, advice) = match flip.factor() {
        Factor::HashSeed => (Sign::DependsOnLuck, "Sort the items, or compare them without their order."),
        Factor::RandomSeed => {
            (Sign::DependsOnLuck, "Fix the seed in the test, unless that input shows a bug.")
        }
        Factor::CpuLoad => (Sign::DependsOnLuck, "Wait for the event, not for a time."),
        Factor::Parallel => (Sign::Disturbed, "Give each its own files, ports and data."),
        Factor::Other => (Sign::Disturbed, "Look at what the suite sets up as it loads."),
        Factor::Import => (Sign::LeaksOnImport, "Move what that file does on import into a fixture."),
        Factor::UncommittedFile if lacks(|it| roles::side(it) == Side::Test) => {
            (Sign::UncommittedData, "Commit it, or have the test make it.")
        }
        Factor::UncommittedFile if lacks(|it| paths::language(it) != Language::Other) => {
            (Sign::UncommittedCode, "Commit it.")
        }
        Factor::UncommittedFile if is_conditional => {
            (Sign::DependsOnMachine, "Commit it, or make it wherever the tests run.")
        }
        Factor::UncommittedFile => (Sign::DependsOnMachine, "Remove it, or keep the test from reading it."),
        Factor::Variable if matches!(flip.passes_with[..], [Variation::Variable(_, Some(_)), ..]) => {
            (Sign::HiddenLack, "Set it, unless it only turns the check off.")
        }
        Factor::Dependency => (Sign::NewRelease, "Pin the older release, or adapt to the new one."),
        Factor::Clock => {
            (Sign::DependsOnMachine, "Fix the date in the test, unless the code is wrong on such a day.")
        }
        _ => (Sign::DependsOnMachine, "Pin it in the test, unless the code should work either way."),
    };
    let found =
        sign.shown_by(describe(case, flip, machine)).advising(advice).weak_if(flip.factor() == Factor::Other);
    let found = found.asking("Whether the test should pass both ways.");
    let is_new = is_conditional && case.base == Observed::Passes && !case.revert.is_empty();
    let brought_in = is_new.then(|| Sign::NewDependence.shown_by("The base's code passes in both cases."));
    [found].into_iter().chain(brought_in).collect()
}

fn joined(variations: &[Variation]) -> String {
    let named =
        Vec::from_iter(variations.iter().take(MAX_NAMED).map(|it| clip(&it.describe(), 100))).join(" and ");
    if variations.len() > MAX_NAMED {
        format!("{named} and {} more", variations.len() - MAX_NAMED)
    } else {
        named
    }
}

/// The two sides of what turns it.
pub fn sides(case: &Case<'_>, flip: &Flip, machine: &Machine) -> String {
    let (fails, passes) = (joined(&flip.fails_with), joined(&flip.passes_with));
    let also = case.also_passes_with.as_ref().map(|it| format!(", or {}", it.describe())).unwrap_or_default();
    let partners = Vec::from_iter(flip.partners.iter().take(MAX_NAMED).map(|it| clip(&it.0, 100))).join(", ");
    match (flip.passes_with.first(), flip.factor()) {
        (Some(Variation::Release(name, _)), _) => {
            let installed =
                machine.packages.iter().find(|it| it.name == *name).map_or("", |it| &it.installed);
            format!("passes {passes}, and fails with the installed version {installed}")
        }
        (_, Factor::Other) => "fails each time in the whole suite, and passes each time alone".to_owned(),
        (_, Factor::Parallel) if flip.partners.len() > MAX_NAMED => {
            "fails when the tests run in parallel, and passes when they run one at a time".to_owned()
        }
        (_, Factor::Parallel) => format!(
            "cannot run at the same time as {partners}: one of them fails, and all pass one at a time"
        ),
        (_, Factor::Import) => {
            format!("passes alone{also}, and fails {fails}, even if none of that file's tests runs")
        }
        (None, Factor::UncommittedFile) => {
            format!("passes here, and fails {fails}, which git ignores or does not track")
        }
        (None, _) => format!("fails each time {fails}"),
        (Some(Variation::Crlf(false)), _) => {
            format!("passes {passes}, and fails with the CRLF that this checkout has")
        }
        (Some(_), Factor::Clock) => format!("passes {passes}, and fails today"),
        (Some(Variation::Variable(_, None)), _) if fails.is_empty() => {
            format!("passes {passes}, and fails with the value that it has here")
        }
        (Some(_), _) if fails.is_empty() => format!("passes {passes}{also}, and fails as things are here"),
        (Some(_), _) => format!("passes {passes}{also}, and fails {fails}"),
    }
}

fn describe(case: &Case<'_>, flip: &Flip, machine: &Machine) -> String {
    let sides = sides(case, flip, machine);
    match flip.factor() {
        Factor::Other | Factor::Parallel | Factor::Import => format!("It {sides}."),
        Factor::TimeZone if case.also_passes_with.is_some() => {
            format!("It depends on the time zone and the date: it {sides}.")
        }
        _ if flip.passes_with.iter().chain(&flip.fails_with).eq([&Variation::EmptyHome]) => {
            format!("It depends on a file in the home folder: it {sides}.")
        }
        _ if flip.fails_with == [Variation::NoGitIdentity] => {
            format!("It depends on this machine's git settings: it {sides}.")
        }
        factor => format!("It depends on {}: it {sides}.", factor.noun()),
    }
}

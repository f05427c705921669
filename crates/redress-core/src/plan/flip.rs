//! A variation that turns a test's outcome, and what the change has to do with it.

use super::minimize::minimize;
use super::{Behaviour, Case, Lookup, Observed, Proof, Step, dependencies, reverts};
use crate::change::{Change, Hunk, Side};
use crate::experiment::{Code, Purpose, Run, Selection};
use crate::outcome::{Failure, TestId};
use crate::paths;
use crate::pattern;
use crate::signature::{retells, retells_values};
use crate::symptom::reports_a_race;
use crate::text::contains_word;
use crate::variation::{Factor, Variation};

const MAX_HUNK_RUNS: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Flip {
    /// Empty where only this machine, as it is, is known to do that.
    pub fails_with: Vec<Variation>,
    pub passes_with: Vec<Variation>,
    /// The tests that must run beside it.
    pub partners: Vec<TestId>,
}

impl Flip {
    pub fn factor(&self) -> Factor {
        match &self.fails_with[..] {
            [Variation::Variable(_, Some(options))] if options.contains("seed") => Factor::RandomSeed,
            _ => self
                .passes_with
                .iter()
                .chain(&self.fails_with)
                .next()
                .map_or(Factor::Other, Variation::factor),
        }
    }
}

pub fn varied(code: Code, variations: &[Variation]) -> Code {
    let mut variations = variations.to_vec();
    // Two that set one variable do so in a fixed order.
    variations.sort();
    Code::Varied(Box::new(code), variations)
}

/// The test's failure in a run, if it may be the one in question: of its kind, and at its line of the test.
pub fn like_failure<'r>(case: &Case<'_>, run: &'r Run) -> Option<&'r Failure> {
    let live = run.result(case.id())?.failure.as_ref().filter(|_| run.foreign_code.is_none())?;
    let line = |it: &Failure| it.frames.iter().rfind(|it| it.path == case.result.path).map(|it| it.line);
    let is_of_its_kind = live.kind == case.failure.kind
        || live.kind.contains("Assert") && crate::symptom::is_assertion(case.failure)
        || [&case.failure.message, &case.failure.detail].iter().any(|it| it.contains(&live.kind))
        || case.failure.kind.is_empty() && live.kind.contains("Assert");
    let is_there = line(live).zip(line(case.failure)).is_none_or(|(one, other)| one == other);
    (is_of_its_kind && is_there).then_some(live)
}

/// Records a way to make the test fail, and runs the base in that way. `run` is one that failed so.
pub fn weigh_change<'e>(lookup: &Lookup<'e>, case: &mut Case<'e>, flip: Flip, run: &'e Run) -> Step<()> {
    let (change, variations, tests) =
        (&lookup.evidence.change, flip.fails_with.clone(), &run.experiment.tests);
    let live = like_failure(case, run).unwrap_or(case.failure);
    let is_retold = match flip.factor() {
        // Any slow test times out under load, after a time of its own, and any that calls out fails offline.
        Factor::CpuLoad | Factor::Network => false,
        Factor::DataRace => reports_a_race(&live.detail),
        _ if lookup.evidence.suite.is_from_reports => retells_values(case.failure, live),
        _ => retells(case.failure, live),
    };
    let on =
        |code, nth| lookup.exactly(Purpose::Surroundings, &varied(code, &variations), tests.clone(), nth);
    (case.behaviour, case.flip, case.base) = (Behaviour::Conditional, Some(flip), Observed::Unknown(None));
    if change.base_commit.is_none() {
        return Ok(());
    }
    let again = lookup.on(&run.experiment.code).filter_map(|it| like_failure(case, it)).collect();
    let as_seen = Case { failure: live, seen: again, ..case.clone() };
    let at_base = on(Code::FreshBase, 0)?;
    let seen = as_seen.observed_in(Some(at_base));
    if seen == (Observed::Fails { same_way: true }) {
        let is_steady = as_seen.observed_in(Some(on(Code::FreshBase, 1)?)) == seen;
        let is_the_same = is_steady && (is_retold || is_apart_from_change(lookup, case)?);
        let unlike = (!is_the_same).then(|| "that may not be the failure which was reported".to_owned());
        let doubt = (unlike.or_else(|| at_base.borrowed.clone()))
            .or_else(|| shapes_surroundings(change, &variations))
            .or_else(|| dependencies::doubt(lookup.evidence));
        case.base_proof = doubt.map_or(Proof::Given, Proof::Lacking);
    }
    case.base = seen;
    let has_the_same_tests = matches!(tests, Selection::Only(all) if all.iter().all(|it| at_base.passed(it)));
    let hunks: Vec<Hunk> = change.hunks_on(Side::Application).cloned().collect();
    let fixes = |hunks: &[Hunk]| Ok(on(reverts::reverted(hunks), 0)?.passed(case.id()));
    if has_the_same_tests
        && !hunks.is_empty()
        && fixes(&hunks)?
        && on(reverts::reverted(&hunks), 1)?.passed(case.id())
    {
        case.revert = minimize(&hunks, MAX_HUNK_RUNS, fixes)?;
    }
    Ok(())
}

/// The base would then have run in other surroundings.
fn shapes_surroundings(change: &Change, variations: &[Variation]) -> Option<String> {
    let setting = pattern!(concat!(
        r"(?i)(^|/)(\.(github|circleci|buildkite|devcontainer|ci)/|\.env|\.git(attributes|ignore)$|(docker|container|jenkins|make)file",
        r"|[^/]*(compose|-ci|pipelines|travis)[^/]*\.ya?ml$|tox\.ini$|noxfile)|\.(sh|env)$"
    ));
    let names = Vec::from_iter(variations.iter().flat_map(Variation::variables).map(|it| it.0));
    let shapes = |hunk: &&Hunk| {
        let lines = [change.old_lines(hunk), change.new_lines(hunk)].concat();
        setting.is_match(&hunk.path)
            || lines.iter().any(|line| names.iter().any(|it| contains_word(line, it)))
    };
    let hunk =
        change.hunks().filter(|it| it.side != Side::Docs || setting.is_match(&it.path)).find(shapes)?;
    Some(format!("the change edits {}, which may be what brought those surroundings about", hunk.path))
}

/// The change edits only the application's source and prose, and the test loads none of those files.
fn is_apart_from_change<'e>(lookup: &Lookup<'e>, case: &Case<'e>) -> Step<bool> {
    let change = &lookup.evidence.change;
    let is_source = |hunk: &Hunk| {
        hunk.side == Side::Application
            && paths::language(&hunk.path) == paths::language(&case.result.path)
            && !(hunk.whole_file || paths::configures_tests(&hunk.path))
    };
    let mut code = change.hunks().filter(|it| it.side != Side::Docs).peekable();
    if code.peek().is_none() {
        return Ok(true);
    } else if !code.all(is_source) {
        return Ok(false);
    }
    // None of them parses now.
    let broken = change.hunks_on(Side::Application).map(|it| (it.path.clone(), "(\n".to_owned())).collect();
    lookup.passes(Purpose::Surroundings, &Code::Rewritten(broken), case)
}

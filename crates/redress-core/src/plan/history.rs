//! For a failure that the base has too: the first commit with it, and the hunk in that commit.

use super::causes::MAX_SEARCHES;
use super::minimize::minimize;
use super::{Case, Lookup, Observed, Step};
use crate::change::Side;
use crate::evidence::Evidence;
use crate::experiment::{Code, Purpose, Run};
use crate::machine::{Commit, PastHunk};

const MAX_HUNK_RUNS: usize = 16;

/// Since when the test has failed.
#[derive(Clone, Debug)]
pub struct Past<'e> {
    pub first_bad: &'e Commit,
    /// There it fails in another way than today.
    pub is_reworded: bool,
    /// At the commit before. `None` if there is none to try.
    pub before: Option<Observed>,
    /// At the commit before, or on the branch that it merges.
    pub passed_before: bool,
    /// It is a merge, and the test fails on neither side.
    pub is_clash: bool,
    /// With these undone, it passes at that commit.
    pub hunks: Vec<&'e PastHunk>,
}

impl Case<'_> {
    /// It fails at the base, or there is none.
    pub(super) fn may_be_old(&self, evidence: &Evidence) -> bool {
        self.seems_pre_existing() || evidence.change.base_commit.is_none()
    }
}

pub fn find_first_bad<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    let (evidence, mut searches) = (lookup.evidence, 0);
    let Some(machine) = evidence.machine.as_ref().filter(|it| !it.commits.is_empty()) else { return Ok(()) };
    let may_run = machine.can_seal && evidence.suite.allows_trial_edits;
    let is_due = |case: &Case<'e>| case.wants_a_cure() && case.may_be_old(evidence) && case.past.is_none();
    for lead in 0..cases.len() {
        if !is_due(&cases[lead]) {
            continue;
        } else if let ([only], true) = (&machine.commits[..], cases[lead].seems_pre_existing()) {
            cases[lead].past = Some(Past {
                first_bad: only,
                is_reworded: false,
                before: None,
                passed_before: false,
                is_clash: false,
                hunks: Vec::new(),
            });
        } else if may_run && searches < MAX_SEARCHES {
            searches += 1;
            let (done, rest) = cases.split_at_mut(lead + 1);
            let waiting: Vec<&Case<'e>> =
                [&done[lead]].into_iter().chain(rest.iter().filter(|it| is_due(it))).collect();
            done[lead].past = Search { lookup, case: &done[lead], waiting }.through(&machine.commits)?;
        }
    }
    Ok(())
}

struct Search<'s, 'e> {
    lookup: &'s Lookup<'e>,
    case: &'s Case<'e>,
    /// They share its runs, so that those with its cause need no more.
    waiting: Vec<&'s Case<'e>>,
}

impl<'e> Search<'_, 'e> {
    fn run(&self, code: Code) -> Step<&'e Run> {
        if self.lookup.runs(Purpose::History, &code, self.case.id()).is_empty() {
            self.lookup.require(Purpose::History, &code, self.waiting.iter().copied(), 1)?;
        }
        self.lookup.own_run(Purpose::History, &code, self.case, 0)
    }

    fn at(&self, commit: &str) -> Step<Observed> {
        let code = Code::Past { commit: commit.to_owned(), since: None, undone: Vec::new() };
        Ok(self.case.observed_in(Some(self.run(code)?)))
    }

    /// The last of the commits from `bad` on that are such. It steps back ever further, then halves.
    fn last_such(
        &self,
        commits: &[Commit],
        from: usize,
        is_such: fn(&Observed) -> bool,
    ) -> Step<Option<usize>> {
        let (mut bad, mut other, mut left) = (from, commits.len(), self.lookup.affordable(90, 2, 20));
        while bad + 1 < other {
            let further = from + (4 * (bad - from)).max(1);
            let next = if other == commits.len() { further.min(other - 1) } else { bad.midpoint(other) };
            let Some(fewer) = left.checked_sub(1) else { return Ok(None) };
            left = fewer;
            if is_such(&self.at(&commits[next].id)?) { bad = next } else { other = next }
        }
        // The runs so far may have differed only in being sealed.
        Ok(is_such(&self.at(&commits[bad].id)?).then_some(bad))
    }

    fn through(&self, commits: &'e [Commit]) -> Step<Option<Past<'e>>> {
        // Much older commits may fail for reasons of their own, so today's failure is followed first.
        let Some(alike) = self.last_such(commits, 0, |it| *it == Observed::Fails { same_way: true })? else {
            return Ok(None);
        };
        let Some(bad) = self.last_such(commits, alike, Observed::fails)? else { return Ok(None) };
        let other = bad + 1;
        let first_bad = &commits[bad];
        let before = commits.get(other).map(|it| self.at(&it.id)).transpose()?;
        let on_branch = first_bad.merged.as_deref().map(|it| self.at(it)).transpose()?;
        let passes = Some(Observed::Passes);
        let good = match () {
            () if before == passes => Some(commits[other].id.clone()),
            () => first_bad.merged.clone().filter(|_| on_branch == passes),
        };
        let is_green = |it: &Option<Observed>| matches!(it, Some(Observed::Passes | Observed::Absent));
        let is_clash = good.is_some() && is_green(&before) && is_green(&on_branch);
        let hunks = good.as_ref().map(|it| self.hunks(first_bad, it)).transpose()?.unwrap_or_default();
        Ok(Some(Past {
            first_bad,
            is_reworded: bad != alike,
            before,
            passed_before: good.is_some(),
            is_clash,
            hunks,
        }))
    }

    fn hunks(&self, bad: &Commit, good: &str) -> Step<Vec<&'e PastHunk>> {
        let without = |hunks: &[&PastHunk]| {
            let mut undone = Vec::from_iter(hunks.iter().map(|it| it.hunk.clone()));
            undone.sort_by(|a, b| {
                (&a.path, a.new.start, a.old.start).cmp(&(&b.path, b.new.start, b.old.start))
            });
            self.run(Code::Past { commit: bad.id.clone(), since: Some(good.to_owned()), undone })
        };
        let fixes = |hunks: &[&PastHunk]| Ok(without(hunks)?.passed(self.case.id()));
        let mut all = Vec::from_iter(&without(&[])?.past_hunks);
        let is_in_stack =
            |it: &PastHunk| self.case.failure.frames.iter().any(|frame| frame.path == it.hunk.path);
        all.sort_by_key(|it| (it.hunk.side == Side::Docs, it.hunk.side, !is_in_stack(it)));
        if all.is_empty() || !fixes(&all)? {
            return Ok(Vec::new());
        }
        minimize(&all, self.lookup.affordable(60, 2, MAX_HUNK_RUNS), fixes)
    }
}

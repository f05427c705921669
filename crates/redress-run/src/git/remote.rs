//! Finds a base that the clone lacks or has only in part, fetching no more than it must.

use redress_core::pattern;

use super::Repository;
use crate::{Error, Result};

const DEEPENING_STEPS: [&str; 3] = ["--deepen=50", "--deepen=1000", "--unshallow"];

pub(super) struct Search<'r> {
    repository: &'r Repository,
    may_fetch: bool,
    /// The name under which the base's repository is tracked.
    remote: String,
    /// That name, or its address if no remote has it.
    source: String,
    pub notes: Vec<String>,
}

impl<'r> Search<'r> {
    /// A fork's pull request goes into another repository than the one that was cloned.
    pub fn new(repository: &'r Repository, may_fetch: bool) -> Result<Self> {
        let (mut remote, mut source) = ("origin".to_owned(), "origin".to_owned());
        let owner_and_name = pattern!(r"^\w[\w.-]*/[\w.-]+$");
        let slug = std::env::var("AI_REVIEW_REPO_SLUG").ok().filter(|slug| owner_and_name.is_match(slug));
        let listing =
            repository.answer(&["config", "--get-regexp", r"^remote\..*\.url$"])?.unwrap_or_default();
        let name_and_url = pattern!(r"(?m)^remote\.(\S+)\.url (.*)$");
        let remotes: Vec<[&str; 2]> =
            name_and_url.captures_iter(&listing).map(|found| found.extract().1).collect();
        let named = |wanted: &str| remotes.iter().find(|[name, _]| *name == wanted);
        let place = pattern!(r"[^/:]+/[^/]+?(\.git)?/?$");
        let is_it = |[_, url]: &&[&str; 2]| {
            slug.as_ref().is_some_and(|slug| {
                url.trim_end_matches('/').trim_end_matches(".git").ends_with(slug.as_str())
            })
        };
        if let Some([name, _]) = remotes.iter().find(is_it).or(named("upstream").filter(|_| slug.is_none())) {
            (remote, source) = ((*name).to_owned(), (*name).to_owned());
        } else if let (Some(slug), Some([_, url])) = (&slug, named("origin")) {
            (remote, source) = (slug.replace('/', "-"), place.replace(url, format!("{slug}$1")).into_owned());
        }
        Ok(Self { repository, may_fetch, remote, source, notes: Vec::new() })
    }

    /// CI checks out a merge of the pull request into its base, which names that base more surely than any branch does.
    pub fn parent_of_test_merge(&mut self) -> Result<Option<String>> {
        let subject = self.repository.text(&["log", "-1", "--format=%s"])?;
        let test_merge = pattern!(r"^Merge [0-9a-f]{40} into ([0-9a-f]{40})$");
        let Some(found) = test_merge.captures(&subject) else {
            return Ok(None);
        };
        if self.repository.commit("HEAD^")?.is_none() && self.deepen(DEEPENING_STEPS[0], None)? {
            self.notes.push("The shallow clone was deepened to reach the base of the merge.".to_owned());
        }
        Ok(self.repository.commit("HEAD^")?.filter(|parent| *parent == found[1]))
    }

    /// GitHub and GitLab keep a merge of each open pull request, whose first parent is its base.
    pub fn base_of_pull_request(&mut self, number: u32) -> Result<String> {
        let depth = self.repository.is_shallow()?.then_some("--depth=50");
        for merge in [format!("refs/pull/{number}/merge"), format!("refs/merge-requests/{number}/merge")] {
            if self.fetch(depth, Some(&merge))?
                && let Some(base) = self.repository.commit("FETCH_HEAD^1")?
            {
                return match self.repository.answer(&[
                    "merge-base",
                    "--is-ancestor",
                    "FETCH_HEAD^2",
                    "HEAD",
                ])? {
                    Some(_) => Ok(base),
                    None => Err(Error::Refused(format!(
                        "HEAD does not hold the latest commit of pull request {number}. Check that out first"
                    ))),
                };
            }
        }
        let why = if self.may_fetch {
            format!("{} has no open, mergeable pull request {number}", self.remote)
        } else {
            "a dry run fetches nothing".to_owned()
        };
        Err(Error::Refused(format!("cannot find the pull request's base: {why}. Name it with --against")))
    }

    /// History is deepened only behind what is asked for, and a detached HEAD is on no branch.
    fn deepen(&self, step: &str, name: Option<&str>) -> Result<bool> {
        let mut is_deepened = false;
        for name in ["HEAD"].into_iter().chain(name) {
            if let (true, Some(commit)) = (self.repository.is_shallow()?, self.repository.commit(name)?) {
                is_deepened |= self.fetch_from("origin", Some(step), Some(&commit))?
                    || self.fetch(Some(step), Some(&commit))?
                    || self.fetch(Some(step), None)?;
            }
        }
        Ok(is_deepened)
    }

    /// The name under which git knows the base, fetched if it has to be.
    pub fn resolve(&mut self, name: &str) -> Result<String> {
        let repository = self.repository;
        let branch =
            name.strip_prefix("origin/").or(name.strip_prefix(&format!("{}/", self.remote))).unwrap_or(name);
        let remote = format!("{}/{branch}", self.remote);
        let is_on_remote = repository.commit(&remote)?.is_some();
        if repository.commit(name)?.is_some() {
            let forks_at = |name: &str| repository.answer(&["merge-base", "--end-of-options", name, "HEAD"]);
            let is_branch = repository.commit(&format!("refs/heads/{name}"))?.is_some();
            if let (true, Some(local), Some(theirs)) =
                (is_branch && is_on_remote, forks_at(name)?, forks_at(&remote)?)
                && local != theirs
                && repository.answer(&["merge-base", "--is-ancestor", &local, &theirs])?.is_some()
            {
                self.notes.push(format!("The local {name} is behind, so {remote} is the base."));
                return Ok(remote);
            }
            return Ok(name.to_owned());
        }
        if is_on_remote {
            self.notes.push(format!("There is no local {name}, so {remote} is the base."));
            return Ok(remote);
        }
        let is_commit_id = name.len() >= 40 && name.chars().all(|c| c.is_ascii_hexdigit());
        let wanted = if is_commit_id {
            name.to_owned()
        } else {
            format!("+refs/heads/{branch}:refs/remotes/{remote}")
        };
        let depth = repository.is_shallow()?.then_some("--depth=50");
        if self.fetch(depth, Some(&wanted))? {
            self.notes.push(format!("{name} was missing, and was fetched from {}.", self.remote));
            return Ok(if is_commit_id { name.to_owned() } else { remote });
        }
        // A name such as HEAD~3 may lie past the end of a shallow clone.
        if self.deepen(DEEPENING_STEPS[0], None)? && repository.commit(name)?.is_some() {
            self.notes.push(format!("The shallow clone was deepened to reach {name}."));
            return Ok(name.to_owned());
        }
        Err(Error::Refused(format!(
            "git knows no branch, tag or commit `{name}`, nor `{remote}`. Check the name, or fetch it"
        )))
    }

    fn fetch(&self, depth: Option<&str>, refspec: Option<&str>) -> Result<bool> {
        self.fetch_from(&self.source, depth, refspec)
    }

    fn fetch_from(&self, source: &str, depth: Option<&str>, refspec: Option<&str>) -> Result<bool> {
        let options = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"].into_iter().chain(depth);
        let arguments: Vec<&str> = options.chain(["--end-of-options", source]).chain(refspec).collect();
        Ok(self.may_fetch && self.repository.answer(&arguments)?.is_some())
    }

    pub fn merge_base(&mut self, name: &str) -> Result<Option<String>> {
        let repository = self.repository;
        // Where history is cut between the two and their meeting point, a later one may be hidden behind the cut.
        let find = || -> Result<Option<String>> {
            let Some(found) = repository.answer(&["merge-base", "--end-of-options", name, "HEAD"])? else {
                return Ok(None);
            };
            let cuts = || {
                repository.text(&[
                    "rev-list",
                    "--max-parents=0",
                    &format!("^{found}"),
                    "HEAD",
                    "--end-of-options",
                    name,
                ])
            };
            Ok((!repository.is_shallow()? || cuts()?.is_empty()).then_some(found))
        };
        let mut found = find()?;
        for step in DEEPENING_STEPS {
            if found.is_some() || !self.deepen(step, Some(name))? {
                break;
            }
            found = find()?;
            self.notes
                .extend(found.as_ref().map(|_| format!("The shallow clone was deepened to meet {name}.")));
        }
        if found.is_none() {
            let why = if repository.is_shallow()? {
                "This shallow clone does not show where"
            } else {
                "There is no commit where"
            };
            self.notes.push(format!("{why} HEAD forked from {name}, so nothing is run at a base."));
        }
        Ok(found)
    }

    /// The base equals the working tree: tries its remote branch, then the last commit.
    pub fn instead_of_empty(&mut self, asked: Option<&str>, head: &str) -> Result<Option<(String, String)>> {
        let repository = self.repository;
        if let Some(name) = asked {
            let remote = format!("{}/{name}", self.remote);
            let behind = repository.answer(&["merge-base", &remote, "HEAD"])?.filter(|commit| commit != head);
            let instead = if behind.is_some() { &remote } else { "the commit before HEAD" };
            self.notes.push(format!("Nothing differs from {name}, so {instead} is the base."));
            if let Some(commit) = behind {
                return Ok(Some((remote, commit)));
            }
        }
        if repository.commit("HEAD^")?.is_none() && self.deepen("--deepen=1", None)? {
            self.notes.push("The shallow clone was deepened by one commit.".to_owned());
        }
        let parent = repository.commit("HEAD^")?;
        if parent.is_none() {
            self.notes.push("There is no earlier commit, so nothing is run at a base.".to_owned());
        }
        Ok(parent.map(|commit| ("HEAD~1".to_owned(), commit)))
    }
}

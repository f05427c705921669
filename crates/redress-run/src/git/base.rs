//! Chooses the commit that the change is measured from.

use std::path::Path;

use redress_core::change::Statement;

use super::Repository;
use super::remote::Search;
use super::snapshot::Work;
use crate::{Error, Result};

/// Variables in which CI services name the branch that a pull request goes into.
const PULL_REQUEST_BASES: [&str; 8] = [
    "AI_REVIEW_PR_BASE",
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "CHANGE_TARGET",
    "DRONE_TARGET_BRANCH",
];
const MAX_STATEMENTS: &str = "--max-count=200";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum BaseChoice {
    #[default]
    Automatic,
    Against(String),
    /// What the branch has that its upstream lacks.
    Unpushed,
    PullRequest(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Base {
    pub label: String,
    /// Absent when there is nothing to compare with.
    pub commit: Option<String>,
    /// Nothing named it, and HEAD forks from no branch. The change may have begun before it.
    pub is_guessed: bool,
    /// What the user should know about how it was found.
    pub notes: Vec<String>,
}

pub(super) fn is_in_ci() -> bool {
    ["CI", "TF_BUILD", "JENKINS_URL"]
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|it| !matches!(&*it, "" | "0" | "false")))
}

/// What CI says of the push that it runs for: GitHub at this place in its event, GitLab in this variable.
fn of_the_push(place: &str, variable: &str) -> Option<String> {
    let on_github = || {
        let is_push = std::env::var("GITHUB_EVENT_NAME").ok()? == "push";
        let event = crate::text_of(std::env::var_os("GITHUB_EVENT_PATH").filter(|_| is_push)?);
        Some(serde_json::from_str::<serde_json::Value>(&event).ok()?.pointer(place)?.as_str()?.to_owned())
    };
    on_github().or_else(|| std::env::var(variable).ok())
}

/// The default branch, if the push is to another. CI fetches only that other one, which then passes for the default.
fn trunk_of_the_push() -> Option<String> {
    let trunk = of_the_push("/repository/default_branch", "CI_DEFAULT_BRANCH")?;
    (of_the_push("/ref", "CI_COMMIT_BRANCH")?.trim_start_matches("refs/heads/") != trunk).then_some(trunk)
}

/// Where the branch was. One push may bring several commits.
fn before_the_push() -> Option<String> {
    let before = of_the_push("/before", "CI_COMMIT_BEFORE_SHA")?;
    // A new branch has only zeros there.
    (before.len() >= 40 && before.bytes().any(|digit| digit != b'0')).then_some(before)
}

impl Repository {
    pub fn find_base(&self, choice: &BaseChoice, may_fetch: bool) -> Result<Base> {
        let Some(head) = self.commit("HEAD")? else {
            let root = self.root.display();
            return Err(Error::Refused(format!(
                "{root} has no commits, so there is no change to examine. Commit once, then run again"
            )));
        };
        let mut search = Search::new(self, may_fetch)?;
        let from_ci = || {
            PULL_REQUEST_BASES
                .iter()
                .find_map(|name| std::env::var(name).ok().filter(|base| !base.is_empty()))
                .or_else(|| trunk_of_the_push().filter(|_| *choice == BaseChoice::Automatic))
        };
        let name = match choice {
            BaseChoice::Against(name) => Some(search.resolve(name)?),
            BaseChoice::Unpushed => Some(self.upstream()?),
            BaseChoice::Automatic | BaseChoice::PullRequest(_) => {
                match (search.parent_of_test_merge()?, from_ci(), choice) {
                    (Some(parent), ..) => Some(parent),
                    (None, Some(name), _) => Some(search.resolve(name.trim_start_matches("refs/heads/"))?),
                    (None, None, BaseChoice::PullRequest(number)) if !self.text(&["remote"])?.is_empty() => {
                        Some(search.base_of_pull_request(*number)?)
                    }
                    (None, None, _) => self.default_branch()?,
                }
            }
        };
        let mut base = match &name {
            Some(name) => search.merge_base(name)?.map(|commit| (name.clone(), commit)),
            None => Some(("HEAD".to_owned(), head.clone())),
        };
        let mut is_guessed = false;
        if base.as_ref().is_some_and(|(_, commit)| *commit == head) {
            let asked = name.as_deref().filter(|_| *choice != BaseChoice::Automatic);
            let names_head = asked.is_some_and(|name| name == "HEAD" || head.starts_with(name));
            let branch = self.text(&["rev-parse", "--abbrev-ref", "HEAD"])?;
            let is_on_it =
                name.as_ref().is_none_or(|name| Path::new(name).ends_with(&branch) || branch == "HEAD");
            // On a branch with no commit yet, HEAD is where it forked. Elsewhere, what a build left may pass for work.
            let is_sure = names_head || !is_on_it && !is_in_ci();
            let work = self.uncommitted_work()?;
            if let Some(before) = before_the_push().filter(|before| *before != head && !names_head)
                && let Ok(before) = search.resolve(&before)
            {
                base = search.merge_base(&before)?.map(|commit| (before, commit));
            } else if work >= Work::NewSource || is_sure && work > Work::None {
                is_guessed = !is_sure && (is_in_ci() || asked.is_none() || work < Work::Edits);
                base = Some(("HEAD".to_owned(), head));
            } else {
                base = search.instead_of_empty(asked, &head)?;
                is_guessed = base.as_ref().is_some_and(|(name, _)| name == "HEAD~1");
            }
        }
        Ok(match base {
            Some((name, commit)) => Base {
                label: format!(
                    "{} ({})",
                    if name.len() >= 40 && !name.contains('/') { "the base" } else { &name },
                    &commit[..7]
                ),
                commit: Some(commit),
                is_guessed,
                notes: search.notes,
            },
            None => Base { label: "no base".to_owned(), commit: None, is_guessed, notes: search.notes },
        })
    }

    /// The messages of the commits since the base.
    pub fn statements(&self, base: &str) -> Result<Vec<Statement>> {
        let range = format!("{base}..HEAD");
        let log = self.text(&["log", "-z", "--no-merges", MAX_STATEMENTS, "--format=%h %B", &range, "--"])?;
        let statement = |entry: &str| {
            let (commit, text) = entry.split_once(' ')?;
            Some(Statement { origin: format!("commit {commit}"), text: text.trim().to_owned() })
        };
        Ok(log.split('\0').filter_map(statement).collect())
    }

    pub(super) fn commit(&self, name: &str) -> Result<Option<String>> {
        self.answer(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])
    }

    pub(super) fn is_shallow(&self) -> Result<bool> {
        Ok(self.text(&["rev-parse", "--is-shallow-repository"])? == "true")
    }

    fn upstream(&self) -> Result<String> {
        let upstream = self.answer(&["rev-parse", "--abbrev-ref", "@{upstream}"])?;
        upstream.or(self.default_branch()?.filter(|name| name.starts_with("origin/"))).ok_or_else(|| {
            Error::Refused(
                "--unpushed needs a remote branch to compare with, and there is none. Use --against REF"
                    .to_owned(),
            )
        })
    }

    /// In a fork, `upstream` is the base unless the branch forked from `origin` later.
    fn default_branch(&self) -> Result<Option<String>> {
        let forks_at = |name: &str| self.answer(&["merge-base", name, "HEAD"]);
        match (self.default_of("upstream")?, self.default_of("origin")?) {
            (Some(upstream), Some(origin)) => {
                let (theirs, ours) =
                    (forks_at(&upstream)?.unwrap_or_default(), forks_at(&origin)?.unwrap_or_default());
                let is_later = self.answer(&["merge-base", "--is-ancestor", &ours, &theirs])?.is_none();
                Ok(Some(if is_later && Some(&ours) != self.commit("HEAD")?.as_ref() {
                    origin
                } else {
                    upstream
                }))
            }
            (None, None) => self.first_known(["main", "master"].map(str::to_owned)),
            (upstream, origin) => Ok(upstream.or(origin)),
        }
    }

    fn default_of(&self, remote: &str) -> Result<Option<String>> {
        let named =
            self.answer(&["symbolic-ref", "--quiet", "--short", &format!("refs/remotes/{remote}/HEAD")])?;
        // A clone of one branch takes that branch for the default.
        let own = self.answer(&["rev-parse", "--abbrev-ref", "@{upstream}"])?;
        let (first, last) = if named == own { (None, named) } else { (named, None) };
        let usual = ["main", "master"].map(|branch| format!("{remote}/{branch}"));
        let trunk_name = redress_core::pattern!(r"/(main|master|develop|dev|trunk)$");
        let is_trunk = last.as_ref().is_some_and(|name| trunk_name.is_match(name));
        self.first_known(first.into_iter().chain(last.clone().filter(|_| is_trunk)).chain(usual).chain(last))
    }

    fn first_known(&self, names: impl IntoIterator<Item = String>) -> Result<Option<String>> {
        for name in names {
            if self.commit(&name)?.is_some() {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}

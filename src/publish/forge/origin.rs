//! Which pull request a run was for, when its CI gives no number. Anyone can open one with another's commit.

use anyhow::{Result, bail};
use serde_json::Value;

use super::PullRequest;
use crate::environment::variable;

/// A branch, and the id and name of its repository, as far as they are known.
#[derive(Default)]
pub(super) struct Source {
    pub branch: Option<String>,
    pub id: Option<u64>,
    pub name: Option<String>,
}

#[derive(Default)]
pub struct Origin {
    source: Source,
    /// The pull requests that the event lists. A fork's run has none.
    numbers: Vec<u64>,
}

impl Source {
    pub fn on_github(branch: &Value, repository: Option<&Value>) -> Self {
        // A fork that was deleted is null, and is no other repository.
        let name = |it: &Value| {
            if it.is_null() { Some(String::new()) } else { it["full_name"].as_str().map(str::to_lowercase) }
        };
        Self {
            branch: branch.as_str().map(str::to_owned),
            id: repository.and_then(|it| it["id"].as_u64()),
            name: repository.and_then(name),
        }
    }

    fn agrees_with(&self, other: &Self) -> bool {
        let agree =
            |one: &Option<String>, other: &Option<String>| one.is_none() || other.is_none() || one == other;
        // A repository keeps its id when it is renamed.
        let is_one_repository = self.id.zip(other.id).map_or(agree(&self.name, &other.name), |(a, b)| a == b);
        is_one_repository && agree(&self.branch, &other.branch)
    }
}

impl Origin {
    /// From GitHub's event, or else GitLab's variables.
    pub(super) fn of(event: &Value) -> Self {
        let run = &event["workflow_run"];
        let source = if run.is_object() {
            Source::on_github(&run["head_branch"], run.get("head_repository"))
        } else if let Some(branch) = event["ref"].as_str().and_then(|it| it.strip_prefix("refs/heads/")) {
            Source::on_github(&branch.into(), event.get("repository"))
        } else {
            let id = variable("CI_PROJECT_ID").and_then(|id| id.parse().ok());
            Source { branch: variable("CI_COMMIT_BRANCH"), id, name: None }
        };
        // It also lists those that take this branch into a fork, under the fork's numbers.
        let here = Source::on_github(&Value::Null, run.get("repository").or(event.get("repository")));
        let is_here =
            |it: &&Value| here.agrees_with(&Source::on_github(&Value::Null, it["base"].get("repo")));
        let listed = run["pull_requests"].as_array().into_iter().flatten().filter(is_here);
        Self { source, numbers: listed.filter_map(|it| it["number"].as_u64()).collect() }
    }

    pub fn choose(&self, mut open: Vec<PullRequest>, head: &str) -> Result<PullRequest> {
        open.retain(|it| {
            let is_listed = self.numbers.is_empty() || self.numbers.contains(&it.number);
            it.head == head && is_listed && self.source.agrees_with(&it.source)
        });
        let numbers: Vec<String> = open.iter().map(|it| it.number.to_string()).collect();
        match open.pop() {
            Some(only) if open.is_empty() => Ok(only),
            Some(_) => bail!(
                "pull requests {} all have this commit at their head. Name one with --pr N",
                numbers.join(", ")
            ),
            None => bail!(
                "no open pull request from this branch has this commit at its head. Name one with --pr N"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_one_pull_request_that_fits_the_event_is_chosen() {
        let repository = |id: u64| json!({ "id": id, "full_name": format!("owner{id}/shop") });
        let chosen = |event: Value| {
            let open = [
                (4, "fix", Value::Null),
                (5, "fix", repository(2)),
                (6, "copy", repository(2)),
                (7, "fix", repository(1)),
                (8, "fix", repository(1)),
                (9, "other", repository(1)),
            ];
            let open = open.map(|(number, branch, repository)| PullRequest {
                people: Vec::new(),
                number,
                head: "abc".to_owned(),
                source: Source::on_github(&branch.into(), Some(&repository)),
                base: None,
                words: String::new(),
            });
            Origin::of(&event).choose(open.into(), "abc").ok().map(|it| it.number)
        };
        let run = |from: u64, listed: &[(u64, u64)]| {
            let listed = listed
                .iter()
                .map(|(number, into)| json!({ "number": number, "base": { "repo": { "id": into } } }));
            let run = json!({ "head_branch": "fix", "head_repository": repository(from), "pull_requests": Value::from_iter(listed) });
            json!({ "workflow_run": run, "repository": repository(1) })
        };
        assert_eq!(chosen(run(1, &[(8, 1)])), Some(8));
        assert_eq!(chosen(run(1, &[(7, 3), (8, 1)])), Some(8));
        assert_eq!(chosen(run(2, &[])), Some(5));
        assert_eq!(chosen(json!({ "ref": "refs/heads/other", "repository": repository(1) })), Some(9));
        assert_eq!(chosen(run(1, &[(7, 1), (8, 1)])), None);
        // Their own pull requests were closed.
        assert_eq!(chosen(run(1, &[(3, 1)])), None);
        assert_eq!(chosen(run(3, &[])), None);
    }
}

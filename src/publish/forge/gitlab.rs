//! GitLab. The comment is a plain note: anyone can answer it, and unlike a thread it holds up no merge.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::Api;
use super::{Comment, CommentKind, Forge, PullRequest, Reaction, Source, text, time, words};
use crate::environment::variable;

pub struct GitLab {
    api: Api,
    name: String,
    /// The project's page.
    url: Option<String>,
}

fn pull_request(it: &Value) -> PullRequest {
    PullRequest {
        number: it["iid"].as_u64().unwrap_or_default(),
        head: text(&it["sha"]),
        source: Source {
            branch: it["source_branch"].as_str().map(str::to_owned),
            id: it["source_project_id"].as_u64(),
            name: None,
        },
        base: it["target_branch"].as_str().map(str::to_owned),
        words: words(&text(&it["title"]), &text(&it["description"])),
        people: super::people([&it["author"], &it["assignees"], &it["reviewers"]], "username"),
    }
}

impl GitLab {
    pub fn from_variables() -> Option<Self> {
        // In a fork's pipeline, the merge request belongs to the other project.
        let of_project = |key: &str| {
            variable(&format!("CI_MERGE_REQUEST_PROJECT_{key}"))
                .or_else(|| variable(&format!("CI_PROJECT_{key}")))
        };
        let headers =
            Vec::from_iter(variable("GITLAB_TOKEN").map(|token| ("private-token", token.trim().to_owned())));
        let (url, id) = (variable("CI_API_V4_URL")?.trim_end_matches('/').to_owned(), of_project("ID")?);
        let home = format!("/projects/{}/merge_requests", id.replace('/', "%2F"));
        Some(Self {
            api: Api { url, home, headers },
            name: of_project("PATH").unwrap_or(id),
            url: of_project("URL"),
        })
    }

    fn comment(&self, pull_request: u64, thread: &Value, note: &Value) -> Comment {
        let id = note["id"].as_u64().unwrap_or_default();
        Comment {
            id,
            pull_request,
            kind: CommentKind::Ordinary,
            thread: text(thread),
            author: text(&note["author"]["username"]),
            is_by_bot: false,
            is_by_stranger: false,
            is_by_member: false,
            body: text(&note["body"]),
            created: time(&note["created_at"]),
            url: format!(
                "{}/-/merge_requests/{pull_request}#note_{id}",
                self.url.as_ref().unwrap_or(&self.name)
            ),
        }
    }
}

impl Forge for GitLab {
    fn repository(&self) -> &str {
        &self.name
    }

    fn remedy(&self) -> &'static str {
        "Set GITLAB_TOKEN to a project access token with the `api` scope. CI_JOB_TOKEN cannot post notes"
    }

    fn source_url(&self, commit: &str) -> Option<String> {
        Some(format!("{}/-/blob/{commit}", self.url.as_ref()?))
    }

    fn pull_request(&self, number: u64) -> Result<PullRequest> {
        Ok(PullRequest { number, ..pull_request(&self.api.get(&format!("/{number}"))?) })
    }

    fn open_pull_requests(&self) -> Result<Vec<PullRequest>> {
        Ok(self.api.list("?state=opened")?.iter().map(pull_request).collect())
    }

    fn own_name(&self) -> Result<Option<String>> {
        Ok(Some(text(&self.api.user()?["username"])))
    }

    fn comments(&self, pull_request: u64) -> Result<Vec<Comment>> {
        let threads = self.api.list(&format!("/{pull_request}/discussions"))?;
        let notes = threads.iter().flat_map(|thread| {
            thread["notes"].as_array().into_iter().flatten().map(move |note| (thread, note))
        });
        Ok(notes
            .filter(|(_, note)| note["system"] != true)
            .map(|(thread, note)| self.comment(pull_request, &thread["id"], note))
            .collect())
    }

    fn comments_since(&self, since: Timestamp) -> Result<Vec<Comment>> {
        let mut all = Vec::new();
        for request in self.api.list(&format!("?state=all&updated_after={since:.0}"))? {
            all.extend(self.comments(pull_request(&request).number)?);
        }
        Ok(all)
    }

    fn reactions(&self, comment: &Comment) -> Result<Vec<Reaction>> {
        let all = self.api.list(&format!("/{}/notes/{}/award_emoji", comment.pull_request, comment.id))?;
        // A skin tone follows the name.
        let thumbs = all.iter().filter(|it| text(&it["name"]).starts_with("thumbs"));
        Ok(thumbs
            .map(|it| Reaction {
                user: text(&it["user"]["username"]),
                is_up: text(&it["name"]).starts_with("thumbsup"),
                at: time(&it["created_at"]),
            })
            .collect())
    }

    fn create(&self, on: &PullRequest, body: &str, _: CommentKind, _: &[&str]) -> Result<Comment> {
        let note = self.api.write("POST", &format!("/{}/notes", on.number), &json!({ "body": body }))?;
        Ok(self.comment(on.number, &Value::Null, &note))
    }

    fn update(&self, comment: &Comment, body: &str) -> Result<()> {
        let path = format!("/{}/notes/{}", comment.pull_request, comment.id);
        self.api.write("PUT", &path, &json!({ "body": body })).map(drop)
    }
}

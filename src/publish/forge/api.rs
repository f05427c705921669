//! What the forges' APIs share: pages, redirects and rate limits.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use redress_core::pattern;
use serde_json::Value;
use url::Url;

use crate::http::{self, Answer};
use crate::output::console::say;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TRIES: u32 = 4;
const MAX_PAGES: usize = 200;
/// A comment is not worth holding up a job for longer.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
#[error("the forge answered {status}: {message}")]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    pub is_rate_limit: bool,
}

pub struct Api {
    /// Without a slash at its end.
    pub url: String,
    /// What each path starts with, which names the repository.
    pub home: String,
    pub headers: Vec<(&'static str, String)>,
}

/// The status, if the forge understood the request and will not do it.
pub fn denial(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<Refusal>().filter(|it| it.status < 500 && !it.is_rate_limit).map(|it| it.status)
}

/// The request may or may not have taken effect.
pub fn is_in_doubt(error: &anyhow::Error) -> bool {
    error.is::<http::Unreachable>() || error.downcast_ref::<Refusal>().is_some_and(|it| it.status >= 500)
}

impl Api {
    pub fn user(&self) -> Result<Value> {
        Ok(self.send("GET", &format!("{}/user", self.url), None)?.json)
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        Ok(self.send("GET", &self.url_of(path), None)?.json)
    }

    pub fn write(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        Ok(self.send(method, &self.url_of(path), Some(body))?.json)
    }

    fn url_of(&self, path: &str) -> String {
        format!("{}{}{path}", self.url, self.home)
    }

    /// Every page of a list.
    pub fn list(&self, path: &str) -> Result<Vec<Value>> {
        let first =
            format!("{}{}per_page=100", self.url_of(path), if path.contains('?') { '&' } else { '?' });
        let (mut items, mut url) = (Vec::new(), first.clone());
        let next_link = pattern!(r#"<([^>]*)>\s*;\s*rel="next""#);
        for _ in 0..MAX_PAGES {
            let answer = self.send("GET", &url, None)?;
            let by_link = answer.header("link").and_then(|it| Some(next_link.captures(it)?[1].to_owned()));
            let by_number = answer
                .header("x-next-page")
                .and_then(|it| it.parse::<u32>().ok())
                .map(|page| format!("{first}&page={page}"));
            let Value::Array(page) = answer.json else {
                bail!("the forge's answer for {path} is not a list")
            };
            items.extend(page);
            let Some(next) = by_number.or(by_link) else { return Ok(items) };
            url = next;
        }
        bail!("the forge has more than {MAX_PAGES} pages for {path}")
    }

    fn send(&self, method: &str, url: &str, body: Option<&Value>) -> Result<Answer> {
        let own = Url::parse(&self.url).with_context(|| format!("{} is not a URL", self.url))?;
        let (mut url, mut tries) = (own.join(url)?, 0);
        loop {
            tries += 1;
            ensure!(
                url.origin() == own.origin(),
                "the forge points to an address outside {}, where the token is not sent",
                self.url
            );
            let answer = http::send(method, url.as_str(), &self.headers, body, TIMEOUT)?;
            let limit = rate_limit(&answer, tries);
            // A second POST could make a second comment.
            let wait = limit
                .or((answer.status >= 500 && method != "POST").then(|| Duration::from_secs(tries.into())));
            match (answer.status, answer.header("location"), wait) {
                (200..=299, ..) => return Ok(answer),
                (301 | 302 | 307 | 308, Some(place), _) if tries < MAX_TRIES => url = url.join(place)?,
                (status, _, Some(wait)) if tries < MAX_TRIES && wait <= LONGEST_WAIT => {
                    say(
                        "warning",
                        &format!("the forge answered {status}; trying again in {}s", wait.as_secs()),
                    );
                    pause(wait)?;
                }
                (status, ..) => {
                    bail!(Refusal { status, message: answer.complaint(), is_rate_limit: limit.is_some() })
                }
            }
        }
    }
}

/// How long to wait, if the answer is a rate limit. A 403 for want of a permission is none.
fn rate_limit(answer: &Answer, tries: u32) -> Option<Duration> {
    let number =
        |names: &[&str]| names.iter().find_map(|name| answer.header(name)?.trim().parse::<u64>().ok());
    let now = jiff::Timestamp::now().as_second().unsigned_abs();
    let is_spent = number(&["x-ratelimit-remaining", "ratelimit-remaining"]) == Some(0);
    let reset = number(&["x-ratelimit-reset", "ratelimit-reset"])
        .filter(|_| is_spent)
        .map(|at| at.saturating_sub(now).saturating_add(1));
    let says_so = answer.status == 429 || answer.complaint().to_lowercase().contains("rate limit");
    let seconds = number(&["retry-after"]).or(reset).or(says_so.then(|| 60 * u64::from(tries)));
    seconds.filter(|_| matches!(answer.status, 403 | 429)).map(Duration::from_secs)
}

fn pause(time: Duration) -> Result<()> {
    let started = Instant::now();
    while started.elapsed() < time {
        redress_run::interrupt::check()?;
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

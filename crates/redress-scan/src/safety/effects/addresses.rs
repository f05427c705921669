//! Whether a request writes, going by its method, its address and its body.

use redress_core::endpoint::Endpoint;
use redress_core::{pattern, words};

use super::mocks::Mock;
use super::requests::{Body, Request};
use super::vocabulary::WORDS;
use super::{Declared, Effect, Judgement};
use crate::trace::value::{HOLE, known_parts};

/// A URL's host if it is known, its path, and its query.
pub fn parts(url: &str) -> (Option<&str>, &str, &str) {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    match address.split_once("://") {
        Some((_, rest)) => {
            let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            (Some(host).filter(|host| !host.contains(HOLE[0])), path, query)
        }
        None => (None, address, query),
    }
}

/// Without an unknown start, which stands for the host.
pub fn plain_path(path: &str) -> String {
    let rest =
        path.strip_prefix(HOLE[0]).and_then(|rest| rest.split_once(HOLE[1])).map_or(path, |(_, rest)| rest);
    format!("/{}", rest.trim_start_matches('/'))
}

impl Request {
    pub fn visit(url: &str) -> Self {
        Self {
            methods: vec![Some("GET")],
            urls: vec![url.to_owned()],
            body: Body::default(),
            is_from_page: true,
            caller: String::new(),
        }
    }

    pub fn judge(&self, declared: &Declared, mocks: &[&Mock]) -> Judgement {
        let each = self.methods.iter().flat_map(|method| self.urls.iter().map(move |url| (*method, url)));
        let is_mocked = |method, url: &str| {
            mocks.iter().any(|mock| mock.is_in_browser == self.is_from_page && mock.catches(method, url))
        };
        let judged = each.map(|(method, url)| {
            Some(self.judge_one(method, url, declared)).filter(|it| it.is_read() || !is_mocked(method, url))
        });
        judged.flatten().max_by_key(|judgement| judgement.effect).unwrap_or_else(Judgement::read)
    }

    fn judge_one(&self, method: Option<&str>, url: &str, declared: &Declared) -> Judgement {
        let (host, path, query) = parts(url);
        let is_in = |list: &[Endpoint]| {
            list.iter().any(|endpoint| endpoint.matches(method.unwrap_or_default(), host, &plain_path(path)))
        };
        let shown =
            || format!("{} {}", method.unwrap_or("a request to"), url.split('?').next().unwrap_or(url));
        if is_in(&declared.writes.urls) {
            return Judgement::write(format!("sends {}, which the settings declare a write", shown()));
        } else if is_in(&declared.reads.urls) {
            return Judgement::read();
        }
        let Some(method) = method else {
            return Judgement::unknown(format!("sends {} by a method that is not known", shown()));
        };
        if let Some(mutation) =
            self.body.operations.iter().find(|operation| super::graphql::writes(operation, declared))
        {
            return Judgement::write(format!("sends the GraphQL mutation {}", mutation.fields.join(", ")));
        }
        if matches!(method, "GET" | "HEAD" | "OPTIONS") {
            return match acts_though_read(path, query) {
                Effect::Write => {
                    Judgement::write(format!("sends {}, which acts though it is a GET", shown()))
                }
                Effect::Unknown => {
                    Judgement::unknown(format!("sends {}, which may act though it is a GET", shown()))
                }
                Effect::Read => Judgement::read(),
            };
        }
        let segments = segments(path);
        let last = segments.first().map_or("", String::as_str);
        let is_graphql =
            last.ends_with("graphql") || last == "gql" || last == "query" && self.body.has_unseen_query;
        if method == "POST" && !self.body.operations.is_empty() && !self.body.has_unseen_query {
            Judgement::read()
        } else if method == "POST" && is_graphql {
            Judgement::unknown(format!("sends {} with a document that is not known", shown()))
        } else if self.only_asks(method, &segments) {
            Judgement::read()
        } else {
            Judgement::write(format!("sends {}", shown()))
        }
    }

    /// A sign-in, a sign-out or a look-up.
    fn only_asks(&self, method: &str, segments: &[String]) -> bool {
        let (table, controls) = (&WORDS.requests, &WORDS.controls);
        let (last, whole) = (segments.first().map_or("", String::as_str), segments.join(" "));
        if controls.sign_up.is_in(&whole)
            || controls.commit.is_in(last)
            || controls.create.is_in(last)
            || whole.contains("saved")
        {
            return false;
        }
        let has_password = WORDS.pages.credentials.is_in(&self.body.keys)
            && !WORDS.pages.new_credentials.is_in(&self.body.keys);
        let is_under_tokens = segments.get(1).is_some_and(|outer| table.tokens.is_in(outer));
        let is_named = controls.sign_in.is_in(last) && last.split(' ').count() <= 5;
        let is_session = table.sessions.has(last) && (has_password || is_under_tokens || last == "session");
        let issues_token = last.split(' ').all(|word| {
            table.tokens.is_in(word) || table.token_steps.is_in(word) || matches!(word, "access" | "api")
        }) && (table.tokens.is_in(last)
            || is_under_tokens && last != "password"
            || last == "refresh" && segments.len() <= 2 && self.body.keys.contains("token"));
        let is_by_body = self.body.keys.contains("grant type")
            || whole.trim().is_empty() && has_password && controls.sign_in.is_in(&self.caller);
        let is_stored = pattern!(r" (list|count|index|alert|history)$").is_match(last)
            && !last.starts_with("get ")
            || self.body.keys.contains("sql");
        let looks_up = (table.lookups.starts(last) || table.lookups.is_in(words::last(last))) && !is_stored;
        // `/users/7/token` makes a key that lasts.
        let issues_token = issues_token && !(segments.len() > 2 && segments[1].is_empty());
        match method {
            "POST" => {
                is_named
                    || is_session && (has_password || is_under_tokens)
                    || !last.is_empty() && issues_token
                    || is_by_body
                    || looks_up
            }
            "DELETE" => is_named || is_session,
            _ => false,
        }
    }
}

/// The words of each segment, from the last. An unknown part counts by its name only if that names an address.
fn segments(path: &str) -> Vec<String> {
    let address_word = pattern!(r"(?i)url|uri|endpoint|path|route");
    let names_address = |name: &str| !name.contains(char::is_lowercase) || address_word.is_match(name);
    let is_alone = !path.contains('/');
    let words = |segment: &str| {
        let parts = segment
            .split(HOLE)
            .enumerate()
            .filter(|(position, part)| position % 2 == 0 || is_alone || names_address(part));
        let words = words::split(&parts.map(|(_, part)| part).collect::<Vec<_>>().join(" "));
        words
            .split(' ')
            .filter(|word| {
                !matches!(*word, "url" | "uri" | "endpoint" | "path" | "base" | "php" | "json" | "aspx")
            })
            .collect::<Vec<_>>()
            .join(" ")
    };
    path.rsplit('/').filter(|segment| !segment.is_empty()).map(words).collect()
}

fn acts_though_read(path: &str, query: &str) -> Effect {
    let table = &WORDS.requests;
    let known = |segment: &str| {
        words::split(&known_parts(segment.split('.').next().unwrap_or(segment)).collect::<Vec<_>>().join(" "))
    };
    let is_act = |words: &str, table: &super::vocabulary::Vocabulary| {
        table.starts(words) && words.split(' ').count() <= 2
    };
    let mut from_end = path.rsplit('/').filter(|segment| !segment.is_empty()).map(known);
    let has_id = from_end.clone().next().is_some_and(|last| last.is_empty());
    let last = from_end.find(|words| !words.is_empty()).unwrap_or_default();
    let action_parameter = pattern!(r"(?:^|&)(?:action|_method|op|do)=(\w+)|(add.to.cart)=");
    let asked = (!query.is_empty()).then(|| action_parameter.captures(query)).flatten();
    if is_act(&last, &table.acting)
        || asked.is_some_and(|asked| {
            asked.get(1).is_none_or(|action| table.acting.is_in(&words::split(action.as_str())))
        })
    {
        Effect::Write
    } else if is_act(&last, &table.may_act) && (!query.is_empty() || has_id || last == "reset")
        || names_mailed_link(path)
    {
        Effect::Unknown
    } else {
        Effect::Read
    }
}

/// An address that is known only by a name such as `confirmationLink`.
fn names_mailed_link(path: &str) -> bool {
    let mailed_link = pattern!(r"(?i)confirm|verif|activat|unsubscribe|invit|magic");
    path.starts_with(HOLE[0]) && !path.contains('/') && mailed_link.is_match(path)
}

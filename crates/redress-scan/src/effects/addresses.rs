//! Whether a request writes, going by its method, its address and its body.

use redress_core::endpoint::Endpoint;
use redress_core::pattern;

use super::mocks::Mock;
use super::requests::{Body, Request};
use super::words::{self, WORDS};
use super::{Declared, Judgement};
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
        if let Some(mutation) = self.body.operations.iter().find(|operation| operation.writes(declared)) {
            return Judgement::write(format!("sends the GraphQL mutation {}", mutation.fields.join(", ")));
        }
        let table = &WORDS.requests;
        let segments = || path.rsplit('/').filter(|segment| !segment.is_empty());
        if matches!(method, "GET" | "HEAD" | "OPTIONS") {
            let known = |segment: &str| words::split(&known_parts(segment).collect::<Vec<_>>().join(" "));
            let is_act =
                |words: &str, table: &words::Vocabulary| table.starts(words) && words.split(' ').count() <= 2;
            let last = segments().map(known).find(|words| !words.is_empty()).unwrap_or_default();
            let action = pattern!(r"(?:^|&)(?:action|_method|op|do)=(\w+)")
                .captures(query)
                .map(|found| words::split(&found[1]));
            return if is_act(&last, &table.acting) || action.is_some_and(|action| table.acting.is_in(&action))
            {
                Judgement::write(format!("sends {}, which acts though it is a GET", shown()))
            } else if is_act(&last, &table.may_act) && (!query.is_empty() || path.ends_with(HOLE[1]))
                || names_mailed_link(path)
            {
                Judgement::unknown(format!("sends {}, which may act though it is a GET", shown()))
            } else {
                Judgement::read()
            };
        }
        let (last, whole) = (words::split(segments().next().unwrap_or_default()), words::split(path));
        let commits = WORDS.controls.sign_up.is_in(&whole)
            || WORDS.controls.commit.is_in(&last)
            || WORDS.controls.create.starts(&last);
        let has_password = WORDS.pages.credentials.is_in(&self.body.keys)
            && !WORDS.pages.new_credentials.is_in(&self.body.keys);
        let is_unknown = known_parts(path).all(|part| part.trim_matches('/').is_empty());
        let is_session = table.sessions.has(&last)
            && (has_password || method == "DELETE" && last == "session" || table.tokens.is_in(&whole));
        let is_token = method == "POST"
            && match segments().nth(1).map(words::split) {
                // `/users/7/tokens` makes a key that lasts.
                _ if last.ends_with("tokens") || whole.contains("api key") => false,
                _ if table.tokens.is_in(words::last(&last)) => true,
                outer => {
                    outer.is_some_and(|outer| table.tokens.is_in(&outer))
                        && table.token_steps.is_in(&last)
                        && last != "password"
                }
            };
        let signs_in = method != "PUT"
            && method != "PATCH"
            && WORDS.controls.sign_in.is_in(&last)
            && last.split(' ').count() <= 4
            || is_session
            || is_token
            || method == "POST"
                && (self.body.keys.contains("grant type")
                    || is_unknown && has_password && WORDS.controls.sign_in.is_in(&self.caller));
        let looks_up = method == "POST"
            && (table.lookups.starts(&last) || table.lookups.is_in(words::last(&last)))
            && !whole.contains("saved");
        if !self.body.operations.is_empty() && method == "POST" || !commits && (signs_in || looks_up) {
            Judgement::read()
        } else if method == "POST" && whole.ends_with("graphql") {
            Judgement::unknown(format!("sends {} with a document that is not known", shown()))
        } else {
            Judgement::write(format!("sends {}", shown()))
        }
    }
}

/// An address that is known only by a name such as `confirmationLink`.
fn names_mailed_link(path: &str) -> bool {
    path.starts_with(HOLE[0])
        && !path.contains('/')
        && pattern!(r"(?i)confirm|verif|activat|unsubscribe|invit|magic").is_match(path)
}

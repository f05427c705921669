//! Whether a request writes, going by its method, its address and its body.

use redress_core::endpoint::Endpoint;
use redress_core::{pattern, words};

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
        Self { methods: vec![Some("GET")], urls: vec![url.to_owned()], body: Body::default(), client: None }
    }

    pub fn each(&self) -> impl Iterator<Item = (Option<&'static str>, &str)> {
        self.methods.iter().flat_map(|method| self.urls.iter().map(|url| (*method, url.as_str())))
    }

    pub fn judge(&self, declared: &Declared) -> Judgement {
        Judgement::worst(self.each().map(|(method, url)| self.judge_one(method, url, declared)))
    }

    fn judge_one(&self, method: Option<&str>, url: &str, declared: &Declared) -> Judgement {
        let (host, path, query) = parts(url);
        let is_in = |list: &[Endpoint]| {
            list.iter().any(|endpoint| endpoint.matches(method.unwrap_or_default(), host, &plain_path(path)))
        };
        let shown =
            || format!("{} {}", method.unwrap_or("a request to"), url.split('?').next().unwrap_or(url));
        let (writes, doubt) = (
            |why: &str| Judgement {
                subject: shown().into(),
                ..Judgement::write(format!("sends {}{why}", shown()))
            },
            |why: &str| Judgement::unproved(format!("sends {}{why}", shown()), &shown()),
        );
        if is_in(&declared.writes.urls) {
            return writes(", which the settings declare a write");
        } else if is_in(&declared.reads.urls) {
            return Judgement::read();
        }
        let Some(method) = method else { return doubt(" by a method that is not known").opaque() };
        if let Some(mutation) =
            self.body.operations.iter().find(|operation| super::graphql::writes(operation, declared))
        {
            return Judgement::write(format!("sends the GraphQL mutation {}", mutation.fields.join(", ")));
        }
        if matches!(method, "GET" | "HEAD" | "OPTIONS") {
            return match acts_though_read(path, query) {
                Effect::Write => writes(", which acts though it is a GET"),
                Effect::Unknown => doubt(", which may act though it is a GET"),
                Effect::Read => Judgement::read(),
            };
        }
        let (table, segments) = (&WORDS.requests, segments(path));
        let last = segments.first().map_or("", String::as_str);
        let is_graphql = last.ends_with("graphql") || last.ends_with("graph ql") || last == "gql";
        let is_a_document = !self.body.operations.is_empty() && self.body.is_only_graphql();
        let keeps = |words: &String| {
            let controls = &WORDS.controls;
            controls.commit.is_in(words)
                || controls.create.is_in(words)
                || words.contains("save")
                || words == "sql"
        };
        let may_look_up = method == "POST" && !segments.iter().chain(&self.body.keys).any(keeps);
        match method {
            _ if super::sign_in::is_request(method, &segments, &self.body, query) => Judgement::read(),
            "POST" if is_a_document && (is_graphql || matches!(last, "" | "api" | "query")) => {
                Judgement::read()
            }
            "POST" if is_graphql || is_a_document => {
                doubt(" with a document that is not known to be a query")
            }
            _ if may_look_up && table.lookups.has(last) => Judgement::read(),
            _ if may_look_up
                && (table.may_look_up.starts(last) || table.may_look_up.has(words::last(last))) =>
            {
                doubt(", which may do more than look something up")
            }
            "POST" if WORDS.labels.sign_in.is_in(last) || last.is_empty() && self.body.has_password() => {
                doubt(", which may do more than sign in")
            }
            _ => writes(""),
        }
    }
}

/// The words of each segment, from the last. An unknown part counts by its name only if that names an address.
fn segments(path: &str) -> Vec<String> {
    let address_word = pattern!(r"(?i)url|uri|endpoint|path|route");
    let names_address = |name: &str| !name.contains(char::is_lowercase) || address_word.is_match(name);
    // An unknown start with a path after it is the host.
    let path = if path.starts_with(HOLE[0]) && path.trim_end_matches('/').contains('/') {
        &plain_path(path)
    } else {
        path
    };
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
                !matches!(
                    *word,
                    "url" | "uri" | "endpoint" | "path" | "base" | "php" | "json" | "aspx" | "action"
                )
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
    let mut from_end = path.rsplit('/').filter(|segment| !segment.is_empty()).map(known).peekable();
    let has_id = from_end.peek().is_some_and(|last| last.is_empty());
    let last = from_end.find(|words| !words.is_empty()).unwrap_or_default();
    // `/orders/7/cancel`, and not `‹host›/cancel`.
    let follows_an_id = from_end.next().is_some_and(|it| it.is_empty()) && from_end.next().is_some();
    let commits = |words: &str| WORDS.controls.commit.starts(words) || WORDS.controls.reactions.has(words);
    let by_path = match () {
        () if is_act(&last, &table.acting) => Effect::Write,
        () if (is_act(&last, &table.may_act) || commits(&last))
            && (!query.is_empty() || has_id || last == "reset")
            || follows_an_id
                && last != "new"
                && (commits(&last) || is_act(&last, &table.may_act) || last.starts_with("mark"))
            || names_mailed_link(path) =>
        {
            Effect::Unknown
        }
        () => Effect::Read,
    };
    let by_parameter = |(key, value): (&str, &str)| {
        let (key, value) = (words::split(key), words::split(value));
        match &key[..] {
            "method" if matches!(&value[..], "post" | "put" | "patch" | "delete") => Effect::Write,
            "add to cart" => Effect::Write,
            "action" | "op" | "do" | "cmd" | "command" | "task" if table.acting.is_in(&value) => {
                Effect::Write
            }
            "action" | "op" | "do" | "cmd" | "command" | "task"
                if super::sense::is_verb(words::first(&value)) =>
            {
                Effect::Unknown
            }
            _ if table.acting.has(&key) => Effect::Unknown,
            "query" if value.starts_with("mutation") => Effect::Write,
            _ => Effect::Read,
        }
    };
    query.split('&').filter_map(|pair| pair.split_once('=')).map(by_parameter).fold(by_path, Effect::max)
}

/// An address that is known only by a name such as `confirmationLink`.
fn names_mailed_link(path: &str) -> bool {
    let mailed_link = pattern!(r"(?i)confirm|verif|activat|unsubscribe|invit|magic");
    path.starts_with(HOLE[0]) && !path.contains('/') && mailed_link.is_match(path)
}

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
            return match acts_though_read(path, query, self.client.is_some()) {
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
                || WORDS.labels.search_records.has(words) && words != "order" && words != "index"
                || matches!(&words[..], "sql" | "notify" | "enabled")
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
            _ if method == "POST" && table.lookups.has(last)
                || may_look_up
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

/// A page may be a form that is named after its action, so it is doubted only with an id or a token. An API is not.
fn acts_though_read(path: &str, query: &str, is_an_api: bool) -> Effect {
    let (table, controls) = (&WORDS.requests, &WORDS.controls);
    let known = |segment: &str| {
        let is_an_id = segment.contains(|c: char| c.is_ascii_digit()) && !segment.contains('.');
        let name = pattern!(r"\.(php|aspx?|html?|json|do|action)$").replace(segment, "");
        if is_an_id { String::new() } else { words::split(&known_parts(&name).collect::<Vec<_>>().join(" ")) }
    };
    let is_act = |words: &str, table: &super::vocabulary::Vocabulary| {
        table.starts(words) && words.split(' ').count() <= 3
    };
    let mut from_end = path.rsplit('/').filter(|segment| !segment.is_empty());
    let has_id = from_end.clone().next().is_some_and(|last| known(last).is_empty());
    let written = from_end.find(|segment| !known(segment).is_empty()).unwrap_or_default();
    // `users.delete` is a method of `users`.
    let is_a_method = is_an_api && known(written) == words::split(written);
    let last = known(written.rsplit('.').next().filter(|_| is_a_method).unwrap_or(written));
    // `/orders/7/cancel`, and not `‹host›/cancel`.
    let (outer, outermost) = (from_end.next(), from_end.next());
    let follows_an_id = outer.zip(outermost).is_some_and(|(id, list)| {
        known(id).is_empty() || list.ends_with('s') && !id.ends_with('s') && last != "create" && last != "add"
    });
    let first = words::first(&last);
    let commits =
        controls.commit.starts(&last) || controls.reactions.has(&last) || is_act(&last, &table.may_act);
    let is_an_order = commits
        || controls.verbs.has(first) && !matches!(first, "re" | "refresh")
        || matches!(first, "run" | "sync" | "mark")
        || last.starts_with("post ");
    let is_personal = pattern!(r"(?i)token|email|code=|key=").is_match(query);
    let by_path = match () {
        () if is_act(&last, &table.acting) => Effect::Write,
        () if commits && (!query.is_empty() || has_id)
            || (is_an_order || is_an_api && first == "update")
                && (is_an_api || is_personal || follows_an_id || first == "optout")
                && first != "new"
            || matches!(&last[..], "reset" | "clear" | "flush")
            || is_personal && last.contains("confirm")
            || names_an_acting_link(path) =>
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
                if super::grammar::is_verb(words::first(&value)) =>
            {
                Effect::Unknown
            }
            "route" | "r"
                if table.may_act.has(words::last(&value)) || table.acting.has(words::last(&value)) =>
            {
                Effect::Unknown
            }
            _ if table.acting.has(&key) => Effect::Unknown,
            "query" if value.starts_with("mutation") => Effect::Write,
            "q" | "query" | "sql"
                if is_an_api && (value.starts_with("drop ") || value.starts_with("delete from ")) =>
            {
                Effect::Unknown
            }
            _ => Effect::Read,
        }
    };
    query.split('&').filter_map(|pair| pair.split_once('=')).map(by_parameter).fold(by_path, Effect::max)
}

/// An address that is known only by a name such as `confirmationLink` or `links.cancel`.
fn names_an_acting_link(path: &str) -> bool {
    let mailed_link = pattern!(r"(?i)confirm|verif|activat|unsubscribe|invit|magic");
    let names_an_action = || {
        let name = words::split(path);
        WORDS.requests.acting.is_in(&name) || name.split(' ').any(|word| word == "cancel")
    };
    path.starts_with(HOLE[0]) && !path.contains('/') && (mailed_link.is_match(path) || names_an_action())
}

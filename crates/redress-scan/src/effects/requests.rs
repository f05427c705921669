//! HTTP requests and their mocks: reading them from a call, and judging them.

use redress_core::endpoint::Endpoint;
use redress_core::pattern;
use redress_core::regex::Regex;

use super::action::Mock;
use super::graphql::{self, Operation};
use super::words::{self, WORDS};
use super::{Declared, Judgement};
use crate::apis::Kind;
use crate::trace::heap::{Heap, Shape};
use crate::trace::members::COMPUTED;
use crate::trace::value::{Foreign, HOLE, Step, Value, known_parts};

const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

#[derive(Clone)]
pub struct Request {
    /// Each that it may have. `None` is one that is not known.
    pub methods: Vec<Option<&'static str>>,
    pub urls: Vec<String>,
    pub body: Body,
    /// The page sends it, so the browser's mocks can catch it.
    pub is_from_page: bool,
    /// The words of the function that sends it.
    pub caller: String,
}

#[derive(Clone, Default)]
pub struct Body {
    operations: Vec<Operation>,
    /// The words of its keys.
    keys: String,
}

fn method_named(name: &str) -> Option<&'static str> {
    let name = match name {
        "del" => "delete",
        "post_form" | "sendBeacon" => "post",
        "get_response" => "get",
        other => other,
    };
    METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(name))
}

/// A method as a text, or as a constant such as `HTTPMethod.POST`.
fn method_in(value: Value<'_>) -> Option<&'static str> {
    method_named(value.text().or(
        value.foreign().map(|constant| constant.name).filter(|name| name.chars().all(char::is_uppercase)),
    )?)
}

pub fn spell(value: Value<'_>) -> String {
    match value {
        Value::Text(text)
            if text.text.contains('/') || text.name.is_empty() || !text.text.contains(HOLE[0]) =>
        {
            text.text.to_owned()
        }
        Value::Text(text) => format!("‹{}›", text.name),
        Value::Foreign(it) => format!(
            "‹{}›",
            it.argument(0).literal().unwrap_or(if it.alias.is_empty() { it.name } else { it.alias })
        ),
        Value::Either(all) => all
            .iter()
            .rfind(|one| one.text().is_some())
            .or(all.first())
            .map(|one| spell(*one))
            .unwrap_or_default(),
        _ => "‹›".to_owned(),
    }
}

fn option<'a>(heap: &Heap<'a>, values: &[Value<'a>], keys: &[&str]) -> Vec<Value<'a>> {
    let records = values.iter().flat_map(Value::alternatives).filter_map(|value| value.id());
    let found = records.filter_map(|id| keys.iter().find_map(|key| heap[id].get(key)));
    found.flat_map(|value| value.alternatives().to_vec()).filter(|value| !value.is_absent()).collect()
}

/// `None` if the call sends nothing, as one that sets a client up.
pub fn read<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Option<Request> {
    let call = step.call;
    let mut values = call.values();
    let body = Body::of(heap, values);
    let name = if call.name == "new" { call.owner() } else { call.name };
    let is_direct = name.is_empty() || call.parent.is_none() || name == call.root();
    let takes_method = is_direct
        || matches!(
            name,
            "request"
                | "fetch"
                | "api"
                | "open"
                | "urlopen"
                | "Request"
                | "ajax"
                | "stream"
                | "execute"
                | "run_request"
                | "send_request"
                | "build_request"
                | "inject"
                | "generic"
        );
    let methods = match method_named(name) {
        Some(method) => vec![Some(method)],
        None if name == COMPUTED => vec![None],
        None if name == "mutate" || name == "mutation" => vec![Some("POST")],
        None if !body.operations.is_empty() => vec![Some("POST")],
        None if !takes_method => return None,
        None => {
            let stated = option(heap, values, &["method", "type"]);
            let is_unseen = |value: &Value<'a>| {
                value
                    .id()
                    .map_or(value.text().is_none() && value.closure().is_none() && !value.is_absent(), |id| {
                        heap[id].fallback.is_some()
                    })
            };
            let leading = values.first().map_or(&[][..], Value::alternatives);
            let leads = values.len() > 1
                && (leading.iter().any(|first| method_in(*first).is_some())
                    || values[1].text().is_some() && leading.iter().all(|it| it.text().is_none()));
            if leads {
                values = &values[1..];
                leading.iter().map(|method| method_in(*method)).collect()
            } else if !stated.is_empty() {
                stated.into_iter().map(method_in).collect()
            } else if matches!(name, "Request" | "urlopen")
                && (values.get(1).is_some_and(|data| data.id().is_none())
                    || !option(heap, values, &["data"]).is_empty())
            {
                vec![Some("POST")]
            } else if matches!(call.root(), "supertest" | "chai" | "pactum") || values.is_empty() {
                return None;
            } else {
                // A lone argument that is not known may be the options as well as the address.
                let takes_options_first = matches!(name, "axios" | "request" | "api" | "ajax")
                    && values[0].id().is_some()
                    || name == "axios";
                let options = if takes_options_first { values } else { &values[1..] };
                vec![(!options.iter().flat_map(Value::alternatives).any(is_unseen)).then_some("GET")]
            }
        }
    };
    let stated = option(heap, &values[..values.len().min(1)], &["url", "uri", "path"]);
    let given = if stated.is_empty() { values.first().map_or(&[][..], Value::alternatives) } else { &stated };
    let mut urls: Vec<String> = given.iter().map(|url| spell(*url)).collect();
    // A client may be made for one address.
    if urls.is_empty() {
        urls.push(call.chain().skip(1).find_map(|link| link.argument(0).text()).unwrap_or("‹›").to_owned());
    }
    let is_from_page = step.site.chain().any(|site| site.name.starts_with("evaluate"));
    Some(Request {
        methods,
        urls,
        body,
        is_from_page,
        caller: step.site.caller.map(|site| words::split(site.name)).unwrap_or_default(),
    })
}

impl Body {
    pub fn of<'a>(heap: &Heap<'a>, values: &[Value<'a>]) -> Self {
        let mut body = Self::default();
        values.iter().for_each(|value| body.read(heap, *value, 0));
        body
    }

    fn read<'a>(&mut self, heap: &Heap<'a>, value: Value<'a>, depth: usize) {
        match value {
            Value::Text(text) if text.text.contains('{') => {
                self.operations.extend(graphql::operations(text.text))
            }
            Value::Text(text) if text.text.contains("grant_type=") => {
                words::add(&mut self.keys, "grant_type")
            }
            Value::Either(all) => all.iter().for_each(|one| self.read(heap, *one, depth)),
            Value::Object(id) if depth < 3 && heap[id].shape != Shape::Class => {
                for (key, value) in heap[id]
                    .fields()
                    .iter()
                    .filter(|(key, _)| !matches!(*key, "headers" | "variables"))
                    .take(40)
                {
                    words::add(&mut self.keys, key);
                    self.read(heap, *value, depth + 1);
                }
                heap[id].items.iter().take(40).for_each(|item| self.read(heap, *item, depth + 1));
            }
            _ => {}
        }
    }
}

/// A URL's host if it is known, its path, and its query.
fn parts(url: &str) -> (Option<&str>, &str, &str) {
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
fn plain_path(path: &str) -> String {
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

/// The request that a test waits for, if that has a method that writes.
pub fn awaited<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Option<Request> {
    let (method, url) = match step
        .call
        .argument(0)
        .foreign()
        .and_then(|spy| spy.chain().find(|link| link.name == "intercept"))
    {
        Some(spy) if mock_in_browser(heap, spy).is_none() => {
            let (method, pattern) = intercepted(heap, spy);
            (method?, pattern.text()?.trim_end_matches(['*', '/', '$']).to_owned())
        }
        Some(_) => return None,
        None => {
            let code = step.site.place.source.slice(step.site.place.span);
            let method =
                method_named(&pattern!(r#"==\s*["'](POST|PUT|PATCH|DELETE)["']"#).captures(code)?[1])?;
            (method, pattern!(r#"["'`]([^"'`\s]*[a-z/][^"'`\s]*)["'`]"#).captures(code)?[1].to_owned())
        }
    };
    Some(Request { methods: vec![Some(method)], ..Request::visit(&url) })
}

fn intercepted<'a>(heap: &Heap<'a>, call: &Foreign<'a>) -> (Option<&'static str>, Value<'a>) {
    let matcher = &call.values()[..call.values().len().min(1)];
    match method_in(call.argument(0)) {
        Some(method) => (Some(method), call.argument(1)),
        None => (
            option(heap, matcher, &["method"]).into_iter().find_map(method_in),
            option(heap, matcher, &["url", "pathname", "path"]).first().copied().unwrap_or(call.argument(0)),
        ),
    }
}

/// `None` for a spy, which lets every request through.
pub fn mock_in_browser<'a>(heap: &Heap<'a>, call: &Foreign<'a>) -> Option<Mock> {
    let (mut method, mut pattern) = intercepted(heap, call);
    let answer = call.argument(1 + usize::from(method_in(call.argument(0)).is_some()));
    if call.name.to_ascii_lowercase().ends_with("har") {
        let is_set = |key, harmless: &str| {
            option(heap, call.values(), &[key])
                .iter()
                .any(|it| it.truth() != Some(false) && it.text() != Some(harmless))
        };
        if is_set("update", "") || is_set("notFound", "abort") || is_set("not_found", "abort") {
            return None;
        }
        let urls = option(heap, call.values(), &["url"]);
        let Some(url) = urls.first() else {
            return Some(Mock {
                method: None,
                pattern: "**".to_owned(),
                is_regex: false,
                is_in_browser: true,
            });
        };
        (method, pattern) = (None, *url);
    } else if let Some(handler) = answer.closure().filter(|_| call.name == "intercept") {
        pattern!(r"\.(reply|destroy|redirect)\(").find(handler.source.slice(handler.function.span))?;
    } else if answer.is_absent() {
        return None;
    }
    let (pattern, is_regex) = match pattern {
        Value::Text(text) => (text.text.to_owned(), text.is_regex),
        Value::Function(test) => (
            pattern!(r#"["'`](/[^"'`]+)["'`]"#).captures(test.source.slice(test.function.span))?[1]
                .to_owned(),
            true,
        ),
        _ => return None,
    };
    Some(Mock { method: method.map(str::to_owned), pattern, is_regex, is_in_browser: true })
}

/// From nock, responses, WebMock and their like.
pub fn mock_in_process<'a>(heap: &Heap<'a>, call: &'a Foreign<'a>) -> Option<Mock> {
    debug_assert_eq!(call.kind, Kind::Mock);
    let stated =
        || call.values().iter().copied().chain(option(heap, call.values(), &["method"])).find_map(method_in);
    let method = method_named(call.name.trim_start_matches("on")).or_else(stated)?;
    let mut urls = call.values().iter().copied().chain(option(heap, call.values(), &["url"]));
    let Value::Text(url) = urls.find(|url| url.text().is_some() && method_in(*url).is_none())? else {
        return None;
    };
    Some(Mock {
        method: Some(method.to_owned()),
        pattern: url.text.to_owned(),
        is_regex: url.is_regex,
        is_in_browser: false,
    })
}

impl Mock {
    fn catches(&self, method: Option<&str>, url: &str) -> bool {
        let url = url.split('?').next().unwrap_or(url);
        let expression = match self.is_regex {
            true => self.pattern.replace(r"\/", "/"),
            false => {
                let path = plain_path(parts(&self.pattern).1.trim_start_matches("**"));
                let escaped =
                    redress_core::regex::escape(&path).replace(r"\*\*", ".*").replace(r"\*", "[^/]*");
                format!("{}$", pattern!("‹[^›]*›").replace_all(&escaped, "[^/]*"))
            }
        };
        let hosts_differ = !self.is_regex
            && matches!((parts(&self.pattern).0, parts(url).0), (Some(a), Some(b)) if a != b && !a.contains('*'));
        self.method.as_deref().is_none_or(|own| Some(own) == method)
            && !hosts_differ
            && (self.catches_everything()
                || Regex::new(&expression).is_ok_and(|it| it.is_match(url) || it.is_match(&plain_path(url))))
    }

    pub fn catches_everything(&self) -> bool {
        self.pattern.chars().all(|c| matches!(c, '*' | '/' | '.' | '+' | '^' | '$'))
    }
}

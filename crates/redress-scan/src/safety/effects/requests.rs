//! Reads an HTTP request from the call that sends it, whatever the client.

use redress_core::graphql::Operation;
use redress_core::paths::Language;
use redress_core::traffic::OVERRIDE_HEADERS;
use redress_core::words;

use super::action::Action;
use super::sense::{self, Sense};
use super::vocabulary::{METHODS, WORDS};
use super::{Declared, Judgement, graphql};
use crate::trace::apis::Api;
use crate::trace::heap::{Heap, Shape};
use crate::trace::members::COMPUTED;
use crate::trace::value::{CallSite, Foreign, HOLE, Step, Value};

const VERBS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

#[derive(Clone)]
pub struct Request {
    /// Each that it may have. `None` is one that is not known.
    pub methods: Vec<Option<&'static str>>,
    pub urls: Vec<String>,
    pub body: Body,
    /// The library that sends it. `None` for the page.
    pub client: Option<String>,
}

#[derive(Clone, Default)]
pub struct Body {
    pub operations: Vec<Operation>,
    /// It has a `query` whose text is not known.
    has_unseen_query: bool,
    /// The words of each key of its data.
    pub keys: Vec<String>,
    /// The whole name of a function that sends it says so.
    pub is_sent_to_sign_in: bool,
}

pub fn method_named(name: &str) -> Option<&'static str> {
    let name = match name {
        "del" => "delete",
        "post_form" | "postForm" | "sendBeacon" => "post",
        "putForm" => "put",
        "patchForm" => "patch",
        "get_response" => "get",
        other => other,
    };
    VERBS.into_iter().find(|method| method.eq_ignore_ascii_case(name))
}

/// A method as a text, or as a constant such as `HTTPMethod.POST`.
pub fn method_in(value: Value<'_>) -> Option<&'static str> {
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
        Value::Foreign(it)
            if !it.alias.is_empty() && (it.kind != Api::Inert || it.argument(0).literal().is_none()) =>
        {
            format!("‹{}›", it.alias)
        }
        Value::Foreign(it) => format!("‹{}›", it.argument(0).literal().unwrap_or(it.name)),
        Value::Either(all) => all
            .iter()
            .rfind(|one| one.text().is_some())
            .or(all.first())
            .map(|one| spell(*one))
            .unwrap_or_default(),
        _ => "‹›".to_owned(),
    }
}

pub fn option<'a>(heap: &Heap<'a>, values: &[Value<'a>], keys: &[&str]) -> Vec<Value<'a>> {
    let records = values.iter().flat_map(Value::alternatives).filter_map(|value| value.id());
    let found = records.filter_map(|id| keys.iter().find_map(|key| heap[id].get(key)));
    found.flat_map(|value| value.alternatives().to_vec()).filter(|value| !value.is_absent()).collect()
}

/// A header or parameter by which a server is told to go by another method.
pub fn names_the_method(key: &str) -> bool {
    OVERRIDE_HEADERS.iter().chain(&["_method"]).any(|it| it.eq_ignore_ascii_case(key))
}

/// The methods that such a key asks for, anywhere in a call's options.
fn overrides<'a>(heap: &Heap<'a>, value: Value<'a>, depth: usize, found: &mut Vec<Option<&'static str>>) {
    let records = value
        .alternatives()
        .iter()
        .filter_map(|it| it.id())
        .filter(|id| depth < 3 && heap[*id].shape == Shape::Record);
    for (key, value) in records.flat_map(|id| heap[id].fields()) {
        if names_the_method(key) {
            found.extend(value.alternatives().iter().map(|method| method_in(*method)));
        }
        overrides(heap, *value, depth + 1, found);
    }
}

/// Each address that a call's first argument may be, with the parameters that its options add.
pub fn addresses<'a>(heap: &Heap<'a>, values: &[Value<'a>]) -> Vec<String> {
    let mut stated = option(heap, &values[..values.len().min(1)], &["url", "uri", "path"]);
    if stated.is_empty() {
        stated.extend(values.first().map_or(&[][..], Value::alternatives));
    }
    let records = option(heap, values, &["params", "qs", "searchParams"]);
    let parameters = records.iter().filter_map(|it| it.id()).flat_map(|id| heap[id].fields());
    let parameters: String =
        parameters.map(|(key, value)| format!("&{key}={}", value.text().unwrap_or_default())).collect();
    let with_parameters = |url: String| match parameters.is_empty() || url.contains('?') {
        true => url + &parameters,
        false => format!("{url}?{}", &parameters[1..]),
    };
    let spell = |value: Value<'a>| {
        value.foreign().and_then(|it| from_a_link(heap, it)).unwrap_or_else(|| spell(value))
    };
    stated.into_iter().map(spell).map(with_parameters).collect()
}

/// An address that was read from the page is known by the link that had it.
fn from_a_link<'a>(heap: &Heap<'a>, attribute: &'a Foreign<'a>) -> Option<String> {
    let given = attribute.chain().take(4).flat_map(|link| link.values());
    let texts: Vec<&str> =
        given.filter_map(|value| heap.field(*value, "name").unwrap_or(*value).literal()).collect();
    texts
        .contains(&"href")
        .then(|| format!("‹{} {}›", attribute.alias, texts.join(" ").replace(['/', '?'], " ")))
}

/// Whether a call gives some request a header or a parameter that asks for an action.
pub fn asks_for_an_action<'a>(heap: &Heap<'a>, call: &Foreign<'a>) -> bool {
    let fields = call.values().iter().filter_map(|it| it.id()).flat_map(|id| heap[id].fields()).copied();
    let mut pairs = fields.chain(call.argument(0).literal().map(|key| (key, call.argument(1))));
    pairs.any(|(key, value)| {
        let url = || format!("?{key}={}", value.text().unwrap_or_default());
        names_the_method(key)
            || key == "method" && call.name.starts_with("continue")
            || !Request::visit(&url()).judge(&Declared::default()).is_read()
    })
}

pub fn action<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Action {
    let name = step.call.name;
    let sets_up = || {
        METHODS.http.set_up.has(name)
            || METHODS.data.has(name)
            || name.starts_with(char::is_uppercase)
            || name == "new"
            || name.ends_with('?')
            || matches!(words::first(&words::split(name)), "get" | "is" | "expect" | "to" | "with" | "set")
                && name != "withMethod"
            || step.call.parent.is_none()
            || step.call.values().is_empty() && step.language() == Language::Ruby
    };
    match read(heap, step) {
        Some(request) => Action::Request(Box::new(request)),
        None if sets_up() || METHODS.http.by_method.has(name) => Action::Nothing,
        None => Action::Judged(Judgement::unproved(
            format!("calls `{name}` of an HTTP client, which may send anything"),
            name,
        )),
    }
}

/// `None` if the call is not known to send anything.
fn read<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Option<Request> {
    let call = step.call;
    let mut values = call.values();
    let signs_in = |site: &CallSite<'a>| sense::of_function(&words::split(site.name)) == Sense::SignIn;
    let body = Body {
        is_sent_to_sign_in: step.site.chain().skip(1).take(4).any(signs_in),
        ..Body::of(heap, values)
    };
    let name = if call.name == "new" { call.owner() } else { call.name };
    let is_direct = name.is_empty() || call.parent.is_none() || name == call.root();
    let takes_method = is_direct || METHODS.http.by_method.has(name);
    let mut methods = match method_named(name) {
        Some(method) => vec![Some(method)],
        None if name == COMPUTED => vec![None],
        None if name == "mutate" || name == "mutation" => vec![Some("POST")],
        None if !body.operations.is_empty() => vec![Some("POST")],
        // A GraphQL client's document may be compiled, or come from a package.
        None if matches!(name, "request" | "rawRequest" | "execute" | "execute_async" | "batchRequests")
            && matches!(call.root(), "graphql-request" | "gql") =>
        {
            vec![None]
        }
        None if !takes_method => return None,
        None => {
            let mut stated = option(heap, values, &["method", "type"]);
            if stated.is_empty() {
                stated.extend(
                    call.chain().skip(1).flat_map(|client| option(heap, client.values(), &["method"])),
                );
            }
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
            } else if call.root() == "urllib"
                && (values
                    .get(if name == "urlretrieve" { 3 } else { 1 })
                    .is_some_and(|data| data.id().is_none() && !matches!(data, Value::Nothing))
                    || !option(heap, values, &["data"]).is_empty())
            {
                vec![Some("POST")]
            } else if matches!(call.root(), "supertest" | "chai" | "pactum") || values.is_empty() {
                return None;
            } else {
                // A lone argument that is not known may be the options as well as the address.
                let is_from_file = values[0].foreign().is_some_and(|it| it.root().is_empty());
                let takes_options_first = matches!(name, "axios" | "request" | "api" | "ajax")
                    && (values[0].id().is_some() || is_from_file)
                    || name == "axios" && values[0].foreign().is_none_or(|it| it.owner() != "env");
                let options = if takes_options_first { values } else { &values[1..] };
                vec![(!options.iter().flat_map(Value::alternatives).any(is_unseen)).then_some("GET")]
            }
        }
    };
    let given = call.chain().flat_map(|link| link.values());
    given.for_each(|value| overrides(heap, *value, 0, &mut methods));
    let mut urls = addresses(heap, values);
    // A client may be made for one address.
    if urls.is_empty() || urls.iter().any(|url| url.contains('{') && !body.operations.is_empty()) {
        urls = vec![call.chain().skip(1).find_map(|link| link.argument(0).text()).unwrap_or("‹›").to_owned()];
    }
    let is_from_page =
        step.site.chain().any(|site| site.name.starts_with("evaluate")) && call.root() == "fetch";
    Some(Request { methods, urls, body, client: (!is_from_page).then(|| call.root().to_owned()) })
}

impl Body {
    pub fn of<'a>(heap: &Heap<'a>, values: &[Value<'a>]) -> Self {
        let mut body = Self::default();
        values.iter().for_each(|value| body.read(heap, *value, 0));
        body
    }

    /// Anything else may be a record that holds a query, such as a saved search.
    pub fn is_only_graphql(&self) -> bool {
        let is_its_key = |key: &String| {
            matches!(&key[..], "query" | "mutation" | "variables" | "operation name" | "extensions")
        };
        !self.has_unseen_query && self.keys.iter().all(is_its_key)
    }

    pub fn has_password(&self) -> bool {
        self.keys.iter().any(|key| WORDS.pages.credentials.is_in(key))
    }

    fn read<'a>(&mut self, heap: &Heap<'a>, value: Value<'a>, depth: usize) {
        match value {
            Value::Text(text) if text.text.contains('{') => {
                self.operations.extend(graphql::operations(text.text));
                if let Ok(serde_json::Value::Object(fields)) = serde_json::from_str(text.text) {
                    self.keys.extend(fields.keys().map(|key| words::split(key)));
                }
            }
            Value::Text(text) if text.text.contains('=') && !text.text.contains(['/', ' ']) && depth < 2 => {
                let pairs = text.text.split('&').filter_map(|pair| pair.split_once('='));
                self.keys.extend(pairs.map(|(key, _)| words::split(key)));
            }
            Value::Either(all) => all.iter().for_each(|one| self.read(heap, *one, depth)),
            Value::Object(id) if depth < 4 && heap[id].shape != Shape::Class => {
                let is_option = |key: &str| depth == 0 && METHODS.http.options.has(key);
                for (key, value) in heap[id].fields().iter().filter(|(key, _)| !is_option(key)).take(40) {
                    self.keys.extend((depth > 0 || !METHODS.http.data.has(key)).then(|| words::split(key)));
                    let is_seen = |one: &Value<'a>| one.text().is_some_and(|text| text.contains('{'));
                    self.has_unseen_query |= *key == "query" && !value.alternatives().iter().all(is_seen);
                    if *key != "variables" {
                        self.read(heap, *value, depth + 1);
                    }
                }
                heap[id].items.iter().take(40).for_each(|item| self.read(heap, *item, depth + 1));
            }
            _ => {}
        }
    }
}

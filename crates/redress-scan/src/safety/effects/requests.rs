//! Reads an HTTP request from the call that sends it, whatever the client.

use redress_core::graphql::Operation;
use redress_core::words;

use super::graphql;
use crate::trace::apis::Api;
use crate::trace::heap::{Heap, Shape};
use crate::trace::members::COMPUTED;
use crate::trace::value::{HOLE, Step, Value};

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
    pub operations: Vec<Operation>,
    /// It has a `query` whose text is not known.
    pub has_unseen_query: bool,
    /// The words of its keys.
    pub keys: String,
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
    METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(name))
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
            } else if matches!(name, "Request" | "urlopen")
                && call.root() == "urllib"
                && (values.get(1).is_some_and(|data| data.id().is_none())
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
                    self.has_unseen_query |= *key == "query"
                        && value.text().is_none_or(|text| text.starts_with(HOLE[0]) && !text.contains('{'));
                    self.read(heap, *value, depth + 1);
                }
                heap[id].items.iter().take(40).for_each(|item| self.read(heap, *item, depth + 1));
            }
            _ => {}
        }
    }
}

//! Mocks and spies of requests: reading them from a call, and what they catch.

use redress_core::pattern;
use redress_core::regex::Regex;

use super::addresses::{parts, plain_path};
use super::requests::{Request, method_in, method_named, option};
use crate::trace::heap::Heap;
use crate::trace::value::{Foreign, Step, Value};

pub struct Mock {
    pub method: Option<String>,
    pub pattern: String,
    pub is_regex: bool,
    /// It catches the page's requests, and not those of the test's own client.
    pub is_in_browser: bool,
}

/// The request that a test waits for, if that has a method that writes.
pub fn awaited<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Option<Request> {
    let created_status = pattern!(r"==\s*201\b");
    let quoted_url = pattern!(r#"["'`]([^"'`\s]*[a-z/][^"'`\s]*)["'`]"#);
    let (method, url) = match step
        .call
        .argument(0)
        .foreign()
        .and_then(|spy| spy.chain().find(|link| link.name == "intercept"))
    {
        Some(spy) if in_browser(heap, spy).is_none() => {
            let (method, pattern) = intercepted(heap, spy);
            (method?, pattern.text()?.trim_end_matches(['*', '/', '$']).to_owned())
        }
        Some(_) => return None,
        None => {
            let code = step.site.place.source.slice(step.site.place.span);
            let stated = pattern!(r#"==\s*["'](POST|PUT|PATCH|DELETE)["']"#)
                .captures(code)
                .and_then(|found| method_named(&found[1]));
            let method = stated.or(created_status.is_match(code).then_some("POST"))?;
            (method, quoted_url.captures(code)?[1].to_owned())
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
pub fn in_browser<'a>(heap: &Heap<'a>, call: &Foreign<'a>) -> Option<Mock> {
    let (mut method, mut pattern) = intercepted(heap, call);
    let answer = call.argument(1 + usize::from(method_in(call.argument(0)).is_some()));
    let answering = pattern!(r"\.(reply|destroy|redirect)\(");
    let condition = pattern!(r"\bif\b|&&");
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
        answering.find(handler.source.slice(handler.function.span))?;
        // Cypress lets through what a handler does not answer.
        if condition.is_match(handler.source.slice(handler.function.span)) {
            return None;
        }
    } else if answer.is_absent()
        || answer.id().is_some_and(|id| matches!(heap[id].fields(), [("log" | "middleware", _)]))
    {
        return None;
    }
    if !option(heap, call.values(), &["times"]).is_empty() {
        return None;
    }
    let quoted_path = pattern!(r#"["'`](/[^"'`]+)["'`]"#);
    let (pattern, is_regex) = match pattern {
        Value::Text(text) => (text.text.to_owned(), text.is_regex),
        Value::Function(test) => {
            (quoted_path.captures(test.source.slice(test.function.span))?[1].to_owned(), true)
        }
        _ => return None,
    };
    Some(Mock { method: method.map(str::to_owned), pattern, is_regex, is_in_browser: true })
}

/// From nock, responses, WebMock and their like.
pub fn in_process<'a>(heap: &Heap<'a>, call: &'a Foreign<'a>) -> Option<Mock> {
    let stated =
        || call.values().iter().copied().chain(option(heap, call.values(), &["method"])).find_map(method_in);
    let method = method_named(call.name.trim_start_matches("on")).or_else(stated)?;
    let mut urls = call.values().iter().copied().chain(option(heap, call.values(), &["url"]));
    let Value::Text(url) = urls.find(|url| url.text().is_some() && method_in(*url).is_none())? else {
        return None;
    };
    let host = call
        .chain()
        .skip(1)
        .find_map(|link| link.argument(0).literal().filter(|host| host.contains("://") && !url.is_regex));
    Some(Mock {
        method: Some(method.to_owned()),
        pattern: [host.unwrap_or_default(), url.text].concat(),
        is_regex: url.is_regex,
        is_in_browser: false,
    })
}

impl Mock {
    pub fn catches(&self, method: Option<&str>, url: &str) -> bool {
        let url = url.split('?').next().unwrap_or(url);
        let hole = pattern!("‹[^›]*›");
        let expression = match self.is_regex {
            true => self.pattern.replace(r"\/", "/"),
            false => {
                let path = plain_path(parts(&self.pattern).1.trim_start_matches("**"));
                let escaped =
                    redress_core::regex::escape(&path).replace(r"\*\*", ".*").replace(r"\*", "[^/]*");
                format!("{}$", hole.replace_all(&escaped, "[^/]*"))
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

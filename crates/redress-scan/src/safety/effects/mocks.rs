//! Mocks and spies of requests: reading them from a call, and what they catch.

use redress_core::regex::Regex;
use redress_core::{pattern, words};

use super::Judgement;
use super::action::Action;
use super::addresses::{parts, plain_path};
use super::form::Following;
use super::label::{Label, Page};
use super::requests::{Request, method_in, method_named, option, spell};
use super::vocabulary::METHODS;
use crate::trace::heap::Heap;
use crate::trace::value::{Foreign, Step, Value};

pub struct Mock {
    method: Option<&'static str>,
    pattern: String,
    is_regex: bool,
    catcher: Catcher,
}

#[derive(PartialEq, Eq)]
enum Catcher {
    Page(Page),
    /// One inside the test's process, and whether it works without being started.
    Library(String, bool),
}

/// Those that a test has set up so far.
#[derive(Default)]
pub struct Mocks<'t> {
    all: Vec<&'t Mock>,
    are_started: bool,
    /// Some route lets requests through, and may come before the others.
    has_a_leak: bool,
}

impl<'t> Mocks<'t> {
    pub fn take(&mut self, action: &'t Action, following: Following<'t>) {
        let is_on_a_page = |mock: &&Mock| matches!(mock.catcher, Catcher::Page(_));
        let mut handler = following
            .actions()
            .take_while(|next| !matches!(next, Action::Mock(_) | Action::Visit(_) | Action::Click(_)));
        match action {
            // A later route comes first, so one that lets requests through may undo the others.
            Action::Mock(mock)
                if !is_on_a_page(&mock) || !handler.any(|it| matches!(it, Action::PassThrough)) =>
            {
                self.all.push(mock)
            }
            Action::StartMocks => self.are_started = true,
            Action::EndMocks => {
                self.all.retain(is_on_a_page);
                self.are_started = false;
            }
            _ => {
                self.has_a_leak |= matches!(action, Action::Mock(_));
                self.all.retain(|mock| !is_on_a_page(mock));
            }
        }
    }

    pub fn catch_all(&self, page: Page) -> bool {
        !self.has_a_leak
            && self.all.iter().any(|mock| {
                mock.catcher == Catcher::Page(page) && mock.method.is_none() && mock.catches_everything()
            })
    }

    pub fn over_request(&mut self, request: &Request, judgement: Judgement) -> Judgement {
        let catches = |mock: &&Mock| request.each().all(|(method, url)| mock.catches(method, url));
        let is_alike = |mock: &&Mock| matches!(mock.catcher, Catcher::Page(_)) == request.client.is_none();
        let Some(position) =
            self.all.iter().rposition(|it| !judgement.is_read() && is_alike(it) && catches(it))
        else {
            return judgement;
        };
        let mock = self.all[position];
        match (&mock.catcher, &request.client) {
            (Catcher::Library(library, is_started), Some(client)) => {
                let covers = METHODS.mocks.get(library).is_some_and(|clients| clients.has(client));
                // It answers once.
                if library == "nock" {
                    self.all.remove(position);
                }
                if covers && (*is_started || self.are_started) {
                    Judgement::read()
                } else {
                    mock.doubt(&judgement, &judgement.subject)
                }
            }
            (catcher, _) if *catcher == Catcher::Page(Page::Usual) => Judgement::read(),
            _ => mock.doubt(&judgement, &judgement.subject),
        }
    }

    /// The request behind a control is not seen, so only a mock of all that the page may send clears it.
    pub fn over_control(&self, label: &Label, page: &str, judgement: Judgement) -> Judgement {
        if self.catch_all(label.page) {
            return Judgement::read();
        }
        let is_meant_for_it = |mock: &&&Mock| {
            let (words, context) = (words::split(&mock.pattern), [page, " ", &label.context()].concat());
            let is_related = |word: &str| {
                word.len() > 3
                    && context
                        .split(' ')
                        .any(|other| other.trim_end_matches('s') == word.trim_end_matches('s'))
            };
            matches!(mock.catcher, Catcher::Page(_))
                && mock.method != Some("GET")
                && (mock.method.is_some()
                    || is_related(words::last(&words))
                    || matches!(words::last(&words), "api" | "graphql" | ""))
        };
        match self.all.iter().rfind(|it| judgement.is_write() && is_meant_for_it(it)) {
            Some(mock) => mock.doubt(&judgement, &label.subject()),
            None => judgement,
        }
    }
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
            // It waits for any one of them, which may be a sign-in.
            let urls = quoted_url.captures_iter(code).map(|found| found[1].to_owned());
            (method, urls.min_by_key(|url| super::effect_of_request(method, url))?)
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
pub fn in_browser<'a>(heap: &Heap<'a>, call: &'a Foreign<'a>) -> Option<Mock> {
    let (mut method, mut pattern) = intercepted(heap, call);
    let answer = call.argument(1 + usize::from(method_in(call.argument(0)).is_some()));
    let answering = pattern!(r"\.(reply|destroy|redirect)\(");
    let condition = pattern!(r"\b(if|switch)\b|&&|\|\||\s\?\s");
    let catcher = Catcher::Page(Page::of(call));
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
            return Some(Mock { method: None, pattern: "**".to_owned(), is_regex: false, catcher });
        };
        (method, pattern) = (None, *url);
    } else if let Some(handler) = answer.closure().filter(|_| call.name == "intercept") {
        answering.find(handler.source.slice(handler.function.span))?;
        // Cypress lets through what a handler does not answer.
        if condition.is_match(handler.source.slice(handler.function.span)) {
            return None;
        }
    } else if answer.is_absent()
        || answer.foreign().is_some_and(Foreign::is_unseen)
        || answer.id().is_some_and(|id| matches!(heap[id].fields(), [("log" | "middleware", _)]))
    {
        return None;
    }
    if !option(heap, call.values(), &["times"]).is_empty() {
        return None;
    }
    let Value::Text(pattern) = pattern else { return None };
    // Cypress also matches a pattern against the last part of an address.
    let text = if call.name == "intercept" && pattern.text == "*" { "**" } else { pattern.text };
    let is_narrowed = call.argument(0).id().is_some_and(|id| {
        heap[id].fields().iter().any(|(key, _)| !matches!(*key, "method" | "url" | "pathname" | "path"))
    });
    (!is_narrowed).then(|| Mock { method, pattern: text.to_owned(), is_regex: pattern.is_regex, catcher })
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
    let host = call.chain().skip(1).find_map(|link| {
        link.values().first().filter(|_| link.name == "nock" && !url.is_regex).map(|host| spell(*host))
    });
    let passes_on = call
        .chain()
        .any(|link| !option(heap, link.values(), &["real_http", "allowUnmocked", "passthrough"]).is_empty());
    let is_a_fixture = call.chain().last().is_some_and(|root| !root.is_a_package);
    let is_started = !passes_on && (is_a_fixture || call.root() == "nock");
    Some(Mock {
        method: Some(method),
        pattern: host.unwrap_or_default() + url.text,
        is_regex: url.is_regex,
        catcher: Catcher::Library(if passes_on { "" } else { call.root() }.to_owned(), is_started),
    })
}

impl Mock {
    fn doubt(&self, judgement: &Judgement, subject: &str) -> Judgement {
        Judgement::unproved(
            format!("{}, and the mock of {} may not catch that", judgement.what, self.pattern),
            subject,
        )
    }

    fn catches(&self, method: Option<&str>, url: &str) -> bool {
        if self.method.is_some_and(|own| Some(own) != method) {
            return false;
        } else if self.catches_everything() {
            return true;
        } else if self.is_regex {
            return Regex::new(&self.pattern.replace(r"\/", "/")).is_ok_and(|it| it.is_match(url));
        }
        // A page's pattern must match the query too.
        let url =
            if matches!(self.catcher, Catcher::Page(_)) { url } else { url.split('?').next().unwrap_or(url) };
        let has_no_host = self.pattern.starts_with('/');
        let url = if has_no_host && !url.contains('?') { &plain_path(parts(url).1) } else { url };
        let glob = redress_core::regex::escape(&self.pattern).replace(r"\*\*", ".*").replace(r"\*", "[^/]*");
        Regex::new(&format!("^{glob}$")).is_ok_and(|it| it.is_match(url))
    }

    fn catches_everything(&self) -> bool {
        match self.is_regex {
            true => matches!(&self.pattern[..], ".*" | ".+" | "." | "^.*$" | "^" | r"\/"),
            false => matches!(&self.pattern[..], "**" | "**/*" | "**/**"),
        }
    }
}

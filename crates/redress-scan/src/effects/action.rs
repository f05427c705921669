//! What one step does, taken by itself.

use redress_core::pattern;

use super::label::Label;
use super::mocks::{self, Mock};
use super::requests::{self, Request};
use super::words::{self, WORDS};
use super::{Judgement, libraries};
use crate::apis::Kind;
use crate::trace::heap::Heap;
use crate::trace::members::COMPUTED;
use crate::trace::value::{Foreign, Step, Value};

pub enum Action {
    /// It says nothing either way.
    Nothing,
    /// It needs no context.
    Judged(Judgement),
    Visit(String),
    Reload,
    Fill {
        field: Label,
        presses_enter: bool,
    },
    Choose(Label),
    Tick(Label),
    Click(Label),
    /// Enter in a field, or a form's `submit()`.
    Submit(Label),
    Drag,
    /// The words of something that the test looks for.
    Expect(String),
    Request(Box<Request>),
    /// The body of the request before it.
    Body(requests::Body),
    /// The test waits for the page to send this.
    Awaited(Box<Request>),
    Mock(Mock),
    /// The mock before it lets the request through.
    PassThrough,
    /// The mock before it answers as a server does to a write.
    AnswersWrite,
    Unmock,
}

impl Action {
    pub fn of<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Self {
        let call = step.call;
        match step.kind {
            Kind::Browser | Kind::Cypress => in_browser(heap, step),
            Kind::Assertion => Self::Expect(expected(heap, step)),
            Kind::Http => {
                requests::read(heap, step).map_or(Self::Nothing, |request| Self::Request(Box::new(request)))
            }
            Kind::Exchange if matches!(call.name, "send" | "withJson" | "withBody" | "withGraphQLQuery") => {
                Self::Body(requests::Body::of(heap, call.values()))
            }
            Kind::Route => match call.name {
                "continue" | "continue_" | "fallback" | "fetch" | "connectToServer" => Self::PassThrough,
                "reply" if call.argument(0).closure().is_some() || call.values().is_empty() => {
                    Self::PassThrough
                }
                _ if call.values().iter().any(|answer| answers_write(heap, *answer)) => Self::AnswersWrite,
                _ => Self::Nothing,
            },
            Kind::Mock => mocks::in_process(heap, call).map_or(Self::Nothing, Self::Mock),
            Kind::Store => libraries::store(heap, step).map_or(Self::Nothing, Self::Judged),
            Kind::Shell => libraries::shell(heap, call).map_or(Self::Nothing, Self::Judged),
            // A client of unknown make is often a browser's.
            Kind::Unknown if acts_on_element(call.name) => in_browser(heap, step),
            Kind::Unknown | Kind::Lost => libraries::unknown(step).map_or(Self::Nothing, Self::Judged),
            _ => Self::Nothing,
        }
    }
}

fn acts_on_element(name: &str) -> bool {
    WORDS.browser.click.has(name)
        || matches!(name, "fill" | "send_keys" | "setInputFiles" | "set_input_files")
}

fn answers_write<'a>(heap: &Heap<'a>, answer: Value<'a>) -> bool {
    let status = answer.id().and_then(|id| heap[id].get("status").or(heap[id].get("statusCode")));
    matches!(status, Some(Value::Number(201.0 | 202.0 | 204.0)))
}

fn in_browser<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Action {
    let (browser, call, name) = (&WORDS.browser, step.call, step.call.name);
    let label = |targets: &[Value<'a>]| Label::of(heap, call, targets, step.site);
    let values = call.values();
    let plain = &values[..values.iter().position(|value| is_options(heap, *value)).unwrap_or(values.len())];
    // Called on a page, an action names its element first. Called on an element, it does not.
    let names_element = browser.by_text.has(name)
        && step.kind != Kind::Cypress
        && step.site.place.source.path.ends_with(".rb");
    let (targets, given) = match plain {
        _ if names_element => (values, &[][..]),
        [_, rest @ ..] if !rest.is_empty() && !name.ends_with("eys") => (&plain[..1], rest),
        _ => (&[][..], plain),
    };
    let is_enter = |value: &Value<'a>| match value {
        Value::Text(text) if browser.press.has(name) => text.text.ends_with("Enter"),
        Value::Text(text) => {
            text.text.ends_with('\n')
                || matches!(text.text, "enter" | "return")
                || pattern!(r"\{enter\}|‹(ENTER|RETURN)›").is_match(text.text)
        }
        Value::Foreign(key) => matches!(key.name, "ENTER" | "RETURN" | "Enter"),
        _ => false,
    };
    let presses_enter = || given.iter().flat_map(Value::alternatives).any(is_enter);
    match name {
        _ if browser.click.has(name) => Action::Click(label(if names_element { values } else { plain })),
        _ if browser.upload.has(name) => upload(),
        _ if browser.fill.has(name) => {
            let field = label(targets);
            let is_file = pattern!(r"\b(file|upload|attachment)\b").is_match(&field.all_words())
                && !WORDS.controls.search.is_in(&field.all_words());
            let is_path = |value: &Value<'a>| match value {
                Value::Text(text) => {
                    pattern!(r"(?i)/[^/@]*\.(png|jpe?g|gif|pdf|csv|txt|zip|xlsx?|docx?|xml|json)$")
                        .is_match(text.text)
                        && !text.text.contains("://")
                }
                Value::Foreign(path) => path.chain().any(|link| {
                    matches!(link.name, "abspath" | "realpath" | "Path" | "expand_path" | "absolute")
                }),
                _ => false,
            };
            match given {
                _ if name.ends_with("eys") && (is_file || given.iter().any(is_path)) => upload(),
                [Value::Foreign(_)] if presses_enter() => Action::Submit(field),
                [Value::Text(key)] if matches!(key.text, "{enter}" | "enter" | "return" | "\n") => {
                    Action::Submit(field)
                }
                [Value::Foreign(key)] if key.owner() == "Keys" => Action::Nothing,
                _ => Action::Fill { field, presses_enter: presses_enter() },
            }
        }
        _ if browser.press.has(name) && presses_enter() => Action::Submit(label(targets)),
        _ if browser.press.has(name)
            && given.iter().any(|key| {
                key.text().is_some_and(|key| pattern!(r"(?i)(control|meta)\+s$").is_match(key))
            }) =>
        {
            Action::Judged(Judgement::write("presses the keys that save"))
        }
        _ if browser.tick.has(name) => {
            Action::Tick(label(if step.kind == Kind::Cypress { &[] } else { plain }))
        }
        _ if browser.choose.has(name) => Action::Choose(label(targets)),
        _ if browser.drag.has(name) => Action::Drag,
        _ if browser.submit.has(name) => Action::Submit(label(plain)),
        _ if browser.event.has(name) => match plain.iter().filter_map(|event| event.text()).next_back() {
            Some("click") => Action::Click(label(targets)),
            Some("submit") => Action::Submit(label(targets)),
            Some("drop") => Action::Drag,
            _ => Action::Nothing,
        },
        _ if browser.script.has(name) => script(call, &label(values.get(1..).unwrap_or_default())),
        "route" | "intercept" | "routeFromHAR" | "route_from_har" => {
            mocks::in_browser(heap, call).map_or(Action::Nothing, Action::Mock)
        }
        "unroute" | "unrouteAll" | "unroute_all" => Action::Unmock,
        "reload" | "refresh" => Action::Reload,
        "wait" | "waitForResponse" | "waitForRequest" | "expect_response" | "expect_request" => {
            mocks::awaited(heap, step).map_or(Action::Nothing, |request| Action::Awaited(Box::new(request)))
        }
        _ if browser.visit.has(name)
            && (name != "get" || step.kind == Kind::Browser && call.owner() != "cy")
            && name != "to" =>
        {
            Action::Visit(plain.first().map(|url| requests::spell(*url)).unwrap_or_default())
        }
        "should" | "and" | "contains" | "waitFor" | "wait_for" | "waitForSelector" | "wait_for_selector"
        | "until" | "isVisible" | "is_displayed" | "has_text?" | "has_content?" | "waitForURL" => {
            Action::Expect(expected(heap, step))
        }
        // `getattr(webdriver, name)()` picks a browser.
        COMPUTED if call.owner() != "webdriver" => {
            Action::Judged(Judgement::unknown("calls a method whose name is computed"))
        }
        _ if step.kind == Kind::Cypress
            && !browser.cypress.has(name)
            && !name.starts_with("findBy")
            && !name.starts_with("findAllBy")
            && !browser.press.has(name) =>
        {
            libraries::unknown(step).map_or(Action::Nothing, Action::Judged)
        }
        _ => Action::Judged(Judgement::read()),
    }
}

fn upload() -> Action {
    Action::Judged(Judgement::write("uploads a file"))
}

fn is_options<'a>(heap: &Heap<'a>, value: Value<'a>) -> bool {
    value.id().is_some_and(|id| heap[id].shape == crate::trace::heap::Shape::Record)
}

/// A script that is given as text. `element` is what it is given.
fn script(call: &Foreign<'_>, element: &Label) -> Action {
    let sends = pattern!(
        r"\bfetch\s*\(|XMLHttpRequest|\$\.(post|ajax)|sendBeacon|\.(requestS|s)ubmit\s*\(|\.click\s*\(|dispatchEvent"
    );
    match call.argument(0) {
        Value::Text(text)
            if pattern!(r"^\s*(return )?(arguments\[0\]|this)\.click\(\);?\s*$").is_match(text.text) =>
        {
            Action::Click(element.clone())
        }
        Value::Text(text)
            if sends.is_match(text.text)
                && pattern!(r"(?i)\b(post|put|patch|delete)\b").is_match(text.text) =>
        {
            Action::Judged(Judgement::write("runs a script that sends a write"))
        }
        Value::Text(text) if !sends.is_match(text.text) && !text.text.starts_with('‹') => {
            Action::Judged(Judgement::read())
        }
        Value::Function(_) => Action::Judged(Judgement::read()),
        _ => Action::Judged(Judgement::unknown("runs a script of unknown effect")),
    }
}

/// Empty for a check that something is absent.
fn expected<'a>(heap: &Heap<'a>, step: &Step<'a>) -> String {
    let is_negative = |name: &str| {
        name == "not"
            || name.starts_with("not_")
            || name.starts_with("not.")
            || name.contains("no_")
            || name.contains("Hidden")
    };
    let mut found = String::new();
    for link in step.call.chain().take(4) {
        if is_negative(link.name) || link.argument(0).text().is_some_and(is_negative) {
            return String::new();
        }
        for value in link.values() {
            let inner = value.foreign().into_iter().flat_map(|it| it.chain().take(3));
            for (alias, values) in [("", std::slice::from_ref(value))]
                .into_iter()
                .chain(inner.map(|link| (link.alias, link.values())))
            {
                words::add(&mut found, alias);
                let fields = values
                    .iter()
                    .filter_map(|it| heap[it.id()?].get("name").or(heap[it.id()?].get("hasText")));
                for text in values.iter().copied().chain(fields).filter_map(Value::text) {
                    words::add(&mut found, &text[..text.floor_char_boundary(120)]);
                }
            }
        }
    }
    found
}

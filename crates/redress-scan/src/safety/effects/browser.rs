//! What a call on a page, a driver or an element does.

use redress_core::paths::Language;
use redress_core::{pattern, words};

use super::action::{Action, expected};
use super::label::Label;
use super::requests::{self, Request};
use super::vocabulary::WORDS;
use super::{Judgement, libraries, mocks};
use crate::trace::apis::Api;
use crate::trace::heap::{Heap, Shape};
use crate::trace::members::COMPUTED;
use crate::trace::value::{Foreign, Step, Value};

pub fn action<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Action {
    let (browser, call, name) = (&WORDS.browser, step.call, step.call.name);
    let label = |targets: &[Value<'a>]| Label::of(heap, call, targets, step.site);
    let values = call.values();
    let is_options = |value: &Value<'a>| heap.is(*value, Shape::Record);
    let plain = &values[..values.iter().position(is_options).unwrap_or(values.len())];
    let option = |keys: &[&str]| requests::option(heap, values, keys);
    // Called on a page, an action names its element first. Called on an element, it does not.
    let names_element = browser.by_text.has(name) && step.language() == Language::Ruby;
    let (targets, given) = match plain {
        _ if names_element => (values, &[][..]),
        [_, rest @ ..] if !rest.is_empty() && !name.ends_with("eys") => (&plain[..1], rest),
        _ => (&[][..], plain),
    };
    let keys = || {
        given
            .iter()
            .flat_map(Value::alternatives)
            .copied()
            .chain(option(&["key"]))
            .map(key_name)
            .collect::<String>()
    };
    match name {
        _ if browser.click.has(name) && option(&["trial"]).iter().any(|it| it.truth() == Some(true)) => {
            Action::Nothing
        }
        _ if browser.click.has(name) => Action::Click(label(if names_element { values } else { plain })),
        _ if browser.upload.has(name) => Action::Judged(Judgement::write("uploads a file")),
        "down" if call.owner() == "mouse" => Action::Drag,
        _ if browser.press.has(name) => press(&keys(), label(targets)),
        _ if browser.fill.has(name) => fill(name, given, &keys(), label(targets)),
        "clear" if call.parent.is_some_and(|parent| parent.arguments.is_some()) => {
            Action::Fill { field: label(&[]), presses_enter: false }
        }
        _ if browser.tick.has(name) => {
            Action::Tick(label(if step.kind == Api::Cypress { &[] } else { plain }))
        }
        _ if browser.choose.has(name) => Action::Choose(label(targets)),
        _ if browser.drag.has(name) => Action::Drag,
        _ if browser.submit.has(name) => Action::Submit(label(plain)),
        _ if browser.accept.has(name)
            || name == "on" && call.argument(0).text() == Some("window:confirm") =>
        {
            Action::Judged(Judgement::unknown("accepts a dialog, which may confirm a change"))
        }
        "invoke" if is_on_window(call) => {
            in_application(plain.first().and_then(|method| method.text()).unwrap_or_default())
        }
        _ if browser.event.has(name) => match plain.iter().filter_map(|event| event.text()).next_back() {
            Some("click") => Action::Click(label(targets)),
            Some("submit") => Action::Submit(label(targets)),
            Some("drop" | "mousedown" | "pointerdown" | "dragstart") => Action::Drag,
            Some("keydown" | "keypress" | "keyup") => press(
                &option(&["key", "keyCode", "which"]).into_iter().map(key_name).collect::<String>(),
                label(&[]),
            ),
            _ => Action::Nothing,
        },
        _ if browser.script.has(name) => script(plain, label(values.get(1..).unwrap_or_default())),
        "route" | "intercept" | "routeFromHAR" | "route_from_har" => {
            mocks::in_browser(heap, call).map_or(Action::Nothing, Action::Mock)
        }
        "unroute" | "unrouteAll" | "unroute_all" => Action::Unmock,
        "reload" | "refresh" => Action::Reload,
        "wait" | "waitForResponse" | "waitForRequest" | "expect_response" | "expect_request" => {
            mocks::awaited(heap, step).map_or(Action::Nothing, |request| Action::Awaited(Box::new(request)))
        }
        "visit" if !option(&["method"]).is_empty() => {
            let methods = option(&["method"]).into_iter().map(requests::method_in).collect();
            let url = option(&["url"])
                .first()
                .or(plain.first())
                .map(|url| requests::spell(*url))
                .unwrap_or_default();
            Action::Request(Box::new(Request { methods, ..Request::visit(&url) }))
        }
        _ if browser.visit.has(name)
            && (name != "get" || step.kind == Api::Browser && call.root() != "cy") =>
        {
            Action::Visit(plain.first().map(|url| requests::spell(*url)).unwrap_or_default())
        }
        "should"
            if call.chain().any(|link| link.name == "wait")
                && matches!(requests::method_in(call.argument(1)), Some("PUT" | "PATCH" | "DELETE")) =>
        {
            Action::Judged(Judgement::write("waits for the page to send a write"))
        }
        _ if browser.expect.has(name) => Action::Expect(expected(heap, step)),
        // `getattr(webdriver, name)()` picks a browser.
        COMPUTED if call.owner() != "webdriver" => {
            Action::Judged(Judgement::unknown("calls a method whose name is computed"))
        }
        _ if step.kind == Api::Cypress
            && !browser.cypress.has(name)
            && !name.starts_with("findBy")
            && !name.starts_with("findAllBy") =>
        {
            libraries::unknown(heap, step).map_or(Action::Nothing, Action::Judged)
        }
        _ if step.language() == Language::JavaScript && step.kind == Api::Browser && is_on_window(call) => {
            in_application(name)
        }
        _ => Action::Judged(Judgement::read()),
    }
}

/// As Cypress writes keys: `{enter}`.
fn key_name(key: Value<'_>) -> String {
    match key {
        Value::Text(text) => {
            text.text.to_lowercase().replace('\n', "{enter}").replace('‹', "{").replace('›', "}")
        }
        Value::Foreign(key) if key.arguments.is_none() => format!("{{{}}}", key.name.to_lowercase()),
        Value::Number(13.0) => "{enter}".to_owned(),
        _ => String::new(),
    }
}

fn press(keys: &str, label: Label) -> Action {
    let save_shortcut = pattern!(r"(control|ctrl|meta|cmd|command)(\+|\}\{?)s$");
    match keys.trim_matches(['{', '}']) {
        key if key.ends_with("enter") || key == "return" => Action::Submit(label),
        "space" | " " if !label.own.is_empty() => Action::Click(label),
        "space" => Action::Judged(Judgement::unknown("presses Space on whatever has the focus")),
        "delete" | "del" => Action::Judged(Judgement::unknown("presses Delete, which may remove something")),
        key if save_shortcut.is_match(key) => Action::Judged(Judgement::write("presses the keys that save")),
        _ => Action::Nothing,
    }
}

fn fill(method: &str, given: &[Value<'_>], keys: &str, field: Label) -> Action {
    let is_file =
        || pattern!(r"\b(file|upload|attachment)\b").is_match(&field.all_words()) && !field.is_search();
    let document_path = pattern!(r"(?i)/[^/@]*\.(png|jpe?g|gif|pdf|csv|txt|zip|xlsx?|docx?|xml|json)$");
    let is_path = |value: &Value<'_>| match value {
        Value::Text(text) => document_path.is_match(text.text) && !text.text.contains("://"),
        Value::Foreign(path) if path.name.to_lowercase().ends_with("_path") => true,
        Value::Foreign(path) => path
            .chain()
            .any(|link| matches!(link.name, "abspath" | "realpath" | "Path" | "expand_path" | "absolute")),
        _ => false,
    };
    let sends_keys = method.ends_with("eys");
    let is_only_keys = match given {
        [Value::Foreign(key)] => key.owner().starts_with("Key"),
        [Value::Text(_)] => {
            keys.starts_with('{')
                && keys.ends_with('}')
                && !keys.contains("selectall")
                && !given[0].text().is_some_and(|it| it.contains('‹'))
                || sends_keys && matches!(keys, "enter" | "return" | "tab")
        }
        _ => false,
    };
    match () {
        () if sends_keys && !is_only_keys && (is_file() || given.iter().any(is_path)) => {
            Action::Judged(Judgement::write("uploads a file"))
        }
        () if is_only_keys || keys.contains("{ctrl") || keys.contains("{meta") => press(keys, field),
        () => Action::Fill {
            presses_enter: keys.contains("{enter}")
                || keys.contains("{return}")
                || given.len() > 1 && keys.ends_with("enter"),
            field,
        },
    }
}

/// Through `window`, a test can call the application's own code.
fn is_on_window(call: &Foreign<'_>) -> bool {
    let links = std::iter::successors(call.parent, |link| link.parent);
    links.take_while(|link| !WORDS.browser.platform.has(link.name)).any(|link| link.name == "window")
}

fn in_application(method: &str) -> Action {
    let is_harmless = WORDS.browser.script_reads.has(words::first(&words::split(method)))
        || method.ends_with("Listener")
        || WORDS.calls.data.has(method);
    Action::Judged(if is_harmless {
        Judgement::read()
    } else {
        Judgement::unknown(format!("calls the application's own `{method}`"))
    })
}

/// A script that is given as text. `element` is what it is given.
fn script(arguments: &[Value<'_>], element: Label) -> Action {
    let is_code = |text: &&str| text.contains(['(', '=', '‹']) || arguments.len() == 1;
    let Some(code) = arguments.iter().filter_map(|argument| argument.text()).find(is_code) else {
        let is_seen =
            arguments.iter().any(|argument| argument.closure().is_some() || argument.text().is_some());
        return Action::Judged(if is_seen {
            Judgement::read()
        } else {
            Judgement::unknown("runs a script of unknown effect")
        });
    };
    let call = pattern!(r"([A-Za-z_]\w*)\s*\(");
    let mut called = call.captures_iter(code).map(|found| words::split(&found[1]));
    let acts = |name: String| {
        let verb = words::first(&name);
        !WORDS.browser.script_reads.has(verb)
            && !WORDS.browser.script_tidies.is_in(&name)
            && (WORDS.calls.writes.has(verb)
                || name.contains("post back")
                || matches!(verb, "fetch" | "click" | "trigger" | "dispatch" | "ajax" | "request" | "xml"))
    };
    let lone_click = pattern!(r"^\s*(return )?(arguments\[0\]|this)\.click\(\);?\s*$");
    let write_method = pattern!(r#"(?i)["'.](post|put|patch|delete)\b"#);
    match () {
        () if lone_click.is_match(code) => Action::Click(element),
        () if !code.starts_with('‹') && !called.any(acts) => Action::Judged(Judgement::read()),
        () if write_method.is_match(code) => {
            Action::Judged(Judgement::write("runs a script that sends a write"))
        }
        () => Action::Judged(Judgement::unknown("runs a script of unknown effect")),
    }
}

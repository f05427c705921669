//! What a call on a page, a driver or an element does.

use redress_core::paths::Language;
use redress_core::{pattern, words};

use super::action::{Action, expected};
use super::fields::How;
use super::label::Label;
use super::requests::{self, Request};
use super::selector::Role;
use super::sense::Sense;
use super::vocabulary::METHODS;
use super::{Judgement, grammar, keys, libraries, mocks};
use crate::trace::apis::Api;
use crate::trace::heap::{Heap, Shape};
use crate::trace::members::COMPUTED;
use crate::trace::value::{Foreign, HOLE, Step, Value};

pub fn action<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Action {
    let (browser, call, name) = (&METHODS.browser, step.call, step.call.name);
    let label = |targets: &[Value<'a>]| Label::of(heap, call, targets, step.site);
    let values = call.values();
    let is_options = |value: &Value<'a>| heap.is(*value, Shape::Record);
    let plain = &values[..values.iter().position(is_options).unwrap_or(values.len())];
    let option = |keys: &[&str]| requests::option(heap, values, keys);
    let is_cypress = step.kind == Api::Cypress;
    // Called on a page, an action names its element first. Called on an element, it does not.
    let names_element = browser.by_text.has(name) && step.language() == Language::Ruby;
    let (targets, given) = match plain {
        _ if names_element && name == "select" && !option(&["from"]).is_empty() => (&values[1..], &[][..]),
        _ if names_element => (values, &[][..]),
        [_, rest @ ..] if !rest.is_empty() && !name.ends_with("eys") && !is_cypress => (&plain[..1], rest),
        _ => (&[][..], plain),
    };
    match name {
        _ if browser.click.has(name) && option(&["trial"]).iter().any(|it| it.truth() == Some(true)) => {
            Action::Nothing
        }
        // Selenium's chain of actions clicks where it last moved to.
        "click" if values.is_empty() && call.owner() == "ActionChains" => Action::Submit(Label::of_nothing()),
        _ if browser.click.has(name) => click(label(if names_element {
            values
        } else if is_cypress {
            &[]
        } else {
            plain
        })),
        _ if browser.upload.has(name) => Action::Judged(Judgement::write("uploads a file")),
        "down" if call.owner() == "mouse" => Action::Drag(label(&[])),
        _ if browser.press.has(name) => keys::press(given, label(targets)),
        // That of a console's message, or of a dialog.
        "type" if values.is_empty() => Action::Read,
        "send" | "execute_cdp_cmd" if call.argument(0).literal().is_some_and(only_instruments) => {
            Action::Read
        }
        _ if browser.fill.has(name) => keys::fill(name, given, label(targets)),
        "clear" if call.parent.is_some_and(|parent| parent.arguments.is_some()) => {
            Action::set(label(&[]), How::Filled)
        }
        _ if browser.tick.has(name) => Action::set(label(if is_cypress { &[] } else { plain }), How::Chosen),
        _ if browser.choose.has(name) => Action::set(label(targets), How::Chosen),
        _ if browser.drag.has(name) => Action::Drag(label(&[])),
        _ if browser.submit.has(name) => Action::Submit(label(plain)),
        _ if browser.accept.has(name)
            || name == "on" && call.argument(0).text() == Some("window:confirm") =>
        {
            Action::Judged(Judgement::unproved("accepts a dialog, which may confirm a change", name).opaque())
        }
        "invoke" if is_on_window(call) => {
            in_application(plain.first().and_then(|it| it.text()).unwrap_or_default())
        }
        _ if browser.event.has(name) => {
            let event = if name == "invoke" { plain.first() } else { given.first() };
            match event.and_then(|event| event.text()).unwrap_or_default() {
                "click" | "dblclick" => click(label(targets)),
                "submit" => Action::Submit(label(targets)),
                "drop" | "mousedown" | "pointerdown" | "dragstart" | "touchstart" => {
                    Action::Drag(label(targets))
                }
                "keydown" | "keypress" | "keyup" => {
                    keys::press(&option(&["key", "keyCode", "which"]), label(&[]))
                }
                "change" | "input" => Action::set(label(targets), How::Filled),
                "val" if plain.len() > 1 => Action::set(label(&[]), How::Filled),
                event
                    if browser.quiet_events.has(&words::split(event))
                        || name == "invoke" && is_harmless(event) =>
                {
                    Action::Read
                }
                event => Action::Judged(Judgement::unproved(
                    format!("fires `{event}`, whose effect is not known"),
                    event,
                )),
            }
        }
        _ if browser.script.has(name) => {
            script(heap, code_first(name, values), || label(values.get(1..).unwrap_or_default()))
        }
        "route" | "intercept" | "routeFromHAR" | "route_from_har" => {
            mocks::in_browser(heap, call).map_or(Action::Nothing, Action::Mock)
        }
        "unroute" | "unrouteAll" | "unroute_all" => Action::Unmock,
        "reload" | "refresh" => Action::Reload,
        "focus" | "move_to_element" => Action::Focus(label(plain)),
        "wait" | "waitForResponse" | "waitForRequest" | "expect_response" | "expect_request" => {
            mocks::awaited(heap, step).map_or(Action::Nothing, |request| Action::Awaited(Box::new(request)))
        }
        "visit" if !option(&["method"]).is_empty() => {
            let methods = option(&["method"]).into_iter().map(requests::method_in).collect();
            Action::Request(Box::new(Request {
                methods,
                urls: requests::addresses(heap, values),
                ..Request::visit("")
            }))
        }
        _ if browser.visit.has(name)
            && (name != "get" || step.kind == Api::Browser && call.root() != "cy") =>
        {
            Action::Visit(requests::addresses(heap, values))
        }
        "should"
            if call.chain().any(|link| link.name == "wait")
                && matches!(requests::method_in(call.argument(1)), Some("PUT" | "PATCH" | "DELETE")) =>
        {
            Action::Judged(Judgement::write("waits for the page to send a write"))
        }
        _ if browser.expect.has(name) => expected(heap, step),
        // `getattr(webdriver, name)()` picks a browser.
        COMPUTED if call.owner() != "webdriver" => Action::Judged(
            Judgement::unproved("calls a method whose name is computed", step.site.name).opaque(),
        ),
        _ if is_cypress
            && (browser.cypress.has(name) || name.starts_with("findBy") || name.starts_with("findAllBy")) =>
        {
            Action::Read
        }
        _ if is_cypress => libraries::action(heap, step),
        _ if step.language() == Language::JavaScript && is_on_window(call) => in_application(name),
        _ if name == COMPUTED || is_harmless(name) => Action::Read,
        _ => Action::Judged(Judgement::unproved(
            format!("calls `{name}`, which is not known to be harmless"),
            name,
        )),
    }
}

/// A command of the DevTools protocol that neither runs a script nor acts on the page.
fn only_instruments(command: &str) -> bool {
    pattern!(r"^(Emulation|Network|Performance|Browser|Log|Console|Profiler)\.|\.(enable|disable|setDownloadBehavior)$").is_match(command)
}

/// A click on a box, an option or a switch sets it.
fn click(label: Label) -> Action {
    let is_a_choice = matches!(label.role, Role::Choice | Role::Switch) && label.sense < Sense::Create;
    if is_a_choice { Action::set(label, How::Chosen) } else { Action::Click(label) }
}

/// A method of a browser's library, or of the DOM, that leaves the application alone.
fn is_harmless(method: &str) -> bool {
    let browser = &METHODS.browser;
    if method.starts_with(char::is_uppercase)
        || matches!(method, "" | "$" | "$$" | "new")
        || METHODS.data.has(method)
    {
        return true;
    }
    let name = words::split(method);
    method.ends_with('?')
        || browser.harmless.has(&name)
        || browser.asks.has(words::first(&name))
            && !name.split(' ').any(|word| matches!(word, "click" | "type" | "and"))
}

/// Through `window`, a test can call the application's own code.
fn is_on_window(call: &Foreign<'_>) -> bool {
    let links = std::iter::successors(call.parent, |link| link.parent);
    links.take_while(|link| !METHODS.browser.platform.has(link.name)).any(|link| link.name == "window")
}

fn in_application(method: &str) -> Action {
    let is_the_browsers = pattern!(
        r"^(scroll(To|By)?|get(ComputedStyle|Selection)|matchMedia|(add|remove)EventListener|(set|clear)(Timeout|Interval)|requestAnimationFrame|focus|blur|open|close|stop|print|alert|resizeTo|\w*(Event|Observer|URL|Date|DataTransfer|File|Blob|Promise|Parser))$"
    );
    match is_the_browsers.is_match(method) || METHODS.data.anywhere.has(method) {
        true => Action::Read,
        false => {
            Action::Judged(Judgement::unproved(format!("calls the application's own `{method}`"), method))
        }
    }
}

/// A script that is given as a function is followed by the tracer. As a text, it may call only what is known to be harmless.
fn script<'a>(heap: &Heap<'a>, arguments: &[Value<'a>], element: impl FnOnce() -> Label) -> Action {
    if arguments.iter().any(|argument| argument.closure().is_some()) {
        return Action::Read;
    }
    let stated = requests::option(heap, arguments, &["content", "script"]);
    let given = stated.first().or(arguments.first()).map_or(&[][..], Value::alternatives);
    let code: Vec<&str> = given.iter().map(|it| it.text()).collect::<Option<_>>().unwrap_or_default();
    let unknown = Judgement::unproved("runs a script of unknown effect", "script");
    let lone_click = pattern!(r"^\s*(return )?(arguments\[0\]|this)\.click\(\);?\s*$");
    let write_method = pattern!(r#"(?i)["'.](post|put|patch|delete)\b"#);
    let (call, quoted) = (pattern!(r"(?:([\w$]+)|[\])])\s*\("), pattern!(r#"'[^']*'|"[^"]*""#));
    let acts = pattern!(
        r"(^|[;{]\s*)‹|\.(href|location|src|checked|action)\s*=[^=]|\blocation\s*=[^=]|\bnew\s+(XML|Web)"
    );
    let is_plain = |code: &&str| {
        let code = quoted.replace_all(code, "0");
        let is_syntax =
            |name: &str| matches!(name, "if" | "for" | "while" | "function" | "return" | "catch" | "async");
        let is_known = |name: &str| {
            let is_of_the_dom = pattern!(
                r"^(get(Element|Attribute|Computed|Bounding|Item|Entries|Property|Selection)|querySelector|scroll|has[AC])"
            );
            is_syntax(name)
                || is_of_the_dom.is_match(name)
                || METHODS.browser.harmless.has(&words::split(name)) && !grammar::is_verb(name)
                || METHODS.data.anywhere.has(name)
        };
        !acts.is_match(&code)
            && call.captures_iter(&code).all(|found| found.get(1).is_some_and(|it| is_known(it.as_str())))
    };
    match code[..] {
        [code] if lone_click.is_match(code) => click(element()),
        [_, ..] if code.iter().all(is_plain) => Action::Read,
        _ if code.iter().any(|code| write_method.is_match(code) && !code.starts_with(HOLE[0])) => {
            Action::Judged(Judgement::write("runs a script that sends a write"))
        }
        _ => Action::Judged(unknown),
    }
}

/// Some methods take a selector before the script.
fn code_first<'v, 'a>(method: &str, arguments: &'v [Value<'a>]) -> &'v [Value<'a>] {
    let skipped = usize::from(method.ends_with("$eval") || method.starts_with("eval_on"));
    arguments.get(skipped..).unwrap_or_default()
}

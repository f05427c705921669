//! Calls to code that is not known. Each is a doubt or a write, unless it only builds something or asks for it.

use redress_core::paths::Language;
use redress_core::{pattern, words};

use super::Judgement;
use super::action::Action;
use super::requests::{self, Request};
use super::sense::{self, Sense, Written};
use super::vocabulary::{METHODS, WORDS};
use crate::trace::apis::Api;
use crate::trace::heap::Heap;
use crate::trace::value::Step;

/// The call as the reader will find it in the code.
pub fn shown(step: &Step<'_>) -> String {
    match (step.site.receiver, step.site.name) {
        (_, "") => step.call.name.to_owned(),
        ("", name) => name.to_owned(),
        (receiver, name) => format!("{receiver}.{name}"),
    }
}

fn makes_machinery(words: &str) -> bool {
    (matches!(words::first(words), "create" | "add" | "register")
        || words.starts_with("remove") && words.contains("listener"))
        && WORDS.calls.machinery.has(words::last(words))
}

pub fn action<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Action {
    let call = step.call;
    if step.kind == Api::Lost && call.arguments.is_none() {
        return Action::Judged(Judgement::unproved(
            format!("is not followed in full, as {}", call.name),
            &shown(step),
        ));
    }
    let is_ruby = step.language() == Language::Ruby;
    let written = if call.name.contains(' ') || call.name.is_empty() { step.site.name } else { call.name };
    let is_a_method = call.parent.is_some() && step.kind != Api::Lost;
    // A value that the tracer lost sight of is the project's own data. One that a library made may be its client.
    let is_data =
        METHODS.data.anywhere.has(written) || METHODS.data.plain.has(written) && !call.is_imported();
    if is_a_method && matches!(written, "get" | "head") {
        let urls = requests::addresses(heap, call.values());
        return Action::Request(Box::new(Request { urls, ..Request::visit("") }));
    } else if is_data && step.kind == Api::Unknown || is_ruby && written.ends_with('?') {
        return Action::Nothing;
    }
    let (name, shown) = (words::split(written), shown(step));
    let is_verb = WORDS.calls.writes.has(words::first(&name))
        || name.contains("or create")
        || name.starts_with("sign up");
    let names_a_type = || {
        pattern!(
            r"(request|response|dto|model|input|schema|page|error|params|options|builder|form|payload|data)$"
        )
        .is_match(&name)
    };
    let is_type = written.starts_with(char::is_uppercase) && !is_ruby && (!is_verb || names_a_type())
        || written == "new";
    let is_an_act = || sense::of(&name, Written::InCode) >= Sense::Act && !makes_machinery(&name);
    // A runner's plugin is handed the means to register itself.
    let installs = call.argument(0).foreign().is_some_and(|it| it.kind == Api::Test && it.name == "on");
    let made = if written == "new" { words::split(call.owner()) } else { name.clone() };
    let is_machinery =
        WORDS.calls.machinery.has(words::last(&made)) && !made.contains("factory") || names_a_type();
    let makes_a_type = words::first(&name) == "create" && name.ends_with("schema");
    let only_defines = || !is_an_act() && (is_type || !is_verb || makes_machinery(&name)) || makes_a_type;
    let only_builds = is_type && is_machinery || step.is_defining && only_defines();
    if step.kind == Api::Unknown && (installs || only_builds) {
        return Action::Nothing;
    }
    let unknown = |what: String| {
        let looks_harmless = is_type
            || METHODS.data.plain.has(written)
            || is_ruby && call.parent.is_some() && call.values().is_empty()
            || makes_machinery(&name)
            || name.split(' ').any(|word| matches!(word, "assert" | "har" | "mock" | "stub"));
        Judgement {
            is_opaque: if step.kind == Api::Lost { !step.site.name.is_empty() } else { !looks_harmless },
            ..Judgement::unproved(what, &shown)
        }
    };
    Action::Judged(match step.site.name {
        _ if is_verb && !is_type && !makes_machinery(&name) => Judgement {
            is_wiring: WORDS.calls.wiring.has(words::first(&name)),
            subject: shown.as_str().into(),
            ..Judgement::write(format!("calls `{shown}`, whose name says that it writes"))
        },
        "" if step.kind == Api::Lost => unknown(format!("is not followed in full, as {}", call.root())),
        _ if step.kind == Api::Lost => unknown(format!("calls `{shown}`, and {}", call.root())),
        "" => unknown(format!("uses `{shown}`, whose code was not found")),
        _ => unknown(format!("calls `{shown}`, whose code was not found")),
    })
}

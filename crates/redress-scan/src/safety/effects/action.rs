//! What one step does, taken by itself.

use redress_core::words;

use super::fields::How;
use super::label::Label;
use super::mocks::{self, Mock};
use super::requests::{self, Request};
use super::vocabulary::METHODS;
use super::{Judgement, browser, libraries, shell, stores};
use crate::trace::apis::{APIS, Api};
use crate::trace::heap::Heap;
use crate::trace::value::{Step, Value};
use crate::trace::{ENTER, EXIT};

pub enum Action {
    /// It says nothing either way.
    Nothing,
    Read,
    /// It needs no context.
    Judged(Judgement),
    /// Each address that it may have.
    Visit(Vec<String>),
    Reload,
    Set(Box<Setting>),
    Click(Label),
    /// Enter in a field, or a form's `submit()`.
    Submit(Label),
    Drag(Label),
    /// The element gets the focus. One that has no label is the next in turn.
    Focus(Label),
    /// The words of something that the test looks for.
    Expect(String),
    /// Those of an address at which it expects to be.
    Arrive(String),
    Request(Box<Request>),
    /// The body of the request before it.
    Body(requests::Body),
    /// The test waits for the page to send this.
    Awaited(Box<Request>),
    Mock(Mock),
    /// The mock before it lets the request through.
    PassThrough,
    /// The page's mocks are taken away.
    Unmock,
    /// Those inside the test's process begin to work, or stop.
    StartMocks,
    EndMocks,
}

pub struct Setting {
    pub field: Label,
    pub how: How,
    pub presses_enter: bool,
}

impl From<Option<Judgement>> for Action {
    fn from(judgement: Option<Judgement>) -> Self {
        judgement.map_or(Self::Nothing, |it| if it.is_read() { Self::Read } else { Self::Judged(it) })
    }
}

impl Action {
    pub fn of<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Self {
        let call = step.call;
        match step.kind {
            _ if APIS.shapes_requests.has(call.name) && requests::asks_for_an_action(heap, call) => {
                Self::Judged(Judgement::unproved("gives a request a method or an action", call.name))
            }
            Api::Browser | Api::Cypress => browser::action(heap, step),
            // The matcher that follows says what is expected.
            Api::Assertion if call.name == "expect" => Self::Nothing,
            Api::Assertion => expected(heap, step),
            Api::Http => requests::action(heap, step),

            Api::Exchange if matches!(call.name, "send" | "withJson" | "withBody" | "withGraphQLQuery") => {
                Self::Body(requests::Body::of(heap, call.values()))
            }
            Api::Route => match call.name {
                "continue" | "continue_" | "fallback" | "fetch" | "connectToServer" => Self::PassThrough,
                "reply" if call.argument(0).closure().is_some() || call.values().is_empty() => {
                    Self::PassThrough
                }
                _ => Self::Nothing,
            },
            Api::Mock => match call.name {
                ENTER | "start" | "enable" => Self::StartMocks,
                EXIT | "pass_through" | "add_passthru" | "stop" | "disable" | "cleanAll" | "restore"
                | "reset" | "reset!" | "disable!" => Self::EndMocks,
                _ => mocks::in_process(heap, call).map_or(Self::Nothing, Self::Mock),
            },
            Api::Store => stores::judge(heap, step).into(),
            Api::Shell => shell::judge(heap, call).into(),
            // A client of unknown make is often a browser's.
            Api::Unknown if acts_on_element(call.name) => browser::action(heap, step),
            Api::Unknown | Api::Lost => libraries::action(heap, step),
            _ => Self::Nothing,
        }
    }

    pub fn set(field: Label, how: How) -> Self {
        Self::Set(Box::new(Setting { field, how, presses_enter: false }))
    }

    pub fn is_an_act(&self) -> bool {
        matches!(self, Self::Click(_) | Self::Submit(_) | Self::Visit(_) | Self::Set(_) | Self::Drag(_))
    }
}

fn acts_on_element(name: &str) -> bool {
    METHODS.browser.click.has(name)
        || matches!(name, "fill" | "send_keys" | "setInputFiles" | "set_input_files")
}

/// Nothing for a check that something is absent.
pub fn expected<'a>(heap: &Heap<'a>, step: &Step<'a>) -> Action {
    let is_negative = |name: &str| {
        name == "not"
            || name.starts_with("not_")
            || name.starts_with("not.")
            || name.contains("no_")
            || name.contains("Hidden")
    };
    let is_an_address = |name: &str| {
        name.ends_with("URL")
            || name.ends_with("url")
            || name.ends_with("current_path")
            || name == "location"
            || name.ends_with("itle")
    };
    let (mut found, mut is_address) = (String::new(), false);
    for link in step.call.chain().take(4) {
        if is_negative(link.name)
            || matches!(link.argument(0), Value::Number(0.0))
            || link.argument(0).text().is_some_and(is_negative)
        {
            return Action::Nothing;
        }
        is_address |=
            is_an_address(link.name) || link.argument(0).foreign().is_some_and(|it| is_an_address(it.name));
        words::add(
            &mut found,
            if link.name.contains("ontain") || link.name.ends_with("Text") || link.name.ends_with("Value") {
                "contains"
            } else {
                ""
            },
        );
        for value in link.values().iter().flat_map(Value::alternatives) {
            words::add(&mut found, value.foreign().map_or("", |it| it.name).trim_end_matches("Text"));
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
    if is_address { Action::Arrive(found) } else { Action::Expect(found) }
}

//! What one step does, taken by itself.

use redress_core::words;

use super::label::Label;
use super::mocks::{self, Mock};
use super::requests::{self, Request};
use super::vocabulary::WORDS;
use super::{Judgement, browser, libraries};
use crate::trace::apis::Api;
use crate::trace::heap::Heap;
use crate::trace::value::{Step, Value};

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
            Api::Browser | Api::Cypress => browser::action(heap, step),
            Api::Assertion => Self::Expect(expected(heap, step)),
            Api::Http if call.name == "withMethod" => {
                Self::Judged(Judgement::unknown("sets a request's method"))
            }
            Api::Http => {
                requests::read(heap, step).map_or(Self::Nothing, |request| Self::Request(Box::new(request)))
            }
            Api::Exchange if matches!(call.name, "send" | "withJson" | "withBody" | "withGraphQLQuery") => {
                Self::Body(requests::Body::of(heap, call.values()))
            }
            Api::Route => match call.name {
                "continue" | "continue_" | "fallback" | "fetch" | "connectToServer" => Self::PassThrough,
                "reply" if call.argument(0).closure().is_some() || call.values().is_empty() => {
                    Self::PassThrough
                }
                _ if call.values().iter().any(|answer| answers_write(heap, *answer)) => Self::AnswersWrite,
                _ => Self::Nothing,
            },
            Api::Mock
                if matches!(call.name, "cleanAll" | "restore" | "reset" | "resetHandlers" | "reset!") =>
            {
                Self::Unmock
            }
            Api::Mock => mocks::in_process(heap, call).map_or(Self::Nothing, Self::Mock),
            Api::Store => libraries::store(heap, step).map_or(Self::Nothing, Self::Judged),
            Api::Shell => libraries::shell(heap, call).map_or(Self::Nothing, Self::Judged),
            // A client of unknown make is often a browser's.
            Api::Unknown if acts_on_element(call.name) => browser::action(heap, step),
            Api::Unknown | Api::Lost => libraries::unknown(heap, step).map_or(Self::Nothing, Self::Judged),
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

/// Empty for a check that something is absent.
pub fn expected<'a>(heap: &Heap<'a>, step: &Step<'a>) -> String {
    let is_negative = |name: &str| {
        name == "not"
            || name.starts_with("not_")
            || name.starts_with("not.")
            || name.contains("no_")
            || name.contains("Hidden")
    };
    let mut found = String::new();
    for link in step.call.chain().take(4) {
        if is_negative(link.name)
            || matches!(link.argument(0), Value::Number(0.0))
            || link.argument(0).text().is_some_and(is_negative)
        {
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

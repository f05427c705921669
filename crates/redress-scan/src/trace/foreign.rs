//! Calls into code that is not the project's: each is a step, and its callbacks are run.

use super::Tracer;
use super::apis::{APIS, Api};
use super::heap::Shape;
use super::value::{Arguments, Foreign, Value};
use crate::syntax::BLOCK;

/// Whatever seems to have these methods is more than data, however it was reached.
const NEVER_INERT: [&str; 10] = [
    "post",
    "put",
    "click",
    "dblclick",
    "to_sql",
    "to_gbq",
    "read_sql",
    "click_button",
    "setInputFiles",
    "set_input_files",
];

/// pandas reads and writes these as it does files.
fn names_a_bucket(value: Value<'_>) -> bool {
    value
        .text()
        .is_some_and(|text| text.contains("://") && !text.starts_with("http") && !text.starts_with("file"))
}

impl<'a> Tracer<'a> {
    pub(super) fn call_foreign(&mut self, callee: &'a Foreign<'a>, arguments: Arguments<'a>) -> Value<'a> {
        let mut kind = callee.kind;
        let is_harmless = matches!(kind, Api::Inert | Api::Toolkit);
        if is_harmless && APIS.shapes_requests.has(callee.name) {
            let call = self.called(callee, kind, arguments);
            self.step(Api::Inert, call);
        }
        if is_harmless
            && callee.arguments.is_none()
            && let Some(result) = self.call_built_in(callee, arguments)
        {
            return result;
        } else if is_harmless && NEVER_INERT.contains(&callee.name) {
            kind = if callee.name.ends_with("_sql") { Api::Store } else { Api::Unknown };
        } else if is_harmless
            && matches!(
                (callee.owner(), callee.name),
                ("pluginmanager", "register" | "import_plugin")
                    | ("fixturenames", "append" | "insert" | "extend")
            )
        {
            self.lose("a hook adds a plugin or a fixture");
        } else if is_harmless && callee.root() == "pandas" && arguments.all().any(names_a_bucket) {
            kind = Api::Store;
        }
        let call = self.called(callee, kind, arguments);
        if matches!(kind, Api::Assertion | Api::Test)
            && let Some(result) = self.call_matcher(call, arguments)
        {
            return result;
        }
        if let Some(result) = self.call_runner(kind, call, arguments) {
            return result;
        }
        if !matches!(kind, Api::Inert | Api::Toolkit | Api::Test) {
            self.step(kind, call);
        }
        let given = match call.name {
            "route" | "intercept" | "routeWebSocket" => {
                Value::Foreign(self.keep(Foreign { kind: Api::Route, ..*call }))
            }
            "evaluate" | "evaluateAll" | "evaluateHandle" => {
                let receiver = callee.parent.map_or(Value::Data, Value::Foreign);
                let is_page =
                    callee.parent.is_none_or(|parent| parent.arguments.is_none() || parent.name == "newPage");
                let given = if is_page {
                    self.arguments(&[arguments.get(1)])
                } else {
                    self.arguments(&[receiver, arguments.get(1)])
                };
                if arguments.get(0).closure().is_some() {
                    self.perhaps(|tracer| tracer.call(arguments.get(0), given));
                }
                return Value::Data;
            }
            _ => Value::Foreign(call),
        };
        let mut results = Vec::new();
        for value in arguments.all() {
            self.find_callbacks(value, kind, APIS.runs_callbacks.has(call.name), &mut |tracer, callback| {
                results.push(tracer.call_back(callback, given))
            });
        }
        // What a wrapper such as `retry` or `waitFor` returns is what its callback did.
        let passed =
            results.into_iter().find(|result| self.is_live(*result)).filter(|_| kind != Api::Assertion);
        passed.unwrap_or(Value::Foreign(call))
    }

    /// The link for a call of `callee`.
    fn called(&mut self, callee: &'a Foreign<'a>, kind: Api, arguments: Arguments<'a>) -> &'a Foreign<'a> {
        let mut values = arguments.values;
        if !arguments.keywords.is_empty()
            || arguments.rest.is_some_and(|rest| !values.iter().any(|value| value.is(rest)))
        {
            let named: Vec<_> =
                arguments.keywords.iter().copied().filter(|(name, _)| *name != BLOCK).collect();
            let record = self.record(&named, arguments.rest);
            values = self.arguments(&[values, &[record]].concat()).values;
        }
        if kind == Api::Http {
            // Options may be changed and used again.
            let copies: Vec<Value<'a>> = values.iter().map(|value| self.copy(*value)).collect();
            values = self.arguments(&copies).values;
        }
        let mut result = APIS.result(kind, callee.name);
        // A harmless function may return what it was given.
        if result == Api::Inert
            && kind != Api::Shell
            && let Some(live) =
                arguments.all().find(|value| self.is_live(*value) || self.holds_a_client(*value))
        {
            result = live.foreign().map_or(Api::Unknown, |live| live.kind);
        }
        let parent = if callee.arguments.is_some() { Some(callee) } else { callee.parent };
        let name = match callee.name {
            _ if callee.arguments.is_some() => "",
            "default" => callee.owner(),
            name => name,
        };
        self.keep(Foreign { kind: result, parent, name, arguments: Some(values), alias: "", ..*callee })
    }

    fn copy(&mut self, value: Value<'a>) -> Value<'a> {
        let Some(record) = value.id().map(|id| &self.heap[id]).filter(|it| it.shape == Shape::Record) else {
            return value;
        };
        let (fields, fallback) = (record.fields().to_vec(), record.fallback);
        self.record(&fields, fallback)
    }

    /// Whether calls on it could reach a server.
    pub fn is_live(&self, value: Value<'a>) -> bool {
        let is_live = |value: &Value<'a>| match value {
            Value::Foreign(foreign) => matches!(
                foreign.kind,
                Api::Browser | Api::Cypress | Api::Http | Api::Store | Api::Unknown | Api::Lost
            ),
            Value::Object(id) => self.heap[*id].shape == Shape::Instance,
            _ => false,
        };
        let inside =
            value.id().filter(|id| self.heap[*id].shape == Shape::List).map(|id| &self.heap[id].items[..]);
        inside.unwrap_or(value.alternatives()).iter().any(is_live)
    }

    fn holds_a_client(&self, value: Value<'a>) -> bool {
        let is_client = |(_, field): &(&str, Value<'a>)| {
            field.foreign().is_some_and(|it| matches!(it.kind, Api::Browser | Api::Http | Api::Store))
                || self.heap.is(*field, Shape::Instance)
        };
        value.id().is_some_and(|id| {
            self.heap[id].shape == Shape::Record && self.heap[id].fields().iter().any(is_client)
        })
    }

    fn find_callbacks(
        &mut self,
        value: Value<'a>,
        kind: Api,
        runs_callbacks: bool,
        found: &mut dyn FnMut(&mut Self, Value<'a>),
    ) {
        match value {
            Value::Function(_) => found(self, value),
            Value::Object(id)
                if self.heap[id].shape == Shape::Instance && self.find_member(id, "__call__").is_some() =>
            {
                found(self, value)
            }
            Value::Either(all) => {
                all.iter().for_each(|one| self.find_callbacks(*one, kind, runs_callbacks, found))
            }
            // As in `pool.submit(requests.post, url)`.
            Value::Foreign(method)
                if kind != Api::Assertion
                    && method.arguments.is_none()
                    && method.kind != Api::Inert
                    && (matches!(method.name, "post" | "put" | "patch" | "delete" | "click")
                        && method.parent.is_some()
                        || runs_callbacks
                            && (matches!(method.kind, Api::Http | Api::Store | Api::Shell)
                                || method.is_imported())) =>
            {
                self.call(value, Arguments::any(self.outside(Api::Inert, "argument")));
            }
            Value::Object(id)
                if kind != Api::Assertion && matches!(self.heap[id].shape, Shape::Record | Shape::List) =>
            {
                for inner in self.values(id).into_iter().filter(|inner| inner.closure().is_some()) {
                    found(self, inner);
                }
            }
            _ => {}
        }
    }

    /// Calls a function as unseen code would: perhaps, and with arguments of that code's making.
    pub fn call_back(&mut self, callback: Value<'a>, given: Value<'a>) -> Value<'a> {
        let arguments = Arguments { rest: Some(given), ..self.arguments(&[given]) };
        self.perhaps(|tracer| tracer.call(callback, arguments))
    }
}

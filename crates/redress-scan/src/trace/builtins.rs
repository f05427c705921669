//! The parts of the standard libraries that values flow through.

use redress_core::paths::Language;

use super::Tracer;
use super::apis::{APIS, Api};
use super::heap::Shape;
use super::value::{Arguments, Closure, Foreign, Value};

impl<'a> Tracer<'a> {
    /// A method that the receiver has from its language. `None` if it is not one.
    pub(super) fn call_built_in_method(
        &mut self,
        receiver: Value<'a>,
        name: &'a str,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        let is_script = self.language() == Language::JavaScript;
        let shape = receiver.id().map(|id| self.heap[id].shape);
        match (receiver, name) {
            (Value::Foreign(Foreign { kind: Api::Cypress, .. }), _) => None,
            // A promise is taken for its value.
            (_, "then" | "catch" | "finally") if is_script => {
                let given = self.arguments(&[if name == "then" { receiver } else { Value::Data }]);
                let results: Vec<Value<'a>> =
                    arguments.all().map(|callback| self.perhaps(|it| it.call(callback, given))).collect();
                Some(results.first().copied().filter(|_| name == "then").unwrap_or(receiver))
            }
            (Value::Function(closure), "bind" | "call" | "apply") if is_script => {
                let this = if closure.function.borrows_this { closure.this } else { Some(arguments.get(0)) };
                let given = if name == "bind" { arguments.after_first().values } else { closure.given };
                let function = self.function(Closure { this, given, ..*closure });
                Some(self.call_indirectly(function, name, arguments))
            }
            (Value::Foreign(Foreign { arguments: None, parent: Some(_), .. }), "bind" | "call" | "apply")
                if is_script =>
            {
                Some(self.call_indirectly(receiver, name, arguments))
            }
            (Value::Function(_), "call") => Some(self.call(receiver, arguments)),
            (Value::Text(text), _) => self.call_text_method(text, name, arguments),
            (Value::Object(id), _) if shape == Some(Shape::List) => {
                Some(self.call_list_method(id, name, arguments))
            }
            (Value::Object(id), _) if shape == Some(Shape::Record) && !is_script => {
                self.call_record_method(id, name, arguments)
            }
            _ => None,
        }
    }

    fn call_indirectly(&mut self, function: Value<'a>, how: &str, arguments: Arguments<'a>) -> Value<'a> {
        match how {
            "bind" => function,
            "call" => self.call(function, arguments.after_first()),
            _ => {
                let items = self.items(arguments.get(1));
                self.call(function, Arguments { rest: Some(Value::Data), ..self.arguments(&items) })
            }
        }
    }

    /// A function of a harmless library that hands its arguments on. `None` if it is not one.
    pub(super) fn call_built_in(
        &mut self,
        callee: &'a Foreign<'a>,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        let (first, second) = (arguments.get(0), arguments.get(1));
        let is_global = callee.parent.is_none();
        Some(match (callee.owner(), callee.name) {
            ("", "require") | ("importlib", "import_module") if self.language() != Language::Ruby => {
                self.require(first)
            }
            ("module", "createRequire") => self.global(Language::JavaScript, "require"),
            ("Object", view @ ("keys" | "values" | "entries")) => self.view(first, view),
            ("Object", "assign") => {
                for other in arguments.after_first().values {
                    match first {
                        Value::Object(id) => self.merge(id, Value::Either(self.keep([*other]))),
                        _ => self
                            .heap
                            .fields_of(*other)
                            .into_iter()
                            .for_each(|(name, it)| self.set_member(first, name, it)),
                    }
                }
                first
            }
            ("Object", "create" | "fromEntries") if !first.is_absent() => {
                self.record(&[], Some(self.outside(Api::Unknown, callee.name)))
            }
            ("", "Promise") => {
                let results = self.object(Shape::List, None);
                self.call(first, self.arguments(&[Value::Sink(results), Value::Data]));
                self.any_item(Value::Object(results))
            }
            ("Promise", "race" | "any") | ("", "next") | ("random", "choice") => self.any_item(first),
            ("asyncio", "gather") => self.list(arguments.values.to_vec()),
            ("", "enumerate") => self.view(first, "entries"),
            ("", "zip") => {
                let row = arguments.values.iter().map(|column| self.any_item(*column)).collect();
                let row = self.list(row);
                self.shuffled(vec![row])
            }
            ("", "dict") | ("types", "SimpleNamespace") => {
                let record = self.record(arguments.keywords, arguments.rest);
                self.merge(record.id()?, first);
                record
            }
            ("", "getattr") => {
                let found = self.index(first, second);
                self.join(found, arguments.values.get(2).copied().unwrap_or(found))
            }
            ("", "setattr") => {
                self.set_index(first, second, arguments.get(2));
                Value::Data
            }
            ("object", "__getattribute__") => {
                self.own_member(first.id()?, second.literal()?).unwrap_or(Value::Unset)
            }
            ("", "isinstance") => self.is_instance(first, second).map_or(Value::Data, Value::Bool),
            ("", "type") => first.id().and_then(|id| self.lineage(id).next())?,
            ("functools", "partialmethod") => match first {
                Value::Function(closure) if arguments.keywords.is_empty() => {
                    self.function(Closure { given: arguments.after_first().values, ..*closure })
                }
                _ => self.lost("`partialmethod` makes it"),
            },
            ("functools", "partial") => match first {
                Value::Function(closure) if arguments.keywords.is_empty() => {
                    let given =
                        self.arguments(&[closure.given, arguments.after_first().values].concat()).values;
                    self.function(Closure { given, ..*closure })
                }
                _ => {
                    self.call(first, Arguments { rest: Some(Value::Data), ..arguments.after_first() });
                    Value::Data
                }
            },
            (_, "enter_context") => self.enter(first),
            ("", "RegExp") | ("re", "compile") => self.regex(first.text()?),
            (_, name) if is_global && APIS.collections.has(name) || name == "from" => {
                let items = if first.is_absent() { Vec::new() } else { self.items(first) };
                let list = self.shuffled(items);
                if second.closure().is_some() {
                    self.call_list_method(list.id()?, "map", arguments)
                } else {
                    list
                }
            }
            (owner, name) if APIS.joins.has(name) || APIS.joins.has(&[owner, ".", name].concat()) => {
                let mut parts = arguments.values.to_vec();
                if name == "URL" {
                    parts.reverse();
                }
                self.loosen(self.concatenate(&parts, "/"))
            }
            (_, name) if APIS.pass_through.has(name) && !first.is_absent() => self.loosen(first),
            _ => return None,
        })
    }
}

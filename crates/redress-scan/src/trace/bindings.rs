//! Names: looking them up, and assigning to them and to other targets.

use redress_core::paths::Language;

use super::apis::{APIS, Api};
use super::heap::{Id, Shape};
use super::value::{Arguments, Foreign, Text, Value};
use super::{Frame, Tracer};
use crate::syntax::{Binding, Expr, Node};

impl<'a> Tracer<'a> {
    fn scopes(&self, innermost: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(innermost), |scope| self.heap[*scope].parent)
    }

    /// A method does not see the members of its class as names. Ruby's constants are the exception.
    fn holder(&self, frame: &Frame<'a>, name: &str) -> Option<(Id, Value<'a>)> {
        let is_visible = |scope: &Id| match frame.source.language {
            _ if self.heap[*scope].shape != Shape::Class => true,
            Language::Ruby => name.starts_with(|c: char| c.is_uppercase() || c == '$'),
            _ => frame.function.is_none(),
        };
        self.scopes(frame.scope)
            .filter(is_visible)
            .find_map(|scope| Some((scope, self.heap[scope].get(name)?)))
    }

    pub(super) fn read_name(&mut self, frame: &mut Frame<'a>, name: &'a str, at: &'a Expr<'a>) -> Value<'a> {
        if let Some((_, value)) = self.holder(frame, name) {
            return self.follow(value);
        }
        match frame.source.language {
            Language::Ruby if name.starts_with(char::is_uppercase) => self.ruby_constant(frame, name),
            Language::Ruby if name.starts_with("$std") => Value::Data,
            Language::Ruby if name.starts_with(['$', '&']) => Value::Unset,
            Language::Ruby => {
                let this = frame.this.unwrap_or(Value::Unset);
                self.enter_site(frame, at, at);
                self.note_if_watched();
                self.call_method(this, name, Arguments::default())
            }
            language => self.module_name(frame, name).unwrap_or_else(|| self.global(language, name)),
        }
    }

    pub fn global(&mut self, language: Language, name: &'a str) -> Value<'a> {
        let arena = self.arena;
        let fresh = || &*arena.alloc(Foreign::named(APIS.global(language, name), name));
        let known = *self.globals.entry((language, name)).or_insert_with(fresh);
        let everywhere =
            ["globalThis", "global"].iter().filter_map(|holder| self.globals.get(&(language, holder)));
        let assigned =
            everywhere.filter(|_| known.kind == Api::Unknown).find_map(|holder| self.overlaid(holder, name));
        assigned.unwrap_or(Value::Foreign(known))
    }

    /// `value` is `None` for a missing argument or field.
    pub(super) fn bind(
        &mut self,
        frame: &mut Frame<'a>,
        binding: Binding,
        target: &'a Expr<'a>,
        value: Option<Value<'a>>,
    ) {
        let given = value.unwrap_or(Value::Nothing);
        match target.node {
            Node::Name(name) => self.bind_name(frame, binding, name, given),
            Node::Default([target, default]) => {
                let value = match value {
                    None => self.evaluate(frame, default),
                    Some(value) if value.is_absent() => {
                        let default = self.evaluate(frame, default);
                        self.join(value, default)
                    }
                    Some(value) => value,
                };
                self.bind(frame, binding, target, Some(value));
            }
            Node::Member(object, name) => {
                let object = self.evaluate(frame, object);
                self.enter_member(frame, target, object);
                self.set_member(object, name, given);
            }
            Node::Index([object, key]) => {
                let (object, key) = (self.evaluate(frame, object), self.evaluate(frame, key));
                self.set_index(object, key, given);
            }
            Node::List(targets) => {
                for (target, position) in targets.iter().zip(0..) {
                    match target.node {
                        Node::Spread(rest) => {
                            let items = self.items(given);
                            let items = self.shuffled(items);
                            self.bind(frame, binding, rest, Some(items));
                        }
                        _ => {
                            let item = self.index(given, Value::Number(f64::from(position)));
                            self.bind(frame, binding, target, Some(item));
                        }
                    }
                }
            }
            Node::Record(targets) => {
                for target in targets {
                    let (target, field) = match target.node {
                        Node::Keyword(name, target) => (target, self.member(given, name)),
                        Node::Entry([_, target]) => (target, self.index(given, Value::Data)),
                        Node::Spread(target) => (target, given),
                        _ => continue,
                    };
                    let field = Some(field).filter(|field| !matches!(field, Value::Nothing));
                    self.bind(frame, binding, target, field);
                }
            }
            // A field that a Python class only declares.
            Node::Keyword(name, _) if self.heap[frame.scope].shape == Shape::Class => {
                self.heap.set(frame.scope, name, Value::Unset);
            }
            _ => {}
        }
    }

    fn bind_name(&mut self, frame: &Frame<'a>, binding: Binding, name: &'a str, value: Value<'a>) {
        let enclosing = |shapes: &[Shape]| {
            self.scopes(frame.scope).find(|scope| shapes.contains(&self.heap[*scope].shape))
        };
        let scope = match binding {
            Binding::Constant | Binding::Innermost => None,
            Binding::Local => enclosing(&[Shape::Frame, Shape::Class]),
            Binding::Existing => {
                self.holder(frame, name).map(|(scope, _)| scope).or_else(|| match frame.source.language {
                    Language::Ruby => None,
                    _ => self.scopes(frame.scope).last(),
                })
            }
            Binding::Global if name.starts_with('$') => self.scopes(frame.scope).last(),
            Binding::Global => enclosing(&[Shape::Class]),
            Binding::Method => frame
                .this
                .and_then(Value::id)
                .filter(|id| self.heap[*id].shape == Shape::Class)
                .or(enclosing(&[Shape::Class])),
        };
        let scope = scope.unwrap_or(frame.scope);
        if binding == Binding::Constant {
            let value = self.named(value, name);
            self.heap.set(scope, name, value);
        } else {
            self.store(scope, name, value);
        }
    }

    /// Replaces a field or variable, or adds to what it may be if this code may not run.
    pub fn store(&mut self, holder: Id, name: &'a str, value: Value<'a>) {
        let value = self.named(value, name);
        let old = self.heap[holder].get(name).filter(|_| self.branch > self.heap[holder].born);
        let value = match old {
            Some(old) => {
                let old = self.follow(old);
                self.join(old, value)
            }
            None => value,
        };
        self.heap.set(holder, name, self.loosen(value));
    }

    /// The value, remembering the first name that it was given. A selector may say nothing, and its name much.
    pub fn named(&mut self, value: Value<'a>, name: &'a str) -> Value<'a> {
        match value {
            Value::Text(text) if text.name.is_empty() => Value::Text(self.keep(Text { name, ..*text })),
            Value::Foreign(foreign)
                if foreign.alias.is_empty() && foreign.arguments.is_some() && foreign.kind != Api::Test =>
            {
                Value::Foreign(self.keep(Foreign { alias: name, ..*foreign }))
            }
            // Selenium's `(By.ID, "save")`.
            Value::Object(id) if self.heap[id].shape == Shape::List && self.heap[id].name.is_empty() => {
                self.heap.change(id).name = name;
                if let [Value::Foreign(_), selector @ Value::Text(_)] = self.heap[id].items[..] {
                    self.heap.change(id).items[1] = self.named(selector, name);
                }
                value
            }
            other => other,
        }
    }
}

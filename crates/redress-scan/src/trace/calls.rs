//! Calls into the project's own functions and methods.

use redress_core::paths::Language;

use super::apis::Api;
use super::heap::Shape;
use super::value::{Arguments, CallSite, Closure, Foreign, Value};
use super::{ENTER, EXIT, Frame, Tracer};
use crate::syntax::source::Place;
use crate::syntax::{BLOCK, Binding, Expr, Node, Span};

const MAX_CALL_DEPTH: usize = 64;
/// A general helper, such as one that retries, is often inside itself a few times without recursing.
const MAX_REENTRIES: usize = 3;

impl<'a> Tracer<'a> {
    /// Notes where a member is read, if that may run a getter.
    pub(super) fn enter_member(&mut self, frame: &Frame<'a>, member: &'a Expr<'a>, object: Value<'a>) {
        if matches!(object, Value::Object(_) | Value::Either(_)) {
            self.enter_site(frame, member, member);
        }
    }

    pub(super) fn enter_site(&mut self, frame: &Frame<'a>, call: &'a Expr<'a>, callee: &'a Expr<'a>) {
        let name = callee.name();
        let (start, receiver) = match callee.node {
            Node::Member(object, _) => {
                (callee.span.end.saturating_sub(name.len() as u32).max(call.span.start), object.name())
            }
            _ => (call.span.start, ""),
        };
        let place = Place { source: frame.source, span: Span { start, end: call.span.end } };
        self.site =
            self.keep(CallSite { place, start: call.span.start, name, receiver, caller: frame.caller });
    }

    pub(super) fn evaluate_call(
        &mut self,
        frame: &mut Frame<'a>,
        call: &'a Expr<'a>,
        callee: &'a Expr<'a>,
        arguments: &'a [Expr<'a>],
    ) -> Value<'a> {
        let (receiver, method) = match callee.node {
            Node::Member(object, name) if !matches!(object.node, Node::Super) => {
                (self.evaluate(frame, object), Some(name))
            }
            Node::Member(_, "__getattribute__") => {
                let name = self.evaluate_arguments(frame, arguments).get(0).literal().unwrap_or_default();
                return frame.this.and_then(|this| self.own_member(this.id()?, name)).unwrap_or(Value::Unset);
            }
            Node::Super => {
                let (function, own) =
                    frame.function.map_or(("", Arguments::default()), |(it, own)| (it.name, own));
                let given = if arguments.is_empty() && frame.source.language == Language::Ruby {
                    own
                } else {
                    self.evaluate_arguments(frame, arguments)
                };
                self.enter_site(frame, call, callee);
                let inherited = self.inherited(frame, function);
                return self.call(inherited, given);
            }
            _ => (self.evaluate(frame, callee), None),
        };
        let arguments = self.evaluate_arguments(frame, arguments);
        self.enter_site(frame, call, callee);
        self.note_if_watched();
        match (method, receiver, call.node) {
            (Some(name), ..) => self.call_method(receiver, name, arguments),
            (None, Value::Function(constructor), Node::New(..)) => {
                let methods =
                    self.prototype(constructor).map(|it| self.heap.fields_of(it)).unwrap_or_default();
                let this = self.record(&methods, None);
                let made = self.call(self.bound(constructor, this), arguments);
                if made.is_absent() { this } else { made }
            }
            _ => self.call(receiver, arguments),
        }
    }

    pub(super) fn note_if_watched(&mut self) {
        let site = self.site;
        if self.watched.iter().any(|name| site.is_call_of(name)) {
            self.step(Api::Inert, self.keep(Foreign::named(Api::Inert, site.name)));
        }
    }

    pub(super) fn evaluate_arguments(
        &mut self,
        frame: &mut Frame<'a>,
        arguments: &'a [Expr<'a>],
    ) -> Arguments<'a> {
        let mut values = bumpalo::collections::Vec::with_capacity_in(arguments.len(), self.arena);
        let (mut keywords, mut rest) = (bumpalo::collections::Vec::new_in(self.arena), None);
        for argument in arguments {
            let value = self.evaluate(frame, argument);
            match argument.node {
                Node::Keyword(name, _) => keywords.push((name, value)),
                Node::Spread(_) if self.heap.is(value, Shape::List) => {
                    let list = value.id().map(|id| &self.heap[id]);
                    values.extend(list.iter().flat_map(|list| &list.items));
                    if list.is_some_and(|list| list.is_shuffled) {
                        rest = Some(self.any_item(value));
                    }
                }
                Node::Spread(_) => {
                    rest = Some(self.any_item(value));
                    values.extend(rest);
                }
                Node::SpreadKeywords(_) => {
                    for one in value.alternatives().iter().filter(|one| !one.is_absent()) {
                        let fields = self.heap.fields_of(*one).into_iter();
                        keywords.extend(fields.map(|(name, it)| (name, self.loosen(it))));
                        rest = rest.or(one.id().map_or(Some(*one), |id| self.heap[id].fallback));
                    }
                }
                _ => values.push(value),
            }
        }
        Arguments { values: values.into_bump_slice(), keywords: keywords.into_bump_slice(), rest }
    }

    pub fn call_method(&mut self, receiver: Value<'a>, name: &'a str, arguments: Arguments<'a>) -> Value<'a> {
        let site = self.site;
        if let Value::Either(all) = receiver {
            return self.for_each(all, |tracer, one| tracer.call_method(one, name, arguments));
        }
        let own = receiver.id().filter(|id| self.find_member(*id, name).is_some());
        let is_hidden = own.is_some_and(|id| {
            self.heap[id].shape == Shape::Record && self.language() != Language::JavaScript
        });
        if (own.is_none() || is_hidden)
            && let Some(result) = self.call_built_in_method(receiver, name, arguments)
        {
            return result;
        }
        if self.language() == Language::Ruby {
            return self.send(receiver, name, arguments);
        }
        let method = match self.member(receiver, name) {
            absent if absent.is_absent() => {
                self.outside(if matches!(receiver, Value::Nothing) { Api::Inert } else { Api::Unknown }, name)
            }
            Value::Data if matches!(receiver, Value::Function(_)) && !name.starts_with("mock") => {
                self.outside(Api::Unknown, name)
            }
            Value::Data => self.outside(Api::Inert, name),
            method => method,
        };
        self.site = site;
        let result = self.call(method, arguments);
        // A library's page object returns itself from these.
        let is_inherited = own.is_none() && self.heap.is(receiver, Shape::Instance);
        if is_inherited && (name == "open" || name.starts_with("wait_for") && name.ends_with("to_load")) {
            receiver
        } else {
            result
        }
    }

    pub fn call(&mut self, callee: Value<'a>, arguments: Arguments<'a>) -> Value<'a> {
        let site = self.site;
        let result = match callee {
            Value::Function(closure) => self.call_closure(closure, arguments),
            Value::Foreign(foreign) => self.call_foreign(foreign, arguments),
            Value::Either(all) => self.for_each(all, |tracer, one| tracer.call(one, arguments)),
            Value::Object(id) if self.heap[id].shape == Shape::Class => self.instantiate(id, arguments),
            Value::Object(id) if self.find_member(id, "__call__").is_some() => {
                // An object may be its own `__call__`.
                self.fuel = self.fuel.saturating_sub(1);
                if self.fuel == 0 { Value::Data } else { self.call_method(callee, "__call__", arguments) }
            }
            Value::Module(module) => {
                let default = self.module_member(module, "default");
                if matches!(default, Value::Module(_)) { Value::Data } else { self.call(default, arguments) }
            }
            Value::Sink(id) => {
                self.unsettle(arguments.get(0));
                self.add_item(id, arguments.get(0));
                Value::Unset
            }
            Value::Nothing => Value::Unset,
            Value::Unset if site.name == BLOCK => Value::Unset,
            Value::Unset | Value::Object(_) => self.call_outside(Api::Unknown, site.name, arguments),
            _ => self.call_outside(Api::Inert, site.name, arguments),
        };
        self.site = site;
        result
    }

    fn call_closure(&mut self, closure: &'a Closure<'a>, mut arguments: Arguments<'a>) -> Value<'a> {
        let function = closure.function;
        let entries = self.stack.iter().filter(|other| std::ptr::eq(**other, function)).count();
        let is_new = |value: Value<'a>| !self.passed.iter().any(|other| other.is(value));
        let takes_code = || arguments.all().any(|value| value.closure().is_some() && is_new(value));
        if self.stack.len() >= MAX_CALL_DEPTH {
            self.lose(&format!("calls are nested more than {MAX_CALL_DEPTH} deep"));
            return Value::Data;
        } else if entries >= MAX_REENTRIES
            || entries > 0 && arguments.all().next().is_none() && closure.this.is_none()
        {
            if takes_code() {
                self.lose("a recursive call takes a function");
            }
            return Value::Unset;
        }
        if entries + 1 == MAX_REENTRIES {
            // This round stands for the deeper ones, which may be given anything.
            let loose: Vec<Value<'a>> = arguments.values.iter().map(|value| self.loosen(*value)).collect();
            arguments.values = self.arguments(&loose).values;
        }
        if !closure.given.is_empty() {
            arguments.values = self.arguments(&[closure.given, arguments.values].concat()).values;
        }
        let (scope, closures) = (self.object(Shape::Frame, Some(closure.scope)), self.closures);
        let mut frame = Frame {
            this: closure.this,
            home: closure.home,
            ..Frame::new(closure.source, scope, Some(self.site))
        };
        frame.function = Some((function, arguments));
        if closure.source.language == Language::Python && closure.home == Some(closure.scope) {
            frame.this = frame.this.or(arguments.values.first().copied());
        }
        self.stack.push(function);
        let passed = self.passed.len();
        self.passed.extend(arguments.all().filter(|value| entries > 0 && value.closure().is_some()));
        self.run_decorators(closure, arguments);
        self.bind_parameters(&mut frame, function.parameters, arguments);
        let is_mocked =
            closure.marks.iter().any(|mark| mark.foreign().is_some_and(|it| it.kind == Api::Mock));
        if is_mocked {
            self.mark_mocks(ENTER);
        }
        self.run(&mut frame, function.body);
        if is_mocked {
            self.mark_mocks(EXIT);
        }
        self.stack.pop();
        self.passed.truncate(passed);
        if self.closures == closures {
            self.heap.release(scope);
        }
        let returned = frame.returned.unwrap_or(Value::Unset);
        if frame.has_left { returned } else { self.loosen(returned) }
    }

    /// The project's own decorators may do something of their own. Each wraps a stand-in, so that the function is followed once.
    fn run_decorators(&mut self, closure: &'a Closure<'a>, arguments: Arguments<'a>) {
        let site = self.site;
        for unseen in closure
            .marks
            .iter()
            .filter_map(|mark| mark.foreign())
            .filter(|it| it.is_unseen() && !it.is_from_a_plugin())
        {
            self.lose(&format!("the code of the decorator `{}` was not found", unseen.name));
        }
        for decorator in closure.marks.iter().filter(|mark| mark.closure().is_some()) {
            let wrapper = self.call(*decorator, self.arguments(&[Value::Data, Value::Data, Value::Data]));
            if let Some(wrapper) = wrapper.closure() {
                self.call(self.function(Closure { this: closure.this, ..*wrapper }), arguments);
            }
        }
        self.site = site;
    }

    fn bind_parameters(
        &mut self,
        frame: &mut Frame<'a>,
        parameters: &'a [Expr<'a>],
        arguments: Arguments<'a>,
    ) {
        let is_ruby = frame.source.language == Language::Ruby;
        let mut values = arguments.values;
        let is_named = |name: &str| {
            parameters
                .iter()
                .any(|it| it.name() == name && (!is_ruby || matches!(it.node, Node::Keyword(..))))
        };
        let mut unclaimed: Vec<_> = arguments
            .keywords
            .iter()
            .copied()
            .filter(|(name, _)| *name != BLOCK && !is_named(name))
            .collect();
        if is_ruby {
            let is_block = frame.function.is_some_and(|(function, _)| function.borrows_this);
            if !is_block {
                self.heap.set(frame.scope, BLOCK, arguments.keyword(BLOCK).unwrap_or(Value::Unset));
            } else if let ([Value::Object(list)], [_, _, ..]) = (values, parameters)
                && self.heap[*list].shape == Shape::List
            {
                values = self.arguments(&self.heap[*list].items).values;
            }
            // Keywords that no parameter takes become a last hash.
            if !unclaimed.is_empty()
                && !parameters.iter().any(|it| matches!(it.node, Node::SpreadKeywords(_)))
            {
                let hash = self.record(&std::mem::take(&mut unclaimed), None);
                values = self.arguments(&[values, &[hash]].concat()).values;
            }
        }
        for parameter in parameters {
            let (target, value) = match parameter.node {
                Node::Spread(target) => {
                    let items = std::mem::take(&mut values).iter().copied().chain(arguments.rest).collect();
                    (
                        target,
                        Some(if arguments.rest.is_some() { self.shuffled(items) } else { self.list(items) }),
                    )
                }
                Node::SpreadKeywords(target) => (target, Some(self.record(&unclaimed, arguments.rest))),
                Node::Keyword(name, target) => (target, arguments.keyword(name).or(arguments.rest)),
                _ => {
                    let by_name = || arguments.keyword(parameter.name()).filter(|_| !is_ruby);
                    (parameter, values.split_off_first().copied().or_else(by_name).or(arguments.rest))
                }
            };
            self.bind(frame, Binding::Constant, target, value);
        }
    }
}

//! Expressions and control flow.

use redress_core::paths::Language;

use super::apis::Api;
use super::heap::Shape;
use super::value::{Arguments, Closure, Value};
use super::{ENTER, EXIT, Frame, Tracer};
use crate::syntax::{Binding, Expr, Function, Node};

impl<'a> Tracer<'a> {
    pub(super) fn evaluate(&mut self, frame: &mut Frame<'a>, expression: &'a Expr<'a>) -> Value<'a> {
        if self.fuel == 0 {
            return Value::Data;
        }
        self.fuel -= 1;
        match expression.node {
            Node::Nothing => Value::Nothing,
            Node::Bool(truth) => Value::Bool(truth),
            Node::Number(number) => Value::Number(number),
            Node::Text(text) => self.text(text),
            Node::Regex(text) => self.regex(text),
            Node::Template(parts) => {
                let parts: Vec<Value<'a>> = parts.iter().map(|part| self.evaluate(frame, part)).collect();
                self.concatenate(&parts, "")
            }
            Node::List(items) => {
                let items = self.evaluate_arguments(frame, items);
                let list = self.list(items.all().collect());
                list.id().into_iter().for_each(|id| self.heap.change(id).is_shuffled = items.rest.is_some());
                list
            }
            Node::Record(entries) => self.build_record(frame, entries),
            Node::Entry([key, value]) => {
                let pair = vec![self.evaluate(frame, key), self.evaluate(frame, value)];
                self.list(pair)
            }
            Node::Keyword(_, inner)
            | Node::Spread(inner)
            | Node::SpreadKeywords(inner)
            | Node::Await(inner) => self.evaluate(frame, inner),
            Node::Default([_, value]) => self.evaluate(frame, value),
            Node::Function(function) => self.close_over(frame, function),
            Node::Class(class) => self.define_class(frame, class),

            Node::Name(name) => self.read_name(frame, name, expression),
            Node::This | Node::Super => frame.this.unwrap_or_else(|| self.outside(Api::Unknown, "this")),
            Node::Member(&Expr { node: Node::Super, .. }, name) => self.inherited(frame, name),
            Node::Member(object, name) => {
                let object = self.evaluate(frame, object);
                self.enter_member(frame, expression, object);
                self.member(object, name)
            }
            Node::Index([object, key]) => {
                let (object, key) = (self.evaluate(frame, object), self.evaluate(frame, key));
                self.enter_member(frame, expression, object);
                self.index(object, key)
            }
            Node::Call(callee, arguments) | Node::New(callee, arguments) => {
                self.evaluate_call(frame, expression, callee, arguments)
            }
            Node::Enter(inner) => {
                let start = self.steps.len();
                let manager = self.evaluate(frame, inner);
                let is_a_mock = manager.foreign().is_some_and(|it| it.kind == Api::Mock);
                if is_a_mock {
                    self.mark_mocks(ENTER);
                }
                frame.mocks +=
                    usize::from(is_a_mock || self.steps[start..].iter().any(|it| it.kind == Api::Mock));
                self.enter(manager)
            }

            Node::Add([left, right]) => {
                let (left, right) = (self.evaluate(frame, left), self.evaluate(frame, right));
                self.add(left, right)
            }
            Node::Or([left, right]) => {
                let left = self.evaluate(frame, left);
                match left {
                    _ if self.certain(frame, left) == Some(true) => left,
                    Value::Nothing if !frame.is_looping => self.evaluate(frame, right),
                    _ => {
                        let right = self.maybe(frame, right);
                        self.join(left, right)
                    }
                }
            }
            Node::And([left, right]) => {
                let left = self.evaluate(frame, left);
                match self.certain(frame, left) {
                    Some(false) => left,
                    Some(true) => self.evaluate(frame, right),
                    None => self.maybe(frame, right),
                }
            }
            Node::Equal([left, right]) => equal(self.evaluate(frame, left), self.evaluate(frame, right)),
            Node::Not(inner) => {
                self.evaluate(frame, inner).truth().map_or(Value::Data, |truth| Value::Bool(!truth))
            }
            Node::Compute(parts) => {
                self.run(frame, parts);
                Value::Data
            }

            Node::Bind(binding, [target, value]) => {
                let value = self.evaluate(frame, value);
                self.bind(frame, binding, target, Some(value));
                value
            }
            Node::Import(import) => self.import(frame, import, expression),
            Node::ImportAll(specifier) => self.import_all(frame, specifier),
            Node::Export([public, local]) => self.export(frame, public, local),

            // A `with` statement is its items, and then its body.
            Node::Sequence(parts @ [Expr { node: Node::Sequence([first, ..]), .. }, _])
                if is_entered(first) =>
            {
                let outer = frame.mocks;
                let value = self.run(frame, parts);
                if std::mem::replace(&mut frame.mocks, outer) > outer {
                    self.mark_mocks(EXIT);
                }
                value
            }
            Node::Sequence(parts) => self.run(frame, parts),
            Node::Block(parts) => self.in_block(frame, |tracer, frame| tracer.run(frame, parts)),
            Node::If([test, then, otherwise]) => self.branch_on(frame, test, then, otherwise),
            Node::Maybe(inner) => self.maybe(frame, inner),
            Node::Loop([target, over, body]) => self.repeat(frame, target, over, body),
            Node::Return(inner) | Node::Yield(inner) => {
                let value = self.evaluate(frame, inner);
                frame.returned = self.any_of(frame.returned.into_iter().chain([value]));
                if matches!(expression.node, Node::Yield(_)) {
                    self.unsettle(value);
                }
                frame.has_left |= matches!(expression.node, Node::Return(_));
                // pytest sends its hooks a result.
                if frame.function.is_some_and(|(it, _)| it.name.starts_with("pytest_")) {
                    Value::Data
                } else {
                    Value::Unset
                }
            }
            Node::Throw(inner) => {
                self.evaluate(frame, inner);
                frame.has_left = true;
                Value::Unset
            }
        }
    }

    pub(super) fn run(&mut self, frame: &mut Frame<'a>, parts: &'a [Expr<'a>]) -> Value<'a> {
        let mut last = Value::Nothing;
        for part in parts {
            if frame.has_left {
                break;
            }
            last = self.evaluate(frame, part);
        }
        last
    }

    fn certain(&self, frame: &Frame<'a>, value: Value<'a>) -> Option<bool> {
        value.truth().filter(|_| !frame.is_looping)
    }

    fn maybe(&mut self, frame: &mut Frame<'a>, body: &'a Expr<'a>) -> Value<'a> {
        let value = self.perhaps(|tracer| tracer.evaluate(frame, body));
        frame.has_left = false;
        self.loosen(value)
    }

    fn in_block(
        &mut self,
        frame: &mut Frame<'a>,
        follow: impl FnOnce(&mut Self, &mut Frame<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let (outer, closures) = (frame.scope, self.closures);
        frame.scope = self.object(Shape::Block, Some(outer));
        let value = follow(self, frame);
        let scope = std::mem::replace(&mut frame.scope, outer);
        if self.closures == closures {
            self.heap.release(scope);
        }
        value
    }

    fn branch_on(
        &mut self,
        frame: &mut Frame<'a>,
        test: &'a Expr<'a>,
        then: &'a Expr<'a>,
        otherwise: &'a Expr<'a>,
    ) -> Value<'a> {
        let test = self.evaluate(frame, test);
        if let Some(truth) = self.certain(frame, test) {
            return self.evaluate(frame, if truth { then } else { otherwise });
        }
        let first = self.perhaps(|tracer| tracer.evaluate(frame, then));
        let first_left = std::mem::take(&mut frame.has_left);
        let second = self.perhaps(|tracer| tracer.evaluate(frame, otherwise));
        frame.has_left &= first_left;
        self.join(first, second)
    }

    /// Its value is the list of the body's values, as a comprehension's is.
    fn repeat(
        &mut self,
        frame: &mut Frame<'a>,
        target: &'a Expr<'a>,
        over: &'a Expr<'a>,
        body: &'a Expr<'a>,
    ) -> Value<'a> {
        let mut over = self.evaluate(frame, over);
        for name in
            ["Symbol.iterator", "Symbol.asyncIterator", "__iter__", "__aiter__", "__next__", "__anext__"]
        {
            if let Some(method) = over.id().and_then(|id| self.own_member(id, name)) {
                over = self.call(method, Arguments::default());
            }
        }
        let is_known =
            over.id().is_some_and(|id| !self.heap[id].is_shuffled && !self.heap[id].items.is_empty());
        let was_looping = frame.is_looping;
        frame.is_looping |= !is_known;
        let mut results = Vec::new();
        for item in self.items(over) {
            results.push(self.in_block(frame, |tracer, frame| {
                tracer.bind(frame, Binding::Constant, target, Some(item));
                if frame.source.language == Language::Python {
                    tracer.bind(frame, Binding::Local, target, Some(item));
                }
                tracer.maybe(frame, body)
            }));
        }
        frame.is_looping = was_looping;
        self.shuffled(results)
    }

    fn close_over(&mut self, frame: &mut Frame<'a>, function: &'a Function<'a>) -> Value<'a> {
        self.closures += 1;
        let marks = self.evaluate_arguments(frame, function.decorators).values;
        let in_class = Some(frame.scope).filter(|scope| self.heap[*scope].shape == Shape::Class);
        self.function(Closure {
            function,
            source: frame.source,
            scope: frame.scope,
            this: frame.this.filter(|_| function.borrows_this),
            home: in_class.or(frame.home),
            marks,
            given: &[],
        })
    }

    fn build_record(&mut self, frame: &mut Frame<'a>, entries: &'a [Expr<'a>]) -> Value<'a> {
        let id = self.object(Shape::Record, None);
        for entry in entries {
            match entry.node {
                Node::Keyword(name, value) => {
                    let value = self.evaluate(frame, value);
                    let value = self.named(value, name);
                    self.heap.set(id, name, value);
                }
                Node::Entry([key, value]) => {
                    let (key, value) = (self.evaluate(frame, key), self.evaluate(frame, value));
                    match key.literal() {
                        Some(name) => {
                            let value = self.named(value, name);
                            self.heap.set(id, name, value);
                        }
                        None => self.add_item(id, value),
                    }
                }
                _ => {
                    let other = self.evaluate(frame, entry);
                    self.merge(id, other);
                }
            }
        }
        Value::Object(id)
    }
}

fn is_entered(item: &Expr<'_>) -> bool {
    matches!(item.node, Node::Enter(_) | Node::Bind(_, [_, Expr { node: Node::Enter(_), .. }]))
}

fn equal<'a>(left: Value<'a>, right: Value<'a>) -> Value<'a> {
    match (left, right) {
        (Value::Text(a), Value::Text(b)) if a.is_exact && b.is_exact => Value::Bool(a.text == b.text),
        (Value::Bool(a), Value::Bool(b)) => Value::Bool(a == b),
        (Value::Text(text), Value::Nothing) if text.is_exact => Value::Bool(false),
        // Not `Nothing` with itself: JavaScript has two of them.
        _ => Value::Data,
    }
}

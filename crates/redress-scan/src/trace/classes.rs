//! Classes: defining them, making instances, and looking members up through their ancestors.

use redress_core::paths::Language;

use super::apis::Api;
use super::heap::{Id, Shape};
use super::value::{Arguments, Closure, Foreign, Value};
use super::{Frame, Tracer};
use crate::syntax::{Class, FIELDS, STATIC};

/// The field that holds the values of a class's decorators.
pub const MARKS: &str = "#marks";
const CONSTRUCTORS: [&str; 3] = ["constructor", "__init__", "initialize"];

impl<'a> Tracer<'a> {
    pub(super) fn define_class(&mut self, frame: &mut Frame<'a>, class: &'a Class<'a>) -> Value<'a> {
        self.closures += 1;
        let id = match frame.source.language {
            Language::Ruby => {
                class.name.split("::").fold(frame.scope, |owner, name| self.reopen(owner, name))
            }
            _ => self.object(Shape::Class, Some(frame.scope)),
        };
        self.heap.change(id).name = class.name;
        for base in self.evaluate_arguments(frame, class.bases).values {
            self.inherit(id, *base, false);
        }
        let marks = self.evaluate_arguments(frame, class.decorators).values;
        if !marks.is_empty() {
            let marks = self.list(marks.to_vec());
            self.heap.set(id, MARKS, marks);
        }
        if frame.source.language == Language::JavaScript {
            // Its static fields may name it before it is declared.
            let around = self.object(Shape::Block, Some(frame.scope));
            self.heap.set(around, class.name, Value::Object(id));
            self.heap.change(id).parent = Some(around);
        }
        let mut body = Frame { this: Some(Value::Object(id)), ..Frame::new(frame.source, id, frame.caller) };
        self.run(&mut body, class.body);
        Value::Object(id)
    }

    /// A Ruby class or module of the enclosing one, made if it is new.
    fn reopen(&mut self, scope: Id, name: &'a str) -> Id {
        let mut scopes = std::iter::successors(Some(scope), |scope| self.heap[*scope].parent);
        let owner = scopes.find(|scope| self.heap[*scope].shape == Shape::Class).unwrap_or(scope);
        self.heap[owner].get(name).and_then(Value::id).unwrap_or_else(|| {
            let class = self.object(Shape::Class, Some(owner));
            self.heap.set(owner, name, Value::Object(class));
            class
        })
    }

    /// Adds a base class and its ancestors. A Ruby mixin goes first.
    pub fn inherit(&mut self, class: Id, base: Value<'a>, goes_first: bool) {
        for base in base.alternatives().iter().filter(|base| base.id() != Some(class)) {
            let ancestors = base.id().map(|id| self.heap[id].items.clone()).unwrap_or_default();
            let added: Vec<Value<'a>> = [*base].into_iter().chain(ancestors).collect();
            let lineage = &mut self.heap.change(class).items;
            lineage.retain(|old| !added.iter().any(|new| new.is(*old)));
            let position = if goes_first { 0 } else { lineage.len() };
            lineage.splice(position..position, added);
        }
    }

    /// The class of an instance, or a class itself, and then its ancestors.
    pub fn lineage(&self, id: Id) -> impl Iterator<Item = Value<'a>> {
        let class = match self.heap[id].shape {
            Shape::Instance => self.heap[id].parent,
            shape => (shape == Shape::Class).then_some(id),
        };
        class.into_iter().flat_map(|class| {
            [Value::Object(class)].into_iter().chain(self.heap[class].items.iter().copied())
        })
    }

    pub fn find_member(&self, id: Id, name: &str) -> Option<Value<'a>> {
        let in_classes = |name: &str| self.lineage(id).find_map(|class| self.heap[class.id()?].get(name));
        match self.heap[id].shape {
            Shape::Class => in_classes(&[STATIC, name].concat()).or_else(|| in_classes(name)),
            _ => self.heap[id].get(name).or_else(|| in_classes(name)),
        }
    }

    /// The library class that it extends, if that does more than hold data.
    pub(super) fn foreign_base(&self, id: Id) -> Option<&'a Foreign<'a>> {
        self.lineage(id)
            .filter_map(Value::foreign)
            .find(|base| base.kind != Api::Inert && base.owner() != "abc")
    }

    pub fn bound(&self, closure: &'a Closure<'a>, this: Value<'a>) -> Value<'a> {
        let is_marked =
            |mark: &str| closure.function.decorators.iter().any(|decorator| decorator.name() == mark);
        if closure.function.borrows_this || closure.this.is_some() {
            return Value::Function(closure);
        } else if closure.source.language != Language::Python {
            return self.function(Closure { this: Some(this), ..*closure });
        }
        let receiver = match this.id().map(|id| &self.heap[id]) {
            _ if is_marked("staticmethod") || closure.home != Some(closure.scope) => None,
            Some(instance) if instance.shape == Shape::Instance && is_marked("classmethod") => {
                instance.parent.map(Value::Object)
            }
            Some(object) if object.shape == Shape::Instance || is_marked("classmethod") => Some(this),
            _ => None,
        };
        Value::Function(receiver.map_or(closure, |this| {
            let given = self.arguments(&[&[this], closure.given].concat()).values;
            self.keep(Closure { this: Some(this), given, ..*closure })
        }))
    }

    /// `super.name`.
    pub(super) fn inherited(&mut self, frame: &Frame<'a>, name: &'a str) -> Value<'a> {
        let this = frame.this.unwrap_or(Value::Unset);
        let lineage: Vec<Value<'a>> = this.id().map(|id| self.lineage(id).collect()).unwrap_or_default();
        let above =
            &lineage[lineage.iter().position(|class| class.id() == frame.home).map_or(0, |home| home + 1)..];
        let found = [name, &[STATIC, name].concat()]
            .iter()
            .find_map(|name| above.iter().find_map(|class| self.heap[class.id()?].get(name)));
        match (found, above.iter().find_map(|class| class.foreign())) {
            (Some(found), _) => self.attach(found, this),
            (None, Some(base)) if !CONSTRUCTORS.contains(&name) && !name.starts_with("__") => {
                self.foreign_member(base, name)
            }
            _ => Value::Data,
        }
    }

    pub fn instantiate(&mut self, class: Id, arguments: Arguments<'a>) -> Value<'a> {
        let id = self.object(Shape::Instance, Some(class));
        let this = Value::Object(id);
        let Some(constructor) = CONSTRUCTORS.iter().find_map(|name| self.find_member(id, name)) else {
            self.fill_fields(id, arguments);
            self.run_field_initialisers(id);
            return this;
        };
        // TypeScript sets parameter fields before the initialisers that use them, so the arguments go in first.
        let parameters = constructor.closure().filter(|it| it.source.language == Language::JavaScript);
        for (parameter, value) in
            parameters.map_or(&[][..], |it| it.function.parameters).iter().zip(arguments.values)
        {
            if self.find_member(id, parameter.name()).is_none() {
                self.store(id, parameter.name(), *value);
            }
        }
        self.run_field_initialisers(id);
        let constructor = self.attach(constructor, this);
        self.call(constructor, arguments);
        this
    }

    fn run_field_initialisers(&mut self, id: Id) {
        let own = |class: Value<'a>| self.heap[class.id()?].get(FIELDS)?.closure();
        let initialisers: Vec<&Closure<'a>> = self.lineage(id).filter_map(own).collect();
        for initialiser in initialisers.into_iter().rev() {
            self.call(self.bound(initialiser, Value::Object(id)), Arguments::default());
        }
    }

    /// As a dataclass or a model does.
    fn fill_fields(&mut self, id: Id, arguments: Arguments<'a>) {
        let classes: Vec<Id> = self.lineage(id).filter_map(Value::id).collect();
        let fields = classes.iter().rev().flat_map(|class| self.heap[*class].fields());
        let names: Vec<&str> = fields
            .filter(|(name, value)| value.closure().is_none() && *name != MARKS)
            .map(|(name, _)| *name)
            .collect();
        for (name, value) in
            names.into_iter().zip(arguments.values.iter().copied()).chain(arguments.keywords.iter().copied())
        {
            self.store(id, name, value);
        }
        if let Some(hook) = self.own_member(id, "__post_init__") {
            self.call(hook, Arguments::default());
        }
    }

    /// What Python's `with` and JavaScript's `using` bind.
    pub(super) fn enter(&mut self, manager: Value<'a>) -> Value<'a> {
        if let Value::Either(all) = manager {
            return self.for_each(all, Self::enter);
        }
        let mut entered = manager;
        for name in
            ["__enter__", "__aenter__", "__exit__", "__aexit__", "Symbol.dispose", "Symbol.asyncDispose"]
        {
            if let Some(method) = manager.id().and_then(|id| self.own_member(id, name)) {
                let result = self.call(method, Arguments::any(Value::Data));
                entered = if name.contains("enter") { result } else { entered };
            }
        }
        entered
    }

    /// `None` unless it is certain.
    pub(super) fn is_instance(&self, value: Value<'a>, class: Value<'a>) -> Option<bool> {
        let class = class.id().filter(|class| self.heap[*class].shape == Shape::Class)?;
        match value {
            Value::Object(id) if self.heap[id].shape == Shape::Instance => {
                Some(self.lineage(id).any(|it| it.id() == Some(class)))
            }
            Value::Foreign(foreign) if foreign.is_unseen() && !foreign.is_imported() => None,
            Value::Either(all) => {
                let first = self.is_instance(*all.first()?, Value::Object(class));
                first.filter(|_| all.iter().all(|one| self.is_instance(*one, Value::Object(class)) == first))
            }
            Value::Unset => None,
            _ => Some(false),
        }
    }
}

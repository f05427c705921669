//! Reading and setting members and indexes.

use redress_core::paths::Language;

use super::Tracer;
use super::apis::{APIS, Api};
use super::heap::{Id, Shape};
use super::value::{Arguments, Closure, Foreign, Value};

/// The name of a member whose real name is computed.
pub const COMPUTED: &str = "[]";

impl<'a> Tracer<'a> {
    pub fn member(&mut self, object: Value<'a>, name: &'a str) -> Value<'a> {
        match object {
            Value::Object(id) => self.object_member(id, name),
            Value::Foreign(foreign) => self.foreign_member(foreign, name),
            Value::Module(module) => self.module_member(module, name),
            Value::Either(all) => self.for_each(all, |tracer, one| tracer.member(one, name)),
            Value::Nothing => Value::Nothing,
            Value::Unset => self.unknown(name),
            Value::Function(closure) if name == "prototype" && self.prototype(closure).is_none() => {
                let prototype = self.record(&[], None);
                self.set_member(object, name, prototype);
                prototype
            }
            Value::Function(closure) => {
                let assigned = self.overlays.get(&std::ptr::from_ref(closure.function).cast());
                assigned.and_then(|id| self.heap[*id].get(name)).unwrap_or(Value::Data)
            }
            _ => Value::Data,
        }
    }

    pub(super) fn prototype(&self, constructor: &Closure<'a>) -> Option<Value<'a>> {
        self.heap[*self.overlays.get(&std::ptr::from_ref(constructor.function).cast())?].get("prototype")
    }

    /// Something whose origin was not found, and of which only the name is known.
    pub fn unknown(&self, name: &'a str) -> Value<'a> {
        self.outside(APIS.lookalikes.of(name.trim_start_matches(['_', '@'])).unwrap_or(Api::Unknown), name)
    }

    fn object_member(&mut self, id: Id, name: &'a str) -> Value<'a> {
        let (object, shape) = (Value::Object(id), self.heap[id].shape);
        let is_python = self.language() == Language::Python && shape == Shape::Instance;
        if is_python && let Some(hook) = self.inactive_hook(id, "__getattribute__") {
            return self.call(hook, self.arguments(&[self.text(name)]));
        }
        if let Some(value) = self.own_member(id, name) {
            return value;
        } else if is_python && let Some(hook) = self.inactive_hook(id, "__getattr__") {
            return self.call(hook, self.arguments(&[self.text(name)]));
        } else if let Some(fallback) = self.heap[id].fallback {
            return self.member(fallback, name);
        }
        match shape {
            Shape::Record if self.heap[id].items.is_empty() && self.language() == Language::JavaScript => {
                Value::Nothing
            }
            Shape::Record => self.any_of(self.heap[id].items.clone()).unwrap_or(Value::Unset),
            Shape::List => Value::Data,
            Shape::Instance if matches!(name, "__class__" | "constructor") => {
                self.heap[id].parent.map_or(object, Value::Object)
            }
            Shape::Class if name == "prototype" => object,
            _ if name.starts_with("__") => Value::Data,
            _ if self.language() == Language::Ruby && name.starts_with('@') => Value::Unset,
            _ => match self.foreign_base(id) {
                Some(base) => self.foreign_member(base, name),
                None if name == "start"
                    && let Some(run) = self.own_member(id, "run") =>
                {
                    run
                }
                None if self.has_a_plain_base(id) => self.outside(Api::Inert, name),
                None => self.unknown(name),
            },
        }
    }

    /// It extends a library's class of data, whose methods reach no server.
    fn has_a_plain_base(&self, id: Id) -> bool {
        let is_plain = |base: &Foreign<'_>| {
            matches!(base.name, "BaseModel" | "Schema" | "Enum" | "NamedTuple" | "dict" | "list" | "str")
        };
        self.heap[id].shape == Shape::Class && self.lineage(id).filter_map(Value::foreign).any(is_plain)
    }

    /// One of Python's attribute hooks, unless it is the one that is asking.
    fn inactive_hook(&mut self, id: Id, name: &'a str) -> Option<Value<'a>> {
        let is_asking = self.stack.last().is_some_and(|function| function.name == name);
        if is_asking { None } else { self.own_member(id, name) }
    }

    /// From the object or the project's classes, bound to the object, with a getter called.
    pub fn own_member(&mut self, id: Id, name: &'a str) -> Option<Value<'a>> {
        let found = self.find_member(id, name)?;
        let found = self.follow(found);
        Some(self.attach(found, Value::Object(id)))
    }

    pub(super) fn attach(&mut self, found: Value<'a>, this: Value<'a>) -> Value<'a> {
        match found {
            Value::Function(closure) if closure.function.is_getter => {
                let getter = self.bound(closure, this);
                let value = self.call(getter, Arguments::default());
                self.named(value, closure.function.name)
            }
            Value::Function(closure) => self.bound(closure, this),
            Value::Either(all) => self.for_each(all, |tracer, one| tracer.attach(one, this)),
            Value::Object(id)
                if self.heap[id].shape == Shape::Instance && self.find_member(id, "__get__").is_some() =>
            {
                self.call_method(found, "__get__", self.arguments(&[this, Value::Data]))
            }
            other => other,
        }
    }

    pub(super) fn foreign_member(&mut self, foreign: &'a Foreign<'a>, name: &'a str) -> Value<'a> {
        if let Some(value) = self.overlaid(foreign, name) {
            return value;
        } else if foreign.parent.is_none() && matches!(foreign.name, "globalThis" | "global") {
            return self.global(Language::JavaScript, name);
        }
        let kind = APIS.member(foreign.kind, name);
        Value::Foreign(self.keep(Foreign { parent: Some(foreign), ..Foreign::named(kind, name) }))
    }

    pub(super) fn overlaid(&self, foreign: &'a Foreign<'a>, name: &str) -> Option<Value<'a>> {
        self.heap[*self.overlays.get(&std::ptr::from_ref(foreign))?].get(name)
    }

    pub fn set_member(&mut self, object: Value<'a>, name: &'a str, value: Value<'a>) {
        let address = match object {
            Value::Object(id) => return self.set_field(id, name, value),
            Value::Module(module) => return self.store(self.modules[module].scope, name, value),
            Value::Either(all) => {
                return all
                    .iter()
                    .for_each(|one| self.perhaps(|tracer| tracer.set_member(*one, name, value)));
            }
            Value::Foreign(foreign) => {
                let is_record = foreign.kind == Api::Store
                    && foreign.chain().any(|link| link.arguments.is_some())
                    && value.closure().is_none();
                if foreign.kind == Api::Browser && matches!(name, "href" | "location")
                    || name == "src" && foreign.name == "Image"
                {
                    let go = Foreign {
                        arguments: Some(self.keep([value])),
                        ..Foreign::named(Api::Browser, "goto")
                    };
                    self.step(Api::Browser, self.keep(go));
                } else if foreign.kind == Api::Unknown && self.language() == Language::Ruby {
                    // In Ruby an assignment is a call, and a model may save at once.
                    self.lose("it assigns to something that may be stored");
                } else if is_record && !name.starts_with("auto")
                    || foreign.kind == Api::Http && matches!(name, "data" | "params" | "get_method")
                    || name.to_lowercase().contains("method")
                        && foreign.chain().any(|link| link.kind == Api::Http)
                {
                    self.lose("it sets a field of something that may be sent or stored");
                }
                // An event handler, such as `socket.onopen`.
                if name.starts_with("on") && value.closure().is_some() {
                    self.call_back(value, object);
                }
                std::ptr::from_ref(foreign)
            }
            Value::Function(closure) => std::ptr::from_ref(closure.function).cast(),
            _ => return,
        };
        let overlay =
            self.overlays.get(&address).copied().unwrap_or_else(|| self.object(Shape::Record, None));
        self.overlays.insert(address, overlay);
        self.store(overlay, name, value);
    }

    fn set_field(&mut self, id: Id, name: &'a str, value: Value<'a>) {
        if self.heap[id].shape == Shape::Instance {
            let setter = self.keep_text(&[name.trim_start_matches('@'), "="].concat());
            let is_inside = self.stack.last().is_some_and(|function| function.name == setter);
            if !is_inside && let Some(setter) = self.own_member(id, setter) {
                self.call(setter, self.arguments(&[value]));
            }
            let class = self.heap[id].parent.and_then(|class| self.find_member(class, name));
            if let Some(descriptor) =
                class.and_then(Value::id).filter(|it| self.find_member(*it, "__set__").is_some())
            {
                self.call_method(
                    Value::Object(descriptor),
                    "__set__",
                    self.arguments(&[Value::Object(id), value]),
                );
                return;
            }
        }
        self.store(id, name, value);
    }

    pub fn index(&mut self, object: Value<'a>, key: Value<'a>) -> Value<'a> {
        match (object, key) {
            (Value::Either(all), _) => self.for_each(all, |tracer, one| tracer.index(one, key)),
            (_, Value::Either(all)) => self.for_each(all, |tracer, one| tracer.index(object, one)),
            (Value::Object(id), _) if self.heap[id].shape == Shape::List => {
                let list = &self.heap[id];
                match key {
                    Value::Number(position) if !list.is_shuffled && position < list.items.len() as f64 => {
                        list.items[position as usize]
                    }
                    _ => self.any_item(object),
                }
            }
            (Value::Object(id), _) if self.find_member(id, "__getitem__").is_some() => {
                self.call_method(object, "__getitem__", self.arguments(&[key]))
            }
            _ if let Some(name) = key.literal() => self.member(object, name),
            (Value::Object(id), _) if self.heap[id].shape == Shape::Record => {
                let values = self.values(id);
                let any = self.any_of(values).unwrap_or(Value::Data);
                self.loosen(any)
            }
            (Value::Object(_) | Value::Module(_), _) => {
                self.outside(Api::Lost, "a member whose name is computed")
            }
            (Value::Foreign(foreign), _) => self.foreign_member(foreign, COMPUTED),
            _ => Value::Data,
        }
    }

    pub(super) fn set_index(&mut self, object: Value<'a>, key: Value<'a>, value: Value<'a>) {
        match (object, key.literal()) {
            (Value::Object(id), _) if self.find_member(id, "__setitem__").is_some() => {
                self.call_method(object, "__setitem__", self.arguments(&[key, value]));
            }
            (Value::Object(id), name) if name.is_none() || self.heap[id].shape == Shape::List => {
                self.add_item(id, value)
            }
            (_, Some(name)) => self.set_member(object, name, value),
            (Value::Foreign(_), None) => self.set_member(object, COMPUTED, value),
            _ => {}
        }
    }
}

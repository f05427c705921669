//! Lists, sets, maps and records, and their built-in methods.

use super::Tracer;
use super::apis::Api;
use super::heap::{Id, Shape};
use super::value::{Arguments, Value};

/// Longer lists are followed through one item that may be any of theirs.
const MAX_UNROLLED: usize = 100;

impl<'a> Tracer<'a> {
    /// A list whose order and length are not known.
    pub fn shuffled(&mut self, items: Vec<Value<'a>>) -> Value<'a> {
        let list = self.list(items);
        list.id().into_iter().for_each(|id| self.heap.change(id).is_shuffled = true);
        list
    }

    /// What a loop over the value gets. Never empty: another test may have filled a list that looks so.
    pub fn items(&mut self, value: Value<'a>) -> Vec<Value<'a>> {
        let mut items = match value {
            Value::Object(id) if self.heap[id].shape == Shape::List => self.heap[id].items.clone(),
            Value::Object(id) if self.heap[id].shape == Shape::Record => self.keys(id),
            Value::Either(all) => all.iter().flat_map(|one| self.items(*one)).collect(),
            Value::Foreign(_) | Value::Object(_) | Value::Function(_) => vec![value],
            _ => Vec::new(),
        };
        if items.len() > MAX_UNROLLED {
            items = self.any_of(items).into_iter().collect();
        }
        if items.is_empty() { vec![Value::Data] } else { items }
    }

    pub fn any_item(&mut self, value: Value<'a>) -> Value<'a> {
        let items = self.items(value);
        self.loosen(self.any_of(items).unwrap_or(Value::Data))
    }

    pub(super) fn add_item(&mut self, id: Id, item: Value<'a>) {
        let item = self.loosen(item);
        let list = self.heap.change(id);
        list.is_shuffled = true;
        if list.items.len() > 2 * MAX_UNROLLED {
            let items = std::mem::take(&mut list.items);
            self.heap.change(id).items = self.any_of(items).into_iter().collect();
        }
        if !self.heap[id].items.iter().any(|other| other.is(item)) {
            self.heap.change(id).items.push(item);
        }
    }

    fn keys(&self, id: Id) -> Vec<Value<'a>> {
        let record = &self.heap[id];
        let has_more = record.fallback.is_some() || !record.items.is_empty();
        record
            .fields()
            .iter()
            .map(|(name, _)| self.text(name))
            .chain(has_more.then_some(Value::Data))
            .collect()
    }

    pub(super) fn values(&self, id: Id) -> Vec<Value<'a>> {
        let record = &self.heap[id];
        let fields =
            record.fields().iter().map(|(_, value)| *value).filter(|value| !matches!(value, Value::Link(_)));
        fields
            .chain(record.items.iter().copied().filter(|_| record.shape != Shape::Class))
            .chain(record.fallback)
            .collect()
    }

    /// `keys`, `values` or `entries` of anything.
    pub(super) fn view(&mut self, value: Value<'a>, view: &str) -> Value<'a> {
        let Value::Object(id) = value else {
            return if matches!(value, Value::Module(_) | Value::Either(_)) {
                self.outside(Api::Unknown, "values")
            } else {
                value
            };
        };
        let items = match view {
            "keys" => self.keys(id),
            "values" => self.values(id),
            _ => {
                let keys = self.keys(id).into_iter().chain(std::iter::repeat(Value::Data));
                keys.zip(self.values(id)).map(|(key, value)| self.list(vec![key, value])).collect()
            }
        };
        self.list(items)
    }

    /// Copies the fields of `other`, as a spread does.
    pub fn merge(&mut self, id: Id, other: Value<'a>) {
        match other {
            Value::Object(other) => {
                let other = self.heap[other].clone();
                other.fields().iter().for_each(|(name, value)| self.heap.set(id, name, *value));
                other
                    .items
                    .iter()
                    .filter(|_| other.shape != Shape::Class)
                    .for_each(|item| self.add_item(id, *item));
                self.heap.change(id).fallback = other.fallback.or(self.heap[id].fallback);
            }
            Value::Either(all) => {
                for one in all {
                    let fields = one.id().map(|one| self.heap[one].fields().to_vec());
                    fields
                        .iter()
                        .flatten()
                        .for_each(|(name, value)| self.perhaps(|tracer| tracer.store(id, name, *value)));
                    if fields.is_none() {
                        self.merge(id, *one);
                    }
                }
            }
            Value::Foreign(_) | Value::Module(_) | Value::Data => {
                for (name, value) in self.heap[id].fields().to_vec() {
                    self.heap.set(id, name, self.loosen(value));
                }
                self.heap.change(id).fallback = Some(other);
            }
            _ => {}
        }
    }

    /// For a record that a fixture hands to its test, which may set any field before the fixture goes on.
    pub(super) fn unsettle(&mut self, value: Value<'a>) {
        let Some(id) = value.id().filter(|id| self.heap[*id].shape == Shape::Record) else { return };
        let fallback = self.heap[id].fallback;
        self.merge(id, fallback.unwrap_or(Value::Data));
    }

    /// Calls each callback with each item, and returns the results.
    fn visit(&mut self, items: &[Value<'a>], name: &str, arguments: Arguments<'a>) -> Vec<Value<'a>> {
        let is_callable = |value: &Value<'a>| {
            let is_method = |one: &Value<'a>| {
                one.foreign().is_some_and(|it| it.arguments.is_none() && it.kind >= Api::Browser)
            };
            value.alternatives().iter().any(|one| one.closure().is_some() || is_method(one))
        };
        let mut results = Vec::new();
        for callback in arguments.all().filter(is_callable).collect::<Vec<_>>() {
            for item in items {
                let given = match name {
                    "reduce" | "inject" => self.arguments(&[self.loosen(arguments.get(1)), *item]),
                    _ => Arguments { rest: Some(Value::Data), ..self.arguments(&[*item]) },
                };
                results.push(self.perhaps(|tracer| tracer.call(callback, given)));
            }
        }
        results
    }

    pub(super) fn call_list_method(&mut self, id: Id, name: &'a str, arguments: Arguments<'a>) -> Value<'a> {
        let this = Value::Object(id);
        match name {
            "push" | "append" | "add" | "unshift" | "insert" | "set" | "splice" | "fill" | "setdefault" => {
                let skipped = usize::from(matches!(name, "set" | "insert" | "setdefault"));
                arguments.all().skip(skipped).for_each(|item| self.add_item(id, item));
                return if name == "setdefault" { arguments.get(1) } else { this };
            }
            "extend" | "update" => {
                self.items(arguments.get(0)).into_iter().for_each(|item| self.add_item(id, item));
                return this;
            }
            "join" => {
                let items = self.items(this);
                return self.loosen(self.concatenate(&items, arguments.get(0).literal().unwrap_or(" ")));
            }
            "entries" | "items" => return self.view(this, name),
            _ => {}
        }
        let mut items = self.items(this);
        let results = self.visit(&items, name, arguments);
        match name {
            "map" | "collect" | "filter_map" => self.shuffled(results),
            "flatMap" | "flat_map" | "flat" | "flatten" => {
                let nested = if results.is_empty() { items } else { results };
                let flat = nested
                    .into_iter()
                    .flat_map(|item| if item.text().is_some() { vec![item] } else { self.items(item) })
                    .collect();
                self.shuffled(flat)
            }
            "reduce" | "inject" | "each_with_object" => {
                self.loosen(self.any_of(results).unwrap_or(Value::Data))
            }
            "find" | "findLast" | "detect" | "at" | "pop" | "shift" | "get" | "fetch" | "first" | "last"
            | "sample" => {
                self.heap.change(id).is_shuffled |= matches!(name, "pop" | "shift");
                self.any_item(this)
            }
            "includes" | "include?" | "has" | "some" | "every" | "any?" | "all?" | "empty?" | "indexOf"
            | "findIndex" | "index" | "count" | "size" | "length" | "keys" | "delete" | "remove"
            | "clear" => Value::Data,
            _ => {
                self.heap.change(id).is_shuffled |= matches!(name, "sort" | "reverse");
                if name == "concat" {
                    arguments.all().for_each(|more| items.extend(self.items(more)));
                }
                self.shuffled(items)
            }
        }
    }

    /// Of a Python dictionary or a Ruby hash.
    pub(super) fn call_record_method(
        &mut self,
        id: Id,
        name: &'a str,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        let this = Value::Object(id);
        Some(match name {
            "get" | "fetch" | "pop" | "delete" | "dig" | "setdefault" => {
                let found = self.index(this, arguments.get(0));
                self.loosen(self.join(found, arguments.get(1)))
            }
            "keys" | "values" | "items" => self.view(this, name),
            "update"
            | "merge"
            | "merge!"
            | "copy"
            | "dup"
            | "to_h"
            | "to_json"
            | "freeze"
            | "with_indifferent_access" => {
                let into =
                    if matches!(name, "update" | "merge!") { id } else { self.object(Shape::Record, None) };
                let keywords = self.record(arguments.keywords, None);
                for other in [this].iter().chain(arguments.values).chain([&keywords]) {
                    // As one of several, so that a field that it replaces keeps its old value too.
                    self.merge(into, Value::Either(self.keep([*other])));
                }
                Value::Object(into)
            }
            _ if arguments.all().any(|value| value.closure().is_some()) => {
                let entries = self.view(this, if name == "each_value" { "values" } else { "entries" });
                self.call_list_method(entries.id()?, name, arguments)
            }
            _ if self.heap[id].get(name).is_some() || self.heap[id].fallback.is_some() => return None,
            _ => Value::Data,
        })
    }
}

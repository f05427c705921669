//! Fixtures, as Playwright, Vitest and pytest have them: naming one runs it, and those that it names.

use std::rc::Rc;

use redress_core::paths::Language;
use rustc_hash::FxHashMap;

use super::{Entry, Runnable, depth_if_around};
use crate::syntax::source::Place;
use crate::syntax::{Expr, Node};
use crate::trace::Tracer;
use crate::trace::apis::{APIS, Api};
use crate::trace::heap::{Life, Shape};
use crate::trace::value::{Closure, Foreign, Step, Value};

#[derive(Clone, Copy)]
pub struct Fixture<'a> {
    pub name: &'a str,
    /// A function, or a plain value.
    pub value: Value<'a>,
    pub is_automatic: bool,
    /// pytest's `request.param`.
    pub parameter: Value<'a>,
}

/// A `test` with the overrides that apply, by their addresses.
type Context = (usize, Vec<usize>);

#[derive(Default)]
pub struct Fixtures<'a> {
    /// Those of the current test. A later one overrides an earlier one of its name.
    pub all: Rc<[Fixture<'a>]>,
    /// Those that the current test has set up.
    ready: Vec<(usize, Value<'a>)>,
    /// The instance of a pytest class.
    pub instance: Option<Value<'a>>,
    /// The current test's position among the contexts.
    context: usize,
    contexts: Vec<(Context, Rc<[Fixture<'a>]>)>,
    /// What a JavaScript fixture does is the same for every test of one context.
    followed: FxHashMap<(usize, usize), (Value<'a>, Option<Step<'a>>)>,
}

impl<'a> Tracer<'a> {
    /// Makes these the test's fixtures, and runs the automatic ones.
    pub(super) fn use_fixtures(&mut self, all: Rc<[Fixture<'a>]>) {
        self.registry.fixtures.ready.clear();
        self.registry.fixtures.all = Rc::clone(&all);
        for fixture in all.iter().filter(|fixture| fixture.is_automatic) {
            self.fixture(fixture.name, None);
        }
    }

    pub(super) fn prepare_fixtures(&mut self, test: &'a Runnable<'a>) {
        let Some(api) = test.api else { return };
        self.heap.renew_fixtures();
        self.note_unseen_fixtures(api);
        let overrides =
            self.registry.entries.iter().enumerate().filter_map(|(position, entry)| match entry {
                Entry::Use(group, fixtures) => {
                    depth_if_around(*group, test.group).map(|_| (position, *fixtures))
                }
                _ => None,
            });
        let (positions, overrides): (Vec<usize>, Vec<Value<'a>>) = overrides.unzip();
        let extended =
            api.chain().find(|link| link.arguments.is_some() && matches!(link.name, "extend" | "mergeTests"));
        let context = (extended.map_or(0, |link| std::ptr::from_ref(link).addr()), positions);
        let known = self.registry.fixtures.contexts.iter().position(|(other, _)| *other == context);
        self.registry.fixtures.context = known.unwrap_or_else(|| {
            let mut all = Vec::new();
            self.gather_fixtures(extended, &mut all);
            overrides.into_iter().for_each(|record| self.add_fixtures(record, &mut all));
            self.registry.fixtures.contexts.push((context, all.into()));
            self.registry.fixtures.contexts.len() - 1
        });
        self.use_fixtures(Rc::clone(&self.registry.fixtures.contexts[self.registry.fixtures.context].1));
    }

    /// A `test` from a library that is not known may come with automatic fixtures.
    fn note_unseen_fixtures(&mut self, api: &'a Foreign<'a>) {
        for link in api.chain() {
            let merged = link.values().iter().filter(|_| link.name == "mergeTests");
            merged.filter_map(|other| other.foreign()).for_each(|other| self.note_unseen_fixtures(other));
            if link.parent.is_none() && link.is_unseen() && !link.is_from_a_plugin() {
                self.lose(&format!(
                    "the fixtures of its `test` cannot be read, as they come from `{}`",
                    link.name
                ));
            }
        }
    }

    fn gather_fixtures(&mut self, api: Option<&'a Foreign<'a>>, all: &mut Vec<Fixture<'a>>) {
        let links: Vec<&Foreign<'a>> = api.iter().flat_map(|api| api.chain()).collect();
        for link in links.into_iter().rev() {
            for value in link.values().iter().flat_map(Value::alternatives) {
                match link.name {
                    "mergeTests" => self.gather_fixtures(value.foreign(), all),
                    "extend" => self.add_fixtures(*value, all),
                    _ => {}
                }
            }
        }
    }

    fn add_fixtures(&mut self, record: Value<'a>, all: &mut Vec<Fixture<'a>>) {
        let unseen = record.id().map_or(Some(record), |id| self.heap[id].fallback).and_then(Value::foreign);
        if let Some(unseen) = unseen.filter(|it| it.is_unseen()) {
            all.push(Fixture {
                name: "",
                value: Value::Foreign(unseen),
                is_automatic: true,
                parameter: Value::Data,
            });
        }
        for (name, value) in self.heap.fields_of(record) {
            let pair = value.id().map(|id| &self.heap[id].items[..]);
            let (value, options) = match pair {
                Some([value, options]) if self.heap.is(*options, Shape::Record) => (*value, Some(*options)),
                _ => (value, None),
            };
            let automatic = options.and_then(|options| self.heap.field(options, "auto"));
            let is_automatic = automatic.is_some_and(|it| it.truth() != Some(false));
            all.push(Fixture { name, value, is_automatic, parameter: Value::Data });
        }
    }

    /// Sets a fixture up, once for each test. `asker` is the fixture that names it.
    pub(super) fn fixture(&mut self, name: &'a str, asker: Option<usize>) -> Value<'a> {
        let all = Rc::clone(&self.registry.fixtures.all);
        let end = asker.filter(|asker| all[*asker].name == name).unwrap_or(all.len());
        let Some(index) = all[..end].iter().rposition(|fixture| fixture.name == name) else {
            return self.provided_fixture(name);
        };
        if let Some((_, value)) = self.registry.fixtures.ready.iter().rfind(|(ready, _)| *ready == index) {
            return *value;
        }
        let Value::Function(closure) = all[index].value else {
            // An unseen function, or all the fixtures of an unseen object.
            let is_code = all[index].value.foreign().is_some_and(|it| it.is_unseen());
            return if is_code {
                self.call(all[index].value, self.arguments(&[]))
            } else {
                self.loosen(all[index].value)
            };
        };
        self.registry.fixtures.ready.push((index, Value::Unset));
        let site = self.site;
        let value = match closure.source.language {
            Language::Python => self.call_with_fixtures(closure, Some(index)),
            _ => self.run_script_fixture(closure, index),
        };
        self.site = site;
        let value = self.named(value, name);
        self.registry.fixtures.ready.push((index, value));
        value
    }

    /// One that the project does not define.
    fn provided_fixture(&mut self, name: &'a str) -> Value<'a> {
        match APIS.fixtures.of(name) {
            Some(kind) => self.outside(kind, name),
            None if name.ends_with("_url") => self.outside(Api::Inert, name),
            None => self.call_outside(Api::Unknown, name, self.arguments(&[])),
        }
    }

    fn run_script_fixture(&mut self, closure: &'a Closure<'a>, index: usize) -> Value<'a> {
        let named = self.named_fixtures(closure, Some(index));
        let key = (self.registry.fixtures.context, index);
        if let Some((value, step)) = self.registry.fixtures.followed.get(&key) {
            self.steps.extend(step);
            return *value;
        }
        let outer = std::mem::replace(&mut self.heap.life, Life::Fixture);
        let (start, used) = (self.steps.len(), self.object(Shape::List, None));
        let named = self.record(&named, None);
        self.start_at(Place { source: closure.source, span: closure.function.span }, "");
        self.call(
            Value::Function(closure),
            self.arguments(&[named, Value::Sink(used), self.outside(Api::Inert, "testInfo")]),
        );
        let value = self.any_item(Value::Object(used));
        self.heap.life = outer;

        // A test that ran out of fuel has not seen all of it.
        if self.fuel > 0 {
            let all = self.keep(&*self.arena.alloc_slice_copy(&self.steps[start..]));
            let summary = all.first().map(|first| Step { shared: Some(all), ..*first });
            self.steps.splice(start.., summary);
            self.registry.fixtures.followed.insert(key, (value, summary));
        }
        value
    }

    /// The fixtures that a function's first parameter takes apart.
    pub(super) fn named_fixtures(
        &mut self,
        closure: &'a Closure<'a>,
        asker: Option<usize>,
    ) -> Vec<(&'a str, Value<'a>)> {
        let Some(Expr { node: Node::Record(fields), .. }) = closure.function.parameters.first() else {
            return Vec::new();
        };
        fields
            .iter()
            .map(Expr::name)
            .filter(|name| !name.is_empty())
            .map(|name| (name, self.fixture(name, asker)))
            .collect()
    }
}

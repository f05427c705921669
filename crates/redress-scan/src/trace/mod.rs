//! Follows code without running it, and lists the calls that leave the project, in order.
//!
//! It is an interpreter over partly known values. It takes both sides of a branch unless the condition is certain,
//! enters every function that it can find, and runs any callback that is handed to code that it cannot see.

pub mod apis;
mod bindings;
mod builtins;
mod calls;
pub mod classes;
mod collections;
mod evaluate;
mod foreign;
pub mod heap;
pub mod members;
pub mod modules;
mod ruby;
pub mod suites;
mod texts;
pub mod value;

use bumpalo::Bump;
use heap::{Heap, Id, Shape};
use modules::Modules;
use redress_core::paths::Language;
use rustc_hash::FxHashMap;
use value::{Arguments, CallSite, Closure, Foreign, Step, Text, Value};

use crate::project::imports::Imports;
use crate::project::tree::Tree;
use crate::syntax::Function;
use crate::syntax::source::{Place, Source};
use apis::Api;
use suites::Registry;

/// How many expressions one test or module may take to follow.
pub const FUEL: u32 = 400_000;
/// The names of the steps at which a library's mock begins to work, and stops.
pub const ENTER: &str = "__enter__";
pub const EXIT: &str = "__exit__";
/// A value that may be more things than this is unknown.
const MAX_ALTERNATIVES: usize = 32;

pub struct Tracer<'a> {
    pub arena: &'a Bump,
    pub tree: &'a Tree,
    pub imports: Imports<'a>,
    pub heap: Heap<'a>,
    pub modules: Modules<'a>,
    pub registry: Registry<'a>,
    pub steps: Vec<Step<'a>>,
    pub fuel: u32,
    /// Functions that are to be steps themselves, though their code is followed too.
    pub watched: &'a [String],
    /// The call that is being made.
    pub site: &'a CallSite<'a>,
    stack: Vec<&'a Function<'a>>,
    /// The functions that recursive calls on the stack were given.
    passed: Vec<Value<'a>>,
    globals: FxHashMap<(Language, &'a str), &'a Foreign<'a>>,
    /// What the project has assigned to members of foreign values, by their addresses.
    overlays: FxHashMap<*const Foreign<'a>, Id>,
    branches: u64,
    /// How many functions and classes have been made, each of which keeps its scopes alive.
    closures: u64,
    /// The number of the innermost branch that may not be taken.
    branch: u64,
}

/// One function or module being followed.
pub struct Frame<'a> {
    pub source: &'a Source<'a>,
    pub scope: Id,
    pub this: Option<Value<'a>>,
    home: Option<Id>,
    /// The call that entered it.
    caller: Option<&'a CallSite<'a>>,
    function: Option<(&'a Function<'a>, Arguments<'a>)>,
    returned: Option<Value<'a>>,
    /// It has certainly returned or thrown.
    has_left: bool,
    /// How many mocks its `with` statements have entered.
    mocks: usize,
    /// A later round may see other values, so no condition is certain.
    is_looping: bool,
}

impl<'a> Frame<'a> {
    fn new(source: &'a Source<'a>, scope: Id, caller: Option<&'a CallSite<'a>>) -> Self {
        let (this, home, function, returned) = Default::default();
        Self {
            source,
            scope,
            this,
            home,
            caller,
            function,
            returned,
            mocks: 0,
            has_left: false,
            is_looping: false,
        }
    }
}

impl<'a> Tracer<'a> {
    pub fn new(arena: &'a Bump, tree: &'a Tree, watched: &'a [String]) -> Self {
        let start = Source::read(arena, &tree.root, "");
        let (heap, modules, registry, steps, stack, globals, overlays) = Default::default();
        let site =
            arena.alloc(CallSite { place: start.start(), start: 0, name: "", receiver: "", caller: None });
        let imports = Imports::new(tree);
        Self {
            arena,
            tree,
            imports,
            heap,
            modules,
            registry,
            steps,
            fuel: FUEL,
            watched,
            site,
            stack,
            globals,
            overlays,
            branches: 0,
            closures: 0,
            passed: Vec::new(),
            branch: 0,
        }
    }

    /// Undoes what a test file did to the modules that it shares with others.
    pub fn forget_test_file(&mut self) {
        self.overlays.retain(|_, id| self.heap.is_shared(*id));
        self.heap.forget_test_file();
        self.modules.forget_test_file();
        self.registry.forget_test_file();
    }

    /// From here on, calls come from the runner itself, which starts the code at this place.
    pub fn start_at(&mut self, place: Place<'a>, name: &'a str) {
        self.site = self.keep(CallSite { place, start: place.span.start, name, receiver: "", caller: None });
    }

    pub fn language(&self) -> Language {
        self.site.place.source.language
    }

    pub fn keep<T>(&self, value: T) -> &'a T {
        self.arena.alloc(value)
    }

    pub fn keep_text(&self, text: &str) -> &'a str {
        self.arena.alloc_str(text)
    }

    pub fn function(&self, closure: Closure<'a>) -> Value<'a> {
        Value::Function(self.keep(closure))
    }

    pub fn arguments(&self, values: &[Value<'a>]) -> Arguments<'a> {
        Arguments { values: self.arena.alloc_slice_copy(values), ..Arguments::default() }
    }

    pub fn object(&mut self, shape: Shape, parent: Option<Id>) -> Id {
        self.heap.add(shape, parent, self.branches)
    }

    pub fn list(&mut self, items: Vec<Value<'a>>) -> Value<'a> {
        let id = self.object(Shape::List, None);
        self.heap.change(id).items = items;
        Value::Object(id)
    }

    pub fn record(&mut self, fields: &[(&'a str, Value<'a>)], fallback: Option<Value<'a>>) -> Value<'a> {
        let id = self.object(Shape::Record, None);
        let record = self.heap.change(id);
        fields.iter().for_each(|(name, value)| record.set(name, *value));
        record.fallback = fallback;
        Value::Object(id)
    }

    pub fn outside(&self, kind: Api, name: &'a str) -> Value<'a> {
        Value::Foreign(self.keep(Foreign::named(kind, name)))
    }

    /// Stands for the project's own code, which could not be found or read.
    pub fn lost(&self, why: &str) -> Value<'a> {
        self.outside(Api::Lost, self.keep_text(why))
    }

    pub fn call_outside(&mut self, kind: Api, name: &'a str, arguments: Arguments<'a>) -> Value<'a> {
        self.call(self.outside(kind, name), arguments)
    }

    /// Notes a call that leaves the project, at the current site.
    pub fn step(&mut self, kind: Api, call: &'a Foreign<'a>) {
        self.steps.push(Step {
            kind,
            call,
            site: self.site,
            is_certain: self.branch == 0,
            is_defining: false,
            shared: None,
        });
    }

    fn mark_mocks(&mut self, name: &'a str) {
        self.step(Api::Mock, self.keep(Foreign::named(Api::Mock, name)));
    }

    /// Notes that something could not be followed.
    pub fn lose(&mut self, why: &str) {
        self.step(Api::Lost, self.keep(Foreign::named(Api::Lost, self.keep_text(why))));
    }

    /// Follows code that may not run, so that its assignments add to what a name may be.
    pub fn perhaps<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        self.branches += 1;
        let outer = std::mem::replace(&mut self.branch, self.branches);
        let result = follow(self);
        self.branch = outer;
        result
    }

    /// The value, no longer certain enough to decide a condition.
    pub fn loosen(&self, value: Value<'a>) -> Value<'a> {
        match value {
            Value::Nothing => Value::Unset,
            Value::Bool(_) | Value::Number(_) => Value::Data,
            Value::Text(text) if text.is_exact => Value::Text(self.keep(Text { is_exact: false, ..*text })),
            other => other,
        }
    }

    pub fn join(&self, a: Value<'a>, b: Value<'a>) -> Value<'a> {
        self.any_of([a, b]).unwrap_or(a)
    }

    pub fn any_of(&self, values: impl IntoIterator<Item = Value<'a>>) -> Option<Value<'a>> {
        let mut values = values.into_iter();
        let first = values.next()?;
        let Some(second) = values.find(|other| !other.is(first)) else { return Some(first) };
        let (mut all, mut count) = ([Value::Unset; MAX_ALTERNATIVES], 0);
        for value in [first, second].into_iter().chain(values) {
            for one in value.alternatives().iter().filter(|one| !one.is_absent()).map(|one| self.loosen(*one))
            {
                if all[..count].iter().any(|other| other.is(one)) {
                    continue;
                } else if count == MAX_ALTERNATIVES {
                    return Some(self.outside(Api::Unknown, ""));
                }
                all[count] = one;
                count += 1;
            }
        }
        Some(if count > 1 { Value::Either(self.arena.alloc_slice_copy(&all[..count])) } else { all[0] })
    }

    /// Does the same to each thing that a value may be.
    pub fn for_each(
        &mut self,
        all: &[Value<'a>],
        mut follow: impl FnMut(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        self.fuel = self.fuel.saturating_sub(all.len() as u32);
        let all = if self.fuel == 0 { &[] } else { all };
        let results: Vec<Value<'a>> =
            all.iter().map(|one| self.perhaps(|tracer| follow(tracer, *one))).collect();
        self.any_of(results).unwrap_or(Value::Data)
    }
}

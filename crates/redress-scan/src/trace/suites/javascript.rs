//! `describe`, `test` and the hooks, as Playwright, Jest, Vitest, Mocha, Cypress and node:test have them.

use redress_core::code::declarers::{Declares, declares};
use redress_core::paths::Language;
use redress_core::pattern;

use super::{Entry, Runnable};
use crate::syntax::Node;
use crate::trace::Tracer;
use crate::trace::apis::Api;
use crate::trace::heap::Shape;
use crate::trace::value::{Arguments, Foreign, Value};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Declares(Declares),
    Use,
    Other,
}

/// Going by the names since the last `extend`, as in `test.describe.serial`.
fn role<'a>(call: &'a Foreign<'a>) -> Role {
    let links = call.chain().take_while(|link| !matches!(link.name, "extend" | "mergeTests"));
    let mut roles = links.filter_map(|link| match link.name {
        "use" | "scoped" | "override" => Some(Role::Use),
        "step" | "info" | "configure" | "on" => Some(Role::Other),
        name => declares(Language::JavaScript, name).filter(|it| *it != Declares::Test).map(Role::Declares),
    });
    roles.next().unwrap_or(Role::Declares(Declares::Test))
}

impl<'a> Tracer<'a> {
    pub(super) fn call_test_api(
        &mut self,
        call: &'a Foreign<'a>,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        let is_code = |value: &&Value<'a>| {
            let is_unseen = |one: &Value<'a>| one.foreign().is_some_and(|it| it.is_unseen());
            value.alternatives().iter().any(|one| one.closure().is_some() || is_unseen(one))
        };
        let (role, done, site) = (role(call), Some(Value::Foreign(call)), self.site);
        let function = arguments.values.iter().rfind(is_code).copied();
        match (call.name, role, function) {
            ("extend" | "mergeTests" | "each" | "for", ..) => return done,
            ("on", ..) if arguments.get(0).literal() == Some("task") => {
                self.registry.entries.push(Entry::Tasks(arguments.get(1)))
            }
            ("step", _, Some(function)) => return Some(self.call(function, self.arguments(&[Value::Data]))),
            (_, Role::Use, _) => {
                self.registry.entries.push(Entry::Use(self.registry.group, arguments.get(0)))
            }
            (_, Role::Other, _) | (_, _, None) => return None,
            // `test.skip(condition)`.
            (_, Role::Declares(Declares::Test), Some(function))
                if function.is(arguments.get(0)) && call.name != "test" && call.name != "it" =>
            {
                return done;
            }
            _ if self.registry.is_running => return None,
            // Where `test` may be one of several, only a test differs with it.
            _ if self
                .registry
                .last_declared
                .is_some_and(|it| std::ptr::eq(it.0, site) && function.is_some_and(|own| own.is(it.1))) => {}
            (_, Role::Declares(when @ (Declares::Before | Declares::After)), Some(function)) => {
                let hook = self.keep(self.runnable("", &[], function, Some(call)));
                self.registry.entries.push(if when == Declares::Before {
                    Entry::Before(hook)
                } else {
                    Entry::After(hook)
                });
            }
            (_, Role::Declares(what), Some(function)) => self.declare(call, arguments, function, what),
        }
        if matches!(role, Role::Declares(what) if what != Declares::Test) && call.owner() != "each" {
            self.registry.last_declared = function.map(|function| (site, function));
        }
        done
    }

    fn declare(
        &mut self,
        call: &'a Foreign<'a>,
        arguments: Arguments<'a>,
        function: Value<'a>,
        what: Declares,
    ) {
        let table = call.parent.filter(|parent| matches!(parent.name, "each" | "for"));
        let mut title = match arguments.get(0) {
            first if first.is(function) => "",
            first => self.keep_text(&self.spell(first)),
        };
        let placeholder = pattern!(r"%[a-zA-Z#$]|\$[\w.#]+");
        if table.is_some() {
            title = self.keep_text(&placeholder.replace_all(title, "‹›"));
        }
        let options = arguments.get(1);
        let given = self.texts(self.heap.field(options, "tag").or(self.heap.field(options, "tags")));
        let in_title = super::tags_in_title(title);
        let tags: Vec<&str> = given.iter().filter_map(|tag| tag.text()).chain(in_title).collect();
        let tags = &*self.arena.alloc_slice_copy(&tags);
        let rows = table.map(|table| self.items(table.argument(0)));
        for row in rows.map_or(vec![None], |rows| rows.into_iter().map(Some).collect()) {
            let row = row.map(|row| {
                match row.id().filter(|id| self.heap[*id].shape == Shape::List && call.owner() == "each") {
                    Some(cells) => self.arguments(&self.heap[cells].items).values,
                    None => self.arguments(&[row]).values,
                }
            });
            if what == Declares::Test {
                let test = self.keep(Runnable { row, ..self.runnable(title, tags, function, Some(call)) });
                self.registry.entries.push(Entry::Test(test));
                continue;
            }
            let this = self.outside(Api::Inert, "this");
            let body = function.closure().map_or(function, |closure| self.bound(closure, this));
            let given = Arguments {
                values: row.unwrap_or_default(),
                rest: Some(Value::Data),
                ..Arguments::default()
            };
            self.in_group(title, tags, None, |tracer| _ = tracer.call(body, given));
        }
    }

    pub(super) fn run_script_function(&mut self, runnable: &'a Runnable<'a>, this: Value<'a>) {
        for function in runnable.function.alternatives() {
            let Some(closure) = function.closure() else {
                self.call(*function, Arguments::default());
                continue;
            };
            let takes_fixtures = closure
                .function
                .parameters
                .first()
                .is_some_and(|first| matches!(first.node, Node::Record(_)));
            let context = self.outside(Api::Toolkit, "context");
            let values = match runnable.row {
                Some(row) => row,
                None if takes_fixtures => {
                    let named = self.named_fixtures(closure, None);
                    let named = self.record(&named, None);
                    self.arguments(&[named]).values
                }
                None => &[],
            };
            self.call(
                self.bound(closure, this),
                Arguments { values, rest: Some(context), ..Arguments::default() },
            );
        }
    }

    /// Registrations that go through `Cypress`, `jest` and `vi`.
    pub(super) fn call_toolkit(
        &mut self,
        call: &'a Foreign<'a>,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        match (call.owner(), call.name) {
            ("Commands", _) => self.add_commands(call.name, arguments),
            // With a factory or options, part of the real package may be kept.
            ("jest" | "vi", "mock") if arguments.values.len() == 1 => {
                self.registry
                    .entries
                    .push(Entry::Mocked(arguments.get(0).literal()?.trim_start_matches("node:")));
            }
            ("jest" | "vi", "unmock" | "dontMock" | "doUnmock" | "requireActual" | "importActual") => {
                let package = arguments.get(0).literal().map(|name| name.trim_start_matches("node:"));
                self.registry
                    .entries
                    .retain(|it| !matches!(it, Entry::Mocked(name) if package.is_none_or(|it| it == *name)));
                return call.name.ends_with("Actual").then(|| self.require(arguments.get(0)));
            }
            _ => return None,
        }
        Some(Value::Data)
    }
}

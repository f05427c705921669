//! Cypress: commands and tasks are found by name, and a chain passes its subject on.

use super::Entry;
use crate::trace::Tracer;
use crate::trace::apis::Api;
use crate::trace::value::{Arguments, Foreign, Value};

/// The link through which a chain carries a value of the project's.
const SUBJECT: &str = "wrap";

impl<'a> Tracer<'a> {
    pub(super) fn add_commands(&mut self, how: &str, arguments: Arguments<'a>) {
        let last = arguments.values.last().copied().unwrap_or(Value::Nothing);
        let takes_subject = arguments.all().any(|options| {
            self.heap.field(options, "prevSubject").is_some_and(|it| it.truth() != Some(false))
        });
        let commands = match (how, arguments.get(0).literal()) {
            ("addAll", _) => self.heap.fields_of(last),
            ("overwrite", Some(name)) => vec![(self.keep_text(&format!("{name}!")), last)],
            (_, name) => name.map(|name| (name, last)).into_iter().collect(),
        };
        self.registry.entries.extend(
            commands.into_iter().map(|(name, function)| Entry::Command(name, function, takes_subject)),
        );
    }

    fn command(&self, is_it: impl Fn(&str) -> bool) -> Option<(Value<'a>, bool)> {
        self.registry.entries.iter().rev().find_map(|entry| match entry {
            Entry::Command(name, function, takes_subject) if is_it(name) => Some((*function, *takes_subject)),
            _ => None,
        })
    }

    pub(super) fn call_cypress(
        &mut self,
        call: &'a Foreign<'a>,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        let chain = Value::Foreign(call);
        let before = call.parent.map_or(Value::Data, Value::Foreign);
        if let Some((function, takes_subject)) = self.command(|name| name == call.name) {
            let values = if takes_subject {
                self.arguments(&[&[before], arguments.values].concat()).values
            } else {
                arguments.values
            };
            let result = self.call(function, Arguments { values, ..arguments });
            return Some(if result.foreign().is_some_and(|it| it.kind == Api::Cypress) {
                result
            } else {
                chain
            });
        }
        let is_inside = self.site.chain().skip(1).any(|site| site.name == call.name);
        if let Some((wrapper, _)) =
            self.command(|name| name.strip_suffix('!') == Some(call.name)).filter(|_| !is_inside)
        {
            self.call(wrapper, Arguments::any(Value::Data));
        }
        let as_kind = |tracer: &mut Self, kind| tracer.step(kind, call);
        match call.name {
            "request" | "api" => as_kind(self, Api::Http),
            "exec" => as_kind(self, Api::Shell),
            "task" => {
                self.for_each(arguments.get(0).alternatives(), |tracer, name| {
                    tracer.run_task(name, arguments)
                });
            }
            "as" => {
                self.registry.aliases.push((arguments.get(0).literal()?, before));
                return None;
            }
            "get" => return self.aliased(arguments.get(0)),
            // Each request that it waits for is a step, with the spy in its alias's place.
            "wait" => {
                for spy in self
                    .texts(Some(arguments.get(0)))
                    .into_iter()
                    .filter_map(|alias| self.aliased(alias))
                    .collect::<Vec<_>>()
                {
                    let call = self.keep(Foreign { arguments: Some(self.keep([spy])), ..*call });
                    self.step(Api::Cypress, call);
                }
            }
            "then" | "each" | "within" | "should" | "and" | "spread"
                if arguments.all().any(|it| it.closure().is_some()) =>
            {
                let subject = self.subject(call.parent?);
                let subjects = if call.name == "each" { self.items(subject) } else { vec![subject] };
                let callback = arguments.all().find(|it| it.closure().is_some())?;
                let result = self.for_each(&subjects, |tracer, subject| tracer.call_back(callback, subject));
                return Some(match result.foreign() {
                    Some(next) if next.kind == Api::Cypress && call.name == "then" => result,
                    _ => before,
                });
            }
            _ => return None,
        }
        Some(chain)
    }

    fn aliased(&self, reference: Value<'a>) -> Option<Value<'a>> {
        let name = reference.literal()?.strip_prefix('@')?;
        self.registry.aliases.iter().rfind(|(alias, _)| *alias == name).map(|(_, value)| *value)
    }

    /// What a callback on this chain gets.
    fn subject(&mut self, chain: &'a Foreign<'a>) -> Value<'a> {
        match chain.chain().find(|link| {
            matches!(
                link.name,
                SUBJECT | "request" | "api" | "task" | "fixture" | "readFile" | "wait" | "get" | "contains"
            )
        }) {
            Some(link) if link.name == SUBJECT && std::ptr::eq(link, chain) => link.argument(0),
            Some(link)
                if link.name == "fixture"
                    && let Some(data) = self.fixture_file(link.argument(0)) =>
            {
                data
            }
            Some(link) if !matches!(link.name, SUBJECT | "get" | "contains") => self.outside(Api::Inert, ""),
            _ => Value::Foreign(self.keep(Foreign { kind: Api::Browser, ..*chain })),
        }
    }

    fn fixture_file(&mut self, name: Value<'a>) -> Option<Value<'a>> {
        let name = format!("cypress/fixtures/{}.json", name.literal()?.trim_end_matches(".json"));
        let path = self
            .tree
            .nearest(self.site.place.source.path, &[name])
            .filter(|path| !redress_core::paths::holds_credentials(path))?;
        let module = self.load(&path);
        Some(self.module_member(module, "default"))
    }

    fn run_task(&mut self, name: Value<'a>, arguments: Arguments<'a>) -> Value<'a> {
        let name = name.text().unwrap_or("task");
        let task = self.registry.entries.iter().rev().find_map(|entry| match entry {
            Entry::Tasks(tasks) => self.heap.field(*tasks, name),
            _ => None,
        });
        self.call(task.unwrap_or(self.outside(Api::Unknown, name)), arguments.after_first())
    }
}

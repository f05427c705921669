//! RSpec: a group is a class, `let` is a method, and helpers are loaded for the whole suite.

use redress_core::code::declarers::{Declares, declares};
use redress_core::paths::{Language, file_name, folder_of, folders_above, join};
use redress_core::pattern;
use redress_core::roles::RSPEC_FOLDER;

use super::Entry;
use crate::syntax::BLOCK;
use crate::syntax::source::Source;
use crate::trace::Tracer;
use crate::trace::apis::Api;
use crate::trace::heap::{Id, Life, Shape};
use crate::trace::value::{Arguments, Closure, Foreign, Value};

impl<'a> Tracer<'a> {
    pub(super) fn load_rspec_support(&mut self, source: &'a Source<'a>) {
        let has = |folder: &str, name: &str| self.tree.files.contains(&join(folder, name));
        let by_marker =
            folders_above(source.path).find(|folder| has(folder, ".rspec") || has(folder, "Gemfile"));
        let by_folder = folders_above(source.path).find(|it| file_name(it) == RSPEC_FOLDER).map(folder_of);
        let home = by_folder.or(by_marker).unwrap_or_default();
        if self.modules.ruby_program.is_none() || self.modules.ruby_home != home {
            self.modules.forget_ruby();
            self.heap.life = Life::Module;
            (self.modules.ruby_home, self.modules.ruby_program) =
                (home, Some(self.object(Shape::Class, None)));
            self.heap.life = Life::File;
        }
        let options = self.tree.text(&join(home, ".rspec")).unwrap_or_default();
        let required_file = pattern!(r"(?:--require|-r)[ =]+(\S+)");
        for required in required_file.captures_iter(&options) {
            self.import_module(source, self.keep_text(required[1].trim_start_matches("./")));
        }
        // Helpers are loaded by patterns that are worked out at run time, so each folder that one names is taken whole.
        let specs = join(home, RSPEC_FOLDER);
        let mut folders = vec![join(&specs, "support")];
        for helper in ["spec_helper.rb", "rails_helper.rb"].map(|name| join(&specs, name)) {
            let text = self.tree.text(&helper).unwrap_or_default();
            for line in text.lines().filter(|line| {
                line.contains("Dir") && line.contains('*') && !line.trim_start().starts_with('#')
            }) {
                let fixed = line.split('*').next().unwrap_or_default();
                let names = pattern!(r#"["'/](\w+)"#).captures_iter(fixed).map(|found| found[1].to_owned());
                let folder = names.collect::<Vec<_>>().join("/");
                folders.push(join(&specs, &folder));
                folders.extend((!folder.is_empty()).then(|| join(home, &folder)));
            }
        }
        for folder in folders {
            self.load_ruby_folder(&folder);
        }
        self.registry.entries.retain(|entry| !matches!(entry, Entry::Test(_)));
    }

    /// A call on `RSpec`, or on its settings.
    pub(super) fn call_rspec_module(
        &mut self,
        call: &'a Foreign<'a>,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        let program = self.modules.ruby_program?;
        if matches!(call.name, "include" | "extend" | "prepend") {
            self.inherit(program, arguments.get(0), false);
            self.tell_included(arguments.get(0), program);
            return Some(Value::Data);
        }
        let group = self.registry.group.and_then(|group| group.class?.id());
        self.call_rspec(group.unwrap_or(program), call.name, arguments)
    }

    pub fn call_rspec(&mut self, this: Id, name: &str, arguments: Arguments<'a>) -> Option<Value<'a>> {
        let (first, block) = (arguments.get(0), arguments.block());
        if self.heap[this].shape != Shape::Class {
            if let Some(matcher) = self.matcher(name) {
                return Some(self.run_block(matcher, Value::Object(this), arguments.values));
            } else if self.site.caller.is_some()
                && matches!(name, "match" | "failure_message" | "description")
                && block.closure().is_some()
            {
                return Some(self.call_back(block, self.outside(Api::Unknown, "actual")));
            }
            let subject = self
                .find_member(this, "subject")
                .filter(|_| matches!(name, "is_expected" | "should" | "should_not"));
            subject.map(|_| self.call_method(Value::Object(this), "subject", Arguments::default()));
            return None;
        }
        let title = match first.id() {
            Some(class) => self.heap[class].name,
            None if first.is_absent() => "",
            None => self.keep_text(&self.spell(first)),
        };
        let is_set = |(name, value): &&(&str, Value<'a>)| *name != BLOCK && value.truth() != Some(false);
        let symbols = arguments.after_first().values.iter().filter_map(|tag| tag.text());
        let tags: Vec<&str> = symbols
            .chain(arguments.keywords.iter().filter(is_set).map(|(name, _)| *name))
            .chain(super::tags_in_title(title))
            .collect();
        let tags = &*self.arena.alloc_slice_copy(&tags);
        let runnable = self.keep(self.runnable(title, tags, block, None));
        // Without a block, `test` may be a helper's name.
        let declared =
            declares(Language::Ruby, name).filter(|_| !name.ends_with("test") || !block.is_absent());
        match name {
            _ if declared == Some(Declares::Group) => {
                self.in_example_group(this, title, tags, |tracer, class| {
                    if first.text().is_none() {
                        tracer.heap.set(class, "described_class", first);
                    }
                    tracer.run_block(block, Value::Object(class), &[]);
                });
            }
            // Its own metadata may bring in a shared context.
            _ if declared == Some(Declares::Test) && !tags.is_empty() => {
                self.in_example_group(this, "", tags, |tracer, _| {
                    let test = tracer.keep(tracer.runnable(title, &[], block, None));
                    tracer.registry.entries.push(Entry::Test(test));
                });
            }
            _ if declared == Some(Declares::Test) => self.registry.entries.push(Entry::Test(runnable)),
            _ if declared == Some(Declares::Before) => self.registry.entries.push(Entry::Before(runnable)),
            _ if declared == Some(Declares::After) => self.registry.entries.push(Entry::After(runnable)),
            "let" | "given" | "subject" | "let!" | "given!" | "subject!" | "let_it_be" => {
                for name in
                    [first.literal(), name.starts_with("subject").then_some("subject")].into_iter().flatten()
                {
                    self.define_method(this, name, block);
                }
                self.registry
                    .entries
                    .extend((name.ends_with('!') || name == "let_it_be").then_some(Entry::Before(runnable)));
            }
            "shared_examples" | "shared_examples_for" | "shared_context" => {
                self.registry.entries.push(Entry::SharedExamples(title, block, tags))
            }
            "include_context" if Some(this) == self.modules.ruby_program && !tags.is_empty() => {
                let shared = self.shared(title).map_or(Value::Unset, Value::Function);
                self.registry.entries.push(Entry::SharedExamples("", shared, tags));
            }
            "include_examples" | "include_context" => self.include_shared(this, title, arguments),
            "it_behaves_like" | "it_should_behave_like" => {
                let heading = self.keep_text(&format!("behaves like {title}"));
                self.in_example_group(this, heading, &[], |tracer, class| {
                    tracer.include_shared(class, title, arguments)
                });
            }
            _ => return None,
        }
        Some(Value::Data)
    }

    fn in_example_group(
        &mut self,
        outer: Id,
        title: &'a str,
        tags: &'a [&'a str],
        declare: impl FnOnce(&mut Self, Id),
    ) {
        let class = self.object(Shape::Class, None);
        if Some(outer) != self.modules.ruby_program {
            self.inherit(class, Value::Object(outer), false);
        }
        self.in_group(title, tags, Some(Value::Object(class)), |tracer| {
            let is_wanted = |entry: &Entry<'a>| match entry {
                Entry::SharedExamples(_, shared, wanted) if wanted.iter().any(|tag| tags.contains(tag)) => {
                    Some(*shared)
                }
                _ => None,
            };
            for shared in tracer.registry.entries.iter().filter_map(is_wanted).collect::<Vec<_>>() {
                tracer.run_block(shared, Value::Object(class), &[]);
            }
            declare(tracer, class);
        });
    }

    fn shared(&self, name: &str) -> Option<&'a Closure<'a>> {
        self.registry.entries.iter().rev().find_map(|entry| match entry {
            Entry::SharedExamples(other, block, _) if *other == name => block.closure(),
            _ => None,
        })
    }

    fn include_shared(&mut self, class: Id, name: &'a str, arguments: Arguments<'a>) {
        match self.shared(name) {
            Some(shared) => {
                let this = Some(Value::Object(class));
                self.call(self.function(Closure { this, ..*shared }), arguments.after_first());
            }
            None => {
                let lost = self.lost(&format!("the shared examples `{name}` were not found"));
                let unseen = self.keep(self.runnable(name, &[], lost, None));
                self.registry.entries.extend([Entry::Before(unseen), Entry::Test(unseen)]);
            }
        }
        self.run_block(arguments.block(), Value::Object(class), &[]);
    }
}

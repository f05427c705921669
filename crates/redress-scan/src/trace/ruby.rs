//! Ruby's own ways: every member is a call, and methods and constants are found without imports.

use redress_core::paths::{self, Language, folder_of, join};
use redress_core::roles;

use super::apis::{APIS, Api};
use super::heap::{Id, Shape};
use super::value::{Arguments, Closure, Foreign, Value};
use super::{Frame, Tracer};

impl<'a> Tracer<'a> {
    pub(super) fn ruby_constant(&mut self, frame: &Frame<'a>, name: &'a str) -> Value<'a> {
        let inherited = frame.this.and_then(|this| self.find_member(this.id()?, name));
        if let Some(found) = inherited.or_else(|| self.in_ruby_program(name)) {
            return found;
        }
        let global = self.global(Language::Ruby, name);
        let is_unknown = global.foreign().is_some_and(|global| global.kind == Api::Unknown);
        is_unknown.then(|| self.autoload(name)).flatten().unwrap_or(global)
    }

    /// Among the top-level definitions, and the modules that the suite includes everywhere.
    fn in_ruby_program(&self, name: &str) -> Option<Value<'a>> {
        self.find_member(self.modules.ruby_program?, name)
    }

    /// Loads the file that is named after a constant, as Rails would. Models are left to the rules for unknown code.
    fn autoload(&mut self, name: &'a str) -> Option<Value<'a>> {
        let file = format!("{}.rb", redress_core::words::split(name).replace(' ', "_"));
        let is_helper = |path: &&str| {
            paths::file_name(path) == file && !path.split('/').any(|part| part == "app" || part == "vendor")
        };
        let path = self.tree.under(self.modules.ruby_home).find(is_helper)?;
        self.load(path);
        self.in_ruby_program(name)
    }

    pub(super) fn send(&mut self, receiver: Value<'a>, name: &'a str, arguments: Arguments<'a>) -> Value<'a> {
        let site = self.site;
        let block = arguments.block();
        let field: &'a str = self.keep_text(&["@", name].concat());
        if let Some(found) =
            receiver.id().and_then(|id| self.find_member(id, name).or_else(|| self.find_member(id, field)))
        {
            return self.invoke(found, receiver, arguments);
        }
        match (receiver, name) {
            (_, "send" | "public_send" | "__send__" | "try")
                if receiver.foreign().is_none_or(|it| it.kind != Api::Store) =>
            {
                return self.for_each(arguments.get(0).alternatives(), |tracer, name| match name.literal() {
                    Some(name) => tracer.call_method(receiver, name, arguments.after_first()),
                    None => tracer.call_outside(Api::Unknown, site.name, arguments),
                });
            }
            (_, "tap" | "then" | "yield_self") => {
                let result = self.call(block, self.arguments(&[receiver]));
                return if name == "tap" { receiver } else { result };
            }
            (_, "instance_eval" | "instance_exec" | "class_eval") => {
                return self.run_block(block, receiver, arguments.values);
            }
            (Value::Object(id), "new") if self.heap[id].shape == Shape::Class => {
                return self.instantiate(id, arguments);
            }
            (Value::Object(id), "class") => return self.lineage(id).next().unwrap_or(Value::Data),
            (Value::Foreign(foreign), _) => {
                if let Some(assigned) = self.overlaid(foreign, field) {
                    return assigned;
                }
                let method = self.foreign_member(foreign, name);
                return self.call(method, arguments);
            }
            (Value::Object(_), _) => {}
            (Value::Unset, _) => return self.call_outside(Api::Unknown, name, arguments),
            _ => return self.call_outside(Api::Inert, name, arguments),
        }
        if let Some(result) = receiver.id().and_then(|id| self.call_ruby_keyword(id, name, arguments)) {
            return result;
        } else if let Some(found) = self.in_ruby_program(name) {
            return self.invoke(found, receiver, arguments);
        }
        let is_library = |base: &&Foreign<'a>| matches!(base.kind, Api::Http | Api::Store | Api::Mock);
        let method = match receiver.id().and_then(|id| self.foreign_base(id)).filter(is_library) {
            Some(base) if APIS.global(Language::Ruby, name) != Api::Inert => self.foreign_member(base, name),
            // Rails has one of these for each route.
            _ if name.ends_with("_path") || name.ends_with("_url") => {
                let route = name.rsplit_once('_').map_or(name, |(route, _)| route);
                let record = if arguments.values.is_empty() { "" } else { "/‹›/‹›" };
                let query: String =
                    arguments.keywords.iter().map(|(key, _)| format!("?{key}=")).take(1).collect();
                return self.loosen(self.text(self.keep_text(&format!("{record}/{route}{query}"))));
            }
            _ => self.global(Language::Ruby, name),
        };
        self.call(method, arguments)
    }

    fn invoke(&mut self, found: Value<'a>, receiver: Value<'a>, arguments: Arguments<'a>) -> Value<'a> {
        match found {
            Value::Function(closure) if !closure.function.borrows_this => {
                self.call(self.bound(closure, receiver), arguments)
            }
            Value::Either(all) => self.for_each(all, |tracer, one| tracer.invoke(one, receiver, arguments)),
            // A section of a page object, which takes a block.
            Value::Object(id) if self.heap[id].shape == Shape::Instance => {
                self.call(arguments.block(), self.arguments(&[found]));
                found
            }
            value => value,
        }
    }

    /// Runs a block with another `self`.
    pub fn run_block(&mut self, block: Value<'a>, this: Value<'a>, values: &[Value<'a>]) -> Value<'a> {
        let block =
            block.closure().map_or(block, |block| self.function(Closure { this: Some(this), ..*block }));
        self.call(block, Arguments { rest: Some(Value::Data), ..self.arguments(values) })
    }

    /// A module may add hooks to whatever includes it.
    pub fn tell_included(&mut self, module: Value<'a>, class: Id) {
        if module.id().is_some_and(|id| self.find_member(id, "included").is_some()) {
            self.call_method(module, "included", self.arguments(&[Value::Object(class)]));
        }
    }

    /// Makes a block a method of a class.
    pub fn define_method(&mut self, class: Id, name: &'a str, block: Value<'a>) {
        if let Some(block) = block.closure() {
            let function =
                self.keep(crate::syntax::Function { name, borrows_this: false, ..*block.function });
            let method = self.keep(Closure { function, this: None, home: Some(class), ..*block });
            self.heap.set(class, name, Value::Function(method));
        }
    }

    /// The methods that act as keywords: loading, mixing in, and declaring members.
    fn call_ruby_keyword(&mut self, id: Id, name: &'a str, arguments: Arguments<'a>) -> Option<Value<'a>> {
        let (first, block) = (arguments.get(0), arguments.block());
        let is_class = self.heap[id].shape == Shape::Class;
        match name {
            "require" | "require_relative" => {
                let start = if name == "require_relative" { "./" } else { "" };
                for path in first.alternatives().iter().filter_map(|path| path.literal()) {
                    self.import_module(self.site.place.source, self.keep_text(&format!("{start}{path}")));
                }
            }
            "load" if first.text().is_some_and(|path| path.ends_with(".rb")) => {
                if !matches!(self.import_module(self.site.place.source, first.text()?), Value::Module(_)) {
                    self.lose("it loads a file that was not found");
                }
            }
            "require_all" | "require_rel" => {
                let start = if name == "require_rel" {
                    folder_of(self.site.place.source.path)
                } else {
                    self.modules.ruby_home
                };
                self.load_ruby_folder(&join(start, first.literal()?.split('*').next()?));
            }
            "lambda" | "proc" => return Some(block),
            "include" | "extend" | "prepend" if is_class => {
                for module in arguments.values {
                    self.inherit(id, *module, true);
                    self.tell_included(*module, id);
                }
            }
            "define_method" if is_class => self.define_method(id, first.literal()?, block),
            "attr_reader" | "attr_accessor" | "attr_writer" => {
                for name in arguments.values.iter().filter_map(|name| name.literal()) {
                    self.heap.set(id, self.keep_text(&["@", name].concat()), Value::Unset);
                }
            }
            // SitePrism's page objects.
            "element" | "elements" | "section" | "sections" | "iframe" if is_class => {
                let alias = first.literal()?;
                let part = match (arguments.get(1).id(), block.closure()) {
                    (None, None) => {
                        let arguments =
                            Some(self.arguments(&arguments.after_first().all().collect::<Vec<_>>()).values);
                        Value::Foreign(self.keep(Foreign {
                            arguments,
                            alias,
                            ..Foreign::named(Api::Browser, "find")
                        }))
                    }
                    (class, _) => {
                        let class = class.unwrap_or_else(|| self.object(Shape::Class, None));
                        self.run_block(block, Value::Object(class), &[]);
                        self.instantiate(class, Arguments::default())
                    }
                };
                self.heap.set(id, alias, part);
            }
            _ => return self.call_rspec(id, name, arguments),
        }
        Some(Value::Data)
    }

    pub fn load_ruby_folder(&mut self, folder: &str) {
        let is_helper = |path: &&str| path.ends_with(".rb") && !roles::rspec_files().is_match(path);
        for path in self.tree.under(folder).filter(is_helper) {
            self.load_support(Ok(path));
        }
    }
}

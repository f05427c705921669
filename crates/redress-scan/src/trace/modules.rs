//! Modules: each is followed once, and shared by all test files.

use redress_core::paths::{self, Language, folder_of, join};
use rustc_hash::{FxHashMap, FxHashSet};

use super::apis::{APIS, Api};
use super::heap::{Id, Life, Shape};
use super::suites::Entry;
use super::value::{Foreign, Link, Step, Value};
use super::{FUEL, Frame, Tracer};
use crate::project::imports::Imported;
use crate::syntax::index::mentions;
use crate::syntax::source::Source;
use crate::syntax::{Expr, Import, Node};

/// Of modules that load one another, or that pass a name on to one another.
const MAX_IMPORT_DEPTH: usize = 200;

pub struct Module<'a> {
    pub source: &'a Source<'a>,
    pub scope: Id,
    /// Python: the folder that holds its submodules.
    package: Option<&'a str>,
    exports: FxHashMap<&'a str, &'a str>,
    /// The modules whose every name it takes.
    wildcards: Vec<&'a str>,
    /// What it imports by name, with that name. The runner loads these whether a test uses them or not.
    links: Vec<(&'a str, &'a Link<'a>)>,
    /// What loading it does and declares, and which modules that needs.
    pub steps: Vec<Step<'a>>,
    entries: Vec<Entry<'a>>,
    needs: Vec<usize>,
}

#[derive(Default)]
pub struct Modules<'a> {
    all: Vec<Module<'a>>,
    by_path: FxHashMap<&'a str, usize>,
    by_scope: FxHashMap<Id, usize>,
    resolved: FxHashMap<(&'a str, Language, &'a str), Value<'a>>,
    loading: Vec<usize>,
    /// The names that are being looked for, against cycles.
    sought: Vec<(usize, &'a str)>,
    /// Those that the current test file has used, and what loading them does.
    used: FxHashSet<usize>,
    pub load_steps: Vec<Step<'a>>,
    /// The settings files that apply in a folder.
    pub configs: FxHashMap<String, Vec<String>>,
    /// For each of them, the test files that have Mocha's root hooks.
    pub root_hooks: FxHashMap<String, Vec<&'a str>>,
    /// The folder of the current Ruby suite, and its top-level methods and constants.
    pub ruby_home: &'a str,
    pub ruby_program: Option<Id>,
}

impl<'a> std::ops::Index<usize> for Modules<'a> {
    type Output = Module<'a>;

    fn index(&self, module: usize) -> &Module<'a> {
        &self.all[module]
    }
}

impl<'a> Modules<'a> {
    pub(super) fn forget_test_file(&mut self) {
        self.used.clear();
        self.load_steps.clear();
    }

    /// Ruby files define into one program, so another suite must load them again.
    pub fn forget_ruby(&mut self) {
        self.by_path.retain(|path, _| !path.ends_with(".rb"));
        self.resolved.retain(|(_, language, _), _| *language != Language::Ruby);
    }

    pub fn used_paths(&self) -> impl Iterator<Item = &'a str> {
        self.used.iter().map(|module| self.all[*module].source.path)
    }
}

impl<'a> Tracer<'a> {
    pub fn load(&mut self, path: &str) -> usize {
        let module = self.modules.by_path.get(path).copied().unwrap_or_else(|| {
            let source = Source::read(self.arena, &self.tree.root, path);
            let outer = (
                self.heap.life,
                self.fuel,
                self.site,
                std::mem::take(&mut self.stack),
                std::mem::take(&mut self.branch),
            );
            let (steps, declaring) = (std::mem::take(&mut self.steps), self.registry.begin_module());
            (self.heap.life, self.fuel) = (Life::Module, FUEL);
            let module = self.add_module(source);
            self.modules.by_path.insert(source.path, module);
            self.modules.loading.push(module);
            if self.modules.loading.len() < MAX_IMPORT_DEPTH {
                self.run_module(module);
            }
            self.modules.loading.pop();
            self.modules.all[module].steps = std::mem::replace(&mut self.steps, steps);
            self.modules.all[module].entries = self.registry.end_module(declaring);
            (self.heap.life, self.fuel, self.site, self.stack, self.branch) = outer;
            module
        });
        self.note_use(module);
        module
    }

    pub fn add_module(&mut self, source: &'a Source<'a>) -> usize {
        let around = self.modules.ruby_program.filter(|_| source.language == Language::Ruby);
        let scope = self.object(Shape::Frame, around);
        if source.language == Language::JavaScript {
            let exports = self.record(&[], None);
            let module = self.record(&[("exports", exports)], None);
            for (name, value) in [("exports", exports), ("module", module), ("__dirname", self.text("."))] {
                self.heap.set(scope, name, value);
            }
        }
        let package = (paths::file_name(source.path) == "__init__.py").then(|| folder_of(source.path));
        let (exports, wildcards, links, steps, entries, needs) = Default::default();
        self.modules.all.push(Module {
            source,
            scope,
            package,
            exports,
            wildcards,
            links,
            steps,
            entries,
            needs,
        });
        self.modules.by_scope.insert(scope, self.modules.all.len() - 1);
        self.modules.all.len() - 1
    }

    pub fn run_module(&mut self, module: usize) {
        let Module { source, scope, .. } = self.modules[module];
        self.start_at(source.start(), "");
        let mut frame = Frame::new(source, scope, None);
        frame.this =
            self.modules.ruby_program.filter(|_| source.language == Language::Ruby).map(Value::Object);
        for statement in source.parsed.body {
            let start = self.steps.len();
            self.evaluate(&mut frame, statement);
            if defines(statement) {
                self.steps[start..].iter_mut().for_each(|step| step.is_defining = true);
            }
            frame.has_left = false;
        }
        if self.fuel == 0 {
            self.lose(&format!("{} is too large to follow", source.path));
        }
        self.load_imports(module);
    }

    /// Follows what the runner loads for a module, though nothing in it has been used yet.
    fn load_imports(&mut self, module: usize) {
        let source = self.modules[module].source;
        let wildcards =
            self.modules[module].wildcards.clone().into_iter().map(|specifier| ("#", specifier, None));
        let links = std::mem::take(&mut self.modules.all[module].links);
        let named = links.into_iter().map(|(local, link)| (local, link.specifier, link.member));
        for (local, specifier, member) in named.chain(wildcards) {
            let is_loaded =
                self.modules.resolved.contains_key(&(folder_of(source.path), source.language, specifier));
            // TypeScript drops an import of which only types are used.
            let is_dropped = || source.path.ends_with("ts") || source.path.ends_with("tsx");
            if !local.starts_with('#') && is_dropped() && !is_loaded && !mentions(source.parsed.body, local) {
                continue;
            }
            self.start_at(source.start(), "");
            match self.import_module(source, specifier) {
                Value::Foreign(lost) if lost.kind == Api::Lost => self.lose(lost.name),
                Value::Module(package) if source.language == Language::Python => {
                    member.map(|name| self.submodule(package, name));
                }
                _ => {}
            }
        }
    }

    fn note_use(&mut self, module: usize) {
        if let Some(user) = self.modules.loading.last().copied() {
            let needs = &mut self.modules.all[user].needs;
            needs.extend(Some(module).filter(|module| !needs.contains(module)));
        } else if self.modules.used.insert(module) {
            self.modules[module].needs.clone().into_iter().for_each(|needed| self.note_use(needed));
            self.modules.load_steps.extend(&self.modules.all[module].steps);
            self.registry.entries.extend(&self.modules.all[module].entries);
        }
    }

    pub fn import_module(&mut self, from: &'a Source<'a>, specifier: &'a str) -> Value<'a> {
        let key = (folder_of(from.path), from.language, specifier);
        let value = self.modules.resolved.get(&key).copied().unwrap_or_else(|| {
            let value = self.resolve(from, specifier);
            self.modules.resolved.insert(key, value);
            value
        });
        if let Value::Module(module) = value {
            self.note_use(module);
        }
        value
    }

    fn resolve(&mut self, from: &'a Source<'a>, specifier: &'a str) -> Value<'a> {
        let is_python = from.language == Language::Python;
        let package = if is_python { specifier.split('.').next().unwrap_or(specifier) } else { specifier };
        let known = APIS.package(from.language, package);
        let found = match self.imports.resolve(from.path, specifier) {
            // A folder that merely has a library's name does not hide it, nor does the library's own repository.
            Imported::File(_) | Imported::Folder(_)
                if known.is_some() && !is_python && from.language != Language::Ruby =>
            {
                Imported::Package
            }
            // Python does not look for a module inside the importer's own package.
            Imported::File(path) if known.is_some() && is_python && self.is_in_a_package(&path) => {
                Imported::Package
            }
            Imported::Folder(_) | Imported::Missing if known.is_some() => Imported::Package,
            found => found,
        };
        if found != Imported::Package {
            return self.imported(found, specifier);
        }
        let root = Foreign::named(known.unwrap_or(Api::Unknown), package.trim_start_matches("node:"));
        let root = Value::Foreign(self.keep(Foreign { is_a_package: true, ..root }));
        specifier
            .split('.')
            .skip(1)
            .filter(|_| is_python)
            .fold(root, |package, name| self.member(package, name))
    }

    fn is_in_a_package(&self, module: &str) -> bool {
        self.tree.files.contains(&join(folder_of(module.trim_end_matches("/__init__.py")), "__init__.py"))
    }

    fn imported(&mut self, found: Imported, specifier: &str) -> Value<'a> {
        match found {
            Imported::File(path) if path.ends_with(".graphql") || path.ends_with(".gql") => {
                self.text(Source::read(self.arena, &self.tree.root, &path).text)
            }
            Imported::File(path) if paths::language(&path) == Language::Other => {
                let is_data = path.ends_with(".json") && !paths::holds_credentials(&path);
                let module = is_data
                    .then(|| self.load(&path))
                    .filter(|module| self.modules[*module].source.problem.is_none());
                module.map_or(Value::Data, Value::Module)
            }
            Imported::File(path) => {
                self.load_packages_of(&path);
                let module = self.load(&path);
                match self.modules[module].source.problem {
                    Some(why) => self.lost(&format!("{path} cannot be followed: {why}")),
                    None => Value::Module(module),
                }
            }
            Imported::Folder(folder) => Value::Module(self.load(&join(&folder, "__init__.py"))),
            // What is missing there is no code.
            _ if redress_core::pattern!(r"\.(json|s?css|svg|png|ya?ml)$").is_match(specifier) => Value::Data,
            Imported::Package | Imported::Missing => self.lost(&format!("`{specifier}` was not found")),
        }
    }

    /// Python runs the `__init__.py` of each package around a module first. Returns them, outermost first.
    pub fn load_packages_of(&mut self, path: &str) -> Vec<usize> {
        let folders = paths::folders_above(path).filter(|_| path.ends_with(".py"));
        let mut files: Vec<String> = folders
            .map(|folder| join(folder, "__init__.py"))
            .take_while(|it| self.tree.files.contains(it))
            .collect();
        files.reverse();
        files.iter().filter(|file| *file != path).filter_map(|file| self.load_support(Ok(file))).collect()
    }

    pub fn require(&mut self, specifier: Value<'a>) -> Value<'a> {
        let Some(specifier) = specifier.literal() else {
            return self.outside(Api::Lost, "a module's name is computed");
        };
        match self.import_module(self.site.place.source, specifier) {
            Value::Module(module) => self.common_exports(module).unwrap_or(Value::Module(module)),
            other => other,
        }
    }

    /// `module.exports`, unless the module has exports of the other kind.
    fn common_exports(&self, module: usize) -> Option<Value<'a>> {
        let module =
            Some(&self.modules[module]).filter(|it| it.exports.is_empty() && it.wildcards.is_empty())?;
        self.heap[self.heap[module.scope]
            .get("module")
            .filter(|_| module.source.language == Language::JavaScript)?
            .id()?]
        .get("exports")
    }

    pub(super) fn import(
        &mut self,
        frame: &Frame<'a>,
        import: &'a Import<'a>,
        at: &'a Expr<'a>,
    ) -> Value<'a> {
        let kept = self.keep(Link { from: frame.source, specifier: import.specifier, member: import.member });
        let link = Value::Link(kept);
        match import.local {
            Some(local) => {
                self.heap.set(frame.scope, local, link);
                match self.modules.by_scope.get(&frame.scope) {
                    Some(module) => self.modules.all[*module].links.push((local, kept)),
                    None => _ = self.follow(link),
                }
            }
            None => {
                self.enter_site(frame, at, at);
                let is_passive = redress_core::pattern!(r"polyfill|register|core-js|\.s?css$");
                match self.follow(link).foreign() {
                    Some(lost) if lost.kind == Api::Lost => self.lose(lost.name),
                    Some(it)
                        if it.kind == Api::Unknown
                            && !it.is_from_a_plugin()
                            && !is_passive.is_match(import.specifier) =>
                    {
                        self.lose(&format!("it imports `{}`, which cannot be read", import.specifier))
                    }
                    _ => {}
                }
            }
        }
        Value::Nothing
    }

    pub fn module_of(&self, frame: &Frame<'a>) -> Option<usize> {
        let outermost = std::iter::successors(Some(frame.scope), |scope| self.heap[*scope].parent).last()?;
        self.modules.by_scope.get(&outermost).copied()
    }

    pub(super) fn import_all(&mut self, frame: &Frame<'a>, specifier: &'a str) -> Value<'a> {
        self.module_of(frame)
            .into_iter()
            .for_each(|module| self.modules.all[module].wildcards.push(specifier));
        Value::Nothing
    }

    pub(super) fn export(&mut self, frame: &Frame<'a>, public: &'a str, local: &'a str) -> Value<'a> {
        if let Some(module) = self.modules.by_scope.get(&frame.scope) {
            self.modules.all[*module].exports.insert(public, local);
        }
        Value::Nothing
    }

    /// The value behind an import.
    pub fn follow(&mut self, value: Value<'a>) -> Value<'a> {
        let Value::Link(link) = value else { return value };
        let module = self.import_module(link.from, link.specifier);
        match (module, link.member) {
            (Value::Foreign(package), Some("default")) if package.kind != Api::Toolkit => module,
            (Value::Text(_), _) => module,
            (_, Some(member)) => self.member(module, member),
            (_, None) => module,
        }
    }

    /// A name that Python code has from `import *`.
    pub(super) fn module_name(&mut self, frame: &Frame<'a>, name: &'a str) -> Option<Value<'a>> {
        let module = Some(frame)
            .filter(|frame| frame.source.language == Language::Python)
            .and_then(|frame| self.module_of(frame))?;
        let is_built_in = APIS.global(Language::Python, name) != Api::Unknown;
        self.in_wildcards(module, name, false)
            .or_else(|| self.in_wildcards(module, name, true).filter(|_| !is_built_in))
    }

    /// The project's modules whose every name this one takes.
    pub fn wildcard_modules(&mut self, module: usize) -> Vec<Value<'a>> {
        let (source, wildcards) = (self.modules[module].source, self.modules[module].wildcards.clone());
        wildcards.into_iter().map(|specifier| self.import_module(source, specifier)).collect()
    }

    fn in_wildcards(&mut self, module: usize, name: &'a str, may_be_foreign: bool) -> Option<Value<'a>> {
        let all = self.wildcard_modules(module);
        let own = all.iter().rev().find_map(|other| {
            if let Value::Module(other) = other { self.exported(*other, name, may_be_foreign) } else { None }
        });
        own.or_else(|| {
            let packages: Vec<Value<'a>> =
                all.into_iter().filter(|other| may_be_foreign && other.foreign().is_some()).collect();
            (!packages.is_empty())
                .then(|| self.for_each(&packages, |tracer, package| tracer.member(package, name)))
        })
    }

    fn exported(&mut self, module: usize, name: &'a str, may_be_foreign: bool) -> Option<Value<'a>> {
        if self.modules.sought.contains(&(module, name)) || self.modules.sought.len() > MAX_IMPORT_DEPTH {
            return None;
        }
        self.modules.sought.push((module, name));
        let Module { source, scope, ref exports, .. } = self.modules[module];
        let local = if source.language == Language::Python { Some(name) } else { exports.get(name).copied() };
        let found = match (local.and_then(|local| self.heap[scope].get(local)), self.common_exports(module)) {
            (Some(value), _) => Some(self.follow(value)),
            (None, Some(exports)) => match self.member(exports, name) {
                missing if name == "default" && missing.closure().is_none() && missing.id().is_none() => {
                    Some(exports)
                }
                found => Some(found).filter(|found| !found.is_absent()),
            },
            (None, None) => self.in_wildcards(module, name, may_be_foreign),
        };
        self.modules.sought.pop();
        found
    }

    fn submodule(&mut self, package: usize, name: &str) -> Option<Value<'a>> {
        let found = self.imports.python_module(&join(self.modules[package].package?, name))?;
        Some(self.imported(found, name))
    }

    pub fn module_member(&mut self, module: usize, name: &'a str) -> Value<'a> {
        let found = self
            .exported(module, name, false)
            .or_else(|| self.submodule(module, name))
            .or_else(|| self.exported(module, name, true));
        found.unwrap_or_else(|| {
            let why = format!("{} has no `{name}` that could be found", self.modules[module].source.path);
            self.lost(&why)
        })
    }
}

/// The statement gives a name a value, and waits for nothing.
fn defines(statement: &Expr<'_>) -> bool {
    match statement.node {
        Node::Bind(_, [_, value]) => !matches!(value.node, Node::Await(_)),
        Node::Sequence(parts) => {
            parts.iter().all(|part| matches!(part.node, Node::Export(_)) || defines(part))
        }
        _ => false,
    }
}

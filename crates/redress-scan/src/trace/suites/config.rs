//! What the JavaScript runners' settings add to a test: support files, tasks, and set-up that runs before all tests.

use redress_core::paths::{self, folder_of, join};
use redress_core::regex::Regex;
use redress_core::roles;

use super::{Entry, TracedTest};
use crate::project::imports::Imported;
use crate::syntax::source::Source;
use crate::trace::Tracer;
use crate::trace::apis::{APIS, Api};
use crate::trace::heap::Shape;
use crate::trace::value::{Arguments, Value};

/// The settings that name support files.
const FOR_EACH_FILE: [&str; 4] = ["setupFiles", "setupFilesAfterEnv", "require", "file"];
/// Those that name a class whose methods the runner calls.
const ENVIRONMENTS: [&str; 2] = ["testEnvironment", "environment"];
const FOR_THE_SUITE: [&str; 2] = ["globalSetup", "globalTeardown"];

/// Code that runs whichever tests are selected.
pub enum SetUp<'a> {
    Global(&'a str, TracedTest<'a>),
    /// What the settings do as they load.
    Settings(TracedTest<'a>),
    /// A test file of a Playwright project that others depend on.
    Project(&'a str),
}

fn scripts(stems: &[&str]) -> Vec<String> {
    stems
        .iter()
        .flat_map(|stem| {
            ["ts", "js", "mjs", "cjs", "mts", "cts", "json"].map(|ending| format!("{stem}.{ending}"))
        })
        .collect()
}

impl<'a> Tracer<'a> {
    fn is_cypress(source: &Source<'_>) -> bool {
        let cypress_command = redress_core::pattern!(r"\bcy\s*\.\s*\w+\(");
        roles::is_for_cypress(source.path) || cypress_command.is_match(source.text)
    }

    /// The settings files that may apply to a test file.
    pub fn configs_of(&mut self, path: &str) -> Vec<String> {
        let tree = self.tree;
        let nearest = || {
            let stems: [&[&str]; 3] = [
                &["playwright.config"],
                &["jest.config", "vitest.config", "vite.config", ".mocharc"],
                &["package"],
            ];
            stems.iter().filter_map(|stems| tree.nearest(path, &scripts(stems))).collect()
        };
        self.modules.configs.entry(folder_of(path).to_owned()).or_insert_with(nearest).clone()
    }

    /// What a settings file exports, with the part for its runner taken out.
    fn settings(&mut self, config: &str) -> Value<'a> {
        if config.ends_with("package.json") {
            let manifest = self.imports.json(config);
            if manifest["jest"].is_null() && manifest["mocha"].is_null() {
                return Value::Nothing;
            }
        }
        let module = self.load(config);
        self.start_at(self.modules[module].source.start(), "");
        let mut settings = self.module_member(module, "default");
        if settings.closure().is_some() {
            let start = self.steps.len();
            settings = self.call_back(settings, Value::Data);
            self.steps[start..].iter_mut().for_each(|step| step.is_defining = true);
        }
        ["test", "jest", "mocha", "e2e"]
            .iter()
            .find_map(|part| self.heap.field(settings, part))
            .unwrap_or(settings)
    }

    fn files_named(
        &mut self,
        config: &str,
        settings: Value<'a>,
        keys: &[&str],
    ) -> Vec<Result<&'a str, &'a str>> {
        let projects = self.heap.field(settings, "projects").map(|all| self.items(all)).unwrap_or_default();
        let mut named: Vec<Value<'a>> = Vec::new();
        for settings in settings.alternatives().iter().chain(&projects) {
            let settings = self.heap.field(*settings, "test").unwrap_or(*settings);
            for value in keys.iter().filter_map(|key| self.heap.field(settings, key)).collect::<Vec<_>>() {
                let is_computed =
                    value.alternatives().iter().any(|it| matches!(it, Value::Foreign(_) | Value::Data));
                named.extend(
                    self.texts(Some(value))
                        .into_iter()
                        .chain(is_computed.then(|| self.text("‹a computed file›"))),
                );
            }
        }
        let find = |name: &'a str| {
            let local = name.trim_start_matches("<rootDir>").trim_start_matches('/');
            match self.imports.resolve(config, &format!("./{local}")) {
                Imported::File(path) => Some(Ok(self.keep_text(&path))),
                _ if matches!(name, "node" | "jsdom" | "happy-dom") || name.contains("register") => None,
                _ if name.starts_with(['.', '<', '‹']) => Some(Err(name)),
                _ => APIS.package(paths::Language::JavaScript, name).is_none().then_some(Err(name)),
            }
        };
        named.iter().filter_map(|name| name.text()).filter_map(find).collect()
    }

    /// Those that a package's scripts hand to Mocha.
    fn files_in_scripts(&self, config: &str) -> Vec<&'a str> {
        let manifest = if config.ends_with("package.json") {
            self.imports.json(config)
        } else {
            serde_json::Value::Null
        };
        let scripts =
            manifest["scripts"].as_object().into_iter().flatten().filter_map(|(_, script)| script.as_str());
        let required_file = redress_core::pattern!(r#"(?:--file|--require|-r)[ =]["']?([^\s"']+)"#);
        let named = scripts
            .filter(|script| script.contains("mocha"))
            .flat_map(|script| required_file.captures_iter(script));
        // In Mocha's other formats, any script that is named is one to load.
        let others = [".mocharc.yml", ".mocharc.yaml", ".mocharc.jsonc", "test/mocha.opts"]
            .map(|name| join(folder_of(config), name));
        let others: String = others
            .iter()
            .filter(|path| self.tree.files.contains(*path))
            .filter_map(|path| self.tree.text(path))
            .collect();
        let named =
            named.chain(redress_core::pattern!(r"([\w./-]*[\w-]\.[cm]?[jt]s)\b").captures_iter(&others));
        let found =
            named.filter_map(|found| self.imports.resolve(config, &format!("./{}", &found[1])).file());
        found.map(|path| self.keep_text(&path)).collect()
    }

    /// Every file that these settings have the runner load.
    pub fn support_files(&mut self, config: &str) -> Vec<&'a str> {
        let settings = self.settings(config);
        let named = self.files_named(config, settings, &[&FOR_EACH_FILE[..], &FOR_THE_SUITE].concat());
        named.into_iter().flatten().chain(self.files_in_scripts(config)).collect()
    }

    pub fn load_support(&mut self, file: Result<&str, &str>) -> Option<usize> {
        let module = file.map(|path| self.load(path));
        match module.map(|module| (module, self.modules[module].source)) {
            Ok((module, Source { problem: None, .. })) => return Some(module),
            Ok((_, Source { path, problem: Some(why), .. })) => {
                self.lose(&format!("{path} cannot be followed: {why}"))
            }
            Err(name) => self.lose(&format!("`{name}` was not found")),
        }
        None
    }

    pub(super) fn load_script_support(&mut self, source: &'a Source<'a>) {
        if Self::is_cypress(source) {
            return self.load_cypress_support(source);
        }
        let configs = self.configs_of(source.path);
        let playwright_usage = redress_core::pattern!(r"@playwright/|\(\{\s*(page|request)\b");
        let is_playwright =
            || configs.iter().any(|it| it.contains("playwright.")) && playwright_usage.is_match(source.text);
        for config in configs.iter().filter(|config| !config.contains("playwright.") && !is_playwright()) {
            let settings = self.settings(config);
            let mut files = self.files_named(config, settings, &FOR_EACH_FILE);
            files.extend(self.files_in_scripts(config).into_iter().map(Ok));
            for file in files {
                let Some(module) = self.load_support(file) else { continue };
                let mut hooks = self.module_member(module, "mochaHooks");
                if hooks.closure().is_some() {
                    hooks = self.call(hooks, Arguments::default());
                }
                let global = ["mochaGlobalSetup", "mochaGlobalTeardown"]
                    .map(|name| ("before", self.module_member(module, name)));
                for (name, hook) in self.heap.fields_of(hooks).into_iter().chain(global) {
                    self.add_hooks(name, hook);
                }
            }
            let pragma =
                redress_core::pattern!(r"@(?:jest|vitest)-environment\s+(\.\S+)").captures(source.text);
            let own = pragma.and_then(|it| it.get(1)).map(|it| it.as_str()).map(|name| {
                let found = [config.as_str(), source.path]
                    .iter()
                    .find_map(|from| self.imports.resolve(from, name).file());
                found.map(|path| self.keep_text(&path)).ok_or(name)
            });
            if self
                .heap
                .field(settings, "preset")
                .and_then(Value::text)
                .is_some_and(|it| it.starts_with(['.', '<']))
            {
                self.lose("the runner has a preset");
            }
            for file in self.files_named(config, settings, &ENVIRONMENTS).into_iter().chain(own) {
                let Some(module) = self.load_support(file) else { continue };
                let mut environment = self.module_member(module, "default");
                if self.heap.is(environment, Shape::Class) {
                    environment = self.call(environment, Arguments::any(Value::Data));
                }
                for name in ["setup", "teardown", "handleTestEvent"] {
                    let hook = environment.id().and_then(|id| self.own_member(id, name));
                    hook.into_iter().for_each(|hook| self.add_hooks("before", hook));
                }
            }
            self.load_root_hooks(config, source);
        }
    }

    /// One function, or a list of them.
    fn add_hooks(&mut self, name: &'a str, hooks: Value<'a>) {
        for hook in self.items(hooks).into_iter().filter(|hook| hook.closure().is_some()) {
            self.call_outside(Api::Test, name, self.arguments(&[hook]));
        }
    }

    /// Mocha runs a hook that stands outside any `describe` for the tests of every file.
    fn load_root_hooks(&mut self, config: &str, source: &'a Source<'a>) {
        if !self.modules.root_hooks.contains_key(config) {
            let files =
                if self.is_for_mocha(config) { self.files_with_root_hooks(config) } else { Vec::new() };
            self.modules.root_hooks.insert(config.to_owned(), files);
        }
        for path in self.modules.root_hooks[config].clone().into_iter().filter(|path| *path != source.path) {
            let known = self.registry.entries.len();
            self.load_support(Ok(path));
            let declared = self.registry.entries.split_off(known);
            let is_at_root = |entry: &Entry<'a>| matches!(entry, Entry::Before(hook) | Entry::After(hook) if hook.group.is_none());
            self.registry.entries.extend(declared.into_iter().filter(is_at_root));
        }
    }

    fn is_for_mocha(&self, config: &str) -> bool {
        let names_mocha = || {
            let package = self.imports.json(config);
            let has = |key: &str, text: &str| package[key].to_string().contains(text);
            ["scripts", "devDependencies", "dependencies"].iter().any(|key| has(key, "mocha\""))
                || has("scripts", "mocha ")
        };
        config.contains(".mocharc") || config.ends_with("package.json") && names_mocha()
    }

    fn files_with_root_hooks(&self, config: &str) -> Vec<&'a str> {
        let root_hook = redress_core::pattern!(r"(?m)^(before|after)(Each)?\s*\(");
        let is_in_suite = |path: &&str| {
            roles::candidate(path).is_some()
                && !roles::is_for_cypress(path)
                && paths::language(path) == paths::Language::JavaScript
        };
        let has_one = |path: &&str| {
            self.tree.text(path).is_some_and(|it| root_hook.is_match(&it) && !it.contains("cy."))
        };
        self.tree.under(folder_of(config)).filter(is_in_suite).filter(has_one).collect()
    }

    fn load_cypress_support(&mut self, source: &'a Source<'a>) {
        let config = self.tree.nearest(source.path, &scripts(&["cypress.config", "cypress"]));
        let mut files = Vec::new();
        let mut plugins = self
            .tree
            .nearest(source.path, &scripts(&["cypress/plugins/index"]))
            .map(|path| Value::Module(self.load(&path)));
        if let Some(config) = &config {
            let settings = self.settings(config);
            files = self.files_named(config, settings, &["supportFile"]);
            plugins = self.heap.field(settings, "setupNodeEvents").or(plugins);
        }
        if let Some(plugins) = plugins {
            self.call(
                plugins,
                self.arguments(&[self.outside(Api::Test, "on"), self.outside(Api::Inert, "config")]),
            );
            self.modules.load_steps.append(&mut self.steps);
        }
        let usual = self.tree.nearest(
            source.path,
            &scripts(&["cypress/support/e2e", "cypress/support/index", "support/e2e", "support/index"]),
        );
        self.start_at(source.start(), "");
        for file in if files.is_empty() { usual.as_deref().map(Ok).into_iter().collect() } else { files } {
            self.load_support(file);
        }
    }

    /// The result is good until `forget_test_file`.
    pub fn set_ups(&mut self, config: &str) -> Vec<SetUp<'a>> {
        let settings = self.settings(config);
        let mut found = Vec::new();
        // Other runners' settings are loaded with each test file.
        let steps = std::mem::take(&mut self.modules.load_steps);
        if config.contains("playwright.") && !steps.is_empty() {
            let traced = TracedTest { titles: Vec::new(), place: self.site.place, tags: Vec::new(), steps };
            found.push(SetUp::Settings(traced));
        }
        for file in self.files_named(config, settings, &FOR_THE_SUITE) {
            let place = self.site.place;
            let steps = self.steps_of(place, |tracer| {
                let Some(module) = tracer.load_support(file) else { return };
                for name in ["default", "setup", "teardown"] {
                    let function = tracer.module_member(module, name);
                    let teardown = function
                        .closure()
                        .map(|_| tracer.call_back(function, tracer.outside(Api::Inert, "config")));
                    teardown
                        .filter(|it| it.closure().is_some())
                        .map(|teardown| tracer.call(teardown, Arguments::default()));
                }
                tracer.steps.append(&mut tracer.modules.load_steps);
            });
            found.push(SetUp::Global(
                file.unwrap_or_else(|name| name),
                TracedTest { titles: Vec::new(), place, tags: Vec::new(), steps },
            ));
        }
        let projects =
            self.heap.field(settings, "projects").map(|projects| self.items(projects)).unwrap_or_default();
        let needed: Vec<Value<'a>> = projects
            .iter()
            .flat_map(|project| ["dependencies", "teardown"].map(|key| self.heap.field(*project, key)))
            .collect::<Vec<_>>()
            .into_iter()
            .flat_map(|names| self.texts(names))
            .collect();
        for project in projects {
            let name = self.heap.field(project, "name").and_then(Value::text);
            if needed.iter().any(|needed| needed.text() == name) {
                let [folder, patterns] = ["testDir", "testMatch"]
                    .map(|key| self.heap.field(project, key).or(self.heap.field(settings, key)));
                let patterns = self.texts(patterns);
                let folder = join(folder_of(config), folder.and_then(Value::literal).unwrap_or_default());
                let files = self
                    .tree
                    .under(&folder)
                    .filter(|path| paths::language(path) == paths::Language::JavaScript);
                found.extend(files.filter(matcher(&patterns)).map(SetUp::Project));
            }
        }
        found
    }
}

/// As Playwright's `testMatch`.
fn matcher(patterns: &[Value<'_>]) -> impl Fn(&&str) -> bool + use<> {
    let (mut expressions, mut globs) = (Vec::new(), Vec::new());
    for pattern in patterns {
        match pattern {
            Value::Text(text) if text.is_regex => {
                expressions.extend(Regex::new(&text.text.replace(r"\/", "/")).ok())
            }
            other => globs.extend(
                globset::Glob::new(&format!(
                    "**/{}",
                    other.text().unwrap_or_default().trim_start_matches("./")
                ))
                .ok(),
            ),
        }
    }
    let (globs, is_default): (Vec<_>, _) =
        (globs.iter().map(globset::Glob::compile_matcher).collect(), patterns.is_empty());
    move |path| {
        is_default && roles::candidate(path) == Some(roles::Candidate::ByName)
            || expressions.iter().any(|expression| expression.is_match(&format!("/{path}")))
            || globs.iter().any(|glob| glob.is_match(path))
    }
}

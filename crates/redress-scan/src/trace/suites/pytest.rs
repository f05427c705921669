//! pytest and unittest: tests are found by name, and fixtures in the class, the module and each `conftest.py`.

use std::collections::BTreeSet;
use std::rc::Rc;

use redress_core::code::declarers::{Declares, PYTHON_AFTER, PYTHON_BEFORE, declares};
use redress_core::paths::Language;
use redress_core::roles;

use super::TracedTest;
use super::fixtures::Fixture;
use crate::project::pytest_settings::PytestSettings;
use crate::syntax::Node;
use crate::syntax::source::{Place, Source};
use crate::trace::Tracer;
use crate::trace::apis::Api;
use crate::trace::classes::MARKS;
use crate::trace::heap::{Id, Shape};
use crate::trace::value::{Arguments, Closure, Foreign, Value};

type Members<'a> = Vec<(&'a str, Value<'a>)>;

/// What a test gets from the modules and classes around it.
#[derive(Clone, Default)]
struct Around<'a> {
    titles: Vec<String>,
    members: Members<'a>,
    marks: Vec<&'a Foreign<'a>>,
    class: Option<Id>,
    settings: Rc<PytestSettings>,
}

impl<'a> Tracer<'a> {
    pub(super) fn run_pytest(&mut self, module: usize) -> Vec<TracedTest<'a>> {
        let source = self.modules[module].source;
        let mut around =
            Around { settings: Rc::new(PytestSettings::around(self.tree, source.path)), ..Around::default() };
        for plugin in around.settings.clone().plugins.iter().filter(|name| !name.starts_with("no:")) {
            let plugin = self.import_module(source, self.keep_text(plugin));
            around.members.extend(self.members_of_any(plugin, &mut Vec::new()));
        }
        // A package's own set-up runs beside the module's.
        for package in self.load_packages_of(source.path) {
            let hooks = self.heap[self.modules[package].scope].fields().to_vec().into_iter();
            for (_, hook) in hooks.filter(|(name, _)| name.to_lowercase().ends_with("module")) {
                around.members.push(("pytest_configure", self.follow(hook)));
            }
        }
        let conftests: Vec<String> = roles::conftests_of(source.path).collect();
        for path in conftests.iter().rev().filter(|path| self.tree.files.contains(*path)) {
            let conftest = self.load(path);
            if let Some(why) = self.modules[conftest].source.problem {
                let lost = self.lost(&format!("{path} cannot be followed: {why}"));
                around.members.push(("pytest_configure", lost));
            }
            around.members.extend(self.members_of(conftest, &mut Vec::new()));
        }
        let own = self.members_of(module, &mut Vec::new());
        self.modules.load_steps.append(&mut self.steps);
        let mut traced = Vec::new();
        self.collect(source, own, around, &mut traced);
        traced
    }

    /// With those of its plugins and of the modules whose every name it imports.
    fn members_of(&mut self, module: usize, seen: &mut Vec<usize>) -> Members<'a> {
        seen.push(module);
        let (source, scope) = (self.modules[module].source, self.modules[module].scope);
        let plugins = self.texts(self.heap[scope].get("pytest_plugins"));
        let mut others: Vec<Value<'a>> = plugins
            .iter()
            .filter_map(|name| name.literal())
            .map(|name| self.import_module(source, name))
            .collect();
        others.extend(self.wildcard_modules(module));
        let mut members = Vec::new();
        for other in others {
            members.extend(self.members_of_any(other, seen));
        }
        members.extend(
            self.heap[scope].fields().to_vec().into_iter().map(|(name, value)| (name, self.follow(value))),
        );
        members
    }

    /// A plugin that cannot be read may have hooks and automatic fixtures.
    fn members_of_any(&mut self, module: Value<'a>, seen: &mut Vec<usize>) -> Members<'a> {
        match module {
            Value::Module(module) if !seen.contains(&module) => self.members_of(module, seen),
            Value::Foreign(unseen) if unseen.is_unseen() && !unseen.is_from_a_plugin() => {
                vec![(
                    "pytest_configure",
                    self.lost(&format!("the fixtures of `{}` cannot be read", unseen.root())),
                )]
            }
            _ => Vec::new(),
        }
    }

    fn collect(
        &mut self,
        source: &'a Source<'a>,
        own: Members<'a>,
        mut around: Around<'a>,
        traced: &mut Vec<TracedTest<'a>>,
    ) {
        for (_, marks) in own.iter().filter(|(name, _)| matches!(*name, "pytestmark" | MARKS)) {
            around.marks.extend(self.items(*marks).iter().filter_map(|mark| mark.foreign()));
        }
        // Each test goes through the members, so the tests themselves are kept out.
        let is_test = |(name, value): &(&str, Value<'a>)| match value {
            Value::Function(closure) => around.settings.is_function(name) && fixture_mark(closure).is_none(),
            _ => value.id().is_some_and(|id| self.is_test_class(id, around.settings.is_class(name))),
        };
        let is_hook =
            |name: &str| matches!(declares(Language::Python, name), Some(Declares::Before | Declares::After));
        let helpers: Members<'a> = own.iter().filter(|it| is_hook(it.0) || !is_test(it)).copied().collect();
        around.members.extend(helpers);
        let last: rustc_hash::FxHashMap<&str, usize> = own.iter().map(|(name, _)| *name).zip(0..).collect();
        let is_last = |(position, (name, _)): &(usize, &(&str, Value<'a>))| last[name] == *position;
        let is_candidate = |(_, (name, value)): &(usize, &(&str, Value<'a>))| {
            around.settings.is_function(name) || value.id().is_some()
        };
        for (_, (name, value)) in own.iter().enumerate().filter(is_candidate).filter(is_last) {
            let mut inner = around.clone();
            inner.titles.push((*name).to_owned());
            if let Some(class) = value.id().filter(|id| {
                self.is_test_class(*id, around.settings.is_class(name)) && around.titles.len() < 8
            }) {
                let classes: Vec<Id> = self.lineage(class).filter_map(Value::id).collect();
                let members =
                    classes.iter().rev().flat_map(|class| self.heap[*class].fields()).copied().collect();
                self.collect(source, members, Around { class: Some(class), ..inner }, traced);
            } else if around.settings.is_function(name) {
                for test in value
                    .alternatives()
                    .iter()
                    .filter_map(|it| it.closure())
                    .filter(|it| fixture_mark(it).is_none())
                {
                    traced.push(self.run_test(source, test, inner.clone()));
                }
            }
        }
    }

    fn is_test_class(&self, id: Id, is_named: bool) -> bool {
        let is_case = |base: &Foreign<'_>| base.name.ends_with("Case");
        self.heap[id].shape == Shape::Class
            && (is_named || self.lineage(id).filter_map(Value::foreign).any(is_case))
    }

    fn run_test(
        &mut self,
        source: &'a Source<'a>,
        test: &'a Closure<'a>,
        mut around: Around<'a>,
    ) -> TracedTest<'a> {
        around.marks.extend(test.marks.iter().filter_map(|mark| mark.foreign()));
        let inherits = around.titles.first().and_then(|class| source.text.find(&format!("class {class}")));
        let mut place = Place { source, span: test.function.span };
        if !place.is_in(test.source) {
            place.span.start = inherits.unwrap_or(0) as u32;
        }
        let steps = self.steps_of(place, |tracer| {
            let instance =
                around.class.map(|class| Value::Object(tracer.object(Shape::Instance, Some(class))));
            tracer.registry.fixtures.instance = instance;
            let mut fixtures: Vec<Fixture<'a>> =
                around.members.iter().filter_map(|(name, value)| tracer.as_fixture(name, *value)).collect();
            around
                .marks
                .iter()
                .filter(|mark| mark.name == "parametrize")
                .for_each(|mark| tracer.parametrize(mark, &mut fixtures));
            tracer.use_fixtures(fixtures.into());
            let bases =
                around.class.into_iter().flat_map(|class| tracer.lineage(class)).filter_map(Value::foreign);
            for base in bases.filter(|base| base.is_unseen()).collect::<Vec<_>>() {
                tracer.lose(&format!("the set-up of its base class `{}` cannot be read", base.name));
            }
            let is_other =
                |name: &&str| name.starts_with("pytest_") && declares(Language::Python, name).is_none();
            let others: BTreeSet<&str> =
                around.members.iter().map(|(name, _)| *name).filter(is_other).collect();
            others.into_iter().for_each(|name| tracer.run_hooks(&around.members, name));
            tracer.run_hooks(&around.members, PYTHON_BEFORE);
            for name in
                around.marks.iter().filter(|mark| mark.name == "usefixtures").flat_map(|mark| mark.values())
            {
                tracer.fixture(name.literal().unwrap_or_default(), None);
            }
            for name in &around.settings.fixtures {
                tracer.fixture(tracer.keep_text(name), None);
            }
            tracer.call_with_fixtures(test, None);
            tracer.run_hooks(&around.members, PYTHON_AFTER);
        });
        TracedTest {
            titles: around.titles,
            place,
            tags: around.marks.iter().map(|mark| mark.name).collect(),
            steps,
        }
    }

    fn run_hooks(&mut self, members: &Members<'a>, names: &str) {
        for name in names.split(' ') {
            let hooks = members.iter().filter(|(other, _)| *other == name).map(|(_, hook)| *hook);
            let hooks: Vec<Value<'a>> =
                if name.starts_with("pytest_") { hooks.collect() } else { hooks.rev().take(1).collect() };
            for hook in hooks {
                let instance = self.registry.fixtures.instance;
                let hook = match hook {
                    Value::Function(closure) if fixture_mark(closure).is_none() => {
                        instance.map_or(hook, |this| self.bound(closure, this))
                    }
                    Value::Foreign(lost) if lost.kind == Api::Lost => hook,
                    _ => continue,
                };
                self.call(hook, Arguments::any(self.outside(Api::Inert, "config")));
            }
        }
    }

    fn as_fixture(&mut self, name: &'a str, value: Value<'a>) -> Option<Fixture<'a>> {
        let mark = fixture_mark(value.alternatives().iter().find_map(|one| one.closure())?)?;
        let option = |key| mark.values().last().and_then(|options| self.heap.field(*options, key));
        let (name, is_automatic) = (
            option("name").and_then(Value::literal).unwrap_or(name),
            option("autouse").is_some_and(|it| it.truth() != Some(false)),
        );
        let parameter = option("params").map_or(Value::Data, |all| self.any_item(all));
        Some(Fixture {
            name,
            value: *value.alternatives().iter().rfind(|one| one.closure().is_some())?,
            is_automatic,
            parameter,
        })
    }

    /// Each parameter becomes a fixture that may be any of its values.
    fn parametrize(&mut self, mark: &'a Foreign<'a>, fixtures: &mut Vec<Fixture<'a>>) {
        let option =
            |tracer: &Self, key| mark.values().last().and_then(|options| tracer.heap.field(*options, key));
        let names = self.texts(option(self, "argnames").or(Some(mark.argument(0))));
        let names: Vec<&str> = names
            .iter()
            .filter_map(|it| it.text())
            .flat_map(|names| names.split(','))
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .collect();
        let rows = self.items(option(self, "argvalues").unwrap_or(mark.argument(1)));
        for (name, position) in names.iter().zip(0_u32..) {
            let cell = |row: &Value<'a>| match row.foreign().filter(|row| row.name == "param") {
                Some(row) => row.argument(position as usize),
                None if names.len() == 1 => *row,
                None => self.index(*row, Value::Number(f64::from(position))),
            };
            let cells: Vec<Value<'a>> = rows.iter().map(cell).collect();
            let parameter = self.any_of(cells).unwrap_or(Value::Data);
            match fixtures
                .iter_mut()
                .rfind(|fixture| fixture.name == *name)
                .filter(|_| option(self, "indirect").is_some())
            {
                Some(fixture) => fixture.parameter = parameter,
                // As one of several, so that a function is passed and not run.
                None => fixtures.push(Fixture {
                    name,
                    value: Value::Either(self.arguments(parameter.alternatives()).values),
                    is_automatic: false,
                    parameter,
                }),
            }
        }
    }

    pub(super) fn call_with_fixtures(
        &mut self,
        function: &'a Closure<'a>,
        fixture: Option<usize>,
    ) -> Value<'a> {
        let (site, instance) = (self.site, self.registry.fixtures.instance);
        let bound = instance.map_or(Value::Function(function), |this| self.bound(function, this));
        let is_patch = |mark: &&Value<'a>| {
            mark.foreign()
                .is_some_and(|it| it.chain().any(|link| link.name == "patch") && it.values().len() <= 2)
        };
        let given = bound.closure().map_or(0, |bound| bound.given.len());
        let mut values =
            vec![self.outside(Api::Inert, "mock"); function.marks.iter().filter(is_patch).count()];
        for parameter in function
            .function
            .parameters
            .iter()
            .skip(given + values.len())
            .take_while(|it| matches!(it.node, Node::Name(_)))
        {
            let value = match parameter.name() {
                "request" => self.request(fixture),
                name => self.fixture(name, fixture),
            };
            values.push(self.with_lazy_fixtures(value));
        }
        match fixture {
            Some(_) => self.start_at(
                Place { source: function.source, span: function.function.span },
                function.function.name,
            ),
            None => self.site = site,
        }
        self.call(bound, self.arguments(&values))
    }

    /// A parameter may stand for a fixture, as `lazy_fixture("name")` does.
    fn with_lazy_fixtures(&mut self, value: Value<'a>) -> Value<'a> {
        let lazy = |one: &Value<'a>| {
            one.foreign().filter(|it| matches!(it.name, "lazy_fixture" | "lf" | "fixture_ref"))
        };
        if !value.alternatives().iter().any(|one| lazy(one).is_some()) {
            return value;
        }
        self.for_each(value.alternatives(), |tracer, one| match lazy(&one) {
            Some(call) => tracer.fixture(call.argument(0).literal().unwrap_or_default(), None),
            None => one,
        })
    }

    fn request(&mut self, fixture: Option<usize>) -> Value<'a> {
        let instance = self.registry.fixtures.instance.unwrap_or(Value::Unset);
        let parameter = fixture.map_or(Value::Data, |index| self.registry.fixtures.all[index].parameter);
        let parameter = self.with_lazy_fixtures(parameter);
        self.record(
            &[("param", parameter), ("cls", instance), ("instance", instance)],
            Some(self.outside(Api::Test, "request")),
        )
    }
}

fn fixture_mark<'a>(function: &Closure<'a>) -> Option<&'a Foreign<'a>> {
    function
        .marks
        .iter()
        .filter_map(|mark| mark.foreign())
        .find(|mark| matches!(mark.name, "fixture" | "yield_fixture"))
}

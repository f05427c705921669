//! Test runners' rules: how tests, hooks and fixtures are declared, and what runs for each test.

pub mod config;
mod cypress;
mod fixtures;
mod javascript;
mod pytest;
mod rspec;

use fixtures::Fixtures;
use redress_core::paths::Language;
use rustc_hash::FxHashMap;

use crate::syntax::source::{Place, Source};
use crate::trace::apis::Api;
use crate::trace::heap::Heap;
use crate::trace::value::{Arguments, CallSite, Foreign, Step, Value};
use crate::trace::{FUEL, Tracer};

const MAX_HALVINGS: u32 = 8;

/// Says from the mocked packages and the steps of one case of a test, such as a row of its table, that no other need be followed.
pub type Settles<'s, 'a> = &'s mut dyn FnMut(&Heap<'a>, &[&'a str], &[Step<'a>]) -> bool;

/// Everything that one test can reach, with its hooks and fixtures.
pub struct TracedTest<'a> {
    /// The names of its groups, then its own. They may have holes.
    pub titles: Vec<String>,
    pub place: Place<'a>,
    pub tags: Vec<&'a str>,
    pub steps: Vec<Step<'a>>,
}

pub struct TracedFile<'a> {
    pub source: &'a Source<'a>,
    pub tests: Vec<TracedTest<'a>>,
    /// What the file does while its tests are collected.
    pub own_steps: Vec<Step<'a>>,
    /// What the modules that it uses do as they load.
    pub load_steps: Vec<Step<'a>>,
    /// Packages that the runner replaces.
    pub mocked: Vec<&'a str>,
    pub uses: Vec<&'a str>,
}

/// Something that code has declared to its runner.
#[derive(Clone, Copy)]
pub enum Entry<'a> {
    Test(&'a Runnable<'a>),
    Before(&'a Runnable<'a>),
    After(&'a Runnable<'a>),
    /// Fixtures that a group overrides.
    Use(Option<&'a Group<'a>>, Value<'a>),
    /// A Cypress command, and whether it takes the subject.
    Command(&'a str, Value<'a>, bool),
    Tasks(Value<'a>),
    Matcher(&'a str, Value<'a>),
    /// With the tags of the groups that get them unasked.
    SharedExamples(&'a str, Value<'a>, &'a [&'a str]),
    Mocked(&'a str),
}

pub struct Runnable<'a> {
    group: Option<&'a Group<'a>>,
    title: &'a str,
    tags: &'a [&'a str],
    function: Value<'a>,
    /// A row of `test.each`.
    row: Option<&'a [Value<'a>]>,
    /// The `test` that declared it, which carries its fixtures.
    api: Option<&'a Foreign<'a>>,
    site: &'a CallSite<'a>,
}

pub struct Group<'a> {
    parent: Option<&'a Group<'a>>,
    title: &'a str,
    tags: &'a [&'a str],
    /// RSpec's example group.
    class: Option<Value<'a>>,
}

#[derive(Default)]
pub struct Registry<'a> {
    pub entries: Vec<Entry<'a>>,
    group: Option<&'a Group<'a>>,
    /// A test is being followed, so one that it declares runs at once.
    is_running: bool,
    fixtures: Fixtures<'a>,
    /// How many of the file's tests were too large to follow. Each quarters the fuel of the rest, which most often are too.
    exhausted: u32,
    /// The call that last declared a group or a hook, and its function.
    last_declared: Option<(&'a CallSite<'a>, Value<'a>)>,
    /// Cypress's `.as(name)`.
    aliases: Vec<(&'a str, Value<'a>)>,
}

/// The state of declaring, put aside while a module loads.
pub struct Declaring<'a>(Vec<Entry<'a>>, Option<&'a Group<'a>>, bool);

impl<'a> Registry<'a> {
    pub fn begin_module(&mut self) -> Declaring<'a> {
        Declaring(std::mem::take(&mut self.entries), self.group.take(), std::mem::take(&mut self.is_running))
    }

    /// Returns what the module declared.
    pub fn end_module(&mut self, Declaring(entries, group, is_running): Declaring<'a>) -> Vec<Entry<'a>> {
        (self.group, self.is_running) = (group, is_running);
        std::mem::replace(&mut self.entries, entries)
    }

    pub fn forget_test_file(&mut self) {
        *self = Self::default();
    }
}

/// The `@tags` of a title, without one that is denied, as in "not yet @prod-safe".
fn tags_in_title(title: &str) -> impl Iterator<Item = &str> {
    let words = || title.split_whitespace();
    let is_denial = |word: &str| {
        ["not", "yet", "never", "no", "isn't", "longer"].iter().any(|it| word.eq_ignore_ascii_case(it))
    };
    words()
        .zip([""].into_iter().chain(words()))
        .filter(move |(tag, before)| tag.starts_with('@') && !is_denial(before))
        .map(|(tag, _)| tag)
}

/// From the group outwards.
fn groups<'a>(innermost: Option<&'a Group<'a>>) -> impl Iterator<Item = &'a Group<'a>> {
    std::iter::successors(innermost, |group| group.parent)
}

/// How many groups deep `outer` is, if it holds `inner`.
fn depth_if_around<'a>(outer: Option<&'a Group<'a>>, inner: Option<&'a Group<'a>>) -> Option<usize> {
    outer
        .is_none_or(|outer| groups(inner).any(|group| std::ptr::eq(group, outer)))
        .then(|| groups(outer).count())
}

impl<'a> Tracer<'a> {
    /// The result is good until `forget_test_file`.
    pub fn trace_file(&mut self, path: &str, is_settled: Settles<'_, 'a>) -> TracedFile<'a> {
        let source = Source::read(self.arena, &self.tree.root, path);
        self.start_at(source.start(), "");
        self.fuel = FUEL;
        match source.language {
            Language::JavaScript => self.load_script_support(source),
            Language::Ruby => self.load_rspec_support(source),
            _ => {}
        }
        let module = self.add_module(source);
        self.run_module(module);
        let own_steps = std::mem::take(&mut self.steps);
        self.registry.is_running = true;
        let tests = match source.language {
            Language::Python => self.run_pytest(module),
            _ => self.run_declared(source, is_settled),
        };
        let (mocked, uses) = (self.mocked_packages(), self.modules.used_paths().collect());
        TracedFile { source, tests, own_steps, load_steps: self.modules.load_steps.clone(), mocked, uses }
    }

    fn mocked_packages(&self) -> Vec<&'a str> {
        let name = |entry: &Entry<'a>| if let Entry::Mocked(name) = entry { Some(*name) } else { None };
        self.registry.entries.iter().filter_map(name).collect()
    }

    fn run_declared(&mut self, source: &'a Source<'a>, is_settled: Settles<'_, 'a>) -> Vec<TracedTest<'a>> {
        let (declared, others): (Vec<Entry<'a>>, _) =
            self.registry.entries.iter().partition(|entry| matches!(entry, Entry::Test(_)));
        self.registry.entries = others;
        // Mocha's `this`.
        let context = self.record(&[], Some(self.outside(Api::Inert, "this")));
        let (mut traced, mut earlier) =
            (Vec::<TracedTest<'a>>::new(), FxHashMap::<_, Option<usize>>::default());
        for test in
            declared.iter().filter_map(|entry| if let Entry::Test(test) = entry { Some(*test) } else { None })
        {
            let site = test.site.chain().find(|site| site.place.is_in(source));
            let place = site.map_or(source.start(), |site| site.whole());
            let mut titles: Vec<String> = groups(test.group).map(|group| group.title.to_owned()).collect();
            titles.reverse();
            titles.push(test.title.to_owned());
            titles.retain(|title| !title.is_empty());
            let tags = groups(test.group).flat_map(|group| group.tags).chain(test.tags).copied().collect();
            // `None` once a case of this test has settled it.
            let last = earlier.entry((place.span, titles.clone())).or_insert(Some(traced.len()));
            let case = last.and_then(|case| traced.get(case));
            let has_settled =
                case.is_some_and(|it| is_settled(&self.heap, &self.mocked_packages(), &it.steps));
            *last = last.filter(|_| !has_settled).map(|_| traced.len());
            if last.is_none() {
                traced.push(TracedTest { titles, place, tags, steps: Vec::new() });
                continue;
            }
            let steps = self.steps_of(place, |tracer| {
                let this = match test.group.and_then(|group| group.class?.id()) {
                    Some(class) => tracer.instantiate(class, Arguments::default()),
                    None => context,
                };
                tracer.prepare_fixtures(test);
                for runnable in tracer.schedule(test) {
                    tracer.start_at(
                        if std::ptr::eq(runnable, test) { place } else { runnable.site.whole() },
                        "",
                    );
                    match source.language {
                        Language::Ruby => drop(tracer.run_block(runnable.function, this, &[])),
                        _ => tracer.run_script_function(runnable, this),
                    }
                }
            });
            traced.push(TracedTest { titles, place, tags, steps });
        }
        traced
    }

    /// The test between its hooks.
    fn schedule(&self, test: &'a Runnable<'a>) -> Vec<&'a Runnable<'a>> {
        let placed = self.registry.entries.iter().filter_map(|entry| match entry {
            Entry::Before(hook) => Some(((0, depth_if_around(hook.group, test.group)?), *hook)),
            Entry::After(hook) => Some(((2, usize::MAX - depth_if_around(hook.group, test.group)?), *hook)),
            _ => None,
        });
        let mut placed: Vec<_> = placed.chain([((1, 0), test)]).collect();
        placed.sort_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, runnable)| runnable).collect()
    }

    fn steps_of(&mut self, place: Place<'a>, follow: impl FnOnce(&mut Self)) -> Vec<Step<'a>> {
        self.start_at(place, "");
        self.fuel = FUEL >> (2 * self.registry.exhausted).min(MAX_HALVINGS);
        follow(self);
        if self.fuel == 0 {
            self.registry.exhausted += 1;
            self.start_at(place, "");
            self.lose("the test is too large to follow");
        }
        std::mem::take(&mut self.steps)
    }

    /// Handles a call that is addressed to a runner. `None` if it is not one.
    pub fn call_runner(
        &mut self,
        kind: Api,
        call: &'a Foreign<'a>,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        match (kind, self.language()) {
            (Api::Cypress, _) => self.call_cypress(call, arguments),
            (Api::Toolkit, Language::JavaScript) => self.call_toolkit(call, arguments),
            (Api::Test, Language::JavaScript) => self.call_test_api(call, arguments),
            (Api::Test, Language::Ruby) => self.call_rspec_module(call, arguments),
            (Api::Test, _) if call.name == "getfixturevalue" => {
                Some(self.for_each(arguments.get(0).alternatives(), |tracer, name| {
                    tracer.fixture(name.literal().unwrap_or_default(), None)
                }))
            }
            _ => None,
        }
    }

    /// Declares or runs one of the project's own matchers. `None` if the call does neither.
    pub fn call_matcher(&mut self, call: &'a Foreign<'a>, arguments: Arguments<'a>) -> Option<Value<'a>> {
        let declared = match (call.owner(), call.name) {
            ("expect", "extend") => self.heap[arguments.get(0).id()?].fields().to_vec(),
            ("Matchers", "define") => {
                vec![(arguments.get(0).literal()?, arguments.keyword(crate::syntax::BLOCK)?)]
            }
            _ => {
                let matcher = self.matcher(call.name)?;
                let subject = call
                    .chain()
                    .skip(1)
                    .find(|link| link.arguments.is_some())
                    .map_or(Value::Data, |link| link.argument(0));
                self.call(matcher, self.arguments(&[&[subject], arguments.values].concat()));
                return None;
            }
        };
        self.registry
            .entries
            .extend(declared.into_iter().map(|(name, matcher)| Entry::Matcher(name, matcher)));
        Some(Value::Foreign(call))
    }

    fn matcher(&self, name: &str) -> Option<Value<'a>> {
        self.registry.entries.iter().find_map(|entry| match entry {
            Entry::Matcher(other, matcher) if *other == name => Some(*matcher),
            _ => None,
        })
    }

    fn runnable(
        &self,
        title: &'a str,
        tags: &'a [&'a str],
        function: Value<'a>,
        api: Option<&'a Foreign<'a>>,
    ) -> Runnable<'a> {
        Runnable { group: self.registry.group, title, tags, function, row: None, api, site: self.site }
    }

    fn in_group(
        &mut self,
        title: &'a str,
        tags: &'a [&'a str],
        class: Option<Value<'a>>,
        declare: impl FnOnce(&mut Self),
    ) {
        let parent = self.registry.group;
        self.registry.group = Some(self.keep(Group { parent, title, tags, class }));
        declare(self);
        self.registry.group = parent;
    }

    /// The value's texts: itself, its alternatives, or its items.
    fn texts(&mut self, value: Option<Value<'a>>) -> Vec<Value<'a>> {
        let all = value.iter().flat_map(Value::alternatives).flat_map(|one| match one.id() {
            Some(id) => self.heap[id].items.iter().flat_map(Value::alternatives).copied().collect(),
            None => vec![*one],
        });
        all.filter(|one| one.text().is_some()).collect()
    }
}

//! Says of each step of a test whether it reads, writes, or is not understood.
//!
//! A step reads only by a parse, a known API, a control's role or a whole label. Single words only speak against one.

mod action;
mod addresses;
mod browser;
mod controls;
mod fields;
mod form;
mod grammar;
mod graphql;
mod keys;
mod label;
mod libraries;
mod mocks;
mod requests;
mod selector;
mod sense;
mod shell;
mod sign_in;
mod stores;
mod vocabulary;

use std::sync::Arc;

use action::Action;
use form::{Following, Form};
use mocks::Mocks;
use redress_core::endpoint::Endpoint;
use redress_core::words;
use requests::Request;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::trace::apis::Api;
use crate::trace::heap::Heap;
use crate::trace::value::Step;

/// More writes or doubts of one kind tell a reader nothing new.
pub const MAX_ALIKE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Read,
    Unknown,
    Write,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub effect: Effect,
    /// To follow "the test".
    pub what: Arc<str>,
    /// The control, call, request or command that a person could be asked about.
    pub subject: Arc<str>,
    /// Nothing in it looks like a read, so it cannot have been taken for one.
    pub is_opaque: bool,
    /// It is taken for a write by a name, such as `register`, that modules also use to set themselves up.
    pub is_wiring: bool,
}

/// What a team says of its own code.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub reads: Names,
    pub writes: Names,
}

#[derive(Clone, Debug, Default)]
pub struct Names {
    pub helpers: Vec<String>,
    pub urls: Vec<Endpoint>,
    pub buttons: Vec<String>,
    pub mutations: Vec<String>,
}

impl Judgement {
    fn read() -> Self {
        let (what, subject) = Default::default();
        Self { effect: Effect::Read, what, subject, is_opaque: false, is_wiring: false }
    }

    fn unproved(what: impl Into<Arc<str>>, subject: &str) -> Self {
        Self { effect: Effect::Unknown, what: what.into(), subject: subject.into(), ..Self::read() }
    }

    fn opaque(self) -> Self {
        Self { is_opaque: true, ..self }
    }

    pub(super) fn write(what: impl Into<Arc<str>>) -> Self {
        Self { effect: Effect::Write, what: what.into(), ..Self::read() }
    }

    fn is_read(&self) -> bool {
        self.effect == Effect::Read
    }

    fn is_write(&self) -> bool {
        self.effect == Effect::Write
    }

    fn worst(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().reduce(|a, b| if b.effect > a.effect { b } else { a }).unwrap_or_else(Self::read)
    }
}

/// Going by its method and address alone.
pub fn effect_of_request(method: &str, url: &str) -> Effect {
    match requests::method_named(method) {
        Some("POST") => {
            Request { methods: vec![Some("POST")], ..Request::visit(url) }.judge(&Declared::default()).effect
        }
        _ if method == "WEBSOCKET" => Effect::Unknown,
        _ => Effect::Write,
    }
}

pub struct EffectClassifier<'j, 'a> {
    pub heap: &'j Heap<'a>,
    pub declared: &'j Declared,
    pub mocked_packages: &'j [&'a str],
    pub known: &'j mut Known<'a>,
}

/// The actions of one file's steps. Its tests share those of their fixtures.
#[derive(Default)]
pub struct Known<'a> {
    actions: FxHashMap<usize, Action>,
    /// What is worth keeping of each fixture's steps.
    digests: FxHashMap<usize, Vec<Step<'a>>>,
}

fn key(step: &Step<'_>) -> usize {
    std::ptr::from_ref(step.call).addr()
}

impl<'a> EffectClassifier<'_, 'a> {
    fn action(&self, step: &Step<'a>) -> Action {
        let is_within =
            |names: &[String]| names.iter().any(|name| step.makers().any(|site| site.is_call_of(name)));
        if self.declared.writes.helpers.iter().any(|name| step.site.is_call_of(name)) {
            Action::Judged(Judgement::write(format!(
                "calls `{}`, which the settings declare a write",
                step.site.name
            )))
        } else if is_within(&self.declared.writes.helpers) {
            Action::Nothing
        } else if is_within(&self.declared.reads.helpers)
            || !self.mocked_packages.is_empty() && self.mocked_packages.contains(&step.call.root())
        {
            Action::Read
        } else {
            match Action::of(self.heap, step) {
                Action::Mock(_) | Action::StartMocks if !step.is_certain => Action::Nothing,
                // A handler that sends the request itself.
                Action::Request(_)
                    if step
                        .call
                        .argument(0)
                        .foreign()
                        .is_some_and(|it| it.chain().any(|link| link.kind == Api::Route)) =>
                {
                    Action::PassThrough
                }
                action => action,
            }
        }
    }

    /// Without those that say nothing, and with each fixture's in its place.
    fn telling(&mut self, steps: &[Step<'a>]) -> Vec<Step<'a>> {
        let (mut telling, mut has_acted) = (Vec::with_capacity(steps.len()), false);
        for step in steps {
            if let Some(shared) = step.shared {
                let address = std::ptr::from_ref(shared).addr();
                if !self.known.digests.contains_key(&address) {
                    let digest = self.digest(shared);
                    self.known.digests.insert(address, digest);
                }
                telling.extend(&self.known.digests[&address]);
                continue;
            } else if step.kind == Api::Assertion && !has_acted {
                // What a test expects bears only on the control before it.
                continue;
            } else if !self.known.actions.contains_key(&key(step)) {
                self.known.actions.insert(key(step), self.action(step));
            }
            let action = &self.known.actions[&key(step)];
            has_acted |= action.is_an_act() && !matches!(action, Action::Visit(_));
            telling.extend(Some(step).filter(|_| !matches!(action, Action::Nothing)));
        }
        telling
    }

    /// Of the steps that need no context, a few of each kind are as good as all, unless a comment may excuse them.
    fn digest(&mut self, steps: &[Step<'a>]) -> Vec<Step<'a>> {
        let (mut steps, mut names, mut counts) =
            (self.telling(steps), FxHashSet::default(), FxHashMap::default());
        steps.retain(|step| match &self.known.actions[&key(step)] {
            Action::Read => names.insert((step.call.root(), step.call.name)),
            Action::Judged(_) if step.site.chain().any(|site| site.place.source.has_remarks) => true,
            Action::Judged(it) => {
                *counts.entry((it.is_write(), it.is_opaque)).and_modify(|it| *it += 1).or_insert(1)
                    <= MAX_ALIKE
            }
            _ => true,
        });
        steps
    }

    /// Calls `found` with each step that says something, and with its judgement unless it reads.
    pub fn judge(&mut self, steps: &[Step<'a>], mut found: impl FnMut(&Step<'a>, Option<Judgement>)) {
        let steps = &self.telling(steps);
        let actions: Vec<&Action> = steps.iter().map(|step| &self.known.actions[&key(step)]).collect();
        let mut visit = Visit { declared: self.declared, form: Form::default(), mocks: Mocks::default() };
        for (position, step) in steps.iter().enumerate() {
            if let Action::Read = actions[position] {
                found(step, None);
            } else if let Some(judgement) = visit.take(position, &actions) {
                found(step, Some(judgement).filter(|it| !it.is_read()));
            }
        }
        visit.form.leave();
        visit.form.abandoned.into_iter().for_each(|(position, doubt)| found(&steps[position], Some(doubt)));
    }
}

/// The state of the page and its mocks, as a test goes on.
struct Visit<'t> {
    declared: &'t Declared,
    form: Form<'t>,
    mocks: Mocks<'t>,
}

impl<'t> Visit<'t> {
    fn take(&mut self, position: usize, actions: &'t [&'t Action]) -> Option<Judgement> {
        let (declared, following) = (self.declared, Following(&actions[position + 1..]));
        let (label, judgement) = match actions[position] {
            Action::Judged(judgement) => return Some(judgement.clone()),
            Action::Visit(urls) => {
                self.form.go_to(words::split(&urls.join(" ")));
                return Some(Judgement::worst(urls.iter().map(|url| Request::visit(url).judge(declared))));
            }
            Action::Focus(label) => {
                self.form.focus = Some(label);
                return Some(Judgement::read());
            }
            Action::Reload => {
                self.form.leave();
                return Some(Judgement::read());
            }
            Action::Request(request) | Action::Awaited(request) => {
                let mut parts =
                    following.actions().take_while(|it| matches!(it, Action::Nothing | Action::Body(_)));
                let whole = parts.find_map(|next| match next {
                    Action::Body(body) => Some(Request { body: body.clone(), ..(**request).clone() }),
                    _ => None,
                });
                let request = whole.as_ref().unwrap_or(request);
                return Some(self.mocks.over_request(request, request.judge(declared)));
            }
            action @ (Action::Mock(_) | Action::StartMocks | Action::Unmock | Action::EndMocks) => {
                self.mocks.take(action, following);
                return None;
            }
            Action::Set(set) => {
                let judged = fields::set(&set.field, set.how, &mut self.form, following, declared);
                let judgement = judged.unwrap_or_else(|doubt| {
                    self.form
                        .pending
                        .extend((!self.mocks.catch_all(set.field.page)).then_some((position, doubt)));
                    Judgement::read()
                });
                let sent = set
                    .presses_enter
                    .then(|| controls::submit(&set.field, &mut self.form, following, declared));
                (&set.field, Judgement::worst(sent.into_iter().chain([judgement])))
            }
            Action::Click(label) => (label, controls::click(label, &mut self.form, following, declared)),
            Action::Submit(label) => (label, controls::submit(label, &mut self.form, following, declared)),
            Action::Drag(label) if following.announces_success() => {
                (label, Judgement::write("drags something and then expects a notice of success"))
            }
            Action::Drag(label) => (label, label.doubt("drags {}, which may be saved").opaque()),
            _ => return None,
        };
        Some(self.mocks.over_control(label, &self.form.page, judgement))
    }
}

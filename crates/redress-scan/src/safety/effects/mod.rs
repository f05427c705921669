//! Says of each step of a test whether it reads, writes, or is not understood.

mod action;
mod addresses;
mod browser;
mod controls;
mod graphql;
mod label;
mod libraries;
mod mocks;
mod requests;
mod sense;
mod vocabulary;

use std::sync::Arc;

use action::Action;
use controls::Form;
use mocks::Mock;
use redress_core::endpoint::Endpoint;
use redress_core::words;
use requests::Request;
use rustc_hash::FxHashMap;
use vocabulary::WORDS;

use crate::trace::apis::Api;
use crate::trace::heap::Heap;
use crate::trace::value::Step;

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
        Self { effect: Effect::Read, what: Arc::default(), is_wiring: false }
    }

    fn unknown(what: impl Into<Arc<str>>) -> Self {
        Self { effect: Effect::Unknown, what: what.into(), is_wiring: false }
    }

    fn write(what: impl Into<Arc<str>>) -> Self {
        Self { effect: Effect::Write, what: what.into(), is_wiring: false }
    }

    fn is_read(&self) -> bool {
        self.effect == Effect::Read
    }
}

/// The actions of one file's steps. Its tests share those of their fixtures.
pub struct EffectClassifier<'j, 'a> {
    heap: &'j Heap<'a>,
    declared: &'j Declared,
    mocked_packages: &'j [&'a str],
    actions: FxHashMap<usize, Action>,
}

impl<'j, 'a> EffectClassifier<'j, 'a> {
    pub fn new(heap: &'j Heap<'a>, declared: &'j Declared, mocked_packages: &'j [&'a str]) -> Self {
        Self { heap, declared, mocked_packages, actions: FxHashMap::default() }
    }

    fn action(&self, step: &Step<'a>) -> Action {
        let is_within =
            |names: &[String]| names.iter().any(|name| step.site.chain().any(|site| site.is_call_of(name)));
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
            Action::Judged(Judgement::read())
        } else {
            match Action::of(self.heap, step) {
                Action::Mock(_) if !step.is_certain => Action::Nothing,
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

    /// Calls `found` with each step that says something.
    pub fn judge(&mut self, steps: &[Step<'a>], mut found: impl FnMut(&Step<'a>, Judgement)) {
        let key = |step: &Step<'a>| std::ptr::from_ref(step.call).addr();
        for step in steps {
            if !self.actions.contains_key(&key(step)) {
                self.actions.insert(key(step), self.action(step));
            }
        }
        let actions: Vec<&Action> = steps.iter().map(|step| &self.actions[&key(step)]).collect();
        let mut visit =
            Visit { declared: self.declared, form: Form::default(), mocks: Vec::new(), answers_write: false };
        for (position, step) in steps.iter().enumerate() {
            if let Some(judgement) = visit.take(actions[position], &actions[position + 1..]) {
                found(step, judgement);
            }
        }
    }
}

/// The state of the page and its mocks, as a test goes on.
struct Visit<'t> {
    declared: &'t Declared,
    form: Form<'t>,
    mocks: Vec<&'t Mock>,
    /// Some mock is made for a write.
    answers_write: bool,
}

impl<'t> Visit<'t> {
    fn take(&mut self, action: &'t Action, following: &[&'t Action]) -> Option<Judgement> {
        let declared = self.declared;
        let acts_on_page = matches!(
            action,
            Action::Click(_) | Action::Submit(_) | Action::Tick(_) | Action::Fill { .. } | Action::Choose(_)
        );
        let context =
            if acts_on_page && !self.mocks.is_empty() { self.context(action) } else { String::new() };
        let by_control = match action {
            Action::Nothing => return None,
            Action::Expect(_) => return None,
            Action::Judged(judgement) => return Some(judgement.clone()),
            Action::Visit(url) => {
                self.form = Form { page: words::split(url), ..Form::default() };
                return Some(Request::visit(url).judge(declared, &self.mocks));
            }
            Action::Reload => {
                self.form.clear();
                return Some(Judgement::read());
            }
            Action::Request(request) | Action::Awaited(request) => {
                let body = following
                    .iter()
                    .take_while(|next| matches!(next, Action::Nothing | Action::Body(_)))
                    .find_map(|next| match next {
                        Action::Body(body) => Some(Request { body: body.clone(), ..(**request).clone() }),
                        _ => None,
                    });
                return Some(body.as_ref().unwrap_or(request).judge(declared, &self.mocks));
            }
            Action::Body(_) | Action::PassThrough | Action::AnswersWrite => return None,
            Action::Mock(mock) => {
                let mut handler = following.iter().take_while(|next| {
                    !matches!(next, Action::Mock(_) | Action::Visit(_) | Action::Click(_))
                });
                if handler.clone().any(|next| matches!(next, Action::PassThrough)) {
                    // A later route comes first, so one that lets requests through may undo the others.
                    self.mocks.retain(|other| other.pattern != mock.pattern && !mock.catches_everything());
                } else {
                    self.answers_write |=
                        mock.is_in_browser && handler.any(|next| matches!(next, Action::AnswersWrite));
                    self.mocks.push(mock);
                }
                return None;
            }
            Action::Unmock => {
                self.mocks.clear();
                return None;
            }
            Action::Fill { field, presses_enter } => {
                self.form.typed.push(field);
                match presses_enter {
                    true => controls::submit(field, &mut self.form, following, declared),
                    false => controls::change(field, following),
                }
            }
            Action::Choose(field) => {
                self.form.chosen.push(field);
                controls::change(field, following)
            }
            Action::Tick(field) => {
                self.form.chosen.push(field);
                controls::tick(field, following, declared)
            }
            Action::Click(label) => controls::click(label, &mut self.form, following, declared),
            Action::Submit(label) => controls::submit(label, &mut self.form, following, declared),
            Action::Drag if controls::announces_success(following) => {
                Judgement::write("drags something and then expects a notice of success")
            }
            Action::Drag => Judgement::unknown("drags something, which may be saved"),
        };
        Some(if by_control.is_read() { by_control } else { self.under_mocks(by_control, &context) })
    }

    /// The words of the page, the form and the control.
    fn context(&self, action: &Action) -> String {
        let control =
            if let Action::Click(label) | Action::Submit(label) = action { Some(label) } else { None };
        let labels = self.form.typed.iter().copied().chain(control).map(label::Label::all_words);
        labels.chain([self.form.page.clone()]).collect::<Vec<_>>().join(" ")
    }

    /// The request behind a control is not seen, so a mock counts only if it takes all that the page may send,
    /// or is plainly for this form.
    fn under_mocks(&self, judgement: Judgement, context: &str) -> Judgement {
        let table = &WORDS.requests;
        let may_write = |mock: &&&Mock| mock.is_in_browser && mock.method.as_deref() != Some("GET");
        let mut doubt = None;
        for mock in self.mocks.iter().filter(may_write) {
            let words = words::split(&mock.pattern);
            let is_open_ended = mock.is_regex || mock.pattern.ends_with("**");
            let is_elsewhere =
                addresses::parts(&mock.pattern).0.is_some_and(|host| !host.starts_with("localhost"));
            let is_broad = mock.catches_everything()
                || table.backends.is_in(words::last(&words)) && is_open_ended && !is_elsewhere;
            // The address of a list also takes a new item, but not a change to one.
            let could_catch = is_open_ended
                || mock.method.is_some()
                || table.additions.is_in(context) && !WORDS.requests.acting.is_in(context);
            let is_telling = |word: &&str| {
                word.len() > 3 && !table.backends.is_in(word) && !matches!(*word, "http" | "https")
            };
            let is_related = words.split(' ').rfind(is_telling).is_some_and(|word| {
                context.split(' ').any(|other| other.trim_end_matches('s') == word.trim_end_matches('s'))
            });
            if table.telemetry.is_in(&words) || WORDS.controls.sign_in.is_in(&words) {
                continue;
            } else if is_broad || is_related && could_catch {
                return Judgement::read();
            } else if is_related || mock.method.is_some() || self.answers_write {
                doubt = Some(&mock.pattern);
            }
        }
        match doubt {
            Some(pattern) => Judgement::unknown(format!(
                "{}, and the mock of {pattern} may not catch that",
                judgement.what
            )),
            None => judgement,
        }
    }
}

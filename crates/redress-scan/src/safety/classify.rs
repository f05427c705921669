//! Turns traced tests into verdicts.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use redress_core::outcome::Location;
use redress_core::words;

use super::annotation::{self, Annotation, Basis};
use super::effects::{Declared, Effect, EffectClassifier, Judgement, Known, MAX_ALIKE};
use super::verdict::{Class, ClassifiedTest, File, Hit};
use crate::syntax::source::Place;
use crate::trace::apis::Api;
use crate::trace::heap::Heap;
use crate::trace::suites::TracedFile;
use crate::trace::value::{CallSite, Step};

/// The names that an API is known by: its start, a client on the way, and the call.
type ApiName<'a> = [&'a str; 3];

struct Findings<'j, 'a> {
    judge: EffectClassifier<'j, 'a>,
    reads: FxHashSet<ApiName<'a>>,
}

fn api<'a>(step: &Step<'a>) -> ApiName<'a> {
    match step.kind {
        Api::Lost => ["unresolved", "", ""],
        Api::Http if step.call.owner() == "request" => [step.call.root(), "request", step.call.name],
        _ => [step.call.root(), "", step.call.name],
    }
}

fn api_name(mut names: Vec<&str>) -> String {
    names.retain(|name| !name.is_empty());
    names.dedup();
    words::split(&names.join(" ")).replace(' ', "-")
}

fn line(place: Place<'_>) -> Location {
    Location { path: place.source.path.to_owned(), line: place.line() }
}

/// The calls on which a comment speaks of a step. The runner's own is none, or a comment on a test would cover all of it.
fn commented_calls<'a>(step: &Step<'a>) -> impl Iterator<Item = &'a CallSite<'a>> {
    let own = step.site;
    let has_remarks = own.chain().any(|site| site.place.source.has_remarks);
    let makers = step.makers().take_while(move |_| has_remarks);
    makers.filter(move |site| site.caller.is_some() || std::ptr::eq(*site, own))
}

/// `None` if a comment says that the step, which the scan doubts, only reads.
fn answered(step: &Step<'_>, judgement: Judgement) -> Option<Judgement> {
    let answers = commented_calls(step).filter(|_| judgement.effect == Effect::Unknown);
    match answers.filter_map(|site| annotation::answer(site, &judgement.subject)).max() {
        Some(Effect::Write) => {
            Some(Judgement::write(format!("uses \"{}\", which a comment says writes", judgement.subject)))
        }
        Some(_) => None,
        None => Some(judgement),
    }
}

/// Its effect, whether it is waived, and whether it is opaque.
type Kind = (Effect, bool, bool);

fn kind(hit: &Hit) -> Kind {
    (hit.effect, hit.waiver.is_some(), hit.is_opaque)
}

fn has_room(hits: &[Hit], new: Kind) -> bool {
    let is_moot = new.0 == Effect::Unknown && hits.iter().any(Hit::is_unwaived_write);
    !is_moot && hits.iter().filter(|hit| kind(hit) == new).count() < MAX_ALIKE
}

fn hit(step: &Step<'_>, judgement: &Judgement, waiver: Option<&str>) -> Hit {
    let mut chain: Vec<Location> = step.site.chain().map(|site| line(site.place)).collect();
    chain.reverse();
    chain.dedup();
    let (name, what) = (api_name(api(step).to_vec()), judgement.what.to_string());
    // What the runner itself does has no call that a comment could stand on.
    let subject =
        (!step.site.name.is_empty() && step.site.place.span.end > 0).then(|| judgement.subject.to_string());
    let (effect, is_opaque) = (judgement.effect, judgement.is_opaque);
    Hit { effect, name, what, subject, is_opaque, chain, waiver: waiver.map(str::to_owned) }
}

impl<'a> Findings<'_, 'a> {
    fn hits(&mut self, steps: &[Step<'a>], adjust: impl Fn(Judgement) -> Judgement) -> Vec<Hit> {
        let (mut hits, mut seen) = (Vec::<Hit>::new(), FxHashSet::default());
        self.judge.judge(steps, |step, judgement| {
            let Some(judgement) = judgement.and_then(|it| answered(step, adjust(it))) else {
                self.reads.insert(api(step));
                return;
            };
            let waiver = commented_calls(step)
                .filter(|_| judgement.effect == Effect::Write)
                .find_map(annotation::waiver);
            if has_room(&hits, (judgement.effect, waiver.is_some(), judgement.is_opaque))
                && seen.insert((
                    step.site.place.source.path,
                    step.site.place.span,
                    judgement.what.clone(),
                    waiver.is_some(),
                ))
            {
                hits.push(hit(step, &judgement, waiver));
            }
        });
        hits
    }
}

/// Modules call all sorts of libraries to set themselves up, so there a name such as `register` shows no write.
pub fn while_loading(judgement: Judgement) -> Judgement {
    if !judgement.is_wiring {
        return Judgement { is_opaque: false, ..judgement };
    }
    let what = format!("loads a module that calls `{}`, whose code was not found", judgement.subject);
    Judgement { effect: Effect::Unknown, what: what.into(), ..judgement }
}

pub fn hits<'a>(
    judge: EffectClassifier<'_, 'a>,
    steps: &[Step<'a>],
    adjust: impl Fn(Judgement) -> Judgement,
) -> Vec<Hit> {
    Findings { judge, reads: FxHashSet::default() }.hits(steps, adjust)
}

pub fn file<'a>(
    heap: &Heap<'a>,
    declared: &Declared,
    known: &mut Known<'a>,
    traced: &TracedFile<'a>,
) -> File {
    let judge = EffectClassifier { heap, declared, mocked_packages: &traced.mocked, known };
    let mut findings = Findings { judge, reads: FxHashSet::default() };
    let mut shared = findings.hits(&traced.load_steps, while_loading);
    findings.reads.clear();
    shared.extend(findings.hits(&traced.own_steps, |it| it));
    let in_comment = Annotation::of_file(traced.source);
    let basis = Basis::of_file(traced.source);
    let mut tests: Vec<ClassifiedTest> = Vec::new();
    let mut positions = FxHashMap::default();
    for test in &traced.tests {
        let mut hits = findings.hits(&test.steps, |it| it);
        hits.extend(shared.iter().cloned());
        let start = line(test.place);
        hits.iter_mut()
            .filter(|hit| hit.chain.first() != Some(&start))
            .for_each(|hit| hit.chain.insert(0, start.clone()));
        let steps =
            test.steps.iter().flat_map(|step| step.shared.map_or(std::slice::from_ref(step), |all| *all));
        let browser = steps.into_iter().find(|step| matches!(step.kind, Api::Browser | Api::Cypress));
        let by_tag = test.tags.iter().filter_map(|tag| Annotation::of_tag(tag)).max();
        let annotation = by_tag.max(in_comment);
        // The rows of a table are one test.
        let position = *positions.entry((start.line, &test.titles)).or_insert(tests.len());
        match tests.get_mut(position) {
            Some(last) => {
                for hit in hits {
                    let is_same = |it: &Hit| {
                        (&it.what, it.chain.last(), &it.waiver) == (&hit.what, hit.chain.last(), &hit.waiver)
                    };
                    if has_room(&last.hits, kind(&hit)) && !last.hits.iter().any(is_same) {
                        last.hits.push(hit);
                    }
                }
                (last.class, last.annotation) =
                    (Class::of(&last.hits), last.annotation.zip(annotation).map(|(a, b)| a.max(b)));
            }
            None => tests.push(ClassifiedTest {
                titles: test.titles.clone(),
                line: start.line,
                class: Class::of(&hits),
                annotation,
                basis: if by_tag.is_some() { Basis::Person } else { basis },
                is_observed: false,
                hits,
                browser: browser.map(|step| step.call.root().to_owned()),
            }),
        }
    }
    // Beside a write, a doubt no longer matters.
    for test in tests.iter_mut().filter(|test| test.hits.iter().any(Hit::is_unwaived_write)) {
        test.hits.retain(|hit| hit.effect == Effect::Write);
    }
    let reads: BTreeSet<String> = findings.reads.iter().map(|api| api_name(api.to_vec())).collect();
    let worst = tests.iter().map(|test| test.class).max().unwrap_or(Class::of(&shared));
    let problem = match traced.source.problem {
        Some(why) => Some(why.to_owned()),
        None if tests.is_empty() => {
            Some(shared.first().map_or("no test was found in it".to_owned(), |hit| {
                format!("no test was found in it, and it {}", hit.what)
            }))
        }
        None => (worst == Class::Safe && reads.is_empty())
            .then(|| "nothing in it is seen to read or to write".to_owned()),
    };
    if problem.is_some() {
        tests.iter_mut().for_each(|test| test.class = test.class.max(Class::Ambiguous));
    }
    let by_tags = tests
        .iter()
        .map(|test| test.annotation)
        .collect::<Option<Vec<_>>>()
        .and_then(|all| all.into_iter().max());
    let mut uses: Vec<String> = traced.uses.iter().map(|path| (*path).to_owned()).collect();
    uses.sort();
    File {
        path: traced.source.path.to_owned(),
        class: if problem.is_some() { worst.max(Class::Ambiguous) } else { worst },
        annotation: by_tags.or(in_comment),
        comment: in_comment,
        fingerprint: super::fingerprint(traced.source.text),
        tests,
        hits: shared,
        reads,
        problem,
        is_unread: traced.source.problem.is_some(),
        uses,
        observed_on: None,
    }
}

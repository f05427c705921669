//! What a person is asked: once for a step that several ambiguous files share, and then once for each file that is left.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use redress_core::outcome::Location;
use redress_core::text::count;
use redress_scan::{Annotation, Class, Effect, File, Hit, answer_text};

use crate::jobs::safety::{Project, annotate, describe};
use crate::output::console;

/// An answer covers no place that its question did not show.
const MAX_PLACES: usize = 10;

/// A control, call or request of unknown effect.
pub struct Shared {
    pub what: String,
    pub subject: String,
    pub places: BTreeSet<Location>,
    pub files: BTreeSet<String>,
}

fn doubts(file: &File) -> impl Iterator<Item = &Hit> {
    file.tests.iter().filter(|test| test.class == Class::Ambiguous).flat_map(|test| &test.hits)
}

/// Why a file is ambiguous.
pub fn doubt(file: &File) -> String {
    file.problem
        .clone()
        .or(doubts(file).next().map(|hit| format!("it {}", describe(hit))))
        .unwrap_or_default()
}

pub fn question(file: &File) -> String {
    format!("Can {} change data on the server? The scan cannot tell: {}.", file.path, doubt(file))
}

/// Those that concern the most files come first.
pub fn shared<'f>(files: impl IntoIterator<Item = &'f File>) -> Vec<Shared> {
    let mut users: BTreeMap<(&str, &str), BTreeMap<&Location, BTreeSet<&String>>> = BTreeMap::new();
    let is_open = |file: &&File| {
        file.awaits_annotation() || file.tests.iter().any(|test| file.unvouched(test).is_some())
    };
    for file in files.into_iter().filter(|file| file.class == Class::Ambiguous).filter(is_open) {
        for hit in doubts(file) {
            if let (Some(subject), Some(place)) = (&hit.subject, hit.chain.last()) {
                users.entry((&hit.what, subject)).or_default().entry(place).or_default().insert(&file.path);
            }
        }
    }
    let mut all = Vec::new();
    for ((what, subject), by_place) in users {
        all.extend(Vec::from_iter(by_place).chunks(MAX_PLACES).map(|places| Shared {
            what: what.to_owned(),
            subject: subject.to_owned(),
            places: places.iter().map(|(place, _)| (*place).clone()).collect(),
            files: places.iter().flat_map(|(_, files)| files).map(|path| (*path).clone()).collect(),
        }));
    }
    all.retain(|it| it.files.len() > 1);
    all.sort_by_key(|it| std::cmp::Reverse(it.files.len()));
    all
}

impl Shared {
    pub fn question(&self) -> String {
        let places: Vec<String> = self.places.iter().map(ToString::to_string).collect();
        let (files, places) = (count(self.files.len(), "file"), places.join(", "));
        format!("In {files}, a test {} ({places}). Can that change data on the server?", self.what)
    }
}

/// Writes each answer as a comment on the step. Returns whether there was any.
pub fn ask_shared(project: &mut Project, files: &[File], errors: &mut Vec<String>) -> Result<bool> {
    let mut answers: BTreeMap<String, Vec<(usize, String)>> = BTreeMap::new();
    let mut writers: BTreeSet<String> = BTreeSet::new();
    let steps = shared(files);
    let paths = steps.iter().flat_map(|step| &step.places).map(|place| &place.path);
    let before: BTreeMap<String, Vec<u8>> = paths
        .map(|path| (path.clone(), std::fs::read(project.tree.root.join(path)).unwrap_or_default()))
        .collect();
    for step in steps {
        redress_run::interrupt::check()?;
        let answer =
            (!step.files.is_subset(&writers)).then(|| ask(&project.redact(&step.question()))).flatten();
        let effect = match answer {
            Some(Annotation::Safe) => Effect::Read,
            Some(Annotation::Unsafe) => Effect::Write,
            None => continue,
        };
        writers.extend(step.files.into_iter().filter(|_| effect == Effect::Write));
        for place in step.places {
            answers.entry(place.path).or_default().push((place.line, answer_text(effect, &step.subject)));
        }
    }
    let is_any = !answers.is_empty();
    for (path, comments) in answers {
        errors.extend(
            annotate::add_comments(&project.tree.root, &path, comments, &before[&path])
                .err()
                .map(|it| format!("{it:#}")),
        );
    }
    Ok(is_any)
}

pub fn ask(question: &str) -> Option<Annotation> {
    let mut question = format!("\n{question}\n");
    loop {
        match console::ask(&(std::mem::take(&mut question) + "safe, unsafe or skip? "))?
            .to_lowercase()
            .as_str()
        {
            "safe" => return Some(Annotation::Safe),
            "unsafe" => return Some(Annotation::Unsafe),
            "skip" | "" => return None,
            _ => {}
        }
    }
}

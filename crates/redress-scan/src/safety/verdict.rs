//! The result of a scan: for each test and file, whether it can write, and how.

use std::collections::BTreeSet;

use redress_core::outcome::Location;

use super::annotation::{Annotation, Basis};
use super::effects::Effect;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Safe,
    Ambiguous,
    Unsafe,
}

/// A write, or something whose effect is not known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    pub effect: Effect,
    /// The API that it goes through, as `page-request-post`.
    pub name: String,
    /// To follow "the test".
    pub what: String,
    /// The control, call or request that a comment on its last line may answer for.
    pub subject: Option<String>,
    /// Nothing in it looks like a read.
    pub is_opaque: bool,
    /// From the test to the call.
    pub chain: Vec<Location>,
    pub waiver: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ClassifiedTest {
    /// The names of its groups, then its own. `‹name›` stands for a part that is worked out at run time.
    pub titles: Vec<String>,
    pub line: usize,
    pub class: Class,
    /// From its tags and its file's comment.
    pub annotation: Option<Annotation>,
    pub basis: Basis,
    /// Its class comes from a run that was watched, and not from its code.
    pub is_observed: bool,
    pub hits: Vec<Hit>,
    /// The library through which it drives a browser.
    pub browser: Option<String>,
}

#[derive(Clone, Debug)]
pub struct File {
    pub path: String,
    pub class: Class,
    /// From a comment, or from tags that leave no test without.
    pub annotation: Option<Annotation>,
    /// What a comment says of the whole file.
    pub comment: Option<Annotation>,
    /// Of its text as it was scanned.
    pub fingerprint: u64,
    pub tests: Vec<ClassifiedTest>,
    /// What it does as it loads. Each test has these too.
    pub hits: Vec<Hit>,
    /// The APIs through which it reads.
    pub reads: BTreeSet<String>,
    /// Why it is ambiguous, if no test's hit says why.
    pub problem: Option<String>,
    /// It could not be read or parsed, as its `problem` says.
    pub is_unread: bool,
    /// The project's files that it reaches.
    pub uses: Vec<String>,
    /// The day of the watched run that gives some test of it its class.
    pub observed_on: Option<String>,
}

/// Code that runs whichever tests are selected.
#[derive(Clone, Debug)]
pub struct SetUp {
    /// The settings file that names it.
    pub config: String,
    pub path: String,
    /// A test file of a project that others depend on, and not a global set-up.
    pub is_project: bool,
    pub annotation: Option<Annotation>,
    pub class: Class,
    pub hits: Vec<Hit>,
}

#[derive(Clone, Debug, Default)]
pub struct Scan {
    pub files: Vec<File>,
    pub set_ups: Vec<SetUp>,
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::Safe => Annotation::Safe.name(),
            Self::Ambiguous => "ambiguous",
            Self::Unsafe => Annotation::Unsafe.name(),
        }
    }

    /// The annotation that says the same.
    pub fn annotation(self) -> Option<Annotation> {
        match self {
            Self::Safe => Some(Annotation::Safe),
            Self::Ambiguous => None,
            Self::Unsafe => Some(Annotation::Unsafe),
        }
    }

    pub(crate) fn of(hits: &[Hit]) -> Self {
        match hits.iter().map(|hit| hit.effect).max() {
            Some(Effect::Write) => Self::Unsafe,
            Some(Effect::Unknown) => Self::Ambiguous,
            _ => Self::Safe,
        }
    }
}

impl File {
    /// It did not parse, or a test has a step that says nothing of what it does.
    pub fn is_opaque(&self) -> bool {
        self.problem.is_some() || self.tests.iter().flat_map(|test| &test.hits).any(|hit| hit.is_opaque)
    }

    /// A doubt about a test whose `@prod-safe` no person need have given.
    ///
    /// `--write-annotations` passes over a file with an opaque step, so there a bare comment is a person's.
    pub fn unvouched<'t>(&self, test: &'t ClassifiedTest) -> Option<&'t Hit> {
        let is_vouched_for = || test.basis == Basis::Person || test.basis == Basis::Bare && self.is_opaque();
        let is_claimed = test.annotation == Some(Annotation::Safe) && test.class == Class::Ambiguous;
        test.hits.iter().find(|hit| hit.effect == Effect::Unknown).filter(|_| is_claimed && !is_vouched_for())
    }

    /// Nobody has said anything of it or of any of its tests.
    pub fn awaits_annotation(&self) -> bool {
        self.comment.is_none() && self.tests.iter().all(|test| test.annotation.is_none())
    }
}

impl SetUp {
    pub fn of_project(config: &str, file: &File) -> Self {
        let hits = file.tests.iter().flat_map(|test| &test.hits).chain(&file.hits).cloned().collect();
        let annotation = file.tests.iter().map(|test| test.annotation).max().unwrap_or(file.comment);
        Self {
            config: config.to_owned(),
            path: file.path.clone(),
            is_project: true,
            annotation,
            class: file.class,
            hits,
        }
    }
}

impl Hit {
    pub fn is_unwaived_write(&self) -> bool {
        self.effect == Effect::Write && self.waiver.is_none()
    }
}

impl ClassifiedTest {
    /// It is annotated as safe, and yet writes.
    pub fn is_belied(&self) -> bool {
        self.annotation == Some(Annotation::Safe) && self.hits.iter().any(Hit::is_unwaived_write)
    }

    pub fn name(&self) -> String {
        self.titles.join(" › ")
    }

    /// Whether a runner's names for a test could be this one's.
    pub fn could_be(&self, titles: &[String]) -> bool {
        let (pattern, name) = (self.titles.join(" "), titles.join(" "));
        let mut parts = crate::trace::value::known_parts(&pattern);
        let Some(mut rest) = parts.next().and_then(|start| name.strip_prefix(start)) else { return false };
        let Some(end) = parts.next_back() else { return rest.is_empty() };
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else { return false };
            rest = after;
        }
        rest.ends_with(end)
    }
}

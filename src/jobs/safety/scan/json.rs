//! The scan's report. These types are a public contract: add to them, and change nothing.

use std::collections::{BTreeMap, BTreeSet};

use redress_scan::{Annotation, Class, Effect, Scan, answer_text};
use schemars::JsonSchema;
use serde::Serialize;

use crate::jobs::safety::{Project, chain};

const SCHEMA_VERSION: u32 = 1;

/// The result of `redress safety scan`.
#[derive(Serialize, JsonSchema)]
pub struct Document {
    schema_version: u32,
    ran_at: String,
    glob_or_path: String,
    total_files_scanned: usize,
    /// How many files are `prod-safe`, `not-prod-safe` and `ambiguous`.
    pub classifications: BTreeMap<&'static str, usize>,
    pub annotations_written: usize,
    pub files: Vec<File>,
    /// Code that runs whichever tests are selected.
    pub set_ups: Vec<SetUp>,
    /// Steps of unknown effect that several ambiguous files share, with the most shared first.
    pub shared_questions: Vec<SharedQuestion>,
}

#[derive(Serialize, JsonSchema)]
pub struct SharedQuestion {
    pub question: String,
    /// As `path:line`.
    places: Vec<String>,
    files: BTreeSet<String>,
    /// The comment to put above each place if the step only reads.
    pub if_it_reads: String,
    if_it_writes: String,
}

#[derive(Serialize, JsonSchema)]
pub struct File {
    pub path: String,
    /// `prod-safe` or `not-prod-safe`.
    pub existing_annotation: Option<&'static str>,
    /// That of its worst test: `prod-safe`, `not-prod-safe` or `ambiguous`.
    pub auto_classification: &'static str,
    /// The day on which it was watched, if its class comes from that and not from its code.
    pub observed_on: Option<String>,
    /// The APIs through which it writes.
    mutation_hits: BTreeSet<String>,
    readonly_hits: BTreeSet<String>,
    pub annotation_written: Option<&'static str>,
    #[serde(rename = "_ambiguity_reason")]
    pub ambiguity_reason: Option<String>,
    /// What a person must answer, for an ambiguous file with no annotation.
    pub question: Option<String>,
    /// Some test's annotation says the opposite of the scan.
    pub disagrees: bool,
    pub tests: Vec<Test>,
    #[serde(skip)]
    pub awaits_annotation: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Test {
    /// With its groups. `‹name›` stands for a part that is worked out at run time.
    pub name: String,
    pub line: usize,
    pub classification: &'static str,
    /// Its class comes from a run that was watched.
    pub observed: bool,
    pub annotation: Option<&'static str>,
    pub hits: Vec<Hit>,
}

#[derive(Serialize, JsonSchema)]
pub struct Hit {
    /// `write` or `unknown`.
    effect: &'static str,
    /// The API that it goes through.
    name: String,
    pub what: String,
    /// From the test to the call, as `path:line`.
    pub chain: Vec<String>,
    /// The reason of its `redress-allow-write` comment.
    pub waived: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SetUp {
    pub path: String,
    /// `global-setup` or `setup-project`.
    kind: &'static str,
    /// The settings file that names it.
    config: String,
    pub classification: &'static str,
    pub hits: Vec<Hit>,
}

impl Hit {
    pub fn is_write(&self) -> bool {
        self.effect == "write"
    }

    fn all(project: &mut Project, hits: &[redress_scan::Hit]) -> Vec<Self> {
        let convert = |hit: &redress_scan::Hit| Self {
            effect: if hit.effect == Effect::Write { "write" } else { "unknown" },
            name: hit.name.clone(),
            what: project.redact(&hit.what),
            chain: chain(hit),
            waived: hit.waiver.as_ref().map(|reason| project.redact(reason)),
        };
        hits.iter().map(convert).collect()
    }
}

impl File {
    fn of(project: &mut Project, file: &redress_scan::File, written: Option<Annotation>) -> Self {
        let writes = file
            .tests
            .iter()
            .flat_map(|test| &test.hits)
            .chain(&file.hits)
            .filter(|hit| hit.effect == Effect::Write);
        let is_ambiguous = file.class == Class::Ambiguous;
        let test = |test: &redress_scan::ClassifiedTest| Test {
            name: project.redact(&test.name()),
            line: test.line,
            classification: test.class.name(),
            observed: test.is_observed,
            annotation: test.annotation.or(written).map(Annotation::name),
            hits: Hit::all(project, &test.hits),
        };
        Self {
            tests: file.tests.iter().map(test).collect(),
            path: file.path.clone(),
            existing_annotation: file.annotation.map(Annotation::name),
            auto_classification: file.class.name(),
            observed_on: file.observed_on.clone(),
            mutation_hits: writes.map(|hit| hit.name.clone()).collect(),
            readonly_hits: file.reads.clone(),
            annotation_written: written.map(Annotation::name),
            ambiguity_reason: is_ambiguous.then(|| project.redact(&super::doubt(file))),
            question: (is_ambiguous && file.annotation.or(written).is_none())
                .then(|| project.redact(&super::question(file))),
            disagrees: file.tests.iter().any(|test| test.is_belied() || file.unvouched(test).is_some())
                || file.class == Class::Safe && file.annotation == Some(Annotation::Unsafe),
            awaits_annotation: file.awaits_annotation() && written.is_none(),
        }
    }
}

impl Document {
    /// `written` has an entry for each file.
    pub(super) fn of(
        project: &mut Project,
        scan: &Scan,
        written: &[Option<Annotation>],
        places: String,
        started: jiff::Timestamp,
    ) -> Self {
        let count =
            |class: Class| (class.name(), scan.files.iter().filter(|file| file.class == class).count());
        let files =
            scan.files.iter().zip(written).map(|(file, written)| File::of(project, file, *written)).collect();
        let open: Vec<&redress_scan::File> = scan
            .files
            .iter()
            .zip(written)
            .filter(|(_, written)| written.is_none())
            .map(|(file, _)| file)
            .collect();
        let ask = |step: super::questions::Shared| SharedQuestion {
            question: project.redact(&step.question()),
            places: step.places.iter().map(ToString::to_string).collect(),
            if_it_reads: project.redact(&answer_text(Effect::Read, &step.subject)),
            if_it_writes: project.redact(&answer_text(Effect::Write, &step.subject)),
            files: step.files,
        };
        let shared_questions = super::questions::shared(open).into_iter().map(ask).collect();
        let set_up = |set_up: &redress_scan::SetUp| SetUp {
            path: set_up.path.clone(),
            kind: if set_up.is_project { "setup-project" } else { "global-setup" },
            config: set_up.config.clone(),
            classification: set_up.class.name(),
            hits: Hit::all(project, &set_up.hits),
        };
        Self {
            schema_version: SCHEMA_VERSION,
            ran_at: format!("{started:.0}"),
            glob_or_path: places,
            total_files_scanned: scan.files.len(),
            classifications: [Class::Safe, Class::Unsafe, Class::Ambiguous].map(count).into(),
            annotations_written: written.iter().flatten().count(),
            files,
            shared_questions,
            set_ups: scan.set_ups.iter().map(set_up).collect(),
        }
    }
}

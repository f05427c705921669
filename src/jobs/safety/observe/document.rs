//! What watching has settled. These types are a public contract: add to them, and change nothing.

use std::collections::BTreeSet;

use redress_core::text::count;
use redress_scan::{Class, Declared};
use schemars::JsonSchema;
use serde::Serialize;

use crate::clearance::observations::{FILE_NAME, Observations, Write};
use crate::output::page::{BOLD, DIM, PLAIN, Page};

const SCHEMA_VERSION: u32 = 1;
/// The JSON has them all.
const MAX_WRITES: usize = 3;

/// The result of `redress safety observe`.
#[derive(Serialize, JsonSchema)]
pub struct Document {
    schema_version: u32,
    /// Null if no file was ambiguous.
    pub target: Option<String>,
    /// No test was run.
    dry_run: bool,
    files: Vec<File>,
}

#[derive(Serialize, JsonSchema)]
struct File {
    path: String,
    /// After the run: `prod-safe`, `not-prod-safe` or `ambiguous`.
    classification: &'static str,
    /// The requests that may write, each as `METHOD URL`.
    writes: Vec<String>,
    /// Why it is still ambiguous.
    reason: Option<String>,
}

impl Document {
    pub(super) fn new(dry_run: bool) -> Self {
        Self { schema_version: SCHEMA_VERSION, target: None, dry_run, files: Vec::new() }
    }

    pub(super) fn add(&mut self, path: &str, reason: Option<String>) {
        let (path, classification) = (path.to_owned(), Class::Ambiguous.name());
        self.files.push(File { path, classification, writes: Vec::new(), reason });
    }

    /// From a scan that was made after the runs.
    pub(super) fn settle(
        &mut self,
        scanned: &[redress_scan::File],
        observations: &Observations,
        declared: &Declared,
    ) {
        for file in &mut self.files {
            let class =
                scanned.iter().find(|it| it.path == file.path).map_or(Class::Ambiguous, |it| it.class);
            let seen = observations.files.get(&file.path).map(|it| it.writes(declared)).unwrap_or_default();
            let mut known = BTreeSet::new();
            file.writes =
                seen.into_iter().map(Write::request).filter(|it| known.insert(it.clone())).collect();
            if !file.writes.is_empty() {
                file.reason.get_or_insert_with(|| {
                    "these requests may only look something up, or may write".to_owned()
                });
            }
            file.classification = class.name();
            file.reason.take_if(|_| class != Class::Ambiguous);
        }
    }

    fn with(&self, class: Class) -> impl Iterator<Item = &File> {
        self.files.iter().filter(move |file| file.classification == class.name())
    }

    pub(super) fn left(&self) -> Option<String> {
        let left = self.with(Class::Ambiguous).count();
        (left > 0 && !self.dry_run).then(|| format!("watching did not settle {}", count(left, "file")))
    }

    pub(super) fn text(&self) -> String {
        let mut page = Page::default();
        let Some(target) = &self.target else {
            return "No file is ambiguous, so there is nothing to watch.\n".to_owned();
        };
        page.line(PLAIN, &format!("Target: {target}"));
        let headings = [
            (Class::Safe, "Seen only to read"),
            (Class::Unsafe, "Seen to write"),
            (Class::Ambiguous, if self.dry_run { "Would run" } else { "Still ambiguous" }),
        ];
        for (class, heading) in headings.into_iter().filter(|(class, _)| self.with(*class).next().is_some()) {
            page.gap();
            page.line(BOLD, &format!("{heading}: {}", count(self.with(class).count(), "file")));
            for file in self.with(class) {
                page.line(PLAIN, &format!("  {}", file.path));
                file.writes.iter().take(MAX_WRITES).for_each(|write| page.line(DIM, &format!("    {write}")));
                file.reason.iter().for_each(|reason| page.paragraph("    ", reason));
            }
        }
        page.gap();
        if self.files.iter().any(|file| !file.writes.is_empty()) {
            page.line(
                DIM,
                "If such a request only reads, list it in `urls` under [safety.reads] in redress.toml. That needs no new run.",
            );
        }
        if self.with(Class::Ambiguous).count() < self.files.len() {
            page.line(
                PLAIN,
                &format!(
                    "Commit {FILE_NAME}. `redress safety scan --write-annotations` annotates these files."
                ),
            );
        }
        page.into()
    }
}

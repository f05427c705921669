//! A gate's result, in each format. These types are a public contract: add to them, and change nothing.

use std::io::IsTerminal;

use anstyle::AnsiColor;
use anyhow::Result;
use redress_core::text::count;
use redress_core::unproved::Unproved;
use redress_scan::{Annotation, ClassifiedTest};
use schemars::JsonSchema;
use serde::Serialize;

use crate::jobs::safety::arguments::Format;
use crate::jobs::safety::{CommandOutcome, Project};
use crate::output::encode;
use crate::output::notes::{self, Level, Note, Rule};
use crate::output::page::{BOLD, DIM, Page};

const SCHEMA_VERSION: u32 = 1;

/// The result of `redress safety check` and `redress safety manifest check`.
#[derive(Default, Serialize, JsonSchema)]
pub struct Document {
    schema_version: u32,
    /// There is no gap, and nothing is unproved.
    valid: bool,
    files_checked: usize,
    pub gaps: Vec<Gap>,
    /// These do not fail the gate.
    pub warnings: Vec<Gap>,
    /// What the check could not see.
    pub unproved: Vec<Unproved>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    UnclassifiedTest,
    MutationInProdSafeTest,
    ClassificationMismatch,
    ProdDeploymentRunsUnsafeTest,
    IncompleteException,
    ManifestOutOfDate,
}

#[derive(Serialize, JsonSchema)]
pub struct Gap {
    pub severity: Severity,
    pub test_path: String,
    pub line: usize,
    /// The tests of the file that it concerns.
    pub tests: Vec<String>,
    pub evidence: String,
    /// From the test to the write, as `path:line`.
    pub chain: Vec<String>,
    pub remediation: String,
    /// `@prod-safe` or `@not-prod-safe`, for an unclassified test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_annotation: Option<String>,
    /// For an unclassified test that is ambiguous.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
}

#[derive(Serialize, JsonSchema)]
pub struct Question {
    text: String,
    origin: Origin,
}

#[derive(Serialize, JsonSchema)]
struct Origin {
    /// Always `prod-safety-classification-required`.
    kind: &'static str,
}

impl Severity {
    fn rule(self) -> Rule {
        let (name, description) = match self {
            Self::UnclassifiedTest => ("unclassified-test", "The test has no annotation."),
            Self::MutationInProdSafeTest => {
                ("mutation-in-prod-safe-test", "The test is annotated safe, yet reaches a write.")
            }
            Self::ClassificationMismatch => {
                ("classification-mismatch", "The annotation and the scan disagree.")
            }
            Self::ProdDeploymentRunsUnsafeTest => {
                ("prod-deployment-runs-unsafe-test", "The test is not cleared for production.")
            }
            Self::IncompleteException => {
                ("incomplete-exception", "An exception in the manifest lacks a field.")
            }
            Self::ManifestOutOfDate => ("manifest-out-of-date", "The manifest and the tests differ."),
        };
        Rule { name, description }
    }
}

impl Gap {
    pub fn new(severity: Severity, path: &str, evidence: String, remediation: &str) -> Self {
        let (tests, chain, suggested_annotation, question) = Default::default();
        let (test_path, remediation) = (path.to_owned(), remediation.to_owned());
        Self {
            severity,
            test_path,
            line: 1,
            tests,
            evidence,
            chain,
            remediation,
            suggested_annotation,
            question,
        }
    }

    pub fn about(self, tests: &[&ClassifiedTest]) -> Self {
        let names = tests.iter().map(|test| test.name()).filter(|name| !name.is_empty());
        Self { line: tests.first().map_or(1, |test| test.line), tests: names.collect(), ..self }
    }

    pub fn suggesting(self, annotation: Annotation, question: Option<String>) -> Self {
        let question = question
            .map(|text| Question { text, origin: Origin { kind: "prod-safety-classification-required" } });
        Self { suggested_annotation: Some(format!("@{}", annotation.name())), question, ..self }
    }
}

impl Document {
    pub fn new(files_checked: usize) -> Self {
        Self { schema_version: SCHEMA_VERSION, files_checked, ..Self::default() }
    }

    pub fn finish(mut self, project: &mut Project, format: Option<Format>) -> Result<CommandOutcome> {
        self.valid = self.gaps.is_empty() && self.unproved.is_empty();
        for gap in self.gaps.iter_mut().chain(&mut self.warnings) {
            let question = gap.question.as_mut().map(|question| &mut question.text);
            gap.tests
                .iter_mut()
                .chain([&mut gap.evidence])
                .chain(question)
                .for_each(|text| *text = project.redact(text));
        }
        let output =
            match format.unwrap_or(if std::io::stdout().is_terminal() { Format::Text } else { Format::Json })
            {
                Format::Text => self.text(),
                Format::Json => encode(&self)?,
                Format::Sarif => notes::sarif(&self.notes())?,
                Format::Github => notes::github(&self.notes()),
            };
        let outcome =
            CommandOutcome { has_failed: !self.gaps.is_empty(), ..CommandOutcome::printing(output) };
        Ok(if outcome.has_failed { outcome } else { outcome.needing_proof(&self.unproved) })
    }

    fn all(&self) -> impl Iterator<Item = (&Gap, Level)> {
        self.gaps
            .iter()
            .map(|gap| (gap, Level::Error))
            .chain(self.warnings.iter().map(|gap| (gap, Level::Warning)))
    }

    fn notes(&self) -> Vec<Note> {
        let note = |(gap, level): (&Gap, Level)| Note {
            rule: gap.severity.rule(),
            level,
            message: format!("{}. {}", gap.evidence, gap.remediation),
            path: gap.test_path.clone(),
            line: gap.line,
            chain: gap.chain.clone(),
        };
        self.all().map(note).collect()
    }

    fn text(&self) -> String {
        let mut page = Page::default();
        for (gap, level) in self.all() {
            let (colour, label) =
                if level == Level::Error { (AnsiColor::Red, "") } else { (AnsiColor::Yellow, "warning: ") };
            page.line(
                colour.on_default().bold(),
                &format!("{label}{}  {}:{}", gap.severity.rule().name, gap.test_path, gap.line),
            );
            page.paragraph("  ", &format!("{}.", gap.evidence));
            if !gap.chain.is_empty() {
                page.line(DIM, &format!("  {}", gap.chain.join(" → ")));
            }
            page.paragraph("  Next: ", &gap.remediation);
            page.gap();
        }
        let counts =
            [(self.files_checked, "file"), (self.gaps.len(), "gap"), (self.warnings.len(), "warning")];
        let [files, gaps, warnings] = counts.map(|(number, noun)| count(number, noun));
        page.line(BOLD, &format!("Checked {files}: {gaps}, {warnings}"));
        page.into()
    }
}

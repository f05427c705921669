//! The result of a run against a target. These types are a public contract: add to them, and change nothing.

use redress_core::outcome::Outcome;
use redress_core::redact::{Material, Redactor};
use redress_core::traffic::Level;
use redress_run::executor::{Ran, TargetPlan};
use redress_run::guard::{Action, Admission, Sent};
use schemars::JsonSchema;
use serde::Serialize;

const SCHEMA_VERSION: u32 = 1;

/// The result of `redress safety run`.
#[derive(Serialize, JsonSchema)]
pub struct Document {
    schema_version: u32,
    pub runner: &'static str,
    pub target: Option<String>,
    pub production: bool,
    /// `block`, `observe` or `off`.
    pub guard: &'static str,
    /// No test was run.
    pub dry_run: bool,
    /// On production, the tests that may run.
    pub selected: Vec<Selected>,
    pub left_out: Vec<LeftOut>,
    pub tests: Vec<Test>,
    /// Every request by a method that may write.
    pub requests: Vec<Request>,
    /// Why the result is not complete.
    pub incomplete: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Selected {
    pub path: String,
    pub name: String,
    /// The manifest lets it write.
    pub by_exception: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct LeftOut {
    pub path: String,
    pub name: String,
    pub reason: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Test {
    pub id: String,
    path: String,
    /// `passed`, `failed`, `skipped` or `not_run`.
    pub outcome: &'static str,
    pub error: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Request {
    /// `blocked`, `observed` (a write that was let through), `allowed` or `dropped`.
    pub action: &'static str,
    /// The test's id, or else its file. Null in a global set-up.
    pub test: Option<String>,
    pub method: String,
    /// Without its query.
    pub url: String,
    /// GraphQL's.
    pub operation: Option<String>,
    /// As `path:line`.
    pub source: Option<String>,
}

impl Document {
    pub(super) fn of(
        redactor: &mut Redactor,
        runner: &'static str,
        plan: &TargetPlan,
        ran: Option<&Ran>,
    ) -> Self {
        let (mut selected, mut left_out) = (Vec::new(), Vec::new());
        for decision in &plan.decisions {
            let (path, name) = (
                decision.test.path.clone(),
                redactor.redact(&decision.test.titles.join(" › "), Material::TestName),
            );
            match &decision.admission {
                Admission::LeftOut(why) => {
                    left_out.push(LeftOut { path, name, reason: redactor.redact(why, Material::TestName) })
                }
                admission => {
                    selected.push(Selected { path, name, by_exception: *admission == Admission::Excepted })
                }
            }
        }
        let tests: Vec<Test> = ran.iter().flat_map(|ran| &ran.run.results).map(Test::of).collect();
        let mut requests: Vec<Request> =
            ran.iter().flat_map(|ran| &ran.sent).map(|sent| Request::of(redactor, sent)).collect();
        requests.sort();
        requests.dedup();
        let is_idle = tests.iter().all(|test| test.outcome == "skipped");
        Self {
            schema_version: SCHEMA_VERSION,
            runner,
            target: plan.target.as_ref().map(|url| redactor.redact(url, Material::Output)),
            production: plan.is_production,
            guard: plan
                .level
                .map_or("off", |level| if level == Level::Guarded { "block" } else { "observe" }),
            dry_run: ran.is_none(),
            selected,
            left_out,
            tests,
            requests,
            incomplete: ran.and_then(|Ran { run, .. }| {
                run.cut_short.clone().or(is_idle.then(|| "no test ran, which is not a pass".to_owned()))
            }),
        }
    }

    pub fn has_failures(&self) -> bool {
        self.tests.iter().any(|test| test.outcome == "failed")
            || self.requests.iter().any(|it| it.action == "blocked")
    }
}

impl Test {
    fn of(result: &redress_core::outcome::TestResult) -> Self {
        let outcome = match result.outcome {
            Outcome::Passed => "passed",
            Outcome::Failed | Outcome::TimedOut => "failed",
            Outcome::Skipped => "skipped",
            Outcome::Absent | Outcome::NotRun(_) => "not_run",
        };
        let error = result.failure.as_ref().map(|failure| failure.message.clone());
        Self { id: result.id.0.clone(), path: result.path.clone(), outcome, error }
    }
}

impl Request {
    fn of(redactor: &mut Redactor, sent: &Sent) -> Self {
        Self {
            action: match sent.action {
                Action::Blocked => "blocked",
                Action::Observed => "observed",
                Action::Allowed => "allowed",
                Action::Dropped => "dropped",
            },
            test: sent.test.as_ref().map(|id| redactor.redact(id, Material::TestName)),
            method: sent.method.clone(),
            url: redactor.redact(&sent.url, Material::Output),
            operation: sent.operation.as_ref().map(|name| redactor.redact(name, Material::TestName)),
            source: sent.frames.first().map(ToString::to_string),
        }
    }
}

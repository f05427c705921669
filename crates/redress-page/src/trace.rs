//! Playwright's record of one test: its steps, the page at each, and what went wrong in the browser.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use redress_core::locator::{self, Part};
use redress_core::outcome::Location;
use redress_core::pattern;
use redress_core::text::{clip, one_line};
use serde::Deserialize;
use serde_json::Value;

use crate::page::Page;
use crate::snapshots::{Snapshot, Snapshots};

/// The format is undocumented. Playwright 1.50 writes the first of these, and 1.66 the last.
const VERSIONS: RangeInclusive<u64> = 7..=10;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("its trace has format {0}, and this redress reads {first} to {last}", first = VERSIONS.start(), last = VERSIONS.end())]
    Version(u64),
    #[error("its trace cannot be read: {0}")]
    Damaged(String),
}

/// A call that takes a locator.
#[derive(Debug, Default)]
pub struct Step {
    call: String,
    /// As the protocol has it, or for an assertion what it checks, such as `to.have.text`.
    pub method: String,
    pub parts: Vec<Part>,
    /// It passes when the element is not there.
    pub checks_absence: bool,
    /// Innermost first.
    pub stack: Vec<Location>,
    pub has_failed: bool,
    /// Several elements matched where one was needed.
    pub(crate) is_ambiguous: bool,
    pub(crate) typed: Option<String>,
    started: f64,
    /// How long it took, in milliseconds.
    pub took: f64,
}

#[derive(Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    /// Page errors and answers of 500 or more, without what differs from run to run.
    pub(crate) faults: BTreeSet<String>,
    /// The method and path of each request that may write.
    writes: BTreeSet<String>,
    /// The archive's entry for the last picture of the page.
    pub last_picture: Option<String>,
    pub(crate) test_id_attribute: String,
    snapshots: Snapshots,
}

/// A position among the files, a line, a column and a function.
type Frame = (usize, usize, Value, Value);

#[derive(Deserialize)]
struct Stacks {
    files: Vec<String>,
    stacks: Vec<(Value, Vec<Frame>)>,
}

impl Step {
    /// What a `has` filter does with its inner locator.
    pub(crate) fn counting(parts: Vec<Part>, stack: &[Location]) -> Self {
        Self { method: "queryCount".to_owned(), parts, stack: stack.to_vec(), ..Self::default() }
    }

    pub fn uses(&self, part: &Part) -> bool {
        self.parts
            .iter()
            .any(|own| own == part || matches!(own, Part::Has { inner, .. } if inner.contains(part)))
    }

    pub(crate) fn is_action(&self) -> bool {
        pattern!(r"^(click|dblclick|tap|hover|focus|blur|fill|type|press|check|uncheck|select|setInput|dispatch|drag)")
            .is_match(&self.method)
    }

    /// It sees every match, and is content with none or many.
    pub(crate) fn is_plural(&self) -> bool {
        pattern!(r"^queryCount|All$|\.count$|\.array$").is_match(&self.method)
    }

    /// Finding the element, or its text, is the point of it.
    pub(crate) fn asserts_presence(&self) -> bool {
        let checks_a_property = pattern!(r"(?i)value|checked|abled|editable|focused|attribute|class|css");
        !self.is_action() && !checks_a_property.is_match(&self.method)
    }
}

/// A URL's path and fragment, with every id the same.
pub(crate) fn route(url: &str) -> String {
    let path = pattern!(r"^\w+://[^/]*|\?[^#]*").replace_all(url, "");
    let id = pattern!(r"[\w-]*\d[\w-]*");
    id.replace_all(&path, "N").into_owned()
}

impl Trace {
    /// `entries` are the archive's `.trace`, `.network` and `.stacks` files. `place` makes a path the repository's.
    pub fn read(
        entries: &[(String, String)],
        place: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Unreadable> {
        let mut trace = Self { test_id_attribute: "data-testid".to_owned(), ..Self::default() };
        let (mut stacks, mut has_version) = (HashMap::new(), false);
        for (name, text) in entries {
            let damaged = |cause: serde_json::Error| Unreadable::Damaged(format!("{name}: {cause}"));
            if name.ends_with(".stacks") {
                // Playwright may write the document twice over.
                for document in serde_json::Deserializer::from_str(text).into_iter::<Stacks>().flatten() {
                    stacks.extend(document.by_call(place));
                }
                continue;
            }
            for line in text.lines().filter(|line| !line.trim().is_empty()) {
                let event: Value = serde_json::from_str(line).map_err(damaged)?;
                if let Some(version) =
                    event["version"].as_u64().filter(|_| event["type"] == "context-options")
                {
                    has_version = true;
                    if !VERSIONS.contains(&version) {
                        return Err(Unreadable::Version(version));
                    }
                }
                trace.take(event).map_err(damaged)?;
            }
        }
        if !has_version {
            return Err(Unreadable::Damaged("it does not name its format".to_owned()));
        }
        trace.steps.sort_by(|a, b| a.started.total_cmp(&b.started));
        trace.steps.iter_mut().for_each(|step| step.stack = stacks.remove(&step.call).unwrap_or_default());
        Ok(trace)
    }

    fn take(&mut self, mut event: Value) -> serde_json::Result<()> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match text(&event["type"]).as_str() {
            "context-options" if let Some(name) = event["testIdAttributeName"].as_str() => {
                name.clone_into(&mut self.test_id_attribute)
            }
            "frame-snapshot" => {
                self.snapshots.add(serde_json::from_value::<Snapshot>(event["snapshot"].take())?)
            }
            "screencast-frame" => {
                let older = || format!("resources/{}", text(&event["sha1"]));
                self.last_picture = Some(event["file"].as_str().map_or_else(older, str::to_owned));
            }
            "before" if event["params"]["selector"].is_string() && event["class"] != "Test" => {
                let given = &event["params"];
                let method =
                    text(if event["method"] == "expect" { &given["expression"] } else { &event["method"] });
                let wants_none = matches!(method.as_str(), "to.be.hidden" | "to.be.detached" | "isHidden")
                    || given["expectedNumber"] == 0 && method == "to.have.count"
                    || matches!(given["state"].as_str(), Some("hidden" | "detached"));
                self.steps.push(Step {
                    call: text(&event["callId"]),
                    parts: locator::parse(&text(&given["selector"])),
                    checks_absence: wants_none != (given["isNot"] == true),
                    typed: given["value"].as_str().or(given["text"].as_str()).map(str::to_owned),
                    started: event["startTime"].as_f64().unwrap_or_default(),
                    // A call that the test's timeout ended has no `after`.
                    has_failed: true,
                    method,
                    ..Step::default()
                });
            }
            "after" if event["annotations"].is_null() => {
                if let Some(step) = self.steps.iter_mut().rfind(|step| event["callId"] == step.call) {
                    let is_mismatch = event["result"]["timedOut"] == true;
                    step.has_failed = !event["error"].is_null() || is_mismatch;
                    step.is_ambiguous = event.to_string().contains("strict mode violation");
                    step.took = event["endTime"].as_f64().unwrap_or_default() - step.started;
                }
            }
            "event" if event["method"] == "pageError" => {
                let message = one_line(&text(&event["params"]["error"]["error"]["message"]));
                let message = pattern!(r"\d{3,}").replace_all(&message, "N");
                self.faults.insert(format!("the page threw `{}`", clip(&message, 150)));
            }
            "resource-snapshot" => {
                let (request, status) =
                    (&event["snapshot"]["request"], &event["snapshot"]["response"]["status"]);
                let (method, path) = (text(&request["method"]), route(&text(&request["url"])));
                if status.as_u64().is_some_and(|status| status >= 500) {
                    self.faults.insert(format!("`{method} {path}` answered {status}"));
                }
                if !matches!(method.as_str(), "GET" | "HEAD" | "OPTIONS") {
                    self.writes.insert(format!("{method} {path}"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The page on which the step found its element, or else gave up.
    pub(crate) fn page(&self, step: &Step) -> Option<Page> {
        let is_done = step.is_action() && !step.has_failed;
        let phases = if is_done { ["action", "before"] } else { ["after", "before"] };
        phases.into_iter().find_map(|phase| self.snapshots.page(&step.call, phase))
    }

    /// The step in which the test failed, given the failure's stack.
    pub fn failed_step(&self, frames: &[Location]) -> Option<&Step> {
        let is_it =
            |step: &&Step| step.has_failed && step.stack.first().is_some_and(|frame| frames.contains(frame));
        self.steps.iter().rfind(is_it)
    }

    /// How this run of a test did something else than that one: another write, or another page at its end.
    pub fn departure_from(&self, other: &Self) -> Option<String> {
        let end = |trace: &Self| {
            trace.steps.iter().rev().find_map(|step| trace.snapshots.url(&step.call)).map(route)
        };
        let lost =
            other.writes.difference(&self.writes).next().map(|write| format!("no longer sends `{write}`"));
        let gained =
            || self.writes.difference(&other.writes).next().map(|write| format!("now sends `{write}`"));
        let moved = || {
            let (now, before) = (end(self)?, end(other)?);
            (now != before).then(|| format!("ends on `{now}`, where it ended on `{before}`"))
        };
        lost.or_else(gained).or_else(moved)
    }
}

impl Stacks {
    fn by_call(self, place: &dyn Fn(&str) -> Option<String>) -> Vec<(String, Vec<Location>)> {
        let files: Vec<Option<String>> = self.files.iter().map(|file| place(file)).collect();
        let frames = |frames: Vec<Frame>| {
            let frame = |(file, line, ..): Frame| Some(Location { path: files.get(file)?.clone()?, line });
            frames.into_iter().filter_map(frame).collect()
        };
        let name = |call: &Value| call.as_str().map_or_else(|| format!("call@{call}"), str::to_owned);
        self.stacks.into_iter().map(|(call, stack)| (name(&call), frames(stack))).collect()
    }
}

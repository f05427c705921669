//! Reads the text that Rust's test harness prints.

use std::collections::HashMap;
use std::path::Path;

use redress_core::outcome::{Failure, Location, Outcome};
use redress_core::pattern;

use super::DOC;
use super::build::{Build, Target};
use super::sources::Sources;
use crate::files::source_within;
use crate::runners::{Handle, RawResult};

#[derive(Default)]
pub struct Read {
    pub reports: Vec<RawResult>,
    pub running: Vec<Handle>,
    /// Every test program that started printed its summary.
    pub is_whole: bool,
}

/// What one test program printed.
#[derive(Default)]
struct Section<'t> {
    target: Target,
    /// In order. A test without an outcome had only started.
    tests: Vec<(&'t str, Option<Outcome>)>,
    /// What each failed test printed.
    captured: HashMap<&'t str, Vec<&'t str>>,
    /// What was printed since the last test started.
    tail: Vec<&'t str>,
    is_open: bool,
    /// Another program's output follows, with no heading that could be read.
    is_lost: bool,
}

struct Places<'a> {
    root: &'a Path,
    /// The workspace's folder in the tree.
    base: &'a Path,
    sources: Sources,
}

pub fn read(text: &str, build: &Build, root: &Path, base: &Path) -> Read {
    let sections = sections(text, build);
    let mut places = Places { root, base, sources: Sources::new(root) };
    let mut read = Read {
        is_whole: sections.iter().all(|section| !section.is_open && !section.is_lost),
        ..Read::default()
    };
    for (index, section) in sections.iter().enumerate() {
        read.reports.extend(places.failure_of_whole_program(section));
        for (name, outcome) in &section.tests {
            let handle = places.handle(&section.target, name);
            // Cargo goes on after a program that crashed, and says how it ended.
            let has_crashed = index + 1 < sections.len()
                || section.tail.iter().any(|line| line.contains("process didn't exit successfully"));
            let failure = |lines: &[&str]| places.failure(&section.target, &lines.join("\n"));
            match outcome {
                Some(Outcome::Failed) => {
                    let captured = section.captured.get(name).map_or(&[][..], Vec::as_slice);
                    read.reports.push(RawResult::failed(handle, failure(captured)));
                }
                Some(outcome) => read.reports.push(RawResult::new(handle, outcome.clone(), None)),
                None if !section.is_open && !section.is_lost => {}
                None if has_crashed => read.reports.push(RawResult::failed(handle, failure(&section.tail))),
                None => read.running.push(handle),
            }
        }
    }
    read
}

fn sections<'t>(text: &'t str, build: &Build) -> Vec<Section<'t>> {
    let heading = pattern!(r"(?:^|\.\.\. ) +(?:Running .*\(.*/([^/]+)\)|(Doc-tests) (\S+))$");
    let start = pattern!(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ?(.*)$");
    let mut sections: Vec<Section<'t>> = Vec::new();
    let mut capturing: Option<&str> = None;
    for line in text.lines() {
        if let Some(found) = heading.captures(line).filter(|_| capturing.is_none()) {
            // A test that ended its process left its line unfinished.
            if let (Some(section), Some(name)) =
                (sections.last_mut(), start.captures(line).and_then(|found| found.get(1)))
            {
                section.tests.push((name.as_str(), None));
                section.tail = vec!["the test ended its process"];
            }
            let name = found.get(1).or(found.get(3)).map_or("", |name| name.as_str());
            let mut target = build.targets.get(name).cloned().unwrap_or_default();
            if found.get(2).is_some() {
                DOC.clone_into(&mut target.option);
            }
            sections.push(Section { target, ..Section::default() });
            continue;
        }
        let Some(section) = sections.last_mut() else { continue };
        let program_start = pattern!(r"^running \d+ tests?$");
        if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            capturing = Some(name);
        } else if line == "failures:" || line == "successes:" {
            capturing = None;
        } else if let Some(name) = capturing {
            section.captured.entry(name).or_default().push(line);
        } else if program_start.is_match(line) {
            section.is_lost |= std::mem::replace(&mut section.is_open, true);
        } else if line.starts_with("test result: ") {
            section.is_open = false;
        } else if let Some((Some(name), Some(rest))) =
            start.captures(line).map(|found| (found.get(1), found.get(2)))
        {
            section.tests.push((name.as_str(), outcome(rest.as_str())));
            section.tail = vec![rest.as_str()];
        } else {
            // A child process's output is not captured, and comes between a test's name and its outcome.
            if let Some((_, pending @ None)) = section.tests.last_mut() {
                *pending = outcome(line);
            }
            section.tail.push(line);
        }
    }
    sections.iter_mut().for_each(Section::trust_the_list_of_failures);
    sections
}

fn outcome(text: &str) -> Option<Outcome> {
    match text {
        "ok" => Some(Outcome::Passed),
        "FAILED" => Some(Outcome::Failed),
        _ => (text == "ignored" || text.starts_with("ignored, ")).then_some(Outcome::Skipped),
    }
}

impl Section<'_> {
    /// Stray output can garble a test's line, but not the harness's closing list of what failed.
    fn trust_the_list_of_failures(&mut self) {
        let mut failed: Vec<&str> = self.captured.keys().copied().collect();
        failed.sort_unstable();
        let listed: HashMap<&str, usize> =
            self.tests.iter().enumerate().map(|(index, (name, _))| (*name, index)).collect();
        for name in failed {
            match listed.get(name) {
                Some(index) => self.tests[*index].1 = Some(Outcome::Failed),
                None => self.tests.push((name, Some(Outcome::Failed))),
            }
        }
    }
}

impl Places<'_> {
    fn file(&self, target: &Target, path: &str) -> Option<String> {
        let in_folder = |folder: &Path| source_within(self.root, &folder.join(path));
        // A backtrace's paths start from the package, and the compiler's from the workspace.
        if path.starts_with("./") { in_folder(&target.package) } else { None }
            .or_else(|| in_folder(self.base))
    }

    /// A program with a harness of its own, or one that died outside any test, fails as one.
    fn failure_of_whole_program(&self, section: &Section<'_>) -> Option<RawResult> {
        let has_failed =
            section.tail.iter().any(|line| pattern!(r"^error: (doc)?test failed").is_match(line));
        let is_explained =
            section.tests.iter().any(|(_, outcome)| matches!(outcome, None | Some(Outcome::Failed)));
        let Target { source, option, .. } = &section.target;
        let handle = Handle { key: option.clone(), ..Handle::file(source) };
        (has_failed && !is_explained)
            .then(|| RawResult::failed(handle, self.failure(&section.target, &section.tail.join("\n"))))
    }

    fn handle(&mut self, target: &Target, name: &str) -> Handle {
        let key = target.option.clone();
        let doc_test = pattern!(r"^(.+?) - (.*?) ?\(line (\d+)\)$");
        if let Some(found) = doc_test.captures(name) {
            let (file, item) = (&found[1], &found[2]);
            let path = self.file(target, file).unwrap_or_else(|| file.to_owned());
            // Rustdoc splits a filter at its spaces.
            let filter = item.split(' ').next().filter(|word| !word.is_empty()).unwrap_or(file);
            let id = if item.is_empty() { format!("{path} - (doc)") } else { format!("{path} - {item}") };
            return Handle {
                id,
                path,
                line: found[3].parse().ok(),
                titles: vec![filter.to_owned()],
                key,
                ..Handle::default()
            };
        }
        let (path, line) = self.sources.locate(&target.source, name);
        Handle {
            id: format!("{}::{name}", target.source),
            path,
            line,
            titles: vec![name.to_owned()],
            key,
            ..Handle::default()
        }
    }

    fn failure(&self, target: &Target, printed: &str) -> Failure {
        let panic = pattern!(
            r"(?s)thread '[^\n]* panicked at ([^\n]+?):(\d+):\d+:\n(.*?)(?:\nstack backtrace:|\nnote: run with|\z)"
        );
        let place = |path: &str, line: &str| {
            Some(Location { path: self.file(target, path)?, line: line.parse().ok()? })
        };
        let found = panic.captures(printed);
        let mut frames: Vec<Location> =
            found.iter().filter_map(|found| place(&found[1], &found[2])).collect();
        let frame_line = pattern!(r"(?m)^ +(?:at|-->) (.+?):(\d+):\d+$");
        for found in frame_line.captures_iter(printed) {
            frames.extend(place(&found[1], &found[2]).filter(|frame| !frames.contains(frame)));
        }
        let telling =
            pattern!(r"(?m)^(Error: |error(\[\w+\])?: |note: test did not panic|thread .* overflowed).*");
        let message = match &found {
            Some(found) => found[3].trim(),
            None => telling.find(printed).map_or(printed.trim(), |line| line.as_str()),
        };
        let kind = if message.starts_with("error[") { "CompileError" } else { "" };
        // The backtrace was asked for only to find the frames.
        let detail =
            pattern!(r"(?m)^stack backtrace:\n( +.*\n?)*(note: Some details.*\n?)?").replace_all(printed, "");
        Failure {
            also: Vec::new(),
            actual: String::new(),
            torn_down: None,
            kind: kind.to_owned(),
            message: message.to_owned(),
            detail: detail.trim().to_owned(),
            frames,
            near_names: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcomes(text: &str) -> (Vec<(String, Outcome)>, Read) {
        let read = read(text, &Build::default(), Path::new("/nowhere"), Path::new("/nowhere"));
        (
            read.reports
                .iter()
                .map(|report| (report.handle.titles.join(""), report.outcome.clone()))
                .collect(),
            read,
        )
    }

    #[test]
    fn what_a_test_prints_is_not_a_result() {
        let text = "     Running tests/a.rs (target/debug/deps/a-1)\nrunning 2 tests\ntest noisy ... hello\nok\ntest liar ... FAILED\n\n\
            failures:\n\n---- liar stdout ----\ntest other ... ok\n\nthread 'liar' (7) panicked at tests/a.rs:3:5:\nno\n\n\
            failures:\n    liar\n\ntest result: FAILED. 1 passed; 1 failed\n";
        let (outcomes, read) = outcomes(text);
        assert_eq!(outcomes, [("noisy".to_owned(), Outcome::Passed), ("liar".to_owned(), Outcome::Failed)]);
        assert_eq!(read.reports[1].failure.as_ref().unwrap().message, "no");
        assert!(read.is_whole);
    }

    #[test]
    fn a_test_without_an_outcome_is_still_running() {
        let (outcomes, read) =
            outcomes("     Running tests/a.rs (target/debug/deps/a-1)\nrunning 2 tests\ntest spins ... ");
        assert!(outcomes.is_empty() && !read.is_whole);
        assert_eq!(read.running[0].titles, ["spins"]);
    }
}

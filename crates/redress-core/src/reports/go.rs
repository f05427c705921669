//! The event stream of `go test -json`.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;

use super::source::Source;
use super::{Error, Heading, Problem, Record, Sink, Status, date_of};
use crate::pattern;

/// Of one test's or package's output, the start and the end are kept.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    time: String,
    action: String,
    package: String,
    import_path: String,
    failed_build: String,
    test: String,
    output: String,
    elapsed: Option<f64>,
}

#[derive(Default)]
struct Package {
    /// Tests that have started and not ended, with their output.
    running: BTreeMap<String, String>,
    output: String,
    /// From its first failure on, they wait for its end.
    ended: Vec<Record>,
}

pub(super) fn starts_at(line: &str) -> bool {
    line.starts_with('{') && line.contains("\"Action\":")
        || line.starts_with("FAIL") && line.ends_with(" failed]")
}

/// `earlier` are the lines before the one at which it starts.
///
/// A test may be run again after its package has ended, so from the first failure on the records are held back.
pub(super) fn read(
    earlier: impl Iterator<Item = String>,
    source: &mut Source<'_>,
    sink: Sink<'_>,
) -> Result<Heading, Error> {
    let (mut held, mut failed) = (Vec::<Record>::new(), HashMap::<String, usize>::new());
    let heading = read_events(earlier, source, &mut |record| match failed.get(&record.id) {
        Some(position) if record.status != Status::Skipped => {
            let problems: Vec<Problem> =
                held[*position].problems().chain(record.problems()).cloned().collect();
            let status = record.status;
            held[*position] = Record { attempts: Vec::new(), ..record }.ended(status, problems);
        }
        None if held.is_empty() && record.status != Status::Failed => sink(record),
        _ => {
            failed.extend((record.status == Status::Failed).then(|| (record.id.clone(), held.len())));
            held.push(record);
        }
    });
    held.into_iter().for_each(sink);
    heading
}

fn read_events(
    mut earlier: impl Iterator<Item = String>,
    source: &mut Source<'_>,
    sink: Sink<'_>,
) -> Result<Heading, Error> {
    let mut packages: BTreeMap<String, Package> = BTreeMap::new();
    // Compiler output by package, and those whose build failed with no result of their own.
    let (mut builds, mut unbuilt): (HashMap<String, String>, Vec<String>) = Default::default();
    let (mut date, mut compiling, mut ends_in_failed_build) = (None, String::new(), false);
    let mut told = HashSet::new();
    let build_failure = pattern!(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]");
    while let Some((line, is_whole)) =
        earlier.next().map_or_else(|| source.line(), |line| Ok(Some((line, true))))?
    {
        let event = match serde_json::from_str::<Event>(&line) {
            Ok(event) => event,
            Err(error) if error.is_eof() && !is_whole && line.starts_with('{') => {
                return Err(Error::CutOff(" in its last event".to_owned()));
            }
            Err(_) => {
                // Before Go 1.24, build errors are plain text among the events.
                if let Some(name) = line.strip_prefix("# ") {
                    compiling = bare(name).to_owned();
                } else if let Some(found) = build_failure.captures(&line) {
                    unbuilt.push(found[1].to_owned());
                } else if !compiling.is_empty() {
                    append(builds.entry(compiling.clone()).or_default(), &(line + "\n"));
                }
                continue;
            }
        };
        ends_in_failed_build = event.action == "build-fail";
        date = date.or_else(|| date_of(&event.time));
        match event.action.as_str() {
            "build-output" => {
                append(builds.entry(bare(&event.import_path).to_owned()).or_default(), &event.output)
            }
            "build-fail" => unbuilt.push(bare(&event.import_path).to_owned()),
            "" => {}
            "pass" | "fail" | "skip" if event.test.is_empty() => {
                let mut package = packages.remove(&event.package).unwrap_or_default();
                let broken =
                    if event.failed_build.is_empty() { &event.package } else { bare(&event.failed_build) };
                unbuilt.retain(|name| name != broken && *name != event.package);
                told.insert(broken.to_owned());
                package.output.insert_str(0, builds.get(broken).map_or("", String::as_str));
                end_package(&event, package, sink);
            }
            _ => take(&event, packages.entry(event.package.clone()).or_default(), sink),
        }
    }
    packages.values_mut().flat_map(|package| package.ended.drain(..)).for_each(&mut *sink);
    let is_unfinished = |(name, package): &(&String, &Package)| {
        !(unbuilt.contains(name) || ends_in_failed_build && package.running.is_empty())
    };
    if let Some((name, _)) = packages.iter().find(is_unfinished) {
        return Err(Error::CutOff(format!(" before the result of {name}")));
    }
    // A package without tests gets no result, though it does not compile.
    let has_error = |output: &str| pattern!(r"(?m)^\S+\.go:\d+:\d+: ").is_match(output);
    unbuilt.extend(
        builds
            .iter()
            .filter(|(name, it)| has_error(it) && !told.contains(*name))
            .map(|(name, _)| name.clone()),
    );
    unbuilt.sort();
    unbuilt.dedup();
    for name in unbuilt {
        let output = builds.get(&name).or(builds.get(&compiling)).map_or("the build failed", String::as_str);
        sink(Record { group: name.clone(), ..Record::outside(name, problem(output)) });
    }
    Ok(Heading::new("go", date))
}

/// `shop/cart_test [shop/cart.test]` is a build of `shop/cart`.
fn bare(import_path: &str) -> &str {
    let name = import_path.split(' ').next().unwrap_or_default();
    name.trim_end_matches("_test").trim_end_matches(".test")
}

fn append(output: &mut String, more: &str) {
    output.push_str(more);
    if output.len() > 2 * MAX_OUTPUT_BYTES {
        *output = crate::text::clip_middle(output, MAX_OUTPUT_BYTES);
    }
}

fn take(event: &Event, package: &mut Package, sink: Sink<'_>) {
    let status = match event.action.as_str() {
        "run" => return drop(package.running.insert(event.test.clone(), String::new())),
        "output" => {
            return append(
                package.running.get_mut(&event.test).unwrap_or(&mut package.output),
                &event.output,
            );
        }
        "pass" => Status::Passed,
        "fail" => Status::Failed,
        "skip" => Status::Skipped,
        _ => return,
    };
    let output = package.running.remove(&event.test).unwrap_or_default();
    let record = Record { seconds: event.elapsed, ..record(&event.package, &event.test, status, &output) };
    if status == Status::Failed || !package.ended.is_empty() {
        package.ended.push(record)
    } else {
        sink(record)
    }
}

fn end_package(event: &Event, package: Package, sink: Sink<'_>) {
    // What `TestMain` says after the tests may be a failure of its own.
    let after = package.output.split_once("FAIL\n").map_or(String::new(), |(_, after)| said(after));
    let after = pattern!(r"(?m)^(exit status \d+|coverage: .*)$").replace_all(&after, "");
    let has_failed_test = !package.ended.is_empty();
    for mut record in package.ended {
        record.also((!after.trim().is_empty()).then(|| Problem::new("", &after, "")));
        sink(record);
    }
    if event.action != "fail" {
        // Before Go 1.20, output with no final line break swallows its test's result.
        for (test, output) in &package.running {
            let status = if output.contains("--- SKIP") { Status::Skipped } else { Status::Passed };
            sink(record(&event.package, test, status, output));
        }
        return;
    }
    for (test, output) in &package.running {
        sink(record(&event.package, test, Status::Failed, &format!("{output}{}", package.output)));
    }
    if package.running.is_empty() && !has_failed_test {
        sink(Record {
            group: event.package.clone(),
            ..Record::outside(&event.package, problem(&package.output))
        });
    }
}

fn record(package: &str, test: &str, status: Status, output: &str) -> Record {
    let record = Record {
        id: format!("{package}.{test}").trim_start_matches('.').to_owned(),
        group: package.to_owned(),
        name: test.to_owned(),
        ..Record::default()
    };
    let is_failed = status == Status::Failed;
    Record { output: if is_failed { String::new() } else { said(output) }, ..record }
        .ended(status, is_failed.then(|| problem(output)))
}

/// What the test printed, without the harness's own lines.
fn said(output: &str) -> String {
    let is_framing = pattern!(r"^\s*(=== [A-Z]+ |--- [A-Z]+: |(FAIL|PASS)(\s|$)|# )");
    output.lines().filter(|line| !is_framing.is_match(line)).collect::<Vec<_>>().join("\n")
}

fn problem(output: &str) -> Problem {
    let said = said(output);
    let compile_error = pattern!(r"(?m)^\S+\.go:\d+:\d+: (.*)");
    if let Some(error) = compile_error.captures(&said) {
        return Problem::new("CompileError", &error[1], &said);
    }
    let panic = pattern!(r"(?m)^(?:panic|fatal error): .*")
        .find(&said)
        .map(|line| line.as_str().split(" [recovered").next().unwrap_or_default());
    let place_prefix = pattern!(r"(?m)^\s*\S+\.go:\d+: ?");
    let also = place_prefix
        .split(&said)
        .skip(2)
        .filter(|_| panic.is_none())
        .map(|it| Problem::new("", it, ""))
        .collect();
    Problem { also, ..Problem::new("", panic.unwrap_or(&place_prefix.replace_all(&said, "")), &said) }
}

//! Turns the records of a test report into results, for runners that write one and for reports from CI.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use redress_core::change::Side;
use redress_core::outcome::{Failure, Location, Outcome, Unit};
use redress_core::reports::{self, Heading, Problem, Record, Status};
use redress_core::roles;
use redress_core::{paths, pattern};

use super::{Attempt, Files, Handle, RawResult, Request};
use crate::process::{Ending, Finished, Job};
use crate::report_files::{self, Collector};
use crate::{Result, attachments};

const MAX_FRAMES: usize = 50;
const MAX_EXHIBITED: usize = 100;
const CLASS_FILES: [&str; 6] = ["java", "kt", "cs", "scala", "groovy", "php"];

/// The records of every file that was whole.
#[derive(Default)]
pub struct Records {
    pub kept: Vec<Record>,
    /// The earliest that any of the files gives.
    pub date: Option<String>,
    /// Each file's name, and what it says of itself.
    pub files: Vec<(String, Heading)>,
    /// Where to copy the traces and pictures of failed tests. Without it, none is looked for.
    exhibits_folder: Option<PathBuf>,
    exhibited: usize,
    current: Vec<Record>,
}

impl Records {
    pub fn with_exhibits_in(folder: &Path) -> Self {
        Self { exhibits_folder: Some(folder.to_owned()), ..Self::default() }
    }
}

impl Collector for Records {
    fn add(&mut self, record: Record) {
        self.current.push(record);
    }

    fn keep(&mut self, name: &str, heading: Heading) {
        self.files.push((name.to_owned(), heading.clone()));
        for record in self.current.iter_mut().filter(|it| !it.exhibits.is_empty()) {
            self.exhibited += 1;
            match self.exhibits_folder.as_ref().filter(|_| self.exhibited <= MAX_EXHIBITED) {
                Some(folder) => attachments::take_out(record, name, folder),
                None => record.exhibits.clear(),
            }
        }
        self.kept.append(&mut self.current);
        self.date = self.date.take().into_iter().chain(heading.date).min();
    }

    fn discard(&mut self) {
        self.current.clear();
    }
}

/// In Go and in TAP, a test with subtests only sums them up, unless it fails by itself.
pub fn without_parents(records: &mut Vec<Record>, is_asked_for: impl Fn(&str) -> bool) {
    let ancestors = |record: &Record| -> Vec<String> {
        let is_go = record.name.starts_with("Test") && record.id.ends_with(&format!(".{}", record.name));
        let joints = record
            .name
            .match_indices(if is_go { "/" } else { " › " })
            .filter(|_| is_go || record.id == record.name);
        joints.map(|(joint, _)| record.id[..record.id.len() - record.name.len() + joint].to_owned()).collect()
    };
    let all: HashSet<String> = records.iter().flat_map(ancestors).collect();
    let of_failures: HashSet<String> =
        records.iter().filter(|record| record.status == Status::Failed).flat_map(ancestors).collect();
    // What a failed parent has to say itself must not be lost with it.
    let is_summed_up = |it: &&Record| it.status == Status::Failed && of_failures.contains(&it.id);
    let own_problem = |it: &Record| {
        let says_more =
            |problem: &&Problem| !pattern!(r"^(\d+ subtests? failed|\s*)$").is_match(&problem.message);
        Some((it.id.clone(), it.problem().filter(says_more).filter(|own| own.message != it.name)?.clone()))
    };
    let own: HashMap<String, Problem> = records.iter().filter(is_summed_up).filter_map(own_problem).collect();
    for record in records.iter_mut().filter(|it| it.status == Status::Failed) {
        record.also(ancestors(record).iter().filter_map(|id| own.get(id).cloned()).collect::<Vec<_>>());
    }
    records.retain(|record| {
        let parents = if record.status == Status::Failed { &of_failures } else { &all };
        !parents.contains(&record.id) || is_asked_for(&record.id)
    });
}

/// What can be told of a test without knowing its runner. `near` is a folder of the repository.
pub(crate) fn handle(record: &Record, files: &Files, near: &str) -> Handle {
    let class = record.group.split(['$', '+']).next().unwrap_or_default().replace('.', "/");
    let by_class = |class: &str| {
        CLASS_FILES.iter().find_map(|extension| files.find(&format!("{class}.{extension}"), near))
    };
    let frames = record.problem().map(|problem| frames(problem, files, near)).unwrap_or_default();
    let in_test = frames.iter().rfind(|frame| roles::side(&frame.path) == Side::Test).or(frames.last());
    let path = [&record.file, &record.group].into_iter().find_map(|path| files.find(path, near));
    let path = path
        .or_else(|| by_class(&class))
        .or(in_test.map(|frame| frame.path.as_str()))
        .or_else(|| by_class(paths::file_name(&class)));
    let path = path.unwrap_or_default().to_owned();
    let title =
        record.name.rsplit(" › ").next().and_then(|name| name.rsplit(" > ").next()).unwrap_or_default();
    let function = pattern!(r"(\w+)(?:[\[(/].*)?$").captures(title).map(|found| found[1].to_owned());
    let is_wanted = record.status == Status::Failed && !path.is_empty();
    let declared = || files.line_of(&path, title).or_else(|| files.line_of(&path, &function?));
    Handle {
        id: if record.file.starts_with('/') && !path.is_empty() {
            record.id.replace(&record.file, &path)
        } else {
            record.id.clone()
        },
        unit: if record.is_outside { Unit::File } else { Unit::Test },
        line: record.line.or_else(|| is_wanted.then(declared)?),
        titles: vec![record.name.clone()],
        key: record.group.clone(),
        is_whole_file: false,
        path,
    }
}

fn frames(problem: &Problem, files: &Files, near: &str) -> Vec<Location> {
    let own = problem.frames().filter(|frame| frame.is_own());
    let mut frames: Vec<Location> = own
        .filter_map(|frame| {
            Some(Location { path: files.find(&frame.path, near)?.to_owned(), line: frame.line })
        })
        .take(MAX_FRAMES)
        .collect();
    frames.dedup();
    frames
}

pub(crate) fn report(record: &Record, handle: Handle, files: &Files) -> RawResult {
    let failure = record.problem().filter(|_| record.status == Status::Failed).map(|problem| {
        let detail = if problem.trace.contains(&problem.message) {
            problem.trace.clone()
        } else {
            format!("{}\n{}", problem.message, problem.trace)
        };
        let kind = problem.kind.rsplit(['.', ':']).next().unwrap_or_default().to_owned();
        let rest = problem
            .message
            .trim_start()
            .split_once('\n')
            .map_or(String::new(), |(_, rest)| format!("\n{rest}"));
        let message = format!("{}{rest}", problem.first_line());
        Failure {
            kind,
            message,
            detail,
            frames: frames(problem, files, &handle.path),
            near_names: Vec::new(),
            actual: String::new(),
            torn_down: None,
            also: problem.also.iter().map(|it| it.message.clone()).collect(),
        }
    });
    let outcome = match record.status {
        Status::Failed
            if failure
                .as_ref()
                .is_some_and(|failure| failure.message.starts_with("panic: test timed out")) =>
        {
            Outcome::TimedOut
        }
        Status::Failed => Outcome::Failed,
        Status::Skipped => Outcome::Skipped,
        Status::Passed | Status::Flaky => Outcome::Passed,
    };
    let (traces, screenshots): (Vec<_>, _) = record
        .exhibits
        .values()
        .map(PathBuf::from)
        .partition(|it| it.extension().is_some_and(|it| it == "zip"));
    RawResult {
        trace: traces.into_iter().find(|it| it.ends_with("trace.zip")),
        screenshots,
        ..RawResult::new(handle, outcome, failure)
    }
}

/// Runs a job whose only sign of life is its output. Also returns the longest that it was silent.
pub(super) fn watch(job: &Job, request: &mut Request<'_>) -> Result<(Finished, Duration)> {
    let (mut printed, mut last_news, mut longest_wait) = (0, Instant::now(), Duration::ZERO);
    let finished = job.watch(&mut |now| {
        (request.progress)(0);
        if std::mem::replace(&mut printed, now) != now {
            longest_wait = longest_wait.max(std::mem::replace(&mut last_news, Instant::now()).elapsed());
        }
        last_news.elapsed() > request.patience
    })?;
    Ok((finished, longest_wait))
}

/// The reports that a job wrote.
pub(super) struct WrittenReports {
    pub records: Vec<Record>,
    /// Why some or all of it cannot be read.
    pub fault: Option<String>,
    pub finished: Finished,
    pub longest_wait: Duration,
}

/// Runs a job that prints its report. `explain` words the fault, if that cannot be read.
pub(super) fn run_and_read_output(
    job: &Job,
    request: &mut Request<'_>,
    explain: impl Fn(reports::Error, &Finished) -> String,
) -> Result<WrittenReports> {
    let (finished, longest_wait) = watch(job, request)?;
    let mut records = Vec::new();
    let read = reports::read(&mut finished.output.as_slice(), &mut |record| records.push(record));
    Ok(WrittenReports {
        records,
        fault: read.err().map(|fault| explain(fault, &finished)),
        finished,
        longest_wait,
    })
}

/// Runs a job and reads its reports. A file that the job did not write is some earlier run's, and is left out.
pub(super) fn run_and_read(
    job: &Job,
    folder: &Path,
    pattern: &str,
    request: &mut Request<'_>,
) -> Result<WrittenReports> {
    let stamps = || -> HashMap<PathBuf, Option<SystemTime>> {
        let full = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
        let matches = glob::glob(&full.to_string_lossy()).into_iter().flatten().flatten();
        let entries = matches.flat_map(|path| walkdir::WalkDir::new(path).into_iter().flatten());
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| {
                (entry.path().to_owned(), entry.metadata().ok().and_then(|file| file.modified().ok()))
            })
            .collect()
    };
    let before = stamps();
    let (finished, longest_wait) = watch(job, request)?;
    let mut fresh: Vec<_> = stamps()
        .into_iter()
        .filter(|(path, stamp)| before.get(path) != Some(stamp))
        .map(|(path, stamp)| (stamp, path))
        .collect();
    fresh.sort();
    let mut records = Records::default();
    let unreadable =
        report_files::read(&fresh.iter().map(|(_, path)| path.clone()).collect::<Vec<_>>(), &mut records)?;
    let fault = unreadable
        .first()
        .map(|file| format!("its report {} cannot be read: {}", paths::file_name(&file.name), file.cause));
    let missing =
        || format!("it {} and wrote no report.\nIt said:\n{}", finished.describe(), finished.last_words());
    Ok(WrittenReports {
        fault: fault.or_else(|| fresh.is_empty().then(missing)),
        records: records.kept,
        finished,
        longest_wait,
    })
}

impl WrittenReports {
    /// `locate` gives each record's handle.
    pub fn into_attempt(
        self,
        files: &Files,
        request: &Request<'_>,
        locate: impl Fn(&Record) -> Handle,
    ) -> Attempt {
        let first_attempt = |record: &Record| match record.status {
            // The runner's own retries must not hide a failure.
            Status::Flaky => {
                report(&Record { status: Status::Failed, ..record.clone() }, locate(record), files)
            }
            _ => report(record, locate(record), files),
        };
        let mut reports: Vec<RawResult> = self.records.iter().map(first_attempt).collect();
        let is_whole = self.fault.is_none() && matches!(self.finished.ending, Ending::Exited(_));
        // What did not build or load at first now does, if tests ran and nothing is said against it.
        let has_run = |unit: &&&Handle| {
            let is_with = |report: &&RawResult| unit.key.is_empty() || report.handle.key == unit.key;
            unit.unit == Unit::File
                && reports.iter().filter(is_with).any(|report| report.handle.unit == Unit::Test)
        };
        let loaded: Vec<RawResult> = request
            .failing
            .iter()
            .filter(has_run)
            .map(|unit| RawResult::new((*unit).clone(), Outcome::Passed, None))
            .collect();
        reports.extend(loaded.into_iter().filter(|_| is_whole));
        Attempt {
            is_whole,
            cut_short: self.fault,
            longest_wait: self.longest_wait,
            ..Attempt::new(reports, self.finished)
        }
    }
}

//! For a test that no commit passes: which package is under suspicion, and does an older release of it pass?

use super::flip::{Flip, varied};
use super::{Case, Lookup, Step};
use crate::evidence::Evidence;
use crate::experiment::{Code, Purpose};
use crate::machine::Package;
use crate::pattern;
use crate::text::contains_word;
use crate::variation::Variation;

const MAX_PACKAGES: usize = 3;
/// They are in every stack, and on every failing line.
const RUNNERS: &str = r"^(pytest|pluggy|@?(jest|vitest).*|mocha|chai|expect|tinypool|babel.*|@babel/.*)$";

/// How a failure points to a package. The surest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pointer {
    Stack,
    Message,
    /// One in the stack needs it.
    Behind,
    FailingLine,
    /// One of its objects is among the test's values.
    Output,
    Import,
}

impl Case<'_> {
    /// No commit is known to pass it. Or it fails of a warning, and the commit before only did not use that yet.
    pub fn may_be_of_a_release(&self) -> bool {
        self.past.as_ref().is_none_or(|it| !it.passed_before) || self.failure.kind.ends_with("Warning")
    }
}

pub fn suspects<'e>(evidence: &'e Evidence, case: &Case<'_>) -> Vec<(Pointer, &'e Package)> {
    let (failure, packages) = (case.failure, evidence.machine.iter().flat_map(|it| &it.packages));
    let line = failure.frames.first().and_then(|at| evidence.line(at)).unwrap_or_default();
    let paths = || failure.frames.iter().map(|it| &it.path).chain([&case.result.path]);
    let imports = |module: &str| -> Vec<&str> {
        let is_import =
            |it: &&str| pattern!(r"\b(import|require)\b").is_match(it) && contains_word(it, module);
        paths().filter_map(|it| evidence.source(it)).flat_map(str::lines).filter(is_import).collect()
    };
    let is_in_stack = |module: &str| {
        ["site-packages", "node_modules"].iter().any(|it| failure.detail.contains(&format!("{it}/{module}")))
    };
    let pointer = |package: &Package| {
        let module = package.module.as_str();
        let names = imports(module)
            .into_iter()
            .flat_map(|it| pattern!(r"\w{3,}").find_iter(it))
            .map(|it| it.as_str());
        let mut names = names.filter(|it| !["import", "from", "const", "require"].contains(it));
        if pattern!(RUNNERS).is_match(&package.name) {
            let is_its_warning =
                failure.kind.ends_with("Warning") && failure.kind.to_lowercase().starts_with(module);
            is_its_warning.then_some(Pointer::Message)
        } else if is_in_stack(module) {
            Some(Pointer::Stack)
        } else if contains_word(&failure.message.to_lowercase(), &module.to_lowercase()) {
            Some(Pointer::Message)
        } else if package.needed_by.iter().any(|it| is_in_stack(it)) {
            Some(if contains_word(&failure.detail, module) { Pointer::Behind } else { Pointer::Import })
        } else if !crate::symptom::is_assertion(failure) && names.any(|it| contains_word(line, it)) {
            Some(Pointer::FailingLine)
        } else if package.required.is_some() && failure.detail.contains(&format!("<{module}.")) {
            Some(Pointer::Output)
        } else {
            (package.required.is_some() || package.locked.is_some()).then_some(Pointer::Import)
        }
    };
    let is_pinned = |it: &Package| it.locked.as_ref() == Some(&it.installed);
    let mut found =
        Vec::from_iter(packages.filter(|it| !is_pinned(it)).filter_map(|it| Some((pointer(it)?, it))));
    found.sort_by_key(|(pointer, it)| (it.locked.is_none(), *pointer, it.required.is_none()));
    found
}

/// The locked one, the series before this one, and the oldest that the project allows.
fn older(package: &Package) -> Vec<String> {
    let parts: Vec<&str> = package.installed.split('.').collect();
    let series = |length: usize| {
        let zeros = parts.iter().enumerate().map(|(at, it)| if at < length { *it } else { "0" });
        let version = Vec::from_iter(zeros.take(3)).join(".");
        (version.contains(|it| it != '0' && it != '.')).then(|| format!("<{version}"))
    };
    let least =
        package.required.as_ref().and_then(|it| pattern!(r"(?:>=|\^|~=?|==)\s*(\d[\d.]*)").captures(it));
    let mut ranges = Vec::from_iter(
        [package.locked.clone(), series(2), series(1), least.map(|it| it[1].to_owned()), series(3)]
            .into_iter()
            .flatten(),
    );
    let mut seen = std::collections::HashSet::from([package.installed.clone()]);
    ranges.retain(|it| seen.insert(it.clone()));
    ranges
}

pub fn try_older<'e>(lookup: &Lookup<'e>, cases: &mut [Case<'e>]) -> Step<()> {
    if !lookup.evidence.machine.as_ref().is_some_and(|it| it.may_install) {
        return Ok(());
    }
    let is_due = |case: &Case<'e>| {
        case.wants_a_cure() && case.may_be_old(lookup.evidence) && case.may_be_of_a_release()
    };
    let packages =
        cases.iter().filter(|it| is_due(it)).flat_map(|it| suspects(lookup.evidence, it)).map(|it| it.1);
    let mut seen = std::collections::HashSet::new();
    let packages = Vec::from_iter(packages.filter(|it| seen.insert(&it.name)).take(MAX_PACKAGES));
    let releases = packages
        .iter()
        .flat_map(|it| older(it).into_iter().map(|range| Variation::Release(it.name.clone(), range)));
    for release in releases.filter(|it| it.is_possible(lookup.evidence)) {
        let code = varied(Code::Copy, std::slice::from_ref(&release));
        lookup.require(Purpose::Surroundings, &code, cases.iter().filter(|it| is_due(it)), 1)?;
        for case in cases.iter_mut().filter(|it| is_due(it)) {
            let runs = lookup.runs(Purpose::Surroundings, &code, case.id());
            let version = runs.first().filter(|it| it.passed(case.id())).and_then(|it| it.installed.clone());
            if let (Some(version), Variation::Release(name, _)) = (version, &release) {
                case.flip = Some(Flip {
                    passes_with: vec![Variation::Release(name.clone(), version)],
                    ..Flip::default()
                });
            }
        }
    }
    Ok(())
}

//! Quarantines a test that a person names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use redress_core::outcome::Failure;
use redress_core::pattern;
use redress_core::redact::Material;
use redress_core::text::one_line;
use redress_scan::Tree;
use redress_scan::edits::{self, Draft};

use super::gate;
use crate::ledger::{Admission, Entry, LEAST_QUOTE, Ledger, assertion, exact_signature};
use crate::output::inert;
use crate::{reports, secrets};

#[derive(clap::Args)]
pub struct Add {
    /// FILE::TITLE or FILE:LINE
    pub test: String,
    /// The failure that is to be let through: a telling part of its message
    #[arg(long, value_name = "TEXT", required_unless_present = "results", conflicts_with = "results")]
    pub signature: Option<String>,
    /// Take that from a report in which the test failed
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub results: Vec<PathBuf>,
    /// What is known of the cause
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Who decides when it has been in quarantine too long
    #[arg(long, value_name = "NAME")]
    pub owner: Option<String>,
    /// The day after which its owner is asked
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub expires: Option<jiff::civil::Date>,
}

/// Returns what was done.
pub fn add(folder: &Path, root: &Path, arguments: &Add, ledger: &mut Ledger) -> Result<String> {
    let tree = Tree::walk(root);
    let mut draft = Draft::new(&tree);
    let parts = pattern!(r"^(.+?)(?:::(.+)|:(\d+))$").captures(&arguments.test);
    let parts = parts
        .with_context(|| format!("`{}` names no test. Write FILE::TITLE or FILE:LINE", arguments.test))?;
    let file = [folder, root].into_iter().find_map(|start| start.join(&parts[1]).canonicalize().ok());
    let path = file.and_then(|file| Some(file.strip_prefix(root).ok()?.display().to_string()));
    let path = path.with_context(|| format!("there is no file {} in this repository", &parts[1]))?;
    let separator = if path.ends_with(".py") { "::" } else { " › " };
    let named = Entry { key: arguments.test.clone(), ..Entry::default() };
    let mut tests = edits::declarations(&draft, &path);
    tests.retain(|test| match parts.get(3) {
        Some(line) => line.as_str().parse::<usize>().is_ok_and(|line| test.lines.contains(&line)),
        None => named.is_named(&test.titles.join(separator)),
    });
    let test = match tests.as_slice() {
        [test] if !test.titles.contains(&String::new()) => test,
        [] | [_] => bail!(
            "{path} declares no such test under a fixed title, or is not JavaScript or Python that parses"
        ),
        _ => bail!("{path} has {} tests of that name. Give its groups too, or its line", tests.len()),
    };
    let key = format!("{path}::{}", test.titles.join(separator).replace(" @flaky", ""));
    ensure!(ledger.quarantined(&key).is_none(), "{key} is in quarantine already");
    let mut redactor = secrets::redactor();
    let failures = recorded_failures(arguments, &key)?;
    // An edit since the report, such as another test's tag, may have moved the lines that it names.
    let written = |file: &PathBuf| file.metadata().and_then(|it| it.modified()).ok();
    let is_fresh = arguments.results.iter().all(|report| written(report) >= written(&root.join(&path)));
    let source = draft.text(&path).filter(|_| is_fresh).unwrap_or_default();
    let admission = Admission {
        assertion: (failures.first().and_then(|it| assertion(it, &path, &source)))
            .map(|it| redactor.redact(&it, Material::Source)),
        shape: "flaky-consistent".to_owned(),
        attempts: "none; quarantined on request".to_owned(),
        signatures: (arguments.signature.iter().cloned().chain(failures.iter().map(exact_signature)))
            .map(|it| redactor.redact(&it, Material::Output))
            .collect(),
        notes: redactor.redact(arguments.reason.as_deref().unwrap_or_default(), Material::Output),
        owner: arguments.owner.clone(),
        expires: arguments.expires.map(|date| date.to_string()),
    };
    ledger.admit(&key, &admission);
    ledger.save()?;
    draft.prove_test_code(&[path.clone()].into());
    let tagged =
        edits::set_flaky_tag(&draft, &path, *test.lines.start(), true).and_then(|patch| draft.with(&patch));
    if let Some(tagged) = &tagged {
        redress_run::edit::replace(
            &root.join(&path),
            draft.text(&path).as_deref().map(str::as_bytes),
            tagged.edited[&path].as_bytes(),
        )?;
    }
    let edited = tagged.map(|_| format!("{path}, ")).unwrap_or_default();
    let done = format!(
        "Quarantined {key} for `{}`. Edited: {edited}{}",
        admission.signatures.join("`, `"),
        ledger.name
    );
    Ok(inert(&one_line(&done)) + "\n")
}

/// None if the user gave the signature.
fn recorded_failures(arguments: &Add, key: &str) -> Result<Vec<Failure>> {
    if let Some(given) = &arguments.signature {
        ensure!(
            given.trim().len() >= LEAST_QUOTE,
            "--signature is too short to tell one failure from another"
        );
        return Ok(Vec::new());
    }
    let results = reports::read(&arguments.results, true)?;
    results.unreadable.first().map_or(Ok(()), |file| bail!("{file}"))?;
    let entry = Entry { key: key.to_owned(), ..Entry::default() };
    let mut named = results.records.iter().flatten().filter(|it| entry.is_for(&reports::key_of(it)));
    let problem =
        named.find_map(|it| it.problem()).with_context(|| format!("{key} does not fail in those reports"))?;
    Ok([problem].into_iter().chain(&problem.also).map(gate::failure_of).collect())
}

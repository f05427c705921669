//! Applies `--risk` and `--changed`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Result, ensure};
use redress_core::change::{Change, ChangedFile, Side};
use redress_core::redact::Redactor;
use redress_core::text::contains_word;
use redress_core::{paths, pattern, roles};
use redress_run::git::{BaseChoice, Repository};
use redress_scan::audit::{self, Model};
use redress_scan::edits::Draft;

use super::document::Risk;
use super::{Arguments, risk_file};

pub fn narrow(
    risks: &mut Vec<Risk>,
    model: &mut Model,
    draft: &Draft<'_>,
    folder: &Path,
    arguments: &Arguments,
    redactor: &mut Redactor,
) -> Result<()> {
    for id in &arguments.risk {
        let nearest =
            risks.iter().min_by_key(|risk| strsim::levenshtein(&risk.id, id)).map(|risk| risk.id.as_str());
        ensure!(
            nearest == Some(id),
            "there is no risk `{id}`{}",
            nearest.map_or(String::new(), |it| format!(". Did you mean `{it}`?"))
        );
    }
    if !arguments.risk.is_empty() {
        risks.retain(|risk| arguments.risk.contains(&risk.id));
        model.findings.clear();
        model.foreign.clear();
        model.unparsed.clear();
    }
    if let Some(name) = &arguments.changed {
        let change = change_since(folder, name, redactor)?;
        let lines: HashMap<&str, Vec<(usize, usize)>> = change
            .files
            .iter()
            .map(|file| {
                (
                    file.path.as_str(),
                    file.hunks
                        .iter()
                        .map(|it| if it.whole_file { (1, usize::MAX) } else { it.span() })
                        .collect(),
                )
            })
            .collect();
        let removed: Vec<&str> =
            change.hunks_on(Side::Application).flat_map(|it| change.old_lines(it)).collect();
        // An edited test may have stopped protecting what it reaches.
        let is_touched = |site: &audit::RiskSite| {
            let is_edited = lines.get(site.at.path.as_str()).into_iter().flatten().any(|(first, last)| {
                first <= site.function_lines.end() && *last >= site.at.line.min(*site.function_lines.start())
            });
            let name = site.function.rsplit('.').next().unwrap_or_default();
            let has_lost_a_caller = removed.iter().any(|line| contains_word(line, name));
            let files = site.reached_by.iter().map(|it| model.tests[it.test].at.path.as_str());
            let may_be_skipped = |path: &str| {
                let condition = pattern!(r"(?i)skip(if|unless)|runIf|importorskip|\.skip\(");
                !removed.is_empty() && draft.text(path).is_some_and(|text| condition.is_match(&text))
            };
            is_edited
                || has_lost_a_caller
                || files
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .any(|path| lines.contains_key(path) || may_be_skipped(path))
        };
        let test_files: BTreeSet<&str> = model.tests.iter().map(|test| test.at.path.as_str()).collect();
        // What a test that is gone, a helper or a setting served is not known from the code as it is now.
        let may_unprotect_any = |file: &ChangedFile| {
            let only_adds_tests = file.hunks.iter().all(|hunk| hunk.old.is_empty() && !hunk.new.is_empty())
                && model.tests.iter().any(|test| test.at.path == file.path)
                && !model.findings.iter().any(|it| it.at.path == file.path && it.rule == "focused-test");
            let is_read_by_tests = || {
                let names_it = |path: &&str| {
                    draft.text(path).is_some_and(|it| it.contains(paths::file_name(&file.path)))
                };
                paths::language(&file.path) == paths::Language::Other && test_files.iter().any(names_it)
            };
            paths::configures_tests(&file.path)
                || is_read_by_tests()
                || paths::file_name(&file.path) == risk_file::NAME
                || roles::side(&file.path) == Side::Test && !only_adds_tests
        };
        let takes_all = change.base_commit.is_none() || change.files.iter().any(may_unprotect_any);
        risks.iter_mut().for_each(|risk| risk.sites.retain(|it| takes_all || is_touched(&model.sites[*it])));
        risks.retain(|risk| takes_all || !risk.sites.is_empty());
        for Risk { sites, locations, .. } in risks.iter_mut().filter(|_| !takes_all) {
            locations.retain(|it| {
                sites.iter().map(|at| &model.sites[*at].at).any(|at| at.path == it.path && at.line == it.line)
            });
        }
        for files in [&mut model.unparsed, &mut model.foreign] {
            files.retain(|path| change.base_commit.is_none() || lines.contains_key(path.as_str()));
        }
        model.findings.retain(|it| change.base_commit.is_none() || lines.contains_key(it.at.path.as_str()));
    }
    Ok(())
}

fn change_since(folder: &Path, name: &str, redactor: &mut Redactor) -> Result<Change> {
    let mut repository = Repository::discover(folder)?;
    let run_dir = repository.open_run_dir()?;
    let base = repository.find_base(&BaseChoice::Against(name.to_owned()), true)?;
    Ok(repository.snapshot(&base, &run_dir, redactor)?.change)
}

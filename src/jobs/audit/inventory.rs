//! What the suite is made of, and where CI runs it.

use std::collections::{BTreeMap, BTreeSet};

use redress_core::change::Side;
use redress_core::roles;
use redress_core::text::count;
use redress_core::{paths, pattern};
use redress_run::CiJob;
use redress_run::git::Commit;
use redress_scan::audit::{Level, Model, TestProfile};

use super::context::{ProjectFiles, is_fix, listing};
use super::document::Fact;

pub fn take(project: &ProjectFiles<'_>, model: &Model, history: &[Commit], jobs: &[CiJob]) -> Vec<Fact> {
    let tests: Vec<&TestProfile> =
        model.tests.iter().filter(|it| it.at.path.starts_with(&project.home)).collect();
    let scripts = project.files(pattern!(r"\.(py|rb|[cm]?[jt]sx?)$"));
    let own: BTreeSet<&str> = tests.iter().map(|it| it.at.path.as_str()).collect();
    let suite = Vec::from_iter(scripts.filter(|it| own.contains(it) || roles::side(it) == Side::Test));
    let settings = pattern!(concat!(
        r"(^|/)(package\.json|pyproject\.toml|setup\.cfg|tox\.ini|pytest\.ini|Gemfile",
        r"|requirements[\w-]*\.txt|(jest|vitest|playwright|cypress)\.config\.\w+)$"
    ));
    let mut levels = BTreeMap::<_, Vec<&TestProfile>>::new();
    tests.iter().for_each(|test| levels.entry(test.level).or_default().push(test));
    let by_level: Vec<String> =
        levels.iter().map(|(level, all)| format!("{} {}", all.len(), level.name())).collect();
    let mut runners = BTreeMap::<&str, Vec<&TestProfile>>::new();
    let mut known = BTreeMap::new();
    let packages = project.files(pattern!(r"(^|/)package\.json$"));
    let packages: Vec<_> = packages.filter_map(|path| Some((path, project.draft.tree.text(path)?))).collect();
    let python = if !project.find(settings, pattern!("pytest")).is_empty()
        || suite.iter().any(|it| roles::is_conftest(it))
    {
        "pytest"
    } else if project.find(pattern!(r"(^|/)manage\.py$"), pattern!("django")).is_empty() {
        "unittest"
    } else {
        "django"
    };
    for test in &tests {
        let runner =
            known.entry(&test.at.path).or_insert_with(|| runner_of(test, project, &packages, python));
        runners.entry(runner).or_default().push(test);
    }
    let skipped: Vec<&&TestProfile> = tests.iter().filter(|it| it.is_skipped).collect();
    let mocks =
        tests.iter().flat_map(|test| test.mocks.iter().map(|mock| (test.at.to_string(), mock.clone())));
    let is_code = |path: &String| {
        roles::side(path) == Side::Application && paths::language(path) != paths::Language::Other
    };
    let fixes = Vec::from_iter(history.iter().filter(|it| is_fix(it) && it.paths.iter().any(is_code)));
    let tested: Vec<&&Commit> =
        fixes.iter().filter(|it| it.paths.iter().any(|path| roles::side(path) == Side::Test)).collect();
    let fixture = pattern!(concat!(
        r"@(pytest\.fixture)|\b(factory_boy|FactoryBot|factory\.\w*Factory|[fF]aker|(?:base|test)\.extend",
        r"|setUpTestData|def setUp|beforeEach)\b"
    ));
    let isolation = pattern!(concat!(
        r"\b(testcontainers|django\.test|tmp_path|monkeypatch|rollback|DatabaseCleaner|mockReset",
        r"|restoreAllMocks|clearAllMocks|deleteMany|afterEach)\b"
    ));
    let fake_clock = pattern!(concat!(
        r"\b(freezegun|freeze_time|time_machine|useFakeTimers|Timecop",
        r"|page\.clock|random\.seed|faker\.seed)\b"
    ));
    let parallelism = pattern!(
        r"(pytest-xdist|fullyParallel: \w+|workers: [^,\n]+|--runInBand|--parallel|maxWorkers: [^,\n]+)"
    );
    let retries =
        pattern!(r"(pytest-rerunfailures|--reruns[= ]\d|\bretr(?:y|ies): [^0\s][^,\n]*|rspec-retry)");
    let server = pattern!(r"(webServer|base(?:URL|Url): [^,\n]+)");
    let contract_file = pattern!(r"(openapi|swagger)[\w.-]*\.(json|ya?ml)$|\.proto$|(^|/)pacts/");
    let facts = [
        (!tests.is_empty()).then(|| {
            let text = format!(
                "{} written in the code. By their looks: {}",
                count(tests.len(), "test"),
                by_level.join(", ")
            );
            Fact::inferred("Tests", text, levels.values().map(|all| all[0].at.to_string())).headline()
        }),
        listing(
            "Runners",
            "Written for",
            runners.iter().map(|(name, all)| (all[0].at.to_string(), (*name).to_owned())).collect(),
        ),
        listing("Fixtures and data", "Set up with", project.find_in(&suite, fixture)),
        listing("Dependency simulation", "Tests replace", mocks.collect()),
        listing("Isolation", "Test code uses", project.find_in(&suite, isolation)),
        listing("Clocks and randomness", "Test code uses", project.find_in(&suite, fake_clock)),
        listing("Parallel runs", "Set by", project.find(settings, parallelism)),
        listing("Flakes and retries", "Failures are retried by", project.find(settings, retries)),
        listing("E2E environment", "Set by", project.find(settings, server)),
        listing(
            "Contracts",
            "An interface is described in",
            project.files(contract_file).map(|it| (it.to_owned(), it.to_owned())).collect(),
        ),
        skipped.first().map(|_| {
            let text = format!("{} always skipped", count(skipped.len(), "test"));
            Fact::inferred("Skips", text, skipped.iter().map(|it| it.at.to_string()))
        }),
        fixes.first().map(|latest| {
            let text = format!(
                "{} to the code read as a fix, and {} of them also changed a test",
                count(fixes.len(), "recent commit"),
                tested.len()
            );
            Fact::inferred(
                "Regression tests",
                text,
                tested.iter().map(|it| it.id.clone()).chain([latest.id.clone()]),
            )
        }),
    ];
    facts
        .into_iter()
        .flatten()
        .chain(runners.iter().flat_map(|(runner, tests)| placement(runner, tests, jobs, project)))
        .collect()
}

/// `packages` are the paths and texts of the `package.json` files.
fn runner_of(
    test: &TestProfile,
    project: &ProjectFiles<'_>,
    packages: &[(&str, String)],
    python: &'static str,
) -> &'static str {
    let path = test.at.path.as_str();
    let text = project.draft.tree.text(path).unwrap_or_default();
    let has = |name: &str| {
        let mut above =
            packages.iter().filter(|(it, _)| path.starts_with(it.trim_end_matches("package.json")));
        above.any(|(_, text)| text.contains(&format!("\"{name}\"")))
    };
    match paths::language(path) {
        paths::Language::Python if !text.contains("pytest") && text.contains("class ") => python,
        paths::Language::Python => "pytest",
        paths::Language::Ruby => "rspec",
        _ if pattern!(r"playwright/test|\(\s*\{[^}:]*\b(page|request)\b[^}:]*\}[^()]*\)\s*=>")
            .is_match(&text) =>
        {
            "playwright"
        }
        _ if text.contains("cy.") && path.contains("cy") => "cypress",
        _ if text.contains("node:test") => "node --test",
        _ if test.level == Level::EndToEnd && has("@playwright/test") => "playwright",
        _ => ["vitest", "jest", "mocha"]
            .into_iter()
            .find(|name| text.contains(&format!("'{name}'")) || has(name))
            .unwrap_or("an unknown runner"),
    }
}

fn placement(runner: &str, tests: &[&TestProfile], jobs: &[CiJob], project: &ProjectFiles<'_>) -> Vec<Fact> {
    let starts_it = |command: &&String| {
        let is_install =
            pattern!(r"\b(install|add|merge-reports|show-report|download|upload)\b|^(echo|export|cd|mkdir) | -[es] ?(docs?|lint|mypy|typ|style)")
                .is_match(command);
        let is_named = match runner {
            "pytest" | "django" | "unittest" => {
                pattern!(r"\b(pytest|tox|nox|unittest|manage\.py test|hatch test)\b").is_match(command)
            }
            "playwright" | "cypress" | "rspec" => command.contains(runner),
            // A monorepo's task runner may start any of them.
            _ => {
                command.contains(runner)
                    || pattern!(r"\b(turbo|nx|lerna|ng|react-scripts|pnpm|yarn|npm|bun)\b.* test\b")
                        .is_match(command)
                        && !command.contains("playwright")
            }
        };
        (is_named || pattern!(r"\w make test\b").is_match(command)) && !is_install
    };
    let (mut facts, mut left): (Vec<Fact>, BTreeSet<&str>) =
        (Vec::new(), tests.iter().map(|it| it.at.path.as_str()).collect());
    let mut named = None;
    for job in jobs {
        for command in job.commands.iter().filter(starts_it) {
            let is_place = |word: &&str| {
                !word.starts_with('-')
                    && word.contains(['/', '.'])
                    && tests.iter().any(|it| it.at.path.contains(word))
            };
            let places: Vec<&str> = command
                .split(' ')
                .skip(1)
                .map(|word| word.trim_start_matches("./"))
                .filter(is_place)
                .collect();
            left.retain(|path| !places.is_empty() && !places.iter().any(|place| path.contains(place)));
        }
        facts.extend(
            job.commands
                .iter()
                .find(starts_it)
                .filter(|_| named.replace((&job.file, &job.name)) != Some((&job.file, &job.name)))
                .map(|command| {
                    Fact::inferred(
                        "CI stages",
                        format!("The job `{}` runs the {runner} tests with `{command}`", job.name),
                        [job.file.clone()],
                    )
                }),
        );
    }
    facts.truncate(4);
    let has_other_ci = project.draft.tree.under("").any(|path| {
        pattern!(r"^(\.circleci/|Jenkinsfile|\.travis\.yml|azure-pipelines|\.buildkite/|bitbucket-pipelines)")
            .is_match(path)
    });
    let caveat = if has_other_ci {
        ", though the project has another CI service, whose jobs were not read"
    } else {
        ""
    };
    let text = format!(
        "No GitHub or GitLab job was found to run {} for {runner}{caveat}",
        count(left.len(), "test file")
    );
    facts.extend(
        (!left.is_empty()).then(|| {
            Fact::inferred("CI stages", text, left.iter().map(|path| (*path).to_owned())).headline()
        }),
    );
    facts
}

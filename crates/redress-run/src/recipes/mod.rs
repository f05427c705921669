//! Reads how a project runs its tests, from its scripts, Makefile and CI workflows. Nothing is run to find out.

mod deployment;
mod github;
mod gitlab;
mod inheritance;
pub mod install;
mod makefile;
pub(crate) mod package;
mod shell;
mod workflow;

use std::path::{Path, PathBuf};

use redress_core::pattern;
use serde::de::IgnoredAny;
pub use shell::Command;
pub use workflow::{CiJob, jobs as ci_jobs};

use crate::files::read_text;

/// The commands of one way to run the tests, in order.
pub type Recipe = Vec<Command>;

/// One for each CI job that tests a change. None is of a job that deploys, or that may test what is deployed.
pub fn workflows(root: &Path) -> Vec<Recipe> {
    [github::recipes(root), gitlab::recipes(root)].concat()
}

/// Each file of these folders or of CI from which no recipe can be read, and why.
pub fn unreadable<'f>(root: &Path, folders: impl Iterator<Item = &'f Path>) -> Vec<String> {
    let local =
        folders.flat_map(|folder| ["package.json", "Makefile"].map(|name| root.join(folder).join(name)));
    let check = |path: &Path| {
        let text = read_text(path).map_err(|error| error.to_string())?;
        match path.extension().and_then(|it| it.to_str()) {
            Some("json") => serde_json::from_str::<IgnoredAny>(&text).map(drop).map_err(|it| it.to_string()),
            Some("yml" | "yaml") => workflow::parse(&text).map(drop),
            _ => Ok(()),
        }
    };
    let files = local.chain(workflow::files(root)).filter(|path| path.is_file());
    let named = |path: PathBuf| {
        let why = check(&path).err()?;
        Some(format!("{} cannot be read: {why}", path.strip_prefix(root).ok()?.display()))
    };
    files.filter_map(named).collect()
}

/// How a recipe starts a runner.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    pub variables: Vec<(String, String)>,
    /// What follows the runner's name and subcommand.
    pub arguments: Vec<String>,
    /// Shell commands that build what it tests.
    pub builds: Vec<String>,
}

pub struct Recipes<'a> {
    folder: PathBuf,
    /// Those that developers run, the likeliest first.
    local: Vec<Recipe>,
    /// One for each CI job.
    in_ci: &'a [Recipe],
}

impl<'a> Recipes<'a> {
    /// `folder` is relative to the repository.
    pub fn of(root: &Path, folder: &Path, in_ci: &'a [Recipe]) -> Self {
        let mut local = package::recipes(root, folder);
        local.extend(makefile::recipe(root, folder));
        local.extend(makefile::recipe(root, Path::new("")).filter(|_| folder != Path::new("")));
        Self { folder: folder.to_owned(), local, in_ci }
    }

    /// Each time that the tests' recipe starts the runner with these words, such as `["go", "test"]`.
    pub fn invocations(&self, runner: &[&str]) -> Vec<Invocation> {
        let local =
            self.local.iter().map(|recipe| self.within(recipe, runner)).find(|found| !found.is_empty());
        local.unwrap_or_else(|| {
            let mut found: Vec<Vec<Invocation>> =
                self.in_ci.iter().map(|recipe| self.within(recipe, runner)).collect();
            found.retain(|job| !job.is_empty());
            found.dedup();
            // Jobs that differ test other platforms, features or sites, and none of them speaks for this machine.
            if found.len() == 1 { found.remove(0) } else { Vec::new() }
        })
    }

    /// Commands of the main recipe that may run tests, and start none of these runners.
    pub fn unknown_commands(&self, runners: &[&[&str]]) -> Vec<String> {
        let is_known = |command: &&Command| {
            runners.iter().any(|runner| invocation(command, runner).is_some())
                || is_build(command)
                || is_chore(command)
        };
        self.local
            .first()
            .into_iter()
            .flatten()
            .filter(|command| !is_known(command))
            .map(Command::line)
            .collect()
    }

    /// What CI does before it starts the runner: installs and builds.
    pub fn set_up_in_ci(&self, runner: &[&str]) -> Vec<Command> {
        let starts =
            |command: &Command| command.folder == self.folder && invocation(command, runner).is_some();
        let before =
            self.in_ci.iter().find_map(|job| Some(&job[..job.iter().position(starts)?])).unwrap_or_default();
        let steps: Vec<Command> =
            before.iter().filter(|command| is_install(command) || is_build(command)).cloned().collect();
        if steps.iter().any(is_install) { steps } else { Vec::new() }
    }

    fn within(&self, recipe: &[Command], runner: &[&str]) -> Vec<Invocation> {
        let (mut found, mut builds) = (Vec::new(), Vec::new());
        for command in recipe.iter().filter(|command| command.folder == self.folder) {
            match invocation(command, runner) {
                Some(invocation) => found.push(Invocation { builds: builds.clone(), ..invocation }),
                None if is_build(command) && !command.is_from_ci => builds.push(command.line()),
                None => {}
            }
        }
        found.dedup();
        found
    }
}

fn invocation(command: &Command, runner: &[&str]) -> Option<Invocation> {
    let words = &command.words;
    let name_of = |word: &'_ str| {
        redress_core::paths::file_name(word)
            .trim_end_matches(".js")
            .trim_start_matches('_')
            .replace("py.test", "pytest")
            .replace("mvnw", "mvn")
    };
    let (before, rest) = words.split_at(words.iter().position(|word| name_of(word) == runner[0])?);
    let wrapper = pattern!(
        r"^(-.*|npx|pnpm|yarn|bunx|exec|node|nyc|c8|uv|poetry|pipenv|pdm|run|python[\d.]*|coverage|bundle|xvfb-run|time)$"
    );
    // Options may have values, as in `uv run --group test pytest`.
    let is_wrapping = |(index, word): (usize, &String)| {
        wrapper.is_match(&name_of(word)) || index > 0 && before[index - 1].starts_with("--")
    };
    let mut arguments = rest[1..].to_vec();
    for word in &runner[1..] {
        let position = arguments
            .iter()
            .position(|other| other == word)
            .filter(|at| *at == 0 || word.starts_with('-'))?;
        arguments.remove(position);
    }
    let mut variables = command.variables.clone();
    let node_flags: Vec<&str> = before
        .iter()
        .skip_while(|word| *word != "node")
        .filter(|word| word.starts_with("--"))
        .map(String::as_str)
        .collect();
    variables.extend((!node_flags.is_empty()).then(|| ("NODE_OPTIONS".to_owned(), node_flags.join(" "))));
    let asks_about_itself = arguments
        .iter()
        .any(|word| word == "--version" || word.starts_with("-DskipTests") || word == "--no-run");
    (before.iter().enumerate().all(is_wrapping) && !asks_about_itself).then_some(Invocation {
        variables,
        arguments,
        builds: Vec::new(),
    })
}

fn is_install(command: &Command) -> bool {
    let installs = pattern!(concat!(
        r"^((npm|pnpm|yarn|bun) (ci|install|i)\b|yarn( --\S+)*$|(python[\d.]* -m |uv )?pip3? install",
        r"|uv sync|(poetry|pipenv|pdm|bundle) (install|sync)|go mod download|cargo fetch",
        r"|(npx |pnpm (exec )?|yarn )?playwright install|(tofu|terraform) init)"
    ));
    let line = command.words.join(" ");
    let system_wide = pattern!(r" (-g|--global|--system|--user|--with-deps|install-deps)\b");
    installs.is_match(&line) && !system_wide.is_match(&line)
}

fn is_build(command: &Command) -> bool {
    let builds = pattern!(concat!(
        r"^(npx )?((npm run|pnpm( run)?|yarn( run)?) (build|compile|bundle|generate)\b|tsc\b|tsup|tsdown",
        r"|rollup|babel |webpack|esbuild|swc |unbuild|(vite|next) build|python[\d.]* setup.py build_ext)"
    ));
    let line = command.words.join(" ");
    builds.is_match(&line) && !line.contains("--noEmit")
}

/// It checks, cleans or installs, and runs no test.
fn is_chore(command: &Command) -> bool {
    let chores = pattern!(concat!(
        r"(?i)lint|prettier|biome|\b(xo|standard|tsc|tsd|attw|knip|ruff|mypy|pyright|black|isort|flake8",
        r"|rubocop|fmt|gofmt|vet|clippy|build|echo|printf|rm|rimraf|mkdir|touch|true|exit|set|coverage",
        r"|codecov|c8|nyc|install)\b"
    ));
    is_install(command)
        || chores.is_match(&command.words.iter().take(3).cloned().collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each invocation as `builds | variables | arguments`.
    fn found(files: &[(&str, &str)], folder: &str, runner: &[&str]) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), text).unwrap();
        }
        let describe = |found: &Invocation| {
            let variables: Vec<String> =
                found.variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
            [found.builds.join(","), variables.join(","), found.arguments.join(",")].join("|")
        };
        Recipes::of(root.path(), Path::new(folder), &workflows(root.path()))
            .invocations(runner)
            .iter()
            .map(describe)
            .collect()
    }

    fn in_scripts(scripts: &str, runner: &[&str]) -> Vec<String> {
        found(&[("package.json", &format!(r#"{{"scripts": {{{scripts}}}}}"#))], "", runner)
    }

    #[test]
    fn a_script_gives_its_variables_and_arguments() {
        let script = r#""test": "eslint .&&cross-env TZ=UTC node --experimental-vm-modules node_modules/.bin/jest -c 'a b.js' 2>&1 | tee log""#;
        assert_eq!(
            in_scripts(script, &["jest"]),
            ["|TZ=UTC,NODE_OPTIONS=--experimental-vm-modules|-c,a b.js"]
        );
        assert_eq!(
            in_scripts(
                r#""test": "playwright install && echo playwright test && playwright test e2e""#,
                &["playwright", "test"]
            ),
            ["||e2e"]
        );
    }

    #[test]
    fn scripts_are_followed_into_each_other() {
        let scripts = r#""pretest": "npm run lint && npm run build", "build": "cp a b", "lint": "eslint --fix",
            "test": "yarn unit --silent && run-s slow:* && npm test", "unit": "jest unit", "slow:db": "jest db""#;
        assert_eq!(in_scripts(scripts, &["jest"]), ["npm run build||unit,--silent", "npm run build||db"]);
    }

    #[test]
    fn a_makefile_is_read_with_its_variables_and_prerequisites() {
        let makefile = "PYTEST ?= uv run --group dev pytest\nexport MODE := test\ntest: unit\n\t@cd api && \
            $(PYTEST) \\\n\t  -m 'not slow' $(ARGS)\nunit:\n\t-go test -tags unit ./...\n";
        assert_eq!(found(&[("Makefile", makefile)], "api", &["pytest"]), ["|MODE=test|-m,not slow"]);
        assert_eq!(found(&[("Makefile", makefile)], "", &["go", "test"]), ["|MODE=test|-tags,unit,./..."]);
        assert!(found(&[("Makefile", makefile)], "", &["pytest"]).is_empty());
    }

    #[test]
    fn a_workflow_counts_when_its_jobs_agree() {
        let job = |name: &str, run: &str| {
            format!(
                "  {name}:\n    env: {{SHOP_MODE: ci, KEY: '${{{{ secrets.KEY }}}}', API: 'https://shop.example'}}\n    \
                 steps:\n      - run: pip install pytest\n      - run: {run}\n"
            )
        };
        let in_ci =
            |jobs: String| found(&[(".github/workflows/ci.yml", &format!("jobs:\n{jobs}"))], "", &["pytest"]);
        assert_eq!(in_ci(job("a", "python -m pytest checks")), ["|SHOP_MODE=ci|checks"]);
        assert!(in_ci(job("a", "pytest one") + &job("b", "pytest two")).is_empty());
        assert!(in_ci(job("a", "pytest --site=https://shop.example")).is_empty());
        assert!(in_ci(job("a", "STAGE=prod pytest smoke")).is_empty());
        assert!(in_ci(job("a", "pytest --shard ${{ matrix.n }}")).is_empty());
    }

    #[test]
    fn a_gitlab_job_that_may_test_a_deployment_is_left_out() {
        let is_used = |rest: &str, job: &str| {
            let text = format!("{rest}\ncheck:\n  script: [pytest checks]\n  {job}\n");
            let included = ".far: {environment: eu}\n.near: {image: python}\n";
            !found(&[(".gitlab-ci.yml", &text), ("ci/shared.yml", included)], "", &["pytest"]).is_empty()
        };
        let stages = "stages: [test, ship, verify]\n";
        for (rest, job) in [
            ("", "environment: {name: eu}"),
            ("", "when: manual"),
            ("", "rules: [{if: $A, when: manual}]"),
            ("", "rules: [{if: '$CI_PIPELINE_SOURCE == \"schedule\"'}]"),
            ("", "only: [tags]"),
            ("", "rules: [{when: never}]"),
            ("", "rules: [{if: '$RUN_CHECKS == \"true\"'}]"),
            ("", "rules: [{if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH}]"),
            ("workflow: {rules: [{if: '$CI_PIPELINE_SOURCE == \"schedule\"'}]}", ""),
            ("", "before_script: ['rsync -a . web:/srv']"),
            ("", "stage: deploy"),
            ("", "stage: unlisted"),
            ("", "before_script: [./scripts/deploy.sh eu]"),
            (".a: {environment: eu}\n.b: {extends: .a}\n.c: {image: x}", "extends: [.b, .c]"),
            (".a: &a {when: manual}\n.b: &b {<<: *a}", "<<: [*b]"),
            (".a: {rules: [{when: manual}]}", "rules: [!reference [.a, rules]]"),
            (".a: {rules: [{when: manual}]}", "rules: !reference\n    - .a\n    - rules"),
            ("default: {before_script: [helm upgrade shop .]}", ""),
            ("include: [{local: /ci/*.yml}]", "extends: .far"),
            ("include: [{project: ops/ci, file: a.yml}]", "extends: .theirs"),
            ("", "rules: !reference [.theirs, rules]"),
            ("", "needs: [theirs]"),
            (&format!("{stages}include: [{{template: Theirs.yml}}]"), "stage: verify"),
            (".a: {extends: .b}\n.b: {extends: .a}", "extends: .a"),
            ("up: {environment: eu}\nwarm: {needs: [up]}", "needs: [{job: warm}]"),
            (&format!("{stages}up: {{stage: ship, environment: eu}}"), "stage: verify"),
            (&format!("{stages}up: {{stage: ship, extends: .theirs}}"), "stage: verify"),
        ] {
            assert!(!is_used(rest, job), "{rest} {job}");
        }
        for (rest, job) in [
            ("up: {stage: deploy, environment: eu}\nimage: {stage: build, extends: .theirs}", ""),
            ("include: [ci/shared.yml, {template: SAST.gitlab-ci.yml}]", "extends: .near"),
            (".a: {environment: eu}", "extends: .a\n  environment: null"),
            (
                ".a: {rules: [{if: $CI_MERGE_REQUEST_IID}, {if: $CI_COMMIT_TAG}]}",
                "rules: !reference [.a, rules]",
            ),
            ("lint: {script: [ruff]}", "needs: [lint]\n  before_script: [npx prisma migrate deploy]"),
            (&format!("{stages}up: {{stage: ship, script: [make]}}"), "stage: verify"),
        ] {
            assert!(is_used(rest, job), "{rest} {job}");
        }
    }

    #[test]
    fn a_gitlab_job_inherits_its_command_and_a_template_runs_none() {
        let text = ".unused: {script: [pytest other]}\n.run: {script: [pytest unit], variables: {SHOP_A: 1}}\n\
            .base: {extends: .run}\nunit: {extends: .base, variables: {SHOP_B: 2}}\n";
        assert_eq!(found(&[(".gitlab-ci.yml", text)], "", &["pytest"]), ["|SHOP_A=1,SHOP_B=2|unit"]);
    }

    #[test]
    fn a_github_job_that_may_test_a_deployment_is_left_out() {
        let is_used = |(on, job, others, caller): (&str, &str, &str, &str)| {
            let text =
                format!("on: {on}\njobs:\n  check:\n    steps: [run: pytest]\n    {job}\n  {others}\n");
            let files = [(".github/workflows/a.yml", text.as_str()), (".github/workflows/b.yml", caller)];
            !found(&files, "", &["pytest"]).is_empty()
        };
        let calling = |needs| {
            format!(
                "on: push\njobs:\n  up: {{environment: eu}}\n  call: {{uses: ./.github/workflows/a.yml, needs: [{needs}]}}"
            )
        };
        for case in [
            ("deployment_status", "", "", ""),
            ("[schedule, workflow_dispatch, release, workflow_run]", "", "", ""),
            ("{push: {tags: [v1]}}", "", "", ""),
            ("push", "environment: eu", "", ""),
            ("push\nname: Deploy", "", "", ""),
            ("push", "if: false", "", ""),
            ("push", "if: github.event_name == 'push' && github.ref == 'refs/heads/main'", "", ""),
            ("push", "env: {SHOP: '${{ secrets.PROD_URL }}'}", "", ""),
            ("[push, deployment_status]", "if: github.event.deployment_status.state == 'success'", "", ""),
            ("push", "needs: warm", "warm: {needs: [up]}\n  up: {environment: eu}", ""),
            ("push", "needs: up", "up: {steps: [run: 'flyctl deploy --app ${{ vars.APP }}']}", ""),
            ("push", "needs: up", "up: {uses: ops/ci/.github/workflows/up.yml@v1}", ""),
            ("push", "needs: up", "up: {uses: ./.github/workflows/b.yml}", "jobs: {a: {environment: eu}}"),
            ("workflow_call", "", "", &calling("up")),
            ("workflow_call", "", "", ""),
        ] {
            assert!(!is_used(case), "{case:?}");
        }
        for case in [
            ("{pull_request: , schedule: []}", "if: github.event_name != 'schedule'", "", ""),
            ("push", "needs: lint", "lint: {steps: []}\n  up: {environment: eu, needs: check}", ""),
            ("workflow_call", "", "", &calling("")),
            ("[push, pull_request]\nname: Test and deploy", "", "", ""),
        ] {
            assert!(is_used(case), "{case:?}");
        }
    }
}

//! Reads how a project runs its tests, from its scripts, Makefile and CI workflows. Nothing is run to find out.

mod deployment;
pub mod github;
pub mod gitlab;
mod inheritance;
pub mod install;
mod make_rules;
mod makefile;
pub(crate) mod package;
mod script;
pub mod shell;
mod steps;
mod task_runners;
pub mod workflow;

use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
pub use shell::{Command, EnvFile};
use steps::copies_within;
pub use steps::{OwnStep, Step, classify, invocation, is_build, is_install};
pub use workflow::{CiJob, jobs as ci_jobs};

use crate::files::read_text;

/// The commands of one way to run the tests, in order.
pub type Recipe = Vec<Command>;

/// One for each CI job that tests a change. None is of a job that deploys, or that may test what is deployed.
pub fn workflows(root: &Path) -> Vec<Recipe> {
    [github::recipes(root), gitlab::recipes(root)].concat()
}

/// Each file of these folders or of CI from which no recipe can be read, and why.
pub fn unreadable<'f>(root: &Path, folders: impl Iterator<Item = &'f Path>) -> Vec<(PathBuf, String)> {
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
        let inside = path.strip_prefix(root).ok()?;
        Some((inside.to_owned(), format!("{} cannot be read: {why}", inside.display())))
    };
    files.filter_map(named).collect()
}

/// How a recipe starts a runner.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    pub variables: Vec<(String, String)>,
    pub env_files: Vec<EnvFile>,
    /// The shell scripts that it was read from.
    pub scripts: Vec<PathBuf>,
    /// As it is written, for a runner that is a script of the project's.
    pub program: Option<String>,
    /// What follows the runner's name and subcommand.
    pub arguments: Vec<String>,
    /// The commands that build what it tests.
    pub builds: Vec<Command>,
}

pub struct Recipes<'a> {
    folder: PathBuf,
    /// Those that developers run, the likeliest first.
    local: Vec<Recipe>,
    /// The positions among them of the folder's own test command: its package's, and its Makefile's.
    own: Vec<usize>,
    /// tox's and Rake's, which run in environments of their own.
    tasks: Recipe,
    /// Shell scripts that are named for testing, and that nothing is known to call.
    scripts: Vec<Recipe>,
    /// One for each CI job.
    in_ci: &'a [Recipe],
}

impl<'a> Recipes<'a> {
    /// `folder` is relative to the repository.
    pub fn of(root: &Path, folder: &Path, in_ci: &'a [Recipe]) -> Self {
        let mut local = package::recipes(root, folder);
        let mut own = Vec::from_iter((!local.is_empty()).then_some(0));
        if let Some(recipe) = makefile::recipe(root, folder) {
            own.push(local.len());
            local.push(recipe);
        }
        local.extend(makefile::recipe(root, Path::new("")).filter(|_| folder != Path::new("")));
        let mut tasks = task_runners::recipe(root, folder);
        let calls_tox = |command: &Command| command.words == ["tox"] && command.folder == folder;
        if !own.is_empty() && !local.iter().flatten().any(calls_tox) {
            tasks.clear();
        } else if !tasks.is_empty() {
            local.iter_mut().for_each(|recipe| recipe.retain(|command| !calls_tox(command)));
        }
        Self { folder: folder.to_owned(), local, own, tasks, scripts: script::recipes(root, folder), in_ci }
    }

    /// Each time that the tests' recipe starts the runner with these words, such as `["go", "test"]`.
    pub fn invocations(&self, runner: &[&str]) -> Vec<Invocation> {
        let first_of = |recipes: &[Recipe]| {
            recipes.iter().map(|recipe| within(recipe, &self.folder, runner)).find(|found| !found.is_empty())
        };
        let in_ci = || {
            let mut found: Vec<Vec<Invocation>> = self
                .in_ci
                .iter()
                .filter(|job| !job.iter().any(|it| it.is_of_one_leg))
                .map(|recipe| within(recipe, &self.folder, runner))
                .collect();
            found.retain(|job| !job.is_empty());
            found.dedup();
            // Of jobs that differ, none speaks for the others.
            (found.len() == 1).then(|| found.remove(0))
        };
        first_of(&self.local).or_else(in_ci).or_else(|| first_of(&self.scripts)).unwrap_or_default()
    }

    /// The ways in which tasks and CI jobs start the runner.
    pub fn variants(&self, runner: &[&str]) -> Vec<Invocation> {
        let starts = |recipe: &Recipe| within(recipe, &self.folder, runner);
        [&self.tasks].into_iter().chain(self.in_ci).flat_map(starts).collect()
    }

    pub fn in_tasks(&self, runner: &[&str]) -> Vec<Invocation> {
        within(&self.tasks, &self.folder, runner)
    }

    pub fn tasks(&self) -> &Recipe {
        &self.tasks
    }

    /// The folder's own test commands.
    pub fn own(&self) -> impl Iterator<Item = &Recipe> {
        self.own.iter().map(|position| &self.local[*position])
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
}

/// What a command from the settings stands for, if it would not hand redress's options on to the runner.
pub fn behind(root: &Path, command: &Command) -> Option<Recipe> {
    let has = |word: &str| command.words.iter().any(|it| it == word);
    let recipe = match command.words.first()?.as_str() {
        _ if has("tox") => task_runners::recipe(root, &command.folder),
        "make" => makefile::expand(root, command.clone()),
        "npm" if !has("--") => package::expand(root, command.clone()),
        _ if script::drops_arguments(root, command) => script::expand(root, command.clone()),
        _ => return None,
    };
    Some(recipe)
}

/// The commands that one may start.
pub fn expand(root: &Path, command: Command) -> Recipe {
    makefile::expand(root, command)
}

/// Each time that a recipe starts the runner in this folder.
pub fn within(recipe: &[Command], folder: &Path, runner: &[&str]) -> Vec<Invocation> {
    let (mut found, mut builds, mut new_folders) = (Vec::new(), Vec::new(), Vec::new());
    for command in recipe {
        match invocation(command, runner).filter(|_| command.folder == folder) {
            Some(invocation) => found.push(Invocation { builds: builds.clone(), ..invocation }),
            None if command.is_from_ci => {}
            None if is_build(command) => builds.push(command.clone()),
            None if copies_within(command) => builds.extend(new_folders.drain(..).chain([command.clone()])),
            None if command.words.starts_with(&["mkdir", "-p"].map(str::to_owned)) => {
                new_folders.push(command.clone())
            }
            None => {}
        }
    }
    found.dedup();
    found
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
            let builds: Vec<String> = found.builds.iter().map(Command::line).collect();
            [builds.join(","), variables.join(","), found.arguments.join(",")].join("|")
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
    fn a_copy_before_the_tests_is_a_build() {
        let script = r#""test": "mkdir -p dist && cp src/* dist && cp a /etc && mocha && cp log out""#;
        assert_eq!(in_scripts(script, &["mocha"]), ["mkdir -p dist,cp src/* dist||"]);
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
    fn a_makefile_is_read_as_make_would() {
        let in_make = |text: &str| {
            found(&[("Makefile", text), ("mk/a.mk", "test: more\nmore:\n\tpytest more\n")], "", &["pytest"])
        };
        let quick = "ifdef SHOP_QUICK\nA = -m quick\nelse ifeq ($(B),)\nA = all\nelse\nA = none\nendif\ntest:\n\tpytest $(A)\n";
        assert_eq!(in_make(quick), ["||all"]);
        assert_eq!(in_make("FULL = 1\nexport FULL\ntest: A += -x\ntest:\n\tpytest $(A)\n"), ["|FULL=1|-x"]);
        assert_eq!(in_make("include mk/*.mk\ntest:\n\tpytest\n"), ["||more", "||"]);
    }

    #[test]
    fn a_shell_script_gives_its_variables_folder_and_arguments() {
        let in_script = |text: &str| {
            let files = [
                ("Makefile", "test:\n\tuv run bash ci/check.sh -x\n"),
                ("ci/check.sh", text),
                ("ci/shared.sh", "export SHARED=1\n"),
            ];
            found(&files, "", &["pytest"])
        };
        let usual = "#!/bin/sh\r\nset -e\r\nMODE=${SHOP_MODE:-test}\r\nexport MODE PLAIN\r\nexport MODE\r\nexec pytest \"$@\"\r\n";
        assert_eq!(in_script(usual), ["|MODE=test|-x"]);
        let moving = "TOP=$(cd \"$(dirname \"$0\")/..\" && pwd)\ncd \"$TOP/ci\"\n. ./shared.sh\ncd ..\nPYTHONPATH=$TOP/src pytest\n";
        assert_eq!(in_script(moving), ["|SHARED=1,PYTHONPATH=./src|"]);
        assert_eq!(
            in_script("if [ -n \"$A\" ]; then\n  export DB=other\nfi\n[ -f a ] && export B=1\npytest\n"),
            ["||"]
        );
        assert!(
            in_script("./deploy.sh\npytest smoke\n").is_empty() && in_script("bash ci/check.sh\n").is_empty()
        );
    }

    #[test]
    fn a_step_is_covered_run_or_unknown() {
        let steps = |makefile: &str| {
            let root = tempfile::tempdir().unwrap();
            std::fs::write(root.path().join("Makefile"), makefile).unwrap();
            let letter = |command| match classify(command, &[&["pytest"], &["mocha"]]) {
                Step::Covered => 'c',
                Step::Own(step) => {
                    if step.runs_tests {
                        't'
                    } else {
                        'o'
                    }
                }
                Step::Unknown => '?',
            };
            makefile::recipe(root.path(), Path::new("")).unwrap().iter().map(letter).collect::<String>()
        };
        assert_eq!(
            steps("test:\n\trm -rf a; uv run ruff check .; python -m pytest; c8 mocha; pytest $$(ls)\n"),
            "coctt"
        );
        assert_eq!(
            steps("test:\n\tcoverage run -m unittest; nyc tape; ./build/check; python test_lint.py\n"),
            "????"
        );
        assert_eq!(steps("test: out/a.txt\n\tpytest\nout/%.txt: a.py\n\t./generate\n"), "?c");
        assert_eq!(steps("ifeq ($(shell uname),Darwin)\nA = -x\nendif\ntest:\n\tpytest $(A)\n"), "c?");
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
    fn a_workflow_is_followed_into_its_actions_wrappers_and_exports() {
        let workflow =
            "jobs:\n  a:\n    steps:\n      - run: echo SHOP_SLOW=1 >> $GITHUB_ENV\n      - uses: ./check\n";
        let action = "runs: {steps: [run: timeout 9m python -W error -m pytest unit]}";
        let files = [(".github/workflows/ci.yml", workflow), ("check/action.yml", action)];
        assert_eq!(found(&files, "", &["pytest"]), ["|SHOP_SLOW=1|unit,-W,error"]);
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

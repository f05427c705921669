//! Finding and installing suites in repositories as they really are.

use crate::cargo::{LIBRARY, TESTS};
use crate::project::{NO_PLUGINS, Project, stdout, tools};
use crate::triaged::Triaged;

const PYTHON: &str = "def ships_free(total):\n    return total >= 50\n";
const PYTHON_TEST: &str = "import shop\n\n\ndef test_free():\n    assert shop.ships_free(50)\n";
const SCRIPT: &str = "exports.shipsFree = (total) =>\n  total >= 50;\n";
const SCRIPT_TEST: &str = "require(\"node:test\")(\"free\", () => {\n  require(\"node:assert\").ok(require(\"pricing\").shipsFree(50));\n});\n";

fn with_tools_on_path(project: Project) -> Project {
    let path = format!(
        "{0}/node_modules/.bin:{0}/.bin:{1}",
        tools().display(),
        std::env::var("PATH").unwrap_or_default()
    );
    project.env("PATH", &path)
}

#[test]
#[ignore = "needs Landlock: run tools/test"]
fn the_makefile_or_the_workflow_holds_the_real_command() {
    let tests = TESTS.replace("#[test]\nfn fifty", "#[cfg(feature = \"shipping\")]\n#[test]\nfn fifty");
    let workflow = "jobs:\n  test:\n    steps:\n      - run: cargo clippy\n      - run: cargo test --features shipping\n";
    for (path, text) in [
        ("Makefile", "FLAGS = --features shipping\ntest:\n\tcargo test $(FLAGS)\n"),
        (".github/workflows/ci.yml", workflow),
    ] {
        let project = Project::rust(LIBRARY, &tests);
        project.append("Cargo.toml", "[features]\nshipping = []\n");
        project.write(path, text);
        project.commit("Add the feature");
        project.edit("src/lib.rs", ">= 50", "> 50");
        let triaged = project.triage(&["--against=HEAD"]);
        assert!(
            triaged.expect("fifty", "APPLICATION_BUG medium src/lib.rs:2")["reproduce"]
                .to_string()
                .contains("--features shipping")
        );
    }
}

#[test]
fn a_dry_run_names_the_install_and_what_is_left_out() {
    let project = Project::rust(LIBRARY, TESTS);
    project.write("Makefile", "test:\n\tcargo test\n\t./smoke.sh\n");
    let plan = || stdout(&project.redress(&["triage", "--dry-run", "--install"]));
    assert!(
        plan().contains("Would set up with: cargo fetch") && plan().contains("`./smoke.sh`"),
        "{}",
        plan()
    );
    let steps = ["npm ci", "./notify.sh", "npm run build", "cargo test"]
        .map(|step| format!("      - run: {step}\n"))
        .concat();
    project.write(".github/workflows/ci.yml", &format!("jobs:\n  test:\n    steps:\n{steps}"));
    assert!(
        plan().contains("with: npm ci\nWould set up with: npm run build\n") && !plan().contains("notify"),
        "{}",
        plan()
    );
    project.append("Makefile", "bootstrap:\n\ttrue\n");
    assert!(plan().contains("with: make bootstrap") && !plan().contains("npm ci"));
}

#[test]
#[ignore = "needs pytest and Jest: run tools/test"]
fn every_runner_of_a_monorepo_and_every_part_of_its_script() {
    let jest_test = |name: &str| {
        format!(
            "test(\"{name}\", () => {{\n  expect(require(\"../shop.js\").shipsFree(50)).toBe(true);\n}});\n"
        )
    };
    let project = Project::node(&[
        ("api/pyproject.toml", ""),
        ("api/shop.py", PYTHON),
        ("api/test_shop.py", PYTHON_TEST),
        ("web/package.json", r#"{ "scripts": { "test": "npm run unit && npm run slow", "unit": "jest unit", "slow": "jest slow" } }"#),
        ("web/shop.js", SCRIPT),
        ("web/unit/a.test.js", "test(\"nothing\", () => {});\n"),
        ("web/slow/a.test.js", &jest_test("slowly")),
    ])
    .env("VIRTUAL_ENV", &tools().join(".venv").display().to_string()).env(NO_PLUGINS, "1");
    project.misspell("api/shop.py");
    project.misspell("web/shop.js");
    let triaged = project.triage(&[]);
    project.reproduce(triaged.expect("test_free", "APPLICATION_BUG high api/shop.py:2"));
    project.reproduce(triaged.expect("slowly", "APPLICATION_BUG high web/shop.js:2"));
}

#[test]
#[ignore = "needs Node.js: run tools/test"]
fn stale_build_output_does_not_pass_for_the_sources() {
    let scripts = r#"{ "scripts": { "pretest": "npm run build", "build": "mkdir -p dist && cp shop.js dist", "test": "node --test" } }"#;
    let project = Project::with(&[
        ("package.json", scripts),
        ("shop.js", SCRIPT),
        ("shop.test.js", &SCRIPT_TEST.replace("pricing", "./dist/shop.js")),
    ]);
    project.write("dist/shop.js", SCRIPT);
    project.edit("shop.js", ">= ", "> ");
    project.triage(&[]).expect("free", "APPLICATION_BUG medium shop.js:2");
    assert_eq!(project.read("dist/shop.js"), SCRIPT);
}

#[test]
#[ignore = "needs npm, pnpm and Yarn: run tools/test"]
fn workspaces_are_installed_and_followed_with_each_package_manager() {
    for (manager, version) in [("npm", "*"), ("yarn", "*"), ("pnpm", "workspace:*")] {
        let app = format!(
            r#"{{ "name": "app", "version": "1.0.0", "scripts": {{ "test": "node --test" }}, "dependencies": {{ "pricing": "{version}" }} }}"#
        );
        let project = with_tools_on_path(Project::with(&[
            ("package.json", r#"{ "private": true, "workspaces": ["packages/*"] }"#),
            ("pnpm-workspace.yaml", "packages: [packages/*]\n"),
            ("packages/pricing/package.json", r#"{ "name": "pricing", "version": "1.0.0" }"#),
            ("packages/pricing/index.js", SCRIPT),
            ("packages/app/package.json", &app),
            ("packages/app/a.test.js", SCRIPT_TEST),
        ]))
        .env("npm_config_offline", "true");
        project.shell(&format!("{manager} install; rm -rf node_modules packages/*/node_modules"));
        project.commit("Lock");
        project.misspell("packages/pricing/index.js");
        assert!(
            stdout(&project.redress(&["triage", "--dry-run", "--install"]))
                .contains(&format!("Would set up with: {manager} "))
        );
        project
            .triage(&["--install", "--against=HEAD"])
            .expect("free", "APPLICATION_BUG high packages/pricing/index.js:2");
    }
}

#[test]
#[ignore = "needs uv and Poetry: run tools/test"]
fn the_environments_of_uv_and_poetry_are_installed_and_found() {
    let manifest = "[project]\nname = \"shop\"\nversion = \"1\"\nrequires-python = \">=3.9\"\ndependencies = []\n[tool.poetry]\npackage-mode = false\n";
    for (tool, python) in [("uv", ".venv/bin/python"), ("poetry", "poetry run python")] {
        let project = with_tools_on_path(Project::with(&[
            ("pyproject.toml", manifest),
            ("shop.py", PYTHON),
            ("test_shop.py", PYTHON_TEST),
        ]));
        let outside = project.outside.join("poetry").display().to_string();
        let project = project.env("POETRY_CACHE_DIR", &outside).env("UV_OFFLINE", "1").env(NO_PLUGINS, "1");
        project.shell(&format!("{tool} lock"));
        project.commit("Lock");
        project.misspell("shop.py");
        // The project has no dependencies, so the install needs no network and leaves pytest missing.
        assert!(project.refusal(&["triage", "--install"]).contains("pytest is not installed"));
        let packages = "-c 'import site; print(site.getsitepackages()[0])'";
        project.shell(&format!(
            "{:?} {packages} > \"$({python} {packages})/tools.pth\"",
            tools().join(".venv/bin/python")
        ));
        let triaged = Triaged::from(&project.redress(&["triage", "--format=json", "--against=HEAD"]));
        assert!(
            triaged.expect("test_free", "APPLICATION_BUG high shop.py:2")["reproduce"]
                .to_string()
                .contains(python)
        );
    }
}

//! A git repository in a temporary folder, and redress run inside it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::triaged::Triaged;

pub const NO_PLUGINS: &str = "PYTEST_DISABLE_PLUGIN_AUTOLOAD";

pub struct Project {
    pub root: PathBuf,
    /// Holds the repository, and is the temporary folder of whatever runs in it.
    pub outside: PathBuf,
    variables: Vec<(String, String)>,
    _folder: tempfile::TempDir,
}

/// Where the runners are installed. `tools/versions` has other sets of them.
pub fn tools() -> PathBuf {
    let pinned = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tools");
    std::env::var_os("RUNNERS_FOLDER").map_or_else(pinned, PathBuf::from)
}

pub fn stdout(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

impl Project {
    /// A folder that is not a repository yet. Its path has a space and an accent.
    pub fn folder() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let outside = folder.path().canonicalize().expect("its real path");
        let root = outside.join("le café");
        fs::create_dir(&root).expect("the project's folder");
        Self { root, outside, variables: Vec::new(), _folder: folder }
    }

    /// These files committed on `main`, and the branch `change` checked out.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::folder();
        project.git(&["init", "--quiet", "--initial-branch=main"]);
        project.write(".gitignore", "node_modules\ntarget\nCargo.lock\ndist\n.terraform\n");
        for (path, text) in files {
            project.write(path, text);
        }
        project.commit("Start");
        project.git(&["checkout", "--quiet", "-b", "change"]);
        project
    }

    /// A Rust crate named `shop`.
    pub fn rust(library: &str, tests: &str) -> Self {
        let manifest = "[package]\nname = \"shop\"\nedition = \"2021\"\n[lib]\ntest = false\ndoctest = false\n[workspace]\n";
        Self::with(&[("Cargo.toml", manifest), ("src/lib.rs", library), ("tests/shop.rs", tests)])
    }

    /// Without the installed plugins, which would double the cost of each run. One of them shuffles.
    pub fn python(files: &[(&str, &str)]) -> Self {
        let environment = tools().join(".venv");
        assert!(environment.exists(), "pytest is not installed: run tools/test");
        Self::with(files).env("VIRTUAL_ENV", &environment.display().to_string()).env(NO_PLUGINS, "1")
    }

    pub fn with_pytest_plugins(self) -> Self {
        self.env(NO_PLUGINS, "")
    }

    pub fn node(files: &[(&str, &str)]) -> Self {
        let project = Self::with(files);
        let packages =
            fs::read_dir(tools().join("node_modules")).expect("the runners are installed: run tools/test");
        fs::create_dir(project.root.join("node_modules")).expect("node_modules");
        for package in
            packages.flatten().filter(|package| !package.file_name().to_string_lossy().starts_with(".vite"))
        {
            project.link(&format!("node_modules/{}", package.file_name().display()), &package.path());
        }
        project
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Writes a JUnit report outside the repository, with these failures' names and messages.
    pub fn report_failing(&self, failures: &[(impl AsRef<str>, impl AsRef<str>)]) {
        let escape = |text: &str| {
            text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('\n', "&#10;")
        };
        let case = |(name, message): &(_, _)| {
            let (name, message) = (escape(AsRef::as_ref(name)), escape(AsRef::as_ref(message)));
            format!(
                r#"<testcase name="{name}" file="test_a.py" line="1"><failure message="{message}"/></testcase>"#
            )
        };
        let cases: String = failures.iter().map(case).collect();
        self.write(
            "../report.xml",
            &format!(r#"<testsuite><testcase name="test_green"/>{cases}</testsuite>"#),
        );
    }

    /// Triages that report, with nothing run.
    pub fn triage_report(&self, arguments: &[&str]) -> Output {
        self.redress(&[&["triage", "--no-run-suite", "--results=../report.xml"], arguments].concat())
    }

    /// A program of this name, found before any other.
    pub fn program(self, name: &str, script: &str) -> Self {
        use std::os::unix::fs::PermissionsExt;
        self.write(&format!("../bin/{name}"), &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.outside.join("bin").join(name), fs::Permissions::from_mode(0o755))
            .expect("a mode");
        let path = format!("{}/bin:{}", self.outside.display(), std::env::var("PATH").unwrap_or_default());
        self.env("PATH", &path)
    }

    pub fn link(&self, path: &str, to: &Path) {
        std::os::unix::fs::symlink(to, self.root.join(path)).expect("a link");
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().expect("a folder")).expect("the file's folder");
        fs::write(path, text).expect("the file");
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).expect("the file")
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, &(self.read(path) + text));
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "{path} has no `{old}`");
        self.write(path, &self.read(path).replacen(old, new, 1));
    }

    /// Plants a slip that chance cannot explain, so that triage needs the fewest runs. It is `high` only if an edit in the
    /// scratch tree cures it.
    pub fn misspell(&self, path: &str) {
        self.edit(path, "total >= 50", "totl >= 50");
    }

    pub fn commit(&self, message: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        let output = self.command("git").args(identity).args(arguments).output().expect("git");
        assert!(output.status.success(), "git {arguments:?}: {}", stderr(&output));
        stdout(&output).trim().to_owned()
    }

    /// With nothing of this process's environment but where its tools are.
    pub fn command(&self, program: &str) -> Command {
        let is_needed =
            |name: &str| ["PATH", "HOME", "CARGO_HOME"].contains(&name) || name.starts_with("RUSTUP_");
        let mut command = Command::new(program);
        // One test watches a process from this one, which then reaps every child that leads no group.
        command.process_group(0);
        command
            .current_dir(&self.root)
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| is_needed(name)));
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("TMPDIR", &self.outside).env("LANG", "C.UTF-8");
        command.env(
            "PATH",
            format!("{}:{}", tools().join(".conda/bin").display(), std::env::var("PATH").unwrap_or_default()),
        );
        command.env("GIT_CEILING_DIRECTORIES", &self.outside).envs(self.variables.clone());
        command
    }

    pub fn redress_command(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_redress"))
    }

    pub fn redress(&self, arguments: &[&str]) -> Output {
        self.redress_command().args(arguments).output().expect("redress")
    }

    /// Runs a shell script in which `redress` is the binary. `launcher` is the shell and what starts it.
    pub fn script(&self, launcher: &[&str], script: &str) -> Output {
        let script = format!("redress() {{ \"$0\" \"$@\"; }}; {script}");
        let mut command = self.command(launcher[0]);
        command
            .args(&launcher[1..])
            .args(["-c", &script, env!("CARGO_BIN_EXE_redress")])
            .output()
            .expect("a shell")
    }

    /// Triages, and checks that the user's work is as it was.
    pub fn triage(&self, arguments: &[&str]) -> Triaged {
        let before = self.state();
        let output = self.redress(&[&["triage", "--format=json"], arguments].concat());
        assert_eq!(self.state(), before, "triage changed the repository");
        Triaged::from(&output)
    }

    /// Checks the exit code, and returns the JSON that was printed.
    #[track_caller]
    pub fn json(&self, code: i32, arguments: &[&str]) -> serde_json::Value {
        let output = self.redress(arguments);
        assert_eq!(output.status.code(), Some(code), "{}{}", stdout(&output), stderr(&output));
        serde_json::from_slice(&output.stdout).expect("one JSON document")
    }

    /// Checks for exit code 2, and returns the error.
    pub fn refusal(&self, arguments: &[&str]) -> String {
        let output = self.redress(arguments);
        assert_eq!(output.status.code(), Some(2), "{}{}", stdout(&output), stderr(&output));
        stderr(&output)
    }

    /// Runs a shell command, in the project's Python environment, and returns what it printed.
    pub fn shell(&self, line: &str) -> String {
        let line = format!("PATH=${{VIRTUAL_ENV:+$VIRTUAL_ENV/bin:}}$PATH; {line}");
        stdout(
            &self
                .command("/bin/sh")
                .args(["-c", &line])
                .env("PYTHONDONTWRITEBYTECODE", "1")
                .output()
                .expect("a shell"),
        )
    }

    /// Runs a script of `tests/clients`, whose own assertions must hold.
    #[track_caller]
    pub fn drive(&self, client: &str, arguments: &[&str]) {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients").join(client);
        let output = self
            .command("node")
            .env("NODE_PATH", tools().join("node_modules"))
            .arg(script)
            .args(arguments)
            .output()
            .expect("node");
        assert!(output.status.success(), "{}{}", stdout(&output), stderr(&output));
    }

    /// Runs a finding's `reproduce` command, which must fail, and returns what it printed.
    pub fn reproduce(&self, finding: &serde_json::Value) -> String {
        let line = finding["reproduce"].as_str().expect("a command");
        let own = Path::new(env!("CARGO_BIN_EXE_redress")).parent().expect("its folder");
        let output = self
            .command("/bin/sh")
            .args(["-c", &format!("PATH={:?}:{own:?}:$PATH; {line}", tools().join(".venv/bin"))])
            .env("NO_COLOR", "1")
            .output()
            .expect("a shell");
        assert!(!output.status.success(), "`{line}` passed: {}", stdout(&output));
        stdout(&output) + &stderr(&output)
    }

    /// The bytes of the index, the references, and every file that git does not ignore.
    pub fn state(&self) -> BTreeMap<String, Vec<u8>> {
        let listing = self.git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
        let paths = listing.split('\0').chain([".git/index", ".git/HEAD"]);
        let files = paths.map(|path| (path.to_owned(), fs::read(self.root.join(path)).unwrap_or_default()));
        files.chain([("references".to_owned(), self.git(&["for-each-ref"]).into_bytes())]).collect()
    }
}

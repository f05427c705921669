//! Takes the tests out of a CI script, and keeps what sets them up.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use redress_core::paths::Language;
use redress_core::pattern;

use super::Project;
use crate::recipes::shell::{self, Command};
use crate::recipes::{self, Recipe, Step, classify, invocation, is_build, is_install};

/// What a script shows of the tests that it runs.
#[derive(Default)]
pub struct Tests {
    /// Their positions among the project's.
    pub suites: BTreeSet<usize>,
    /// It was followed to their runner. Otherwise it only has the look of a test command.
    pub is_certain: bool,
    pub is_from_ci: bool,
    /// The commands that come before the last of them, as they are written.
    pub before: Vec<String>,
    /// What gives the runner its environment, such as `uv run `.
    pub launcher: String,
    /// Where the shell is by then.
    pub folder: PathBuf,
    /// The dependencies are there by then.
    pub is_installed: bool,
    /// A tool such as nox installs them where redress does not look.
    pub is_isolated: bool,
}

/// Puts values in place of a script's placeholders, so that it can be read.
pub type Fill<'f> = &'f dyn Fn(&str) -> String;

/// `None` if it runs none of the project's suites.
pub fn tests(project: &Project<'_>, script: &str, folder: &Path, fill: Fill<'_>) -> Option<Tests> {
    let mut context = Command { folder: folder.to_owned(), ..Command::default() };
    let (mut found, mut pending) = (Tests { is_from_ci: true, ..Tests::default() }, Vec::new());
    for statement in statements(script) {
        let mut after = context.clone();
        let written = shell::commands_in(&fill(&statement), &mut after);
        let behind: Recipe =
            written.iter().flat_map(|it| recipes::expand(project.root, it.clone())).collect();
        let certain: Vec<usize> = behind.iter().flat_map(|it| started_by(project, it)).collect();
        let likely: Vec<usize> =
            written.iter().chain(&behind).flat_map(|it| suggested_by(project, it)).collect();
        if certain.is_empty() && likely.is_empty() {
            pending.extend((!only_checks(project.root, &written)).then_some(statement));
            context = after;
            continue;
        }
        found.before.append(&mut pending);
        found.is_certain |= !certain.is_empty();
        found.suites.extend(if certain.is_empty() { likely } else { certain });
        found.folder.clone_from(&context.folder);
        // What only make or a script's own shell can work out would mean nothing in the job.
        let plain = behind.iter().filter(|it| it.unexpanded.is_none()).map(|it| it.words.join(" "));
        let mut lines = [statement].into_iter().chain(plain.filter(|it| !it.contains('$')));
        if let Some(tox) = lines.clone().find_map(|it| making_tox_environments(&it)) {
            found.before.push(tox);
            found.is_installed = true;
        } else if let Some(launcher) = lines.clone().find_map(|it| launcher_of(&it)) {
            found.is_installed |= launcher.contains("uv run");
            found.launcher = launcher;
        }
        found.is_isolated |= lines.any(|it| pattern!(r"(^|\s)(nox|hatch)(\s|$)").is_match(&it));
    }
    found.is_installed |= installs(project.root, &fill(&found.before.join("\n")), folder);
    (!found.suites.is_empty()).then_some(found)
}

pub fn installs(root: &Path, script: &str, folder: &Path) -> bool {
    let written = shell::commands(script, &Command { folder: folder.to_owned(), ..Command::default() });
    // Of a tool that runs the tests, or manages their packages, nothing follows for those packages.
    let only_tools =
        pattern!(r"install( -\S+| (pip|setuptools|wheel|uv|poetry|pipenv|pdm|nox|hatch)([=<>~]\S*)?)*$");
    let is_of_project = |it: &Command| {
        let line = it.words.join(" ");
        is_install(it)
            && !line.contains("playwright")
            && !(line.contains("pip ") && only_tools.is_match(&line))
    };
    written.into_iter().flat_map(|it| recipes::expand(root, it)).any(|it| is_of_project(&it))
}

/// A linter's complaint would stop the job before any verdict.
pub fn only_checks(root: &Path, written: &[Command]) -> bool {
    let named =
        pattern!(r"(?i)^(npm|pnpm|yarn|bun|make|just)( run)? (lint|format|fmt|type-?check|check-?types)\S*$");
    let is_check = |it: &Command| {
        matches!(classify(it, &[]), Step::Own(_)) && !is_build(it) && !it.line().contains(" build")
    };
    let checks = |it: &Command| {
        named.is_match(&it.words.join(" "))
            || !is_build(it) && recipes::expand(root, it.clone()).iter().all(is_check)
    };
    !written.is_empty() && written.iter().all(checks)
}

/// Those in the command's folder, else those below it, else those above.
fn nearest(project: &Project<'_>, command: &Command, is_meant: impl Fn(usize) -> bool) -> Vec<usize> {
    let relations: [fn(&Path, &Path) -> bool; 3] = [
        |suite, here| suite == here,
        |suite, here| suite.starts_with(here),
        |suite, here| here.starts_with(suite),
    ];
    let related = relations.into_iter().map(|is_related| {
        let all = (0..project.suites.len()).filter(|it| is_meant(*it));
        all.filter(|it| is_related(&project.suites[*it].folder, &command.folder)).collect::<Vec<_>>()
    });
    related.into_iter().find(|it| !it.is_empty()).unwrap_or_default()
}

fn started_by(project: &Project<'_>, command: &Command) -> Vec<usize> {
    nearest(project, command, |it| invocation(command, project.suites[it].kind.words).is_some())
}

fn suggested_by(project: &Project<'_>, command: &Command) -> Vec<usize> {
    let line = command.words.join(" ");
    let line = launcher_of(&line).and_then(|it| line.strip_prefix(&it)).unwrap_or(&line);
    let tester = pattern!(
        r"(?x) ^(?<python>(python[\d.]*\s-m\s|uvx\s|pipx\srun\s)?(tox|nox|hatch\s.*test\S*)(\s|$))
        | ^(?<node>(npx\s)?(npm|pnpm|yarn|bun|turbo|nx|lerna)(\s\S+)*?\s(test|e2e)([:-]\S+)?(\s|$))
        | ^(?<ruby>(bundle\sexec\s|bin/)?rake($|\s(test|spec)\b))
        | ^(make|just|task)(\s\S+)*?\stests?\b | ^((ba)?sh\s)?\S*test\S*\.sh\b"
    );
    let is_for_else = pattern!(
        r"(\b|-e)(lint|docs?|typing|types|mypy|style|format|pre-commit|flake8|add|install)\b|--notest"
    );
    let Some(found) = tester.captures(line).filter(|_| !is_for_else.is_match(line)) else {
        return Vec::new();
    };
    let languages = [("python", Language::Python), ("node", Language::JavaScript), ("ruby", Language::Ruby)];
    let language = languages.into_iter().find_map(|(name, language)| found.name(name).map(|_| language));
    nearest(project, command, |it| match project.suites[it].kind {
        kind if kind.drives_browser() || line.contains("e2e") => {
            kind.drives_browser() && line.contains("e2e")
        }
        kind => language.is_none() || kind.language() == language || kind.name == "custom",
    })
}

fn launcher_of(line: &str) -> Option<String> {
    let launcher = pattern!(
        r#"(?x) ^(?:(?:xvfb-run | (?:uv|poetry|pipenv|pdm)\ run) (?:
            \ +(?:--(?:(?:only-|no-)?(?:group|extra)|with(?:-\w+)?|python|package|resolution|env-file|server-args)|-[pns])
                [\ =](?:\$\{\{.*?\}\}|"[^"]*"|'[^']*'|\S)+
            | \ +(?:--[\w=.-]*|-[^m\s]\w*)
        )*\ +)+"#
    );
    launcher.find(line).map(|it| it.as_str().to_owned())
}

/// redress runs the tests in the environment that tox has made.
fn making_tox_environments(line: &str) -> Option<String> {
    let tox = pattern!(r"^(\w+=\S* +)*(((uv|poetry|pipx) run|uvx)( .*?)? |python[\d.]* -m )?tox( |$)");
    let own =
        line.split(" -- ").next().filter(|it| tox.is_match(it) && !it.contains(['\n', '|', '#', ';']))?;
    Some(format!("{own} --notest"))
}

/// Each whole command or block. A chain of `&&` is taken apart.
fn statements(script: &str) -> Vec<String> {
    let (mut found, mut open) = (Vec::new(), String::new());
    for line in script.lines() {
        open.extend([line, "\n"]);
        if !is_whole(&open) {
            continue;
        }
        let whole = std::mem::take(&mut open);
        let chain: Vec<&str> = whole.split("&&").map(|it| it.trim_matches([' ', '\n', '\t', '\\'])).collect();
        let is_plain = |it: &&str| is_whole(it) && !pattern!(r"\|\||[#;]|^(\[|test )").is_match(it);
        let parts = if chain.iter().all(is_plain) { chain } else { vec![whole.trim()] };
        found
            .extend(parts.into_iter().filter(|it| !it.is_empty() && !it.starts_with('#')).map(str::to_owned));
    }
    found.extend(Some(open.trim().to_owned()).filter(|it| !it.is_empty()));
    found
}

fn is_whole(text: &str) -> bool {
    let mut code = text.to_owned();
    while let Some(start) = pattern!(r#"(?:^|[^<])(<<-? *['"]?(\w+)['"]?)"#).captures(&code.clone()) {
        let (Some(mark), Some(word)) = (start.get(1), start.get(2)) else { break };
        let rest: Vec<&str> = code[mark.end()..].lines().collect();
        let Some(end) = rest.iter().skip(1).position(|it| it.trim() == word.as_str()) else { return false };
        code = format!("{}{}\n{}", &code[..mark.start()], rest[0], rest[end + 2..].join("\n"));
    }
    let bare = pattern!(r#"(?s)\$\{\{.*?\}\}|\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?:^|\s)#[^\n]*"#)
        .replace_all(&code, " x");
    let opened = pattern!(r"(?m)(?:^|[;&|]|\b(?:then|do|else)\b)\s*(?:if|for|while|until|case)\s|\{\s")
        .find_iter(&bare);
    let closed = pattern!(r"(?m)(?:^|;)\s*(?:(?:fi|done|esac)\b|\})").find_iter(&bare);
    opened.count() <= closed.count()
        && bare.matches('(').count() <= bare.matches(')').count()
        && !bare.contains(['\'', '"'])
        && !pattern!(r"(\\|&&|\|)\s*$").is_match(&code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_split_only_between_whole_statements() {
        let whole = [
            "if [ -f a ]; then\n  for b in c; do d && e; done\nfi",
            "cat > .env <<EOF\nit's && on\nEOF",
            "echo 'a &&\nb' # it's",
            "[ -f a ] && b",
            "a \\\n  --b",
            "(cd a &&\n b)",
            "f() {\n a\n}",
        ];
        assert_eq!(statements(&whole.join("\n\n# Next\n")), whole);
        assert_eq!(statements("cd a && npm ci && \\\n  npm test\nif"), ["cd a", "npm ci", "npm test", "if"]);
    }

    #[test]
    fn a_launcher_keeps_its_options_and_none_of_the_runners() {
        for (launcher, rest) in [
            ("uv run --locked --extra dev -p ${{ matrix.python }} ", "pytest -x"),
            ("uv run ", "-m pytest"),
            ("xvfb-run -a poetry run ", "coverage run -m pytest"),
        ] {
            assert_eq!(launcher_of(&format!("{launcher}{rest}")).unwrap(), launcher);
        }
        assert_eq!(
            making_tox_environments("uv run --locked tox -e py -- -x").unwrap(),
            "uv run --locked tox -e py --notest"
        );
        assert_eq!(making_tox_environments("pytest tests/tox"), None);
    }
}

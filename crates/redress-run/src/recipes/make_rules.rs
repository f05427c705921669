//! Reads a Makefile's variables and rules. What only running it would tell is marked as in doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use redress_core::{paths, pattern};

use crate::text_of;

const MAX_EXPANSIONS: usize = 5;
const MAX_INCLUDES: usize = 50;
const MAX_LINE_BYTES: usize = 1 << 16;
/// Marks text that rests on a condition which cannot be worked out.
pub const DOUBT: char = '\u{1}';

#[derive(Clone, Default)]
pub struct Variables {
    values: BTreeMap<String, String>,
    exported: BTreeSet<String>,
    exports_all: bool,
}

#[derive(Default)]
pub struct Rule {
    pub prerequisites: Vec<String>,
    pub lines: Vec<String>,
    /// They hold for this target and its prerequisites.
    pub assignments: Vec<String>,
}

#[derive(Default)]
pub struct Makefile {
    pub variables: Variables,
    pub rules: BTreeMap<String, Rule>,
    /// It includes a file that was not read, such as `.env`.
    pub lacks_an_include: bool,
    includes: usize,
}

/// An `if` that is open.
struct Conditional {
    /// `None` if that cannot be told.
    holds: Option<bool>,
    /// The same of any branch so far.
    has_held: Option<bool>,
}

impl Variables {
    fn get(&self, name: &str) -> Option<String> {
        match name {
            "MAKE" => Some("make".to_owned()),
            // The scratch tree's, when it runs there.
            "CURDIR" | "PWD" => Some(".".to_owned()),
            _ => self.values.get(name).cloned().or_else(|| std::env::var(name).ok()),
        }
    }

    /// Whether the line sets or exports variables.
    pub fn assign(&mut self, line: &str, doubt: &str) -> bool {
        let assignment = pattern!(r"^\s*(?:override\s+)?(export\s+)?(\w+)\s*(\+|\?|!|:*)=\s*([^#]*)");
        if let Some(found) = assignment.captures(line) {
            let (name, value) = (found[2].to_owned(), found[4].trim());
            let before = self.get(&name);
            let value = match &found[3] {
                "?" => before.unwrap_or(value.to_owned()),
                "+" => format!("{} {value}", before.unwrap_or_default()).trim().to_owned(),
                "!" => format!("$(shell {value})"),
                _ => value.replace(&format!("$({name})"), &before.unwrap_or_default()),
            };
            self.exported.extend(found.get(1).map(|_| name.clone()));
            self.values.insert(name, value + doubt);
        } else if let Some(found) =
            pattern!(r"^\s*(?:export\b([^#=:]*)|\.EXPORT_ALL_VARIABLES:)\s*(#.*)?$").captures(line)
        {
            let names = found.get(1).map_or("", |it| it.as_str().trim());
            self.exports_all |= names.is_empty() || names.contains('$');
            self.exported.extend(names.split_whitespace().map(str::to_owned));
        } else {
            return false;
        }
        true
    }

    pub fn exports_all(&self) -> bool {
        self.exports_all
    }

    /// Make hands on a variable that came from the environment, too.
    pub fn exported(&self) -> impl Iterator<Item = (String, String)> {
        let is_exported = |name: &&String| {
            self.exports_all || self.exported.contains(*name) || std::env::var_os(name).is_some()
        };
        let names = self.values.keys().filter(is_exported).filter(|name| *name != "SHELL");
        names.map(|name| (name.clone(), self.substitute(&format!("$({name})"))))
    }

    pub fn substitute(&self, line: &str) -> String {
        let value = |found: &redress_core::regex::Captures<'_>| self.get(&found[1]).unwrap_or_default();
        // A NUL stands for a dollar that is the shell's.
        let mut line = line.to_owned();
        for _ in 0..MAX_EXPANSIONS {
            let marked = line.replace("$$", "\0").replace("$(shell ", "\0(");
            line = pattern!(r"\$[({](\w+)[)}]").replace_all(&marked, value).into_owned();
            line.truncate(line.floor_char_boundary(MAX_LINE_BYTES));
        }
        // A function's result is not known, so it is left as one word that the shell reader drops.
        let function_call = pattern!(r"\$\([a-z-]+ [^\n]*\)");
        function_call.replace_all(&line, "$$unknown").replace('\0', "$")
    }

    fn decide(&self, keyword: &str, condition: &str) -> Option<bool> {
        let condition = pattern!(r"\$\(strip ([^()]*(?:\([^()]*\))?)\)").replace_all(condition.trim(), "$1");
        let text = self.substitute(&if keyword.ends_with("def") {
            format!("$({condition})")
        } else {
            condition.into()
        });
        let sides =
            pattern!(r#"^\(\s*(.*?)\s*,\s*(.*?)\s*\)$|^["'](.*?)["']\s+["'](.*?)["']$"#).captures(&text);
        let holds = match keyword {
            _ if text.contains(['$', DOUBT]) => return None,
            "ifdef" | "ifndef" => !text.is_empty(),
            _ => sides.map(|found| found.extract::<2>().1).map(|[left, right]| left == right)?,
        };
        Some(holds != keyword.starts_with("ifn"))
    }
}

impl Makefile {
    pub fn read(folder: &Path) -> Self {
        let mut makefile = Self::default();
        let file = ["GNUmakefile", "Makefile", "makefile"]
            .map(|name| folder.join(name))
            .into_iter()
            .find(|it| it.is_file());
        file.iter().for_each(|file| makefile.take(folder, &text_of(file)));
        makefile
    }

    /// Its own, or else the first pattern's that fits.
    pub fn rule(&self, target: &str) -> Option<&Rule> {
        let fits = |pattern: &str| {
            let ends = pattern.split_once('%').filter(|_| pattern != "%");
            ends.is_some_and(|(start, end)| {
                target.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
            })
        };
        self.rules.get(target).or_else(|| Some(self.rules.iter().find(|(pattern, _)| fits(pattern))?.1))
    }

    fn take(&mut self, folder: &Path, text: &str) {
        let (mut targets, mut open) = (Vec::<String>::new(), Vec::<Conditional>::new());
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let text =
            pattern!(r"(?ms)^(?:export )?define (\w+).*?^endef").replace_all(&text, "$1 = $$(call $1)");
        for line in text.lines() {
            if self.take_conditional(line, &mut open) || open.iter().any(|it| it.holds == Some(false)) {
                continue;
            }
            let doubt = String::from_iter(open.iter().any(|it| it.holds.is_none()).then_some(DOUBT));
            if let Some(command) = line.strip_prefix('\t') {
                let command = format!("{}{doubt}", command.trim_start_matches(['@', '-', '+', ' ']));
                targets
                    .iter()
                    .for_each(|it| self.rules.entry(it.clone()).or_default().lines.push(command.clone()));
            } else if let Some(found) = pattern!(r"^\s*[-s]?include\s+([^#]*)").captures(line) {
                let names =
                    self.variables.substitute(&found[1].replace("$(wildcard ", "").replace("*.mk)", "*.mk"));
                names.split_whitespace().for_each(|name| self.include(folder, name));
            } else if !self.variables.assign(line, &doubt)
                && let Some(found) = pattern!(r"^([^\s#:=][^#:=]*)::?([^#]*)").captures(line)
            {
                targets =
                    self.variables.substitute(&found[1]).split_whitespace().map(str::to_owned).collect();
                let (needs, command) = found[2].split_once(';').unwrap_or((&found[2], ""));
                for target in &targets {
                    let rule = self.rules.entry(target.clone()).or_default();
                    if needs.contains('=') {
                        rule.assignments.push(format!("{needs}{doubt}"));
                    } else {
                        rule.prerequisites
                            .extend(self.variables.substitute(needs).split_whitespace().map(str::to_owned));
                        rule.lines.extend((!command.is_empty()).then(|| command.to_owned()));
                    }
                }
            }
        }
    }

    /// Whether the line is an `if`, an `else` or an `endif`.
    fn take_conditional(&self, line: &str, open: &mut Vec<Conditional>) -> bool {
        let directive = pattern!(r"^ *(?:(endif)\b|(else\b)? *(ifn?eq|ifn?def)\b([^#]*)|(else)\s*(#|$))");
        let Some(found) = directive.captures(line) else { return false };
        let own =
            found.get(3).map_or(Some(true), |keyword| self.variables.decide(keyword.as_str(), &found[4]));
        if found.get(1).is_some() {
            open.pop();
        } else if found.get(2).or(found.get(5)).is_none() {
            open.push(Conditional { holds: own, has_held: own });
        } else if let Some(last) = open.last_mut() {
            (last.holds, last.has_held) = match last.has_held {
                Some(true) => (Some(false), Some(true)),
                Some(false) => (own, own),
                None => (own.filter(|holds| !holds), None),
            };
        }
        true
    }

    fn include(&mut self, folder: &Path, name: &str) {
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(name);
        self.lacks_an_include |= name.contains('$');
        for file in glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten() {
            self.includes += 1;
            if paths::holds_credentials(&file.to_string_lossy()) || self.includes > MAX_INCLUDES {
                self.lacks_an_include = true;
            } else {
                self.take(folder, &text_of(&file));
            }
        }
    }
}

//! What the project is and what has gone wrong in it, from its manifests, documents and history.

use std::collections::HashMap;

use redress_core::change::Side;
use redress_core::regex::Regex;
use redress_core::text::{clip, count, one_line};
use redress_core::{pattern, roles};
use redress_run::git::Commit;
use redress_scan::audit::{Form, Model, RiskKind};
use redress_scan::edits::Draft;

use super::document::{Basis, Degree, Fact, Rating};

/// The project's files, for looking things up.
pub struct ProjectFiles<'p> {
    pub draft: &'p Draft<'p>,
    /// The audited folder, with its slash.
    pub home: String,
}

pub struct Background {
    pub name: String,
    pub facts: Vec<Fact>,
    /// By file, the latest first.
    fixes: HashMap<String, Vec<String>>,
}

pub fn is_fix(commit: &Commit) -> bool {
    let fixing_word =
        pattern!(r"(?i)^revert\b|\b(fix(es|ed)?|hotfix|bug|regression|incident|cve-\d+|vulnerab\w+)\b");
    let chore_word = pattern!(
        r"(?i)typo|comment|pre-commit|lint|mypy|ruff|flake8|warnings?\b|docs?\b|readme|format|\bci\b|style"
    );
    fixing_word.is_match(&commit.subject) && !chore_word.is_match(&commit.subject)
}

impl ProjectFiles<'_> {
    /// For each file with such a name, the first match as `path:line`, and its first group.
    pub fn find(&self, name: &Regex, content: &Regex) -> Vec<(String, String)> {
        self.find_in(&self.files(name).collect::<Vec<_>>(), content)
    }

    pub fn find_in(&self, paths: &[&str], content: &Regex) -> Vec<(String, String)> {
        let in_file = |path: &str| {
            let text = self.draft.tree.text(path)?;
            let found = content.captures(&text)?;
            let group = found.iter().skip(1).flatten().next().or(found.get(0))?;
            Some((
                format!("{path}:{}", text[..group.start()].matches('\n').count() + 1),
                one_line(group.as_str()),
            ))
        };
        paths.iter().copied().filter_map(in_file).collect()
    }

    /// The shallowest first.
    pub fn files(&self, name: &Regex) -> impl Iterator<Item = &str> {
        let mut files: Vec<&str> = self
            .draft
            .tree
            .under("")
            .filter(|path| path.strip_prefix(&self.home).is_some_and(|rest| name.is_match(rest)))
            .filter(|path| !pattern!(r"(^|/)(vendor(s|ed)?|third.party|examples?)/").is_match(path))
            .collect();
        files.sort_by_key(|path| path.matches('/').count());
        files.into_iter()
    }
}

/// `text` is followed by the different things that were found.
pub fn listing(topic: &'static str, text: &str, found: Vec<(String, String)>) -> Option<Fact> {
    let mut seen = std::collections::HashSet::new();
    let (sources, names): (Vec<String>, Vec<String>) = found
        .into_iter()
        .filter(|(_, name)| seen.insert(name.to_lowercase()))
        .take(6)
        .map(|(at, name)| (at, format!("`{name}`")))
        .unzip();
    (!names.is_empty()).then(|| Fact::inferred(topic, format!("{text} {}", names.join(", ")), sources))
}

impl Background {
    pub fn gather(project: &ProjectFiles<'_>, model: &Model, history: &[Commit]) -> Self {
        let own = |field: &Regex| {
            let own_manifest = pattern!(r"^(package\.json|pyproject\.toml|setup\.cfg)$");
            project.find(own_manifest, field).into_iter().next()
        };
        let folder = project.draft.tree.root.join(&project.home);
        let name_field = pattern!(r#"(?m)^\s*"?name"?\s*[:=]\s*"?([^"\n]+)"#);
        let name = own(name_field).map(|(_, name)| name);
        let introduction = || {
            let readme = pattern!(r"(?i)^readme(\.\w+)?$");
            let what_it_is = pattern!(r"(?m)^([A-Z][^\n|<\[]{0,40} is an? (?:[^.|<\n]|\.\S|\n\w){10,})");
            project.find(readme, what_it_is).into_iter().next()
        };
        let description_field = pattern!(r#"(?m)^\s*"?description"?\s*[:=]\s*"?([^"\n]{10,})"#);
        let purpose = own(description_field).or_else(introduction);
        let purpose = purpose.map(|(at, text)| Fact {
            basis: Basis::Declared,
            ..Fact::inferred(
                "Purpose",
                clip(&pattern!(r"\[([^\]]*)\](\([^)]*\)|\[[^\]]*\])?").replace_all(&text, "$1"), 240),
                [at],
            )
        });
        let entries = model.entries.first().map(|first| {
            let text = format!("{} found, such as `{}`", model.entries.len(), first.name);
            Fact::inferred("Routes and jobs", text, [first.at.to_string()])
        });
        let deployment_file = pattern!(concat!(
            r"(^|/)(Dockerfile[\w.-]*|(docker-)?compose\.ya?ml|Procfile|fly\.toml|vercel\.json|netlify\.toml",
            r"|serverless\.ya?ml|Chart\.yaml|app\.yaml)$"
        ));
        let deployed = project.files(deployment_file);
        let models = pattern!(r"(?i)(models?|entit(y|ies)|schemas?)([./].*)?\.(py|ts|js)$|\.prisma$");
        let private = pattern!(
            r"(?mi)^ {2,4}(\w*(?:password|secret|api_?key|ssn|birth|card_?number|iban|phone|email|salary|diagnosis)\w*)\s*(?::[^,\n]*$|:.*=|= *(?:models|db|sa|fields|Column)\b|\s+String)"
        );
        let document = pattern!(r"(?i)^([^/]*|docs?/.*)\.(md|rst)$");
        let duty = pattern!(r"\b(GDPR|HIPAA|PCI[- ]DSS|SOC ?2|CCPA|FedRAMP|ISO 27001|WCAG|99\.9+ ?%)");
        let duties = project.find(document, duty);
        let irreversible = model.sites.iter().filter(|it| {
            matches!(it.kind, RiskKind::Deletion | RiskKind::Money | RiskKind::Message)
                && it.form == Form::Effect
        });
        let mut fixes = HashMap::<String, Vec<String>>::new();
        for commit in history.iter().filter(|it| is_fix(it)) {
            let label = format!("{} \"{}\"", commit.id, clip(&commit.subject, 70));
            commit.paths.iter().for_each(|path| fixes.entry(path.clone()).or_default().push(label.clone()));
        }
        let in_application = |(at, _): &(String, String)| {
            roles::side(at.rsplit_once(':').map_or("", |(path, _)| path)) == Side::Application
        };
        let facts = [
            purpose,
            entries,
            listing(
                "Deployment",
                "It has",
                deployed.map(|path| (path.to_owned(), path.to_owned())).collect(),
            ),
            listing(
                "Sensitive data",
                "Its models have fields such as",
                project.find(models, private).into_iter().filter(in_application).collect(),
            ),
            listing(
                "Lasting effects",
                "Deletions, payments or messages were found in",
                irreversible.map(|it| (it.at.to_string(), it.function.clone())).collect(),
            ),
            listing("Duties", "Its documents mention", duties),
        ];
        Self {
            name: name.unwrap_or_else(|| folder.file_name().unwrap_or_default().display().to_string()),
            facts: facts.into_iter().flatten().collect(),
            fixes,
        }
    }

    pub fn likelihood(&self, path: &str) -> Rating {
        self.fixes.get(path).map_or(Rating { degree: Degree::Low, reason: String::new() }, |fixes| Rating {
            degree: Degree::Medium,
            reason: format!(
                "{} to {path} read as a fix, the latest {}",
                count(fixes.len(), "recent commit"),
                fixes[0]
            ),
        })
    }
}

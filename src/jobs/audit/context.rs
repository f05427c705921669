//! What the project is and what has gone wrong in it, from its manifests, documents and history.

use std::collections::HashMap;

use redress_core::change::Side;
use redress_core::regex::Regex;
use redress_core::text::{clip, count, one_line};
use redress_core::{pattern, roles};
use redress_run::git::Commit;
use redress_scan::audit::{Model, RiskKind, RiskSite};
use redress_scan::edits::Draft;

use super::document::{Basis, Degree, Fact, Rating};

/// So many commits to a file, among those that were read, make it a busy one.
const BUSY: usize = 5;

/// The project's files, for looking things up.
pub struct ProjectFiles<'p> {
    pub draft: &'p Draft<'p>,
    /// The audited folder, with its slash.
    pub home: String,
}

pub struct Background {
    pub name: String,
    pub facts: Vec<Fact>,
    /// For each file, how many commits touch it, and its fixes.
    churn: HashMap<String, (usize, Vec<String>)>,
    monitor: Option<(String, String)>,
    constraint: Option<(String, String)>,
}

pub fn is_fix(commit: &Commit) -> bool {
    let fixing_word =
        pattern!(r"(?i)^revert\b|\b(fix(es|ed)?|hotfix|bug|regression|incident|cve-\d+|vulnerab\w+)\b");
    let chore_word =
        pattern!(r"(?i)typo|lint|mypy|ruff|flake8|warnings?\b|docs?\b|readme|format|\bci\b|style");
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
        let manifests = pattern!(r"(^|/)(package\.json|pyproject\.toml|setup\.cfg|requirements[\w-]*\.txt)$");
        let own = |field: &Regex| {
            let own_manifest = pattern!(r"^(package\.json|pyproject\.toml|setup\.cfg)$");
            project.find(own_manifest, field).into_iter().next()
        };
        let folder = project.draft.tree.root.join(&project.home);
        let name_field = pattern!(r#"(?m)^\s*"?name"?\s*[:=]\s*"?([^"\n]+)"#);
        let name = own(name_field).map(|(_, name)| name);
        let introduction = || {
            let readme = pattern!(r"(?i)^readme(\.\w+)?$");
            let what_it_is = pattern!(r"(?m)^([A-Z][^\n|<\[]{0,40} is an? [^.|<\[]{10,})");
            project.find(readme, what_it_is).into_iter().next()
        };
        let description_field = pattern!(r#"(?m)^\s*"?description"?\s*[:=]\s*"?([^"\n]{10,})"#);
        let purpose = own(description_field).or_else(introduction);
        let purpose = purpose.map(|(at, text)| Fact {
            basis: Basis::Declared,
            ..Fact::inferred("Purpose", clip(&text, 240), [at])
        });
        let entries = model.entries.first().map(|first| {
            Fact::inferred(
                "Entry points",
                format!(
                    "{}, such as `{}`",
                    count(model.entries.len(), "route or job").replace("route or jobs", "routes and jobs"),
                    first.name
                ),
                [first.at.to_string()],
            )
        });
        let deployment_file = pattern!(concat!(
            r"(^|/)(Dockerfile[\w.-]*|(docker-)?compose\.ya?ml|Procfile|fly\.toml|vercel\.json|netlify\.toml",
            r"|serverless\.ya?ml|Chart\.yaml|app\.yaml)$"
        ));
        let deployed = project.files(deployment_file);
        let models =
            pattern!(r"(?i)(models?|entit(y|ies)|schemas?|accounts?|users?)([./].*)?\.(py|ts|js)$|\.prisma$");
        let private = pattern!(
            r"(?mi)^\s+(\w*(?:password|secret|api_?key|ssn|birth|card_?number|iban|phone|email|salary|diagnosis)\w*)\s*(?:[:=]|\s+String)"
        );
        let document = pattern!(r"(?i)^([^/]*|docs?/.*)\.(md|rst)$");
        let duty = pattern!(r"\b(GDPR|HIPAA|PCI[- ]DSS|SOC ?2|CCPA|FedRAMP|ISO 27001|WCAG|99\.9+ ?%)");
        let duties = project.find(document, duty);
        let irreversible = model.sites.iter().filter(|it| {
            matches!(it.kind, RiskKind::Deletion | RiskKind::Money | RiskKind::Message) && !it.is_certain
        });
        let mut churn: HashMap<String, (usize, Vec<String>)> = HashMap::new();
        for commit in history {
            for path in &commit.paths {
                let entry = churn.entry(path.clone()).or_default();
                entry.0 += 1;
                entry.1.extend(
                    is_fix(commit).then(|| format!("{} \"{}\"", commit.id, clip(&commit.subject, 70))),
                );
            }
        }
        let is_incident = |commit: &&Commit| {
            is_fix(commit)
                && model
                    .sites
                    .iter()
                    .any(|site| site.kind <= RiskKind::Deletion && commit.paths.contains(&site.at.path))
        };
        let incidents: Vec<&Commit> = history.iter().filter(is_incident).collect();
        let incidents = incidents.first().map(|latest| {
            let text = format!(
                "{} of the last {} fixed or reverted a file with a grave risk. The latest is \"{}\"",
                incidents.len(),
                count(history.len(), "commit"),
                clip(&latest.subject, 90)
            );
            Fact::inferred("Past incidents", text, incidents.iter().map(|it| it.id.clone()))
        });
        let in_application = |(at, _): &(String, String)| {
            roles::side(at.rsplit_once(':').map_or("", |(path, _)| path)) == Side::Application
        };
        let facts = [
            purpose,
            entries,
            listing(
                "Deployment",
                "Deployed through",
                deployed.map(|path| (path.to_owned(), path.to_owned())).collect(),
            ),
            listing(
                "Sensitive data",
                "Its records hold",
                project.find(models, private).into_iter().filter(in_application).collect(),
            ),
            listing(
                "Irreversible actions",
                "Data is deleted, money moved or a message sent by",
                irreversible.map(|it| (it.at.to_string(), it.function.clone())).collect(),
            ),
            incidents,
            listing("Duties", "Its documents mention", duties),
        ];
        let error_monitor =
            pattern!(r"(?i)\b(sentry|datadog|ddtrace|newrelic|bugsnag|rollbar|opentelemetry)");
        let unique_constraint =
            pattern!(r"unique\s*[=:]\s*[tT]rue|@@?unique|UniqueConstraint|unique_together");
        Self {
            name: name.unwrap_or_else(|| folder.file_name().unwrap_or_default().display().to_string()),
            facts: facts.into_iter().flatten().collect(),
            churn,
            monitor: project.find(manifests, error_monitor).into_iter().next(),
            constraint: project.find(models, unique_constraint).into_iter().next(),
        }
    }

    pub fn likelihood(&self, path: &str) -> Rating {
        let (commits, fixes) =
            self.churn.get(path).map_or((0, &[][..]), |(commits, fixes)| (*commits, fixes));
        let (degree, reason) = match fixes {
            [latest, _, ..] => {
                (Degree::High, format!("{path} was fixed {} times, last in {latest}", fixes.len()))
            }
            [only] => (Degree::Medium, format!("{path} was fixed in {only}")),
            [] => (
                if commits >= BUSY { Degree::Medium } else { Degree::Low },
                format!("{path} has {} and no fix", count(commits, "recent commit")),
            ),
        };
        Rating { degree, reason }
    }

    pub fn controls(&self, site: &RiskSite) -> Vec<String> {
        let transaction =
            site.is_in_transaction.then(|| format!("`{}` uses a transaction ({})", site.function, site.at));
        let constraint = self
            .constraint
            .as_ref()
            .filter(|_| site.kind == RiskKind::Duplicate)
            .map(|(at, _)| format!("a unique constraint, which may or may not cover this ({at})"));
        let monitor = self
            .monitor
            .as_ref()
            .filter(|_| !site.kind.is_security())
            .map(|(at, name)| format!("errors are reported to {name} ({at})"));
        [transaction, constraint, monitor].into_iter().flatten().collect()
    }
}

//! Reads what failures may turn on besides the change: variables, programs, packages, uncommitted files and past commits.

use std::collections::BTreeSet;
use std::path::Path;

use redress_core::evidence::Evidence;
use redress_core::machine::{Machine, Package};
use redress_core::paths::{self, Language};
use redress_core::pattern;
use redress_core::redact::{Material, Redactor};
use redress_core::surroundings::OF_TOOLS;

use super::Executor;
use crate::process::find_program;
use crate::{Result, guard, packages, scratch, text_of};

const SOURCES: [&str; 10] =
    ["*.py", "*.js", "*.cjs", "*.mjs", "*.jsx", "*.ts", "*.tsx", "*.go", "*.rs", "*.rb"];
const MAX_NAMES: usize = 200;
const MAX_COMMITS: usize = 1000;
const MAX_DATED_FILES: usize = 5;

impl Executor<'_> {
    /// `None` for a suite that must not be run more than it has to.
    pub fn machine(&mut self, evidence: &Evidence, redactor: &mut Redactor) -> Result<Option<Machine>> {
        if self.infrastructure.is_some() || self.is_on_production || self.kind.name == "tofu" {
            return Ok(None);
        }
        let (now, repository) = (jiff::ZonedDateTime::now(), self.repository);
        let pinned = Vec::from_iter(
            self.project.invocation.variables.iter().chain(&self.project.variables).map(|it| it.0.clone()),
        );
        let lines = repository.lines_matching("environ|[gG]etenv|LookupEnv|process\\.env|env::var|ENV\\[|which\\(|LookPath|Command|spawn|execFile|execSync|subprocess\\.|now\\(|today\\(|time\\.time|new Date|localtime|strftime", &SOURCES);
        let names = |wanted: &redress_core::regex::Regex| -> BTreeSet<String> {
            wanted.captures_iter(&lines).map(|it| it[1].to_owned()).collect()
        };
        let read = names(pattern!(
            r#"(?:environ(?:\[|\.get\()|[gG]etenv\(|LookupEnv\(|env::var(?:_os)?\(|process\.env[.\[]|ENV\[)['"]?([A-Z][A-Z\d_]+)\b"#
        ));
        let started = names(pattern!(
            r#"(?:\bwhich|LookPath|exec\.Command|Command::new|\bspawn(?:Sync)?|execFile(?:Sync)?|execSync|subprocess\.\w+)\(\s*\[?["']([\w+-]+)[ "']"#
        ));
        let scripts = repository.lines_matching("^[^#]", &["*.sh", "*.bash", "bin/*"]);
        let command = pattern!(r"(?m)(?:^|[|;&(!]|\b(?:if|then|do|exec|xargs) )\s*([a-z][\w-]+)(?: |$)");
        let commands = BTreeSet::from_iter(command.captures_iter(&scripts).map(|it| it[1].to_owned()));
        let is_free =
            |name: &String| !pinned.contains(name) && !crate::tokens::withheld().any(|it| it == name);
        let (set, unset): (Vec<String>, Vec<_>) =
            read.into_iter().filter(is_free).partition(|it| std::env::var_os(it).is_some());
        let proxies = std::env::vars_os()
            .filter_map(|it| it.0.into_string().ok())
            .filter(|it| it.to_lowercase().ends_with("_proxy"));
        let of_tools = OF_TOOLS.iter().filter_map(|(name, _)| {
            Some(((*name).to_owned(), Some(redactor.redact(&std::env::var(name).ok()?, Material::Output))))
        });
        let of_tools = Vec::from_iter(of_tools);
        let tools = self.project.home().join("node_modules/.bin");
        let places = [Some(tools), self.capabilities.environment.as_ref().map(|it| it.join("bin"))];
        let is_absent = |name: &String| {
            find_program(name).is_none() && !places.iter().flatten().any(|it| it.join(name).exists())
        };
        let files: BTreeSet<&String> =
            evidence.failures().map(|it| &it.1.path).filter(|it| !it.is_empty()).collect();
        let base = evidence.change.base_commit.clone().or(repository.head()?);
        let (mut commits, has_more_commits) =
            base.map(|it| repository.first_parents(&it, MAX_COMMITS)).transpose()?.unwrap_or_default();
        redactor.redact_each(commits.iter_mut().map(|it| &mut it.subject), Material::Output);
        let uncommitted =
            scratch::copied_though_ignored(repository)?.into_iter().chain(repository.untracked(&[])?);
        let machine = Machine {
            now: now.timestamp().to_string(),
            time_zone: std::env::var("TZ")
                .ok()
                .or(now.time_zone().iana_name().map(str::to_owned))
                .unwrap_or("UTC".to_owned()),
            offset_minutes: i64::from(now.offset().seconds() / 60),
            set: set
                .into_iter()
                .take(MAX_NAMES)
                .chain(proxies)
                .map(|it| (it, None))
                .chain(of_tools)
                .collect(),
            unset: unset.into_iter().take(MAX_NAMES).collect(),
            absent_programs: started.into_iter().filter(is_absent).take(MAX_NAMES).collect(),
            reads_clock: pattern!(r"now\(|today\(|time\.time|new Date|localtime|strftime").is_match(&lines),
            uncommitted: uncommitted
                .filter_map(|it| Some(it.to_str()?.trim_end_matches('/').to_owned()))
                .take(MAX_NAMES)
                .collect(),
            written: files
                .into_iter()
                .take(MAX_DATED_FILES)
                .map(|it| (it.clone(), repository.dates_of(it)))
                .collect(),
            packages: self.packages_in(evidence),
            can_seal: guard::can_seal().is_ok(),
            pinned,
            commits,
            has_more_commits,
            ..Machine::default()
        };
        self.absent_programs = machine
            .absent_programs
            .iter()
            .cloned()
            .chain(commands.into_iter().filter(is_absent))
            .take(MAX_NAMES)
            .collect();
        Ok(Some(machine))
    }

    /// Those that a failure mentions, or that the project imports.
    fn packages_in(&self, evidence: &Evidence) -> Vec<Package> {
        let failures =
            || evidence.failures().filter_map(|(_, it)| Some((it, it.failure.as_ref()?))).take(MAX_NAMES);
        let paths: BTreeSet<&String> = failures()
            .flat_map(|(test, it)| it.frames.iter().map(|at| &at.path).chain([&test.path]))
            .collect();
        let is_import = |line: &&str| pattern!(r"\b(import|require|from)\b").is_match(line);
        let imports =
            paths.into_iter().filter_map(|it| evidence.source(it)).flat_map(str::lines).filter(is_import);
        let everywhere =
            self.repository.lines_matching("^(import|from) [a-z]|(from |require\\().[@a-z]", &SOURCES);
        let imports = imports.chain(BTreeSet::from_iter(everywhere.lines()));
        let text = Vec::from_iter(imports.chain(failures().map(|it| it.1.detail.as_str()))).join("\n");
        let found = match (self.kind.language(), &self.capabilities.environment) {
            (Some(Language::Python), Some(environment)) => {
                let folders = environment.join("lib").read_dir().into_iter().flatten().flatten();
                let named = pattern!(r"(?:\bimport |\bfrom |site-packages/)(\w+)").captures_iter(&text);
                let used = BTreeSet::from_iter(named.map(|it| it[1].to_owned()).chain(["pytest".to_owned()]));
                folders
                    .flat_map(|it| {
                        packages::used_in(&it.path().join("site-packages"), &|it| used.contains(it))
                    })
                    .collect()
            }
            (Some(Language::JavaScript), _) => self.node_packages_in(&text),
            _ => Vec::new(),
        };
        let read = |is_wanted: fn(&str) -> bool| -> String {
            let is_near = |path: &&std::path::PathBuf| {
                let folder = path.parent().unwrap_or(Path::new(""));
                self.project.folder.starts_with(folder) && is_wanted(&path.to_string_lossy())
            };
            self.snapshot
                .files
                .iter()
                .filter(is_near)
                .map(|it| text_of(self.project.checkout.join(it)) + "\n")
                .collect()
        };
        if found.is_empty() {
            return found;
        }
        let (manifests, lockfiles) = (read(paths::is_manifest), read(paths::is_lockfile));
        found.into_iter().map(|it| packages::with_declared(it, &manifests, &lockfiles)).collect()
    }

    fn node_packages_in(&self, text: &str) -> Vec<Package> {
        let named =
            pattern!(r#"(?:node_modules/|require\(["']|(?:from|import) ["'])((?:@[\w.-]+/)?\w[\w.-]*)"#);
        let names: BTreeSet<String> = named.captures_iter(text).map(|it| it[1].to_owned()).collect();
        let home = self.project.home();
        let package = |name: String| {
            let installed =
                home.ancestors().find_map(|it| packages::of_node(&it.join("node_modules").join(&name)))?;
            Some(Package { module: name.clone(), name, installed, ..Package::default() })
        };
        names.into_iter().filter_map(package).collect()
    }
}

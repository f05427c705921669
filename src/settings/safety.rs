//! The settings that say what production is, and what counts as a write.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use redress_core::endpoint::Endpoint;
use redress_core::target::{HostList, Hosts};
use redress_core::traffic::Policy;
use redress_run::guard::Rules;
use redress_scan::{Declared, Names};
use url::Url;

use super::file::File;

/// With their subdomains.
const TELEMETRY_HOSTS: &str = concat!(
    r"(.*\.)?(google-analytics\.com|analytics\.google\.com|googletagmanager\.com|doubleclick\.net|api\.segment\.io",
    r"|ingest\.([a-z]+\.)?sentry\.io|browser-intake-([a-z0-9]+-)?datadoghq\.(com|eu)|nr-data\.net|hotjar\.(com|io)|clarity\.ms",
    r"|api-js\.mixpanel\.com|api2\.amplitude\.com|i\.posthog\.com|cloudflareinsights\.com|telemetry\.nextjs\.org)"
);

pub struct Safety {
    pub declared: Declared,
    pub rules: Rules,
    target: Option<String>,
}

impl Safety {
    pub fn resolve(folder: &Path, root: &Path) -> Result<Self> {
        Self::of(&File::nearest(folder, root)?)
    }

    pub fn of(file: &File) -> Result<Self> {
        let table = &file.safety;
        let endpoints = |key: &str, texts: &[String]| {
            let parsed: Result<Vec<_>, _> = texts.iter().map(|text| Endpoint::parse(text)).collect();
            parsed.with_context(|| file.cannot_use(key))
        };
        let (reads, writes) = (&table.reads, &table.writes);
        let declared = Declared {
            reads: Names {
                helpers: reads.helpers.clone(),
                urls: endpoints("safety.reads.urls", &reads.urls)?,
                buttons: reads.buttons.clone(),
                mutations: reads.mutations.clone(),
            },
            writes: Names {
                helpers: writes.helpers.clone(),
                urls: endpoints("safety.writes.urls", &writes.urls)?,
                buttons: writes.buttons.clone(),
                mutations: Vec::new(),
            },
        };
        let place = |path: &Path| {
            let in_home =
                path.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
            redress_confine::resolve(&in_home.unwrap_or_else(|| file.path.with_file_name("").join(path)))
        };
        // A server on a Unix socket is named by its file.
        let servers = |entries: &[String]| {
            let (files, hosts): (Vec<&String>, Vec<_>) =
                entries.iter().partition(|it| it.starts_with(['/', '~', '.']));
            (HostList::new(&hosts), files.iter().map(|it| place(Path::new(it))).collect::<Vec<PathBuf>>())
        };
        let (connections, sockets) = servers(&reads.connections);
        let policy = Policy {
            reads: declared.reads.urls.clone(),
            writes: declared.writes.urls.clone(),
            telemetry: [
                endpoints("safety.telemetry", &table.telemetry)?,
                vec![Endpoint::from_expressions(".*", TELEMETRY_HOSTS, ".*")],
            ]
            .concat(),
            mutations: reads.mutations.clone(),
            allows_sign_in: table.allow_sign_in != Some(false),
            programs: reads.programs.clone(),
            connections,
            sockets,
            accepts_unguarded: false,
        };
        let (disposable, mut disposable_paths) = servers(&file.disposable.servers);
        disposable_paths.extend(file.disposable.paths.iter().map(|path| place(path)));
        let (production, testing) =
            (HostList::new(&file.hosts.production), HostList::new(&file.hosts.testing));
        let rules = Rules { hosts: Hosts { production, testing, disposable }, policy, disposable_paths };
        Ok(Self { declared, rules, target: file.suite.target.clone() })
    }

    /// The flag's, or else the file's.
    pub fn target(&self, flag: Option<&str>) -> Result<Option<String>> {
        let target = flag.filter(|url| !url.is_empty()).or(self.target.as_deref());
        if let Some(target) = target {
            let is_url =
                Url::parse(target).is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "file"));
            ensure!(is_url, "the target `{target}` is not a URL. Write it as http://host:port");
        }
        Ok(target.map(str::to_owned))
    }
}

//! The settings that say what production is, and what counts as a write.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use redress_core::endpoint::Endpoint;
use redress_core::pattern;
use redress_core::target::Hosts;
use redress_run::guard::Policy;
use redress_scan::{Declared, Names};

use super::file::File;

/// Paths that the guard lets through unasked, by method.
const SIGN_INS: [(&str, &str); 3] = [
    ("POST", r".*/(log[-_]?(in|on)|sign[-_]?(in|on)|authenticate)(\.(php|aspx?|json|do|html))?/?"),
    ("POST|DELETE", r".*/(log[-_]?(out|off)|sign[-_]?out)(\.(php|aspx?|json|do|html))?/?"),
    ("POST", r".*/(oauth2?|auth|connect|openid-connect)(/v[0-9.]+)?/(token|refresh|callback/credentials)/?"),
];
const SIGN_IN_MUTATIONS: &str = "log_?(in|out)|sign_?(in|out)|authenticate|refresh_?token";
/// With their subdomains.
const TELEMETRY_HOSTS: &str = concat!(
    r"(.*\.)?(google-analytics\.com|analytics\.google\.com|googletagmanager\.com|doubleclick\.net|api\.segment\.io",
    r"|ingest\.([a-z]+\.)?sentry\.io|browser-intake-([a-z0-9]+-)?datadoghq\.(com|eu)|nr-data\.net|hotjar\.(com|io)|clarity\.ms",
    r"|api-js\.mixpanel\.com|api2\.amplitude\.com|i\.posthog\.com|cloudflareinsights\.com)"
);

pub struct Safety {
    pub declared: Declared,
    pub hosts: Hosts,
    pub policy: Policy,
    target: Option<String>,
}

impl Safety {
    pub fn resolve(folder: &Path, root: &Path) -> Result<Self> {
        Self::of(&File::nearest(folder, root)?)
    }

    pub(super) fn of(file: &File) -> Result<Self> {
        let table = &file.safety;
        let endpoints = |key: &str, texts: &[String]| {
            let parsed: Result<Vec<_>, _> = texts.iter().map(|text| Endpoint::parse(text)).collect();
            parsed.with_context(|| format!("cannot use `{key}` in {}", file.path.display()))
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
        let allows_sign_in = table.allow_sign_in != Some(false);
        let sign_ins = SIGN_INS
            .iter()
            .filter(|_| allows_sign_in)
            .map(|(method, path)| Endpoint::from_expressions(method, ".*", path));
        let mutations = reads.mutations.iter().map(|name| redress_core::regex::escape(name));
        let policy = Policy {
            allowed: sign_ins.chain(declared.reads.urls.clone()).collect(),
            denied: declared.writes.urls.clone(),
            dropped: [
                endpoints("safety.telemetry", &table.telemetry)?,
                vec![Endpoint::from_expressions(".*", TELEMETRY_HOSTS, ".*")],
            ]
            .concat(),
            mutations: mutations.chain(allows_sign_in.then(|| SIGN_IN_MUTATIONS.to_owned())).collect(),
            accepts_unguarded: false,
        };
        let (production, testing) = (file.hosts.production.clone(), file.hosts.testing.clone());
        let hosts = Hosts { production, testing, ignores_labels: file.hosts.labels == Some(false) };
        Ok(Self { declared, hosts, policy, target: file.suite.target.clone() })
    }

    /// The flag's, or else the file's.
    pub fn target(&self, flag: Option<&str>) -> Result<Option<String>> {
        let target = flag.filter(|url| !url.is_empty()).or(self.target.as_deref());
        if let Some(target) = target {
            let is_url = pattern!(r"^((?i)https?://[^\s/]|file:)").is_match(target);
            ensure!(is_url, "the target `{target}` is not a URL. Write it as http://host:port");
        }
        Ok(target.map(str::to_owned))
    }
}

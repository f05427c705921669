//! Where a suite's base URL points.

use crate::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Local,
    /// Deployed, and named as a place for testing.
    Staging,
    /// Everything else: an unknown host counts as production.
    Production,
}

/// The `host:port` part of a URL, without credentials.
pub fn authority(url: &str) -> Option<&str> {
    let rest = url.split_once("://")?.1;
    rest.split(['/', '\\', '?', '#']).next()?.rsplit('@').next()
}

pub fn port(url: &str) -> Option<u16> {
    authority(url)?.rsplit_once(':')?.1.parse().ok()
}

pub fn classify(url: &str) -> Target {
    if url.starts_with("file:") {
        return Target::Local;
    }
    let authority = authority(url).unwrap_or(url).to_ascii_lowercase();
    let host = pattern!(r"\.?(:\d*)?$").replace(&authority, "");
    let local = pattern!(
        r"^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|host\.docker\.internal|.*\.(local|localhost|test))$"
    );
    let for_testing = pattern!(r"(^|-)(dev|staging|stage|qa|test|preview|preprod|uat|demo|sandbox)(-|$)");
    // `demo.co.uk` is a domain, as `demo.com` is.
    let has_long_suffix =
        pattern!(r"\.(co|com|org|net|gov|ac|edu|or|ne|go|gob|govt|nhs|ltd|me)\.[a-z]{2}$").is_match(&host);
    if local.is_match(&host) {
        Target::Local
    } else if host.rsplit('.').skip(2 + usize::from(has_long_suffix)).any(|label| for_testing.is_match(label))
    {
        Target::Staging
    } else {
        Target::Production
    }
}

/// What the user has declared, which overrules the guess from a name. An entry is `host`, `host:port` or `*.domain`.
#[derive(Clone, Debug, Default)]
pub struct Hosts {
    pub production: Vec<String>,
    pub testing: Vec<String>,
    /// A label such as `staging` lets no host off.
    pub ignores_labels: bool,
}

impl Hosts {
    pub fn classify(&self, url: &str) -> Target {
        match classify(url) {
            _ if is_listed(url, &self.production) => Target::Production,
            Target::Local => Target::Local,
            _ if is_listed(url, &self.testing) => Target::Staging,
            _ if self.ignores_labels => Target::Production,
            guessed => guessed,
        }
    }

    /// To be said whenever a remote host is let off by its name alone.
    pub fn caution(&self, url: &str) -> Option<String> {
        let host = authority(url)
            .filter(|_| self.classify(url) == Target::Staging && !is_listed(url, &self.testing))?;
        Some(format!(
            "{host} is not treated as production, only because of its name. List it under [hosts] in redress.toml, either way"
        ))
    }
}

fn is_listed(url: &str, list: &[String]) -> bool {
    let address = authority(url).unwrap_or(url).to_ascii_lowercase();
    let host = pattern!(r"\.?(:\d*)?$").replace(&address, "");
    let usual_port = if url.to_ascii_lowercase().starts_with("https:") { 443 } else { 80 };
    let with_port = format!("{host}:{}", port(url).unwrap_or(usual_port));
    list.iter().map(|entry| authority(entry).unwrap_or(entry).to_ascii_lowercase()).any(|entry| {
        [&host[..], &with_port]
            .iter()
            .any(|name| entry.strip_prefix('*').map_or(*name == entry, |end| name.ends_with(end)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_hosts_are_production() {
        for url in ["http://localhost:3000/a", "http://[::1]:80", "http://u:p@127.0.0.1", "https://shop.test"]
        {
            assert_eq!(classify(url), Target::Local, "{url}");
        }
        assert_eq!(classify("https://staging.shop.example"), Target::Staging);
        for url in [
            "https://shop.example",
            "https://test.example",
            "http://localhost@shop.example",
            "https://latest.shop.example",
            "https://contest.example",
            "https://demo.example.",
            "https://demo.co.uk",
            "https://shop.example/?r=dev.x",
            "https://localhost.shop.example",
        ] {
            assert_eq!(classify(url), Target::Production, "{url}");
        }
    }

    #[test]
    fn declared_hosts_overrule_their_names() {
        let production =
            vec!["127.0.0.1:8080".into(), "https://demo.shop.example/".into(), "localhost:443".into()];
        let mut hosts =
            Hosts { production, testing: vec!["*.ci.shop.example".into()], ignores_labels: false };
        for url in ["http://127.0.0.1:8080/a", "https://demo.shop.example", "https://localhost"] {
            assert_eq!(hosts.classify(url), Target::Production, "{url}");
        }
        assert_eq!(hosts.classify("http://127.0.0.1:8081/a"), Target::Local);
        assert_eq!(hosts.classify("https://a.CI.shop.example:444"), Target::Staging);
        assert!(
            hosts.caution("https://a.ci.shop.example").is_none()
                && hosts.caution("https://qa.shop.example").is_some()
        );
        hosts.ignores_labels = true;
        assert_eq!(hosts.classify("https://qa.shop.example"), Target::Production);
    }
}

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
    let host = pattern!(r":\d*$").replace(&authority, "");
    let local = pattern!(
        r"^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|host\.docker\.internal|.*\.(local|localhost|test))$"
    );
    let for_testing = pattern!(r"(^|-)(dev|staging|stage|qa|test|preview|preprod|uat|demo|sandbox)\d*(-|$)");
    if local.is_match(&host) {
        Target::Local
    } else if host.rsplit('.').skip(2).any(|label| for_testing.is_match(label)) {
        Target::Staging
    } else {
        Target::Production
    }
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
        ] {
            assert_eq!(classify(url), Target::Production, "{url}");
        }
    }
}

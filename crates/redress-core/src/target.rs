//! What a host is to the user: theirs to test on, or production.

use std::net::IpAddr;

use url::{Host, Url};

use crate::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Local,
    /// Deployed, and listed as a place for testing.
    Testing,
    /// Everything else: an unknown host counts as production.
    Production,
}

/// The `host:port` part, as it is written and without credentials. It need not be a valid URL.
pub fn authority(url: &str) -> Option<&str> {
    let rest = url.split_once("://")?.1;
    rest.split(['/', '\\', '?', '#']).next()?.rsplit('@').next()
}

/// `None` for the usual port of its scheme.
pub fn port(url: &str) -> Option<u16> {
    Url::parse(url).ok()?.port()
}

/// With nothing declared.
pub fn classify(url: &str) -> Target {
    Hosts::default().classify(url)
}

/// Where a connection or a request goes, as far as that is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Destination {
    /// The host that was asked for, unless that was an address.
    pub name: Option<String>,
    pub address: Option<IpAddr>,
    pub port: u16,
    /// The run itself started the server at that address.
    pub is_ours: bool,
}

impl Destination {
    pub fn new(host: &str, port: u16) -> Self {
        match parse_host(host) {
            Host::Domain(name) => Self { name: Some(name), port, ..Self::default() },
            Host::Ipv4(address) => Self { address: Some(address.into()), port, ..Self::default() },
            Host::Ipv6(address) => Self { address: Some(address.to_canonical()), port, ..Self::default() },
        }
    }

    /// Read as a browser would. What is no URL is read as an entry of a list, such as `db:5432`.
    pub fn of_url(text: &str) -> Self {
        match Url::parse(text).ok().filter(Url::has_host) {
            Some(url) => {
                Self::new(url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80))
            }
            None => {
                let entry = Entry::parse(text);
                Self::new(&entry.host, entry.port.unwrap_or(80))
            }
        }
    }

    /// As it would be listed in the settings.
    pub fn entry(&self) -> String {
        match (&self.name, self.address) {
            (Some(name), _) if matches!(self.port, 80 | 443) => name.clone(),
            (Some(name), _) => format!("{name}:{}", self.port),
            (None, Some(address)) => std::net::SocketAddr::new(address, self.port).to_string(),
            (None, None) => format!("*:{}", self.port),
        }
    }

    pub fn has_local_name(&self) -> bool {
        let local = pattern!(r"^(localhost|host\.docker\.internal|.*\.(local|localhost|test))$");
        self.name.as_ref().is_some_and(|name| local.is_match(name))
    }

    /// Neither its name nor its address may say otherwise.
    fn is_local(&self) -> bool {
        match (&self.name, self.address) {
            (None, address) => address.is_some_and(|it| it.is_loopback() || it.is_unspecified()),
            (Some(_), address) => self.has_local_name() && address.is_none_or(is_private),
        }
    }
}

/// What a destination is to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// A server that the run started.
    Ours,
    Disposable,
    Local,
    Testing,
    Unlisted,
    /// Unlisted, and known by its address alone, which may be that of a declared name.
    MaybeProduction,
    /// Declared as such.
    Production,
}

/// Finds a name's addresses.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Vec<IpAddr>;

/// Entries of the form `host`, `host:port` or `*.domain`. A URL stands for its host.
#[derive(Clone, Debug, Default)]
pub struct HostList(Vec<Entry>);

#[derive(Clone, Debug)]
struct Entry {
    host: String,
    port: Option<u16>,
}

impl Entry {
    fn parse(text: &str) -> Self {
        let text = text.trim();
        let written = authority(text).or(text.split('/').next()).unwrap_or_default();
        let with_port =
            written.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
        let (host, port) = with_port.map_or((written, None), |(host, port)| (host, port.parse().ok()));
        Self { host: parse_host(host).to_string(), port }
    }

    fn has_port(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }

    /// Whether it says so in so many words.
    fn names(&self, to: &Destination) -> bool {
        let own = Destination::new(&self.host, to.port);
        let is_this_machine = |it: &Destination| {
            it.name.as_deref() == Some("localhost") || it.address.is_some_and(is_usual_loopback)
        };
        let is_host = match self.host.strip_prefix('*') {
            Some(end) => end.is_empty() || to.name.as_ref().is_some_and(|name| name.ends_with(end)),
            None if is_this_machine(&own) => is_this_machine(to),
            None => {
                own.name.is_some() && own.name == to.name
                    || own.address.is_some() && own.address == to.address
            }
        };
        is_host && self.has_port(to.port)
    }

    fn resolves_to(&self, to: &Destination, lookup: Lookup<'_>) -> bool {
        let is_at = |address: IpAddr| {
            lookup(&self.host)
                .iter()
                .any(|own| *own == address || is_usual_loopback(*own) && is_usual_loopback(address))
        };
        let is_name = !self.host.starts_with('*') && matches!(parse_host(&self.host), Host::Domain(_));
        is_name && self.has_port(to.port) && to.address.is_some_and(is_at)
    }
}

impl HostList {
    pub fn new(entries: &[impl AsRef<str>]) -> Self {
        Self(
            entries.iter().map(|text| Entry::parse(text.as_ref())).filter(|it| !it.host.is_empty()).collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn names(&self, to: &Destination) -> bool {
        self.0.iter().any(|entry| entry.names(to))
    }

    /// One address may serve many names, so it counts only where no name is known.
    pub fn has(&self, to: &Destination, lookup: Lookup<'_>) -> bool {
        self.names(to) || to.name.is_none() && self.0.iter().any(|entry| entry.resolves_to(to, lookup))
    }
}

/// What the user has declared.
#[derive(Clone, Debug, Default)]
pub struct Hosts {
    pub production: HostList,
    pub testing: HostList,
    /// Even code that nobody wrote may change what these hold.
    pub disposable: HostList,
}

impl Hosts {
    /// Of a base URL, before anything is sent to it.
    pub fn classify(&self, url: &str) -> Target {
        let to = Destination::of_url(url);
        match self.standing(&to, &|_| Vec::new()) {
            _ if url.starts_with("file:") => Target::Local,
            Standing::Unlisted | Standing::MaybeProduction | Standing::Production => Target::Production,
            _ if to.is_local() => Target::Local,
            _ => Target::Testing,
        }
    }

    /// In so many words, and not by a name that leads there.
    pub fn is_declared_production(&self, to: &Destination) -> bool {
        self.production.names(to)
    }

    pub fn standing(&self, to: &Destination, lookup: Lookup<'_>) -> Standing {
        let is_listed_by_name = to.name.is_some() && (self.testing.names(to) || self.disposable.names(to));
        let is_alias = |entry: &Entry| {
            // A name that leads to this machine does not claim its every port from a request that names another.
            (entry.port.is_some() || !to.has_local_name()) && entry.resolves_to(to, lookup)
        };
        let has_remote_production =
            || self.production.0.iter().any(|entry| !Destination::new(&entry.host, 0).is_local());
        if self.production.names(to) {
            Standing::Production
        } else if to.is_ours {
            Standing::Ours
        } else if !is_listed_by_name && self.production.0.iter().any(is_alias) {
            Standing::Production
        } else if self.disposable.has(to, lookup) {
            Standing::Disposable
        } else if self.testing.has(to, lookup) {
            Standing::Testing
        } else if to.is_local() {
            Standing::Local
        } else if to.name.is_none() && has_remote_production() {
            Standing::MaybeProduction
        } else {
            Standing::Unlisted
        }
    }

    /// For a host that counts as production only because it is not listed, how to list it.
    pub fn advice(&self, url: &str) -> Option<String> {
        let to = Destination::of_url(url);
        (self.classify(url) == Target::Production && !self.production.names(&to)).then(|| testing_line(&to))
    }
}

pub fn testing_line(to: &Destination) -> String {
    format!("If it is meant for testing, add `testing = [\"{}\"]` under [hosts] in redress.toml", to.entry())
}

/// One spelling for each host. What is no host stays a name, which matches nothing.
fn parse_host(text: &str) -> Host {
    let text = text.trim_end_matches('.');
    let bare_address = || text.parse().ok().map(Host::Ipv6);
    Host::parse(text).ok().or_else(bare_address).unwrap_or_else(|| Host::Domain(text.to_lowercase()))
}

fn is_usual_loopback(address: IpAddr) -> bool {
    address.is_unspecified()
        || address == IpAddr::from([127, 0, 0, 1])
        || address.is_ipv6() && address.is_loopback()
}

fn is_private(address: IpAddr) -> bool {
    address.is_loopback()
        || address.is_unspecified()
        || match address {
            IpAddr::V4(it) => it.is_private() || it.is_link_local(),
            IpAddr::V6(it) => it.is_unique_local() || it.is_unicast_link_local(),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(production: &[&str], testing: &[&str]) -> Hosts {
        Hosts { production: HostList::new(production), testing: HostList::new(testing), ..Hosts::default() }
    }

    /// `name@address:port`, where either of the first two may be missing.
    fn standing(hosts: &Hosts, place: &str) -> Standing {
        let (name, address) = place.split_once('@').unwrap();
        let to = Destination::of_url(address);
        let lookup = |name: &str| match name {
            "shop.example" | "ci.shop.example" => vec![IpAddr::from([203, 0, 113, 1])],
            "db.ci.example" => vec![IpAddr::from([10, 0, 0, 5])],
            _ => Vec::new(),
        };
        hosts.standing(&Destination { name: (!name.is_empty()).then(|| name.to_owned()), ..to }, &lookup)
    }

    #[test]
    fn no_name_lets_a_remote_host_off() {
        for url in ["http://localhost:3000/a", "http://[::1]:80", "http://u:p@127.0.0.1", "https://shop.test"]
        {
            assert_eq!(classify(url), Target::Local, "{url}");
        }
        for url in [
            "https://shop.example",
            "https://staging.shop.example",
            "https://test-prep.shop.example",
            "https://demo.pages.example",
            "http://localhost@shop.example",
            "https://shop.example/?r=a.test",
            "https://localhost.shop.example",
            "http://127.0.0.1.shop.example",
            "http://10.0.0.5",
            "http://shop.example\\@localhost",
            "https:shop.example/a://localhost",
        ] {
            assert_eq!(classify(url), Target::Production, "{url}");
        }
        let advice = Hosts::default().advice("https://staging.shop.example/a").unwrap();
        assert!(advice.contains(r#"`testing = ["staging.shop.example"]`"#), "{advice}");
    }

    #[test]
    fn a_declared_host_is_known_in_any_spelling() {
        let hosts =
            hosts(&["127.0.0.1:8080", " https://Demo.shop.example./", "localhost:443"], &["*.shop.example"]);
        for url in [
            "http://127.0.0.1:8080/a",
            "http://localhost:8080",
            "http://[::1]:8080",
            "http://[::ffff:127.0.0.1]:8080",
            "http://0.0.0.0:8080",
            "http://127.1:8080",
            "https://demo.shop.example:8443",
            "https://127.0.0.1",
        ] {
            assert_eq!((hosts.classify(url), hosts.advice(url)), (Target::Production, None), "{url}");
        }
        assert_eq!(hosts.classify("http://127.0.0.1:8081/a"), Target::Local);
        assert_eq!(hosts.classify("https://a.CI.shop.example:444"), Target::Testing);
    }

    #[test]
    fn a_connection_is_judged_by_where_it_goes() {
        let declared = hosts(&["shop.example", "localhost:8443"], &["ci.shop.example", "db.ci.example"]);
        for (place, expected) in [
            ("@203.0.113.1:443", Standing::Production),
            ("alias.example@203.0.113.1:443", Standing::Production),
            ("ci.shop.example@203.0.113.1:443", Standing::Testing),
            ("shop.example@127.0.0.1:3128", Standing::Production),
            ("ci.shop.example@127.0.0.1:8443", Standing::Production),
            ("@203.0.113.2:443", Standing::MaybeProduction),
            ("@10.0.0.5:5432", Standing::Testing),
            ("other.example@10.0.0.5:80", Standing::Unlisted),
            ("other.example@127.0.0.1:3128", Standing::Unlisted),
            ("shop.test@203.0.113.2:80", Standing::Unlisted),
            ("shop.test@192.168.0.2:80", Standing::Local),
            ("@127.0.0.1:5432", Standing::Local),
        ] {
            assert_eq!(standing(&declared, place), expected, "{place}");
        }
        assert_eq!(standing(&Hosts::default(), "@203.0.113.2:443"), Standing::Unlisted);
    }
}

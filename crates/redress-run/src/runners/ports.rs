//! Keeps a scratch tree's web server off a port that the user's own server holds.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::TcpListener;

use redress_core::pattern;

pub fn is_taken(port: u16) -> bool {
    // By binding, so that nothing is sent to whatever is there.
    let refuses = |host: &&str| {
        TcpListener::bind((*host, port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
    };
    ["127.0.0.1", "::1", "0.0.0.0", "::"].iter().any(refuses)
}

/// A free port for each of these.
pub fn replacements(ports: impl Iterator<Item = u16>) -> BTreeMap<u16, u16> {
    let held: Vec<_> =
        ports.filter_map(|port| Some((port, TcpListener::bind(("127.0.0.1", 0)).ok()?))).collect();
    held.iter().filter_map(|(port, listener)| Some((*port, listener.local_addr().ok()?.port()))).collect()
}

/// Replaces these numbers where they are ports, and not where they are timeouts or prices.
pub fn rewrite(text: &str, moved: &BTreeMap<u16, u16>) -> String {
    let port = pattern!(concat!(
        r"((?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):",
        r"|(?:\b(?i:port)|_PORT|_port|[a-z]Port)\b[^\n\d]{0,40}|\blisten\(\s*|\s-[pl] ",
        r"|http\.server )(\d{2,5})\b"
    ));
    let replace = |found: &redress_core::regex::Captures<'_>| match found[2]
        .parse()
        .ok()
        .and_then(|port| moved.get(&port))
    {
        Some(other) => format!("{}{other}", &found[1]),
        None => found[0].to_owned(),
    };
    port.replace_all(text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ports_move() {
        let text = "url: 'http://localhost:3000', timeout: 3000\nconst port = process.env.PORT || 3000;\n\
            export const limit = 3000\napp.listen(3000)";
        let moved = "url: 'http://localhost:41', timeout: 3000\nconst port = process.env.PORT || 41;\n\
            export const limit = 3000\napp.listen(41)";
        assert_eq!(rewrite(text, &BTreeMap::from([(3000, 41)])), moved);
    }

    #[test]
    fn a_listener_takes_its_port() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        assert!(is_taken(listener.local_addr().unwrap().port()));
    }
}

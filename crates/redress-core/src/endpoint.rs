//! A pattern for requests, as users write it: `[METHOD] [host]/path`, where `*` stands for anything.

use regex::Regex;
use serde::Serialize;

use crate::pattern;

/// Each part is a regular expression that must match in full and in any case, in Rust, JavaScript and Python alike.
#[derive(Clone, Debug, Serialize)]
pub struct Endpoint {
    pub method: String,
    pub host: String,
    pub path: String,
    #[serde(skip)]
    compiled: [Regex; 3],
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a request. Write it like `POST /api/search`, `/api/reports/*` or `api.example.com/search`"
)]
pub struct NotAnEndpoint(String);

impl Endpoint {
    pub fn parse(text: &str) -> Result<Self, NotAnEndpoint> {
        let parts =
            pattern!(r"^(?:([A-Za-z]+) +)?(?:[a-z]+://)?([\w.*:\[\]-]*)(/[^\s?#]*)?$").captures(text.trim());
        let parts =
            parts.filter(|_| !text.trim().is_empty()).ok_or_else(|| NotAnEndpoint(text.to_owned()))?;
        let part = |index: usize| {
            let written =
                parts.get(index).map(|part| part.as_str()).filter(|part| !part.is_empty()).unwrap_or("*");
            let escaped = pattern!(r"[\\^$.+?()\[\]{}|]").replace_all(written.trim_end_matches('/'), r"\$0");
            pattern!(r"\*+").replace_all(&escaped, ".*").into_owned()
        };
        Self::from_expressions(&part(1), &part(2), &format!("{}/?", part(3)))
            .ok_or_else(|| NotAnEndpoint(text.to_owned()))
    }

    pub fn from_expressions(method: &str, host: &str, path: &str) -> Option<Self> {
        let compile = |part: &str| Regex::new(&format!("(?i)^(?:{part})$")).ok();
        let compiled = [compile(method)?, compile(host)?, compile(path)?];
        Some(Self { method: method.to_owned(), host: host.to_owned(), path: path.to_owned(), compiled })
    }

    /// A host that is not known matches any.
    pub fn matches(&self, method: &str, host: Option<&str>, path: &str) -> bool {
        let is_host = |host: &str| {
            [host, host.split(':').next().unwrap_or(host)].iter().any(|it| self.compiled[1].is_match(it))
        };
        self.compiled[0].is_match(method) && host.is_none_or(is_host) && self.compiled[2].is_match(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_parts() {
        let search = Endpoint::parse("POST *.shop.example/api/search").unwrap();
        assert!(search.matches("post", Some("www.shop.example:8443"), "/api/search/"));
        assert!(!search.matches("POST", Some("www.shop.example"), "/api/search/save"));
        assert!(!search.matches("POST", Some("www.shopxexample"), "/api/search"));
        assert!(!search.matches("DELETE", None, "/api/search"));
        assert!(Endpoint::parse("/reports/*").unwrap().matches("PUT", None, "/reports/7/run"));
        assert!(["", "POST  two words", "/a?b=c"].iter().all(|text| Endpoint::parse(text).is_err()));
    }
}

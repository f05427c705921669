//! A pattern for requests, as users write it: `[METHOD] [host]/path`, where `*` stands for anything.

use std::sync::OnceLock;

use regex::Regex;

use crate::pattern;

/// Each part is a regular expression that must match in full and in any case.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub method: String,
    pub host: String,
    pub path: String,
    compiled: OnceLock<[Option<Regex>; 3]>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a request. Write it like `POST /api/search`, `/api/reports/*` or `api.example.com/search`"
)]
pub struct NotAnEndpoint(String);

impl Endpoint {
    pub fn parse(text: &str) -> Result<Self, NotAnEndpoint> {
        let parts = pattern!(
            r"^(?:((?i:get|head|options|post|put|patch|delete)) +)?(?:[a-z]+://)?([\w.*:\[\]-]*)(/[^\s?#]*)?$"
        )
        .captures(text.trim());
        let parts =
            parts.filter(|_| !text.trim().is_empty()).ok_or_else(|| NotAnEndpoint(text.to_owned()))?;
        let part = |index: usize| {
            let written =
                parts.get(index).map(|part| part.as_str()).filter(|part| !part.is_empty()).unwrap_or("*");
            let escaped = pattern!(r"[\\^$.+?()\[\]{}|]").replace_all(written.trim_end_matches('/'), r"\$0");
            pattern!(r"\*+").replace_all(&escaped, ".*").into_owned()
        };
        Ok(Self::from_expressions(&part(1), &part(2), &format!("{}/?", part(3))))
    }

    pub fn from_expressions(method: &str, host: &str, path: &str) -> Self {
        Self {
            method: method.to_owned(),
            host: host.to_owned(),
            path: path.to_owned(),
            compiled: OnceLock::new(),
        }
    }

    /// A host that is not known matches any.
    pub fn matches(&self, method: &str, host: Option<&str>, path: &str) -> bool {
        let compile = |part: &String| Regex::new(&format!("(?i)^(?:{part})$")).ok();
        let compiled = self.compiled.get_or_init(|| [&self.method, &self.host, &self.path].map(compile));
        let is = |part: usize, text: &str| compiled[part].as_ref().is_some_and(|part| part.is_match(text));
        is(0, method)
            && host.is_none_or(|host| is(1, host) || is(1, host.split(':').next().unwrap_or(host)))
            && is(2, path)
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

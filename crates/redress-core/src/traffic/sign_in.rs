//! The usual ways to sign oneself in and out. A path must match whole: `/admin/users/42/logout` ends another's session.

use std::sync::LazyLock;

use crate::endpoint::Endpoint;
use crate::pattern;

const LANGUAGE: &str = "(/[a-z]{2}([-_][a-z]{2})?)?";
const API: &str = "(/(api|rest))?(/v[0-9.]+)?";
const AREA: &str = "(/(auth|accounts?|users?|admin|identity|session|sso))?";
const EXTENSION: &str = r"(\.(php|aspx?|json|do|html))?";
const TOKEN_AREA: &str = "(/(common|organizations|[0-9a-f-]{36}))?/(oauth2?|auth|connect)(/v[0-9.]+)?";
const KEYCLOAK: &str = "(/auth)?/realms/[^/]+/protocol/openid-connect";

pub static PATHS: LazyLock<[Endpoint; 3]> = LazyLock::new(|| {
    let page = |name: &str| format!("{LANGUAGE}{API}{AREA}/({name}){EXTENSION}/?");
    [
        ("POST", page("log[-_]?(in|on)|sign[-_]?(in|on)|authenticate")),
        ("POST|DELETE", page("log[-_]?(out|off)|sign[-_]?out")),
        ("POST", format!("({API}{TOKEN_AREA}|{KEYCLOAK})/(token|refresh|callback/credentials)/?")),
    ]
    .map(|(method, path)| Endpoint::from_expressions(method, ".*", &path))
});

pub fn is_mutation(field: &str) -> bool {
    pattern!("(?i)^(log_?(in|out)|sign_?(in|out)|authenticate|refresh_?token)$").is_match(field)
}

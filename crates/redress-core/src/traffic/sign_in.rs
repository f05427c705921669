//! The usual ways to sign oneself in and out. A path must match whole: `/admin/users/42/logout` ends another's session.

use std::sync::LazyLock;

use super::Request;
use crate::endpoint::Endpoint;
use crate::pattern;

const LANGUAGE: &str = "(/[a-z]{2}([-_][a-z]{2})?)?";
const API: &str = "(/(api|rest))?(/v[0-9.]+)?";
const AREA: &str = "(/(auth|accounts?|users?|admin|identity|session|sso))?";
const EXTENSION: &str = r"(\.(php|aspx?|json|do|html))?";
const TOKEN_AREA: &str = "(/(common|organizations|[0-9a-f-]{36}))?/(oauth2?|auth|connect)(/v[0-9.]+)?";
const KEYCLOAK: &str = "(/auth)?/realms/[^/]+/protocol/openid-connect";

static PATHS: LazyLock<[Endpoint; 3]> = LazyLock::new(|| {
    let page = |name: &str| format!("{LANGUAGE}{API}{AREA}/({name}){EXTENSION}/?");
    [
        ("POST", page("log[-_]?(in|on)|sign[-_]?(in|on)|authenticate")),
        ("POST|DELETE", page("log[-_]?(out|off)|sign[-_]?out")),
        ("POST", format!("({API}{TOKEN_AREA}|{KEYCLOAK})/(token|refresh|callback/credentials)/?")),
    ]
    .map(|(method, path)| Endpoint::from_expressions(method, ".*", &path))
});

pub fn is_request(request: &Request, method: &str) -> bool {
    request.is_surely_any(&*PATHS, method) && is_ones_own(request.path(), request.field_names().iter())
}

pub fn is_mutation<'a>(field: &str, arguments: impl Iterator<Item = &'a String>) -> bool {
    is_ones_own(field, arguments)
        && pattern!("(?i)^(log_?(in|out)|sign_?(in|out)|authenticate|refresh_?token)$").is_match(field)
}

/// A sign-out that is told more than where to go next, and how to trust its caller, may be told whose sessions to end.
fn is_ones_own<'a>(name: &str, mut parameters: impl Iterator<Item = &'a String>) -> bool {
    let names_nobody =
        pattern!(r"(?i)[cx]srf|token|redirect|return|callback|^(next|json|state|client_?id|_method)$");
    !pattern!("(?i)(log|sign)[-_]?(out|off)").is_match(name) || parameters.all(|it| names_nobody.is_match(it))
}

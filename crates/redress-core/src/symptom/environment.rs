//! Recognises errors that say the machine lacks something.

use regex::Regex;

use super::is_assertion;
use crate::code::tokens::resembles;
use crate::evidence::Evidence;
use crate::outcome::Failure;
use crate::pattern;
use crate::target::{self, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Service,
    Port,
    Variable,
    Credential,
    Program,
    Package,
    /// Disk, memory, file handles or permissions.
    Machine,
}

impl Resource {
    /// The error itself proves that these are absent; a service may be down because the application broke it.
    fn is_installed_or_set(self) -> bool {
        matches!(self, Self::Variable | Self::Program | Self::Package)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingResource {
    pub resource: Resource,
    pub name: Option<String>,
    /// It is read from the code around the error, which does not say so itself.
    pub is_inferred: bool,
}

impl MissingResource {
    pub fn is_certain(&self) -> bool {
        self.resource.is_installed_or_set() && !self.is_inferred
    }

    /// What is wrong, and what to do about it.
    pub fn describe(&self) -> (String, &'static str) {
        let named = |noun: &str| match &self.name {
            Some(name) => format!("the {noun} `{name}`"),
            None => format!("a {noun} that it needs"),
        };
        match self.resource {
            Resource::Service => {
                (format!("{} does not answer", named("service")), "Start it or make it reachable")
            }
            Resource::Port => (format!("{} is taken", named("port")), "Free it"),
            Resource::Variable => (format!("{} is not set", named("variable")), "Set it"),
            Resource::Credential => {
                ("a credential is missing or was refused".to_owned(), "Supply a valid one")
            }
            Resource::Program => (format!("{} is not installed", named("program")), "Install it"),
            Resource::Package => (format!("{} is not installed", named("package")), "Install it"),
            Resource::Machine => ("the machine refused disk, memory or access".to_owned(), "Fix the machine"),
        }
    }
}

fn first_group(regex: &Regex, text: &str) -> Option<Option<String>> {
    let captures = regex.captures(text)?;
    Some(captures.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned()))
}

pub(super) fn lack(failure: &Failure, evidence: &Evidence) -> Option<MissingResource> {
    let source_line = failure.frames.first().and_then(|frame| evidence.line(frame)).unwrap_or_default();
    let lack = |resource: Resource| {
        move |name: Option<String>| MissingResource { resource, name, is_inferred: false }
    };
    if let Some(name) = variable(failure, source_line) {
        return Some(lack(Resource::Variable)(name));
    }
    // An assertion may quote any error as the value that it expected.
    if is_assertion(failure) {
        return None;
    }
    let text = format!("{}: {}", failure.kind, failure.message);
    let unreachable = pattern!(concat!(
        r"(?i)connection ?refused|ECONNREFUSED|ERR_CONNECTION_REFUSED|ENOTFOUND\b|EAI_AGAIN|E(?:HOST",
        r"|NET)UNREACH|ETIMEDOUT|ERR_NAME_NOT_RESOLVED|ERR_INTERNET_DISCONNECTED",
        r"|name or service not known|failure in name resolution|nodename nor servname",
        r"|failed to lookup address|network is unreachable|no route to host",
        r"|could not connect to server|ConnectTimeout|CERTIFICATE_VERIFY_FAILED",
        r"|cannot connect to the docker daemon"
    ));
    if unreachable.is_match(&text) && !pattern!(r"(?i)(File|Module|Package)NotFound").is_match(&failure.kind)
    {
        let address = pattern!(r"((?:localhost|\d+(?:\.\d+){3}|[a-z][a-z0-9.-]+\.[a-z]{3,}):\d{2,5})\b");
        return Some(lack(Resource::Service)(first_group(address, &text).flatten()));
    }
    let port =
        pattern!(r"(?i)EADDRINUSE(?:.*:(\d+))?|address already in use|AddrInUse|:(\d+)\S* is already used");
    let credential = pattern!(concat!(
        r"(?i)NoCredentialsError|unable to locate credentials|could not load credentials",
        r"|password authentication failed|ExpiredToken|InvalidAccessKeyId"
    ));
    let machine = pattern!(concat!(
        r"(?i)no space left on device|ENOSPC|disk quota exceeded|^MemoryError|cannot allocate memory",
        r"|ENOMEM\b|heap out of memory|too many open files|EMFILE|read-only file system|EACCES",
        r"|\[Errno 13\]"
    ));
    first_group(port, &text)
        .map(lack(Resource::Port))
        .or_else(|| first_group(credential, &text).map(lack(Resource::Credential)))
        .or_else(|| first_group(machine, &text).map(lack(Resource::Machine)))
        .or_else(|| program(failure, &text, evidence).map(lack(Resource::Program)))
        .or_else(|| package(&text, evidence).map(Some).map(lack(Resource::Package)))
        .or_else(|| failing_dependency(&text, evidence).map(Some).map(lack(Resource::Service)))
}

fn variable(failure: &Failure, source_line: &str) -> Option<Option<String>> {
    let read =
        pattern!(r#"(?:environ(?:\[|\.get\()|getenv\(|env::var(?:_os)?\(|process\.env[.\[])['"]?(\w+)"#);
    if failure.kind == "KeyError" && (source_line.contains("environ") || failure.detail.contains("environ({"))
    {
        return first_group(pattern!(r"^'(\w+)'$"), failure.message.trim());
    }
    if failure.kind == "KeyError" && source_line.contains("ENV.fetch") {
        return first_group(pattern!(r#"key not found: "(\w+)""#), &failure.message);
    }
    if pattern!(r"\bNotPresent\b|environment variable not found").is_match(&failure.message) {
        return Some(first_group(read, source_line).flatten());
    }
    if is_assertion(failure) {
        let is_unset = pattern!(r"\bundefined\b|\bNone\b").is_match(&failure.message);
        let only_asks_for_it =
            pattern!(r"toBeDefined|toBeTruthy|is not None|assert os\.\S+$|assert(\.ok)?\(process")
                .is_match(source_line);
        return first_group(read, source_line).filter(|_| is_unset && only_asks_for_it);
    }
    let says_so = pattern!(concat!(
        r#"\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)['"`]? (?:(?i:env(?:ironment)? var(?:iable)?) )?(?:is "#,
        r#"|was )?(?:not set|unset|required|missing|must be set)"#,
        r#"|(?i:missing (?:required )?env(?:ironment)? var(?:iable)?):? ['"`]?(\w+)"#,
        r#"|(?i:env(?:ironment)? var(?:iable)?) ['"`]?(\w+)['"`]? (?:is )?(?:not|missing|required|must)"#
    ));
    first_group(says_so, &failure.headline())
}

fn program(failure: &Failure, text: &str, evidence: &Evidence) -> Option<Option<String>> {
    let not_found = pattern!(concat!(
        r"exec: .([\w.-]+).: executable file not found|Cannot run program .([\w.-]+).: error=2",
        r"|spawn(?:Sync)? (\S+) ENOENT|([\w.-]+): (?:command )?not found",
        r"|[Ee]xecutable doesn't exist at (\S+)|distribution '(\w+)' is not found"
    ));
    if failure.kind == "FileNotFoundError" && failure.detail.contains("_execute_child") {
        return first_group(pattern!(r"directory: '([^'/]+)'"), text);
    }
    if text.contains("kind: NotFound") {
        let frame = failure.frames.first()?;
        let statement: Vec<&str> = evidence
            .source(&frame.path)?
            .lines()
            .take(frame.line)
            .skip(frame.line.saturating_sub(6))
            .collect();
        return first_group(pattern!(r#"Command::new\("([^"/]+)"\)"#), &statement.join("\n"));
    }
    first_group(not_found, text)
        .filter(|name| !name.as_ref().is_some_and(|name| name.ends_with("Error") || name == "panic"))
}

/// A module that is not the project's own, nor a misspelling of one.
fn package(text: &str, evidence: &Evidence) -> Option<String> {
    let missing = pattern!(concat!(
        r#"No module named '(\w+)'|cannot load such file -- (\w[\w-]*)|(?:Cannot find (?:module"#,
        r#"|package)|Failed to resolve import) ['"]((?:@[\w.-]+/)?\w[\w.-]*)['"/]"#
    ));
    let name = first_group(missing, text)??;
    let is_ours = evidence.context.modules.iter().any(|module| *module == name || resembles(&name, module));
    (!is_ours).then_some(name)
}

/// A 5xx is the environment's only if it names a host that is not the application.
fn failing_dependency(text: &str, evidence: &Evidence) -> Option<String> {
    let status = pattern!(concat!(
        r"(?i)\b5\d\d:? (Server Error|Internal Server|Bad Gateway|Service Unavailable|Gateway Time)",
        r"|(status( code)?|HTTP( Error)?):? 5\d\d\b"
    ))
    .find(text)?;
    let url = pattern!(r#"https?://[^\s'"]+"#).find(text)?.as_str();
    // A hidden host may be the application's.
    let host = target::authority(url).filter(|host| !crate::redact::has_placeholder(host))?;
    let own_hosts = &evidence.suite.own_hosts;
    // With no base URL to compare, a local 500 may well be the application, started by the test.
    let may_be_ours =
        target::classify(url) == Target::Local && own_hosts.is_empty() && status.as_str().contains("500");
    (!may_be_ours && !own_hosts.iter().any(|own| own == host)).then(|| host.to_owned())
}

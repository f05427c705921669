//! What a failure's message suggests. A symptom chooses experiments; it never overrules one.

mod environment;
mod wrapped;

pub use environment::{MissingResource, Resource};

use crate::evidence::Evidence;
use crate::outcome::Failure;
use crate::pattern;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symptom {
    Environment(MissingResource),
    /// The code does not parse or compile.
    Syntax,
    /// A name, attribute, module or fixture that does not exist.
    MissingName {
        name: String,
        /// Nothing that the application returns could have supplied it: a bare variable or a fixture.
        is_local: bool,
    },
    MissingAwait,
    /// A type, key, index or null error: nobody raises these on purpose.
    Crash,
    /// A failed assertion, or any other error.
    Mismatch,
}

impl Symptom {
    pub fn missing_name(&self) -> Option<&str> {
        match self {
            Self::MissingName { name, .. } => Some(name),
            _ => None,
        }
    }

    /// Chance plays no part in these, so one rerun is enough.
    pub fn is_deterministic(&self) -> bool {
        match self {
            Self::Syntax | Self::MissingName { .. } => true,
            Self::Environment(lack) => lack.is_certain(),
            _ => false,
        }
    }
}

pub fn is_assertion(failure: &Failure) -> bool {
    let assertion = pattern!(
        r"^(\w*Assertion(Failed)?Error|ComparisonFailure|ExpectationNotMetError|Failed|assertion|(Error: )?expect\b)"
    );
    assertion.is_match(&failure.headline()) || failure.message.starts_with("assertion")
}

/// Go's detector and ThreadSanitizer say so.
pub fn reports_a_race(output: &str) -> bool {
    pattern!(r"(?m)^\s*WARNING: (DATA RACE|ThreadSanitizer: data race)").is_match(output)
}

pub fn is_browser_step(failure: &Failure) -> bool {
    pattern!(r"\b(locator|page|frame)\.\w+: |expect\((locator|page)\)|waiting for (getBy|locator)")
        .is_match(&failure.message)
}

pub fn diagnose(failure: &Failure, evidence: &Evidence) -> Symptom {
    if let Some(lack) = environment::lack(failure, evidence).or_else(|| wrapped::lack(failure, evidence)) {
        return Symptom::Environment(lack);
    }
    let headline = failure.headline();
    let unawaited = pattern!(
        r"<coroutine object|'coroutine' object|was never awaited|Promise ?\{|\[object Promise\]|Error: (\S+: )?Test ended"
    );
    if unawaited.is_match(&failure.message) {
        return Symptom::MissingAwait;
    }
    if is_assertion(failure) {
        return Symptom::Mismatch;
    }
    if let Some(symptom) = missing_name(&headline, &failure.message) {
        return symptom;
    }
    let about_data = pattern!(r"JSON|Invalid regular expression");
    let is_data = about_data.is_match(&headline);
    let does_not_parse = pattern!(concat!(
        r"^(SyntaxError|IndentationError|TabError|CompileError|RollupError|RolldownError)",
        r"|Transform failed|Failed to parse source|Parse (error|failure)",
        r"|encountered an unexpected token"
    ));
    if !is_data && does_not_parse.is_match(&headline) {
        return Symptom::Syntax;
    }
    let crash = pattern!(concat!(
        r"^(TypeError|AttributeError|KeyError|IndexError|UnboundLocalError|ZeroDivisionError",
        r"|RecursionError|ReferenceError|RangeError|Null(Pointer|Reference)Exception",
        r"|\w*OutOfBoundsException|ArithmeticException|ClassCastException|NoMethodError)",
        r"|nil pointer dereference|index out of bounds|out of (range|bounds)|on a `None` value",
        r"|with overflow|divide by zero|not a char boundary|overflowed its stack"
    ));
    if crash.is_match(&headline) { Symptom::Crash } else { Symptom::Mismatch }
}

fn missing_name(headline: &str, message: &str) -> Option<Symptom> {
    let local = pattern!(
        r"^NameError: name '(\w+)' is not defined|^ReferenceError: ([\w$]+) is not defined|fixture '(\w+)' not found"
    );
    let reached = pattern!(concat!(
        r#"has no attribute '(\w+)'|does not have the attribute '(\w+)'|cannot import name '(\w+)'"#,
        r#"|No module named '(?:[\w.]*\.)?(\w+)'|unexpected keyword argument '(\w+)'"#,
        r#"|([\w$]+)\)? is not a (?:function|constructor)|does not provide an export named '([\w$]+)'"#,
        r#"|Invalid Chai property: (\w+)|(?:Cannot find module|Failed to resolve import"#,
        r#"|Failed to load url) ['"]?[^\s'"]*/([\w-]+)|cannot find [\w ,]+ `(\w+)`|no (?:method|field"#,
        r#"|variant|function)[\w ]* `(\w+)`|undefined: (?:\w+\.)?(\w+)|\.(\w+) undefined \("#,
        r#"|cannot find symbol: \w+ (\w+)|undefined method [`'](\w+)"#,
        r#"|cannot load such file -- (?:\S*/)?(\w+)|uninitialized constant (?:\w+::)*(\w+)"#,
        r#"|unresolved import `(?:[\w:]*::)?(\w+)`"#
    ));
    // An attribute of nothing is the fault of whatever returned nothing.
    if headline.contains("'NoneType' object") || headline.contains("for nil") {
        return None;
    }
    let name = |regex: &regex::Regex, text: &str| {
        Some(regex.captures(text)?.iter().skip(1).flatten().next()?.as_str().to_owned())
    };
    let local = name(local, headline).map(|name| Symptom::MissingName { name, is_local: true });
    let reached = || name(reached, headline).or_else(|| name(reached, message.lines().nth(2)?));
    local.or_else(|| reached().map(|name| Symptom::MissingName { name, is_local: false }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn symptom(kind: &str, message: &str) -> Symptom {
        let mut evidence = Evidence::default();
        evidence.context.modules = vec!["shop".into()];
        evidence.suite.own_hosts = vec!["localhost:3000".into()];
        diagnose(&Failure { kind: kind.into(), message: message.into(), ..Failure::default() }, &evidence)
    }

    fn resource(kind: &str, message: &str) -> Option<Resource> {
        match symptom(kind, message) {
            Symptom::Environment(lack) => Some(lack.resource),
            _ => None,
        }
    }

    #[test]
    fn what_the_environment_lacks() {
        assert_eq!(resource("Error", "connect ECONNREFUSED 127.0.0.1:5432"), Some(Resource::Service));
        assert_eq!(resource("ModuleNotFoundError", "No module named 'yaml'"), Some(Resource::Package));
        assert_eq!(resource("Error", "spawnSync convert ENOENT"), Some(Resource::Program));
        assert_eq!(resource("LoadError", "cannot load such file -- simplecov"), Some(Resource::Package));
        assert_eq!(resource("Error", "SHOP_URL is not set"), Some(Resource::Variable));
        assert_eq!(resource("OSError", "[Errno 28] No space left on device"), Some(Resource::Machine));
        assert_eq!(
            resource("HTTPError", "503 Server Error for url: https://pay.example/x"),
            Some(Resource::Service)
        );
    }

    #[test]
    fn look_alikes_are_not_the_environment() {
        assert_eq!(resource("ModuleNotFoundError", "No module named 'shop.kart'"), None);
        assert_eq!(resource("ModuleNotFoundError", "No module named 'shpo'"), None);
        assert_eq!(resource("AssertionError", "assert 'ok' == 'Connection refused'"), None);
        assert_eq!(resource("Error", "500 Internal Server Error from http://localhost:3000/cart"), None);
        assert_eq!(resource("Error", "503 Server Error for url: https://[redacted-secret-1]/cart"), None);
        assert_eq!(resource("KeyError", "'TOTAL'"), None);
    }

    #[test]
    fn missing_names() {
        assert_eq!(symptom("TypeError", "(0 , _cart.totl) is not a function").missing_name(), Some("totl"));
        assert_eq!(
            symptom("CompileError", "no method named `totl` found for struct `Cart`").missing_name(),
            Some("totl")
        );
        assert_eq!(symptom("AttributeError", "'NoneType' object has no attribute 'total'"), Symptom::Crash);
    }
}

//! Frees a GitHub job of what a pull request from a fork does not get: secrets and variables.

use redress_core::pattern;
use redress_core::regex::{Captures, Regex};
use yaml_rust2::Yaml;

use super::yaml::{map, rewritten, strings};
use crate::recipes::workflow::{entries, text};

fn reference() -> &'static Regex {
    pattern!(r#"(?:^|[^\w.-])((?:secrets|vars)(?:\.\w+|\[[^\]]*\]|\)))"#)
}

fn expression() -> &'static Regex {
    pattern!(r"(?s)\$\{\{.*?\}\}")
}

/// The first that a part of a job refers to.
pub fn needed(node: &Yaml) -> Option<String> {
    let expressions =
        strings(node).into_iter().flat_map(|it| expression().find_iter(it)).map(|it| it.as_str());
    expressions.chain(node["if"].as_str()).find_map(|it| Some(reference().captures(it)?[1].to_owned()))
}

/// A workflow in which each reference has its value, where one will do: the job's own token, the fallback after `||`,
/// the default of an input, and any word for the password of a service that lives as long as the job.
pub fn settled(workflow: &Yaml, job: &Yaml) -> Yaml {
    let of_services = entries(&job["services"]).flat_map(|(_, it)| entries(&it["env"]));
    let passwords: Vec<String> = of_services
        .filter(|(name, _)| name.contains("PASS"))
        .filter_map(|(_, value)| needed(value))
        .collect();
    let value = |found: &Captures<'_>| {
        let (before, name, after) = (&found[1], &found[2], &found[3]);
        let default = |input: &str| {
            let of_event =
                |event: &str| Some(&workflow["on"][event]["inputs"][input]).filter(|it| !it.is_badvalue());
            let declared = of_event("workflow_call").or(of_event("workflow_dispatch"))?;
            match &declared["default"] {
                Yaml::String(text) => Some(format!("'{}'", text.replace('\'', "''"))),
                Yaml::BadValue => (declared["required"].as_bool() != Some(true)).then(|| "''".to_owned()),
                other => text(other),
            }
        };
        let value = match name.strip_prefix("inputs.") {
            Some(input) => default(input),
            None if name == "secrets.GITHUB_TOKEN" => Some("github.token".to_owned()),
            None if passwords.iter().any(|it| it == name) => Some("'redress'".to_owned()),
            None => (!after.is_empty()).then(|| "''".to_owned()),
        };
        format!("{before}{}{after}", value.as_deref().unwrap_or(name))
    };
    let named = pattern!(r"(^|[^\w.-])((?:secrets|vars|inputs)\.[\w-]+)((?:\s*\|\|)?)");
    let settle = |code: &str| named.replace_all(code, value).into_owned();
    // A plain word needs no expression.
    let constant = pattern!(r"^\$\{\{\s*(?:''\s*\|\|\s*)?'([\w./:-]*)'\s*\}\}$");
    let whole = |found: &Captures<'_>| constant.replace(&settle(&found[0]), "$1").into_owned();
    let in_text = |it: &str| expression().replace_all(it, whole).into_owned();
    with_conditions(&rewritten(workflow, &in_text), &settle)
}

/// An `if` is an expression without braces.
fn with_conditions(node: &Yaml, settle: &dyn Fn(&str) -> String) -> Yaml {
    let entry = |(key, value): (&Yaml, &Yaml)| match (key.as_str(), value.as_str()) {
        (Some("if"), Some(code)) => (key.clone(), Yaml::String(settle(code))),
        _ => (key.clone(), with_conditions(value, settle)),
    };
    match node {
        Yaml::Array(list) => Yaml::Array(list.iter().map(|it| with_conditions(it, settle)).collect()),
        Yaml::Hash(all) => Yaml::Hash(all.iter().map(entry).collect()),
        other => other.clone(),
    }
}

/// Without the entries that need one, at any depth. Each gets a note.
pub fn removed(node: &Yaml, notes: &mut Vec<String>) -> Yaml {
    if node.as_hash().is_none() {
        return node.clone();
    }
    map(entries(node).filter_map(|(key, value)| match needed(value) {
        None => Some((key, value.clone())),
        Some(_) if value.as_hash().is_some() && key != "credentials" && needed(&value["image"]).is_none() => {
            Some((key, removed(value, notes)))
        }
        Some(secret) => {
            notes.push(format!("Left out `{key}`, which needs {secret}."));
            None
        }
    }))
}

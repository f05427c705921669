//! A GitLab job with all that it inherits: by `include`, `extends`, `default`, merge keys and `!reference`.

use std::cell::Cell;
use std::path::Path;

use redress_core::pattern;
use yaml_rust2::Yaml;
use yaml_rust2::yaml::Hash;

use super::workflow::{entries, items, parse};
use crate::files::within;
use crate::text_of;

const REFERENCE: &str = "!reference";
/// GitLab's own limit.
const MAX_INCLUDES: usize = 150;
/// These two end a circle, and a small file that stands for a huge one.
const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 500_000;

pub struct Pipeline {
    /// With the repository's own files that it includes.
    pub document: Yaml,
    nodes: Cell<usize>,
}

impl Pipeline {
    pub fn read(root: &Path) -> Self {
        Self { document: with_includes(root, ".gitlab-ci.yml", &mut Vec::new()), nodes: Cell::new(0) }
    }

    /// `None` if some of it is not in the files that can be read.
    pub fn job(&self, name: &str) -> Option<Yaml> {
        let mut job = self.resolved(name)?;
        let wanted = job["inherit"]["default"].clone();
        let is_wanted = |key: &str| match &wanted {
            Yaml::Array(keys) => keys.iter().any(|it| it.as_str() == Some(key)),
            other => other.as_bool() != Some(false),
        };
        let defaults =
            if self.document["default"].is_badvalue() { Yaml::Null } else { self.resolved("default")? };
        for (key, value) in entries(&defaults).filter(|(key, _)| is_wanted(key)) {
            job.as_mut_hash()?.entry(Yaml::String(key.to_owned())).or_insert_with(|| value.clone());
        }
        Some(job)
    }

    pub fn resolved(&self, name: &str) -> Option<Yaml> {
        self.extended(name, 0)
    }

    fn extended(&self, name: &str, depth: usize) -> Option<Yaml> {
        let own = self.expanded(&self.document[name], depth)?;
        let mut whole = Yaml::Null;
        for parent in items(&own["extends"]) {
            whole = merged(whole, self.extended(parent.as_str()?, depth + 1)?);
        }
        Some(merged(whole, own))
    }

    fn expanded(&self, node: &Yaml, depth: usize) -> Option<Yaml> {
        self.nodes.update(|nodes| nodes + 1);
        let inner = |node| self.expanded(node, depth + 1);
        match node {
            _ if depth > MAX_DEPTH || self.nodes.get() > MAX_NODES => None,
            Yaml::BadValue => None,
            Yaml::Hash(_) if !node[REFERENCE].is_badvalue() => {
                let (name, keys) = items(&node[REFERENCE]).split_first()?;
                let start = self.extended(name.as_str()?, depth + 1)?;
                let found = keys.iter().try_fold(&start, |node, key| node.as_hash()?.get(key));
                found.cloned()
            }
            Yaml::Hash(map) => {
                let each = map.iter().map(|(key, value)| Some((key.clone(), inner(value)?)));
                Some(Yaml::Hash(each.collect::<Option<_>>()?))
            }
            // GitLab flattens the lists that anchors and references put into lists.
            Yaml::Array(list) => {
                let each: Vec<Yaml> = list.iter().map(inner).collect::<Option<_>>()?;
                Some(Yaml::Array(each.iter().flat_map(items).cloned().collect()))
            }
            other => Some(other.clone()),
        }
    }
}

fn with_includes(root: &Path, file: &str, seen: &mut Vec<String>) -> Yaml {
    if seen.len() > MAX_INCLUDES || seen.iter().any(|it| it == file) {
        return Yaml::Hash(Hash::new());
    }
    seen.push(file.to_owned());
    // The parser drops tags, so each becomes a key. One that is left is not understood.
    let reference = pattern!(r"!reference\s*(\[[^\]]*\])");
    let text = text_of(root.join(file));
    let text = reference.replace_all(&text, "{'!reference': $1}").replace(" !reference", " !!null");
    let reference_left_over = pattern!(r"!!null\s*\n");
    let is_understood = !reference_left_over.is_match(&text);
    let own = parse(&text).ok().filter(|it| is_understood && it.is_hash());
    let own = own.map_or(Yaml::Hash(Hash::new()), |it| with_merge_keys(&it));
    let local = items(&own["include"]).iter().filter_map(|it| it.as_str().or(it["local"].as_str()));
    let start = glob::Pattern::escape(&root.to_string_lossy());
    let files = local.flat_map(|name| glob::glob(&format!("{start}/{name}").replace("**.", "**/*.")));
    let files: Vec<String> = files.flatten().flatten().filter_map(|path| within(root, &path)).collect();
    let included = files.iter().fold(Yaml::Null, |all, file| merged(all, with_includes(root, file, seen)));
    merged(included, own)
}

/// In GitLab the later of two keys wins, even if a merge key brings it.
fn with_merge_keys(node: &Yaml) -> Yaml {
    match node {
        Yaml::Array(list) => Yaml::Array(list.iter().map(with_merge_keys).collect()),
        Yaml::Hash(map) => {
            let mut all = Hash::new();
            for (key, value) in map.iter().map(|(key, value)| (key, with_merge_keys(value))) {
                match key.as_str() {
                    Some("<<") => {
                        all.extend(items(&value).iter().rev().filter_map(Yaml::as_hash).flat_map(Hash::clone))
                    }
                    _ => _ = all.insert(key.clone(), value),
                }
            }
            Yaml::Hash(all)
        }
        other => other.clone(),
    }
}

/// Maps are merged at every depth, and anything else is replaced.
fn merged(earlier: Yaml, later: Yaml) -> Yaml {
    match (earlier, later) {
        (Yaml::Hash(mut all), Yaml::Hash(later)) => {
            for (key, value) in later {
                let before = all.remove(&key).unwrap_or(Yaml::Null);
                all.insert(key, merged(before, value));
            }
            Yaml::Hash(all)
        }
        (_, later) => later,
    }
}

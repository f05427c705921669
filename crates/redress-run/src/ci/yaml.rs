//! Builds and writes YAML, so that whatever is copied stays the text that it was.

use yaml_rust2::yaml::Hash;
use yaml_rust2::{Yaml, YamlEmitter, YamlLoader};

use crate::recipes::workflow::entries;

pub fn string(text: impl Into<String>) -> Yaml {
    Yaml::String(text.into())
}

/// Without the entries that have no value. Of two with one key, the later counts.
pub fn map<'k>(pairs: impl IntoIterator<Item = (&'k str, Yaml)>) -> Yaml {
    let mut all = Hash::new();
    for (key, value) in pairs {
        if value.is_badvalue() || value.as_hash().is_some_and(Hash::is_empty) {
            all.remove(&string(key));
        } else {
            all.replace(string(key), value);
        }
    }
    Yaml::Hash(all)
}

pub fn pairs(map: &Yaml) -> impl Iterator<Item = (&str, Yaml)> {
    entries(map).map(|(key, value)| (key, value.clone()))
}

/// A map with these entries replaced. `BadValue` removes one.
pub fn with<'k>(original: &'k Yaml, changes: impl IntoIterator<Item = (&'k str, Yaml)>) -> Yaml {
    map(pairs(original).chain(changes))
}

pub fn only(original: &Yaml, keys: &[&str]) -> Yaml {
    map(keys.iter().map(|key| (*key, original[*key].clone())))
}

/// Every string in it, keys aside.
pub fn strings(node: &Yaml) -> Vec<&str> {
    match node {
        Yaml::String(text) => vec![text],
        Yaml::Array(list) => list.iter().flat_map(strings).collect(),
        Yaml::Hash(map) => map.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

pub fn rewritten(node: &Yaml, rewrite: &dyn Fn(&str) -> String) -> Yaml {
    match node {
        Yaml::String(text) => string(rewrite(text)),
        Yaml::Array(list) => Yaml::Array(list.iter().map(|it| rewritten(it, rewrite)).collect()),
        Yaml::Hash(map) => {
            Yaml::Hash(map.iter().map(|(key, it)| (key.clone(), rewritten(it, rewrite))).collect())
        }
        other => other.clone(),
    }
}

/// Nothing for an empty list or map.
pub fn written(node: &Yaml) -> String {
    let emit = |has_blocks: bool| {
        let mut text = String::new();
        let mut emitter = YamlEmitter::new(&mut text);
        emitter.multiline_strings(has_blocks);
        emitter.dump(node).ok();
        text.trim_start_matches("---\n").to_owned() + "\n"
    };
    let blocks = emit(true);
    // The emitter's blocks lose leading blanks and trailing lines.
    let is_faithful = YamlLoader::load_from_str(&blocks).is_ok_and(|it| it.first() == Some(node));
    match blocks.as_str() {
        "[]\n" | "{}\n" => String::new(),
        _ if is_faithful => blocks,
        _ => emit(false),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn text_reads_back_as_it_was(text in "[a-c0-1 :#'\"$\\{\\}\\\\\n|&*-]{0,12}") {
            let node = Yaml::Array(vec![map([("run", string(text)), ("shell", string("sh"))])]);
            prop_assert_eq!(YamlLoader::load_from_str(&written(&node)).unwrap(), [node]);
        }
    }
}

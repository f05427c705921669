//! Puts probes into a source file. A probe makes an empty file the first time that it runs, and moves no line.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use redress_core::experiment::Probed;
use redress_core::paths::{self, Language};
use redress_core::pattern;
use serde_json::json;

use crate::syntax::sites::{Opening, Site, sites};
use crate::syntax::source::MAX_SOURCE_BYTES;
use crate::syntax::with_deep_stack;

/// The probes' files have names that begin with `marks`. `None` if none of the lines can have a probe.
pub fn probe(path: &str, text: &str, lines: &BTreeSet<usize>, marks: &str) -> Option<Probed> {
    let is_readable = text.len() as u64 <= MAX_SOURCE_BYTES;
    let sites = with_deep_stack(|| sites(path, text).filter(|_| is_readable)).ok()??;
    let (language, mut probed) = (paths::language(path), Probed::default());
    // At one byte, what closes comes before what opens, and the inner before the outer.
    let mut insertions: Vec<(usize, bool, Reverse<usize>, String)> = Vec::new();
    for (number, (site, lines)) in owners(text, &sites, lines).into_iter().enumerate() {
        let mark = format!("{marks}{number}");
        let call = match language {
            Language::JavaScript => javascript_call(&mark),
            Language::Rust => rust_call(&mark),
            _ => format!("{}[{number}].Do(func() {{ redressOS.Create({}) }})", go_flags(path), json!(mark)),
        };
        let (code, opening, closing) = match &sites[site].opening {
            Opening::Before(at) => (*at..*at, format!("{call};"), ""),
            Opening::Block(code) => (code.clone(), format!("{{{call};"), "}"),
            Opening::Sequence(code) => (code.clone(), format!("({call},"), ")"),
        };
        insertions.push((code.start, true, Reverse(0), opening));
        insertions.push((code.end, false, Reverse(code.start), closing.to_owned()));
        probed.marks.push((mark, lines));
    }
    if path.ends_with(".go") {
        let package = pattern!(r"(?m)^package\s+\w+").find(text)?.end();
        let imports = r#"; import (redressOS "os"; redressSync "sync")"#.to_owned();
        let flags = format!("\nvar {} [{}]redressSync.Once\n", go_flags(path), probed.marks.len());
        insertions.extend([(package, true, Reverse(0), imports), (text.len(), true, Reverse(0), flags)]);
    }
    insertions.sort();
    let mut copied = 0;
    for (at, .., inserted) in insertions {
        probed.text.extend([&text[std::mem::replace(&mut copied, at)..at], &inserted]);
    }
    probed.text.push_str(&text[copied..]);
    (!probed.marks.is_empty()).then_some(probed)
}

/// The lines that each site speaks for. A line is the outermost site's that starts on it, else the innermost's around it.
fn owners(text: &str, sites: &[Site], lines: &BTreeSet<usize>) -> BTreeMap<usize, Vec<usize>> {
    let ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_at = |byte: usize| ends.partition_point(|end| *end < byte) + 1;
    let mut best = BTreeMap::new();
    for (position, Site { covers, .. }) in sites.iter().enumerate() {
        let first = line_at(covers.start);
        for line in lines.range(first..=line_at(covers.end.saturating_sub(1)).max(first)) {
            let rank = if *line == first { (false, covers.start) } else { (true, covers.len()) };
            let owner = best.entry(*line).or_insert((rank, position));
            *owner = (rank, position).min(*owner);
        }
    }
    let mut owned: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    best.into_iter().for_each(|(line, (_, site))| owned.entry(site).or_default().push(line));
    owned
}

/// It passes a type check, and does nothing where `probe.cjs` was not loaded.
fn javascript_call(mark: &str) -> String {
    format!("void (Object(Object(globalThis).process).redressMark||Object)({})", json!(mark))
}

/// It builds in a crate that is `no_std`, or that denies warnings.
fn rust_call(mark: &str) -> String {
    format!(
        "{{ #[allow(unused_extern_crates)] extern crate std as redress_std; \
         static ONCE: redress_std::sync::Once = redress_std::sync::Once::new(); \
         ONCE.call_once(|| {{ let _mark = redress_std::fs::File::create({mark:?}); }}) }}"
    )
}

/// The files of a package share their names.
fn go_flags(path: &str) -> String {
    format!("redress_{}", pattern!(r"[^a-zA-Z0-9]").replace_all(paths::file_name(path), "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line that has a probe, grouped by probe.
    fn groups(path: &str, text: &str) -> Vec<Vec<usize>> {
        let probed = probe(path, text, &(1..=text.lines().count()).collect(), "/m/").expect("probes");
        assert_eq!(probed.text.lines().take(text.lines().count()).count(), text.lines().count());
        assert!(!path.ends_with("ts") || crate::parses(path, &probed.text).unwrap(), "{}", probed.text);
        let mut groups: Vec<Vec<usize>> = probed.marks.into_iter().map(|(_, lines)| lines).collect();
        groups.sort();
        groups
    }

    #[test]
    fn a_line_of_typescript_belongs_to_the_nearest_statement_that_runs_when_called() {
        let text = "import a from 'a'\nexport const f = (x: number) =>\n  (y: number) => ({ x, y })\n\
            function g(x) {\n  'use strict'\n  if (x)\n    return 1\n  else if (a) a(\n    2)\n}\n";
        assert_eq!(
            groups("a.ts", text),
            [vec![2], vec![3], vec![4, 5, 10], vec![6], vec![7], vec![8], vec![9]]
        );
    }

    #[test]
    fn what_the_rust_compiler_evaluates_has_no_probe() {
        let text = "const fn a() -> u8 {\n  1\n}\nfn b(x: u8) -> u8 {\n  #[cfg(unix)]\n  c();\n  match x {\n    \
            0 => 1,\n    _ => 2,\n  }\n}\n";
        assert_eq!(groups("a.rs", text), [vec![4], vec![5], vec![6, 11], vec![7, 10], vec![8], vec![9]]);
        assert!(probe("a.rs", text, &[2].into(), "/m/").is_none());
    }

    #[test]
    fn each_case_of_a_go_switch_has_its_own_probe() {
        let text =
            "package a\nfunc f(x int) int {\n\tswitch x {\n\tcase 0:\n\t\treturn 1\n\t}\n\treturn 2\n}\n";
        assert_eq!(groups("a.go", text), [vec![2], vec![3, 6], vec![4], vec![5], vec![7], vec![8]]);
    }
}

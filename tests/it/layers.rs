//! Modules depend one way: in no crate do they form a circle, and `src/` keeps to its layers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// The top-level modules of `src/`. Each may import only those of the lines below its own.
const LAYERS: [&[&str]; 10] = [
    &["cli"],
    &["mcp", "publish"],
    &["jobs"],
    &["engine"],
    &["clearance", "ledger", "reports", "verdicts"],
    &["advisor"],
    &["output"],
    &["settings"],
    &["http", "secrets"],
    &["environment", "input"],
];

/// From the crate's root.
type ModulePath = Vec<String>;

struct Import {
    file: PathBuf,
    from: ModulePath,
    to: ModulePath,
}

impl std::fmt::Display for Import {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} imports crate::{}", self.file.display(), self.to.join("::"))
    }
}

/// The paths that start at these tokens: one, or each of a `use` tree.
fn paths(tokens: &[TokenTree], mut path: ModulePath) -> Vec<ModulePath> {
    match &tokens[0] {
        TokenTree::Group(list) => {
            let items = Vec::from_iter(list.stream());
            let items = items.split(|it| it.to_string() == ",").filter(|item| !item.is_empty());
            return items.flat_map(|item| paths(item, path.clone())).collect();
        }
        token => match token.to_string().as_str() {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            name => path.push(name.to_owned()),
        },
    }
    if goes_on(tokens) { paths(&tokens[3..], path) } else { vec![path] }
}

fn goes_on(tokens: &[TokenTree]) -> bool {
    tokens.len() > 3 && is_colon(&tokens[1]) && is_colon(&tokens[2])
}

fn is_colon(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == ':')
}

/// Every path that starts with `crate` or `super`, in macros too. In the root, every `use`.
fn collect(code: TokenStream, file: &Path, module: &ModulePath, found: &mut Vec<Import>) {
    let tokens = Vec::from_iter(code);
    let is_word = |at: usize, word| matches!(&tokens[at], TokenTree::Ident(it) if it == word);
    for (at, token) in tokens.iter().enumerate() {
        let is_within_path = at > 2 && is_word(at - 3, "super") && goes_on(&tokens[at - 3..]);
        let is_start = (is_word(at, "crate") || is_word(at, "super")) && !is_within_path
            || module.is_empty() && at > 0 && is_word(at - 1, "use");
        if is_start && goes_on(&tokens[at..]) {
            let import = |to| Import { file: file.to_owned(), from: module.clone(), to };
            found.extend(paths(&tokens[at..], module.clone()).into_iter().map(import));
        } else if let TokenTree::Group(group) = token {
            let name = (at > 1 && is_word(at - 2, "mod")).then(|| tokens[at - 1].to_string());
            collect(group.stream(), file, &module.iter().cloned().chain(name).collect(), found);
        }
    }
}

fn read(path: &Path, module: &ModulePath, found: &mut Vec<Import>) {
    if path.is_dir() {
        for entry in fs::read_dir(path).expect("a folder").map(|entry| entry.expect("an entry").path()) {
            let name = entry.file_stem().unwrap_or_default().display().to_string();
            let name = Some(name).filter(|name| !["mod", "lib", "main"].contains(&name.as_str()));
            read(&entry, &module.iter().cloned().chain(name).collect(), found);
        }
    } else if path.extension().is_some_and(|it| it == "rs") {
        let code = fs::read_to_string(path).expect("a source file");
        collect(code.parse().expect("Rust"), path, module, found);
    }
}

/// Those that leave their module. A name that the root passes on counts for the module that it comes from.
fn imports(sources: &Path) -> Vec<Import> {
    let mut found = Vec::new();
    read(sources, &Vec::new(), &mut found);
    let is_module = |name: &str| sources.join(name).is_dir() || sources.join(format!("{name}.rs")).exists();
    let (of_root, mut found): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| it.from.is_empty());
    for import in found.iter_mut().filter(|it| it.to.first().is_some_and(|name| !is_module(name))) {
        if let Some(origin) = of_root.iter().find(|it| it.to.last() == import.to.first()) {
            import.to.clone_from(&origin.to);
        }
    }
    found.retain(|it| it.to.first().is_some_and(|name| is_module(name)));
    found
}

/// The imports that lie on a circle of top-level modules, one for each pair.
fn circles(imports: &[Import]) -> Vec<String> {
    let between = imports.iter().filter(|it| it.from[0] != it.to[0]);
    let edges: BTreeMap<(&String, &String), &Import> =
        between.map(|it| ((&it.from[0], &it.to[0]), it)).collect();
    let leads = |start: &String, end: &String| {
        let (mut waiting, mut seen) = (vec![start], BTreeSet::new());
        while let Some(module) = waiting.pop() {
            waiting.extend(
                edges.keys().filter(|(from, to)| *from == module && seen.insert(*to)).map(|(_, to)| to),
            );
        }
        seen.contains(end)
    };
    edges.iter().filter(|((from, to), _)| leads(to, from)).map(|(_, import)| import.to_string()).collect()
}

fn against_the_layers(imports: &[Import]) -> Vec<String> {
    let layer = |module: &str| LAYERS.iter().position(|layer| layer.contains(&module));
    let fault = |import: &Import| {
        let Import { from, to, .. } = import;
        let why = match layer(&from[0]).zip(layer(&to[0])) {
            None => "one of the two is not in LAYERS",
            Some(_) if from[0] == "jobs" && to[0] == "jobs" && from.get(1) != to.get(1) => {
                "no job imports another"
            }
            Some((own, other)) if from[0] != to[0] && other <= own => "that is not below it",
            Some(_) => return None,
        };
        Some(format!("{import}, but {why}"))
    };
    imports.iter().filter_map(fault).collect()
}

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

#[test]
fn no_crate_has_a_circle() {
    let crates =
        fs::read_dir(sources().with_file_name("crates")).unwrap().map(|it| it.unwrap().path().join("src"));
    let faults: Vec<String> = crates.chain([sources()]).flat_map(|it| circles(&imports(&it))).collect();
    assert!(faults.is_empty(), "these imports form a circle:\n{}", faults.join("\n"));
}

#[test]
fn the_binary_keeps_to_its_layers() {
    let faults = against_the_layers(&imports(&sources()));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_wrong_import_is_named_however_it_is_written() {
    let folder = tempfile::tempdir().unwrap();
    for (path, code) in [
        ("lib.rs", "pub use cli::main;"),
        ("cli.rs", "use crate::{engine::Options, jobs::{self, audit}};"),
        ("engine/mod.rs", "// crate::cli\nfn a() { format!(\"crate::cli {}\", super::output::b()); }"),
        ("output.rs", "mod tests { fn a() { super::super::main() } }"),
        ("jobs/audit/mod.rs", "use super::repair::Heal;"),
        ("jobs/repair/mod.rs", "use crate::jobs::repair::heal;"),
    ] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, code).unwrap();
    }
    let (imports, start) = (imports(folder.path()), format!("{}/", folder.path().display()));
    let sorted = |faults: Vec<String>| BTreeSet::from_iter(faults.iter().map(|it| it.replace(&start, "")));
    assert_eq!(
        Vec::from_iter(sorted(circles(&imports))),
        [
            "cli.rs imports crate::engine::Options",
            "engine/mod.rs imports crate::output::b",
            "output.rs imports crate::cli::main",
        ]
    );
    assert_eq!(
        Vec::from_iter(sorted(against_the_layers(&imports))),
        [
            "jobs/audit/mod.rs imports crate::jobs::repair::Heal, but no job imports another",
            "output.rs imports crate::cli::main, but that is not below it",
        ]
    );
}

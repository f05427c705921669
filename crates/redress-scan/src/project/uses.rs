//! Which of the project's files each file imports, and which it may load in some other way.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use redress_core::change::Side;
use redress_core::paths::{self, Language, folder_of, join, may_import, stem};
use redress_core::pattern;
use redress_core::roles::{self, Uses, is_runner_config};

use super::draft::Draft;
use super::imports::{Imported, Imports, package_of, python_modules, specifiers};

struct Reader<'d> {
    draft: &'d Draft<'d>,
    imports: Imports<'d>,
    /// The files of code and data, by each tail of their paths without an extension.
    by_tail: HashMap<&'d str, Vec<&'d str>>,
    dependencies: HashSet<String>,
}

/// Of every file that could load another, and of these, which git may ignore.
pub fn read(draft: &Draft<'_>, also: &BTreeSet<String>) -> BTreeMap<String, Uses> {
    let mut reader = Reader {
        draft,
        imports: Imports::new(draft.tree),
        by_tail: HashMap::new(),
        dependencies: HashSet::new(),
    };
    for path in draft.tree.under("").filter(|path| may_import(path) || path.ends_with(".json")) {
        let whole = stem(path);
        let tails = whole.match_indices('/').map(|(slash, _)| &whole[slash + 1..]).chain([whole]);
        tails.for_each(|tail| reader.by_tail.entry(tail).or_default().push(path));
        if paths::file_name(path) == "package.json" {
            let manifest = reader.imports.json(path);
            let lists =
                ["dependencies", "devDependencies", "peerDependencies"].map(|key| manifest[key].as_object());
            reader.dependencies.extend(lists.into_iter().flatten().flat_map(|list| list.keys().cloned()));
        }
    }
    let files = draft.tree.files.union(also).filter(|path| may_import(path) || may_launch(path));
    files.map(|path| (path.clone(), reader.uses(path))).collect()
}

/// Manifests, scripts, pages and what describes a deployment. Linters and type checkers name files that they never run.
fn may_launch(path: &str) -> bool {
    let launcher = pattern!(r"\.(json|toml|ya?ml|ini|cfg|conf|sh|html?|service|tf)$|^\w+$|^Dockerfile");
    let checker = pattern!(r"^[tj]sconfig|lint|biome|ruff|mypy|pyright|knip|pre-commit|CODEOWNERS");
    let name = paths::file_name(path);
    launcher.is_match(name)
        && !checker.is_match(name)
        && !paths::is_lockfile(path)
        && roles::side(path) != Side::Docs
}

impl<'d> Reader<'d> {
    fn uses(&self, path: &str) -> Uses {
        // A file that cannot be edited, for its encoding or size, still imports.
        let on_disk =
            || Some(redress_core::text::decode(std::fs::read(self.draft.tree.root.join(path)).ok()?));
        let text =
            self.draft.text(path).or_else(|| on_disk().filter(|_| may_import(path))).unwrap_or_default();
        let (mut uses, is_python) = (Uses::default(), paths::language(path) == Language::Python);
        let written = if may_import(path) { specifiers(path, &text) } else { Vec::new() };
        let implied = python_modules(path, &text);
        for specifier in written.iter().chain(&implied) {
            let spelt = if is_python { specifier.replace('.', "/") } else { stem(specifier).to_owned() };
            let tail = match self.imports.resolve(path, specifier) {
                Imported::File(file) => {
                    uses.imports.insert(file);
                    continue;
                }
                Imported::Missing if written.contains(specifier) => paths::file_name(&spelt),
                // `sys.path` or a bundler's alias may lead to it.
                Imported::Package if is_python => &spelt,
                Imported::Package
                    if spelt.contains('/') && !self.dependencies.contains(package_of(specifier)) =>
                {
                    paths::file_name(&spelt)
                }
                _ => continue,
            };
            let is_alike = |file: &&str| (paths::language(file) == Language::Python) == is_python;
            uses.names.extend(self.ending_in(tail).filter(is_alike).map(str::to_owned));
        }
        let computed_import = pattern!(concat!(
            r"import_module|__import__|iter_modules|walk_packages|import\.meta\.glob|require\.context",
            r#"|\b(require|import)\(\s*([^'"\s)]|['"][^'"]*['"]\s*\+)"#
        ));
        let loads_folders = may_import(path) && !is_runner_config(path) && computed_import.is_match(&text);
        let (string, word) = (pattern!(r#"'[^'\n]*'|"[^"\n]*"|`[^`\n]*`"#), pattern!(r"[\w./-]+"));
        let strings = string.find_iter(&text).map(|it| it.as_str());
        let mut places: Vec<&str> = if may_import(path) { strings.collect() } else { vec![&text] };
        if is_runner_config(path) {
            places.retain(|it| !written.iter().any(|specifier| it.trim_matches(['\'', '"']) == specifier));
        }
        for place in places {
            for word in word.find_iter(place) {
                uses.names.extend(self.files_meant(path, word.as_str()).map(str::to_owned));
                if loads_folders && word.start() == 1 {
                    uses.names.extend(self.folder_meant(path, word.as_str(), place.contains("**")));
                }
            }
        }
        uses
    }

    fn ending_in(&self, tail: &str) -> impl Iterator<Item = &'d str> + use<'_, 'd> {
        self.by_tail.get(tail).into_iter().flatten().copied()
    }

    /// By a path from the file's folder, or by the end of a path or of a module's dotted name.
    fn files_meant(&self, from: &str, word: &str) -> impl Iterator<Item = &'d str> + use<'_, 'd> {
        let mut tails = Vec::new();
        if word.contains(['.', '/']) {
            tails.extend([stem(word).trim_start_matches(['.', '/']).to_owned(), word.replace('.', "/")]);
            tails.push(stem(&join(folder_of(from), word)).to_owned());
            tails.retain(|tail| tail.contains('/'));
        }
        let beside = word.contains('.').then(|| join(folder_of(from), word));
        let beside = beside.and_then(|path| self.draft.tree.files.get(&path)).map(String::as_str);
        tails.into_iter().flat_map(|tail| self.ending_in(&tail)).chain(beside)
    }

    /// The files of a folder from which modules are loaded by computed names.
    fn folder_meant(&self, from: &str, word: &str, is_deep: bool) -> Vec<String> {
        let dotted = word.replace('.', "/");
        let above = paths::folders_above(from).filter(|_| word.contains('.') && !word.contains('/'));
        let folders = above.map(|start| join(start, &dotted)).chain([join(folder_of(from), word)]);
        let inside = |folder: String| {
            self.draft.tree.under(&folder).filter(move |file| is_deep || folder_of(file) == folder)
        };
        folders.flat_map(inside).filter(|file| may_import(file)).map(str::to_owned).collect()
    }
}

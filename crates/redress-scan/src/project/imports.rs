//! Which file an import means.

use std::cell::OnceCell;
use std::collections::HashMap;

use oxc_resolver::{ResolveOptions, Resolver, TsconfigDiscovery};
use redress_core::paths::{self, Language, folder_of, folders_above, join};
use redress_core::{pattern, roles};

use super::tree::{Tree, relative};

const EXTENSIONS: [&str; 9] = [".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Imported {
    File(String),
    /// A Python package without an `__init__.py`.
    Folder(String),
    /// Somebody else's code.
    Package,
    /// The project's own, and not there.
    Missing,
}

impl Imported {
    pub fn file(self) -> Option<String> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

pub struct Imports<'t> {
    tree: &'t Tree,
    with_tsconfig: Resolver,
    /// For when the tsconfig cannot be read, as when it extends a package that is not installed.
    plain: Resolver,
    /// The folders of the repository's own packages, by name.
    workspaces: OnceCell<HashMap<String, String>>,
}

impl<'t> Imports<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
        let sources = [
            (".js", [".ts", ".tsx", ".js"]),
            (".mjs", [".mts", ".ts", ".mjs"]),
            (".cjs", [".cts", ".ts", ".cjs"]),
        ];
        let options = ResolveOptions {
            extensions: owned(&EXTENSIONS),
            extension_alias: sources.map(|(written, real)| (written.to_owned(), owned(&real))).into(),
            condition_names: owned(&["source", "node", "import", "require"]),
            main_fields: owned(&["source", "module", "main"]),
            ..ResolveOptions::default()
        };
        let plain = Resolver::new(options.clone());
        let with_tsconfig =
            plain.clone_with_options(ResolveOptions { tsconfig: Some(TsconfigDiscovery::Auto), ..options });
        Self { tree, with_tsconfig, plain, workspaces: OnceCell::new() }
    }

    pub fn resolve(&self, from: &str, specifier: &str) -> Imported {
        match paths::language(from) {
            Language::Python => self.python(from, specifier),
            Language::Ruby => self.ruby(from, specifier),
            _ => self.javascript(from, specifier),
        }
    }

    /// The project's files that this one imports.
    pub fn files_of(&self, path: &str, text: &str) -> impl Iterator<Item = String> {
        let all = specifiers(path, text).into_iter().chain(python_modules(path, text));
        all.filter_map(move |specifier| self.resolve(path, &specifier).file())
    }

    fn javascript(&self, from: &str, specifier: &str) -> Imported {
        if specifier.starts_with("node:") {
            return Imported::Package;
        }
        let importer = self.tree.root.join(from);
        let found = self.with_tsconfig.resolve_file(&importer, specifier);
        match found.or_else(|_| self.plain.resolve(self.tree.root.join(folder_of(from)), specifier)) {
            Ok(found) => {
                let path = relative(&self.tree.root, found.path());
                if path.split('/').any(|part| part == "node_modules") {
                    Imported::Package
                } else {
                    Imported::File(path)
                }
            }
            Err(_) if specifier.starts_with(['.', '/']) => Imported::Missing,
            Err(_) => self.in_workspace(specifier).unwrap_or_else(|| self.by_alias(from, specifier)),
        }
    }

    fn script_at(&self, folder: &str, path: &str) -> Option<Imported> {
        let found = self.plain.resolve(self.tree.root.join(folder), &format!("./{path}")).ok()?;
        Some(Imported::File(relative(&self.tree.root, found.path())))
    }

    fn in_workspace(&self, specifier: &str) -> Option<Imported> {
        let workspaces = self.workspaces.get_or_init(|| {
            let manifests = self.tree.files.iter().filter(|path| paths::file_name(path) == "package.json");
            let named = |path: &String| {
                Some((self.json(path)["name"].as_str()?.to_owned(), folder_of(path).to_owned()))
            };
            manifests.filter_map(named).collect()
        });
        let package = package_of(specifier);
        let (folder, inside) = (workspaces.get(package)?, specifier[package.len()..].trim_start_matches('/'));
        let exported = self.plain.resolve(self.tree.root.join(folder), specifier).ok();
        let exported = exported.map(|found| Imported::File(relative(&self.tree.root, found.path())));
        // Its entry point may be build output that is not there.
        let source =
            || self.script_at(folder, inside).or_else(|| self.script_at(&join(folder, "src"), inside));
        Some(exported.or_else(source).unwrap_or(Imported::Missing))
    }

    /// An alias from a bundler's settings, or from a tsconfig that the resolver gave up on.
    fn by_alias(&self, from: &str, specifier: &str) -> Imported {
        let configured = folders_above(from).find_map(|folder| {
            let options = &self.json(&join(folder, "tsconfig.json"))["compilerOptions"];
            let base = join(folder, options["baseUrl"].as_str().unwrap_or_default());
            options["paths"].as_object()?.iter().find_map(|(alias, targets)| {
                let rest = specifier.strip_prefix(alias.trim_end_matches('*'))?;
                self.script_at(&base, &targets[0].as_str()?.replace('*', rest))
            })
        });
        let path = specifier.trim_start_matches(['@', '~', '#']).trim_start_matches('/');
        let by_custom = || {
            let mut starts = folders_above(from).flat_map(|folder| [folder.to_owned(), join(folder, "src")]);
            starts.find_map(|start| self.script_at(&start, path)).filter(|_| specifier.contains('/'))
        };
        let is_alias = ["@/", "~", "#", "src/"].iter().any(|start| specifier.starts_with(start));
        configured.or_else(by_custom).unwrap_or(if is_alias { Imported::Missing } else { Imported::Package })
    }

    /// A JSON file, which may have comments and trailing commas. Null if it is not there, or if the tree's warnings name it.
    pub fn json(&self, path: &str) -> serde_json::Value {
        let Some(mut text) = self.tree.text(path) else { return serde_json::Value::Null };
        json_strip_comments::strip(&mut text).ok();
        let name_it = |error| self.tree.note_unreadable(path, &format!("it is not JSON: {error}"));
        serde_json::from_str(&text).map_err(name_it).unwrap_or_default()
    }

    fn python(&self, from: &str, specifier: &str) -> Imported {
        let name = specifier.trim_start_matches('.');
        let path = name.replace('.', "/");
        if let Some(up) = (specifier.len() - name.len()).checked_sub(1) {
            let package = folders_above(from).nth(up);
            return package
                .and_then(|package| self.python_module(&join(package, &path)))
                .unwrap_or(Imported::Missing);
        }
        let is_package = |folder: &&str| self.tree.files.contains(&join(folder, "__init__.py"));
        let starts = folders_above(from)
            .filter(|folder| !is_package(folder))
            .chain(folders_above(from).filter(is_package));
        let first = path.split('/').next().unwrap_or_default();
        let mut starts = starts.flat_map(|folder| {
            ["", "src", "lib", roles::PYTHON_SUITE_FOLDER].map(|inner| join(folder, inner))
        });
        let is_it = |start: &String| {
            self.python_module(&join(start, first)).is_some_and(|found| {
                found != Imported::File(from.to_owned()) || from.ends_with("__init__.py")
            })
        };
        match starts.find(is_it) {
            Some(start) => self.python_module(&join(&start, &path)).unwrap_or(Imported::Missing),
            None => Imported::Package,
        }
    }

    pub fn python_module(&self, path: &str) -> Option<Imported> {
        let file = [join(path, "__init__.py"), format!("{path}.py")]
            .into_iter()
            .find(|file| self.tree.files.contains(file));
        let is_folder = || self.tree.under(path).any(|file| file.ends_with(".py"));
        file.map(Imported::File).or_else(|| is_folder().then(|| Imported::Folder(path.to_owned())))
    }

    fn ruby(&self, from: &str, specifier: &str) -> Imported {
        let file = format!("{}.rb", specifier.trim_end_matches(".rb"));
        let starts = folders_above(from)
            .flat_map(|folder| ["", roles::RSPEC_FOLDER, "lib"].map(|inner| join(folder, inner)));
        let found = starts
            .map(|start| join(&start, &file))
            .find(|path| path != from && self.tree.files.contains(path));
        found.map_or(
            if specifier.starts_with('.') { Imported::Missing } else { Imported::Package },
            Imported::File,
        )
    }
}

/// `@scope/name` or `name`, without the path inside it.
pub fn package_of(specifier: &str) -> &str {
    let end = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
    &specifier[..end.map_or(specifier.len(), |(end, _)| end)]
}

/// Type imports count, since a fixture's type is often a test's only mention of its page object.
pub fn specifiers(path: &str, text: &str) -> Vec<String> {
    let import = match paths::language(path) {
        Language::Python => pattern!(r"(?m)^\s*(?:from|import)\s+([\w.]+)"),
        _ => pattern!(r#"(?:\bfrom|\bimport|\b(?:require|import|mock)\s*\()\s*['"]([^'"]+)['"]"#),
    };
    import.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// What else Python may load: `b` for `import a, b`, `a.b` for `from a import b`, and pytest's plugins.
pub fn python_modules(path: &str, text: &str) -> Vec<String> {
    let statement = pattern!(
        r"(?m)(?:^|[:;])\s*(?:from\s+([\w.]+)\s+import|import|pytest_plugins\s*=)\s*(\([^)]*|\[[^\]]*|(?:\\\r?\n|.)*)"
    );
    let (comment, name) = (pattern!(r"#.*|\bas\s+\w+"), pattern!(r"[\w.]+"));
    let mut modules = Vec::new();
    for found in statement.captures_iter(if paths::language(path) == Language::Python { text } else { "" }) {
        let package = found.get(1).map_or("", |it| it.as_str());
        let dot = if package.is_empty() || package.ends_with('.') { "" } else { "." };
        let names = comment.replace_all(&found[2], "");
        modules.extend(name.find_iter(&names).map(|it| format!("{package}{dot}{}", it.as_str())));
        modules.extend(found.get(1).map(|it| it.as_str().to_owned()));
    }
    modules
}

//! Names that a test needs and the application does not have.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use redress_core::change::{Side, Status};
use redress_core::outcome::Location;
use redress_core::prediction::PredictedBreak;
use redress_core::{paths, pattern, roles};

use super::{ChangedProject, CollectedTest, Sign, is_code, place_of};
use crate::project::imports::{Imported, Imports};
use crate::syntax::index::{At, SyntaxIndex};
use crate::syntax::{Expr, Import, Node, STATIC};

pub struct LostNames<'s, 'a> {
    project: &'s ChangedProject<'s, 'a>,
    imports: Imports<'s>,
    removed: HashMap<&'a str, Vec<Removal>>,
    /// For each changed file, what runs its code.
    users: HashMap<&'s str, BTreeSet<usize>>,
    /// Python files with a bad import at the top.
    unloadable: BTreeMap<usize, Sign>,
}

struct Removal {
    at: Location,
    /// It was the module's own, and not a class's.
    is_top_level: bool,
    /// No file of the application has the word any more.
    is_gone: bool,
}

/// What a module or its classes define or pass on, with the line and whether it is at the top level.
fn defined<'a>(ast: &SyntaxIndex<'a>) -> BTreeMap<(&'a str, bool), usize> {
    let definition = |at: At| {
        let name = match ast[at].node {
            Node::Bind(_, [target, _]) if matches!(target.node, Node::List(_) | Node::Record(_)) => {
                return Some((ast.inside(at + 1).map(|it| ast[it].name()).collect(), at));
            }
            Node::Bind(_, [target, _]) => target.name(),
            Node::Import(import) => import.local?,
            Node::Export([public, _]) => public,
            _ => return None,
        };
        Some((vec![name.trim_start_matches(STATIC)], at))
    };
    let is_top_level = |at: At| ast.outward(at).all(|it| !matches!(ast[it].node, Node::Class(_)));
    let all = ast.all().filter(|at| ast.function_around(*at).is_none()).filter_map(definition);
    all.flat_map(|(names, at)| names.into_iter().map(move |name| ((name, is_top_level(at)), ast.line_of(at))))
        .collect()
}

/// It may have names that its text does not show.
fn is_open_ended(ast: &SyntaxIndex<'_>) -> bool {
    pattern!(
        r"import \*|export \*|def __getattr__|globals\(\)|sys\.modules|\bexports\b|setattr\(|\bglobal \w"
    )
    .is_match(ast.text)
}

/// `cart` for `shop/cart.py`, `./cart.js` and `cart/index.ts`.
fn module_name(path: &str) -> &str {
    paths::file_name(paths::stem(path))
}

/// The name of the module that an expression stands for, if it starts from an import.
fn module_behind<'a>(ast: &SyntaxIndex<'a>, owner: &Expr<'a>) -> Option<&'a str> {
    if let Node::Member(package, name) = owner.node {
        return module_behind(ast, package).map(|_| name);
    }
    ast.all().find_map(|at| match ast[at].node {
        Node::Import(it) if it.local == Some(owner.name()) && matches!(owner.node, Node::Name(_)) => {
            match it.member.filter(|name| *name != "default") {
                None if ast.is_python() => it.specifier.rsplit('.').next(),
                member => member.or(Some(module_name(it.specifier))),
            }
        }
        _ => None,
    })
}

impl<'s, 'a> LostNames<'s, 'a> {
    pub fn of(project: &'s ChangedProject<'s, 'a>) -> Self {
        let (graph, mut removed, mut users) = (project.graph, HashMap::<_, Vec<_>>::new(), HashMap::new());
        let words: HashSet<&str> = graph
            .files(Side::Application)
            .flat_map(|(_, ast)| {
                ast.all().map(|at| match ast[at].node {
                    Node::Keyword(name, _) | Node::Text(name) | Node::Export(&[name, _]) => name,
                    Node::Import(import) => import.local.unwrap_or_default(),
                    _ => ast[at].name().trim_start_matches(STATIC),
                })
            })
            .collect();
        for file in project.application_files().filter(|file| is_code(&file.path)) {
            let position = project.position(&file.path);
            let Some(old) = SyntaxIndex::parse(project.arena, &file.path, &file.old_text)
                .filter(|_| position.is_some() || file.status == Status::Deleted)
            else {
                continue;
            };
            let new = position.map(|it| &graph.asts[it]);
            let kept = new.map(defined).unwrap_or_default();
            for ((name, is_top_level), line) in
                defined(&old).into_iter().filter(|(key, _)| !kept.contains_key(key))
            {
                let is_gone = !words.contains(name);
                if is_gone || !new.is_some_and(is_open_ended) {
                    removed.entry(name).or_default().push(Removal {
                        at: place_of(file, line, project.change),
                        is_top_level,
                        is_gone,
                    });
                }
            }
            users.extend(position.map(|it| (file.path.as_str(), graph.users_of(it))));
        }
        let lost = Self {
            project,
            imports: Imports::new(project.draft.tree),
            removed,
            users,
            unloadable: BTreeMap::new(),
        };
        let at_top = |file: usize| {
            let is_fatal = |(breakage, (_, at), _): &Sign| {
                graph.asts[file].function_around(*at).is_none()
                    && (graph.is_test_file[file] || matches!(breakage, PredictedBreak::RemovedName(_)))
            };
            Some((file, lost.bad_imports(file).map(|(_, sign)| sign).find(is_fatal)?))
        };
        let unloadable =
            (0..graph.asts.len()).filter(|file| graph.asts[*file].is_python()).filter_map(at_top).collect();
        Self { unloadable, ..lost }
    }

    /// In Python, one bad import at the top fails the whole file. It may be in a `conftest.py`, or in a module that the file imports.
    pub fn keeping_from_loading(&self, file: usize) -> Option<Sign> {
        let (graph, ast) = (self.project.graph, &self.project.graph.asts[file]);
        let is_conftest = |other: usize| roles::conftests_of(ast.path).any(|it| it == graph.asts[other].path);
        let is_loaded = |(other, _): &(&usize, &Sign)| {
            **other == file || is_conftest(**other) || graph.imports(file, **other)
        };
        let (other, (breakage, spot, source)) =
            self.unloadable.iter().filter(is_loaded).min_by_key(|(other, _)| **other != file)?;
        Some(match breakage {
            PredictedBreak::RemovedName(name) if !graph.is_test_file[*other] => {
                let importer = &graph.asts[*other];
                (PredictedBreak::BrokenImport(name.clone()), (file, 0), Some(importer.location(spot.1)))
            }
            _ => (breakage.clone(), *spot, source.clone()),
        })
    }

    pub fn used_by(&self, test: &CollectedTest) -> Option<Sign> {
        let graph = self.project.graph;
        let file = graph.nodes[test.function].file;
        let is_used =
            |(local, (_, spot, _)): &(&str, Sign)| test.words.contains(*local) || test.code.contains(spot);
        let member = |&(file, at): &(usize, At)| {
            let ast = &graph.asts[file];
            let (module, name) = match ast[at].node {
                Node::Member(owner, name) if self.removed.contains_key(name) => {
                    (module_behind(ast, owner), name)
                }
                // `patch("shop.cart.total")`.
                Node::Text(text)
                    if ast.outward(at).take(3).any(|it| matches!(ast[it].name(), "patch" | "setattr")) =>
                {
                    let (path, name) = text.rsplit_once('.')?;
                    (path.rsplit('.').next(), name)
                }
                _ => return None,
            };
            let is_meant = |it: &&Removal| match it.is_top_level {
                true => module == Some(module_name(&it.at.path)),
                false => {
                    it.is_gone
                        && self
                            .users
                            .get(it.at.path.as_str())
                            .is_some_and(|users| users.contains(&test.function))
                        && graph.meant_by(file, at).is_empty()
                }
            };
            let removal = self
                .removed
                .get(name)?
                .iter()
                .find(is_meant)
                .filter(|_| !is_expected_to_be_absent(ast, at))?;
            Some((PredictedBreak::RemovedName(name.to_owned()), (file, at), Some(removal.at.clone())))
        };
        self.bad_imports(file)
            .find(is_used)
            .map(|(_, sign)| sign)
            .or_else(|| test.code.iter().find_map(member))
    }

    /// With the name that each goes by in the file.
    fn bad_imports(&self, file: usize) -> impl Iterator<Item = (&'a str, Sign)> {
        let ast = &self.project.graph.asts[file];
        ast.all().filter_map(move |at| {
            let Node::Import(import) = ast[at].node else { return None };
            let (breakage, source) =
                self.fault_of(ast, import).filter(|_| !is_expected_to_be_absent(ast, at))?;
            Some((import.local?, (breakage, (file, at), source)))
        })
    }

    fn fault_of(
        &self,
        ast: &SyntaxIndex<'_>,
        import: &Import<'_>,
    ) -> Option<(PredictedBreak, Option<Location>)> {
        let (project, name) = (self.project, import.member.filter(|name| *name != "default")?);
        let mut removals = self.removed.get(name).into_iter().flatten().filter(|it| it.is_top_level);
        let removed = |it: &Removal| (PredictedBreak::RemovedName(name.to_owned()), Some(it.at.clone()));
        let path = match self.imports.resolve(ast.path, import.specifier) {
            Imported::File(path) => path,
            resolved => {
                let is_new =
                    project.change.file(ast.path).is_some_and(|it| !it.old_text.contains(import.specifier));
                // A JavaScript module may be made by a build.
                let is_unknown = resolved == Imported::Missing && is_new && ast.is_python();
                let last = if ast.is_python() {
                    import.specifier.rsplit('.').next()?
                } else {
                    module_name(import.specifier)
                };
                return removals
                    .find(|it| project.position(&it.at.path).is_none() && module_name(&it.at.path) == last)
                    .map(removed)
                    .or(is_unknown.then(|| (PredictedBreak::UnknownName(import.specifier.to_owned()), None)));
            }
        };
        let position = project.position(&path)?;
        let module = &project.graph.asts[position];
        let is_source = |it: &&Removal| {
            it.at.path == path
                || it.is_gone
                    && project.position(&it.at.path).is_some_and(|it| project.graph.imports(position, it))
        };
        let is_submodule = || {
            matches!(
                self.imports.resolve(ast.path, &format!("{}.{name}", import.specifier.trim_end_matches('.'))),
                Imported::File(_) | Imported::Folder(_)
            )
        };
        if ast.is_python() && path.ends_with("__init__.py") && is_submodule() {
            return None;
        }
        let is_unknown = || {
            project.change.file(ast.path).is_some()
                && !is_open_ended(module)
                && !redress_core::text::contains_word(module.text, name)
                && !project
                    .change
                    .file(ast.path)
                    .is_some_and(|it| redress_core::text::contains_word(&it.old_text, name))
        };
        removals
            .find(is_source)
            .map(removed)
            .or_else(|| is_unknown().then(|| (PredictedBreak::UnknownName(name.to_owned()), None)))
    }
}

/// The test tries it, or checks that it is gone.
fn is_expected_to_be_absent(ast: &SyntaxIndex<'_>, at: At) -> bool {
    let allows_absence = pattern!(
        r"^(try\b|if .*(hasattr|TYPE_CHECKING|version)|with .*(AttributeError|ImportError))|^expect\(.*\.toBeUndefined\("
    );
    ast.outward(at).any(|it| allows_absence.is_match(ast.code(it)))
}

//! Names that a test needs and the application does not have.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use redress_core::change::Status;
use redress_core::outcome::Location;
use redress_core::prediction::PredictedBreak;
use redress_core::{paths, pattern};

use super::{Scene, Sign, Test, is_code, place_of};
use crate::imports::{Imported, Imports};
use crate::syntax::{Expr, Import, Node, STATIC};
use crate::syntax_index::{At, SyntaxIndex};

pub struct Lost<'s, 'a> {
    scene: &'s Scene<'s, 'a>,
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
fn defined<'a>(sheet: &SyntaxIndex<'a>) -> BTreeMap<(&'a str, bool), usize> {
    let definition = |at: At| {
        let name = match sheet[at].node {
            Node::Bind(_, [target, _]) if matches!(target.node, Node::List(_) | Node::Record(_)) => {
                return Some((sheet.inside(at + 1).map(|it| sheet[it].name()).collect(), at));
            }
            Node::Bind(_, [target, _]) => target.name(),
            Node::Import(import) => import.local?,
            Node::Export([public, _]) => public,
            _ => return None,
        };
        Some((vec![name.trim_start_matches(STATIC)], at))
    };
    let is_top_level = |at: At| sheet.outward(at).all(|it| !matches!(sheet[it].node, Node::Class(_)));
    let all = sheet.all().filter(|at| sheet.function_around(*at).is_none()).filter_map(definition);
    all.flat_map(|(names, at)| {
        names.into_iter().map(move |name| ((name, is_top_level(at)), sheet.line_of(at)))
    })
    .collect()
}

/// It may have names that its text does not show.
fn is_open_ended(sheet: &SyntaxIndex<'_>) -> bool {
    pattern!(
        r"import \*|export \*|def __getattr__|globals\(\)|sys\.modules|\bexports\b|setattr\(|\bglobal \w"
    )
    .is_match(sheet.text)
}

/// `cart` for `shop/cart.py`, `./cart.js` and `cart/index.ts`.
fn module_name(path: &str) -> &str {
    paths::file_name(crate::tree::stem(path))
}

/// The name of the module that an expression stands for, if it starts from an import.
fn module_behind<'a>(sheet: &SyntaxIndex<'a>, owner: &Expr<'a>) -> Option<&'a str> {
    if let Node::Member(package, name) = owner.node {
        return module_behind(sheet, package).map(|_| name);
    }
    sheet.all().find_map(|at| match sheet[at].node {
        Node::Import(it) if it.local == Some(owner.name()) && matches!(owner.node, Node::Name(_)) => {
            match it.member.filter(|name| *name != "default") {
                None if sheet.is_python() => it.specifier.rsplit('.').next(),
                member => member.or(Some(module_name(it.specifier))),
            }
        }
        _ => None,
    })
}

impl<'s, 'a> Lost<'s, 'a> {
    pub fn in_scene(scene: &'s Scene<'s, 'a>) -> Self {
        let (graph, mut removed, mut users) = (scene.graph, HashMap::<_, Vec<_>>::new(), HashMap::new());
        let application = graph.sheets.iter().zip(&graph.is_test_file).filter(|(_, is_test)| !**is_test);
        let words: HashSet<&str> = application
            .flat_map(|(sheet, _)| {
                sheet.all().map(|at| match sheet[at].node {
                    Node::Keyword(name, _) | Node::Text(name) | Node::Export(&[name, _]) => name,
                    Node::Import(import) => import.local.unwrap_or_default(),
                    _ => sheet[at].name().trim_start_matches(STATIC),
                })
            })
            .collect();
        for file in scene.application_files().filter(|file| is_code(&file.path)) {
            let position = scene.position(&file.path);
            let Some(old) = SyntaxIndex::parse(scene.arena, &file.path, &file.old_text)
                .filter(|_| position.is_some() || file.status == Status::Deleted)
            else {
                continue;
            };
            let new = position.map(|it| &graph.sheets[it]);
            let kept = new.map(defined).unwrap_or_default();
            for ((name, is_top_level), line) in
                defined(&old).into_iter().filter(|(key, _)| !kept.contains_key(key))
            {
                let is_gone = !words.contains(name);
                if is_gone || !new.is_some_and(is_open_ended) {
                    removed.entry(name).or_default().push(Removal {
                        at: place_of(file, line, scene.change),
                        is_top_level,
                        is_gone,
                    });
                }
            }
            users.extend(position.map(|it| (file.path.as_str(), graph.users_of(it))));
        }
        let lost = Self {
            scene,
            imports: Imports::new(scene.draft.tree),
            removed,
            users,
            unloadable: BTreeMap::new(),
        };
        let at_top = |file: usize| {
            let is_fatal = |(breakage, (_, at), _): &Sign| {
                graph.sheets[file].function_around(*at).is_none()
                    && (graph.is_test_file[file] || matches!(breakage, PredictedBreak::RemovedName(_)))
            };
            Some((file, lost.bad_imports(file).map(|(_, sign)| sign).find(is_fatal)?))
        };
        let unloadable = (0..graph.sheets.len())
            .filter(|file| graph.sheets[*file].is_python())
            .filter_map(at_top)
            .collect();
        Self { unloadable, ..lost }
    }

    /// In Python, one bad import at the top fails the whole file. It may be in a `conftest.py`, or in a module that the file imports.
    pub fn keeping_from_loading(&self, file: usize) -> Option<Sign> {
        let (graph, sheet) = (self.scene.graph, &self.scene.graph.sheets[file]);
        let is_conftest = |other: usize| {
            graph.sheets[other]
                .path
                .strip_suffix("conftest.py")
                .is_some_and(|folder| sheet.path.starts_with(folder))
        };
        let is_loaded = |(other, _): &(&usize, &Sign)| {
            **other == file || is_conftest(**other) || graph.imports(file, **other)
        };
        let (other, (breakage, spot, source)) =
            self.unloadable.iter().filter(is_loaded).min_by_key(|(other, _)| **other != file)?;
        Some(match breakage {
            PredictedBreak::RemovedName(name) if !graph.is_test_file[*other] => {
                let importer = &graph.sheets[*other];
                (
                    PredictedBreak::BrokenImport(name.clone()),
                    (file, 0),
                    Some(Location { path: importer.path.to_owned(), line: importer.line_of(spot.1) }),
                )
            }
            _ => (breakage.clone(), *spot, source.clone()),
        })
    }

    pub fn used_by(&self, test: &Test) -> Option<Sign> {
        let graph = self.scene.graph;
        let file = graph.nodes[test.function].file;
        let is_used =
            |(local, (_, spot, _)): &(&str, Sign)| test.words.contains(*local) || test.code.contains(spot);
        let member = |&(file, at): &(usize, At)| {
            let sheet = &graph.sheets[file];
            let (module, name) = match sheet[at].node {
                Node::Member(owner, name) if self.removed.contains_key(name) => {
                    (module_behind(sheet, owner), name)
                }
                // `patch("shop.cart.total")`.
                Node::Text(text)
                    if sheet
                        .outward(at)
                        .take(3)
                        .any(|it| matches!(sheet[it].name(), "patch" | "setattr")) =>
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
                .filter(|_| !is_expected_to_be_absent(sheet, at))?;
            Some((PredictedBreak::RemovedName(name.to_owned()), (file, at), Some(removal.at.clone())))
        };
        self.bad_imports(file)
            .find(is_used)
            .map(|(_, sign)| sign)
            .or_else(|| test.code.iter().find_map(member))
    }

    /// With the name that each goes by in the file.
    fn bad_imports(&self, file: usize) -> impl Iterator<Item = (&'a str, Sign)> {
        let sheet = &self.scene.graph.sheets[file];
        sheet.all().filter_map(move |at| {
            let Node::Import(import) = sheet[at].node else { return None };
            let (breakage, source) =
                self.fault_of(sheet, import).filter(|_| !is_expected_to_be_absent(sheet, at))?;
            Some((import.local?, (breakage, (file, at), source)))
        })
    }

    fn fault_of(
        &self,
        sheet: &SyntaxIndex<'_>,
        import: &Import<'_>,
    ) -> Option<(PredictedBreak, Option<Location>)> {
        let (scene, name) = (self.scene, import.member.filter(|name| *name != "default")?);
        let mut removals = self.removed.get(name).into_iter().flatten().filter(|it| it.is_top_level);
        let removed = |it: &Removal| (PredictedBreak::RemovedName(name.to_owned()), Some(it.at.clone()));
        let path = match self.imports.resolve(sheet.path, import.specifier) {
            Imported::File(path) => path,
            resolved => {
                let is_new =
                    scene.change.file(sheet.path).is_some_and(|it| !it.old_text.contains(import.specifier));
                // A JavaScript module may be made by a build.
                let is_unknown = resolved == Imported::Missing && is_new && sheet.is_python();
                let last = if sheet.is_python() {
                    import.specifier.rsplit('.').next()?
                } else {
                    module_name(import.specifier)
                };
                return removals
                    .find(|it| scene.position(&it.at.path).is_none() && module_name(&it.at.path) == last)
                    .map(removed)
                    .or(is_unknown.then(|| (PredictedBreak::UnknownName(import.specifier.to_owned()), None)));
            }
        };
        let position = scene.position(&path)?;
        let module = &scene.graph.sheets[position];
        let is_source = |it: &&Removal| {
            it.at.path == path
                || it.is_gone
                    && scene.position(&it.at.path).is_some_and(|it| scene.graph.imports(position, it))
        };
        let is_submodule = || {
            matches!(
                self.imports
                    .resolve(sheet.path, &format!("{}.{name}", import.specifier.trim_end_matches('.'))),
                Imported::File(_) | Imported::Folder(_)
            )
        };
        if sheet.is_python() && path.ends_with("__init__.py") && is_submodule() {
            return None;
        }
        let is_unknown = || {
            scene.change.file(sheet.path).is_some()
                && !is_open_ended(module)
                && !redress_core::text::contains_word(module.text, name)
                && !scene
                    .change
                    .file(sheet.path)
                    .is_some_and(|it| redress_core::text::contains_word(&it.old_text, name))
        };
        removals
            .find(is_source)
            .map(removed)
            .or_else(|| is_unknown().then(|| (PredictedBreak::UnknownName(name.to_owned()), None)))
    }
}

/// The test tries it, or checks that it is gone.
fn is_expected_to_be_absent(sheet: &SyntaxIndex<'_>, at: At) -> bool {
    let guards = pattern!(
        r"^(try\b|if .*(hasattr|TYPE_CHECKING|version)|with .*(AttributeError|ImportError))|^expect\(.*\.toBeUndefined\("
    );
    sheet.outward(at).any(|it| guards.is_match(sheet.source(&sheet[it])))
}

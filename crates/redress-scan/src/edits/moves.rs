//! Points an import, or the path of a fixture, at the place that its file has moved to.

use std::collections::BTreeMap;

use redress_core::change::{Change, ChangedFile, Side, Status};
use redress_core::outcome::{Failure, Location};
use redress_core::patch::Patch;
use redress_core::paths::{self, Language, folder_of, join, stem};
use redress_core::regex::{Regex, escape};
use redress_core::renames::line_needing;
use redress_core::text::contains_word;
use redress_core::{pattern, roles};

use super::reach::Library;
use super::{CandidateEdit, Draft, DraftParser};
use crate::project::imports::{Imported, Imports, specifiers};
use crate::syntax::Node;
use crate::syntax::index::{Edit, SyntaxIndex, joined};

/// The old path of each moved file, by its new one.
fn renames(change: &Change) -> BTreeMap<&str, &str> {
    let path = |position: usize| change.files[position].path.as_str();
    change.renames(|_| true).into_iter().map(|(old, new)| (path(new), path(old))).collect()
}

/// `path` is the file that failed. Every broken path in it, and in the test code that it imports, is followed.
pub fn follow_move(
    draft: &Draft<'_>,
    path: &str,
    failure: &Failure,
    change: &Change,
) -> Option<CandidateEdit> {
    let moves = moves(draft, path, failure, change, true);
    if !moves.is_empty() && left_behind(draft, failure, change).is_some() {
        return None;
    }
    let what = moves.first().map(|it| format!("follows `{}` to `{}`", it.old, it.new))?;
    Some(CandidateEdit { what, patch: joined(moves.into_iter().map(|it| it.patch))? })
}

/// Says where the failure comes from a path that is broken outside the test code.
pub fn lost_by_the_application(
    draft: &Draft<'_>,
    path: &str,
    failure: &Failure,
    change: &Change,
) -> Option<String> {
    let is_the_cause = |it: &Move| failure.message.contains(it.old.trim_start_matches(['.', '/']));
    let Some(Move { at, old, new, .. }) =
        moves(draft, path, failure, change, false).into_iter().find(is_the_cause)
    else {
        return left_behind(draft, failure, change);
    };
    Some(format!("{at} needs `{old}`, which is now `{new}`, and that file is not proved to be test code"))
}

/// Where the application still names a file that the failure misses, though no test runs that line.
fn left_behind(draft: &Draft<'_>, failure: &Failure, change: &Change) -> Option<String> {
    let is_missed = |path: &&str| {
        let (stem, tree) = (paths::stem(path), draft.tree);
        let package = tree.text(&paths::join(paths::folder_of(stem), "__init__.py")).unwrap_or_default();
        let name = paths::file_name(stem);
        // A package or another extension may have taken its place, or its name be passed on.
        let is_replaced = tree.under(paths::folder_of(stem)).any(|other| paths::stem(other) == stem)
            || contains_word(&package, &format!("as {name}"));
        paths::may_import(path) && contains_word(&failure.message, name) && !is_replaced
    };
    let mut gone = change
        .files
        .iter()
        .filter(|it| it.status == Status::Deleted)
        .map(|it| it.path.as_str())
        .filter(is_missed);
    gone.find_map(|gone| {
        let is_application = |path: &&str| {
            (paths::may_import(path) || paths::is_manifest(path))
                && !draft.is_test_code(path)
                && roles::side(path) == Side::Application
        };
        draft.tree.under("").filter(is_application).find_map(|path| {
            let line = line_needing(path, &draft.text(path)?, gone)?;
            Some(format!("{path}:{line} still needs {gone}, which the change moved or removed"))
        })
    })
}

/// A file's first broken path, and the patch for all of them.
struct Move {
    at: Location,
    old: String,
    new: String,
    patch: Option<Patch>,
}

fn moves(draft: &Draft<'_>, path: &str, failure: &Failure, change: &Change, in_test_code: bool) -> Vec<Move> {
    let said = format!("{}\n{}", failure.headline(), failure.message);
    let not_found = pattern!(concat!(
        r"(?i)(find|resolve|load|locate) (module|import|url|package)|No module named",
        r"|cannot import name|ENOENT|No such file|FileNotFound|has no attribute"
    ));
    if !not_found.is_match(&said) {
        return Vec::new();
    }
    draft.parsing(|parser| {
        let library = Library::around(parser, failure.frames.iter().map(|it| it.path.as_str()).chain([path]));
        let renames = &renames(change);
        let in_file = |ast: &SyntaxIndex<'_>| {
            let mover = Mover { parser, ast, change, renames };
            let edits = [mover.imports(&said), mover.fixtures(&said)].concat();
            let (range, new) = edits.first()?.clone();
            let at = Location { path: ast.path.to_owned(), line: ast.line_at(range.start) };
            Some(Move { at, old: ast.text[range].to_owned(), new, patch: ast.patch(edits) })
        };
        let asts = library.asts.iter().filter(|ast| draft.is_test_code(ast.path) == in_test_code);
        asts.filter_map(in_file).collect()
    })
}

struct Mover<'m, 'a> {
    parser: &'m DraftParser<'a>,
    ast: &'m SyntaxIndex<'a>,
    change: &'m Change,
    renames: &'m BTreeMap<&'m str, &'m str>,
}

fn relative(from_folder: &str, to: &str) -> String {
    let from: Vec<&str> = from_folder.split('/').filter(|part| !part.is_empty()).collect();
    let shared = from.iter().zip(to.split('/')).take_while(|(a, b)| *a == b).count();
    let up = if shared == from.len() { "./".to_owned() } else { "../".repeat(from.len() - shared) };
    up + &to.split('/').skip(shared).collect::<Vec<_>>().join("/")
}

impl Mover<'_, '_> {
    /// Where git saw the file go, or else the only file of that name.
    fn destination(&self, tail: &str, is_it: impl Fn(&str) -> bool) -> Option<&str> {
        let name = paths::file_name(stem(tail));
        let moved = self
            .renames
            .iter()
            .filter(|(_, old)| format!("/{}", stem(old)).ends_with(&format!("/{}", stem(tail))));
        let is_namesake = |path: &str| paths::file_name(stem(path)) == name;
        // What the change deleted did not move to a file that was there before.
        let is_deleted =
            self.change.files.iter().any(|file| file.status == Status::Deleted && is_namesake(&file.path));
        let is_added = |path: &str| self.change.file(path).is_some_and(|file| file.status == Status::Added);
        let namesakes = self
            .parser
            .draft
            .tree
            .under("")
            .filter(|path| is_namesake(path) && (!is_deleted || is_added(path)));
        let only = |mut found: Vec<_>| {
            found.retain(|path: &&str| *path != self.ast.path && is_it(path));
            (found.len() == 1).then(|| found[0])
        };
        only(moved.map(|(new, _)| *new).collect()).or_else(|| only(namesakes.collect()))
    }

    fn everywhere(&self, old: &str, new: &str, context: &str) -> Vec<Edit> {
        let Ok(spelt) = Regex::new(&context.replace("NAME", &format!("({})", escape(old)))) else {
            return Vec::new();
        };
        spelt
            .captures_iter(self.ast.text)
            .filter_map(|it| Some((it.get(1)?.range(), new.to_owned())))
            .collect()
    }

    fn imports(&self, said: &str) -> Vec<Edit> {
        let (imports, own) = (Imports::new(self.parser.draft.tree), self.ast.path);
        let mut specifiers = specifiers(own, self.ast.text);
        specifiers.sort();
        specifiers.dedup();
        let edits = |old: &String| {
            let resolved = imports.resolve(own, old);
            if self.ast.is_python() {
                return self.python_import(old, &resolved, said, &imports);
            }
            let tail = old.trim_start_matches(['.', '/', '@', '~', '#']);
            let path = self.destination(tail, |path| {
                paths::language(path) == Language::JavaScript || path.ends_with(".json")
            })?;
            // An extension is spelt as it was, since TypeScript imports say `.js`.
            let extension = pattern!(r"\.[cm]?[jt]sx?$").find(old).map(|it| it.as_str());
            let target = extension.map_or(stem(path).to_owned(), |it| {
                format!("{}{it}", path.rsplit_once('.').map_or(path, |(start, _)| start))
            });
            (resolved == Imported::Missing)
                .then(|| self.everywhere(old, &relative(folder_of(own), &target), r#"['"]NAME['"]"#))
        };
        specifiers.iter().filter_map(edits).flatten().collect()
    }

    fn python_import(
        &self,
        old: &str,
        resolved: &Imported,
        said: &str,
        imports: &Imports<'_>,
    ) -> Option<Vec<Edit>> {
        let module = |path: &str| {
            let parts: Vec<&str> = stem(path).split('/').collect();
            let mut names = (0..parts.len()).rev().map(|start| parts[start..].join("."));
            let is_packaged = |name: &String| {
                name.contains('.')
                    || !self.parser.draft.tree.files.contains(&join(folder_of(path), "__init__.py"))
            };
            names.find(|name| {
                is_packaged(name) && imports.resolve(self.ast.path, name) == Imported::File(path.to_owned())
            })
        };
        let lost = pattern!(r"cannot import name '(\w+)' from '([\w.]+)'")
            .captures(said)
            .filter(|it| it[2].ends_with(old.trim_start_matches('.')));
        if let Some(name) = lost.as_ref().map(|it| &it[1]) {
            let is_its_own_module =
                self.destination(&format!("{}/{name}", old.replace('.', "/")), |path| path.ends_with(".py"));
            let own_module = is_its_own_module.filter(|path| paths::file_name(stem(path)) == name);
            let home = own_module.or_else(|| self.home_of(name))?;
            // Where the change only stopped passing the name on, nothing has moved, and others may import it too.
            let had_it = |path: &str| {
                self.change
                    .file(path)
                    .map(|it| contains_word(&it.old_text, name) || it.old_text.contains("import *"))
            };
            let is_new_there = self.change.file(home).is_some_and(|it| it.status == Status::Added)
                || had_it(home) == Some(false);
            if matches!(resolved, Imported::File(path) if had_it(path) == Some(true)) && !is_new_there {
                return None;
            }
            let new = if own_module.is_some() {
                module(home)?.rsplit_once('.')?.0.to_owned()
            } else {
                module(home)?
            };
            return self.importing_from(old, name, &new);
        }
        let is_named =
            pattern!(r"No module named '([\w.]+)'").captures(said).is_some_and(|it| old.starts_with(&it[1]));
        (*resolved == Imported::Missing || *resolved == Imported::Package && is_named).then_some(())?;
        let new = module(
            self.destination(old.replace('.', "/").trim_start_matches('/'), |path| path.ends_with(".py"))?,
        )?;
        let context = if old.contains('.') { r#"(?:^|[\s"'(])NAME\b"# } else { r"(?m)^\s*from\s+NAME\s" };
        Some(self.everywhere(old, &new, context))
    }

    /// The one module that defines a name.
    fn home_of(&self, name: &str) -> Option<&str> {
        let definition = Regex::new(&format!(r"(?m)^((async )?def|class) {name}\b|^{name}\s*[:=]")).ok()?;
        let defines = |path: &&str| {
            path.ends_with(".py")
                && self.parser.draft.text(path).is_some_and(|text| definition.is_match(&text))
        };
        // What the change removed did not move to a file that had it before.
        let had_it = |file: &ChangedFile| definition.is_match(&file.old_text);
        let is_removed = self.change.files.iter().any(had_it);
        let is_new_there = |path: &&str| !is_removed || self.change.file(path).is_some_and(|it| !had_it(it));
        let homes: Vec<&str> =
            self.parser.draft.tree.under("").filter(defines).filter(is_new_there).collect();
        (homes.len() == 1).then(|| homes[0])
    }

    /// Takes one name of a `from` line from another module.
    fn importing_from(&self, old: &str, name: &str, new: &str) -> Option<Vec<Edit>> {
        let ast = self.ast;
        let is_it = |at: &usize| matches!(ast[*at].node, Node::Import(it) if it.specifier == old && it.member == Some(name));
        let statement = &ast[ast.parent(ast.all().find(is_it)?)?];
        let (_, names) = ast.source(statement).split_once(" import")?;
        let names = names.split([',', '(', ')']).map(str::trim).filter(|it| !it.is_empty());
        let (moved, kept): (Vec<&str>, Vec<&str>) = names.partition(|it| it.split(' ').next() == Some(name));
        let kept = (!kept.is_empty())
            .then(|| format!("from {old} import {}\n{}", kept.join(", "), ast.indent(statement)));
        Some(vec![(
            ast.range(statement),
            format!("{}from {new} import {}", kept.unwrap_or_default(), moved.join(", ")),
        )])
    }

    /// A string that is the end of the missing file's path.
    fn fixtures(&self, said: &str) -> Vec<Edit> {
        let missing_file = pattern!(r#"(?:ENOENT|No such file)[^'"\n]*['"]([^'"\n]+)"#);
        let Some(missing) = missing_file.captures(said) else {
            return Vec::new();
        };
        let (ast, missing) = (self.ast, &missing[1]);
        let edit = |at: usize| {
            let Node::Text(written) = ast[at].node else { return None };
            let tail = written.trim_start_matches(['.', '/']);
            let is_it = written.contains('.')
                && !tail.is_empty()
                && format!("/{missing}").ends_with(&format!("/{tail}"));
            let path =
                self.destination(missing, |path| is_it && paths::file_name(path) == paths::file_name(tail))?;
            // The string is taken to start where it did, which its own `../` say.
            let above = missing.strip_suffix(tail)?.trim_end_matches('/');
            let start = paths::folders_above(ast.path)
                .find(|folder| !written.starts_with("..") || join(folder, written) == missing);
            let start = if written.starts_with("..") { start? } else { above };
            let new = relative(start, path);
            let new = if written.starts_with("./") { &new } else { new.trim_start_matches("./") };
            let offset = ast.bytes(at).start + ast.code(at).find(written)?;
            Some((offset..offset + written.len(), new.to_owned()))
        };
        ast.all().filter_map(edit).collect()
    }
}

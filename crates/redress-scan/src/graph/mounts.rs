//! The prefix at which each router, blueprint or list of URLs is mounted.

use std::collections::HashMap;

use redress_core::change::Side;
use redress_core::pattern;

use super::Graph;
use crate::project::imports::Imports;
use crate::syntax::index::{At, string};
use crate::syntax::{Expr, Node};

/// Stands for a part of a path that the code does not show.
pub const UNKNOWN: &str = "…";
const MAX_DEPTH: usize = 8;

/// A file and a variable of it. Without a name, it is whatever the file exports.
pub type Router<'a> = (usize, &'a str);

pub struct Mounts<'g, 'a> {
    graph: &'g Graph<'a>,
    imports: &'g Imports<'g>,
    files: HashMap<&'a str, usize>,
    bindings: HashMap<Router<'a>, At>,
    /// `None` for a name with several values.
    constants: HashMap<&'a str, Option<&'a str>>,
    parents: HashMap<Router<'a>, (Option<Router<'a>>, Option<&'a str>)>,
}

/// The variable that a Django pattern is kept in.
pub fn list_around<'a>(graph: &Graph<'a>, file: usize, at: At) -> Router<'a> {
    let ast = &graph.asts[file];
    let target =
        |it: At| if let Node::Bind(_, [target, _]) = ast[it].node { Some(target.name()) } else { None };
    (file, ast.outward(at).find_map(target).unwrap_or_default())
}

impl<'g, 'a> Mounts<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, imports: &'g Imports<'g>) -> Self {
        let (bindings, constants, parents) = Default::default();
        let files = graph.asts.iter().map(|it| it.path).zip(0..).collect();
        let mut mounts = Self { graph, imports, files, bindings, constants, parents };
        let spots =
            || graph.files(Side::Application).flat_map(|(file, ast)| ast.all().map(move |at| (file, at)));
        for (file, at) in spots() {
            let (name, value) = match graph.asts[file][at].node {
                Node::Import(it) => (it.local.unwrap_or_default(), None),
                Node::Bind(_, [target, value]) => (target.name(), string(value)),
                Node::Call(callee, [value, ..]) if callee.name() == "setGlobalPrefix" => {
                    ("setGlobalPrefix", string(value).or(Some(UNKNOWN)))
                }
                _ => continue,
            };
            mounts.bindings.entry((file, name)).or_insert(at);
            if value.is_some() {
                mounts
                    .constants
                    .entry(name)
                    .and_modify(|it| *it = value.filter(|_| *it == value))
                    .or_insert(value);
            }
        }
        spots().for_each(|(file, at)| mounts.read(file, at).unwrap_or_default());
        mounts
    }

    pub fn constant(&self, name: &str) -> Option<&'a str> {
        Some(self.constants.get(name)?.unwrap_or(UNKNOWN))
    }

    pub fn text(&self, expr: &Expr<'a>) -> &'a str {
        let is_named = matches!(expr.node, Node::Name(_) | Node::Member(..));
        let empty = matches!(expr.node, Node::Template([])).then_some("");
        string(expr).or(empty).or(self.constant(expr.name()).filter(|_| is_named)).unwrap_or(UNKNOWN)
    }

    fn option(&self, arguments: &[Expr<'a>]) -> Option<&'a str> {
        arguments.iter().find_map(|it| match it.node {
            Node::Keyword("prefix" | "url_prefix" | "path", value) => Some(self.text(value)),
            Node::Record(fields) => self.option(fields),
            _ => None,
        })
    }

    fn read(&mut self, file: usize, at: At) -> Option<()> {
        let Node::Call(callee, arguments @ [first, rest @ ..]) = self.graph.asts[file][at].node else {
            return None;
        };
        let (parent, prefix, mounted) = match (callee.name(), rest) {
            ("path" | "re_path" | "url", [Expr { node: Node::Call(inner, [list, ..]), .. }, ..])
                if inner.name() == "include" =>
            {
                (Some(list_around(self.graph, file, at)), Some(self.text(first)), std::slice::from_ref(list))
            }
            ("register" | "register_blueprint" | "include_router" | "add_namespace", _) => (
                self.owner(file, callee),
                self.option(rest).or(rest.first().and_then(string)),
                &arguments[..1],
            ),
            ("use" | "route", _) if !self.graph.asts[file].is_python() => {
                let has_path = !rest.is_empty()
                    && (self.text(first) != UNKNOWN
                        || pattern!(r"(?i)^[`'\x22]|path|prefix|base|url")
                            .is_match(self.graph.asts[file].source(first)));
                (self.owner(file, callee), has_path.then(|| self.text(first)), arguments)
            }
            _ => return None,
        };
        for router in mounted.iter().filter_map(|it| self.origin(file, it, MAX_DEPTH)).collect::<Vec<_>>() {
            self.parents.entry(router).or_insert((parent, prefix));
        }
        Some(())
    }

    /// The router on which a method is called.
    pub fn owner(&self, file: usize, method: &Expr<'a>) -> Option<Router<'a>> {
        match method.node {
            Node::Member(owner, _) => self.origin(file, owner, MAX_DEPTH),
            Node::Call(callee, _) => self.owner(file, callee),
            _ => None,
        }
    }

    fn origin(&self, file: usize, expr: &Expr<'a>, depth: usize) -> Option<Router<'a>> {
        let is_python = self.graph.asts[file].is_python();
        match expr.node {
            Node::Call(Expr { node: Node::Name("require"), .. }, [path]) => self.module(file, string(path)?),
            Node::Call(inner, _) | Node::List([inner, ..]) => self.origin(file, inner, depth),
            Node::Member(owner, name) => match self.origin(file, owner, depth)? {
                (module, "") if is_python => self.variable((module, name), depth),
                router => Some(router),
            },
            Node::Name(name) => self.variable((file, name), depth),
            _ => self.module(file, string(expr).filter(|_| is_python)?),
        }
    }

    fn module(&self, file: usize, specifier: &str) -> Option<Router<'a>> {
        let path = self.imports.resolve(self.graph.asts[file].path, specifier).file()?;
        Some((*self.files.get(path.as_str())?, ""))
    }

    fn variable(&self, own @ (file, _): Router<'a>, depth: usize) -> Option<Router<'a>> {
        let (ast, depth) = (&self.graph.asts[file], depth.checked_sub(1)?);
        match self.bindings.get(&own).map(|at| ast[*at].node) {
            Some(Node::Import(it)) => match it.member.filter(|it| *it != "default") {
                Some(member) => {
                    let dot = if it.specifier.ends_with('.') { "" } else { "." };
                    let inner =
                        ast.is_python().then(|| self.module(file, &format!("{}{dot}{member}", it.specifier)));
                    inner
                        .flatten()
                        .or_else(|| self.variable((self.module(file, it.specifier)?.0, member), depth))
                }
                None => self.module(file, it.specifier),
            },
            Some(Node::Bind(_, [_, value])) if ast.source(value).starts_with("require(") => {
                self.origin(file, value, depth).or(Some(own))
            }
            _ => Some(own),
        }
    }

    /// The parts of a router's prefix, the outermost first.
    pub fn prefix(&self, mut router: Option<Router<'a>>) -> Vec<&'a str> {
        let mut parts = Vec::new();
        for _ in 0..MAX_DEPTH {
            let Some(own @ (file, name)) = router else { break };
            let (ast, mount) =
                (&self.graph.asts[file], self.parents.get(&own).or(self.parents.get(&(file, ""))));
            let (maker, given) = match self.bindings.get(&own).map(|at| ast[*at].node) {
                Some(Node::Bind(
                    _,
                    [_, Expr { node: Node::Call(maker, given) | Node::New(maker, given), .. }],
                )) => (maker.name(), *given),
                _ => ("", &[][..]),
            };
            let outer = mount.and_then(|it| it.1);
            // Flask's prefix takes the place of the blueprint's own. Others add to it.
            parts.extend(
                self.option(given)
                    .filter(|_| maker != "Blueprint" || outer.is_none())
                    .into_iter()
                    .chain(outer),
            );
            let is_first_list =
                || self.constant("ROOT_URLCONF").is_none_or(|it| self.module(file, it) == Some((file, "")));
            let is_application = pattern!(r"(?i)^(express|fastify|flask|fastapi|hono|koa)$").is_match(maker)
                || matches!(name, "app" | "server") && maker.is_empty()
                || name == "urlpatterns" && is_first_list();
            match mount {
                Some((parent, _)) if *parent != router => router = *parent,
                _ if is_application => return parts.into_iter().rev().collect(),
                _ => break,
            }
        }
        [UNKNOWN].into_iter().chain(parts.into_iter().rev()).collect()
    }
}

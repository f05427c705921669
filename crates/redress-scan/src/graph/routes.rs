//! Where the outside gets in: routes, server actions and jobs.

use redress_core::change::Side;
use redress_core::outcome::Location;
use redress_core::pattern;

use super::mounts::{Mounts, UNKNOWN, list_around};
use super::{Graph, Id};
use crate::project::imports::Imports;
use crate::project::tree::Tree;
use crate::syntax::index::{At, SyntaxIndex, string};
use crate::syntax::{Expr, Node};

const VERBS: [&str; 5] = ["get", "post", "put", "patch", "delete"];

#[derive(Clone, Debug)]
pub struct Entry {
    /// `POST /orders/:id`, or `job send_reports`.
    pub name: String,
    /// The name without the prefix at which its router is mounted.
    pub(crate) own_name: String,
    /// What `url_for` or `reverse` call it.
    pub(super) endpoint: String,
    /// Any request may pass through it.
    pub is_hook: bool,
    pub at: Location,
    /// In lower case. None stands for any.
    pub(super) verbs: Vec<String>,
    /// Without the prefix at which another file mounts it.
    pub(super) path: Option<String>,
    /// The functions that serve it.
    pub(crate) handlers: Vec<Id>,
}

impl Entry {
    /// Its name in a sentence.
    pub fn mention(&self) -> String {
        if self.path.is_some() { format!("`{}`", self.name) } else { self.name.clone() }
    }
}

pub fn find(graph: &Graph<'_>, tree: &Tree) -> Vec<Entry> {
    let (mut found, imports) = (Vec::new(), Imports::new(tree));
    let mounts = &Mounts::new(graph, &imports);
    for (file, ast) in graph.files(Side::Application) {
        let reader = Reader { graph, mounts, file, ast };
        found.extend(ast.all().filter_map(|at| match ast[at].node {
            Node::Call(..) if ast.is_python() => reader.django(at),
            Node::Call(..) => reader.express(at),
            Node::Function(_) => reader.decorated(at).or_else(|| reader.next(at)),
            _ => None,
        }));
    }
    found
}

struct Reader<'r, 'a> {
    graph: &'r Graph<'a>,
    mounts: &'r Mounts<'r, 'a>,
    file: usize,
    ast: &'r SyntaxIndex<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn first_string(&self, call: &Expr<'a>) -> Option<&'a str> {
        if let Node::Call(_, [first, ..]) = call.node { Some(self.mounts.text(first)) } else { None }
    }

    fn entry(&self, at: At, verbs: Vec<String>, prefix: &[&str], own: &str, handlers: Vec<Id>) -> Entry {
        let joined = |parts: &[&str]| {
            let parts = parts.iter().map(|it| it.trim_matches(['/', '^', '$'])).filter(|it| !it.is_empty());
            parts.fold(String::new(), |path, it| {
                if path.is_empty() && it == UNKNOWN { it.to_owned() } else { format!("{path}/{it}") }
            })
        };
        let (parts, verb) = ([prefix, &[own]].concat(), verbs.join(",").to_uppercase());
        let last = parts.iter().map(|it| it.trim_matches(['^', '$'])).rfind(|it| !it.is_empty());
        let has_slash = self.ast.is_python() && last.is_some_and(|it| it.ends_with('/'));
        let name = |path: String, has_slash: bool| {
            let slash = if has_slash || path.is_empty() || path == UNKNOWN { "/" } else { "" };
            format!("{verb} {path}{slash}").trim().to_owned()
        };
        let (own_name, path) = (name(joined(&[own]), false), Some(joined(&parts)));
        Entry { own_name, verbs, path, ..self.without_path(at, name(joined(&parts), has_slash), handlers) }
    }

    fn without_path(&self, at: At, name: String, handlers: Vec<Id>) -> Entry {
        let given =
            pattern!(r#"\bname=['"]([^'"]+)"#).captures(self.ast.code(at)).filter(|_| self.ast.is_call(at));
        let endpoint = given
            .map_or(self.graph.nodes[self.graph.owner(self.file, at)].name.to_owned(), |it| it[1].to_owned());
        Entry {
            own_name: name.clone(),
            name,
            endpoint,
            is_hook: false,
            at: self.ast.location(at),
            verbs: Vec::new(),
            path: None,
            handlers,
        }
    }

    /// What a call's arguments define or name.
    fn handlers_in(&self, call: At) -> Vec<Id> {
        let arguments = self.ast.inside(call + 1).end..self.ast.inside(call).end;
        let outer = self.graph.owner(self.file, call);
        let meant = |at: At| match self.graph.owner(self.file, at) {
            owner if owner == outer => self.graph.meant_by(self.file, at),
            owner => vec![owner],
        };
        let mut handlers: Vec<Id> = arguments.flat_map(meant).collect();
        handlers.dedup();
        handlers
    }

    /// Express and Fastify.
    fn express(&self, at: At) -> Option<Entry> {
        let Node::Call(Expr { node: Node::Member(owner, verb), .. }, arguments) = self.ast[at].node else {
            return None;
        };
        let is_router = pattern!(r"(?i)^(this\.)?\w*(app|router|routes?|server|fastify|instance)\b")
            .is_match(self.ast.source(owner));
        let (verb, path) = match (*verb, arguments) {
            _ if !is_router => return None,
            ("route", [options]) => {
                let field = |name| string(options.field(name)?);
                (field("method")?.to_lowercase(), field("url").or(field("path"))?)
            }
            (verb, [first, _, ..]) if VERBS.contains(&verb) && string(first).is_some() => {
                (verb.to_owned(), string(first)?)
            }
            (verb, [_, ..]) if VERBS.contains(&verb) => {
                let mut chain = self.ast.inside(at + 1).filter(|it| self.ast[*it].name() == "route");
                (verb.to_owned(), chain.find_map(|it| self.first_string(&self.ast[it]))?)
            }
            _ => return None,
        };
        let prefix = self.mounts.prefix(self.mounts.owner(self.file, &self.ast[at]));
        path.starts_with('/').then(|| self.entry(at, vec![verb], &prefix, path, self.handlers_in(at)))
    }

    /// Flask, FastAPI and NestJS, and the jobs of Celery and the like.
    fn decorated(&self, at: At) -> Option<Entry> {
        let Node::Function(function) = self.ast[at].node else { return None };
        let own = vec![self.graph.owner(self.file, at)];
        let is_job = |it: &Expr<'_>| {
            pattern!(r"^(task|shared_task|periodic_task|job|actor|Cron|Process|OnEvent|MessagePattern)$")
                .is_match(it.name())
        };
        if function.decorators.iter().any(is_job) {
            return Some(self.without_path(at, format!("the job {}", function.name), own));
        }
        let hook =
            pattern!(r"^(before_\w*request|url_value_preprocessor|middleware|verify_(token|password))$");
        let title = self.graph.title(own[0]).unwrap_or_default();
        if function.decorators.iter().any(|it| hook.is_match(it.name()))
            || title.ends_with("Middleware.__call__")
        {
            return Some(Entry { is_hook: true, ..self.without_path(at, format!("the hook {title}"), own) });
        }
        let is_route = |it: &&Expr<'_>| {
            matches!(it.node, Node::Call(..))
                && (VERBS.contains(&it.name().to_lowercase().as_str()) || it.name().ends_with("route"))
        };
        let class = self
            .ast
            .outward(at)
            .find_map(|it| if let Node::Class(class) = self.ast[it].node { Some(class) } else { None });
        // A Flask resource has the route on its class, and a method for each verb.
        let on_class = class
            .and_then(|it| it.decorators.iter().find(is_route))
            .filter(|_| VERBS.contains(&function.name));
        let decorator = on_class.or(function.decorators.iter().find(is_route))?;
        let methods = pattern!(r"methods\s*=\s*[\[(]([^\])]*)")
            .captures(self.ast.source(decorator))
            .map(|it| it[1].to_lowercase());
        let said = on_class.map(|_| function.name.to_owned()).or(methods);
        let said = said.unwrap_or_else(|| decorator.name().to_lowercase().replace("route", "get"));
        let verbs =
            VERBS.iter().filter(|verb| said.contains(**verb)).map(|verb| (*verb).to_owned()).collect();
        let prefix = match class.and_then(|it| it.decorators.iter().find(|it| it.name() == "Controller")) {
            Some(controller) => {
                let code = self.ast.source(controller);
                let path = pattern!(r#"(?:\(|path:)\s*['"]([^'"]*)"#)
                    .captures(code)
                    .map(|it| it.extract::<1>().1[0]);
                [self.mounts.constant("setGlobalPrefix"), code.contains("version").then_some(UNKNOWN), path]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            None => self.mounts.prefix(self.mounts.owner(self.file, decorator)),
        };
        Some(self.entry(at, verbs, &prefix, self.first_string(decorator).unwrap_or_default(), own))
    }

    /// Next.js routes by file.
    fn next(&self, at: At) -> Option<Entry> {
        let (id, path) = (self.graph.owner(self.file, at), self.ast.path);
        let name = self.graph.nodes[id].name;
        self.ast.function_around(self.ast.parent(at)?).is_none().then_some(())?;
        let heading = self.ast.text[self.ast.lines_of(&self.ast[at])].lines().next()?;
        let app_route = pattern!(r"(?:^|/)app/(.*)route\.[jt]s$");
        let api_page = pattern!(r"(?:^|/)pages/(api/.*?)(/index)?\.[jt]s$");
        let server_action = pattern!(r#"^\s*['"]use server"#);
        if let Some(route) = app_route.captures(path) {
            let route = pattern!(r"\([^)]*\)/").replace_all(&route[1], "");
            VERBS
                .contains(&name.to_lowercase().as_str())
                .then(|| self.entry(at, vec![name.to_lowercase()], &[], &route, vec![id]))
        } else if let Some(route) = api_page.captures(path) {
            (heading.contains("default") || name == "handler")
                .then(|| self.entry(at, Vec::new(), &[], &route[1], vec![id]))
        } else {
            let is_action = heading.contains("export") && server_action.is_match(self.ast.text);
            is_action.then(|| self.without_path(at, format!("the action {name}"), vec![id]))
        }
    }

    fn django(&self, at: At) -> Option<Entry> {
        let (call, is_pattern) =
            (&self.ast[at], |it: &Expr<'_>| matches!(it.name(), "path" | "re_path" | "url"));
        let router = match call.node {
            Node::Call(_, [_, view, ..]) if is_pattern(call) && view.name() != "include" => {
                Some(list_around(self.graph, self.file, at))
            }
            Node::Call(_, [_, path, ..]) if call.name() == "add_resource" => {
                let prefix = self.mounts.prefix(self.mounts.owner(self.file, call));
                return Some(self.entry(
                    at,
                    Vec::new(),
                    &prefix,
                    self.mounts.text(path),
                    self.handlers_in(at),
                ));
            }
            _ if call.name() == "add_url_rule" || self.ast.source(call).starts_with("router.register") => {
                self.mounts.owner(self.file, call)
            }
            _ => return None,
        };
        // A list may be included in place.
        let around = self.ast.outward(at).skip(1).map(|it| &self.ast[it]).filter(|it| is_pattern(it));
        let around: Vec<&str> = around.filter_map(|it| self.first_string(it)).collect();
        let prefix: Vec<&str> =
            self.mounts.prefix(router).into_iter().chain(around.into_iter().rev()).collect();
        let (path, handlers) = (self.first_string(call)?, self.handlers_in(at));
        (!handlers.is_empty()).then(|| self.entry(at, Vec::new(), &prefix, path, handlers))
    }
}

impl Entry {
    /// How well a requested path fits, if it does. `*` in it stands for a computed part.
    pub(super) fn fit(&self, url: &str, verbs: &[&str]) -> Option<usize> {
        let (path, is_segment) = (self.path.as_ref()?, |it: &&str| !it.is_empty());
        let asked: Vec<&str> = url.split('/').filter(is_segment).collect();
        let own: Vec<&str> = path.rsplit(UNKNOWN).next()?.split('/').filter(is_segment).collect();
        let has_verb = self.verbs.is_empty()
            || verbs.is_empty()
            || self.verbs.iter().any(|verb| verbs.contains(&verb.as_str()));
        // Either may lack its beginning: a test often takes that from a setting.
        let (shared, needed) = (
            own.len().min(asked.len()),
            self.own_name.matches('/').count() - usize::from(self.own_name.ends_with('/')),
        );
        let mut literal = 0;
        for (position, (own, asked)) in own.iter().rev().zip(asked.iter().rev()).enumerate() {
            let is_parameter = own.contains([':', '<', '{', '[', '(', '*']);
            // A router may have several prefixes, of which only the first is known.
            (is_parameter || own == asked || position >= needed && literal > 0).then_some(())?;
            literal += usize::from(own == asked);
        }
        // Where the prefix is not known, its last segment is usually the name of the router's file.
        let before = asked.iter().rev().nth(shared);
        let is_mounted =
            before.is_some_and(|it| it.len() > 2 && self.at.path.contains(it.trim_end_matches('s')));
        let is_whole = own.len() == asked.len();
        (has_verb && shared >= needed && (literal > 0 || is_mounted || is_whole && own.is_empty()))
            .then_some(4 * literal + 2 * usize::from(is_mounted || is_whole) + shared)
    }
}

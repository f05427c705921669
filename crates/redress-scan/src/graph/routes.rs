//! Where the outside gets in: routes, server actions and jobs.

use redress_core::change::Side;
use redress_core::outcome::Location;
use redress_core::pattern;

use super::{Graph, Id};
use crate::syntax::index::{At, SyntaxIndex, string};
use crate::syntax::{Expr, Node};

const VERBS: [&str; 5] = ["get", "post", "put", "patch", "delete"];

#[derive(Clone, Debug)]
pub struct Entry {
    /// `POST /orders/:id`, or `job send_reports`.
    pub name: String,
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

pub fn find(graph: &Graph<'_>) -> Vec<Entry> {
    let mut found = Vec::new();
    for (file, ast) in graph.files(Side::Application) {
        let reader = Reader { graph, file, ast };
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
    file: usize,
    ast: &'r SyntaxIndex<'a>,
}

fn first_string<'a>(call: &Expr<'a>) -> Option<&'a str> {
    let Node::Call(_, [first, ..]) = call.node else { return None };
    string(first).or(matches!(first.node, Node::Template([])).then_some(""))
}

impl Reader<'_, '_> {
    fn entry(&self, at: At, verbs: Vec<String>, parts: &[&str], handlers: Vec<Id>) -> Entry {
        let parts: Vec<&str> =
            parts.iter().map(|it| it.trim_matches(['/', '^', '$'])).filter(|it| !it.is_empty()).collect();
        let path = format!("/{}", parts.join("/"));
        let name = format!("{} {path}", verbs.join(",").to_uppercase()).trim().to_owned();
        Entry { verbs, path: Some(path), ..self.without_path(at, name, handlers) }
    }

    fn without_path(&self, at: At, name: String, handlers: Vec<Id>) -> Entry {
        Entry { name, at: self.ast.location(at), verbs: Vec::new(), path: None, handlers }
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
                (verb.to_owned(), chain.find_map(|it| first_string(&self.ast[it]))?)
            }
            _ => return None,
        };
        path.starts_with('/').then(|| self.entry(at, vec![verb], &[path], self.handlers_in(at)))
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
        if let Some(route) = on_class {
            let collection = redress_core::paths::file_name(self.ast.path).trim_end_matches(".py");
            return Some(self.entry(
                at,
                vec![function.name.to_owned()],
                &[collection, first_string(route)?],
                own,
            ));
        }
        let decorator = function.decorators.iter().find(is_route)?;
        let methods = pattern!(r"methods\s*=\s*[\[(]([^\])]*)")
            .captures(self.ast.source(decorator))
            .map(|it| it[1].to_lowercase());
        let said = methods.unwrap_or_else(|| decorator.name().to_lowercase().replace("route", "get"));
        let verbs =
            VERBS.iter().filter(|verb| said.contains(**verb)).map(|verb| (*verb).to_owned()).collect();
        let controller = class.and_then(|it| it.decorators.iter().find(|it| it.name() == "Controller"));
        let controller_path = pattern!(r#"(?:\(|path:)\s*['"]([^'"]*)"#);
        let controller =
            controller.and_then(|it| Some(controller_path.captures(self.ast.source(it))?.get(1)?.as_str()));
        let mounted = pattern!(r#"(?:APIRouter|Blueprint)\([^)]*prefix\s*=\s*["']([^"']*)"#)
            .captures(self.ast.text)
            .and_then(|it| it.get(1));
        let prefix = controller.or(mounted.map(|it| it.as_str())).unwrap_or_default();
        Some(self.entry(at, verbs, &[prefix, first_string(decorator).unwrap_or_default()], own))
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
                .then(|| self.entry(at, vec![name.to_lowercase()], &[&route], vec![id]))
        } else if let Some(route) = api_page.captures(path) {
            (heading.contains("default") || name == "handler")
                .then(|| self.entry(at, Vec::new(), &[&route[1]], vec![id]))
        } else {
            let is_action = heading.contains("export") && server_action.is_match(self.ast.text);
            is_action.then(|| self.without_path(at, format!("the action {name}"), vec![id]))
        }
    }

    fn django(&self, at: At) -> Option<Entry> {
        let call = &self.ast[at];
        let is_it = matches!(call.name(), "path" | "re_path" | "url" | "add_url_rule")
            || self.ast.source(call).starts_with("router.register");
        let (path, handlers) = (first_string(call).filter(|_| is_it)?, self.handlers_in(at));
        // A list of this file may be included under a prefix.
        let list = self.ast.outward(at).find_map(|it| {
            if let Node::Bind(_, [target, _]) = self.ast[it].node { Some(target.name()) } else { None }
        });
        let includes =
            pattern!(r#"path\(\s*r?["']([^"']*)["'],\s*include\((\w+)\)"#).captures_iter(self.ast.text);
        let prefixes: Vec<&str> =
            includes.filter(|it| Some(&it[2]) == list).filter_map(|it| Some(it.get(1)?.as_str())).collect();
        let prefix = if let [only] = prefixes[..] { only } else { "" };
        (!handlers.is_empty()).then(|| self.entry(at, Vec::new(), &[prefix, path], handlers))
    }
}

impl Entry {
    /// How well a requested path fits, if it does. `*` in it stands for a computed part.
    pub(super) fn fit(&self, url: &str, verbs: &[&str]) -> Option<usize> {
        let segments = |path: &'_ str| {
            path.split('/').filter(|it| !it.is_empty()).map(str::to_owned).collect::<Vec<_>>()
        };
        let (own, asked) = (segments(self.path.as_ref()?), segments(url));
        let has_verb = self.verbs.is_empty()
            || verbs.is_empty()
            || self.verbs.iter().any(|verb| verbs.contains(&verb.as_str()));
        let start = asked.len().checked_sub(own.len()).filter(|_| has_verb)?;
        let mut literal = 0;
        for (own, asked) in own.iter().zip(&asked[start..]) {
            let is_parameter = own.contains([':', '<', '{', '[', '(', '*']);
            (is_parameter || own == asked).then_some(())?;
            literal += usize::from(!is_parameter);
        }
        // The segment before it is usually the name of the file that is mounted there.
        let is_mounted = start > 0
            && asked[start - 1].len() > 2
            && self.at.path.contains(asked[start - 1].trim_end_matches('s'));
        (literal > 0 || start == 0 && own.is_empty() || is_mounted)
            .then_some(4 * literal + 2 * usize::from(is_mounted) + own.len())
    }
}

//! Finds where a locator is defined, which a trace does not say, and writes another in its place.

use std::collections::BTreeMap;
use std::ops::Range;

use redress_core::locator::{self, Part, Words};
use redress_core::outcome::Location;
use redress_core::patch::Patch;
use redress_core::pattern;

use super::Draft;
use super::reach::Library;
use crate::syntax::index::{At, Edit, Spot, SyntaxIndex, expectation, joined, string};
use crate::syntax::{Expr, Node};

/// Each costs a run.
const MAX_PLACES: usize = 2;
const MAX_SPELLINGS: usize = 3;

#[derive(Clone, Debug)]
pub struct Respelling {
    pub patch: Patch,
    pub new: Vec<Part>,
    /// The constant that it edits is also some assertion's expected value.
    pub is_expected_value: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// The whole call, with nothing but literals in it.
    Call,
    /// A string that is the whole key.
    Key,
    /// A string, or a template's fixed part, that is some of the key.
    Piece,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Definition {
    spot: Spot,
    form: Form,
}

/// Ways to replace the dead part, likeliest first. `uses` are the stacks of the steps that use it, the failing one first.
pub fn respell(
    draft: &Draft<'_>,
    dead: &Part,
    options: &[Vec<Part>],
    uses: &[Vec<Location>],
) -> Vec<Respelling> {
    draft.parsing(|parser| {
        let library = Library::around(parser, uses.iter().flatten().map(|frame| frame.path.as_str()));
        let mut sites = sites(&library, dead);
        sites.retain(|it| draft.is_test_code(library.asts[it.spot.0].path));
        let writable =
            |site: &Definition| options.iter().any(|option| edit(&library, *site, dead, option).is_some());
        sites.retain(writable);
        let mut nearest = uses.iter().map(|stack| nearest(&library, &sites, stack));
        let first = nearest.next().unwrap_or_default();
        let others: Vec<Definition> =
            nearest.filter(|found| found.len() == 1).flatten().filter(|it| !first.contains(it)).collect();
        first
            .iter()
            .take(MAX_PLACES)
            .flat_map(|site| spellings(&library, *site, &others, dead, options))
            .collect()
    })
}

fn spellings(
    library: &Library<'_>,
    site: Definition,
    others: &[Definition],
    dead: &Part,
    options: &[Vec<Part>],
) -> Vec<Respelling> {
    let mut found: Vec<(Respelling, &str)> = Vec::new();
    for option in options {
        let Some(first) = edit(library, site, dead, option) else { continue };
        let mut edits: BTreeMap<usize, Vec<Edit>> = BTreeMap::from([(site.spot.0, vec![first])]);
        for other in others {
            let fitting =
                [option].into_iter().chain(options).find_map(|option| edit(library, *other, dead, option));
            edits.entry(other.spot.0).or_default().extend(fitting);
        }
        let Some(patch) = joined(edits.into_iter().map(|(index, edits)| library.asts[index].patch(edits)))
        else {
            continue;
        };
        // Another spelling of the same kind would fail for the same reason.
        let kind = option.last().map_or("", Part::method);
        let has_room = found.len() + 1 < MAX_SPELLINGS || kind == "locator";
        if has_room && found.iter().all(|(known, other)| known.patch != patch && *other != kind) {
            let is_expected_value = site.form != Form::Call && is_expected(library, site.spot);
            found.push((Respelling { patch, new: option.clone(), is_expected_value }, kind));
        }
    }
    found.into_iter().map(|(respelling, _)| respelling).collect()
}

/// The sites that a stack leads to in the fewest steps. One that nothing leads to counts only if there is no other.
fn nearest(library: &Library<'_>, sites: &[Definition], stack: &[Location]) -> Vec<Definition> {
    let starts: Vec<Spot> = stack.iter().filter_map(|frame| library.statement_at(frame)).collect();
    let reached = library.reached_from(starts.clone());
    let rank = |site: &Definition| {
        let file = stack.iter().position(|frame| frame.path == library.asts[site.spot.0].path);
        let is_in_other_function = starts.iter().all(|&(index, at)| {
            let (ast, own) = (&library.asts[site.spot.0], site.spot.1);
            index != site.spot.0
                || ast.function_around(own).is_none_or(|(around, _)| !ast.outward(at).any(|it| it == around))
        });
        Some((
            site.form == Form::Piece,
            *reached.get(&site.spot)?,
            file.unwrap_or(usize::MAX),
            is_in_other_function,
            site.form,
        ))
    };
    match sites.iter().filter_map(rank).min() {
        Some(best) => sites.iter().filter(|site| rank(site) == Some(best)).copied().collect(),
        None => sites.iter().filter(|site| sites.len() == 1 && site.form != Form::Piece).copied().collect(),
    }
}

fn sites(library: &Library<'_>, dead: &Part) -> Vec<Definition> {
    let key = dead.key().unwrap_or_default();
    let mut sites = Vec::new();
    for (index, ast) in library.asts.iter().enumerate() {
        let mut taken = 0..0;
        for at in ast.all() {
            let form = match ast[at].node {
                _ if taken.contains(&at) => continue,
                Node::Call(callee, arguments) if is_call_of(dead, callee, arguments) => {
                    // What it is called on may hold the same part again.
                    taken = ast.inside(at + 1).end..ast.inside(at).end;
                    Form::Call
                }
                Node::Text(text) if !may_define(ast, at, dead) || text.len() < 2 => continue,
                Node::Text(text)
                    if text == key || text.split(">>").any(|part| locator::parse(part) == [dead.clone()]) =>
                {
                    Form::Key
                }
                Node::Text(text) if key.contains(text) => Form::Piece,
                _ => continue,
            };
            sites.push(Definition { spot: (index, at), form });
        }
    }
    sites
}

fn is_call_of(dead: &Part, callee: &Expr<'_>, arguments: &[Expr<'_>]) -> bool {
    let is_words = |expr: &Expr<'_>, words: &Words| match (expr.node, words) {
        (Node::Regex(source), Words::Pattern(spelt)) => spelt.starts_with(&format!("/{source}/")),
        _ => string(expr).is_some_and(|text| text.trim() == words.as_str().trim()),
    };
    let name = match arguments {
        [_] => None,
        [_, options @ Expr { node: Node::Record(_), .. }] if dead.method() != "locator" => {
            options.field("name")
        }
        _ => return false,
    };
    let is_it = match dead {
        Part::Role { role, name: words, .. } => {
            string(&arguments[0]) == Some(role)
                && words.as_ref().map_or(name.is_none(), |words| name.is_some_and(|it| is_words(it, words)))
        }
        Part::TestId { id: words, .. }
        | Part::Label(words)
        | Part::Text(words)
        | Part::Attribute(_, words) => is_words(&arguments[0], words),
        _ => false,
    };
    let is_selector = callee.name() == "locator"
        && string(&arguments[0]).is_some_and(|text| {
            locator::parse(text) == [dead.clone()] || dead.key() == Some(&format!("xpath={text}"))
        });
    matches!(callee.node, Node::Member(..))
        && (is_it && callee.name() == dead.method() || is_selector && arguments.len() == 1)
}

/// A title, a typed value or an expected one may read like a locator, and is none.
fn may_define(ast: &SyntaxIndex<'_>, at: At, dead: &Part) -> bool {
    let holder = ast.outward(at).find(|it| matches!(ast[*it].node, Node::Call(..) | Node::Function(_)));
    let Some(Node::Call(callee, arguments)) = holder.map(|it| ast[it].node) else { return true };
    if callee.name() == "filter" {
        return dead.method() == "filter";
    }
    let is_typed = pattern!(r"^(fill|type|press\w*|selectOption)$").is_match(callee.name());
    let is_page_call = arguments.len() > 1 && ast.range(&arguments[0]).contains(&ast.bytes(at).start);
    let takes_no_locator = pattern!(r"^(to[A-Z]\w*|test|it|describe|step|goto|require|log)$");
    !takes_no_locator.is_match(callee.name()) && (!is_typed || is_page_call)
}

fn is_expected(library: &Library<'_>, (index, at): Spot) -> bool {
    let own = &library.asts[index];
    let name = own.parent(at).map_or("", |parent| match own[parent].node {
        Node::Bind(_, [target, _]) => target.name(),
        _ => own[parent].name(),
    });
    let uses_it =
        |ast: &SyntaxIndex<'_>, expr: &Expr<'_>| redress_core::text::contains_word(ast.source(expr), name);
    !name.is_empty()
        && library.asts.iter().any(|ast| {
            ast.all()
                .filter_map(|at| expectation(&ast[at]))
                .any(|it| it.expected.iter().any(|expr| uses_it(ast, expr)))
        })
}

/// `None` if the site cannot say that.
fn edit(
    library: &Library<'_>,
    Definition { spot: (index, at), form }: Definition,
    dead: &Part,
    option: &[Part],
) -> Option<Edit> {
    let ast = &library.asts[index];
    let (expr, old) = (&ast[at], dead.key()?);
    if let Node::Call(callee, arguments) = expr.node {
        let quote = ast.source(&arguments[0]).chars().next().filter(|c| "\"'".contains(*c));
        return Some((
            ast.range(callee).end - callee.name().len()..ast.range(expr).end,
            locator::chain(option, quote.unwrap_or(ast.quote())),
        ));
    }
    let (Node::Text(text), [new]) = (expr.node, option) else { return None };
    let same_kind = new.key().filter(|key| dead.with_key(key) == *new).map(str::to_owned);
    let is_selector = matches!(dead, Part::Css(_) | Part::Other(_)) && form == Form::Key;
    let new = same_kind.or_else(|| new.selector().filter(|_| is_selector))?;
    let plain_words = pattern!(r"^[\w -]+$");
    let rewritten = if form == Form::Key {
        text.replacen(old, &new, 1)
    } else {
        let (changed, replacement) = difference(old, &new);
        let start = old
            .match_indices(text)
            .map(|(start, _)| start)
            .find(|start| *start <= changed.start && changed.end <= start + text.len())?;
        let is_whole_word = !old[..start].ends_with(char::is_alphanumeric)
            && !old[start + text.len()..].starts_with(char::is_alphanumeric);
        let is_in_template =
            ast.parent(at).is_some_and(|parent| matches!(ast[parent].node, Node::Template(_) | Node::Add(_)));
        // A bare name is put into a selector by other code, which stays as it is.
        let stays_a_name = !pattern!(r"^[\w-]+$").is_match(text) || plain_words.is_match(replacement);
        (is_in_template || is_whole_word && stays_a_name).then_some(())?;
        format!("{}{replacement}{}", &old[start..changed.start], &old[changed.end..start + text.len()])
    };
    let range = ast.range(expr);
    let is_quasi = ast.parent(at).is_some_and(|parent| matches!(ast[parent].node, Node::Template(_)));
    match ast.source(expr).chars().next()? {
        _ if rewritten == text => None,
        _ if is_quasi => {
            let start = range.start + ast.text[range.start..].find(&locator::escaped(text, '`'))?;
            Some((start..start + locator::escaped(text, '`').len(), locator::escaped(&rewritten, '`')))
        }
        // The other quote spares the reader some backslashes.
        '"' if !ast.path.ends_with(".json") && !rewritten.contains('\'') => {
            Some((range, locator::literal(&rewritten.replace('"', "'"), '"')))
        }
        quote => Some((range, locator::literal(&rewritten, quote))),
    }
}

/// The bytes of `old` that differ, and what `new` has there.
fn difference<'n>(old: &str, new: &'n str) -> (Range<usize>, &'n str) {
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum::<usize>()
    };
    let start = shared(&mut old.chars().zip(new.chars()));
    let end = shared(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    (start..old.len() - end, &new[start..new.len() - end])
}

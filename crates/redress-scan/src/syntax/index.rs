//! One parsed file, as a flat list of nodes that know their parents, and byte edits of it.

use std::ops::Range;

use bumpalo::Bump;
use redress_core::outcome::Location;
use redress_core::patch::Patch;
use redress_core::paths::{self, Language};
use redress_core::pattern;

use crate::syntax::{self, Expr, Function, Node};

/// A node's position in the list. Parents come before their children.
pub type At = usize;
/// The position of a file among several, and a node of it.
pub type Spot = (usize, At);
/// Bytes, and what takes their place.
pub type Edit = (Range<usize>, String);

pub struct SyntaxIndex<'a> {
    pub path: &'a str,
    pub text: &'a str,
    nodes: Vec<(Expr<'a>, Option<At>)>,
    line_ends: Vec<usize>,
}

/// `expect(subject).not.matcher(expected)`.
pub struct Expectation<'a> {
    pub subject: &'a Expr<'a>,
    /// `expect`, `expect.soft` or `expect.poll`.
    pub opener: &'a Expr<'a>,
    /// `not`, `resolves` and so on.
    pub modifiers: Vec<&'a str>,
    pub matcher: &'a str,
    pub expected: &'a [Expr<'a>],
}

impl Expectation<'_> {
    /// It checks nothing unless it is awaited.
    pub fn is_promise(&self, is_in_browser: bool) -> bool {
        let browser_matcher = pattern!(concat!(
            r"^to(Be(Visible|Hidden|Attached|Checked|Enabled|Disabled|Editable|Empty|Focused|InViewport",
            r"|OK)|Have(Text|Count|Values?|URL|Title|Class|Attribute|CSS|Id|Screenshot|Role",
            r"|Accessible\w+)|Contain(Text|Class)|MatchAriaSnapshot|Pass)$"
        ));
        is_in_browser && browser_matcher.is_match(self.matcher)
            || self.modifiers.iter().any(|word| matches!(*word, "resolves" | "rejects"))
    }
}

fn children<'a>(expr: &Expr<'a>) -> Vec<Expr<'a>> {
    match expr.node {
        Node::Template(all)
        | Node::List(all)
        | Node::Record(all)
        | Node::Compute(all)
        | Node::Sequence(all)
        | Node::Block(all) => all.to_vec(),
        Node::Entry(two)
        | Node::Default(two)
        | Node::Index(two)
        | Node::Add(two)
        | Node::Or(two)
        | Node::And(two)
        | Node::Equal(two)
        | Node::Bind(_, two) => two.to_vec(),
        Node::If(three) | Node::Loop(three) => three.to_vec(),
        Node::Keyword(_, one)
        | Node::Spread(one)
        | Node::SpreadKeywords(one)
        | Node::Member(one, _)
        | Node::Await(one)
        | Node::Enter(one)
        | Node::Not(one)
        | Node::Maybe(one)
        | Node::Return(one)
        | Node::Yield(one)
        | Node::Throw(one) => vec![*one],
        Node::Call(callee, arguments) | Node::New(callee, arguments) => [&[*callee], arguments].concat(),
        Node::Function(it) => [it.decorators, it.parameters, it.body].concat(),
        Node::Class(it) => [it.decorators, it.bases, it.body].concat(),
        _ => Vec::new(),
    }
}

/// Whether the code uses a name as a value.
pub fn mentions(code: &[Expr<'_>], name: &str) -> bool {
    code.iter().any(|expr| match expr.node {
        Node::Name(other) | Node::Export(&[_, other]) => other == name,
        _ => mentions(&children(expr), name),
    })
}

/// The value of a string without insertions.
pub fn string<'a>(expr: &Expr<'a>) -> Option<&'a str> {
    match expr.node {
        Node::Text(text) | Node::Template(&[Expr { node: Node::Text(text), .. }]) => Some(text),
        _ => None,
    }
}

pub fn expectation<'a>(expr: &Expr<'a>) -> Option<Expectation<'a>> {
    let Node::Call(&Expr { node: Node::Member(mut inner, matcher), .. }, expected) = expr.node else {
        return None;
    };
    let mut modifiers = Vec::new();
    while let Node::Member(next, modifier) = inner.node {
        modifiers.push(modifier);
        inner = next;
    }
    let Node::Call(opener, [subject, ..]) = inner.node else { return None };
    let is_expect = matches!(
        opener.node,
        Node::Name("expect") | Node::Member(Expr { node: Node::Name("expect"), .. }, _)
    );
    is_expect.then_some(Expectation { subject, opener, modifiers, matcher, expected })
}

impl<'a> SyntaxIndex<'a> {
    pub fn parse(arena: &'a Bump, path: &str, text: &str) -> Option<Self> {
        let (path, text) = (&*arena.alloc_str(path), &*arena.alloc_str(text));
        let mut waiting: Vec<_> =
            syntax::parse(arena, path, text).ok()?.body.iter().rev().map(|it| (*it, None)).collect();
        let mut nodes = Vec::new();
        while let Some((expr, parent)) = waiting.pop() {
            waiting.extend(children(&expr).into_iter().rev().map(|child| (child, Some(nodes.len()))));
            nodes.push((expr, parent));
        }
        Some(Self { path, text, nodes, line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect() })
    }

    pub fn is_python(&self) -> bool {
        paths::language(self.path) == Language::Python
    }

    pub fn all(&self) -> Range<At> {
        0..self.nodes.len()
    }

    /// The node and everything in it.
    pub fn inside(&self, at: At) -> Range<At> {
        at..(at + 1..self.nodes.len()).find(|next| self.parent(*next) < Some(at)).unwrap_or(self.nodes.len())
    }

    pub fn parent(&self, at: At) -> Option<At> {
        self.nodes[at].1
    }

    /// The node, then what it is in.
    pub fn outward(&self, at: At) -> impl Iterator<Item = At> {
        std::iter::successors(Some(at), |at| self.parent(*at))
    }

    pub fn function_around(&self, at: At) -> Option<(At, &'a Function<'a>)> {
        self.outward(at).find_map(|at| {
            if let Node::Function(function) = self[at].node { Some((at, function)) } else { None }
        })
    }

    /// Its bytes, without the semicolon that a statement's own span ends in.
    pub fn range(&self, expr: &Expr<'_>) -> Range<usize> {
        let (start, end) = (expr.span.start as usize, expr.span.end as usize);
        start..start + self.text[start..end].trim_end_matches(';').trim_end().len()
    }

    pub fn source(&self, expr: &Expr<'_>) -> &'a str {
        &self.text[self.range(expr)]
    }

    pub fn code(&self, at: At) -> &'a str {
        self.source(&self[at])
    }

    pub fn bytes(&self, at: At) -> Range<usize> {
        self.range(&self[at])
    }

    pub fn location(&self, at: At) -> Location {
        Location { path: self.path.to_owned(), line: self.line_of(at) }
    }

    pub fn is_call(&self, at: At) -> bool {
        matches!(self[at].node, Node::Call(..))
    }

    pub fn is_function(&self, at: At) -> bool {
        matches!(self[at].node, Node::Function(_))
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset) + 1
    }

    pub fn line_of(&self, at: At) -> usize {
        self.line_at(self[at].span.start as usize)
    }

    /// The call that a statement consists of, awaited or not.
    pub fn bare_call(&self, at: At) -> Option<&Expr<'a>> {
        let call = if let Node::Await(call) = self[at].node { call } else { &self[at] };
        (matches!(call.node, Node::Call(..)) && self.is_statement(at)).then_some(call)
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |end| end + 1)
    }

    /// The whole lines that it stands on.
    pub fn lines_of(&self, expr: &Expr<'_>) -> Range<usize> {
        let Range { start, end } = self.range(expr);
        self.line_start(start)..self.text[end..].find('\n').map_or(self.text.len(), |rest| end + rest + 1)
    }

    pub fn indent(&self, expr: &Expr<'_>) -> &'a str {
        let line = &self.text[self.lines_of(expr)];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// Whether its lines hold nothing else, a comment aside.
    pub fn stands_alone(&self, expr: &Expr<'_>) -> bool {
        let (lines, own) = (self.lines_of(expr), self.range(expr));
        let after = self.text[own.end..lines.end].trim_start_matches(';').trim();
        self.text[lines.start..own.start].trim().is_empty()
            && (after.is_empty() || after.starts_with(['/', '#']))
    }

    pub fn is_statement(&self, at: At) -> bool {
        self.parent(at).is_none_or(|parent| match self[parent].node {
            Node::Function(function) => function.body.iter().any(|it| it.span == self[at].span),
            Node::Block(_) | Node::Sequence(_) | Node::Class(_) => true,
            _ => false,
        })
    }

    /// The smallest statement that covers the line's first word.
    pub fn statement_on(&self, line: usize) -> Option<At> {
        let text = self.text.split_inclusive('\n').nth(line.checked_sub(1)?)?;
        let start: usize = self.text.split_inclusive('\n').take(line - 1).map(str::len).sum();
        let offset = start + text.len() - text.trim_start().len();
        let covering =
            self.all().filter(|at| self.is_statement(*at) && self.range(&self[*at]).contains(&offset));
        covering.min_by_key(|at| self.range(&self[*at]).len())
    }

    /// The statements of the block that this one is in.
    pub fn neighbours(&self, at: At) -> Vec<At> {
        self.all()
            .filter(|other| self.parent(*other) == self.parent(at) && self.is_statement(*other))
            .collect()
    }

    /// The quote that most of the file's strings use.
    pub fn quote(&self) -> char {
        let opens_with = |quote| {
            self.all()
                .filter(|at| string(&self[*at]).is_some() && self.source(&self[*at]).starts_with(quote))
                .count()
        };
        if opens_with('"') > opens_with('\'') { '"' } else { '\'' }
    }

    /// What ends a statement in this file.
    pub fn terminator(&self) -> &'static str {
        if self.text.lines().any(|line| line.trim_end().ends_with(';')) { ";" } else { "" }
    }

    pub fn mentions(&self, within: At, name: &str) -> usize {
        self.inside(within).filter(|at| matches!(self[*at].node, Node::Name(other) if other == name)).count()
    }

    /// `None` if the edits overlap, change nothing, or leave a file that does not parse.
    pub fn patch(&self, mut edits: Vec<Edit>) -> Option<Patch> {
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        edits.dedup();
        let (mut text, mut done) = (String::new(), 0);
        for (range, new) in edits {
            text += self.text.get(done..range.start)?;
            text += &if self.text.contains("\r\n") {
                new.replace("\r\n", "\n").replace('\n', "\r\n")
            } else {
                new
            };
            done = range.end;
        }
        text += &self.text[done..];
        let is_sound = text != self.text && syntax::parse(&Bump::new(), self.path, &text).is_ok();
        is_sound.then(|| Patch::between(self.path, self.text, &text))
    }
}

impl<'a> std::ops::Index<At> for SyntaxIndex<'a> {
    type Output = Expr<'a>;

    fn index(&self, at: At) -> &Expr<'a> {
        &self.nodes[at].0
    }
}

pub fn insert(offset: usize, text: impl Into<String>) -> Edit {
    (offset..offset, text.into())
}

/// The patches of several files as one.
pub fn joined(patches: impl IntoIterator<Item = Option<Patch>>) -> Option<Patch> {
    let patches: Vec<Patch> = patches.into_iter().collect::<Option<_>>()?;
    Some(Patch(patches.into_iter().flat_map(|patch| patch.0).collect())).filter(|patch| !patch.0.is_empty())
}

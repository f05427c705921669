//! One small syntax tree for every language, and a front end for each that lowers source text to it.
//!
//! Statements are expressions, and so are the targets of assignments. No parser's own types leave this module.

pub mod index;
mod javascript;
mod python;
mod ruby;
pub mod sites;
mod sitter;
pub mod source;

use std::cell::Cell;

use bumpalo::Bump;
use redress_core::paths::{self, Language};

use crate::error::Error;

/// Enough for the parsers on the deepest file that the size limit lets through. It is reserved, and seldom used.
const STACK_BYTES: usize = 1 << 30;
/// Deeper code is refused, so that nothing that walks a tree can exhaust the stack.
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub span: Span,
    pub node: Node<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Node<'a> {
    Nothing,
    Bool(bool),
    Number(f64),
    Text(&'a str),
    Regex(&'a str),
    Template(&'a [Expr<'a>]),
    List(&'a [Expr<'a>]),
    /// Of `Keyword`, `Entry` and `Spread`.
    Record(&'a [Expr<'a>]),
    Keyword(&'a str, &'a Expr<'a>),
    /// A computed key and its value.
    Entry(&'a [Expr<'a>; 2]),
    Spread(&'a Expr<'a>),
    SpreadKeywords(&'a Expr<'a>),
    /// A target, and what it gets when there is no value.
    Default(&'a [Expr<'a>; 2]),
    Function(&'a Function<'a>),
    Class(&'a Class<'a>),

    Name(&'a str),
    This,
    Super,
    Member(&'a Expr<'a>, &'a str),
    Index(&'a [Expr<'a>; 2]),
    Call(&'a Expr<'a>, &'a [Expr<'a>]),
    New(&'a Expr<'a>, &'a [Expr<'a>]),
    Await(&'a Expr<'a>),
    /// Python's `with`, and JavaScript's `using`.
    Enter(&'a Expr<'a>),

    Add(&'a [Expr<'a>; 2]),
    Or(&'a [Expr<'a>; 2]),
    And(&'a [Expr<'a>; 2]),
    Equal(&'a [Expr<'a>; 2]),
    Not(&'a Expr<'a>),
    /// Any other operator. Its result is plain data.
    Compute(&'a [Expr<'a>]),

    /// A target and its value.
    Bind(Binding, &'a [Expr<'a>; 2]),
    Import(&'a Import<'a>),
    /// Every name of a module.
    ImportAll(&'a str),
    /// The public name and the local one.
    Export(&'a [&'a str; 2]),

    Sequence(&'a [Expr<'a>]),
    /// A sequence with a scope of its own.
    Block(&'a [Expr<'a>]),
    If(&'a [Expr<'a>; 3]),
    /// Code that may not run, or not to its end.
    Maybe(&'a Expr<'a>),
    /// A target, what it ranges over, and the body.
    Loop(&'a [Expr<'a>; 3]),
    Return(&'a Expr<'a>),
    Yield(&'a Expr<'a>),
    Throw(&'a Expr<'a>),
}

/// Which scope a name is bound in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The innermost, for good.
    Constant,
    Innermost,
    /// That of the function or class.
    Local,
    /// Wherever the name is already.
    Existing,
    /// Ruby's constants: the enclosing class, or the whole program.
    Global,
    /// Ruby's `def`.
    Method,
}

#[derive(Debug)]
pub struct Import<'a> {
    pub specifier: &'a str,
    /// `None` for the module itself.
    pub member: Option<&'a str>,
    /// `None` if it is imported for its effects alone.
    pub local: Option<&'a str>,
}

#[derive(Debug, Default)]
pub struct Function<'a> {
    pub name: &'a str,
    /// Targets. A `Keyword` can be passed only by name.
    pub parameters: &'a [Expr<'a>],
    pub body: &'a [Expr<'a>],
    pub decorators: &'a [Expr<'a>],
    /// An arrow function or block, whose `this` is that of the code around it.
    pub borrows_this: bool,
    pub is_getter: bool,
    pub span: Span,
}

#[derive(Debug)]
pub struct Class<'a> {
    pub name: &'a str,
    pub bases: &'a [Expr<'a>],
    pub body: &'a [Expr<'a>],
    pub decorators: &'a [Expr<'a>],
}

/// The parameter and keyword under which a Ruby block is passed.
pub const BLOCK: &str = "&block";
/// The method that sets a JavaScript class's instance fields.
pub const FIELDS: &str = "#fields";
/// Starts the name of a member that belongs to the class, since its instances may have one of the same name.
pub const STATIC: &str = "self.";

#[derive(Clone, Copy, Debug, Default)]
pub struct Parsed<'a> {
    pub body: &'a [Expr<'a>],
    pub comments: &'a [Span],
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Unparsed {
    #[error("it does not parse")]
    Syntax { offset: usize },
    #[error("it is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("it is not JavaScript, TypeScript, Python or Ruby")]
    OtherLanguage,
}

pub fn parse<'a>(arena: &'a Bump, path: &str, text: &'a str) -> Result<Parsed<'a>, Unparsed> {
    let builder = Builder { arena, text, depth: Cell::new(0), is_too_deep: Cell::new(false) };
    let parsed = match paths::language(path) {
        Language::JavaScript => javascript::parse(&builder, path),
        Language::Python => python::parse(&builder),
        Language::Ruby => ruby::parse(&builder),
        _ if path.ends_with(".json") => javascript::parse_json(&builder),
        _ => Err(Unparsed::OtherLanguage),
    };
    if builder.is_too_deep.get() { Err(Unparsed::TooDeep) } else { parsed }
}

/// Whether a text parses as the file at this path would.
pub fn parses(path: &str, text: &str) -> Result<bool, Error> {
    with_deep_stack(|| {
        text.len() as u64 <= source::MAX_SOURCE_BYTES && parse(&Bump::new(), path, text).is_ok()
    })
}

/// How many comments it has, if it parses.
pub fn count_comments(path: &str, text: &str) -> Result<Option<usize>, Error> {
    with_deep_stack(|| parse(&Bump::new(), path, text).ok().map(|parsed| parsed.comments.len()))
}

/// Every parse, and every walk of a tree, happens inside this.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
            .map_err(Error::Stack)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// What the front ends share.
struct Builder<'a> {
    arena: &'a Bump,
    text: &'a str,
    depth: Cell<usize>,
    is_too_deep: Cell<bool>,
}

impl<'a> Builder<'a> {
    fn keep<T>(&self, value: T) -> &'a T {
        self.arena.alloc(value)
    }

    fn list(&self, items: impl IntoIterator<Item = Expr<'a>>) -> &'a [Expr<'a>] {
        self.arena.alloc_slice_copy(&items.into_iter().collect::<Vec<_>>())
    }

    fn word(&self, text: &str) -> &'a str {
        self.arena.alloc_str(text)
    }

    fn source(&self, span: Span) -> &'a str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// Lowers one level further down, unless that is too deep.
    fn nested(&self, span: Span, lower: impl FnOnce() -> Node<'a>) -> Expr<'a> {
        if self.depth.get() >= MAX_DEPTH {
            self.is_too_deep.set(true);
            return span.of(Node::Nothing);
        }
        self.depth.update(|depth| depth + 1);
        let node = lower();
        self.depth.update(|depth| depth - 1);
        span.of(node)
    }

    fn bind(&self, binding: Binding, name: &'a str, value: Expr<'a>) -> Node<'a> {
        Node::Bind(binding, self.keep([value.span.of(Node::Name(name)), value]))
    }

    fn dot(&self, at: Span, object: Node<'a>, name: &'a str) -> Expr<'a> {
        at.of(Node::Member(self.keep(at.of(object)), name))
    }

    fn set(&self, target: Expr<'a>, value: Expr<'a>) -> Node<'a> {
        Node::Bind(Binding::Existing, self.keep([target, value]))
    }

    fn returning(&self, at: Span, value: Expr<'a>) -> &'a [Expr<'a>] {
        self.list([at.of(Node::Return(self.keep(value)))])
    }

    fn maybe(&self, body: Expr<'a>) -> Expr<'a> {
        body.span.of(Node::Maybe(self.keep(body)))
    }

    /// A loop that ranges over nothing known.
    fn repeat(&self, body: Expr<'a>) -> Node<'a> {
        Node::Loop(self.keep([body.span.of(Node::Nothing), body.span.of(Node::Compute(&[])), body]))
    }

    fn comparison(&self, operator: &str, sides: [Expr<'a>; 2]) -> Node<'a> {
        let span = sides[0].span;
        match operator {
            "==" | "===" | "is" => Node::Equal(self.keep(sides)),
            "!=" | "!==" | "is not" => Node::Not(self.keep(span.of(Node::Equal(self.keep(sides))))),
            "+" => Node::Add(self.keep(sides)),
            "||" | "??" | "or" => Node::Or(self.keep(sides)),
            "&&" | "and" => Node::And(self.keep(sides)),
            _ => Node::Compute(self.keep(sides)),
        }
    }

    /// `if`, `else if` and so on, from pairs of a condition and a body.
    fn choose(&self, arms: Vec<[Expr<'a>; 2]>, otherwise: Expr<'a>) -> Node<'a> {
        self.is_too_deep.update(|was| was || arms.len() + self.depth.get() > MAX_DEPTH);
        let wrap = |rest, [test, body]: [Expr<'a>; 2]| test.span.of(Node::If(self.keep([test, body, rest])));
        arms.into_iter().rev().fold(otherwise, wrap).node
    }
}

impl Span {
    pub fn of(self, node: Node<'_>) -> Expr<'_> {
        Expr { span: self, node }
    }
}

impl<'a> Expr<'a> {
    /// The value that a record gives a name.
    pub fn field(&self, name: &str) -> Option<&'a Expr<'a>> {
        let Node::Record(fields) = self.node else { return None };
        fields.iter().find_map(|it| {
            if let Node::Keyword(key, value) = it.node { (key == name).then_some(value) } else { None }
        })
    }

    /// The last name in it, as `save` in `form.save` or `form.save()[0]`.
    pub fn name(&self) -> &'a str {
        match self.node {
            Node::Name(name) | Node::Member(_, name) | Node::Keyword(name, _) => name,
            Node::Call(inner, _) | Node::New(inner, _) | Node::Await(inner) => inner.name(),
            Node::Index([inner, _]) | Node::Default([inner, _]) => inner.name(),
            _ => "",
        }
    }
}

/// Whether a function of this name sets up each instance of its class.
pub fn is_constructor(name: &str) -> bool {
    matches!(name, "constructor" | "__init__" | FIELDS)
}

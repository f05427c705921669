//! The front end for JavaScript and TypeScript, on oxc.

mod expressions;
mod functions;
mod statements;

use std::cell::RefCell;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType};

use super::{Builder, MAX_DEPTH, Node, Parsed, Span, Unparsed};

struct Lowering<'a, 'b>(&'b Builder<'a>);

impl<'a> std::ops::Deref for Lowering<'a, '_> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        self.0
    }
}

fn span(node: &impl GetSpan) -> Span {
    let span = node.span();
    Span { start: span.start, end: span.end }
}

pub(super) fn program<'t>(
    allocator: &'t Allocator,
    path: &str,
    text: &'t str,
) -> Result<Program<'t>, Unparsed> {
    check_brackets(text)?;
    let kind = SourceType::from_path(path).unwrap_or_default();
    let kind = if kind.is_typescript() { kind } else { kind.with_jsx(true) };
    let options =
        ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
    let parsed = Parser::new(allocator, text, kind).with_options(options).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
        return Err(Unparsed::Syntax { offset });
    }
    Ok(parsed.program)
}

pub(super) fn parse<'a>(builder: &Builder<'a>, path: &str) -> Result<Parsed<'a>, Unparsed> {
    thread_local!(static ALLOCATOR: RefCell<Allocator> = RefCell::default());
    ALLOCATOR.with_borrow_mut(|allocator| {
        allocator.reset();
        let program = program(allocator, path, builder.text)?;
        let comments = program.comments.iter().map(|comment| span(&comment.span));
        Ok(Parsed {
            body: Lowering(builder).statements(&program.body),
            comments: builder.arena.alloc_slice_fill_iter(comments),
        })
    })
}

/// As a module that exports the document.
pub(super) fn parse_json<'a>(builder: &Builder<'a>) -> Result<Parsed<'a>, Unparsed> {
    check_brackets(builder.text)?;
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, builder.text, SourceType::default()).parse_expression();
    let value = Lowering(builder).expression(&parsed.map_err(|_| Unparsed::Syntax { offset: 0 })?);
    let at = value.span;
    let target = builder.dot(at, Node::Name("module"), "exports");
    let export = at.of(builder.set(target, value));
    Ok(Parsed { body: builder.list([export]), comments: &[] })
}

/// oxc recurses without a limit, and brackets take most of its stack.
fn check_brackets(text: &str) -> Result<(), Unparsed> {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        depth += usize::from(matches!(byte, b'(' | b'[' | b'{'));
        depth = depth.saturating_sub(usize::from(matches!(byte, b')' | b']' | b'}')));
        if depth > MAX_DEPTH {
            return Err(Unparsed::TooDeep);
        }
    }
    Ok(())
}

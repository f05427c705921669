//! The sites of JavaScript and TypeScript.

use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{ArrowFunctionBody, Statement};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;

use super::{Opening, Site};
use crate::syntax::javascript::program;

pub(super) fn sites(path: &str, text: &str) -> Option<Vec<Site>> {
    let mut found = Found(Vec::new());
    found.visit_program(&program(&Allocator::default(), path, text).ok()?);
    Some(found.0)
}

struct Found(Vec<Site>);

fn bytes(node: &impl GetSpan) -> Range<usize> {
    node.span().start as usize..node.span().end as usize
}

impl Found {
    /// `head` is the function or the `case` that the statements belong to.
    fn list(&mut self, head: Range<usize>, statements: &[Statement<'_>]) {
        // Nothing may come between a function and its overloads.
        let each = statements.iter().filter(|it| !matches!(it, Statement::FunctionDeclaration(_))).map(bytes);
        let mut each = each.map(|it| Site { opening: Opening::Before(it.start), covers: it }).peekable();
        let first = each.peek().map(|it| Opening::Before(it.covers.start));
        self.0.extend(first.map(|opening| Site { covers: head, opening }).into_iter().chain(each));
    }

    fn branch(&mut self, statement: &Statement<'_>) {
        if !matches!(statement, Statement::BlockStatement(_)) {
            self.0.push(Site { covers: bytes(statement), opening: Opening::Block(bytes(statement)) });
        }
    }
}

impl<'a> Visit<'a> for Found {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::BlockStatement(it) => self.list(bytes(it), &it.body),
            AstKind::SwitchCase(it) => self.list(bytes(it), &it.consequent),
            AstKind::Function(it) => it.body.iter().for_each(|body| self.list(bytes(it), &body.statements)),
            AstKind::IfStatement(it) => {
                [&it.consequent].into_iter().chain(&it.alternate).for_each(|it| self.branch(it));
            }
            AstKind::ArrowFunctionExpression(it) => match &it.body {
                ArrowFunctionBody::FunctionBody(body) => self.list(bytes(it), &body.statements),
                value => self.0.push(Site { covers: bytes(it), opening: Opening::Sequence(bytes(value)) }),
            },
            _ => {}
        }
    }
}

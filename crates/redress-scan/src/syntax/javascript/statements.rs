//! JavaScript's statements, declarations, imports and exports.

use oxc_ast::ast::{
    self, Declaration, ExportDefaultDeclarationKind, ForStatementInit, ForStatementLeft,
    ImportDeclarationSpecifier, Statement, TSModuleReference, TSNamespaceDeclarationBody,
    VariableDeclarationKind,
};

use super::{Lowering, span};
use crate::syntax::{Binding, Class, Expr, Import, Node, Span};

impl<'a> Lowering<'a, '_> {
    /// With imports and function declarations first, as JavaScript hoists them.
    pub(super) fn statements(&self, statements: &[Statement<'_>]) -> &'a [Expr<'a>] {
        let is_hoisted = |statement: &&Statement<'_>| match statement {
            Statement::FunctionDeclaration(_) | Statement::ImportDeclaration(_) => true,
            Statement::ExportDeclaration(export) => {
                matches!(export.declaration, Declaration::FunctionDeclaration(_))
            }
            _ => false,
        };
        let (first, rest) =
            (statements.iter().filter(is_hoisted), statements.iter().filter(|s| !is_hoisted(s)));
        let mut ordered = first.chain(rest).map(|statement| self.statement(statement));
        let nothing = Span::default().of(Node::Nothing);
        self.arena.alloc_slice_fill_with(statements.len(), |_| ordered.next().unwrap_or(nothing))
    }

    fn statement(&self, statement: &Statement<'_>) -> Expr<'a> {
        let at = span(statement);
        let sequence = |parts: &[Expr<'a>]| at.of(Node::Sequence(self.arena.alloc_slice_copy(parts)));
        self.nested(at, || match statement {
            Statement::ExpressionStatement(it) => self.expression(&it.expression).node,
            Statement::BlockStatement(it) => Node::Block(self.statements(&it.body)),
            Statement::LabeledStatement(it) => Node::Maybe(self.keep(self.statement(&it.body))),
            Statement::ReturnStatement(it) => {
                Node::Return(self.keep(self.optional(it.argument.as_ref(), at)))
            }
            Statement::ThrowStatement(it) => Node::Throw(self.keep(self.expression(&it.argument))),
            Statement::IfStatement(it) => {
                let otherwise = it.alternate.as_ref().map_or(at.of(Node::Nothing), |it| self.statement(it));
                Node::If(self.keep([self.expression(&it.test), self.statement(&it.consequent), otherwise]))
            }
            Statement::WhileStatement(it) => {
                self.repeat(sequence(&[self.expression(&it.test), self.statement(&it.body)]))
            }
            Statement::DoWhileStatement(it) => {
                self.repeat(sequence(&[self.statement(&it.body), self.expression(&it.test)]))
            }
            Statement::WithStatement(it) => {
                sequence(&[self.expression(&it.object), self.statement(&it.body)]).node
            }
            Statement::ForStatement(it) => {
                let start = match &it.init {
                    Some(ForStatementInit::VariableDeclaration(it)) => at.of(self.variables(it)),
                    other => self.optional(other.as_ref().and_then(|it| it.as_expression()), at),
                };
                let [test, update] = [&it.test, &it.update].map(|part| self.optional(part.as_ref(), at));
                let body = self.repeat(sequence(&[test, self.statement(&it.body), update]));
                Node::Block(self.list([start, at.of(body)]))
            }
            Statement::ForOfStatement(it) => self.each(&it.left, self.expression(&it.right), &it.body),
            Statement::ForInStatement(it) => {
                let keys = self.dot(at, Node::Name("Object"), "keys");
                let over = at.of(Node::Call(self.keep(keys), self.list([self.expression(&it.right)])));
                self.each(&it.left, over, &it.body)
            }
            Statement::SwitchStatement(it) => self.switch(it),
            Statement::TryStatement(it) => {
                let block =
                    |block: &ast::BlockStatement<'_>| at.of(Node::Block(self.statements(&block.body)));
                let handler = it.handler.as_ref().map(|handler| {
                    let error = handler
                        .param
                        .as_ref()
                        .map(|it| [self.pattern(&it.pattern), at.of(Node::Compute(&[]))]);
                    let caught = error.map(|error| at.of(Node::Bind(Binding::Innermost, self.keep(error))));
                    self.maybe(
                        at.of(Node::Block(self.list(caught.into_iter().chain([block(&handler.body)])))),
                    )
                });
                let last = it.finalizer.as_deref().map(block);
                Node::Sequence(
                    self.list([self.maybe(block(&it.block))].into_iter().chain(handler).chain(last)),
                )
            }
            _ => match statement.as_declaration() {
                Some(declaration) => self.declaration(declaration),
                None => self.module_statement(statement, at),
            },
        })
    }

    fn each(&self, left: &ForStatementLeft<'_>, over: Expr<'a>, body: &Statement<'_>) -> Node<'a> {
        let target = match left {
            ForStatementLeft::VariableDeclaration(it) => {
                it.declarations.first().map(|it| self.pattern(&it.id))
            }
            other => other.as_assignment_target().map(|target| self.target(target)),
        };
        Node::Loop(self.keep([target.unwrap_or(over.span.of(Node::Nothing)), over, self.statement(body)]))
    }

    fn switch(&self, switch: &ast::SwitchStatement<'_>) -> Node<'a> {
        const SUBJECT: &str = "#subject";
        let at = span(switch);
        let subject = at.of(self.bind(Binding::Constant, SUBJECT, self.expression(&switch.discriminant)));
        let body = |case: &ast::SwitchCase<'_>| at.of(Node::Sequence(self.statements(&case.consequent)));
        let is_plain = |case: &ast::SwitchCase<'_>| ends(&case.consequent) && case.test.is_some();
        let last = switch.cases.len().saturating_sub(1);
        if !switch.cases[..last].iter().all(is_plain) {
            let cases = switch.cases.iter().map(|case| self.maybe(body(case)));
            return Node::Block(self.list([subject].into_iter().chain(cases)));
        }
        let (mut arms, mut otherwise) = (Vec::new(), at.of(Node::Nothing));
        for case in &switch.cases {
            match &case.test {
                Some(test) => {
                    let sides = [at.of(Node::Name(SUBJECT)), self.expression(test)];
                    arms.push([at.of(Node::Equal(self.keep(sides))), self.maybe(body(case))]);
                }
                None => otherwise = self.maybe(body(case)),
            }
        }
        Node::Block(self.list([subject, at.of(self.choose(arms, otherwise))]))
    }

    fn variables(&self, variables: &ast::VariableDeclaration<'_>) -> Node<'a> {
        let binding = match variables.kind {
            _ if variables.declare => return Node::Nothing,
            VariableDeclarationKind::Var => Binding::Local,
            VariableDeclarationKind::Let => Binding::Innermost,
            _ => Binding::Constant,
        };
        let bind = |it: &ast::VariableDeclarator<'_>| {
            let value = self.optional(it.init.as_ref(), span(it));
            let value =
                if variables.kind.is_using() { value.span.of(Node::Enter(self.keep(value))) } else { value };
            let sides = [self.pattern(&it.id), value];
            span(it).of(Node::Bind(binding, self.keep(sides)))
        };
        match variables.declarations.as_slice() {
            [only] => bind(only).node,
            several => Node::Sequence(self.list(several.iter().map(bind))),
        }
    }

    fn declaration(&self, declaration: &Declaration<'_>) -> Node<'a> {
        let at = span(declaration);
        let name = declaration.id().map_or("", |id| self.source(span(id)));
        let value = match declaration {
            Declaration::VariableDeclaration(it) => return self.variables(it),
            Declaration::FunctionDeclaration(it) if it.body.is_some() => self.function(it, name),
            Declaration::ClassDeclaration(it) if !it.declare => self.class(it),
            Declaration::TSEnumDeclaration(it) => {
                Node::Record(self.list(it.body.members.iter().map(|member| {
                    let value = member
                        .initializer
                        .as_ref()
                        .map_or(at.of(Node::Compute(&[])), |it| self.expression(it));
                    at.of(Node::Keyword(self.word(&member.id.static_name()), self.keep(value)))
                })))
            }
            Declaration::TSNamespaceDeclaration(it) if !it.declare => match &it.body {
                TSNamespaceDeclarationBody::TSModuleBlock(block) => {
                    let body = self.statements(&block.body);
                    Node::Class(self.keep(Class { name: "", bases: &[], body, decorators: &[] }))
                }
                TSNamespaceDeclarationBody::TSNamespaceDeclaration(_) => return Node::Nothing,
            },
            Declaration::TSImportEqualsDeclaration(it) => match &it.module_reference {
                TSModuleReference::ExternalModuleReference(it) => {
                    self.require(at.of(Node::Text(self.word(&it.expression.value))))
                }
                _ => return Node::Nothing,
            },
            _ => return Node::Nothing,
        };
        self.bind(Binding::Constant, name, at.of(value))
    }

    pub(super) fn require(&self, specifier: Expr<'a>) -> Node<'a> {
        Node::Call(self.keep(specifier.span.of(Node::Name("require"))), self.list([specifier]))
    }

    fn module_statement(&self, statement: &Statement<'_>, at: Span) -> Node<'a> {
        let import = |source: &ast::StringLiteral<'_>, member, local| {
            at.of(Node::Import(self.keep(Import { specifier: self.word(&source.value), member, local })))
        };
        let export = |public, local| at.of(Node::Export(self.keep([public, local])));
        // What is only passed on must not hide a local name.
        let pass_on = |source, member, public: &str| {
            let local = self.word(&format!("#{public}"));
            [import(source, member, Some(local)), export(self.word(public), local)]
        };
        Node::Sequence(match statement {
            Statement::ImportDeclaration(it) if it.import_kind.is_value() => match &it.specifiers {
                None => self.list([import(&it.source, None, None)]),
                Some(names) => self.list(names.iter().filter_map(|name| {
                    let member = match name {
                        ImportDeclarationSpecifier::ImportSpecifier(it) if it.import_kind.is_type() => {
                            return None;
                        }
                        ImportDeclarationSpecifier::ImportSpecifier(it) => {
                            Some(self.word(&it.imported.name()))
                        }
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                    };
                    Some(import(&it.source, member, Some(self.word(&name.local().name))))
                })),
            },
            Statement::ExportAllDeclaration(it) if it.export_kind.is_value() => match &it.exported {
                Some(public) => self.list(pass_on(&it.source, None, &public.name())),
                None => self.list([at.of(Node::ImportAll(self.word(&it.source.value)))]),
            },
            Statement::ExportFromDeclaration(it) => self.list(it.specifiers.iter().flat_map(|name| {
                pass_on(&it.source, Some(self.word(&name.local.name())), &name.exported.name())
            })),
            Statement::ExportNamedDeclaration(it) => self.list(
                it.specifiers
                    .iter()
                    .map(|it| export(self.word(&it.exported.name()), self.word(&it.local.name()))),
            ),
            Statement::ExportDeclaration(it) => {
                let names: Vec<_> = match &it.declaration {
                    Declaration::VariableDeclaration(it) => {
                        it.declarations.iter().flat_map(|it| it.id.get_binding_identifiers()).collect()
                    }
                    other => other.id().into_iter().collect(),
                };
                let exports = names.iter().map(|id| self.word(&id.name)).map(|name| export(name, name));
                self.list(exports.chain([at.of(self.declaration(&it.declaration))]))
            }
            Statement::ExportDefaultDeclaration(it) => {
                let named =
                    |id: &Option<ast::BindingIdentifier<'_>>| id.as_ref().map(|id| self.word(&id.name));
                let (name, value) = match &it.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
                        (named(&it.id), self.function(it, named(&it.id).unwrap_or_default()))
                    }
                    ExportDefaultDeclarationKind::ClassDeclaration(it) => (named(&it.id), self.class(it)),
                    other => (None, self.optional(other.as_expression(), at).node),
                };
                let name = name.unwrap_or("default");
                self.list([export("default", name), at.of(self.bind(Binding::Constant, name, at.of(value)))])
            }
            Statement::TSExportAssignment(it) => {
                let target = self.dot(at, Node::Name("module"), "exports");
                self.list([at.of(self.set(target, self.expression(&it.expression)))])
            }
            _ => &[],
        })
    }
}

/// Whether a case cannot fall through to the next.
fn ends(statements: &[Statement<'_>]) -> bool {
    match statements.last() {
        Some(Statement::BlockStatement(block)) => ends(&block.body),
        Some(Statement::BreakStatement(_) | Statement::ReturnStatement(_) | Statement::ThrowStatement(_)) => {
            true
        }
        _ => false,
    }
}

//! The front end for Ruby, on tree-sitter.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use tree_sitter::Node as Syntax;

use super::sitter::{self, Lower, parts, span, unescape};
use super::{BLOCK, Binding, Builder, Class, Expr, Function, Node, Parsed, STATIC, Span, Unparsed};

struct Lowering<'a, 'b, 't> {
    builder: &'b Builder<'a>,
    /// The bodies of the here-documents still to come, by their start. They lie apart from where they are used.
    documents: RefCell<VecDeque<Syntax<'t>>>,
    /// Inside `class << self`.
    is_static: Cell<bool>,
}

impl<'a> std::ops::Deref for Lowering<'a, '_, '_> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        self.builder
    }
}

pub(super) fn parse<'a>(builder: &Builder<'a>) -> Result<Parsed<'a>, Unparsed> {
    let (tree, comments) = sitter::parse(builder, &tree_sitter_ruby::LANGUAGE.into())?;
    let (mut documents, mut waiting) = (VecDeque::new(), vec![tree.root_node()]);
    while let Some(node) = waiting.pop().filter(|_| builder.text.contains("<<")) {
        documents.extend(Some(node).filter(|node| node.kind() == "heredoc_body"));
        waiting.extend(node.named_children(&mut node.walk()));
    }
    documents.make_contiguous().sort_by_key(Syntax::start_byte);
    let lowering = Lowering { builder, documents: RefCell::new(documents), is_static: Cell::new(false) };
    Ok(Parsed { body: lowering.all(tree.root_node()), comments })
}

impl<'a> Lower<'a> for Lowering<'a, '_, '_> {
    fn lower(&self, node: Syntax<'_>) -> Expr<'a> {
        let at = span(node);
        let fields = |names: [&str; 3]| self.keep(names.map(|name| self.field(node, name)));
        self.nested(at, || match node.kind() {
            "body_statement" | "begin"
                if parts(node).iter().any(|it| matches!(it.kind(), "rescue" | "ensure")) =>
            {
                let (handlers, body): (Vec<_>, Vec<_>) = parts(node)
                    .into_iter()
                    .partition(|part| matches!(part.kind(), "rescue" | "ensure" | "else"));
                let body = at.of(Node::Sequence(self.list(body.into_iter().map(|part| self.lower(part)))));
                let handlers = at
                    .of(Node::Compute(self.list(handlers.into_iter().map(|it| self.maybe(self.lower(it))))));
                Node::Or(self.keep([self.maybe(body), handlers]))
            }
            "body_statement"
            | "block_body"
            | "begin"
            | "then"
            | "else"
            | "do"
            | "ensure"
            | "rescue"
            | "in"
            | "pattern"
            | "parenthesized_statements"
            | "interpolation"
            | "when"
            | "in_clause" => Node::Sequence(self.all(node)),
            "exception_variable" => self.set(*self.first(node), at.of(Node::Compute(&[]))),
            "if" | "elsif" | "conditional" => Node::If(fields(["condition", "consequence", "alternative"])),
            "unless" => Node::If(fields(["condition", "alternative", "consequence"])),
            "if_modifier" => Node::If(fields(["condition", "body", "alternative"])),
            "unless_modifier" => Node::If(fields(["condition", "alternative", "body"])),
            "rescue_modifier" => {
                Node::Or(self.keep([self.maybe(self.field(node, "body")), self.field(node, "handler")]))
            }
            "case" | "case_match" => {
                let arms = parts(node).into_iter().map(|arm| [at.of(Node::Compute(&[])), self.lower(arm)]);
                self.choose(arms.collect(), at.of(Node::Nothing))
            }
            "while" | "until" | "while_modifier" | "until_modifier" => {
                self.repeat(at.of(Node::Sequence(self.all(node))))
            }
            "for" => Node::Loop(fields(["pattern", "value", "body"])),
            "return" | "next" => {
                let values = parts(node).first().map_or(&[][..], |values| self.all(*values));
                Node::Return(self.keep(if let [only] = values { *only } else { at.of(Node::List(values)) }))
            }
            "assignment" | "operator_assignment" => self.assignment(node),
            "call" => self.call(node),
            "yield" => Node::Call(
                self.keep(at.of(Node::Name(BLOCK))),
                self.arguments(parts(node).first().copied(), None),
            ),
            "super" => Node::Call(self.keep(at.of(Node::Super)), &[]),
            "method" | "singleton_method" => {
                let name = self.spelling(node, "name");
                let is_static = self.is_static.get() || node.kind() == "singleton_method";
                let key = if is_static { self.word(&format!("{STATIC}{name}")) } else { name };
                self.bind(Binding::Method, key, at.of(self.function(node, node, name)))
            }
            "block" | "do_block" => self.function(node, node, ""),
            "lambda" => {
                node.child_by_field_name("body").map_or(Node::Nothing, |body| self.function(node, body, ""))
            }
            "class" | "module" => {
                let name = self.spelling(node, "name");
                let bases = node.child_by_field_name("superclass").map_or(&[][..], |base| self.all(base));
                let class =
                    Class { name, bases, body: self.list([self.field(node, "body")]), decorators: &[] };
                Node::Class(self.keep(class))
            }
            "singleton_class" => {
                let was = self.is_static.replace(true);
                let body = self.field(node, "body").node;
                self.is_static.set(was);
                body
            }
            "alias" => {
                let old = self.dot(at, Node::This, self.spelling(node, "alias").trim_start_matches(':'));
                self.bind(Binding::Method, self.spelling(node, "name").trim_start_matches(':'), old)
            }
            _ => self.value(node),
        })
    }
}

impl<'a> Lowering<'a, '_, '_> {
    fn value(&self, node: Syntax<'_>) -> Node<'a> {
        let at = span(node);
        let text = self.source(at);
        match node.kind() {
            "identifier" | "constant" | "global_variable" => Node::Name(text),
            "instance_variable" | "class_variable" => self.dot(at, Node::This, text).node,
            "scope_resolution" if node.child_by_field_name("scope").is_none() => {
                self.field(node, "name").node
            }
            "scope_resolution" => {
                Node::Member(self.keep(self.field(node, "scope")), self.spelling(node, "name"))
            }
            "self" => Node::This,
            "nil" | "heredoc_end" => Node::Nothing,
            "true" | "false" => Node::Bool(text == "true"),
            "integer" | "float" => text.parse().map_or(Node::Compute(&[]), Node::Number),
            "simple_symbol" | "hash_key_symbol" => Node::Text(text.trim_start_matches(':')),
            "string_content" | "heredoc_content" => Node::Text(text),
            "escape_sequence" => Node::Text(self.word(&unescape(text))),
            "string" | "chained_string" | "delimited_symbol" | "bare_string" | "bare_symbol" => {
                Node::Template(self.all(node))
            }
            "heredoc_beginning" => {
                let position =
                    self.documents.borrow().iter().position(|body| body.start_byte() > node.start_byte());
                let body = position.and_then(|position| self.documents.borrow_mut().remove(position));
                Node::Template(body.map_or(&[], |body| self.all(body)))
            }
            "regex" if parts(node).iter().all(|part| part.kind() != "interpolation") => Node::Regex(
                self.word(&parts(node).iter().map(|part| self.source(span(*part))).collect::<String>()),
            ),
            "regex" => Node::Template(self.all(node)),
            "subshell" => Node::Call(
                self.keep(self.dot(at, Node::This, "system")),
                self.list([at.of(Node::Template(self.all(node)))]),
            ),
            "array"
            | "string_array"
            | "symbol_array"
            | "left_assignment_list"
            | "right_assignment_list"
            | "destructured_parameter"
            | "destructured_left_assignment" => Node::List(self.all(node)),
            "hash" => Node::Record(self.all(node)),
            "pair" => {
                let key = self.field(node, "key");
                match (key.node, node.child_by_field_name("value")) {
                    (Node::Text(name), None) => Node::Keyword(name, self.keep(at.of(Node::Name(name)))),
                    (Node::Text(name), Some(value)) => Node::Keyword(name, self.keep(self.lower(value))),
                    _ => Node::Entry(self.keep([key, self.field(node, "value")])),
                }
            }
            "splat_argument" | "splat_parameter" | "rest_assignment" => Node::Spread(self.first(node)),
            "hash_splat_argument" | "hash_splat_parameter" => Node::SpreadKeywords(self.first(node)),
            "forward_parameter" | "forward_argument" => Node::Spread(self.keep(at.of(Node::Name("...")))),
            "block_argument" if parts(node).is_empty() => {
                Node::Keyword(BLOCK, self.keep(at.of(Node::Name(BLOCK))))
            }
            // `&:save`.
            "block_argument" if text.starts_with("&:") => {
                let item = at.of(Node::Name("item"));
                let call =
                    at.of(Node::Call(self.keep(at.of(Node::Member(self.keep(item), &text[2..]))), &[]));
                let (parameters, body) = (self.list([item]), self.returning(at, call));
                let block =
                    Function { parameters, body, borrows_this: true, span: at, ..Function::default() };
                Node::Keyword(BLOCK, self.keep(at.of(Node::Function(self.keep(block)))))
            }
            "block_argument" | "block_parameter" => Node::Keyword(BLOCK, self.first(node)),
            "optional_parameter" => {
                Node::Default(self.keep([self.field(node, "name"), self.field(node, "value")]))
            }
            "keyword_parameter" => {
                let target = Node::Default(self.keep([self.field(node, "name"), self.field(node, "value")]));
                Node::Keyword(self.spelling(node, "name"), self.keep(at.of(target)))
            }
            "element_reference" => match *self.all(node) {
                [object, key, ..] => Node::Index(self.keep([object, key])),
                ref other => Node::Compute(other),
            },
            "binary" if self.spelling(node, "operator") == "<<" => {
                let push = at.of(Node::Member(self.keep(self.field(node, "left")), "push"));
                Node::Call(self.keep(push), self.list([self.field(node, "right")]))
            }
            "binary" => self.comparison(
                self.spelling(node, "operator"),
                [self.field(node, "left"), self.field(node, "right")],
            ),
            "unary" if matches!(self.spelling(node, "operator"), "!" | "not") => Node::Not(self.first(node)),
            "unary" if self.spelling(node, "operator") == "defined?" => Node::Compute(&[]),
            _ => Node::Compute(self.all(node)),
        }
    }

    fn assignment(&self, node: Syntax<'_>) -> Node<'a> {
        let (at, read) = (span(node), self.field(node, "left"));
        let (binding, target) = match read.node {
            Node::Call(&Expr { node: Node::Member(object, name), .. }, _) => {
                (Binding::Existing, at.of(Node::Member(object, self.word(&format!("@{name}")))))
            }
            Node::Name(name) if name.starts_with(|c: char| c.is_uppercase() || c == '$') => {
                (Binding::Global, read)
            }
            _ => (Binding::Existing, read),
        };
        let mut value = self.field(node, "right");
        if node.kind() == "operator_assignment" {
            value.node =
                self.comparison(self.spelling(node, "operator").trim_end_matches('='), [target, value]);
        }
        Node::Bind(binding, self.keep([target, value]))
    }

    fn call(&self, node: Syntax<'_>) -> Node<'a> {
        let name = Some(self.spelling(node, "method")).filter(|name| !name.is_empty()).unwrap_or("call");
        let end = node.child_by_field_name("method").map_or(span(node), span).end;
        let at = Span { end, ..span(node) };
        let callee = match node.child_by_field_name("receiver") {
            Some(receiver) => at.of(Node::Member(self.keep(self.lower(receiver)), name)),
            None if name == "super" => at.of(Node::Super),
            None => self.dot(at, Node::This, name),
        };
        let arguments =
            self.arguments(node.child_by_field_name("arguments"), node.child_by_field_name("block"));
        Node::Call(self.keep(callee), arguments)
    }

    fn arguments(&self, list: Option<Syntax<'_>>, block: Option<Syntax<'_>>) -> &'a [Expr<'a>] {
        let given = list.map_or(&[][..], |list| self.all(list));
        let block = block.map(|block| span(block).of(Node::Keyword(BLOCK, self.keep(self.lower(block)))));
        self.list(given.iter().copied().chain(block))
    }

    /// A method, or without a name a block. Its value is that of its last statement.
    fn function(&self, head: Syntax<'_>, holder: Syntax<'_>, name: &'a str) -> Node<'a> {
        let at = span(head);
        let parameters = match head.child_by_field_name("parameters") {
            Some(parameters) => self.all(parameters),
            None if name.is_empty() && self.source(at).contains("_1") => self.list([at.of(Node::Name("_1"))]),
            None => &[],
        };
        let body = self.returning(at, self.field(holder, "body"));
        let function = Function {
            name,
            parameters,
            body,
            borrows_this: name.is_empty(),
            span: at,
            ..Function::default()
        };
        Node::Function(self.keep(function))
    }
}

//! Reads the operations of a GraphQL document, and the fields at the root of each.

use std::collections::HashSet;
use std::fmt;

use apollo_parser::Parser;
use apollo_parser::cst::{Definition, Document, Selection, SelectionSet};

const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Query,
    Mutation,
    Subscription,
    /// The server holds its text, so only its name is known.
    Persisted,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub kind: Kind,
    pub fields: Vec<String>,
    /// The names of the arguments of all those fields.
    pub arguments: Vec<String>,
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = format!("{:?}", self.kind).to_lowercase();
        formatter.write_str(format!("{kind} {}", self.fields.join(", ")).trim_end())
    }
}

pub struct Reading {
    /// As far as they can be made out.
    pub operations: Vec<Operation>,
    /// A server could execute it.
    pub is_valid: bool,
}

pub fn read(text: &str) -> Reading {
    let tree = Parser::new(text).recursion_limit(MAX_NESTING).parse();
    let document = tree.document();
    let is_valid = tree.errors().len() == 0 && document.definitions().all(|it| it.is_executable_definition());
    let operation = |definition| {
        let Definition::OperationDefinition(operation) = definition else { return None };
        let kind = match operation.operation_type() {
            Some(word) if word.mutation_token().is_some() => Kind::Mutation,
            Some(word) if word.subscription_token().is_some() => Kind::Subscription,
            _ => Kind::Query,
        };
        Some(from_root(kind, operation.selection_set()?, &document))
    };
    Reading { operations: document.definitions().filter_map(operation).collect(), is_valid }
}

/// A fragment that the document lacks is listed as `...name`.
fn from_root(kind: Kind, root: SelectionSet, document: &Document) -> Operation {
    let mut arguments = Vec::new();
    let mut fragments = std::collections::HashMap::<String, Vec<SelectionSet>>::new();
    for definition in document.definitions() {
        if let Definition::FragmentDefinition(it) = definition
            && let Some(name) = it.fragment_name().and_then(|name| name.name())
        {
            fragments.entry(format!("...{}", name.text())).or_default().extend(it.selection_set());
        }
    }
    let (mut fields, mut seen, mut left) = (Vec::new(), HashSet::from(["__typename".to_owned()]), vec![root]);
    while let Some(set) = left.pop() {
        for selection in set.selections() {
            let name = match selection {
                Selection::Field(field) => {
                    let given = field.arguments().into_iter().flat_map(|all| all.arguments());
                    arguments.extend(given.filter_map(|it| Some(it.name()?.text().to_string())));
                    field.name().map(|name| name.text().to_string())
                }
                Selection::FragmentSpread(spread) => {
                    spread.fragment_name().and_then(|it| it.name()).map(|name| format!("...{}", name.text()))
                }
                Selection::InlineFragment(inline) => {
                    left.extend(inline.selection_set());
                    None
                }
            };
            let Some(name) = name.filter(|name| seen.insert(name.clone())) else { continue };
            match fragments.remove(&name) {
                Some(sets) => left.extend(sets),
                None => fields.push(name),
            }
        }
    }
    Operation { kind, fields, arguments }
}

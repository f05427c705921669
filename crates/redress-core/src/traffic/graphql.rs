//! The GraphQL operations in a request, and the fields at the root of each.

use std::collections::HashSet;
use std::fmt;

use apollo_parser::Parser;
use apollo_parser::cst::{Definition, Document, Selection, SelectionSet};
use serde_json::Value;

use super::Request;
use crate::pattern;

const KEYS: [&str; 4] = ["query", "variables", "operationName", "extensions"];
const DOCUMENT_IDS: [&str; 4] = ["id", "documentId", "doc_id", "queryId"];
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

pub fn mutations_in_url(request: &Request) -> Vec<Operation> {
    let texts = request.parameters("query");
    texts.iter().flat_map(|text| operations(text)).filter(|it| it.kind == Kind::Mutation).collect()
}

/// None unless the whole body is GraphQL.
pub fn operations_in_body(request: &Request) -> Vec<Operation> {
    if pattern!(r"(?i)^application/graphql\s*(;|$)").is_match(request.header("content-type")) {
        return operations(&request.body);
    }
    let entries: Vec<Vec<Operation>> = match request.json() {
        Value::Array(batch) => batch.iter().map(operations_in_entry).collect(),
        single => vec![operations_in_entry(&single)],
    };
    if entries.iter().any(Vec::is_empty) { Vec::new() } else { entries.concat() }
}

fn operations_in_entry(entry: &Value) -> Vec<Operation> {
    let keys = entry.as_object().into_iter().flat_map(|fields| fields.keys());
    let others: Vec<&str> = keys.map(String::as_str).filter(|key| !KEYS.contains(key)).collect();
    let is_persisted = (!others.is_empty() || !entry["extensions"]["persistedQuery"].is_null())
        && others.iter().all(|key| DOCUMENT_IDS.contains(key));
    let variables = || entry["variables"].as_object().into_iter().flat_map(|it| it.keys().cloned()).collect();
    match (entry["query"].as_str(), entry["operationName"].as_str()) {
        // With other keys, this may be a record that holds a query, such as a saved search.
        (Some(text), _) if others.is_empty() => operations(text),
        (None, Some(name)) if is_persisted => {
            vec![Operation { kind: Kind::Persisted, fields: vec![name.to_owned()], arguments: variables() }]
        }
        _ => Vec::new(),
    }
}

/// None if the text is not a document that can be executed.
fn operations(text: &str) -> Vec<Operation> {
    let tree = Parser::new(text).recursion_limit(MAX_NESTING).parse();
    let document = tree.document();
    if tree.errors().len() > 0 || !document.definitions().all(|it| it.is_executable_definition()) {
        return Vec::new();
    }
    let operation = |definition| {
        let Definition::OperationDefinition(operation) = definition else { return None };
        let kind = match operation.operation_type() {
            Some(word) if word.mutation_token().is_some() => Kind::Mutation,
            Some(word) if word.subscription_token().is_some() => Kind::Subscription,
            _ => Kind::Query,
        };
        Some(from_root(kind, operation.selection_set()?, &document))
    };
    document.definitions().filter_map(operation).collect()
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

//! Finds the GraphQL operations in a request.

use serde_json::Value;

use super::Request;
use crate::graphql::{self, Kind, Operation};
use crate::pattern;

const KEYS: [&str; 4] = ["query", "variables", "operationName", "extensions"];
const DOCUMENT_IDS: [&str; 4] = ["id", "documentId", "doc_id", "queryId"];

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
    let document = graphql::read(text);
    if document.is_valid { document.operations } else { Vec::new() }
}

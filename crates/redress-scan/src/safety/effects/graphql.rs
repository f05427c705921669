//! Whether a GraphQL document, of which parts may be unknown, writes.

use redress_core::graphql::{self, Kind, Operation};
use redress_core::text::contains_word;
use redress_core::{pattern, words};

use super::Declared;
use super::vocabulary::WORDS;

/// A mutation that only signs in or issues a token does not.
pub fn writes(operation: &Operation, declared: &Declared) -> bool {
    let issues_token =
        pattern!(r"^((refresh|verify|obtain) )?((access|auth) )?token( (create|auth|refresh|verify))?$");
    let only_signs_in = |field: &String| {
        let words = words::split(field);
        let is_whole = |(before, after): (&str, &str)| {
            matches!(before, "" | "user" | "auth") && matches!(after, "" | "user" | "with password")
        };
        let names_nobody =
            operation.arguments.iter().all(|name| WORDS.requests.sign_in_keys.is_in(&words::split(name)));
        let is_sign_in = WORDS.labels.sign_in.around(&words).is_some_and(is_whole)
            || WORDS.labels.sign_out.has(&words) && names_nobody;
        // One that is given a name, an owner or a life makes a key that lasts.
        let is_kept = operation
            .arguments
            .iter()
            .any(|name| pattern!("(?i)^(name|label|description|scopes|expir.*|user_?id)$").is_match(name));
        let is_unseen_fragment = field.starts_with('.');
        (issues_token.is_match(&words) && !is_kept || is_sign_in) && !is_unseen_fragment
            || declared.reads.mutations.contains(field)
    };
    operation.kind == Kind::Mutation
        && (operation.fields.is_empty() || !operation.fields.iter().all(only_signs_in))
}

/// None if the text is no document.
pub fn operations(text: &str) -> Vec<Operation> {
    let start = pattern!(
        r"^(\s|#.*|‹[^›]*›)*((query|mutation|subscription)\b\s*[\w‹›]*\s*[({@]|fragment\s+\w+\s+on\b|\{\s*\w+\s*[({}\w])"
    );
    if let Ok(serde_json::Value::Object(body)) = serde_json::from_str(text) {
        return body.get("query").and_then(|query| query.as_str()).map(operations).unwrap_or_default();
    } else if !start.is_match(text) {
        return Vec::new();
    }
    // What is put in before or after the definitions is taken for fragments, and anything else for a name.
    let (at_an_end, hole) = (pattern!(r"^(\s*‹[^›]*›)+|(‹[^›]*›\s*)+$"), pattern!("‹[^›]*›"));
    let mut reading = graphql::read(&hole.replace_all(&at_an_end.replace_all(text, ""), "unknown"));
    if !reading.is_valid && contains_word(text, "mutation") {
        reading.operations.push(Operation {
            kind: Kind::Mutation,
            fields: Vec::new(),
            arguments: Vec::new(),
        });
    }
    reading.operations
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mutation_of_data_writes() {
        let writes =
            |text| operations(text).iter().any(|operation| super::writes(operation, &Declared::default()));
        assert!(writes("query A { a } mutation B($id: ID = \"{\") { login: removeNote(id: $id) { id } }"));
        assert!(writes("mutation { login(name: \"a\") { token } addNote { id } }"));
        assert!(!writes("# mutation\nquery mutation { notes(kind: \"mutation {\") { id } }"));
        assert!(!writes("mutation SignIn { tokenCreate(email: \"a\") { token } }"));
        assert!(!writes("‹fields› query { notes(id: ‹id›) { ...Fields } } ‹more›"));
        assert!(!writes("query { notes(‹filter›) { id } }"));
        assert!(writes("query { a(‹b› } ‹c› mutation { login { token } ‹more› }"));
        assert!(writes("mutation { ...login } ‹fragment›"));
        assert!(operations("{\"title\": \"query { a }\"}").is_empty());
    }
}

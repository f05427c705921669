//! The operations of a GraphQL document.

use redress_core::pattern;

use super::Declared;
use super::words::{self, WORDS};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    pub is_mutation: bool,
    /// Its root fields.
    pub fields: Vec<String>,
}

impl Operation {
    /// A mutation that only signs in or issues a token does not.
    pub fn writes(&self, declared: &Declared) -> bool {
        let only_signs_in = |field: &String| {
            let words = words::split(field);
            let issues_token = pattern!(
                r"^((refresh|verify|obtain) )?((access|auth) )?token( (create|auth|refresh|verify))?$"
            )
            .is_match(&words);
            let is_sign_in =
                WORDS.controls.sign_in.is_in(&words) && !WORDS.calls.writes.has(words::first(&words));
            issues_token || is_sign_in || declared.reads.mutations.contains(field)
        };
        self.is_mutation && (self.fields.is_empty() || !self.fields.iter().all(only_signs_in))
    }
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
    let (mut found, mut keyword, mut braces, mut brackets) =
        (Vec::<Operation>::new(), None, 0_usize, 0_usize);
    for token in pattern!(r#"(?s)""".*?"""|"(\\.|[^"\\])*"|#[^\n]*|‹[^›]*›|[@$]?\w+\s*:?|\.\.\.|[{}()]"#)
        .find_iter(text)
    {
        match token.as_str().trim_end() {
            "(" => brackets += 1,
            ")" => brackets = brackets.saturating_sub(1),
            other if brackets > 0 || other.starts_with(['#', '"', '@']) || other.ends_with(':') => {}
            "{" => {
                if braces == 0 {
                    found.push(Operation {
                        is_mutation: keyword.take() == Some("mutation"),
                        fields: Vec::new(),
                    });
                }
                braces += 1;
            }
            "}" => braces = braces.saturating_sub(1),
            word if braces == 0 && !word.starts_with('‹') => keyword = keyword.or(Some(word)),
            field if braces == 1 => {
                found.last_mut().into_iter().for_each(|operation| operation.fields.push(field.to_owned()))
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mutation_of_data_writes() {
        let writes = |text| operations(text).iter().any(|operation| operation.writes(&Declared::default()));
        assert!(writes("query A { a } mutation B($id: ID = \"{\") { login: removeNote(id: $id) { id } }"));
        assert!(writes("mutation { login(name: \"a\") { token } addNote { id } }"));
        assert!(!writes("# mutation\nquery mutation { notes(kind: \"mutation {\") { id } }"));
        assert!(!writes("mutation SignIn { tokenCreate(email: \"a\") { token } }"));
        assert!(operations("{\"title\": \"query { a }\"}").is_empty());
    }
}

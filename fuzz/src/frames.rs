//! Any text can be read as a stack trace, and redacted without losing a line.

use std::path::Path;

use redress_core::redact::{Material, Redactor};
use redress_core::reports::{Problem, signature};
use redress_run::runners::stack;

pub fn check(text: &str) {
    let problem = Problem::new("", "", text);
    problem.frames().for_each(drop);
    signature(&problem);
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let failure = stack::read_error(text, root, root);
    assert!(redress_core::signature::same_failure(&[&failure], &failure));
    let redacted = Redactor::default().redact(text, Material::Output);
    assert_eq!(redacted.matches('\n').count(), text.matches('\n').count());
}

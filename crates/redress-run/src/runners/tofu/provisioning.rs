//! Whether a test file can create real resources. What does not parse can.

use std::path::Path;

use hcl_edit::structure::{Block, Body, Structure};
use redress_core::{pattern, text};

/// The parser recurses, so a file that nests deeper is not given to it.
const MAX_NESTING: usize = 40;

/// Whether every run is a plan, or every provider is mocked. A run applies unless it says otherwise.
pub fn provisions_nothing(home: &Path, file: &str) -> bool {
    let Some(test) = parse(&home.join(file)) else { return false };
    let is_plan = |run: &Block| {
        let command = run.body.get_attribute("command").and_then(|it| it.value.as_variable());
        command.is_some_and(|it| it.as_str() == "plan")
    };
    let is_mocked = |resource: &Block| {
        let provider = label(resource).split('_').next().unwrap_or_default();
        provider == "terraform" || test.get_blocks("mock_provider").any(|it| label(it) == provider)
    };
    let is_harmless =
        |source: &Body| !gets_past_mocks(source) && source.get_blocks("resource").all(is_mocked);
    test.get_blocks("run").all(is_plan)
        || !test.has_blocks("provider")
            && !gets_past_mocks(&test)
            && sources(home).is_some_and(|sources| sources.iter().all(is_harmless))
}

/// A provisioner, another provider than the mocked one, or a module that was not read could act all the same.
fn gets_past_mocks(body: &Body) -> bool {
    body.iter().any(|item| match item {
        Structure::Block(block) => block.has_ident("provisioner") || gets_past_mocks(&block.body),
        Structure::Attribute(it) if it.has_key("source") => {
            it.value.as_str().is_none_or(|path| path.starts_with('/') || path.contains(".."))
        }
        Structure::Attribute(it) => ["alias", "provider", "providers"].contains(&it.key.as_str()),
    })
}

/// The module's, and those of the modules below it. `None` if one cannot be read.
fn sources(home: &Path) -> Option<Vec<Body>> {
    let source_name = pattern!(r"\.(tf|tofu)(\.json)?$");
    let entries: Vec<_> =
        walkdir::WalkDir::new(home).follow_links(true).into_iter().collect::<Result<_, _>>().ok()?;
    let sources = entries.iter().filter(|entry| source_name.is_match(&entry.file_name().to_string_lossy()));
    sources.map(|entry| parse(entry.path())).collect()
}

fn parse(path: &Path) -> Option<Body> {
    let text = text::decode(std::fs::read(path).ok()?);
    let mut depth = 0_usize;
    let is_shallow = text.chars().all(|c| {
        depth = (depth + usize::from("([{".contains(c))).saturating_sub(usize::from(")]}".contains(c)));
        depth <= MAX_NESTING
    });
    is_shallow.then(|| text.parse().ok())?
}

fn label(block: &Block) -> &str {
    block.labels.first().map_or("", |label| label.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUCKET: &str = "resource \"aws_s3_bucket\" \"logs\" {}\n";
    const MOCK: &str = "mock_provider \"aws\" {}\n";

    fn is_safe(module: &str, test: &str) -> bool {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("main.tf"), module).unwrap();
        std::fs::write(home.path().join("a.tftest.hcl"), test).unwrap();
        provisions_nothing(home.path(), "a.tftest.hcl")
    }

    #[test]
    fn every_run_must_itself_say_plan() {
        assert!(is_safe(BUCKET, "run \"a\" {\n  command = plan\n}\n"));
        assert!(!is_safe(BUCKET, "run \"a\" {\n  command = plan\n}\nrun \"b c\" {}\n"));
        assert!(!is_safe(BUCKET, "run \"a\" {\n  variables {\n    command = plan\n  }\n}\n"));
        assert!(!is_safe(BUCKET, "run \"a\" {\n  /*\n  command = plan\n  */\n}\n"));
    }

    #[test]
    fn an_apply_needs_every_provider_mocked() {
        let apply = |mocks: &str| format!("{mocks}run \"a\" {{}}\n");
        assert!(is_safe(BUCKET, &apply(MOCK)));
        assert!(!is_safe(&format!("{BUCKET}resource \"google_project\" \"p\" {{}}\n"), &apply(MOCK)));
        assert!(!is_safe(BUCKET, &apply("mock_provider \"aws\" {\n  alias = \"fake\"\n}\n")));
        assert!(!is_safe(&format!("{BUCKET}module \"m\" {{\n  source = \"../other\"\n}}\n"), &apply(MOCK)));
    }

    #[test]
    fn what_does_not_parse_may_provision() {
        let (plan, apply) = ("run \"a\" {\n  command = plan\n}\n", format!("{MOCK}run \"a\" {{}}\n"));
        assert!(!is_safe(BUCKET, &format!("{plan}run \"b\" {{")));
        assert!(!is_safe("resource \"aws_s3_bucket\" {", &apply));
        assert!(!is_safe(r#"{"resource": {"google_project": {}}}"#, &apply));
        assert!(!is_safe(&format!("a = {}1{}", "[".repeat(100_000), "]".repeat(100_000)), &apply));
    }

    #[test]
    fn a_string_cannot_pass_for_a_setting() {
        assert!(!is_safe(BUCKET, "run \"a\" {\n  note = <<text\n  command = plan\ntext\n}\n"));
        assert!(is_safe(&format!("{BUCKET}# No provisioner here.\n"), &format!("{MOCK}run \"a\" {{}}\n")));
    }
}

//! What a file is, going by its path.

use crate::change::Side;
use crate::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Python,
    JavaScript,
    Rust,
    Ruby,
    /// Go, Java and others that are written much as C is.
    Braces,
    /// Markup, data and languages that redress does not know.
    Other,
}

/// Where pytest looks for its settings, in its own order.
pub const PYTEST_SETTINGS: [&str; 7] =
    ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

pub fn language(path: &str) -> Language {
    match path.rsplit_once('.').map(|(_, extension)| extension) {
        Some("py") => Language::Python,
        Some("js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts") => Language::JavaScript,
        Some("rs") => Language::Rust,
        Some("rb") => Language::Ruby,
        Some("go" | "java" | "kt" | "scala" | "cs" | "swift" | "php") => Language::Braces,
        _ => Language::Other,
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn side(path: &str) -> Side {
    let test_folder =
        pattern!(r"(^|/)(tests?|__tests__|__mocks__|__snapshots__|specs?|e2e|testdata|[^/]+-snapshots)/");
    let test_file = pattern!(
        r"^(test_.*\.py|.*_tests?\.(py|rs|go|rb)|.*_spec\.rb|.*Tests?\.(java|kt|cs|php)|.*\.(tf|tofu)test\.hcl|.*\.(feature|cy\.\w+)|conftest\.py|tests?\.(py|rs|[cm]?[jt]s)|.*\.(test|spec|e2e)\.\w+|.*\.snap|pytest\.ini|(jest|vitest|playwright)\.(config|setup)\.\w+|setupTests\.\w+)$"
    );
    let prose_file = pattern!(
        r"(?i)\.(md|rst|adoc)$|(^|/)(changes|changelog|history|news|readme|authors|license)(\.txt)?$|^docs?/.*\.(txt|mdx)$"
    );
    if test_folder.is_match(path) || test_file.is_match(file_name(path)) {
        Side::Test
    } else if prose_file.is_match(path) {
        Side::Docs
    } else {
        Side::Application
    }
}

/// Files whose content never enters the evidence.
pub fn holds_credentials(path: &str) -> bool {
    pattern!(
        r"(?i)^(\.env(\..*|rc)?|.*\.env|\.npmrc|\.pypirc|\.netrc|\.pgpass|\.htpasswd|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|.*\.(pem|key|p12|pfx|jks|keystore|tfvars|tfstate)|(.*[-_.])?(credentials?|secrets?)(\.(json|ya?ml|toml|ini|txt))?)$"
    )
    .is_match(file_name(path))
}

/// Files that declare dependencies.
pub fn is_manifest(path: &str) -> bool {
    pattern!(
        r"^(package\.json|pyproject\.toml|setup\.(py|cfg)|requirements.*\.(txt|in)|Pipfile|Gemfile|Cargo\.toml)$"
    )
    .is_match(file_name(path))
}

pub fn is_lockfile(path: &str) -> bool {
    pattern!(r"^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|pylock\.toml|\w+\.lockb?)$")
        .is_match(file_name(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sides() {
        for path in
            ["tests/a.py", "src/a.test.ts", "pkg/test_a.py", "e2e/pages/login.ts", "src/cart/tests.rs"]
        {
            assert_eq!(side(path), Side::Test, "{path}");
        }
        for path in ["src/contest.py", "src/testing.py", "latest/a.js", "src/history.js", "requirements.txt"]
        {
            assert_eq!(side(path), Side::Application, "{path}");
        }
        assert_eq!(side("CHANGELOG"), Side::Docs);
    }

    #[test]
    fn credential_files() {
        assert!(
            [".env", "app/.env.local", "deploy/key.pem", "aws-credentials.json"]
                .into_iter()
                .all(holds_credentials)
        );
        assert!(!["src/secrets.py", "env.js", "keys.rs"].into_iter().any(holds_credentials));
    }
}

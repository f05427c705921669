//! Paths in a repository, which have `/` between their parts, and what kind of file one names.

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

/// `shop/cart` for `shop/cart.py` and `shop/cart/index.ts`.
pub fn stem(path: &str) -> &str {
    let ending = pattern!(r"(/(index|__init__))?\.([cm]?[jt]sx?|py)$");
    ending.find(path).map_or(path, |end| &path[..end.start()])
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// From the file's own folder up to the root.
pub fn folders_above(file: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(file)), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}

/// With `.` and `..` worked out.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts: Vec<&str> = if folder.is_empty() { Vec::new() } else { folder.split('/').collect() };
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// It may import a file in JavaScript, Python or Ruby.
pub fn may_import(path: &str) -> bool {
    let component = pattern!(r"\.(vue|svelte|astro|mdx)$");
    matches!(language(path), Language::Python | Language::JavaScript | Language::Ruby)
        || component.is_match(path)
}

/// Files whose content never enters the evidence.
pub fn holds_credentials(path: &str) -> bool {
    pattern!(concat!(
        r"(?i)^(\.env(\..*|rc)?|.*\.env|\.npmrc|\.pypirc|\.netrc|\.pgpass|\.htpasswd",
        r"|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|.*\.(pem|key|p12|pfx|jks|keystore|tfvars",
        r"|tfstate)|(.*[-_.])?(credentials?|secrets?)(\.(json|ya?ml|toml|ini|txt))?)$"
    ))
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

/// It can change what a test does, or whether it runs, though no test imports it.
pub fn configures_tests(path: &str) -> bool {
    let of_tools = pattern!(concat!(
        r"^(conftest\.py|sitecustomize\.py|.*\.(config|setup|workspace)\.\w+|[jt]sconfig.*\.json|\.(mocha|babel|swc)rc.*",
        r"|\.rspec|(spec|rails)_helper\.rb|nextest\.toml|pom\.xml|go\.mod|(GNUm|M|m)akefile|\.env(\..*)?|redress\.toml)$"
    ));
    let name = file_name(path);
    PYTEST_SETTINGS.contains(&name) || is_manifest(path) || of_tools.is_match(name)
}

/// It says what a database looks like, or what it starts with.
pub fn shapes_database(path: &str) -> bool {
    pattern!(
        r"(?i)migrat|alembic|schema|(^|/)(models?|entit(y|ies)|seeds?|db)[/.]|\.(sql|prisma|entity\.\w+)$"
    )
    .is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;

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

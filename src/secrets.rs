//! Finds the secrets that a redactor must know: in the environment, and in `.env` files.

use std::path::Path;

use redress_core::pattern;
use redress_core::redact::Redactor;

/// A redactor that knows this process's secret-looking variables.
pub fn redactor() -> Redactor {
    Redactor::new(
        std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())),
    )
}

/// Tests load `.env` files, and then print what is in them.
pub fn learn(folder: &Path, redactor: &mut Redactor) {
    let is_private =
        |name: &str| name.starts_with(".env") && !pattern!(r"example|sample|template|dist").is_match(name);
    for entry in std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| is_private(&entry.file_name().to_string_lossy()))
    {
        let text =
            entry.path().is_file().then(|| std::fs::read(entry.path()).ok()).flatten().unwrap_or_default();
        let (text, setting) = (
            String::from_utf8_lossy(&text),
            pattern!(r#"(?m)^\s*(?:export\s+)?(\w+)\s*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))"#),
        );
        redactor.learn(
            setting
                .captures_iter(&text)
                .map(|found| found.extract())
                .map(|(_, [name, value])| (name.to_owned(), value.to_owned())),
        );
    }
}

/// Those of a folder and of each above it, as far as the root.
pub fn learn_above(folder: &Path, root: &Path, redactor: &mut Redactor) {
    crate::input::folders_above(folder, root).for_each(|folder| learn(folder, redactor));
}

//! Finds and reads the files that users bring, each within a limit.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use redress_core::{pattern, text};
use serde::de::DeserializeOwned;

const MAX_TEXT_MEBIBYTES: u64 = 1;

/// The folder itself first.
pub fn folders_above<'p>(folder: &'p Path, root: &'p Path) -> impl Iterator<Item = &'p Path> {
    folder.ancestors().take_while(move |folder| folder.starts_with(root))
}

/// The file of this name in the folder, or the nearest above it.
pub fn nearest(name: &str, folder: &Path, root: &Path) -> Option<PathBuf> {
    folders_above(folder, root).map(|folder| folder.join(name)).find(|path| path.exists())
}

/// The read itself is bounded too, since a pipe or a device has no size.
pub fn read(path: &Path, mebibytes: u64) -> Result<Vec<u8>> {
    let (file, limit, mut bytes) = (std::fs::File::open(path)?, mebibytes << 20, Vec::new());
    let fits =
        file.metadata()?.len() <= limit && file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit;
    ensure!(fits, "it is larger than the limit of {mebibytes} MiB");
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    let text = read(path, MAX_TEXT_MEBIBYTES).and_then(|bytes| Ok(text::decode_strictly(&bytes)?));
    text.with_context(|| format!("cannot read {}", path.display()))
}

/// The text of a file that is to be edited. It keeps its byte order mark, so it can be written back as it was.
pub fn editable(bytes: &[u8]) -> Result<&str> {
    Ok(str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or(text::NotText)?)
}

/// The version is read first, since a newer file may have keys that this release does not know.
pub fn parse_toml<T: DeserializeOwned>(text: &str, newest: i64) -> Result<T> {
    let located = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("line {}: {}", before.matches('\n').count() + 1, with_suggestion(error.message().trim()))
    };
    match text.parse::<toml::Table>().map_err(located)?.get("version").and_then(toml::Value::as_integer) {
        Some(version) if version > newest => {
            bail!("it has version {version}, and this redress reads up to {newest}. Upgrade redress")
        }
        _ => toml::from_str(text).map_err(located),
    }
}

fn with_suggestion(message: &str) -> String {
    let quoted_name = pattern!(r"`([^`]*)`");
    let mut names =
        quoted_name.captures_iter(message).filter_map(|found| found.get(1)).map(|name| name.as_str());
    let Some(unknown) = names.next().filter(|_| message.starts_with("unknown field")) else {
        return message.to_owned();
    };
    let known: Vec<&str> = names.collect();
    let likeness = |name: &&str| strsim::jaro_winkler(unknown, name);
    match known
        .iter()
        .copied()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .filter(|name| likeness(name) > 0.75)
    {
        Some(nearest) => format!("unknown key `{unknown}`. Did you mean `{nearest}`?"),
        None => format!("unknown key `{unknown}`. The keys here are: {}", known.join(", ")),
    }
}

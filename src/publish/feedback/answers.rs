//! Answers given at the terminal, in `.redress/feedback/answers.jsonl`. Lines are only ever added.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::document::Vote;

/// Raise it when an older release would misread a line, and keep reading every earlier one.
const FORMAT_VERSION: u64 = 1;
const FOLDER: &str = "feedback";
const NAME: &str = "answers.jsonl";

pub fn add(root: &Path, vote: &Vote) -> Result<()> {
    let path = redress_run::state::folder(root, FOLDER)?.join(NAME);
    // The line end comes first, in case the line before was cut short.
    let line = format!("\n{}", json!({ "format_version": FORMAT_VERSION, "vote": vote }));
    let written = std::fs::File::options()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(line.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Also a warning for each line that cannot be read.
pub fn read(root: &Path, since: Timestamp) -> Result<(Vec<Vote>, Vec<String>)> {
    let path = root.join(".redress").join(FOLDER).join(NAME);
    let bytes = path
        .exists()
        .then(|| std::fs::read(&path))
        .transpose()
        .with_context(|| format!("cannot read {}", path.display()))?;
    let (text, mut votes, mut warnings) =
        (redress_core::text::decode(bytes.unwrap_or_default()), Vec::<Vote>::new(), Vec::new());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let mut line: Value = serde_json::from_str(line).unwrap_or_default();
        ensure!(
            line["format_version"].as_u64() <= Some(FORMAT_VERSION),
            "{} has a newer format than this redress reads. Upgrade redress",
            path.display()
        );
        match line.get_mut("vote").and_then(|vote| serde_json::from_value(vote.take()).ok()) {
            Some(vote) => votes.push(vote),
            None => {
                warnings.push(format!("line {number} of {} is damaged, and was left out", path.display()))
            }
        }
    }
    votes.retain(|vote| vote.second >= since.as_second());
    Ok((votes, warnings))
}

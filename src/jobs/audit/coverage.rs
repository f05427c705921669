//! Line coverage from an lcov or Cobertura file, as a note. It never sets a priority.

use std::collections::HashMap;
use std::path::Path;

use redress_core::pattern;

use super::document::{Fact, Risk, Status};

const USUAL_FILES: [&str; 5] =
    ["coverage/lcov.info", "lcov.info", "coverage.lcov", "coverage.xml", "coverage/cobertura-coverage.xml"];
const MAX_BYTES: u64 = 256 << 20;

pub fn note(folder: &Path, risks: &[Risk]) -> Option<Fact> {
    let name = USUAL_FILES
        .into_iter()
        .find(|name| folder.join(name).metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_BYTES))?;
    let text = redress_core::text::decode(std::fs::read(folder.join(name)).ok()?);
    let token = pattern!(r#"(?m)^SF:(.+?)\r?$|\bfilename="([^"]+)"|^DA:(\d+),(\d+)|<line\s[^>]*>"#);
    let (mut files, mut file) = (HashMap::<String, HashMap<usize, bool>>::new(), String::new());
    for found in token.captures_iter(&text) {
        if let Some(path) = found.get(1).or(found.get(2)) {
            file = format!("/{}", path.as_str().replace('\\', "/").trim_start_matches("./"));
            continue;
        }
        let attribute =
            |pattern: &redress_core::regex::Regex| pattern.captures(found.get(0)?.as_str())?.get(1);
        let line = found
            .get(3)
            .or_else(|| attribute(pattern!(r#"\bnumber="(\d+)""#)))
            .and_then(|it| it.as_str().parse().ok());
        let hits = found.get(4).or_else(|| attribute(pattern!(r#"\bhits="(\d+)""#)));
        if let Some((line, hits)) = line.zip(hits) {
            *files.entry(file.clone()).or_default().entry(line).or_default() |= hits.as_str() != "0";
        }
    }
    let all = || files.values().flat_map(HashMap::values);
    let percent = (100 * all().filter(|has_run| **has_run).count()).checked_div(all().count())?;
    let has_run = |risk: &&Risk| {
        let is_covered = |path: &str, line| {
            files.iter().any(|(file, lines)| {
                (file.ends_with(path) || path.ends_with(file.as_str())) && lines.get(&line) == Some(&true)
            })
        };
        risk.locations.iter().any(|it| is_covered(&format!("/{}", it.path), it.line))
    };
    let unprotected: Vec<&Risk> =
        risks.iter().filter(|it| it.status == Status::Unprotected).filter(has_run).collect();
    let yet = unprotected.first().map_or(String::new(), |it| {
        format!(
            ". Yet {} of those that ran can be broken without a test failing, as at {}",
            unprotected.len(),
            it.place()
        )
    });
    let text = format!(
        "{percent}% of lines ran, and those of {} of {} risks{yet}",
        risks.iter().filter(has_run).count(),
        risks.len()
    );
    Some(Fact::inferred("Coverage", text, [name.to_owned()]))
}

//! Reads an error's type, message and places from the text that JavaScript prints for it.

use std::path::Path;

use redress_core::outcome::{Failure, Location};
use redress_core::pattern;
use redress_core::text::plain;

use crate::files::source_within;

const MAX_FRAMES: usize = 50;

/// `home` is the folder that relative paths start from.
pub fn read_error(text: &str, root: &Path, home: &Path) -> Failure {
    let detail = plain(text);
    let first_frame = pattern!(r"(?m)^\s+at (.*:\d+|.*<anonymous>)").find(&detail);
    let message = detail[..first_frame.map_or(detail.len(), |frame| frame.start())].trim();
    // Node and Jest put a source excerpt or advice before a syntax error.
    let syntax = pattern!(r"(?m)^\s*(SyntaxError: .*)").captures(message).map(|found| found[1].to_owned());
    let message =
        match syntax.filter(|line| !message.starts_with(line) && !message.starts_with("Error: expect")) {
            Some(line) => format!("{line}\n{message}"),
            None => message.to_owned(),
        };
    let kind = pattern!(r"^(\w*(?:Error|Exception))\b").captures(&message).map(|found| found[1].to_owned());
    let kind =
        if pattern!(r"\A.*error TS\d+").is_match(&message) { Some("CompileError".to_owned()) } else { kind };
    let mut frames: Vec<Location> = Vec::new();
    // A frame of V8's, then the ways in which Babel, Node, TypeScript and Vite place a syntax error.
    let place = pattern!(concat!(
        r"(?m)^\s+at (?:async )?(?:.*? \()?(?:file://)?(.+?):(\d+):\d+\)?$",
        r"|^\s*(?:\w*Error: )?(/.+?): .*\((\d+):\d+\)$|^\s*(\S.*?\.\w+):(\d+)(?::\d+(?::| -) .*)?$",
        r"|^(\S+?\.\w+)\((\d+),\d+\): |(?:^At file: /|─\[ ?)(.+?):(\d+):\d+"
    ));
    for found in place.captures_iter(&detail) {
        let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
        let (Some(file), Some(Ok(line))) = (groups.next(), groups.next().map(str::parse)) else { continue };
        let path =
            source_within(root, &home.join(file)).or_else(|| source_within(root, &home.join(decoded(file))));
        if let Some(frame) = path.map(|path| Location { path, line }).filter(|frame| !frames.contains(frame))
            && frames.len() < MAX_FRAMES
        {
            frames.push(frame);
        }
    }
    Failure {
        also: Vec::new(),
        actual: String::new(),
        torn_down: None,
        kind: kind.unwrap_or_default(),
        message,
        detail,
        frames,
        near_names: Vec::new(),
    }
}

/// A module's URL has its spaces and accents encoded, and may have a query.
fn decoded(url: &str) -> String {
    let path = url.split('?').next().unwrap_or_default();
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_outside_the_project_are_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("my (new) café");
        std::fs::create_dir_all(&root).unwrap();
        std::fs::write(root.join("cart.js"), "").unwrap();
        let (plain, encoded) =
            (root.display(), format!("{}/my%20(new)%20caf%C3%A9", folder.path().display()));
        let text = format!(
            "TypeError: x is not iterable\n    at total ({plain}/cart.js:3:9)\n    at run \
             (/usr/lib/a.js:1:1)\n    at file://{encoded}/cart.js:8:2"
        );
        let failure = read_error(&text, &root, &root);
        assert_eq!(
            (failure.kind.as_str(), failure.message.as_str()),
            ("TypeError", "TypeError: x is not iterable")
        );
        assert_eq!(
            failure.frames.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ["cart.js:3", "cart.js:8"]
        );
    }
}

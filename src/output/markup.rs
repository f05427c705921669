//! Untrusted text, as Markdown that stays text.

use redress_core::pattern;
use redress_core::text::one_line;

use super::inert;

/// Untrusted text on one line. What is in backticks stays code; nothing else is markup, a link or a mention.
pub fn prose(text: &str) -> String {
    let text = inert(&one_line(text));
    let parts = pattern!(r"`([^`]+)`|((?:\bhttps?://|\bwww\.|[\w.+-]*@|#\d)[^\s`]*)|([\\`*_\[\]<>|~&$#!])");
    let tame = |found: &redress_core::regex::Captures<'_>| match found.get(1).or(found.get(2)) {
        // A space keeps two spans from fusing into one fence.
        Some(span) if text.contains("``") || found.get(2).is_some() => format!(" {} ", code(span.as_str())),
        Some(span) => code(span.as_str()),
        None => format!("\\{}", &found[0]),
    };
    one_line(&parts.replace_all(&text, tame))
}

fn fence(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(at_least, usize::max))
}

pub fn code(text: &str) -> String {
    let text = inert(&one_line(text));
    let fence = fence(&text, 1);
    let space = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

/// A table's row, of cells that are Markdown already. A bar ends a cell even inside code.
pub fn row(cells: impl IntoIterator<Item = String>) -> String {
    let cells: Vec<String> =
        cells.into_iter().map(|cell| cell.replace("\\|", "|").replace('|', "\\|")).collect();
    format!("| {} |", cells.join(" | "))
}

pub fn block(text: &str) -> String {
    let text = inert(text);
    format!("{0}text\n{1}\n{0}", fence(&text, 3), text.trim_end())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn hostile_text_is_never_markup(text in r"(`|```|\\|<b>|\[a\]\(b\)|@all|\*|_|\n|\x1b|# |/close|http://a| |a){0,12}") {
            let page = format!("x {}\n\nx {}\n\n{}\n\nend", prose(&text), code(&text), block(&text));
            let (mut is_in_block, mut paragraphs) = (false, 0);
            for event in Parser::new_ext(&page, Options::all()) {
                match event {
                    Event::Start(Tag::Paragraph) => paragraphs += 1,
                    Event::Start(Tag::CodeBlock(_)) => is_in_block = true,
                    Event::End(TagEnd::CodeBlock) => is_in_block = false,
                    Event::Text(text) => prop_assert!(is_in_block || !text.contains('@'), "{page}"),
                    Event::Code(_) | Event::End(TagEnd::Paragraph) => {}
                    other => prop_assert!(false, "{other:?} in {page}"),
                }
            }
            prop_assert_eq!(paragraphs, 3, "{}", page);
        }
    }
}

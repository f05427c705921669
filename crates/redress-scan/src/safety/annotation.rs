//! What people have written about a test: `@prod-safe`, `@not-prod-safe` and `redress-allow-write`.

use redress_core::pattern;

use crate::syntax::source::Source;
use crate::trace::value::CallSite;

/// A comment further down is about something else.
const HEAD_LINES: usize = 20;

/// If both appear, the greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Annotation {
    Safe,
    Unsafe,
}

impl Annotation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Safe => "prod-safe",
            Self::Unsafe => "not-prod-safe",
        }
    }

    /// From a runner's tag or marker, with or without its `@`.
    pub(crate) fn of_tag(tag: &str) -> Option<Self> {
        let letters = tag.trim_start_matches('@').chars().filter(|c| !matches!(c, '-' | '_'));
        match letters.collect::<String>().to_ascii_lowercase().as_str() {
            "prodsafe" => Some(Self::Safe),
            "notprodsafe" => Some(Self::Unsafe),
            _ => None,
        }
    }

    /// A tag counts at the start of a comment's line, or among other tags there. Elsewhere it is prose.
    pub(crate) fn of_file(source: &Source<'_>) -> Option<Self> {
        let head =
            source.text.match_indices('\n').nth(HEAD_LINES - 1).map_or(source.text.len(), |(end, _)| end);
        let in_head = source.parsed.comments.iter().take_while(|comment| (comment.start as usize) < head);
        let mut lines: Vec<&str> = in_head
            .flat_map(|it| source.text[it.start as usize..head.min(it.end as usize)].lines())
            .collect();
        // Comments of a file that does not parse are found by their looks.
        if source.problem.is_some() {
            lines
                .extend(source.text[..head].lines().filter(|line| line.trim_start().starts_with(['/', '#'])));
        }
        let tags = |line: &'_ str| {
            let words = line
                .trim_start_matches(['/', '*', '#', '!', ' ', '\t'])
                .split([' ', '\t', '\r', ','])
                .filter(|it| !it.is_empty());
            let tags = words.take_while(|word| word.starts_with('@'));
            tags.filter_map(|tag| Self::of_tag(tag.trim_end_matches([':', '.', ';', '*', '/']))).max()
        };
        lines.into_iter().filter_map(tags).max()
    }
}

/// The reason of a waiver on one of a call's own lines, or alone on the line above it.
pub(crate) fn waiver<'a>(site: &CallSite<'a>) -> Option<&'a str> {
    let source = site.place.source;
    let comments = source.parsed.comments;
    let (first, last) = (source.line_at(site.start), source.line_at(site.place.span.end));
    let near = comments[comments.partition_point(|comment| source.line_at(comment.end) + 1 < first)..].iter();
    near.take_while(|comment| source.line_at(comment.start) <= last).find_map(|comment| {
        let line = source.line_at(comment.start);
        let before = source.text[..comment.start as usize].rsplit('\n').next().unwrap_or_default();
        let is_on_it = if before.trim().is_empty() {
            line < first || line + 1 == site.place.line()
        } else {
            [first, site.place.line(), last].contains(&line)
        };
        let reason = pattern!(r"redress-allow-write:[ \t]*([^\s*][^\n]*?)\s*(\*/)?(\n|$)")
            .captures(source.slice(*comment))?;
        reason.get(1).map(|reason| reason.as_str()).filter(|_| is_on_it)
    })
}

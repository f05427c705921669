//! What people have written about a test: `@prod-safe`, `@not-prod-safe`, waivers and answers.

use redress_core::pattern;

use super::effects::Effect;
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

/// What stands behind a `@prod-safe`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Basis {
    /// A comment that says no more, as `--write-annotations` leaves it.
    Bare,
    /// It holds for as long as an observation does.
    Observed,
    /// A tag, or a comment with a reason.
    #[default]
    Person,
}

impl Basis {
    pub(crate) fn of_file(source: &Source<'_>) -> Self {
        let comments =
            || source.parsed.comments.iter().take(HEAD_LINES).map(|it| source.slice(*it).trim_end());
        let rest = comments()
            .find_map(|text| text.strip_prefix("// @prod-safe").or(text.strip_prefix("# @prod-safe")));
        match rest {
            Some("") => Self::Bare,
            Some(" (observed)") => Self::Observed,
            _ => Self::Person,
        }
    }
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

/// Those on one of a call's own lines, and those that stand alone right above it.
fn comments_on<'a>(site: &CallSite<'a>) -> Vec<&'a str> {
    let source = site.place.source;
    let comments = if source.has_remarks { source.parsed.comments } else { &[] };
    let (first, own, last) =
        (source.line_at(site.start), site.place.line(), source.line_at(site.place.span.end));
    let (mut found, mut tops) = (Vec::new(), [first, own]);
    for comment in comments[..comments.partition_point(|it| source.line_at(it.start) <= last)].iter().rev() {
        let (start, end) = (source.line_at(comment.start), source.line_at(comment.end));
        let is_alone =
            source.text[..comment.start as usize].rsplit('\n').next().is_some_and(|it| it.trim().is_empty());
        let is_above = is_alone && tops.contains(&(end + 1));
        if is_above || !is_alone && [first, own, last].contains(&start) {
            found.push(source.slice(*comment));
        } else if end + 1 < tops[0] {
            break;
        }
        tops = tops.map(|top| if is_above && top == end + 1 { start } else { top });
    }
    found
}

/// The reason of a call's `redress-allow-write`.
pub(crate) fn waiver<'a>(site: &CallSite<'a>) -> Option<&'a str> {
    let waiver = pattern!(r"redress-allow-write:[ \t]*([^\s*][^\n]*?)\s*(\*/)?(\n|$)");
    comments_on(site).into_iter().find_map(|comment| Some(waiver.captures(comment)?.get(1)?.as_str()))
}

/// What `redress-reads "SUBJECT"` or `redress-writes "SUBJECT"` says of a step that the scan doubts.
pub(crate) fn answer(site: &CallSite<'_>, subject: &str) -> Option<Effect> {
    let says =
        |effect| comments_on(site).iter().any(|comment| comment.contains(&answer_text(effect, subject)));
    [Effect::Write, Effect::Read].into_iter().find(|effect| site.place.source.has_remarks && says(*effect))
}

/// The text of the comment that gives this answer.
pub fn answer_text(effect: Effect, subject: &str) -> String {
    let subject = redress_core::text::one_line(subject).replace('"', "'");
    format!("redress-{} \"{subject}\"", if effect == Effect::Read { "reads" } else { "writes" })
}

//! Texts and numbers that a test expects, or finds an element by, and that the change took out.

use std::collections::{BTreeSet, HashMap};

use redress_core::change::{ChangedFile, Hunk, Side};
use redress_core::code::tokens::{TokenKind, tokens};
use redress_core::outcome::Location;
use redress_core::paths::{self, Language};
use redress_core::prediction::PredictedBreak;
use redress_core::roles;
use redress_core::text::contains_word;
use redress_core::{diff, pattern};

use super::{ChangedProject, CollectedTest, Sign, Spot};
use crate::syntax::Node;
use crate::syntax::index::{At, SyntaxIndex};

/// Shorter texts are everywhere.
const MIN_LENGTH: usize = 4;

pub struct LostLiterals<'s, 'a> {
    project: &'s ChangedProject<'s, 'a>,
    /// For each literal of the suite, the removed one that it rests on.
    resting: HashMap<Spot, Loss<'s>>,
    /// Those that are kept under a name, as in a page object.
    named: Vec<(&'a str, Spot)>,
    users: HashMap<&'s str, BTreeSet<usize>>,
}

#[derive(Clone)]
struct Loss<'s> {
    old: String,
    new: Option<String>,
    file: &'s ChangedFile,
    line: usize,
}

/// The runs of plain text in some lines' strings and markup, and their numbers of two digits or more.
fn fragments(text: &str, language: Language) -> Vec<String> {
    let all = tokens(text, language);
    let strings = all.iter().filter(|it| it.kind == TokenKind::String).map(|it| it.value());
    let markup = pattern!(
        r#"(?m)[>}]([^<>{};=]+)<|>([^<>{};=()]+)\$?\{|^\s*(\p{Lu}\p{Ll}[\p{L} .!?'’-]*)$|[\w-]="([^"]+)""#
    )
    .captures_iter(text);
    let markup = markup.filter(|_| language != Language::Python).map(|it| it.extract::<1>().1[0]);
    let separator = pattern!(r#"\$?\{[^{}]*\}|%(\(\w+\))?[srd]|\\[nrt]|</?\w*|[\w-]+=["']|[<>"`]"#);
    let texts =
        strings.chain(markup).flat_map(|it| separator.split(it)).map(str::trim).filter(|it| is_telling(it));
    let numbers = all.iter().filter(|it| it.kind == TokenKind::Number && it.text.len() > 1).map(|it| it.text);
    let mut seen = BTreeSet::new();
    texts.chain(numbers).filter(|it| seen.insert(*it)).map(str::to_owned).collect()
}

fn is_telling(text: &str) -> bool {
    text.len() >= MIN_LENGTH
        && text.contains(char::is_alphanumeric)
        && !redress_core::redact::has_placeholder(text)
}

/// In code, a comment or a name does not count.
fn has_text(path: &str, text: &str, wanted: &str) -> bool {
    let language = paths::language(path);
    // JSX's text is not in a string.
    let shown = || {
        tokens(text, language).into_iter().filter(|it| {
            it.kind == TokenKind::String || it.kind != TokenKind::Prose && language != Language::Python
        })
    };
    let without_comments = || {
        shown()
            .fold((String::new(), 0), |(all, end), it| {
                (all + if it.start == end { "" } else { " " } + it.text, it.end())
            })
            .0
    };
    contains_word(text, wanted) && (language == Language::Other || contains_word(&without_comments(), wanted))
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok()
}

fn losses<'s>(project: &'s ChangedProject<'s, '_>) -> Vec<Loss<'s>> {
    let (change, mut found) = (project.change, Vec::new());
    let shown_to_no_test = pattern!(r"(^|/)(\.|(examples?|docs?)/)|\.(s?css|less|toml|cfg|ini)$");
    let log_call = pattern!(r"^\s*(self\.|this\.)?_?(log|logger|logging|console)\.");
    for file in project.application_files().filter(|it| {
        !paths::is_manifest(&it.path) && !paths::is_lockfile(&it.path) && !shown_to_no_test.is_match(&it.path)
    }) {
        let language = paths::language(&file.path);
        let is_logging = |piece: &Hunk| change.old_lines(piece).iter().all(|line| log_call.is_match(line));
        for piece in
            file.hunks.iter().flat_map(|hunk| diff::pieces(change, hunk)).filter(|it| !is_logging(it))
        {
            let [before, after] = [change.old_lines(&piece), change.new_lines(&piece)]
                .map(|lines| fragments(&lines.join("\n"), language));
            let [gone, come] = [(&before, &after), (&after, &before)]
                .map(|(these, those)| these.iter().filter(|it| !those.contains(it)).collect::<Vec<_>>());
            for (position, old) in gone.iter().enumerate() {
                let new = come
                    .get(position)
                    .filter(|new| gone.len() == come.len() && is_number(new) == is_number(old))
                    .map(|it| (*it).clone());
                if new.is_some() || !is_number(old) {
                    found.push(Loss { old: (*old).clone(), new, file, line: piece.span().0 });
                }
            }
        }
    }
    found
}

/// A literal of a test, and the ids, classes and values in it if it is a selector.
fn needs(ast: &SyntaxIndex<'_>, at: At) -> Vec<String> {
    match ast[at].node {
        Node::Number(_) => vec![ast.code(at).to_owned()],
        Node::Text(text) | Node::Regex(text) => {
            let parts = pattern!(r#"[#.]([A-Za-z][\w-]+)|(?:text=|[=(]["'])([^"'\]]+)"#)
                .captures_iter(text)
                .map(|it| it.extract::<1>().1[0]);
            let is_selector = pattern!(r"^(\w*[#.\[][A-Za-z]|text=)").is_match(text);
            [text.trim_matches(['^', '$', ' '])]
                .into_iter()
                .chain(parts.filter(|_| is_selector))
                .filter(|it| is_telling(it))
                .map(str::to_owned)
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The name under which a literal outside any test or method is kept.
fn holder<'a>(ast: &SyntaxIndex<'a>, at: At) -> Option<&'a str> {
    let is_set_up = ast.function_around(at).is_none_or(|(_, it)| crate::syntax::is_constructor(it.name));
    ast.outward(at).filter(|_| is_set_up).find_map(|it| match ast[it].node {
        Node::Keyword(name, _) if !matches!(name, "name" | "hasText" | "has_text") => Some(name),
        Node::Bind(_, [target, _]) => Some(target.name().trim_start_matches(crate::syntax::STATIC)),
        _ => None,
    })
}

/// Whether the statement looks for the literal, and if so whether as a locator. `None` if it wants it absent.
fn is_sought_as_locator(ast: &SyntaxIndex<'_>, at: At) -> Option<bool> {
    let statement = ast.outward(at).find(|it| ast.is_statement(*it))?;
    let denies = pattern!(
        r"\.not\b|\bnot in\b|!=|assertNot|not_to_|toBeHidden|to_be_hidden|(toHaveCount|to_have_count)\(0\)|['\x22]not\."
    );
    let expected_value = pattern!(r"(?i)^(expected|want)");
    if matches!(ast[statement].node, Node::Bind(_, [target, _]) if expected_value.is_match(target.name())) {
        return Some(false);
    }
    let mut calls = ast
        .outward(at)
        .take_while(|it| *it >= statement)
        .filter(|it| ast.is_call(*it))
        .map(|it| ast[it].name());
    let nearest = calls.next().filter(|_| !denies.is_match(ast.code(statement)))?;
    let locates = pattern!(
        r"^(locator|(get|find)(All)?By\w+|get_by_\w+|filter|contains|get|waitForSelector|find_elements?)$"
    )
    .is_match(nearest);
    let assertion =
        pattern!(r"^(assert|to[A-Z_]|raises|warns|param|each|should|(deep|strict)*[eE]qual|match)");
    (locates || assertion.is_match(nearest)).then_some(locates)
}

impl<'s, 'a> LostLiterals<'s, 'a> {
    pub fn of(project: &'s ChangedProject<'s, 'a>) -> Self {
        let (graph, losses) = (project.graph, losses(project));
        let style_or_artefact = pattern!(r"\.(patch|diff|log|map|s?css|less)$");
        let is_source = |path: &&str| {
            roles::side(path) == Side::Application
                && project.position(path).is_none_or(|it| !graph.is_test_file[it])
                && !paths::is_lockfile(path)
                && !style_or_artefact.is_match(path)
        };
        let read = |path| Some((path, project.draft.text(path)?));
        let sources = std::cell::LazyCell::new(|| {
            project.draft.tree.under("").filter(is_source).filter_map(read).collect::<Vec<_>>()
        });
        let mut known = HashMap::<String, Option<Loss<'s>>>::new();
        let http_status = pattern!(r"^[2-5]0\d$");
        let loss_of = |needed: &str| {
            let rests_on = |loss: &&Loss<'s>| {
                let (shorter, longer) = if needed.len() < loss.old.len() {
                    (needed, loss.old.as_str())
                } else {
                    (loss.old.as_str(), needed)
                };
                // One shared word is a coincidence, unless the change swapped that very text.
                let is_telling = shorter.contains(' ') || loss.new.is_some();
                let is_kept = || sources.iter().any(|(path, text)| has_text(path, text, shorter));
                if is_number(shorter) {
                    shorter == longer
                        && !http_status.is_match(shorter)
                        && !contains_word(&loss.file.new_text, shorter)
                } else {
                    (shorter == longer || is_telling && contains_word(longer, shorter)) && !is_kept()
                }
            };
            losses.iter().find(rests_on).cloned()
        };
        let (mut resting, mut named) = (HashMap::new(), Vec::new());
        for (file, ast) in graph.files(Side::Test).filter(|_| !losses.is_empty()) {
            for at in ast.all() {
                if let Some(loss) = needs(ast, at)
                    .into_iter()
                    .find_map(|it| known.entry(it).or_insert_with_key(|it| loss_of(it)).clone())
                {
                    resting.insert((file, at), loss);
                    named.extend(holder(ast, at).map(|name| (name, (file, at))));
                }
            }
        }
        // A page object's field may take its selector from a constant.
        let constants: HashMap<&str, Spot> = named.iter().copied().collect();
        for (_, ast) in graph.files(Side::Test) {
            let uses = ast.all().filter_map(|at| Some((at, *constants.get(ast[at].name())?)));
            named.extend(uses.filter_map(|(at, spot)| Some((holder(ast, at)?, spot))));
        }
        let files: BTreeSet<&str> = resting.values().map(|loss| loss.file.path.as_str()).collect();
        let users = files
            .into_iter()
            .filter_map(|path| Some((path, graph.users_of(project.position(path)?))))
            .collect();
        Self { project, resting, named, users }
    }

    pub fn expected_by(&self, test: &CollectedTest) -> Option<Sign> {
        let graph = self.project.graph;
        let written = test
            .code
            .iter()
            .filter(|spot| self.resting.contains_key(spot))
            .filter_map(|spot| Some((*spot, is_sought_as_locator(&graph.asts[spot.0], spot.1)?)));
        let kept = self
            .named
            .iter()
            .filter(|(name, _)| test.is_in_browser && test.words.contains(*name))
            .map(|(_, spot)| (*spot, true));
        written.chain(kept).find_map(|(spot, is_locator)| {
            let loss = &self.resting[&spot];
            let reaches = self.users.get(loss.file.path.as_str()).map(|users| users.contains(&test.function));
            // What a test supplies itself, it gets back whatever the application says.
            let is_own_data = test.code.iter().any(|other| {
                self.resting.get(other).is_some_and(|it| it.old == loss.old)
                    && is_sought_as_locator(&graph.asts[other.0], other.1).is_none()
                    && !test.is_in_browser
            });
            let applies = if is_number(&loss.old) {
                reaches == Some(true)
            } else {
                test.is_in_browser || reaches != Some(false)
            } && !is_own_data;
            let (old, new) = (loss.old.clone(), loss.new.clone());
            let breakage = if is_locator && (test.is_in_browser || !graph.asts[spot.0].is_python()) {
                PredictedBreak::Locator { old, new }
            } else {
                PredictedBreak::Literal { old, new }
            };
            applies
                .then(|| (breakage, spot, Some(Location { path: loss.file.path.clone(), line: loss.line })))
        })
    }
}

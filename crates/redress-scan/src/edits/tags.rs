//! Finds a file's tests by name, and puts the quarantine's tag on one or takes it off.

use redress_core::patch::Patch;
use redress_core::pattern;

use super::Draft;
use crate::declared::{Declaration, tests};
use crate::syntax::{Expr, Node};
use crate::syntax_index::{At, Edit, SyntaxIndex, insert, string};

pub fn declarations(draft: &Draft<'_>, path: &str) -> Vec<Declaration> {
    draft.parsing(|desk| desk.read(path).iter().flat_map(tests).map(|(_, declaration)| declaration).collect())
}

/// `None` if no test is declared on that line, or it is as wanted already.
pub fn set_flaky_tag(draft: &Draft<'_>, path: &str, line: usize, is_flaky: bool) -> Option<Patch> {
    draft.parsing(|desk| {
        let sheet = desk.read(path)?;
        let (at, _) = tests(&sheet).into_iter().rfind(|(_, it)| it.lines.contains(&line))?;
        let heading = heading(&sheet, at)?;
        let tag = pattern!(r#"(?m)^[ \t]*(@pytest\.mark\.flaky(\(reruns=0\))?|(#|//) @flaky)\r?\n|\{ tag: ['"]@flaky['"] \}, |tag: ['"]@flaky['"], |['"]@flaky['"], | @flaky\b"#);
        match (tag.find(&sheet.text[heading.clone()]), is_flaky) {
            (Some(found), false) => sheet.patch(vec![(heading.start + found.start()..heading.start + found.end(), String::new())]),
            (None, true) => sheet.patch(tagging(draft, &sheet, at)?),
            _ => None,
        }
    })
}

/// From the line above the declaration to its body.
fn heading(sheet: &SyntaxIndex<'_>, at: At) -> Option<std::ops::Range<usize>> {
    let (whole, body) = match sheet[at].node {
        Node::Call(_, arguments) => (at, arguments.iter().find(|it| matches!(it.node, Node::Function(_)))?),
        _ => (sheet.parent(at)?, &sheet[at]),
    };
    let start = sheet.lines_of(&sheet[whole]).start;
    let above = sheet.text[..start.saturating_sub(1)].rfind('\n').map_or(0, |end| end + 1);
    let is_comment = sheet.text[above..start].trim_start().starts_with(['#', '/']);
    Some(if is_comment { above } else { start }..sheet.range(body).start)
}

fn tagging(draft: &Draft<'_>, sheet: &SyntaxIndex<'_>, at: At) -> Option<Vec<Edit>> {
    let above = |expr: &Expr<'_>, text: &str| {
        insert(sheet.lines_of(expr).start, format!("{}{text}\n", sheet.indent(expr)))
    };
    let any_file = |names: &str, holds: &str| {
        let mut files = draft.tree.under("").filter(|path| {
            names.split(' ').any(|name| redress_core::paths::file_name(path).starts_with(name))
        });
        files.any(|path| draft.text(path).is_some_and(|text| text.contains(holds)))
    };
    let Node::Call(_, [title, second, ..]) = sheet[at].node else {
        let (statement, settings) =
            (&sheet[sheet.parent(at)?], &(redress_core::paths::PYTEST_SETTINGS.join(" ") + " requirements"));
        // An unknown marker is an error there; and to pytest-rerunfailures a bare one asks for a retry.
        let is_strict =
            ["--strict", "strict_markers", "filterwarnings"].iter().any(|it| any_file(settings, it))
                && !any_file(settings, "flaky:");
        let marker = "@pytest.mark.flaky(reruns=0)";
        return Some(if is_strict {
            vec![above(statement, "# @flaky")]
        } else {
            importing_pytest(sheet).into_iter().chain([above(statement, marker)]).collect()
        });
    };
    let quote = sheet.quote();
    let is_playwright = sheet.text.contains("@playwright/test")
        || pattern!(r"\(\s*\{[^}]*\bpage\b|test\.describe").is_match(sheet.text)
        || !sheet.text.contains("vitest")
            && any_file("playwright.config", "")
            && !any_file("package.json", "jest");
    let tags = if let Node::Record(fields) = second.node {
        fields.iter().find(|it| it.name() == "tag")
    } else {
        None
    };
    Some(match (second.node, tags.map(|it| it.node)) {
        // A snapshot goes by its test's title.
        _ if !is_playwright
            && (string(title).is_none() || sheet.source(&sheet[at]).contains("Snapshot(")) =>
        {
            vec![above(&sheet[at], "// @flaky")]
        }
        _ if !is_playwright => vec![insert(sheet.range(title).end - 1, " @flaky")],
        (Node::Function(_), _) => {
            vec![insert(sheet.range(second).start, format!("{{ tag: {quote}@flaky{quote} }}, "))]
        }
        (Node::Record([first, ..]), None) => {
            vec![insert(sheet.range(first).start, format!("tag: {quote}@flaky{quote}, "))]
        }
        (_, Some(Node::Keyword(_, list @ Expr { node: Node::List(_), .. }))) => {
            vec![insert(sheet.range(list).start + 1, format!("{quote}@flaky{quote}, "))]
        }
        (_, Some(Node::Keyword(_, one))) => {
            vec![(sheet.range(one), format!("[{quote}@flaky{quote}, {}]", sheet.source(one)))]
        }
        _ => vec![above(&sheet[at], "// @flaky")],
    })
}

pub(super) fn importing_pytest(sheet: &SyntaxIndex<'_>) -> Option<Edit> {
    if pattern!(r"(?m)^import pytest\s*$").is_match(sheet.text) {
        return None;
    }
    let is_preamble = |text: &str| text.starts_with(['"', '\'']) || text.starts_with("from __future__");
    let first =
        sheet.all().find(|at| sheet.parent(*at).is_none() && !is_preamble(sheet.source(&sheet[*at])))?;
    let is_import = pattern!(r"^(import|from) ").is_match(sheet.source(&sheet[first]));
    Some(insert(
        sheet.range(&sheet[first]).start,
        if is_import { "import pytest\n" } else { "import pytest\n\n\n" },
    ))
}

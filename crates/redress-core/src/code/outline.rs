//! Finds blocks by indentation, which formatted code in every language obeys.

use std::ops::Range;

use crate::paths::{self, Language};
use crate::pattern;

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_attribute(line: &str) -> bool {
    // One that shares its line with the declaration ends the header.
    let line = line.trim();
    (line.starts_with('@') || line.starts_with("#["))
        && !(line.ends_with(['{', '}']) && pattern!(r"\w\(.*\)[\w ,.]*\{").is_match(line))
}

/// The lines, from 0, of the declaration that starts at `start`, with its decorators and attributes.
pub fn block(lines: &[&str], start: usize) -> Range<usize> {
    let Some(opening) = lines.get(start) else { return start..start };
    let depth = indentation(opening);
    let mut in_header = is_attribute(opening);
    let mut end = start + 1;
    for (index, line) in lines.iter().enumerate().skip(start + 1).filter(|(_, line)| !line.trim().is_empty())
    {
        let closes = line.trim_start().starts_with([')', ']', '}', '`', '"', '\'', '{']);
        if indentation(line) <= depth && !closes {
            if !in_header {
                break;
            }
            in_header = is_attribute(line);
        }
        if indentation(line) < depth && line.trim_start().starts_with('}') {
            break;
        }
        end = index + 1;
    }
    let attributes = lines[..start].iter().rev().take_while(|line| is_attribute(line)).count();
    start - attributes..end
}

/// The `#[cfg(test)]` items of a Rust file.
pub fn inline_tests(path: &str, text: &str) -> Vec<Range<usize>> {
    if paths::language(path) != Language::Rust || !text.contains("#[cfg(test)]") && !text.contains("#[test]")
    {
        return Vec::new();
    }
    let lines: Vec<&str> = text.lines().collect();
    let starts = (0..lines.len()).filter(|index| {
        lines[*index].trim().starts_with("#[cfg(test)]") || lines[*index].starts_with("#[test]")
    });
    starts.map(|start| block(&lines, start)).collect()
}

/// The name that a line declares as a function, class or top-level constant.
pub fn declared_name(line: &str) -> Option<&str> {
    let declaration = pattern!(
        r"\b(?:def|class|fn|func(?: \([^)]*\))?|function\*?|struct|enum|trait)\s+(?:self\.)?([\w$]+)|^(?:export |pub )?(?:const|let|var|static)\s+([\w$]+)|^([A-Za-z_]\w*)\s*(?::[^=]+)?=[^=]|^\s+(?:[\w<>\[\]]+\s+)*([\w$]+)\s*\([^()]*\)\s*(?:(?::|throws )[^{]+)?\{\s*$"
    );
    let name = declaration.captures(line)?.iter().skip(1).flatten().next()?.as_str();
    (!matches!(name, "if" | "for" | "while" | "switch" | "catch")).then_some(name)
}

/// The declarations that hold a line, innermost first: their names and first lines, from 0.
pub fn enclosing<'a>(lines: &[&'a str], line: usize) -> Vec<(&'a str, usize)> {
    let mut depth = usize::MAX;
    let mut found = Vec::new();
    for index in (0..lines.len().min(line + 1)).rev() {
        let text = lines[index];
        // A signature that spans lines ends in a bracket at the depth of its start.
        if text.trim().is_empty() || indentation(text) >= depth || text.trim_start().starts_with(')') {
            continue;
        }
        depth = indentation(text);
        found.extend(declared_name(text).map(|name| (name, index)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_python_block_holds_its_decorators() {
        let lines: Vec<&str> =
            "@mark(\n    1,\n)\ndef test_a():\n    x\n\n    y\n\ndef test_b():\n    z".lines().collect();
        assert_eq!(block(&lines, 0), 0..7);
        assert_eq!(block(&lines, 8), 8..10);
    }

    #[test]
    fn a_javascript_block_ends_at_its_bracket() {
        let lines: Vec<&str> =
            "describe('a', () => {\n  it('b', () => {\n    x;\n  });\n});\nit('c')".lines().collect();
        assert_eq!(block(&lines, 1), 1..4);
    }

    #[test]
    fn enclosing_names() {
        let lines: Vec<&str> = "class A:\n    def other(s):\n        pass\n    def f(\n        s,\n    ):\n        if s:\n            x".lines().collect();
        assert_eq!(enclosing(&lines, 7), [("f", 3), ("A", 0)]);
    }
}

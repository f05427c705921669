//! Reads a `.env` file in every way that a loader might, since they differ and any of them may feed a test.

use std::collections::BTreeSet;

use redress_core::pattern;

/// Names and values. A name comes once for each reading, and is empty where a line has none that counts.
pub fn readings(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut found = as_a_shell_reads(&text);
    let mut open_quote = None;
    for line in text.lines().map(str::trim) {
        if let Some(quote) = open_quote {
            found.extend(values(line).into_iter().map(|value| (String::new(), value)));
            open_quote = open_quote.filter(|_| !line.contains(quote));
        }
        let setting = pattern!(r#"^(#*) *(?:(?:export|set|declare -x) +)?["']?([\w.-]+)["']?\s*[=:](.*)$"#);
        match setting
            .captures(line)
            .map(|it| it.extract::<3>().1)
            .filter(|[.., rest]| !rest.starts_with("//"))
        {
            // The file may be printed whole, with the values that it once had.
            Some([comment, name, rest]) => {
                let name = if comment.is_empty() { name } else { "" };
                found.extend(values(rest).into_iter().map(|value| (name.to_owned(), value)));
                open_quote = open_quote.or(unclosed_quote(rest.trim()).filter(|_| comment.is_empty()));
            }
            None if line.starts_with('#') => {}
            None => found.extend(values(line).into_iter().map(|value| (String::new(), value))),
        }
    }
    found
}

/// The library expands variables and joins lines, but rejects much that other loaders accept.
fn as_a_shell_reads(text: &str) -> Vec<(String, String)> {
    // Variables that repeat each other can double on every line.
    const MAX_EXPANSIONS: usize = 1000;
    const MAX_GROWTH_BYTES: usize = 64 << 10;
    let (is_tame, mut bytes) = (text.matches('$').count() <= MAX_EXPANSIONS, 0);
    let fits = |(_, value): &(String, String)| {
        bytes += value.len();
        bytes <= text.len() + MAX_GROWTH_BYTES
    };
    dotenvy::from_read_iter(if is_tame { text.as_bytes() } else { &[] }).flatten().take_while(fits).collect()
}

fn unclosed_quote(rest: &str) -> Option<char> {
    rest.chars().next().filter(|quote| "\"'`".contains(*quote) && rest.matches(*quote).count() == 1)
}

/// What follows the `=`: all of it as Docker takes it, and up to a comment as Python and Node do.
fn values(rest: &str) -> BTreeSet<String> {
    let rest = rest.trim();
    let quoted = pattern!(r#"^(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`)"#);
    let default = pattern!(r"\$\{\w+:?[-=]([^}]+)\}");
    let next_setting = pattern!(r"\s[A-Z_][A-Z0-9_]*=");
    let only_reference = pattern!(r"^\$(?:\{\w+\}|[A-Z_]+)$");
    // A password with a `$` in it, which Node's expansion takes for a variable that is not set.
    let expanded = pattern!(r"\$\w*[a-z]\w*").replace_all(rest, "");
    let mut values = vec![rest, &expanded];
    match quoted.captures(rest) {
        Some(found) => values.push(found.extract::<1>().1[0]),
        None => values.extend([" #", "\t#", "#"].iter().filter_map(|comment| rest.split(comment).next())),
    }
    values.extend(default.captures_iter(rest).map(|found| found.extract::<1>().1[0]));
    values.extend(next_setting.split(rest));
    let unquoted = values.into_iter().map(|value| value.trim().trim_matches(['"', '\'', '`']));
    unquoted.filter(|value| !only_reference.is_match(value)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_loaders_value_is_among_the_readings() {
        for (text, values) in [
            ("export A=one two # three\r\n", &["one two", "one two # three"][..]),
            ("A=one#two", &["one", "one#two"]),
            ("A=one$UNSET_two", &["one", "one$UNSET_two"]),
            (r#"A="one \"two\" three" # four"#, &[r#"one "two" three"#]),
            ("A=\"one\ntwo=three\"", &["one\ntwo=three", "one", "two=three"]),
            ("A=it's\nB = `two`\nC: three\nfour five", &["it's", "two", "three", "four five"]),
            ("A=one\nB=${A}-two\nC=${UNSET:-three}", &["one-two", "three"]),
            ("export A=one B=two\n# C=three", &["one", "two", "three"]),
        ] {
            let found = readings(text);
            for value in values {
                assert!(found.iter().any(|(_, it)| it == value), "{value:?} is not in {found:?}");
            }
        }
    }

    #[test]
    fn variables_that_double_are_not_followed() {
        let text = format!("DOUBLE=x\n{}LAST=value", "DOUBLE=${DOUBLE}${DOUBLE}\n".repeat(80));
        assert!(readings(&text).contains(&("LAST".to_owned(), "value".to_owned())));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_line_hides_the_next(before in r#"(A|export |[=:#$ {}"'`\\é\r\n]){0,20}"#) {
            let found = readings(&format!("{before}\nNEXT=value\n"));
            prop_assert!(found.contains(&("NEXT".to_owned(), "value".to_owned())));
        }
    }
}

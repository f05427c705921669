//! Finds the places in a stack trace, in any of the languages that write test reports.

use std::borrow::Cow;

use crate::pattern;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame<'t> {
    /// As the trace has it. For the JVM, made from the package and the file's name.
    pub path: Cow<'t, str>,
    pub line: usize,
}

impl Frame<'_> {
    /// Whether it is in the project, and not in a library or the language's own code.
    pub fn is_own(&self) -> bool {
        let start = pattern!(concat!(
            r"^(node:|internal/|<|/usr/lib/|(javax?|jdk|sun|kotlin|scala|junit",
            r"|org/(junit|testng|opentest4j|assertj|hamcrest|mockito|gradle|apache/maven|springframework))/)"
        ));
        let part = pattern!(
            r"node_modules|(site|dist)-packages|/lib/python|/(gems|lib/ruby|rustc|\.cargo/registry|go/src|pkg/mod|src/runtime|src/testing)/"
        );
        !start.is_match(&self.path) && !part.is_match(&self.path)
    }
}

/// Innermost first.
pub(super) fn read(trace: &str) -> Box<dyn Iterator<Item = Frame<'_>> + '_> {
    let mut frames = trace.lines().filter_map(frame).peekable();
    if frames.peek().is_some_and(|first| first.path.ends_with(".py")) {
        Box::new(frames.rev())
    } else {
        Box::new(frames)
    }
}

fn frame(line: &str) -> Option<Frame<'_>> {
    let line = line.trim();
    if let Some((path, rest)) = line.strip_prefix("File \"").and_then(|rest| rest.split_once("\", line ")) {
        return Some(Frame { path: path.into(), line: number(rest)? });
    }
    let call = line.strip_prefix("at ").or_else(|| line.strip_prefix("❯ "));
    if let Some((path, rest)) = call.and_then(|call| call.split_once(") in ")?.1.rsplit_once(":line ")) {
        return Some(Frame { path: path.into(), line: number(rest)? });
    }
    let (end, number) = place(line)?;
    let before = &line[..end];
    let word = before.rfind([' ', '(', '\t']).map_or(0, |space| space + 1);
    let path = match (call, before.find(" (").map(|bracket| bracket + 2)) {
        (_, Some(start)) if line.ends_with(')') && !before.starts_with("thread '") => &before[start..],
        (Some(call), _) if before[..word].ends_with('(') => {
            return Some(Frame { path: jvm_path(call, &before[word..]).into(), line: number });
        }
        (Some(_), _) if line.starts_with("at /") || line.starts_with("at file:") => &before[3..],
        (Some(_), _) => &before[word..],
        // Elsewhere a place is a frame only where it leads its line; in a message it may be a host and a port.
        _ if matches!(&before[..word], "" | "# " | "from " | "--> " | "[ERROR] ")
            || before[..word].ends_with("panicked at ") =>
        {
            &before[word..]
        }
        _ if line.starts_with('/') => before,
        _ => return None,
    };
    Some(Frame { path: path.strip_prefix("file://").unwrap_or(path).into(), line: number })
}

/// Where the first `.extension:line` has its colon, and the line.
fn place(line: &str) -> Option<(usize, usize)> {
    line.match_indices(':').find_map(|(colon, _)| {
        let extension = line[..colon].rsplit_once('.')?.1;
        let is_extension =
            (1..=7).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_lowercase());
        Some((colon, number(line[colon + 1..].trim_start_matches('['))?)).filter(|_| is_extension)
    })
}

fn number(text: &str) -> Option<usize> {
    text[..text.bytes().take_while(u8::is_ascii_digit).count()].parse().ok()
}

/// `java.base/java.util.List.of(List.java:1)` is in `java/util/List.java`.
fn jvm_path(call: &str, file: &str) -> String {
    let method = call.split('(').next().and_then(|method| method.rsplit('/').next()).unwrap_or_default();
    method
        .rsplitn(3, '.')
        .nth(2)
        .map_or(file.to_owned(), |package| format!("{}/{file}", package.replace('.', "/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own(trace: &str) -> Vec<String> {
        read(trace).filter(Frame::is_own).map(|frame| format!("{}:{}", frame.path, frame.line)).collect()
    }

    #[test]
    fn every_language_puts_its_innermost_frame_first() {
        assert_eq!(
            own(
                "Error: db.example.com:5432\n  at f (/a b/c.js:1:2)\n  at /d.ts:3:4\n  at node:internal/x:5:6"
            ),
            ["/a b/c.js:1", "/d.ts:3"]
        );
        assert_eq!(
            own("\tat org.junit.Assert.fail(Assert.java:8)\n\tat app//shop.Cart$1.sum(Cart.java:9)"),
            ["shop/Cart.java:9"]
        );
        assert_eq!(own("  File \"t.py\", line 1, in t\n  File \"a.py\", line 2, in f"), ["a.py:2", "t.py:1"]);
        assert_eq!(own("tests/t.py:4: \n_ _\nshop.py:7: KeyError"), ["shop.py:7", "tests/t.py:4"]);
        assert_eq!(
            own("   at Shop.Cart.Sum(Int32 a) in C:\\my shop\\Cart.cs:line 9"),
            ["C:\\my shop\\Cart.cs:9"]
        );
        assert_eq!(own("./lib/cart.rb:3:in `sum'\n/x/gems/rspec/a.rb:1:in `b'"), ["./lib/cart.rb:3"]);
        assert_eq!(
            own("    cart_test.go:12: got 1\n\t/src/cart.go:4 +0x1d"),
            ["cart_test.go:12", "/src/cart.go:4"]
        );
        assert_eq!(own("thread 'a' (7) panicked at src/lib.rs:2:5:\nno"), ["src/lib.rs:2"]);
    }
}

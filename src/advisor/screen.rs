//! Looks over a test that a model wrote, before it is run. The scratch tree is no sandbox.

use redress_core::pattern;
use redress_core::target::{self, Target};

/// Why the code is not run, if it is not.
pub fn objection(code: &str) -> Option<&'static str> {
    let url = pattern!(r#"https?://[^\s"'`)]+"#);
    let reserved_url = pattern!(r"^https?://([\w-]+\.)*(example(\.(com|org|net))?|invalid)(:\d+)?(/|$)");
    let command = pattern!(concat!(
        r"\b(subprocess|child_process|ctypes|pty|popen|eval|__import__|importlib|socket)\b",
        r"|\b(from|import) (\w+, *)*(os|io|sys|builtins)\b|\bos\.(system|exec|spawn|kill)",
        r"|(^|[^.\w])(exec\w*|spawn\w*|Function)\("
    ));
    let file_access = pattern!(concat!(
        r"\b(shutil|pathlib|getsource|unlink\w*|rmdir\w*|rimraf)\b|\bos\.(remove|rename)",
        r#"|(^|[^.\w])open\(|['"](node:)?fs(/promises)?['"]"#
    ));
    let variable = pattern!(r"\b(environ|getenv)\b|process\.env");
    let skip_or_catch = pattern!(&format!(r"{}|\b(catch|except)\b", redress_scan::edits::SKIP));
    let is_remote = |url: &str| !reserved_url.is_match(url) && target::classify(url) != Target::Local;
    let objections = [
        (command.is_match(code), "it starts a command, or could"),
        (file_access.is_match(code), "it reads or changes files"),
        (variable.is_match(code), "it reads the environment"),
        (url.find_iter(code).any(|it| is_remote(it.as_str())), "it names a remote address"),
        (skip_or_catch.is_match(code), "it could pass without passing"),
        (redress_core::redact::has_placeholder(code), "it holds a redacted value"),
        (redress_core::text::plain(code) != code.replace('\r', ""), "it holds control characters"),
    ];
    objections.into_iter().find_map(|(applies, why)| applies.then_some(why))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_that_keeps_to_itself_is_run() {
        assert_eq!(
            objection(
                "def test_a(client):\n    assert client.open('http://localhost/a', to='https://example.com/')"
            ),
            None
        );
        for code in [
            "import subprocess",
            "from os import system",
            "open('app.py').read()",
            "require('fs')",
            "fetch('https://shop.io')",
            "test.skip('a')",
            "process.env.A",
        ] {
            assert!(objection(code).is_some(), "{code}");
        }
    }
}

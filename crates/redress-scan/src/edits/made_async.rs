//! Finds a function that the change made asynchronous, and that the application still calls as before.

use redress_core::change::{Change, Side};
use redress_core::regex::Regex;
use redress_core::text::contains_word;
use redress_core::{paths, pattern, roles};

use super::Draft;

/// Says where, for a function that this test file names.
pub fn unawaited_by_the_application(draft: &Draft<'_>, test_file: &str, change: &Change) -> Option<String> {
    let declared = pattern!(r"\basync (?:def |function )?(\w+)\s*\(|\b(\w+)\s*[:=]\s*async\b");
    let names = |lines: Vec<&str>| -> Vec<String> {
        let found = lines.iter().flat_map(|line| declared.captures_iter(line));
        found.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().to_owned())).collect()
    };
    let tests = draft.text(test_file)?;
    let mut made = change.hunks_on(Side::Application).flat_map(|hunk| {
        let before = names(change.old_lines(hunk));
        names(change.new_lines(hunk)).into_iter().filter(move |name| !before.contains(name))
    });
    made.find_map(|name| {
        let call = Regex::new(&format!(r"\b{name}\(")).ok().filter(|_| contains_word(&tests, &name))?;
        let waits = Regex::new(&format!(
            r"\b(await|async|gather|create_task|run)\b|\.then\(|Promise\.|(return|=>) [\w.]*{name}\([^()]*\)[\s;}})]*$"
        ));
        let waits = waits.ok()?;
        let is_application = |path: &&str| paths::may_import(path) && roles::side(path) == Side::Application;
        draft.tree.under("").filter(is_application).find_map(|path| {
            let line = draft.text(path)?.lines().position(|it| call.is_match(it) && !waits.is_match(it))?;
            Some(format!("the change made `{name}` asynchronous, and {path}:{} does not wait for it", line + 1))
        })
    })
}

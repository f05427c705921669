//! Undoing every piece of a change gives the old text, and any line can be read as code.

use redress_core::change::Change;
use redress_core::code::{outline, tokens};
use redress_core::patch::Patch;
use redress_core::slips::{Hints, undo_candidates};
use redress_core::{diff, paths};

pub fn check(text: &str) {
    let [path, old, new] = text.splitn(3, '\0').collect::<Vec<_>>()[..] else { return };
    let change = Change { files: vec![diff::text_file(path, Some(old), Some(new))], ..Change::default() };
    let pieces: Vec<_> = change.files[0].hunks.iter().flat_map(|hunk| diff::pieces(&change, hunk)).collect();
    assert_eq!(
        diff::revert(old.as_bytes(), new.as_bytes(), &pieces.iter().collect::<Vec<_>>()),
        old.as_bytes()
    );
    let patched = Patch::between(path, old, new).apply(&|_| Some(old.to_owned()));
    assert!(old == new || patched.is_some_and(|texts| texts[path] == new));

    let (language, lines) = (paths::language(path), new.lines().collect::<Vec<_>>());
    tokens::essence(new, language);
    for (number, line) in lines.iter().enumerate().take(8) {
        outline::block(&lines, number);
        outline::enclosing(&lines, number);
        undo_candidates(
            line,
            language,
            &Hints { old_line: old.lines().nth(number), missing_name: None, known_names: &[] },
        );
    }
}

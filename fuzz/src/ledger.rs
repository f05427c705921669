//! Any text is a ledger or an error, and each field lies within its entry.

pub fn check(text: &str) {
    for entry in redress_core::ledger::parse(text).unwrap_or_default() {
        assert!(entry.lines.end <= text.split_inclusive('\n').count());
        assert!(
            entry
                .fields
                .iter()
                .all(|it| entry.lines.start < it.lines.start && it.lines.end <= entry.lines.end)
        );
        entry.is_for(&entry.key);
    }
}

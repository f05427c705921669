//! Edits the `tests` of a manifest's text in place, so that whatever else people wrote keeps its bytes.

use std::collections::HashMap;
use std::ops::Range;

use redress_core::pattern;
use serde_json::value::RawValue;
use serde_json::{Result, Value};

type Fields = Vec<(&'static str, Value)>;

/// Positions count the entries as they were.
pub enum Change {
    Set(usize, Fields),
    Remove(usize),
    Add(Fields),
}

/// Where a part that was parsed from a text lies in it.
fn range(text: &str, part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + part.get().len()
}

/// The white space after an opening bracket.
fn padding(container: &str) -> &str {
    &container[1..container.len() - container[1..].trim_start().len()]
}

/// Gives an object's key a value, which is JSON already.
fn set(object: &str, key: &str, value: &str) -> Result<String> {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(object)?;
    let mut edited = object.to_owned();
    match fields.get(key) {
        Some(old) => edited.replace_range(range(object, old), value),
        None => {
            let gap = Some(padding(object)).filter(|gap| !gap.is_empty()).unwrap_or(" ");
            let end = object[..object.len() - 1].trim_end().len();
            edited.insert_str(
                end,
                &format!("{}{gap}\"{key}\": {value}", if fields.is_empty() { "" } else { "," }),
            );
        }
    }
    Ok(edited)
}

fn spell(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

pub fn apply(text: &str, changes: &[Change]) -> Result<String> {
    let whole: &RawValue = serde_json::from_str(text)?;
    let top: HashMap<String, &RawValue> = serde_json::from_str(whole.get())?;
    let list = top.get("tests").map_or("[]", |list| list.get());
    let entries: Vec<&RawValue> = serde_json::from_str(list)?;
    let end = redress_core::text::line_end(text);
    let indent = pattern!(r"\n([ \t]+)").captures(text).map_or("  ".to_owned(), |found| found[1].to_owned());
    let line = |depth: usize| format!("{end}{}", indent.repeat(depth));
    let mut edited: Vec<Option<String>> = entries.iter().map(|entry| Some(entry.get().to_owned())).collect();
    for change in changes {
        match change {
            Change::Remove(position) => edited[*position] = None,
            Change::Set(position, fields) => {
                let old = entries[*position].get().to_owned();
                edited[*position] =
                    Some(fields.iter().try_fold(old, |entry, (key, value)| set(&entry, key, &spell(value)))?);
            }
            Change::Add(fields) => {
                let fields: Vec<String> = fields
                    .iter()
                    .map(|(key, value)| format!("{}\"{key}\": {}", line(3), spell(value)))
                    .collect();
                edited.push(Some(format!("{{{}{}}}", fields.join(","), line(2))));
            }
        }
    }
    let (open, close) = match entries.last() {
        Some(last) => (padding(list).to_owned(), list[range(list, last).end..list.len() - 1].to_owned()),
        None => (line(2), line(1)),
    };
    let between = match entries.as_slice() {
        [first, second, ..] => list[range(list, first).end..range(list, second).start].to_owned(),
        _ => format!(",{open}"),
    };
    let kept: Vec<String> = edited.into_iter().flatten().collect();
    let list =
        if kept.is_empty() { "[]".to_owned() } else { format!("[{open}{}{close}]", kept.join(&between)) };
    let mut result = text.to_owned();
    result.replace_range(range(text, whole), &set(whole.get(), "tests", &list)?);
    Ok(result)
}

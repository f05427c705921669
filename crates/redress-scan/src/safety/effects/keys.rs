//! What typing and pressing keys do.

use redress_core::pattern;

use super::Judgement;
use super::action::{Action, Setting};
use super::fields::How;
use super::label::Label;
use super::selector::Role;
use super::sense::Sense;
use super::vocabulary::METHODS;
use crate::trace::value::{HOLE, Value};

/// In lower case. `None` for one that is worked out at run time.
fn key_name(key: Value<'_>) -> Option<String> {
    match key {
        Value::Text(_) => key.literal().map(str::to_lowercase),
        Value::Foreign(key) if key.owner().starts_with("Key") => Some(key.name.to_lowercase()),
        Value::Number(13.0) => Some("enter".to_owned()),
        Value::Number(27.0) => Some("escape".to_owned()),
        _ => None,
    }
}

pub fn press(keys: &[Value<'_>], label: Label) -> Action {
    let names: Option<Vec<String>> =
        keys.iter().flat_map(Value::alternatives).map(|it| key_name(*it)).collect();
    match names.filter(|names| !names.is_empty()) {
        Some(names) => press_named(&names.join("+"), label),
        None => Action::Set(Box::new(Setting { field: label, how: How::TypedUnseen, presses_enter: true })),
    }
}

fn press_named(key: &str, label: Label) -> Action {
    let modified = pattern!(r"^(?:controlormeta|control|ctrl|meta|cmd|command)\+(?:key)?(\w)$").captures(key);
    let edits = pattern!(r"^(arrow_?)?(up|down|left|right)(arrow)?$|^(back_?space|delete|del|.)$");
    match (key, modified.as_ref().map(|found| &found[1])) {
        _ if key.contains("enter") || key.contains("return") => Action::Submit(label),
        _ if key.ends_with("tab") => Action::Focus(Label::of_nothing()),
        _ if key.split('+').all(|it| METHODS.browser.quiet_keys.has(it)) => Action::Nothing,
        // Select, copy, find, and the palette of a search.
        (_, Some("a" | "c" | "f" | "k")) => Action::Nothing,
        (_, Some("s")) => Action::Judged(Judgement::write("presses the keys that save")),
        ("space" | " ", _) if !label.is_missing() && label.role != Role::Field => Action::Click(label),
        _ if edits.is_match(key)
            && key.len() > 1
            && !key.starts_with("del")
            && label.sense == Sense::Navigate =>
        {
            Action::Nothing
        }
        _ if edits.is_match(key) && (!label.is_missing() || key.len() > 1 && !key.starts_with("del")) => {
            Action::set(label, How::Filled)
        }
        _ => Action::Judged(Judgement::unproved(format!("presses {key}, which may be a shortcut"), key)),
    }
}

pub fn fill(method: &str, given: &[Value<'_>], field: Label) -> Action {
    let values = || given.iter().flat_map(Value::alternatives).copied();
    let (is_typed, sends_keys) = (METHODS.browser.types.has(method), method.ends_with("eys"));
    if sends_keys && is_upload(&field, given) {
        return Action::Judged(Judgement::write("uploads a file"));
    }
    // Cypress writes keys as `{enter}`. Selenium's stand as `‹ENTER›` in a text that they were added to.
    let special = pattern!(r"\{([A-Za-z+]+)\}|‹(ENTER|RETURN|TAB|CONTROL|COMMAND|ESCAPE)›|(\n)");
    let (mut keys, mut has_text, mut is_unseen) = (Vec::new(), false, false);
    for value in values() {
        match value {
            Value::Text(text) if sends_keys && matches!(text.text, "enter" | "return" | "tab" | "escape") => {
                keys.push(text.text.to_owned())
            }
            Value::Text(text) if is_typed => {
                let named = special.captures_iter(text.text).map(|found| {
                    found
                        .get(1)
                        .or(found.get(2))
                        .map_or("enter".to_owned(), |key| key.as_str().to_lowercase())
                });
                keys.extend(named);
                let rest = special.replace_all(text.text, "");
                (has_text, is_unseen) = (has_text || !rest.is_empty(), is_unseen || rest.contains(HOLE[0]));
            }
            Value::Foreign(_) if let Some(key) = key_name(value) => keys.push(key),
            Value::Text(_) | Value::Number(_) => has_text = true,
            _ => (has_text, is_unseen) = (true, is_typed),
        }
    }
    let is_modifier = |key: &String| {
        ["ctrl", "control", "meta", "cmd", "command", "alt"].iter().any(|it| key.starts_with(it))
    };
    if keys.iter().any(is_modifier) {
        let letters =
            values().filter_map(Value::literal).map(|text| special.replace_all(text, "").to_lowercase());
        keys.extend(letters.filter(|text| !text.is_empty()));
        return press_named(&keys.join("+"), field);
    } else if !has_text && let [key] = &keys[..] {
        return press_named(key, field);
    }
    let presses_enter = keys.iter().any(|key| key.contains("enter") || key == "return");
    Action::Set(Box::new(Setting {
        field,
        how: if is_unseen { How::TypedUnseen } else { How::Filled },
        presses_enter,
    }))
}

fn is_upload(field: &Label, given: &[Value<'_>]) -> bool {
    let document_path = pattern!(r"(?i)/[^/@]*\.(png|jpe?g|gif|pdf|csv|txt|zip|xlsx?|docx?|xml|json)$");
    let is_path = |value: &Value<'_>| match value {
        Value::Text(text) => document_path.is_match(text.text) && !text.text.contains("://"),
        Value::Foreign(path) if path.name.to_lowercase().ends_with("_path") => true,
        Value::Foreign(path) => path
            .chain()
            .any(|link| matches!(link.name, "abspath" | "realpath" | "Path" | "expand_path" | "absolute")),
        _ => false,
    };
    let is_a_key = |value: &Value<'_>| value.foreign().is_some_and(|key| key.owner().starts_with("Key"));
    let is_for_files = field.words.split(' ').any(|word| matches!(word, "file" | "upload" | "attachment"));
    given.iter().any(is_path) || is_for_files && !field.is_search() && !given.iter().all(is_a_key)
}

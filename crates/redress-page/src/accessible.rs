//! Roles, names and visibility, approximated from markup, since a trace records none of them.

use std::collections::HashMap;

use redress_core::pattern;
use redress_core::text::one_line;

use crate::element::{Element, Id};

const NAMED_BY_CONTENT: &str = "button link heading cell columnheader rowheader row tab menuitem menuitemcheckbox \
    menuitemradio option checkbox radio switch treeitem tooltip gridcell";

pub fn describe(elements: &mut [Element]) {
    for id in 0..elements.len() {
        let is_in_hidden = elements[id].parent.is_some_and(|parent| elements[parent].is_hidden);
        elements[id].is_hidden = is_in_hidden || hides(&elements[id]);
        elements[id].role = role(&elements[id]).to_owned();
    }
    let labels = labels(elements);
    for (id, label) in labels.into_iter().enumerate() {
        elements[id].name = one_line(&name(elements, id, &label));
        elements[id].label = one_line(&label);
    }
}

fn hides(element: &Element) -> bool {
    let style = element.attribute("style").unwrap_or_default();
    let hiding_style = pattern!(r"display:\s*none|visibility:\s*hidden");
    element.attribute("hidden").is_some()
        || element.tag == "input" && element.attribute("type") == Some("hidden")
        || element.tag == "dialog" && element.attribute("open").is_none()
        || hiding_style.is_match(style)
}

fn role(element: &Element) -> &str {
    if let Some(role) = element.attribute("role").and_then(|roles| roles.split_whitespace().next()) {
        return role;
    }
    match element.tag.as_str() {
        "input" => match element.attribute("type").unwrap_or_default() {
            "button" | "submit" | "reset" | "image" | "file" => "button",
            kind @ ("checkbox" | "radio") => kind,
            "range" => "slider",
            "number" => "spinbutton",
            "search" => "searchbox",
            "hidden" => "",
            _ => "textbox",
        },
        "a" | "area" if element.attribute("href").is_some() => "link",
        "select" if element.attribute("multiple").is_some() => "listbox",
        "select" => "combobox",
        "textarea" => "textbox",
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => "heading",
        "ul" | "ol" | "menu" => "list",
        "li" => "listitem",
        "tr" => "row",
        "td" => "cell",
        "th" if element.attribute("scope") == Some("row") => "rowheader",
        "th" => "columnheader",
        "thead" | "tbody" | "tfoot" => "rowgroup",
        "nav" => "navigation",
        "header" => "banner",
        "footer" => "contentinfo",
        "aside" => "complementary",
        "section" => "region",
        "fieldset" | "details" => "group",
        "p" => "paragraph",
        "output" => "status",
        "progress" => "progressbar",
        tag
        @ ("button" | "img" | "main" | "form" | "table" | "dialog" | "option" | "article" | "caption") => tag,
        _ => "",
    }
}

fn is_labelable(element: &Element) -> bool {
    matches!(element.tag.as_str(), "input" | "select" | "textarea" | "button" | "output" | "progress")
}

/// One for each element.
fn labels(elements: &[Element]) -> Vec<String> {
    let keyed =
        elements.iter().enumerate().rev().filter_map(|(id, it)| Some(((it.frame, it.attribute("id")?), id)));
    let by_id: HashMap<(Option<Id>, &str), Id> = keyed.collect();
    let mut labels = vec![String::new(); elements.len()];
    for (id, label) in elements.iter().enumerate().filter(|(_, element)| element.tag == "label") {
        let control = match label.attribute("for") {
            Some(name) => by_id.get(&(label.frame, name)).copied(),
            None => (id + 1..label.end).find(|inner| is_labelable(&elements[*inner])),
        };
        if let Some(control) = control {
            labels[control] += &format!(" {}", label.text.replacen(&elements[control].text, "", 1));
        }
    }
    for (element, label) in elements.iter().zip(&mut labels) {
        let names = element.attribute("aria-labelledby").unwrap_or_default().split_whitespace();
        let named: Vec<&str> = names
            .filter_map(|name| by_id.get(&(element.frame, name)))
            .map(|id| elements[*id].text.as_str())
            .collect();
        if !named.is_empty() {
            *label = named.join(" ");
        } else if let Some(given) = element.attribute("aria-label") {
            given.clone_into(label);
        }
    }
    labels
}

fn name(elements: &[Element], id: Id, label: &str) -> String {
    let element = &elements[id];
    let is_by_content = NAMED_BY_CONTENT.split_whitespace().any(|role| role == element.role);
    let inner =
        |attribute: &'static str| elements[id..element.end].iter().find_map(|it| it.attribute(attribute));
    let heading = element
        .children
        .iter()
        .map(|child| &elements[*child])
        .find(|it| matches!(&*it.tag, "legend" | "caption"));
    let sources = [
        Some(label),
        element.attribute("value").filter(|_| element.tag == "input" && element.role == "button"),
        element.attribute("alt"),
        heading.map(|heading| heading.text.as_str()),
        is_by_content.then_some(element.text.as_str()),
        is_by_content.then(|| inner("alt").or_else(|| inner("aria-label"))).flatten(),
        element.attribute("title"),
        element.attribute("placeholder"),
    ];
    sources.into_iter().flatten().find(|text| !text.trim().is_empty()).unwrap_or_default().to_owned()
}

//! Texts, of which some parts may be unknown.

use redress_core::pattern;

use super::Tracer;
use super::heap::Shape;
use super::value::{Arguments, HOLE, Text, Value};

/// A text that is built up in a loop can double in each round.
const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_VARIANTS: usize = 16;

impl<'a> Tracer<'a> {
    pub fn text(&self, text: &'a str) -> Value<'a> {
        Value::Text(self.keep(Text { text, name: "", is_exact: true, is_regex: false }))
    }

    pub(super) fn regex(&self, text: &'a str) -> Value<'a> {
        Value::Text(self.keep(Text { text, name: "", is_exact: false, is_regex: true }))
    }

    fn built_text(&self, text: &str, is_exact: bool) -> Value<'a> {
        if text.len() > MAX_TEXT_BYTES {
            return Value::Data;
        }
        Value::Text(self.keep(Text { text: self.keep_text(text), name: "", is_exact, is_regex: false }))
    }

    /// A text as it is, and anything else as a hole that is named as well as can be.
    pub fn spell(&self, value: Value<'a>) -> std::borrow::Cow<'a, str> {
        let name = match value {
            Value::Text(text) => return text.text.into(),
            Value::Number(number) => return number.to_string().into(),
            // The key of a translation or a variable says more than the function that looks it up.
            Value::Foreign(foreign) => {
                foreign.argument(0).literal().filter(|key| !key.contains(' ')).unwrap_or(
                    match foreign.alias {
                        "" => foreign.name,
                        alias => alias,
                    },
                )
            }
            _ => "",
        };
        format!("{}{name}{}", HOLE[0], HOLE[1]).into()
    }

    pub(super) fn concatenate(&self, parts: &[Value<'a>], separator: &str) -> Value<'a> {
        if let [only @ Value::Text(_)] = parts {
            return *only;
        }
        let mut variants = vec![String::new()];
        for (position, part) in parts.iter().enumerate() {
            let separator = if position == 0 { "" } else { separator };
            match part.alternatives() {
                all if all.len() > 1 && all.len() * variants.len() <= MAX_VARIANTS => {
                    let extend = |start: &String| {
                        all.iter()
                            .map(|one| [start, separator, &self.spell(*one)].concat())
                            .collect::<Vec<_>>()
                    };
                    variants = variants.iter().flat_map(extend).collect();
                }
                _ => {
                    let spelt = self.spell(*part);
                    variants.iter_mut().for_each(|variant| variant.extend([separator, &spelt]));
                }
            }
        }
        let is_exact = parts.iter().all(|part| matches!(part, Value::Text(text) if text.is_exact));
        self.any_of(variants.iter().map(|variant| self.built_text(variant, is_exact))).unwrap_or(Value::Data)
    }

    pub(super) fn add(&mut self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        let is_list = |value: Value<'a>| self.heap.is(value, Shape::List);
        if [left, right].iter().flat_map(Value::alternatives).any(|side| side.text().is_some()) {
            self.concatenate(&[left, right], "")
        } else if is_list(left) || is_list(right) {
            let items = [self.items(left), self.items(right)].concat();
            self.shuffled(items)
        } else if left.foreign().is_some() && right.foreign().is_some() {
            self.concatenate(&[left, right], "")
        } else {
            Value::Data
        }
    }

    /// `None` if the method says nothing of the result.
    pub(super) fn call_text_method(
        &mut self,
        text: &'a Text<'a>,
        name: &str,
        arguments: Arguments<'a>,
    ) -> Option<Value<'a>> {
        let this = Value::Text(text);
        Some(match name {
            "toLowerCase" | "lower" | "downcase" => self.built_text(&text.text.to_lowercase(), text.is_exact),
            "toUpperCase" | "upper" | "upcase" => self.built_text(&text.text.to_uppercase(), text.is_exact),
            "concat" => self.concatenate(&[&[this], arguments.values].concat(), ""),
            "join" => {
                let items = self.items(arguments.get(0));
                self.loosen(self.concatenate(&items, text.text))
            }
            "format" | "%" | "substitute" => {
                let values =
                    if name == "%" { self.items(arguments.get(0)) } else { arguments.values.to_vec() };
                let mut values = values.into_iter();
                let filled = pattern!(r"\{(\w*)\}|%[sd]").replace_all(
                    text.text,
                    |found: &redress_core::regex::Captures<'_>| {
                        let by_name = found.get(1).and_then(|name| arguments.keyword(name.as_str()));
                        self.spell(by_name.or_else(|| values.next()).unwrap_or(Value::Data)).into_owned()
                    },
                );
                self.built_text(&filled, false)
            }
            "replace" | "replaceAll" | "sub" | "gsub" => match arguments.get(0).literal() {
                _ if arguments.all().any(|value| value.closure().is_some()) => return None,
                Some(old) if !old.is_empty() => {
                    self.built_text(&text.text.replace(old, &self.spell(arguments.get(1))), false)
                }
                _ => self.loosen(this),
            },
            "trim" | "strip" | "rstrip" | "lstrip" | "chomp" | "freeze" | "to_s" | "to_sym" | "toString"
            | "encode" | "squish" | "dup" | "value" | "title" | "capitalize" => self.loosen(this),
            _ => return None,
        })
    }
}

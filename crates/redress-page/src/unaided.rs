//! Re-learning without a passing run to learn from: only the locator, the failing page and the diff.

use redress_core::locator::{Part, Words};

use crate::css::{self, Hook};
use crate::doubts::{looks_broken, reverses};
use crate::options::names_a_state;
use crate::page::Page;
use crate::select::Scope;
use crate::source_facts::SourceFacts;
use crate::trace::Step;

/// How alike two names must be for one to be worth proposing in place of the other.
const SIMILAR: f64 = 0.6;

pub struct Guess {
    pub part: Part,
    pub why: String,
    pub doubt: Option<String>,
}

/// The one replacement that the evidence leaves, if there is just one.
pub fn guess(
    page: &Page,
    scope: &Scope,
    dead: &Part,
    step: &Step,
    source_facts: &SourceFacts<'_>,
) -> Option<Guess> {
    let selects = |guess: &Guess| {
        let found =
            page.select(scope, std::slice::from_ref(&guess.part)).map_or(0, |found| found.elements().len());
        found == 1 || found > 1 && (step.is_plural() || step.parts.last() != Some(dead))
    };
    let only = |mut guesses: Vec<Guess>| {
        guesses.retain(selects);
        guesses.sort_by_key(|guess| guess.doubt.is_some());
        guesses
            .iter()
            .all(|guess| guess.part == guesses[0].part)
            .then(|| guesses.into_iter().next())
            .flatten()
    };
    only(from_diff(dead, step, source_facts)).or_else(|| only(from_page(page, dead, step)))
}

fn from_diff(dead: &Part, step: &Step, source_facts: &SourceFacts<'_>) -> Vec<Guess> {
    let hooks = match dead {
        Part::Css(text) => css::hooks_in(text),
        _ => dead.key().map(|key| Hook::new("key", key)).into_iter().collect(),
    };
    let mut guesses = Vec::new();
    for hook in hooks.iter().filter(|hook| !hook.attribute.is_empty()) {
        let old = hook.value.as_str();
        for new in source_facts
            .replacements(old)
            .into_iter()
            .filter(|new| !looks_broken(&new.text) || dead.wording().is_none())
        {
            let doubt = if dead.wording().is_some() && (step.asserts_presence() || reverses(old, &new.text)) {
                Some(format!("the test relies on these words, and the page now says \"{}\"", new.text))
            } else if names_a_state(old) && dead.wording().is_none() && source_facts.has(old) {
                Some(format!("`{old}` names a state, and the application still uses it"))
            } else if source_facts.had(&new.text) {
                Some(format!("the application had `{}` before, perhaps on another element", new.text))
            } else {
                (!new.is_alone)
                    .then(|| "more than that changed on its line, so it may be another element".to_owned())
            };
            let part = match dead {
                Part::Css(text) => Part::Css(hook.replace(text, &Hook::new(&hook.attribute, &new.text))),
                _ => dead.with_key(&new.text),
            };
            guesses.push(Guess { part, why: format!("the change renames `{old}` to `{}`", new.text), doubt });
        }
    }
    guesses
}

fn from_page(page: &Page, dead: &Part, step: &Step) -> Vec<Guess> {
    if let Some(Words::Loose(words)) = dead.wording().filter(|_| step.is_ambiguous) {
        let part = match dead.clone() {
            Part::Role { role, states, .. } => {
                Part::Role { role, states, name: Some(Words::Exact(words.clone())) }
            }
            Part::Label(_) => Part::Label(Words::Exact(words.clone())),
            _ => Part::Text(Words::Exact(words.clone())),
        };
        return vec![Guess {
            part,
            why: "only one of the matches has exactly these words".to_owned(),
            doubt: None,
        }];
    }
    let is_similar = |other: &str| {
        dead.key()
            .is_some_and(|key| strsim::sorensen_dice(&key.to_lowercase(), &other.to_lowercase()) >= SIMILAR)
    };
    let similar = page.elements.iter().filter(|it| !it.is_hidden).filter_map(|element| match dead {
        Part::TestId { attribute, .. } => {
            element.attribute(attribute).filter(|id| is_similar(id)).map(|id| dead.with_key(id))
        }
        Part::Css(_) => css::hooks_on(element)
            .into_iter()
            .find(|hook| is_similar(&hook.spelt))
            .map(|hook| Part::Css(hook.spelt)),
        Part::Role { name: Some(name), .. } if is_similar(&element.name) && !element.role.is_empty() => {
            Some(Part::Role {
                role: element.role.clone(),
                name: Some(name.reworded(&element.name)),
                states: String::new(),
            })
        }
        Part::Label(_) if is_similar(&element.label) => Some(dead.with_key(&element.label)),
        _ => None,
    });
    let doubt = "there is no passing run to show that it is the same element";
    similar
        .map(|part| Guess {
            part,
            why: "it is the only one on the page with a similar name".to_owned(),
            doubt: Some(doubt.to_owned()),
        })
        .collect()
}

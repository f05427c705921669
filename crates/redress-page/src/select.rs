//! Evaluates a locator on a recorded page, much as Playwright would on the live one.

use redress_core::locator::{Part, Words};
use redress_core::pattern;

use crate::css;
use crate::element::{Element, Id};
use crate::page::Page;

/// What the next part searches below.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    Document,
    Below(Vec<Id>),
    /// The documents of these `iframe` elements.
    Frames(Vec<Id>),
}

impl Scope {
    pub fn elements(&self) -> &[Id] {
        match self {
            Self::Document => &[],
            Self::Below(elements) | Self::Frames(elements) => elements,
        }
    }

    pub fn is_empty(&self) -> bool {
        *self != Self::Document && self.elements().is_empty()
    }
}

impl Page {
    /// `None` if some part is beyond this evaluator.
    pub(crate) fn select(&self, scope: &Scope, parts: &[Part]) -> Option<Scope> {
        parts.iter().try_fold(scope.clone(), |scope, part| self.select_one(&scope, part))
    }

    /// Every element that a part could select, with the element that it was found below.
    pub(crate) fn within(&self, scope: &Scope) -> Vec<(Id, Option<Id>)> {
        let inside =
            |root: Id, frame: Option<Id>| self.below(root).filter(move |id| self[*id].frame == frame);
        match scope {
            Scope::Document => {
                self.all().filter(|id| self[*id].frame.is_none()).map(|id| (id, None)).collect()
            }
            Scope::Below(roots) => roots
                .iter()
                .flat_map(|root| inside(*root, self[*root].frame).map(|id| (id, Some(*root))))
                .collect(),
            Scope::Frames(frames) => {
                frames.iter().flat_map(|frame| inside(*frame, Some(*frame)).map(|id| (id, None))).collect()
            }
        }
    }

    fn select_one(&self, scope: &Scope, part: &Part) -> Option<Scope> {
        let search = |is_it: &dyn Fn(Id, Option<Id>) -> bool| {
            self.within(scope).into_iter().filter(|(id, root)| is_it(*id, *root)).map(|(id, _)| id).collect()
        };
        let keep =
            |is_it: &dyn Fn(Id) -> bool| scope.elements().iter().copied().filter(|id| is_it(*id)).collect();
        let mut found: Vec<Id> = match part {
            Part::Css(text) => search(&css::matcher(self, text, matches!(scope, Scope::Below(_)))?),
            Part::TestId { attribute, id: words } | Part::Attribute(attribute, words) => {
                let matches = words.matcher()?;
                search(&|id, _| self[id].attribute(attribute).is_some_and(&matches))
            }
            Part::Role { role, name, states } => {
                let matches = name.as_ref().unwrap_or(&Words::Loose(String::new())).matcher()?;
                let is_it = |it: &Element| it.role == *role && matches(&it.name) && is_in_states(it, states);
                search(&|id, _| is_it(&self[id]))
            }
            Part::Label(words) => {
                let matches = words.matcher()?;
                search(&|id, _| !self[id].label.is_empty() && matches(&self[id].label))
            }
            Part::Text(words) => {
                let matches = words.matcher()?;
                let shows = |it: &Element| {
                    matches(if it.tag == "input" && it.role == "button" { &it.name } else { &it.text })
                };
                search(&|id, _| {
                    shows(&self[id]) && !self[id].children.iter().any(|child| shows(&self[*child]))
                })
            }
            Part::HasText { words, is_wanted } => {
                let matches = words.matcher()?;
                keep(&|id| matches(&self[id].text) == *is_wanted)
            }
            Part::Has { inner, is_wanted } => {
                self.select(&Scope::Below(Vec::new()), inner)?;
                let has =
                    |id| self.select(&Scope::Below(vec![id]), inner).is_some_and(|found| !found.is_empty());
                keep(&|id| has(id) == *is_wanted)
            }
            Part::Visible(is_visible) => keep(&|id| self[id].is_hidden != *is_visible),
            Part::Nth(index) => {
                let all = scope.elements();
                let index = usize::try_from(*index).ok().or_else(|| all.len().checked_add_signed(*index));
                index.and_then(|index| all.get(index)).copied().into_iter().collect()
            }
            Part::EnterFrame => return Some(Scope::Frames(scope.elements().to_vec())),
            Part::Other(_) => return None,
        };
        found.sort_unstable();
        found.dedup();
        Some(Scope::Below(found))
    }
}

/// Of the states, a snapshot shows only these two for certain.
fn is_in_states(element: &Element, states: &str) -> bool {
    let level = pattern!(r"level=(\d)").captures(states);
    let own = element.attribute("aria-level").unwrap_or(element.tag.trim_start_matches('h'));
    level.is_none_or(|level| level[1] == *own)
        && (!element.is_hidden || states.contains("include-hidden=true"))
}

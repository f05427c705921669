//! Finds an element of the base's page on the changed page, or says why it is not there.

use std::collections::HashSet;

use redress_core::{pattern, words};

use crate::element::{Element, Id};
use crate::page::Page;

const MAX_CANDIDATES: usize = 8;
/// For what sets an element apart from the wrappers around it, which have its text and its place.
const BONUS: f64 = 0.2;
const LEAST_LIKENESS: f64 = 0.45;
/// How far the best match must be ahead of the next.
const LEAD: f64 = 0.06;
/// The same, over an old element that has no better place to go.
const LEAD_OVER_ORPHAN: f64 = 0.2;

/// Attributes that say which element this is, and how much each counts.
const TELLING: [(&str, f64); 8] = [
    ("id", 3.0),
    ("name", 3.0),
    ("href", 3.0),
    ("for", 2.0),
    ("placeholder", 2.0),
    ("src", 2.0),
    ("value", 1.0),
    ("type", 1.0),
];

pub struct Pages<'p> {
    pub old: &'p Page,
    pub new: &'p Page,
    pub test_id: &'p str,
}

pub enum Miss {
    Gone,
    /// The nearest thing is this one, which the base had too, as something else.
    Taken(Id),
    /// Several are as likely as this one.
    Tie(Id),
    /// This one is there twice.
    Doubled(Id),
}

/// The share of their words that two texts have in common.
pub fn overlap(a: &str, b: &str) -> f64 {
    if a == b {
        return 1.0;
    }
    let (a, b) = (words::split_with_numbers(a), words::split_with_numbers(b));
    let [a, b] = [&a, &b].map(|all| all.split_whitespace().take(200).collect::<HashSet<_>>());
    0.9 * 2.0 * a.intersection(&b).count() as f64 / (a.len() + b.len()).max(1) as f64
}

/// Elements that a person uses in the same way.
fn family(element: &Element) -> &str {
    match element.role.as_str() {
        "button" | "link" | "menuitem" | "tab" => "pressed",
        _ if element.tag == "summary" || element.tag == "a" => "pressed",
        "textbox" | "searchbox" | "spinbutton" | "combobox" => "filled",
        "checkbox" | "switch" | "radio" => "checked",
        _ if element.tag == "iframe" => "frame",
        _ => "",
    }
}

impl Pages<'_> {
    /// By what the two elements are themselves: a sum of likenesses, and the sum of their weights.
    fn own_likeness(&self, a: &Element, b: &Element) -> (f64, f64) {
        let (mut sum, mut total) = (0.0, 0.0);
        let mut weigh = |weight: f64, a: &str, b: &str, likeness: fn(&str, &str) -> f64| {
            if !a.is_empty() || !b.is_empty() {
                // A redesign adds and drops hooks more often than it gives one another meaning.
                total += if a.is_empty() || b.is_empty() { weight / 3.0 } else { weight };
                sum += weight * likeness(a, b);
            }
        };
        let equal: fn(&str, &str) -> f64 = |a, b| f64::from(a == b);
        let half_overlap: fn(&str, &str) -> f64 = |a, b| if a == b { 1.0 } else { overlap(a, b) / 2.0 };
        for (name, weight) in TELLING.into_iter().chain([(self.test_id, 3.0), ("class", 2.0)]) {
            let [a, b] = [a, b].map(|it| it.attribute(name).unwrap_or_default());
            weigh(weight, a, b, if name == "class" { overlap } else { half_overlap });
        }
        // A new `aria-label` does not change what an element shows.
        let shows_the_same = !a.text.is_empty() && a.text == b.text && a.name == a.text;
        weigh(4.0, a.caption(), if shows_the_same { &b.text } else { b.caption() }, overlap);
        weigh(1.0, &a.tag, &b.tag, equal);
        weigh(1.0, &a.role, &b.role, equal);
        weigh(0.5, &a.children.len().min(3).to_string(), &b.children.len().min(3).to_string(), equal);
        (sum, total)
    }

    fn related(&self, a: Option<Id>, b: Option<Id>) -> f64 {
        match (a, b) {
            (Some(a), Some(b)) => {
                let (sum, total) = self.own_likeness(&self.old[a], &self.new[b]);
                sum / total
            }
            _ => f64::from(a.is_none() && b.is_none()),
        }
    }

    /// By their parents, their neighbours and the words around them.
    pub fn likeness_of_place(&self, a: Id, b: Id) -> f64 {
        let beside = |page: &Page, id: Id, step: isize| {
            let siblings = page.siblings(id);
            siblings.get(siblings.binary_search(&id).ok()?.checked_add_signed(step)?).copied()
        };
        let around = |page: &'_ Page, id: Id| {
            let wider = page.path(id).map(|it| &page[it].text).find(|text| **text != page[id].text);
            wider.map(|text| text.replacen(&page[id].text, " ", 1)).unwrap_or_default()
        };
        let neighbour = |step| self.related(beside(self.old, a, step), beside(self.new, b, step));
        let words = overlap(&around(self.old, a), &around(self.new, b));
        // A redesign may add a wrapper, or drop one.
        let above = |up_old: usize, up_new: usize| {
            self.related(self.old.path(a).nth(up_old), self.new.path(b).nth(up_new))
        };
        (1.5 * above(1, 1).max(0.9 * above(1, 2)).max(0.9 * above(2, 1))
            + neighbour(-1)
            + neighbour(1)
            + 2.0 * words)
            / 5.5
    }

    fn likeness(&self, a: Id, b: Id) -> f64 {
        let (old, new) = (&self.old[a], &self.new[b]);
        let is_same_hook = ["id", self.test_id]
            .iter()
            .any(|it| old.attribute(it).is_some() && old.attribute(it) == new.attribute(it));
        // A `summary` is a heading and a button at once.
        if family(old) != family(new) && !is_same_hook && !(new.tag == "summary" && old.text == new.text) {
            return 0.0;
        }
        let (sum, total) = self.own_likeness(old, new);
        let is_same_in_kind =
            old.tag == new.tag && !old.caption().is_empty() && old.caption() == new.caption();
        let bonus = if is_same_in_kind || self.share_a_lone_class(a, b) { BONUS } else { 0.0 };
        (sum + 6.0 * self.likeness_of_place(a, b)) / (total + 6.0) + bonus
    }

    /// `peers` are other elements that the same locator is meant to select, so they are no rivals.
    /// It is sought in the elements `within`, or without any in the whole page.
    pub fn counterpart(&self, target: Id, peers: &[Id], within: &[Id]) -> Result<Id, Miss> {
        let is_within =
            |id: &Id| within.is_empty() || self.new.path(*id).any(|above| within.contains(&above));
        let mut ranked: Vec<(f64, Id)> =
            self.new.all().filter(is_within).map(|id| (self.likeness(target, id), id)).collect();
        ranked.retain(|(likeness, _)| *likeness >= LEAST_LIKENESS);
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let nearest = ranked.first().ok_or(Miss::Gone)?.1;
        let rivals: Vec<Id> = self.old.all().filter(|id| *id != target && !peers.contains(id)).collect();
        let mut free = ranked
            .into_iter()
            .take(MAX_CANDIDATES)
            .filter(|(likeness, id)| !self.is_taken(*id, *likeness, &rivals));
        let (likeness, best) = free.next().ok_or(Miss::Taken(nearest))?;
        let is_twin = |id: Id| {
            is_identical(&self.new[id], &self.new[best]) && self.new[id].parent == self.new[best].parent
        };
        let has_its_tag = |id: Id| self.new[id].tag == self.old[target].tag;
        let is_close =
            |(other, id): &(f64, Id)| *other > likeness - LEAD && (has_its_tag(*id) || !has_its_tag(best));
        match free.find(|it| peers.is_empty() && (is_close(it) || is_twin(it.1))) {
            Some((_, other)) if is_identical(&self.new[other], &self.new[best]) => Err(Miss::Doubled(best)),
            Some(_) => Err(Miss::Tie(best)),
            None => Ok(best),
        }
    }

    /// Whether one of the base's other elements has as good a claim to the candidate, and nowhere better to go.
    fn is_taken(&self, candidate: Id, likeness: f64, rivals: &[Id]) -> bool {
        // If the page has no more such elements than it had, this is one of the old ones.
        let is_like_it = |it: &&Element| is_identical(it, &self.new[candidate]);
        let had = rivals.iter().map(|id| &self.old[*id]).filter(is_like_it).count();
        self.new.elements.iter().filter(is_like_it).count() <= had
            || rivals.iter().any(|rival| {
                let claim = self.likeness(*rival, candidate);
                claim > likeness - LEAD_OVER_ORPHAN
                    && !self.new.all().any(|id| id != candidate && self.likeness(*rival, id) > claim)
            })
    }

    /// Whether the changed element was, at the base, one that is not among these.
    pub fn was_another(&self, new: Id, selected: &[Id]) -> bool {
        let best = |among: &mut dyn Iterator<Item = Id>| {
            among.map(|old| self.likeness(old, new)).fold(0.0, f64::max)
        };
        let others = best(&mut self.old.all().filter(|id| !selected.contains(id)));
        others >= LEAST_LIKENESS && others > best(&mut selected.iter().copied())
    }

    fn share_a_lone_class(&self, a: Id, b: Id) -> bool {
        let is_lone = |class: &&str| self.old.has_one(class) && self.new.has_one(class);
        self.old[a].classes().filter(is_lone).any(|class| self.new[b].classes().any(|other| other == class))
    }

    /// Whether the two share something that names one element, and not a kind of them.
    pub fn share_an_anchor(&self, a: Id, b: Id) -> bool {
        let (old, new) = (&self.old[a], &self.new[b]);
        let leads_nowhere = pattern!(r"^(#?|javascript:.*)$");
        let is_shared = |name: &str| {
            let value = old.attribute(name).filter(|value| !leads_nowhere.is_match(value));
            value.is_some() && value == new.attribute(name)
        };
        ["id", "name", "href", "for", "placeholder", self.test_id].into_iter().any(is_shared)
            // On a control, a class is more often a look than a name.
            || family(old).is_empty() && self.share_a_lone_class(a, b)
    }
}

fn is_identical(a: &Element, b: &Element) -> bool {
    a.tag == b.tag && a.attributes == b.attributes && a.text == b.text && a.name == b.name
}

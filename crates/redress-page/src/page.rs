//! One moment of a page, with its frames and open shadow roots, as a flat list of elements.

use std::collections::HashMap;
use std::ops::Range;

use html5ever::{Attribute, LocalName, QualName, ns};
use redress_core::text::one_line;
use scraper::{ElementRef, Html, Node};

use crate::accessible;
use crate::element::{Element, Id};

/// Attributes through which CSS can ask what only Playwright's own pseudo-classes can.
pub const TEXT: &str = "redress-text";
pub const HIDDEN: &str = "redress-hidden";

#[derive(Clone)]
pub struct Page {
    pub elements: Vec<Element>,
    pub url: String,
    /// How many elements have each class.
    class_counts: HashMap<String, usize>,
    /// The same elements, for the CSS engine.
    mirror: Html,
    nodes: Vec<ego_tree::NodeId>,
}

impl Page {
    /// `elements` have their markup, place and raw text. The rest is worked out here.
    pub(crate) fn new(mut elements: Vec<Element>, url: &str) -> Self {
        elements.iter_mut().for_each(|element| element.text = one_line(&element.text));
        accessible::describe(&mut elements);
        let (mut mirror, mut nodes) = (Html::new_document(), Vec::new());
        for element in &elements {
            let own =
                [(TEXT, element.text.as_str())].into_iter().chain(element.is_hidden.then_some((HIDDEN, "")));
            let attributes =
                element.attributes.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(own);
            let attributes = attributes.map(|(name, value)| Attribute {
                name: QualName::new(None, ns!(), LocalName::from(name)),
                value: value.into(),
            });
            let name = QualName::new(None, ns!(html), LocalName::from(element.tag.as_str()));
            let node = Node::Element(scraper::node::Element::new(name, attributes.collect()));
            // A frame's document is a root of its own.
            let parent =
                element.parent.filter(|_| element.parent != element.frame).map(|parent| nodes[parent]);
            let parent = parent.unwrap_or(mirror.tree.root().id());
            nodes.extend(mirror.tree.get_mut(parent).map(|mut parent| parent.append(node).id()));
        }
        let mut class_counts = HashMap::new();
        elements
            .iter()
            .flat_map(Element::classes)
            .for_each(|class| *class_counts.entry(class.to_owned()).or_default() += 1);
        Self { elements, url: url.to_owned(), class_counts, mirror, nodes }
    }

    pub(crate) fn for_css(&self, id: Id) -> Option<ElementRef<'_>> {
        ElementRef::wrap(self.mirror.tree.get(self.nodes[id])?)
    }

    pub fn all(&self) -> Range<Id> {
        0..self.elements.len()
    }

    pub fn below(&self, id: Id) -> Range<Id> {
        id + 1..self[id].end
    }

    /// The element, then its ancestors.
    pub fn path(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |id| self[*id].parent)
    }

    /// Its parent's children, itself included.
    pub fn siblings(&self, id: Id) -> &[Id] {
        self[id].parent.map_or(&[], |parent| &self[parent].children)
    }

    pub fn has_one(&self, class: &str) -> bool {
        self.class_counts.get(class) == Some(&1)
    }

    pub fn without_marks(&self) -> Self {
        let mut page = self.clone();
        page.elements.iter_mut().for_each(|element| element.is_target = false);
        page
    }

    pub fn targets(&self) -> Vec<Id> {
        self.all().filter(|id| self[*id].is_target).collect()
    }

    pub fn text(&self) -> &str {
        self.elements.first().map_or("", |root| &root.text)
    }
}

impl std::ops::Index<Id> for Page {
    type Output = Element;

    fn index(&self, id: Id) -> &Element {
        &self.elements[id]
    }
}

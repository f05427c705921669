//! Rebuilds a page from a trace's snapshots, each of which may refer to nodes of earlier ones.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::element::{Element, Id};
use crate::page::Page;

/// References can repeat a subtree without end, so a page is given up on past these.
const MAX_NODES: usize = 500_000;
const MAX_DEPTH: usize = 400;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    call_id: String,
    /// `before`, `action` or `after`. Older traces have a name such as `input@call@7`.
    #[serde(alias = "snapshotName")]
    phase: String,
    frame_id: String,
    frame_url: String,
    #[serde(default)]
    is_main_frame: bool,
    html: Value,
}

#[derive(Default)]
pub struct Snapshots {
    /// Each frame's, in order.
    frames: HashMap<String, Vec<Snapshot>>,
}

struct Builder<'s> {
    snapshots: &'s Snapshots,
    call: &'s str,
    phase: &'s str,
    /// A snapshot's own nodes in post-order, which is how references count them.
    numbered: HashMap<(&'s str, usize), Vec<&'s Value>>,
    elements: Vec<Element>,
    nodes_left: usize,
}

/// Where a node was found, and where it goes.
#[derive(Clone, Copy)]
struct Place<'s> {
    history: &'s [Snapshot],
    index: usize,
    parent: Option<Id>,
    frame: Option<Id>,
    depth: usize,
}

impl Snapshot {
    fn is_of(&self, call: &str, phase: &str) -> bool {
        let own = self.phase.split('@').next().unwrap_or_default();
        self.call_id == call && (own == phase || (own, phase) == ("input", "action"))
    }
}

impl Snapshots {
    pub fn add(&mut self, snapshot: Snapshot) {
        self.frames.entry(snapshot.frame_id.clone()).or_default().push(snapshot);
    }

    fn main(&self, call: &str, phase: &str) -> Option<(&[Snapshot], usize)> {
        self.frames.values().find_map(|history| {
            Some((
                history.as_slice(),
                history.iter().rposition(|it| it.is_main_frame && it.is_of(call, phase))?,
            ))
        })
    }

    pub fn url(&self, call: &str) -> Option<&str> {
        self.main(call, "after").map(|(history, index)| history[index].frame_url.as_str())
    }

    pub fn page(&self, call: &str, phase: &str) -> Option<Page> {
        let (history, index) = self.main(call, phase)?;
        let (numbered, elements) = Default::default();
        let mut builder = Builder { snapshots: self, call, phase, numbered, elements, nodes_left: MAX_NODES };
        builder.add(&history[index].html, Place { history, index, parent: None, frame: None, depth: 0 })?;
        Some(Page::new(builder.elements, &history[index].frame_url))
    }
}

fn number<'s>(node: &'s Value, nodes: &mut Vec<&'s Value>) {
    if node[0].is_string() {
        node.as_array().into_iter().flatten().skip(2).for_each(|child| number(child, nodes));
    }
    if node.is_string() || node[0].is_string() {
        nodes.push(node);
    }
}

impl<'s> Builder<'s> {
    fn add(&mut self, node: &'s Value, at: Place<'s>) -> Option<()> {
        self.nodes_left = self.nodes_left.checked_sub(1).filter(|_| at.depth < MAX_DEPTH)?;
        let at = Place { depth: at.depth + 1, ..at };
        if let Some(text) = node.as_str() {
            at.parent.into_iter().for_each(|parent| self.elements[parent].add_text(text));
            return Some(());
        }
        let Some(tag) = node[0].as_str() else {
            let position = |place: usize| usize::try_from(node[0][place].as_u64()?).ok();
            let index = at.index.checked_sub(position(0)?)?;
            let earlier = &at.history[index];
            let nodes = self.numbered.entry((&earlier.frame_id, index)).or_insert_with(|| {
                let mut nodes = Vec::new();
                number(&earlier.html, &mut nodes);
                nodes
            });
            let node = *nodes.get(position(1)?)?;
            return self.add(node, Place { index, ..at });
        };
        let mut children = node.as_array()?.iter().skip(2);
        match tag.to_lowercase().as_str() {
            "head" | "script" | "style" | "noscript" => Some(()),
            // Locators see through an open shadow root.
            "template" if node[1]["__playwright_shadow_root_"].is_string() => {
                children.try_for_each(|child| self.add(child, at))
            }
            "template" => Some(()),
            tag => {
                let id = self.open(tag, &node[1], at);
                children.try_for_each(|child| self.add(child, Place { parent: Some(id), ..at }))?;
                self.add_frame(id, at.depth)?;
                self.elements[id].end = self.elements.len();
                if let Some(parent) = at.parent.filter(|_| at.parent != at.frame) {
                    let text = self.elements[id].text.clone();
                    self.elements[parent].add_text(&text);
                }
                Some(())
            }
        }
    }

    fn open(&mut self, tag: &str, attributes: &Value, at: Place<'s>) -> Id {
        let id = self.elements.len();
        let own = attributes
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| !name.starts_with("__playwright"));
        // `showModal()` sets no attribute that a snapshot keeps.
        let open =
            attributes["__playwright_dialog_open_"].as_str().map(|_| ("open".to_owned(), String::new()));
        let mark = attributes["__playwright_target__"].as_str();
        self.elements.push(Element {
            tag: tag.to_owned(),
            attributes: own
                .map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().to_owned()))
                .chain(open)
                .collect(),
            parent: at.parent,
            frame: at.frame,
            is_target: mark.is_some_and(|call| call.is_empty() || call == self.call),
            ..Element::default()
        });
        at.parent.into_iter().for_each(|parent| self.elements[parent].children.push(id));
        id
    }

    /// The trace puts a frame's id in place of its `src`.
    fn add_frame(&mut self, id: Id, depth: usize) -> Option<()> {
        let frame = self.elements[id].attribute("src").and_then(|source| source.strip_prefix("/snapshot/"));
        let Some(history) = frame.and_then(|frame| self.snapshots.frames.get(frame)) else { return Some(()) };
        self.elements[id].attributes.retain(|(name, _)| name != "src");
        let Some(index) = history.iter().rposition(|it| it.is_of(self.call, self.phase)) else {
            return Some(());
        };
        self.add(&history[index].html, Place { history, index, parent: Some(id), frame: Some(id), depth })
    }
}

//! A tolerant walk through an XML report. Entities are never expanded, and one test at a time is held in memory.

mod junit;
mod nunit;
mod testng;
mod trx;
mod xunit;

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesStart, Event};

use super::source::Source;
use super::{Error, Heading, Passes, Sink};

const MAX_DEPTH: usize = 200;

/// An element's start.
#[derive(Default)]
struct Tag {
    /// Everything between the brackets.
    text: String,
    name: std::ops::Range<usize>,
    is_empty: bool,
}

/// An element with all that is in it.
#[derive(Default)]
struct Element {
    tag: Tag,
    text: String,
    children: Vec<Element>,
}

struct Walk<'s, 'a> {
    reader: Reader<&'s mut Source<'a>>,
    buffer: Vec<u8>,
    depth: usize,
}

pub(super) fn read(source: &mut Source<'_>, passes: Passes, sink: Sink<'_>) -> Result<Heading, Error> {
    let mut walk = Walk { reader: Reader::from_reader(source), buffer: Vec::new(), depth: 0 };
    walk.reader.config_mut().allow_dangling_amp = true;
    let root = match walk.next(None) {
        Ok(Some(root)) => root,
        Ok(None) => return Err(Error::NotAReport(String::new())),
        Err(error) => return Err(error),
    };
    match root.name() {
        "testsuites" | "testsuite" => junit::read(&mut walk, &root, passes, sink),
        "TestRun" => trx::read(&mut walk, &root, sink),
        "test-run" => nunit::read(&mut walk, &root, sink),
        "assemblies" | "assembly" => xunit::read(&mut walk, &root, sink),
        "testng-results" => testng::read(&mut walk, &root, sink),
        other => {
            let stranger =
                Error::NotAReport(format!(": its root element is <{}>", crate::text::clip(other, 40)));
            walk.skip(&root).ok();
            Err(stranger)
        }
    }
}

impl Walk<'_, '_> {
    /// The next element inside the open one, or `None` at its end. Text on the way goes to `text`.
    fn next(&mut self, mut text: Option<&mut String>) -> Result<Option<Tag>, Error> {
        loop {
            self.buffer.clear();
            match (self.reader.read_event_into(&mut self.buffer), &mut text) {
                (Ok(Event::Empty(start)), _) => return Ok(Some(Tag::new(&start, true))),
                (Ok(Event::Start(_)), _) if self.depth == MAX_DEPTH => {
                    return Err(Error::Damaged(format!(
                        "its elements nest deeper than the limit of {MAX_DEPTH}"
                    )));
                }
                (Ok(Event::Start(start)), _) => {
                    self.depth += 1;
                    return Ok(Some(Tag::new(&start, false)));
                }
                (Ok(Event::End(_)), _) => {
                    self.depth = self.depth.saturating_sub(1);
                    return Ok(None);
                }
                (Ok(Event::Text(more)), Some(text)) => text.push_str(&with_line_feeds(&more)),
                (Ok(Event::CData(more)), Some(text)) => text.push_str(&with_line_feeds(&more)),
                (Ok(Event::GeneralRef(name)), Some(text)) => push_reference(&name, text),
                (Ok(Event::Eof) | Err(quick_xml::Error::Syntax(_)), _) => {
                    return Err(Error::CutOff(": the XML does not end".to_owned()));
                }
                (Err(quick_xml::Error::Io(error)), _) => {
                    return Err(std::io::Error::new(error.kind(), error.to_string()).into());
                }
                (Err(error), _) => return Err(Error::Damaged(error.to_string())),
                (Ok(_), _) => {}
            }
        }
    }

    /// Calls `visit` for each element directly inside `parent`. It must read or skip that element.
    fn each(
        &mut self,
        parent: &Tag,
        mut visit: impl FnMut(&mut Self, Tag) -> Result<(), Error>,
    ) -> Result<(), Error> {
        while !parent.is_empty
            && let Some(tag) = self.next(None)?
        {
            self.reader.get_mut().checkpoint();
            visit(self, tag)?;
        }
        Ok(())
    }

    fn skip(&mut self, tag: &Tag) -> Result<(), Error> {
        self.each(tag, |walk, child| walk.skip(&child))
    }

    fn whole(&mut self, tag: Tag) -> Result<Element, Error> {
        let mut element = Element { tag, ..Element::default() };
        while !element.tag.is_empty
            && let Some(child) = self.next(Some(&mut element.text))?
        {
            element.children.push(self.whole(child)?);
        }
        Ok(element)
    }
}

impl Tag {
    fn new(start: &BytesStart<'_>, is_empty: bool) -> Self {
        let name = start.name().0;
        Self {
            text: with_line_feeds(start).into_owned(),
            name: name.find(':').map_or(0, |colon| colon + 1)..name.len(),
            is_empty,
        }
    }

    /// Without its namespace.
    fn name(&self) -> &str {
        &self.text[self.name.clone()]
    }

    fn attributes(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        let mut attributes = Attributes::html(&self.text, self.name.end);
        attributes.with_checks(false);
        attributes.flatten().map(|attribute| (attribute.key.0, unescape(attribute.value)))
    }

    /// Empty if it is absent.
    fn get(&self, key: &str) -> Cow<'_, str> {
        self.attributes().find(|(other, _)| *other == key).map(|(_, value)| value).unwrap_or_default()
    }
}

impl Element {
    fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.tag.name() == name)
    }

    /// The text at the end of a path of names. Empty if there is none.
    fn text_at(&self, path: &[&str]) -> &str {
        path.iter()
            .try_fold(self, |element, name| element.child(name))
            .map_or("", |element| element.text.trim())
    }
}

/// XML takes each kind of line end for a line feed.
fn with_line_feeds(raw: &str) -> Cow<'_, str> {
    if raw.contains('\r') { raw.replace("\r\n", "\n").replace('\r', "\n").into() } else { raw.into() }
}

fn unescape(raw: Cow<'_, str>) -> Cow<'_, str> {
    if !raw.contains('&') {
        return raw;
    }
    let mut pieces = raw.split('&');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(';') {
            Some((name, rest)) => {
                push_reference(name, &mut text);
                text += rest;
            }
            None => text.extend(["&", piece]),
        }
    }
    text.into()
}

/// A character that XML forbids is kept, and any entity but XML's five stays as it was written.
fn push_reference(name: &str, text: &mut String) {
    let code = name.strip_prefix('#').and_then(|digits| match digits.strip_prefix(['x', 'X']) {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    });
    match (code, quick_xml::escape::resolve_xml_entity(name)) {
        (Some(code), _) => text.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)),
        (None, Some(known)) => text.push_str(known),
        (None, None) => text.extend(["&", name, ";"]),
    }
}

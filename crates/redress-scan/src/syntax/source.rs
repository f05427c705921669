//! A source file, read and parsed, and places in it.

use std::io::Read;
use std::path::Path;

use bumpalo::Bump;
use redress_core::paths::{self, Language};
use redress_core::text;

use crate::syntax::{self, Parsed, Span, Unparsed};

/// With the limit on nesting, this bounds the stack that a parser can need.
pub const MAX_SOURCE_BYTES: u64 = 1 << 20;

pub struct Source<'a> {
    /// Relative to the root, unless it lies outside.
    pub path: &'a str,
    pub language: Language,
    pub text: &'a str,
    pub parsed: Parsed<'a>,
    /// Why nothing of it could be parsed.
    pub problem: Option<&'a str>,
    /// A quick test that spares searching the comments.
    pub has_remarks: bool,
    line_ends: &'a [u32],
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub source: &'a Source<'a>,
    pub span: Span,
}

impl<'a> Source<'a> {
    pub fn read(arena: &'a Bump, root: &Path, path: &str) -> &'a Self {
        let read = contents(&root.join(path));
        let text = arena.alloc_str(read.as_deref().unwrap_or_default());
        let line_ends: Vec<u32> = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end as u32).collect();
        let language = if path.ends_with(".json") { Language::JavaScript } else { paths::language(path) };
        let parsed = read.and_then(|_| {
            syntax::parse(arena, path, text).map_err(|error| match error {
                Unparsed::Syntax { offset } => {
                    format!(
                        "{error} at line {}",
                        line_ends.partition_point(|end| (*end as usize) < offset) + 1
                    )
                }
                _ => error.to_string(),
            })
        });
        arena.alloc(Self {
            path: arena.alloc_str(path),
            language,
            text,
            problem: parsed.as_ref().err().map(|why| &*arena.alloc_str(why)),
            parsed: parsed.unwrap_or_default(),
            has_remarks: text.contains("redress-"),
            line_ends: arena.alloc_slice_copy(&line_ends),
        })
    }

    pub fn start(&'a self) -> Place<'a> {
        Place { source: self, span: Span::default() }
    }

    pub fn line_at(&self, offset: u32) -> usize {
        self.line_ends.partition_point(|end| *end < offset) + 1
    }

    pub fn slice(&self, span: Span) -> &'a str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }
}

impl Place<'_> {
    pub fn line(&self) -> usize {
        self.source.line_at(self.span.start)
    }

    pub fn is_in(&self, source: &Source<'_>) -> bool {
        self.source.path == source.path
    }
}

pub fn contents(path: &Path) -> Result<String, String> {
    let unreadable = |cause: std::io::Error| format!("it cannot be read: {cause}");
    let file = std::fs::metadata(path).map_err(unreadable)?;
    if !file.is_file() {
        return Err("it is not a regular file".to_owned());
    } else if file.len() > MAX_SOURCE_BYTES {
        return Err("it is larger than the limit of 1 MiB".to_owned());
    }
    let mut bytes = Vec::with_capacity(file.len() as usize + 1);
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    Ok(text::decode(bytes))
}

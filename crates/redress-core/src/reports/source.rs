//! Turns a report's bytes into UTF-8 without colour codes, a block at a time.

use std::io::{self, BufRead, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{pattern, text};

const BLOCK_BYTES: u64 = 1 << 16;
/// The most that is read without a checkpoint: one test, one line, or one file's results.
const MAX_ITEM_BYTES: usize = 256 << 20;
const MAX_COLOUR_CODE: usize = 32;
const ESCAPE: u8 = 0x1b;

pub struct Source<'a> {
    input: Box<dyn Read + 'a>,
    /// The end of the last block, where a colour code may go on.
    raw: Vec<u8>,
    text: Vec<u8>,
    position: usize,
    since_checkpoint: usize,
}

impl<'a> Source<'a> {
    pub fn new(input: &'a mut dyn Read) -> io::Result<Self> {
        let mut head = Vec::new();
        input.take(200).read_to_end(&mut head)?;
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(declared_encoding(&head).or(Some(UTF_8))).bom_override(true);
        let input = Box::new(decoder.build(Cursor::new(head).chain(input)));
        Ok(Self { input, raw: Vec::new(), text: Vec::new(), position: 0, since_checkpoint: 0 })
    }

    /// Says that what was read so far is no longer held in memory.
    pub fn checkpoint(&mut self) {
        self.since_checkpoint = 0;
    }

    /// The start of the next line, which is empty only at the end.
    pub fn peek_line(&mut self, limit: usize) -> io::Result<String> {
        while self.text.len() - self.position < limit && self.refill()? {}
        let ahead = &self.text[self.position..self.text.len().min(self.position + limit)];
        let line = memchr::memchr(b'\n', ahead).map_or(ahead, |end| &ahead[..=end]);
        Ok(line.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned()
            + if std::str::from_utf8(line).is_ok() { "" } else { " " })
    }

    pub fn skip_line(&mut self) -> io::Result<()> {
        self.skip_until(b'\n').map(drop)
    }

    /// The next line without its end, and whether it had one.
    pub fn line(&mut self) -> io::Result<Option<(String, bool)>> {
        self.checkpoint();
        let mut line = Vec::new();
        self.read_until(b'\n', &mut line)?;
        let text = String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned();
        Ok((!line.is_empty()).then_some((text, line.ends_with(b"\n"))))
    }

    /// `false` at the end of the input.
    fn refill(&mut self) -> io::Result<bool> {
        self.text.drain(..std::mem::take(&mut self.position));
        let added = self.input.by_ref().take(BLOCK_BYTES).read_to_end(&mut self.raw)?;
        self.since_checkpoint += added;
        if self.since_checkpoint > MAX_ITEM_BYTES {
            return Err(io::Error::other(format!(
                "one item in it is larger than the limit of {} MiB",
                MAX_ITEM_BYTES >> 20
            )));
        }
        let tail = self.raw.len().saturating_sub(MAX_COLOUR_CODE);
        let held = memchr::memrchr(ESCAPE, &self.raw[tail..]).filter(|_| added > 0);
        let ready = held.map_or(self.raw.len(), |held| tail + held);
        for (index, piece) in split_at_escapes(&self.raw[..ready]).enumerate() {
            self.text.extend_from_slice(if index == 0 { piece } else { after_colour_code(piece) });
        }
        self.raw.drain(..ready);
        Ok(added > 0 || ready > 0)
    }
}

fn split_at_escapes(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(ESCAPE, bytes)
        .chain([bytes.len()])
        .map(move |end| &bytes[std::mem::replace(&mut start, end + 1)..end])
}

/// A code that was cut off ends where its digits do, so that the markup after it survives.
fn after_colour_code(piece: &[u8]) -> &[u8] {
    let Some(code) = piece.strip_prefix(b"[") else { return piece };
    let rest = &code[code.iter().take_while(|byte| byte.is_ascii_digit() || b";?".contains(byte)).count()..];
    if rest.first().is_some_and(u8::is_ascii_alphabetic) { &rest[1..] } else { rest }
}

/// What an XML report declares. One that can be read as ASCII is no UTF-16, whatever it says.
fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let declaration = pattern!(r#"^<\?xml[^>]*encoding=["']([\w-]+)"#);
    let label = declaration.captures(&text::decode(head))?[1].to_owned();
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}

impl BufRead for Source<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.position == self.text.len() && self.refill()? {}
        Ok(&self.text[self.position..])
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.position += amount;
    }
}

impl Read for Source<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}

//! Follows what a client writes to one connection, and holds each request back until it is judged.

use httparse::Status;

use super::Request;
use crate::pattern;

/// A longer body is judged by its start, which is then no whole GraphQL document.
const LONGEST_BODY_READ: usize = 1 << 20;
const MAX_HEADERS: usize = 1000;

/// What is about to leave.
pub enum Message<'a> {
    /// A WebSocket's frames count as one, of the method `WEBSOCKET`.
    Request(&'a Request),
    NotHttp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Send,
    /// It is not sent, and the client is told that it was.
    Drop,
    /// With the client's error.
    Block(String),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Cleared {
    pub bytes: Vec<u8>,
    /// What the client is to read in place of a response.
    pub answer: String,
    /// Nothing that follows needs judging.
    pub is_free: bool,
}

/// What the next bytes are.
enum Expected {
    Message,
    /// So many bytes of a body or a frame.
    Content(u64),
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    Trailer,
}

pub struct Wire {
    is_secure: bool,
    /// It may carry TLS whose plain text has a wire of its own.
    may_carry_tls: bool,
    unread: Vec<u8>,
    expected: Expected,
    /// The request that is being read, with its body so far.
    request: Option<(Request, Vec<u8>)>,
    /// Read, and waiting for the verdict.
    held: Vec<u8>,
    verdict: Option<Verdict>,
    web_socket: Option<(Request, Option<Verdict>)>,
    is_proxied: bool,
}

type Judge<'a> = &'a mut dyn FnMut(Message<'_>) -> Verdict;

impl Wire {
    pub fn new(is_secure: bool, may_carry_tls: bool) -> Self {
        let (unread, request, held, verdict, web_socket, is_proxied) = Default::default();
        Self {
            is_secure,
            may_carry_tls,
            unread,
            expected: Expected::Message,
            request,
            held,
            verdict,
            web_socket,
            is_proxied,
        }
    }

    /// What may now be sent. An error if something is blocked, and ever after.
    pub fn feed(&mut self, bytes: &[u8], judge: Judge<'_>) -> Result<Cleared, String> {
        let mut cleared = Cleared::default();
        let unread = [&std::mem::take(&mut self.unread), bytes].concat();
        let mut rest = &unread[..];
        loop {
            if let Some(Verdict::Block(why)) = &self.verdict {
                return Err(why.clone());
            }
            let Some(length) = (!rest.is_empty()).then(|| self.read(rest, &mut cleared, judge)).flatten()
            else {
                self.unread = rest.to_vec();
                return Ok(cleared);
            };
            self.held.extend(&rest[..length]);
            rest = &rest[length..];
            self.settle(&mut cleared, judge);
        }
    }

    /// Takes the next piece and returns its length. `None` if it is not whole yet.
    fn read(&mut self, bytes: &[u8], cleared: &mut Cleared, judge: Judge<'_>) -> Option<usize> {
        let line = || memchr::memchr(b'\n', bytes).map(|end| end + 1);
        let length;
        (length, self.expected) = match self.expected {
            Expected::Message => return self.begin(bytes, cleared, judge),
            Expected::Content(left) => self.content(bytes, left, Expected::Content, Expected::Message),
            Expected::Chunk(left) => self.content(bytes, left, Expected::Chunk, Expected::ChunkEnd),
            Expected::ChunkSize => match httparse::parse_chunk_size(bytes) {
                Ok(Status::Partial) => return None,
                Ok(Status::Complete((length, 0))) => (length, Expected::Trailer),
                Ok(Status::Complete((length, size))) => (length, Expected::Chunk(size)),
                Err(_) => (0, Expected::Message),
            },
            Expected::ChunkEnd => (line()?, Expected::ChunkSize),
            Expected::Trailer if line()? <= 2 => (line()?, Expected::Message),
            Expected::Trailer => (line()?, Expected::Trailer),
        };
        Some(length)
    }

    fn content(
        &mut self,
        bytes: &[u8],
        left: u64,
        more: fn(u64) -> Expected,
        then: Expected,
    ) -> (usize, Expected) {
        let length = bytes.len().min(usize::try_from(left).unwrap_or(usize::MAX));
        if let Some((_, body)) = self.request.as_mut().filter(|_| self.verdict.is_none()) {
            body.extend(&bytes[..length]);
        }
        (length, if left > length as u64 { more(left - length as u64) } else { then })
    }

    fn begin(&mut self, bytes: &[u8], cleared: &mut Cleared, judge: Judge<'_>) -> Option<usize> {
        let first_line = &bytes[..memchr::memchr(b'\n', bytes).map_or(0, |end| end + 1)];
        if pattern!(r"^[A-Za-z-]+ \S+ HTTP/1\.[01]\r?\n").is_match(&String::from_utf8_lossy(first_line)) {
            let mut headers = vec![httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut head = httparse::Request::new(&mut headers);
            match (head.parse(bytes), self.request_of(&head)) {
                (Ok(Status::Partial), _) => return None,
                (Ok(Status::Complete(length)), Some(request)) => {
                    self.expected = match request.header("content-length").trim().parse() {
                        _ if request.header("transfer-encoding").to_lowercase().contains("chunked") => {
                            Expected::ChunkSize
                        }
                        Ok(size @ 1..) => Expected::Content(size),
                        _ => Expected::Message,
                    };
                    // A tunnel writes nothing by itself.
                    self.verdict = (request.method == "CONNECT").then_some(Verdict::Send);
                    self.request = Some((request, Vec::new()));
                    return Some(length);
                }
                _ => {}
            }
        } else if let Some((request, verdict)) = &mut self.web_socket {
            let (length, size) = frame_head(bytes)?;
            let is_control = bytes[0] & 0x08 != 0;
            let mut for_data = || verdict.get_or_insert_with(|| judge(Message::Request(request))).clone();
            self.verdict = Some(if is_control { Verdict::Send } else { for_data() });
            self.expected = if size == 0 { Expected::Message } else { Expected::Content(size) };
            return Some(length);
        }
        let is_tls = self.may_carry_tls && bytes.starts_with(&[0x16, 0x03]);
        // HTTP may follow the greeting of a SOCKS proxy.
        self.is_proxied |= matches!(bytes[0], 4 | 5) && bytes.len() < 300;
        self.verdict = Some(if is_tls { Verdict::Send } else { judge(Message::NotHttp) });
        cleared.is_free =
            is_tls || !self.is_proxied && !pattern!("HTTP/").is_match(&String::from_utf8_lossy(first_line));
        Some(bytes.len())
    }

    fn request_of(&self, head: &httparse::Request<'_, '_>) -> Option<Request> {
        let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
        let host =
            head.headers.iter().find(|it| it.name.eq_ignore_ascii_case("host") && !it.value.is_empty());
        let host = host.map_or("unknown.invalid".to_owned(), |it| text(it.value));
        let origin = format!("{}://{host}", if self.is_secure { "https" } else { "http" });
        let url = match head.path? {
            path if path.starts_with('/') => origin + path,
            // A request to a proxy names the whole URL.
            url if url.contains("://") => url.to_owned(),
            _ => origin,
        };
        Request::new(head.method?, &url, head.headers.iter().map(|it| (it.name.to_owned(), text(it.value))))
    }

    /// Judges the request as soon as enough of it is known, and lets go of what is held.
    fn settle(&mut self, cleared: &mut Cleared, judge: Judge<'_>) {
        let is_whole = matches!(self.expected, Expected::Message);
        if let (None, Some((request, body))) = (&self.verdict, &mut self.request) {
            if !is_whole && request.needs_body() && body.len() <= LONGEST_BODY_READ {
                return;
            }
            request.body = String::from_utf8_lossy(&std::mem::take(body)).into_owned();
            self.verdict = Some(judge(Message::Request(request)));
        }
        let held = std::mem::take(&mut self.held);
        cleared.bytes.extend(held.iter().filter(|_| self.verdict == Some(Verdict::Send)));
        // A client that waits for leave to send its body gets the answer in its place.
        let is_over = |(request, _): &mut (Request, _)| {
            is_whole || self.verdict == Some(Verdict::Drop) && !request.header("expect").is_empty()
        };
        let Some((mut request, _)) = self.request.take_if(is_over) else { return };
        if self.verdict == Some(Verdict::Drop) {
            let headers =
                answer_headers(&request).map(|(name, value)| format!("{name}: {value}\r\n")).concat();
            cleared.answer = format!("HTTP/1.1 204 No Content\r\nconnection: close\r\n{headers}\r\n");
        } else if request.opens_web_socket() {
            request.url.set_scheme(if request.url.scheme() == "https" { "wss" } else { "ws" }).ok();
            self.web_socket = Some((Request { method: "WEBSOCKET".to_owned(), ..request }, None));
        }
    }
}

/// Those of the empty answer to a dropped request, which a page on another origin must be able to read.
pub fn answer_headers(request: &Request) -> [(&'static str, &str); 2] {
    let origin = Some(request.header("origin")).filter(|origin| !origin.is_empty()).unwrap_or("*");
    [("access-control-allow-origin", origin), ("access-control-allow-credentials", "true")]
}

/// The length of a WebSocket frame's head, and that of its mask and content.
fn frame_head(bytes: &[u8]) -> Option<(usize, u64)> {
    let (second, rest) = bytes.get(1..)?.split_first()?;
    let (extra, size) = match second & 0x7f {
        126 => (2, u16::from_be_bytes(*rest.first_chunk()?).into()),
        127 => (8, u64::from_be_bytes(*rest.first_chunk()?)),
        size => (0, size.into()),
    };
    Some((2 + extra, size.saturating_add(if second & 0x80 == 0 { 0 } else { 4 })))
}

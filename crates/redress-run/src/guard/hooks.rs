//! Answers the hooks inside Node and Python. Each asks one line of JSON over a socket, and waits for one in reply.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use redress_confine::{Owner, Peer, Transport};
use redress_core::paths::file_name;
use redress_core::pattern;
use redress_core::target::{Destination, Standing};
use redress_core::traffic::{Level, Message, Request, Verdict, Wire, answer_headers};
use serde::Deserialize;
use serde_json::{Value, json};

use super::warden::{Place, State, Warden};
use crate::platform::{UnixListener, UnixStream};
use crate::sent::Caller;
use crate::{At, Result};

/// Systems take no longer path for a socket.
const LONGEST_SOCKET_PATH: usize = 100;

/// By what their command lines hold.
const UNGUARDED_BROWSERS: [(&str, &str); 6] = [
    ("-juggler-pipe", "firefox"),
    ("-marionette", "firefox"),
    (" --inspector-pipe", "webkit"),
    (" --inspect=0 --remote-debugging-port", "electron"),
    (" --remote-debugging-p", "a browser driven over a WebSocket"),
    (" --run-project", "cypress"),
];

#[derive(Deserialize)]
struct Asked {
    process: u32,
    #[serde(default)]
    caller: Caller,
    #[serde(flatten)]
    question: Question,
}

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
enum Question {
    Terms,
    /// The hooks are in place.
    Armed {
        program: String,
    },
    /// Only names the caller.
    Running,
    /// The hook will show what is written to this connection. A file has no port.
    Connecting {
        port: Option<u16>,
    },
    /// The hook intercepts every request of this process.
    Browser {
        id: u32,
    },
    Starting {
        command: Vec<String>,
    },
    Unguarded {
        what: String,
        connects_itself: bool,
    },
    /// Written to a connection. Its first bytes come with its other end.
    Bytes {
        connection: u64,
        bytes: String,
        to: Option<End>,
    },
    /// From a client that has no connection to show. Without its body, the reply may ask for that.
    Request {
        method: String,
        url: String,
        headers: BTreeMap<String, String>,
        body: Option<String>,
    },
}

#[derive(Deserialize)]
struct End {
    is_secure: bool,
    #[serde(default)]
    may_carry_tls: bool,
    name: Option<String>,
    address: Option<String>,
    /// Several if it is not known which, as for TLS that runs in memory.
    #[serde(default)]
    ports: Vec<u16>,
    path: Option<PathBuf>,
}

/// The socket at which hooks ask. Once it is closed, a hooked process can send nothing.
pub struct HookSocket {
    pub socket: PathBuf,
    is_closed: Arc<AtomicBool>,
    _folder: tempfile::TempDir,
}

impl HookSocket {
    pub fn open(work: &Path, warden: Arc<Warden>) -> Result<Self> {
        let parent = if work.as_os_str().len() + 20 < LONGEST_SOCKET_PATH { work } else { Path::new("/tmp") };
        let folder = tempfile::tempdir_in(parent).at("create a folder in", parent)?;
        crate::platform::make_private(folder.path()).at("protect", folder.path())?;
        let socket = folder.path().join("guard");
        let listener = UnixListener::bind(&socket).at("listen on", &socket)?;
        let is_closed = Arc::new(AtomicBool::new(false));
        let is_over = Arc::clone(&is_closed);
        let accept = move || {
            for stream in listener.incoming().take_while(|_| !is_over.load(Ordering::Relaxed)).flatten() {
                let warden = Arc::clone(&warden);
                std::thread::Builder::new().spawn(move || serve(&stream, &warden)).ok();
            }
        };
        std::thread::Builder::new().spawn(accept).at("listen on", &socket)?;
        Ok(Self { socket, is_closed, _folder: folder })
    }
}

impl Drop for HookSocket {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        UnixStream::connect(&self.socket).ok();
    }
}

/// Each connection of one hooked process, with its other end.
type Wires = HashMap<u64, (Wire, Place)>;

fn serve(mut stream: &UnixStream, warden: &Warden) {
    let mut wires = Wires::new();
    for line in BufReader::new(stream).lines().map_while(std::io::Result::ok) {
        let reply = match serde_json::from_str(&line) {
            Ok(asked) => reply(asked, warden, &mut warden.state(), &mut wires),
            Err(error) => json!({ "refusal": unreadable(&mut warden.state(), &error.to_string()) }),
        };
        if stream.write_all(format!("{reply}\n").as_bytes()).is_err() {
            return;
        }
    }
}

fn unreadable(state: &mut State, why: &str) -> String {
    state.log.unguarded.push(format!("a request that cannot be read ({why})"));
    format!("redress refused a request that it cannot read: {why}")
}

fn reply(
    Asked { process, caller, question }: Asked,
    warden: &Warden,
    state: &mut State,
    wires: &mut Wires,
) -> Value {
    match question {
        Question::Terms => {
            let canary = state.terms.canary.map(|address| format!("http://{address}/"));
            return json!({ "root": state.terms.root.to_string_lossy(), "canary": canary });
        }
        Question::Armed { program } => state.log.armed.push(program),
        Question::Running => drop(state.callers.insert(process, caller)),
        Question::Connecting { port } => {
            *state.announced.entry((process, port.unwrap_or(0))).or_default() += 1
        }
        Question::Browser { id } => drop(state.browsers.insert(id)),
        Question::Starting { command } => {
            state.callers.insert(process, caller);
            let what = unguarded_child(&command, warden);
            let refusal = what.as_ref().and_then(|what| warden.refuse_unguarded(state, what, true));
            return json!({ "refusal": refusal, "is_unguarded": what.is_some() });
        }
        Question::Unguarded { what, connects_itself } => {
            state.distrusted.extend((!connects_itself).then_some(process));
            return json!({ "refusal": warden.refuse_unguarded(state, &what, connects_itself) });
        }
        Question::Request { method, url, headers, body } => {
            let Some(mut request) = Request::new(&method, &url, headers) else {
                return json!({ "refusal": unreadable(state, "its URL is none") });
            };
            match body {
                None if request.needs_body() => return json!({ "needs_body": true }),
                body => request.body = body.unwrap_or_default(),
            }
            return match warden.judge(state, &request, None, process, &caller) {
                Verdict::Send => json!({}),
                Verdict::Drop => json!({ "answer_headers": BTreeMap::from(answer_headers(&request)) }),
                Verdict::Block(why) => json!({ "refusal": why }),
            };
        }
        Question::Bytes { connection, bytes, to } => {
            if let Some(end) = to {
                let (wire, peer) = (
                    Wire::new(end.is_secure, end.may_carry_tls),
                    place_of(end, process, warden, state.terms.level),
                );
                let matters =
                    |it: &Place| state.terms.level.records() || warden.standing(it) != Standing::Ours;
                let Some(peer) = peer.filter(matters) else {
                    return json!({ "bytes": bytes, "is_free": true });
                };
                wires.insert(connection, (wire, peer));
            }
            let (Some((wire, peer)), Ok(bytes)) = (wires.get_mut(&connection), BASE64_STANDARD.decode(bytes))
            else {
                return json!({ "refusal": unreadable(state, "its connection is not known") });
            };
            let mut judge = |message: Message<'_>| match message {
                Message::Request(request) => warden.judge(state, request, Some(peer), process, &caller),
                Message::NotHttp => warden.judge_unseen(state, peer, None, &caller),
            };
            return match wire.feed(&bytes, &mut judge) {
                Ok(it) => {
                    json!({ "bytes": BASE64_STANDARD.encode(it.bytes), "answer": it.answer, "is_free": it.is_free })
                }
                Err(why) => json!({ "refusal": why }),
            };
        }
    }
    json!({})
}

/// `None` for one end of a pair of sockets, which leads to no server.
fn place_of(end: End, process: u32, warden: &Warden, level: Level) -> Option<Place> {
    if let Some(path) = end.path {
        let path = if path.is_absolute() { redress_confine::resolve(&path) } else { path };
        let is_ours = warden.owns(&path)
            || warden.servers.owner(process, &Peer::Unix(path.clone()), Transport::Stream) == Owner::Us;
        return Some(Place::Socket { path, is_ours });
    }
    let at = |port: &u16| {
        let asked = Destination::new(end.name.as_deref().unwrap_or_default(), *port);
        let address =
            end.address.as_ref().and_then(|it| Destination::new(it, *port).address).or(asked.address);
        warden.locate(
            Destination { name: asked.name.filter(|name| !name.is_empty()), address, ..asked },
            process,
        )
    };
    let danger = |place: &Place| {
        let standing = warden.standing(place);
        (standing == Standing::Production, level.protects(standing), standing != Standing::Ours)
    };
    end.ports.iter().map(at).max_by_key(danger)
}

/// What a child is, if its requests would go unseen.
fn unguarded_child(command: &[String], warden: &Warden) -> Option<String> {
    let line = command.join(" ");
    if let Some((_, browser)) = UNGUARDED_BROWSERS.iter().find(|(sign, _)| line.contains(sign)) {
        return Some((*browser).to_owned());
    }
    // Where the system shows no connections, a program without hooks cannot be let near production.
    let name = file_name(command.first()?);
    let node_program = pattern!(r"^node(js)?$");
    let is_covered = super::can_watch().is_ok()
        || node_program.is_match(name)
        || warden.rules.policy.programs.iter().any(|allowed| allowed == name);
    (!is_covered).then(|| {
        format!(
            "the program `{name}` (if it only reads, add `programs = [\"{name}\"]` \
        under [safety.reads] in redress.toml)"
        )
    })
}

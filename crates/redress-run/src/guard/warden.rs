//! Applies the user's rules and the run's terms to each request and connection, and logs what it decided.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use redress_confine::{Owner, Peer, Servers, Transport, Write};
use redress_core::pattern;
use redress_core::target::{Destination, HostList, Standing, testing_line};
use redress_core::traffic::{Effect, Level, Request, Verdict};

use super::log::{Action, Caller, Log, Sent};
use super::{Rules, SHARED_MEMORY, Terms};

/// A name may lead to other addresses each time, so it is looked up again and they add up.
const LOOKUP_LIFE: Duration = Duration::from_secs(30);

pub struct Warden {
    pub rules: Rules,
    /// The suite's private folder, and the temporary one of sealed runs.
    pub own: [PathBuf; 2],
    pub servers: Servers,
    /// Other programs' entries.
    pub shared_memory: HashSet<PathBuf>,
    /// Those of the environment, which lead to any host.
    proxies: HostList,
    addresses: Mutex<HashMap<String, (Instant, Vec<IpAddr>)>>,
    state: Mutex<State>,
}

/// That of one job.
#[derive(Default)]
pub struct State {
    pub terms: Terms,
    /// Where the hooks ask.
    pub line: Option<PathBuf>,
    pub log: Log,
    pub refused_writes: Vec<Write>,
    /// Connections that a hook has announced and will follow: by process and port, or 0 for a file.
    pub announced: HashMap<(u32, u16), usize>,
    /// Processes whose every request a hook intercepts.
    pub browsers: HashSet<u32>,
    /// The test that each process last said it was running.
    pub callers: HashMap<u32, Caller>,
    pub has_met_others: bool,
    /// Processes with a library that writes to hooked sockets behind the hook.
    pub distrusted: HashSet<u32>,
    /// The browser drivers that were let through.
    drivers: HashSet<String>,
}

/// The other end of a connection.
#[derive(Clone, Debug)]
pub enum Place {
    Host(Destination),
    Socket { path: PathBuf, is_ours: bool },
}

impl Place {
    /// As it would be listed in the settings.
    fn entry(&self) -> String {
        match self {
            Self::Host(to) => to.entry(),
            Self::Socket { path, .. } => path.display().to_string(),
        }
    }
}

impl Warden {
    pub fn new(rules: Rules, own: [PathBuf; 2]) -> Self {
        let entries = std::fs::read_dir(SHARED_MEMORY).into_iter().flatten().flatten();
        let names = ["http_proxy", "https_proxy", "all_proxy"]
            .into_iter()
            .flat_map(|it| [it.to_owned(), it.to_uppercase()]);
        let proxies = HostList::new(&names.filter_map(|name| std::env::var(name).ok()).collect::<Vec<_>>());
        let (servers, addresses, state) = Default::default();
        Self {
            rules,
            own,
            servers,
            shared_memory: entries.map(|it| it.path()).collect(),
            proxies,
            addresses,
            state,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn owns(&self, path: &Path) -> bool {
        self.own.iter().any(|folder| path.starts_with(folder))
    }

    pub fn begin(&self, terms: Terms, line: Option<PathBuf>) {
        *self.state() = State { terms, line, ..State::default() };
    }

    fn lookup(&self, name: &str) -> Vec<IpAddr> {
        let mut known = self.addresses.lock().unwrap_or_else(PoisonError::into_inner);
        if known.get(name).is_none_or(|(when, all)| when.elapsed() > LOOKUP_LIFE && !all.is_empty()) {
            // Browsers and curl take any such name for this machine, whatever the resolver says.
            let asked = if name.ends_with(".localhost") { "localhost" } else { name };
            let found = (asked, 0).to_socket_addrs().into_iter().flatten().map(|it| it.ip().to_canonical());
            let mut all = known.remove(name).map(|(_, all)| all).unwrap_or_default();
            all.extend(found.filter(|address| !all.contains(address)).collect::<Vec<_>>());
            known.insert(name.to_owned(), (Instant::now(), all));
        }
        known[name].1.clone()
    }

    /// Adds whose server it is. A browser tells no address, so that is looked up where it may matter.
    pub fn locate(&self, mut to: Destination, process: u32) -> Place {
        let matters = to.has_local_name() || !self.rules.hosts.production.is_empty();
        if let Some(name) = to.name.as_ref().filter(|_| to.address.is_none() && matters) {
            to.address = self.lookup(name).into_iter().min();
        }
        let peer = to.address.map(|address| Peer::Internet((address, to.port).into()));
        to.is_ours =
            peer.is_some_and(|peer| self.servers.owner(process, &peer, Transport::Stream) == Owner::Us);
        Place::Host(to)
    }

    pub fn standing(&self, place: &Place) -> Standing {
        match place {
            Place::Host(to) => self.rules.hosts.standing(to, &|name| self.lookup(name)),
            Place::Socket { is_ours: true, .. } => Standing::Ours,
            Place::Socket { path, .. }
                if self.rules.disposable_paths.iter().any(|it| path.starts_with(it)) =>
            {
                Standing::Disposable
            }
            Place::Socket { .. } => Standing::Local,
        }
    }

    /// A request may go to `peer`, or through it to the host that it names. Both must take writes.
    pub fn judge(
        &self,
        state: &mut State,
        request: &Request,
        peer: Option<&Place>,
        process: u32,
        caller: &Caller,
    ) -> Verdict {
        let place = || match (peer, request.destination()) {
            (Some(Place::Host(peer)), asked) if peer.port == asked.port && asked.name.is_some() => {
                Place::Host(Destination { name: asked.name, ..peer.clone() })
            }
            (Some(socket @ Place::Socket { .. }), _) => socket.clone(),
            (_, asked) => self.locate(asked, process),
        };
        if let Some(verdict) = self.judge_driver(state, request, &place) {
            return verdict;
        }
        let Some(found) = self.rules.policy.assess(request) else { return Verdict::Send };
        let (level, url) = (state.terms.level, request.address());
        let refusal =
            Verdict::Block(format!("redress blocked {} {url}: this run must not write there", found.method));
        if state.terms.canary.is_some_and(|canary| url.starts_with(&format!("http://{canary}/"))) {
            return refusal;
        }
        let mut place = place();
        // Only a proxy leads elsewhere, and none is asked for this machine.
        let is_near = matches!(self.standing(&place), Standing::Local | Standing::Ours);
        if let Some(peer @ Place::Host(to)) = peer
            && (self.rules.hosts.is_declared_production(to) || is_near && level.protects(self.standing(peer)))
        {
            place = peer.clone();
        }
        let standing = self.standing(&place);
        let action = match (found.effect, level.protects(standing)) {
            (_, false) if !level.records() => return Verdict::Send,
            (Effect::Harmless, _) | (Effect::Telemetry, false) => Action::Allowed,
            (Effect::Telemetry, true) => Action::Dropped,
            (_, true) => Action::Blocked,
            (_, false) => Action::Observed,
        };
        let advice = match (&place, standing, found.effect) {
            (Place::Host(to), Standing::Unlisted | Standing::MaybeProduction, _)
                if level != Level::Guarded =>
            {
                Some(testing_line(to))
            }
            (_, _, Effect::DeclaredWrite) => None,
            _ => {
                let method =
                    if found.method == "WEBSOCKET" { String::new() } else { format!("{} ", found.method) };
                let line = format!("urls = [\"{method}{}\"]", request.path());
                Some(format!(
                    "{}If it only reads, add `{line}` under [safety.reads] in redress.toml",
                    why(level, standing)
                ))
            }
        };
        let mut sent = Sent::new(action, &found.method, url, caller, &state.terms.root);
        (sent.operation, sent.advice) = (found.operation, advice.filter(|_| action == Action::Blocked));
        state.log.sent.push(sent);
        match action {
            Action::Blocked => refusal,
            Action::Dropped => Verdict::Drop,
            Action::Allowed | Action::Observed => Verdict::Send,
        }
    }

    /// A browser's driver takes its commands as requests, and what that browser then sends is out of the hooks' sight.
    fn judge_driver(
        &self,
        state: &mut State,
        request: &Request,
        place: &dyn Fn() -> Place,
    ) -> Option<Verdict> {
        let (path, driver) = (request.path(), request.destination().entry());
        let is_web_socket = request.opens_web_socket();
        let what = if state.drivers.contains(&driver)
            && (is_web_socket || pattern!("/session(/|$)").is_match(path))
            || is_web_socket && !state.drivers.is_empty() && pattern!(r"/session/[\w-]{32,}").is_match(path)
        {
            return Some(Verdict::Send);
        } else if path.ends_with("/session")
            && pattern!(r#""(desiredC|c)apabilities"\s*:"#).is_match(&request.body)
        {
            "webdriver"
        } else if is_web_socket
            && (pattern!(r"^/devtools/(browser|page)\b").is_match(path)
                || request.header("user-agent").starts_with("Playwright/"))
        {
            "a browser driven over a WebSocket"
        } else {
            return None;
        };
        // The system shows the connections of a browser that the run started, but not those of another's.
        let place = place();
        let refusal = if self.standing(&place) == Standing::Ours || state.terms.level.records() {
            self.refuse_unguarded(state, what, true)
        } else if self.is_named(&place) || self.rules.policy.accepts_unguarded {
            None
        } else {
            let advice = format!(
                "If its browser writes to no production host, add `connections = [\"{driver}\"]` under [safety.reads] in redress.toml"
            );
            let sent = Sent::new(
                Action::Blocked,
                &request.method,
                request.address(),
                &Caller::default(),
                &state.terms.root,
            );
            state.log.sent.push(Sent { advice: Some(advice), ..sent });
            Some(format!("redress refused {what}: the guard cannot stop its writes"))
        };
        state.drivers.extend(refusal.is_none().then_some(driver));
        Some(refusal.map_or(Verdict::Send, Verdict::Block))
    }

    /// The error for something whose requests no hook sees, unless it may go on.
    /// `connects_itself` says that the system will still show where they go.
    pub fn refuse_unguarded(&self, state: &mut State, what: &str, connects_itself: bool) -> Option<String> {
        let is_watched = super::can_watch().is_ok() || self.rules.hosts.production.is_empty();
        let is_seen = is_watched && (connects_itself || !state.has_met_others);
        let policy = &self.rules.policy;
        if policy.accepts_unguarded
            || policy.programs.iter().any(|name| name == what)
            || !state.terms.level.records() && is_seen
        {
            return None;
        }
        state.log.unguarded.push(what.to_owned());
        Some(format!("redress refused {what}: the guard cannot stop its writes"))
    }

    fn is_named(&self, place: &Place) -> bool {
        match place {
            Place::Host(to) => self.rules.policy.connections.has(to, &|name| self.lookup(name)),
            Place::Socket { path, .. } => self.rules.policy.sockets.contains(path),
        }
    }

    /// Of a connection that the guard cannot see into.
    fn standing_unseen(&self, place: &Place) -> Standing {
        match (self.standing(place), place) {
            (Standing::Local, Place::Host(to)) if self.proxies.has(to, &|name| self.lookup(name)) => {
                if self.rules.hosts.production.is_empty() {
                    Standing::Unlisted
                } else {
                    Standing::MaybeProduction
                }
            }
            (standing, _) => standing,
        }
    }

    /// Whether a connection that the guard cannot see into must be stopped.
    pub fn stops_unseen(&self, level: Level, place: &Place, program: Option<&String>) -> bool {
        let (standing, policy) = (self.standing_unseen(place), &self.rules.policy);
        let is_vouched_for = || {
            self.is_named(place)
                || program.is_some_and(|name| policy.programs.contains(name))
                || policy.accepts_unguarded && (level == Level::Guarded || standing != Standing::Production)
        };
        standing != Standing::Ours
            && level.protects(standing)
            && (level == Level::Sealed || !is_vouched_for())
    }

    /// Judges such a connection, and logs it. `program` opened it, unless a hooked one did.
    pub fn judge_unseen(
        &self,
        state: &mut State,
        place: &Place,
        program: Option<String>,
        caller: &Caller,
    ) -> Verdict {
        let (level, standing, entry) = (state.terms.level, self.standing_unseen(place), place.entry());
        let action = match self.stops_unseen(level, place, program.as_ref()) {
            true => Action::Blocked,
            false if !level.records() || standing == Standing::Ours => return Verdict::Send,
            false if level == Level::Guarded => Action::Allowed,
            false => Action::Observed,
        };
        let by_name =
            program.as_ref().map(|name| format!("`programs = [\"{name}\"]` or ")).unwrap_or_default();
        let advice = match (level, standing, place) {
            (Level::Sealed, Standing::Production, _) => None,
            (Level::Sealed, ..) => Some(format!(
                "If what it holds may be lost, add `servers = [\"{entry}\"]` under [disposable] in redress.toml"
            )),
            (
                Level::Usual | Level::Listed | Level::Observed,
                Standing::Unlisted | Standing::MaybeProduction,
                Place::Host(to),
            ) => Some(testing_line(to)),
            _ => Some(format!(
                "{}If it only reads, add {by_name}`connections = [\"{entry}\"]` under [safety.reads] in redress.toml",
                why(level, standing)
            )),
        };
        let url = match place {
            Place::Host(to) if to.name.is_some() && !entry.contains(':') => format!("{entry}:{}", to.port),
            _ => entry,
        };
        let refusal =
            format!("redress blocked a connection to {url}: the guard cannot see whether it writes");
        let mut sent = Sent::new(action, "CONNECT", url, caller, &state.terms.root);
        (sent.program, sent.advice) = (program, advice.filter(|_| action == Action::Blocked));
        // A client may try again without end.
        if state.log.sent.last().is_none_or(|last| {
            (&last.url, &last.program) != (&sent.url, &sent.program) || !last.has_sender_of(&sent)
        }) {
            state.log.sent.push(sent);
        }
        if action == Action::Blocked { Verdict::Block(refusal) } else { Verdict::Send }
    }
}

/// A run that is not aimed at production gives the user no reason to expect a block.
fn why(level: Level, standing: Standing) -> &'static str {
    if standing == Standing::Production && level != Level::Guarded {
        "That host is listed as production. "
    } else {
        ""
    }
}

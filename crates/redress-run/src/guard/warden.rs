//! Applies the user's rules and the run's terms to each request and connection, and logs what it decided.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use redress_confine::{Owner, Peer, Servers, Transport, Write};
use redress_core::target::{Destination, HostList, Standing, testing_line};
use redress_core::traffic::{Effect, Level, Request, Verdict};

use super::borrowed::Borrowed;
use super::log::Log;
use super::own_entries::OwnEntries;
use super::{Rules, SHARED_MEMORY, Terms};
use crate::sent::{Action, Caller, Sent};

/// A name may lead to other addresses each time, so it is looked up again and they add up.
const LOOKUP_LIFE: Duration = Duration::from_secs(30);

pub struct Warden {
    pub rules: Rules,
    /// The suite's private folder, and the temporary one of sealed runs.
    own: Vec<PathBuf>,
    pub servers: Servers,
    /// Other programs' entries.
    pub shared_memory: HashSet<PathBuf>,
    /// Those of the environment, which lead to any host.
    pub proxies: HostList,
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
    pub has_used_servers: bool,
    pub has_named_memory: bool,
    pub borrowed: Borrowed,
    pub own_entries: OwnEntries,
    /// Processes with a library that writes to hooked sockets behind the hook.
    pub distrusted: HashSet<u32>,
    /// The browser drivers that were let through.
    pub drivers: HashSet<String>,
}

/// The other end of a connection.
#[derive(Clone, Debug)]
pub enum Place {
    Host(Destination),
    Socket { path: PathBuf, is_ours: bool },
}

impl Place {
    /// As it would be listed in the settings.
    pub fn entry(&self) -> String {
        match self {
            Self::Host(to) => to.entry(),
            Self::Socket { path, .. } => path.display().to_string(),
        }
    }
}

impl Warden {
    pub fn new(rules: Rules, own: Vec<PathBuf>) -> Self {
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

    /// What any run may write, sealed or not. The suite's private folder comes first.
    pub fn writable<'a>(&'a self, terms: &'a Terms) -> impl Iterator<Item = &'a PathBuf> {
        self.own.iter().chain(&terms.build_caches).chain(&self.rules.disposable_paths)
    }

    pub fn begin(&self, terms: Terms, line: Option<PathBuf>) {
        *self.state() = State { terms, line, ..State::default() };
    }

    pub fn lookup(&self, name: &str) -> Vec<IpAddr> {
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
                // Its path would allow every mutation.
                let line = match &found.mutations[..] {
                    [] => format!("urls = [\"{method}{}\"]", request.path()),
                    fields => format!("mutations = {fields:?}"),
                };
                Some(format!(
                    "{}If it only reads, add `{line}` under [safety.reads] in redress.toml",
                    why(level, standing)
                ))
            }
        };
        let mut sent = Sent::new(action, &found.method, url, caller, &state.terms.root);
        (sent.operation, sent.advice) = (found.operation, advice.filter(|_| action == Action::Blocked));
        sent.mutations = found.mutations;
        state.log.sent.push(sent);
        match action {
            Action::Blocked => refusal,
            Action::Dropped => Verdict::Drop,
            Action::Allowed | Action::Observed => Verdict::Send,
        }
    }
}

/// A run that is not aimed at production gives the user no reason to expect a block.
pub fn why(level: Level, standing: Standing) -> &'static str {
    if standing == Standing::Production && level != Level::Guarded {
        "That host is listed as production. "
    } else {
        ""
    }
}

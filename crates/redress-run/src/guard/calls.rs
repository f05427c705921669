//! Answers the system, which asks before a watched process connects or writes.

use std::path::Path;

use redress_confine::{Answer, Connection, Overseer, Owner, Peer, Servers, Transport, Write};
use redress_core::pattern;
use redress_core::target::{Destination, Standing};
use redress_core::traffic::{Level, Verdict};

use super::warden::{Place, Warden};
use super::{Hooks, SHARED_MEMORY};

const DNS_PORT: u16 = 53;
/// Resolvers, and programs that want their own address, name these ports only to learn a route.
const ROUTE_PORTS: [u16; 6] = [0, 1, 9, 80, 443, 65535];

impl Overseer for Warden {
    fn servers(&self) -> &Servers {
        &self.servers
    }

    fn write(&self, write: &Write) -> Answer {
        let (mut state, path) = (self.state(), &write.path);
        let is_under = |place: &std::path::PathBuf| path.starts_with(place);
        let is_ours = self.writable(&state.terms).any(is_under);
        let is_bytecode = path.iter().any(|part| part == "__pycache__");
        let level = state.terms.level;
        let may_write = match level {
            _ if is_ours => true,
            Level::Sealed if path.starts_with(SHARED_MEMORY) => {
                !path.ancestors().any(|it| self.shared_memory.contains(it))
            }
            Level::Sealed if state.terms.adds_to_tmp && state.own_entries.admit(path) => true,
            // The seal lets through the few of these that are harmless.
            Level::Sealed => is_no_file(path),
            _ => is_bytecode || is_no_file(path) || !state.terms.linked.iter().flatten().any(is_under),
        };
        if may_write {
            // Python's semaphores have random names.
            state.has_named_memory |=
                path.strip_prefix(SHARED_MEMORY).is_ok_and(|it| !it.to_string_lossy().starts_with("sem."));
            if state.terms.is_fresh && !is_ours && !is_no_file(path) && !is_tool_state(path) {
                state.borrowed.note_write(path);
            }
            return Answer::Allow;
        } else if !is_bytecode && !is_tool_state(path) && state.refused_writes.last() != Some(write) {
            state.refused_writes.push(write.clone());
        }
        Answer::Deny
    }

    fn connect(&self, Connection { thread, peer, transport }: &Connection) -> Answer {
        let mut state = self.state();
        let (level, is_stream) = (state.terms.level, *transport == Transport::Stream);
        let port = match peer {
            Peer::Internet(address) if address.port() == DNS_PORT => return Answer::Allow,
            Peer::Internet(address)
                if *transport == Transport::Route && ROUTE_PORTS.contains(&address.port()) =>
            {
                return Answer::Allow;
            }
            Peer::Internet(address) => address.port(),
            Peer::Unix(path)
                if self.owns(path) || state.line.as_ref() == Some(path) || resolves_names(path) =>
            {
                return Answer::Allow;
            }
            Peer::Unix(path) if is_desktop(path) => {
                return if level == Level::Sealed { Answer::Deny } else { Answer::Allow };
            }
            Peer::Unix(_) | Peer::Unknown => 0,
        };
        let lineage =
            if state.terms.hooks == Hooks::Loaded { redress_confine::lineage(*thread) } else { Vec::new() };
        let owner = self.servers.owner(*thread, peer, *transport);
        let meets_other = owner == Owner::Other && is_stream && port != 0;
        state.has_met_others |= meets_other;
        if owner == Owner::Other && is_stream {
            let is_from_browser = lineage.iter().any(|id| state.browsers.contains(id));
            state.borrowed.note_server(peer, is_from_browser);
            state.has_used_servers = true;
        }
        let process = lineage.first().filter(|id| is_stream && !state.distrusted.contains(id));
        if let Some(count) =
            process.and_then(|id| state.announced.get_mut(&(*id, port))).filter(|count| **count > 0)
        {
            *count -= 1;
            return Answer::Allow;
        } else if lineage.iter().any(|id| state.browsers.contains(id)) {
            return Answer::Allow;
        }
        let is_ours = owner == Owner::Us;
        let place = match peer {
            Peer::Internet(to) => {
                Place::Host(Destination { name: None, address: Some(to.ip()), port, is_ours })
            }
            Peer::Unix(path) => Place::Socket { path: path.clone(), is_ours },
            Peer::Unknown => Place::Host(Destination::default()),
        };
        let program = redress_confine::program(*thread);
        let is_stopped = || self.stops_unseen(level, &place, program.as_ref());
        if owner == Owner::Nobody && (!is_stream || self.standing(&place) != Standing::Production) {
            // The machine may forward such a port, so it is not simply tried.
            return if is_stream && is_stopped() { Answer::NobodyThere } else { Answer::Allow };
        } else if state.terms.hooks == Hooks::OnDemand && meets_other {
            return Answer::Deny;
        }
        let caller = lineage.iter().find_map(|id| state.callers.get(id)).cloned().unwrap_or_default();
        match self.judge_unseen(&mut state, &place, program, &caller) {
            Verdict::Send => Answer::Allow,
            _ => Answer::Deny,
        }
    }
}

/// A device, the kernel's own, or a file that has lost its name.
fn is_no_file(path: &Path) -> bool {
    ["/dev", "/proc", "/sys"].iter().any(|it| path.starts_with(it))
        || path.to_string_lossy().ends_with(" (deleted)")
}

/// Locks, logs and caches that toolchains and browsers go on without.
fn is_tool_state(path: &Path) -> bool {
    path.ends_with(".lock") && path.with_file_name("pyvenv.cfg").exists()
        || pattern!(concat!(
            r"/(\.(package|global)-cache.*|\.rustup|\.npm|\.m2|\.pki|pki/nssdb|dconf|\.?cache/(fontconfig|uv)",
            r"|\.config/(go|chromium|google-chrome))(/|$)"
        ))
        .is_match(&path.to_string_lossy())
}

/// The C library asks these for hosts and users.
fn resolves_names(socket: &Path) -> bool {
    pattern!(r"^/(var/)?run/(nscd|avahi-daemon|systemd/(resolve|userdb))/|^/var/lib/sss/")
        .is_match(&socket.to_string_lossy())
}

/// The display, sound, the message bus and the system's log.
fn is_desktop(socket: &Path) -> bool {
    pattern!(concat!(
        r"^@?/tmp/\.X11-unix/|^@/tmp/dbus-|^/(var/)?run/(dbus|systemd/journal)/",
        r"|^/run/user/\d+/(bus|wayland|pulse|pipewire|at-spi)|^/dev/log$"
    ))
    .is_match(&socket.to_string_lossy())
}

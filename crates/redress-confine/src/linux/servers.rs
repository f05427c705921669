//! Tells the servers that watched processes started from all others.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Owner, Peer, Transport};

/// The state of a TCP socket that listens, as `/proc/net/tcp` writes it.
const LISTENING: &str = "0A";

#[derive(Default)]
pub struct Servers(Mutex<Bound>);

#[derive(Default)]
struct Bound {
    /// By inode, since a port is often chosen by the system.
    sockets: HashSet<u64>,
    /// Unix sockets, and the addresses that were found to be ours.
    peers: HashSet<Peer>,
    has_fixed_address: bool,
}

impl Servers {
    fn bound(&self) -> MutexGuard<'_, Bound> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note(&self, inode: u64, address: Peer) {
        let mut bound = self.bound();
        bound.sockets.insert(inode);
        bound.has_fixed_address |= match &address {
            Peer::Internet(address) => address.port() != 0,
            Peer::Unix(path) => path.to_string_lossy().starts_with('@'),
            Peer::Unknown => true,
        };
        bound.peers.retain(|peer| matches!(peer, Peer::Unix(_)));
        bound.peers.extend(Some(address).filter(|peer| matches!(peer, Peer::Unix(_))));
    }

    /// Whether a port or an abstract socket was asked for by name.
    pub fn has_fixed_address(&self) -> bool {
        self.bound().has_fixed_address
    }

    /// Whom this thread would reach there.
    pub fn owner(&self, thread: u32, peer: &Peer, transport: Transport) -> Owner {
        let is_stream = transport == Transport::Stream;
        let address = match peer {
            Peer::Unix(_) if self.bound().peers.contains(peer) => return Owner::Us,
            Peer::Unix(path) if path.is_absolute() && !path.exists() => return Owner::Nobody,
            Peer::Internet(_) if is_stream && self.bound().peers.contains(peer) => return Owner::Us,
            Peer::Internet(address) if is_this_machine(address.ip()) => address,
            _ => return Owner::Other,
        };
        let inodes = listeners(thread, *address, is_stream);
        let mut bound = self.bound();
        if inodes.is_empty() {
            Owner::Nobody
        } else if inodes.iter().all(|inode| bound.sockets.contains(inode)) {
            // The kernel's list is slow to read, and a browser connects often.
            bound.peers.extend(is_stream.then(|| peer.clone()));
            Owner::Us
        } else {
            Owner::Other
        }
    }
}

fn is_this_machine(address: IpAddr) -> bool {
    address.is_loopback() || !address.is_multicast() && UdpSocket::bind((address, 0)).is_ok()
}

/// The inodes of the sockets that may take what is sent to this address.
fn listeners(thread: u32, address: SocketAddr, is_stream: bool) -> Vec<u64> {
    let mut inodes = Vec::new();
    for table in if is_stream { ["tcp", "tcp6"] } else { ["udp", "udp6"] } {
        let Ok(file) = File::open(format!("/proc/{thread}/net/{table}")) else { continue };
        for line in BufReader::new(file).lines().map_while(Result::ok).skip(1) {
            let fields: Vec<&str> = line.split_whitespace().collect();
            let [_, local, _, state, _, _, _, _, _, inode, ..] = fields[..] else { continue };
            // Those that listen come first.
            if is_stream && state != LISTENING {
                break;
            }
            let takes_it = |bound: SocketAddr| {
                bound.port() == address.port()
                    && (bound.ip() == address.ip()
                        || bound.ip().is_unspecified()
                        || address.ip().is_unspecified())
            };
            inodes.extend(inode.parse::<u64>().ok().filter(|_| parse_address(local).is_some_and(takes_it)));
        }
    }
    inodes
}

/// As `0100007F:1F90`: words of 32 bits in the machine's own order, then the port.
fn parse_address(text: &str) -> Option<SocketAddr> {
    let (words, port) = text.split_once(':')?;
    let word =
        |start: usize| u32::from_str_radix(words.get(start..start + 8)?, 16).ok().map(u32::to_ne_bytes);
    let bytes = (0..words.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let four = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    let address = four.or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
    Some(SocketAddr::new(address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

//! Starts a process so that the system asks before it, or any descendant, connects or writes.
//!
//! On Linux, seccomp hands each such call to an [`Overseer`], which thereby knows what it refused, and Landlock enforces
//! a seal. This stops accidents. It is no defence against code that sets out to escape.

#[cfg(target_os = "linux")]
mod linux;
mod resolve;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::net::SocketAddr;
use std::path::PathBuf;

#[cfg(target_os = "linux")]
use linux as system;
pub use resolve::resolve;
pub use system::{Servers, can_seal, can_watch, hide_environment, lineage, program, spawn};
#[cfg(not(target_os = "linux"))]
use unsupported as system;

/// What is done about a process's files. Its connections are always watched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Files {
    Unwatched,
    Watched,
    /// Watched, and whatever the overseer says, only these can be written.
    Sealed(Vec<PathBuf>),
}

pub trait Overseer: Send + Sync {
    /// Learns of each socket that is bound.
    fn servers(&self) -> &Servers;
    fn write(&self, write: &Write) -> Answer;
    fn connect(&self, connection: &Connection) -> Answer;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Allow,
    Deny,
    /// Fails a connection as if nothing were listening.
    NobodyThere,
}

/// A call that would create, change or remove a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// With its links resolved.
    pub path: PathBuf,
    /// It opens a file that exists for reading too. Refused that, a database falls back to reading alone.
    pub is_update: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    pub thread: u32,
    pub peer: Peer,
    pub transport: Transport,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Peer {
    Internet(SocketAddr),
    /// A socket's file, or its abstract name after `@`.
    Unix(PathBuf),
    /// The caller's memory could not be read.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Stream,
    Datagram,
    /// It only names the peer of later datagrams. Resolvers do that to learn a route, and send nothing.
    Route,
}

/// Whose server listens at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// A watched process.
    Us,
    /// Another process, or another machine.
    Other,
    Nobody,
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

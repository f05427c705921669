//! What a run used that was there before it, and that another version of the code may have used too.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use redress_confine::Peer;
use redress_core::pattern;

/// PostgreSQL, MySQL, SQL Server, Oracle, MongoDB, Redis, memcached and Elasticsearch, with the next ports of some.
const DATABASE_PORTS: [u16; 12] = [5432, 5433, 5434, 3306, 3307, 1433, 1521, 27017, 6379, 6380, 11211, 9200];

#[derive(Default)]
pub struct Borrowed {
    /// They may run the project's code.
    pub servers: BTreeSet<String>,
    /// They run none of it, and may hold its schema.
    pub databases: BTreeSet<String>,
    pub database_files: BTreeSet<PathBuf>,
    written: HashSet<PathBuf>,
}

impl Borrowed {
    /// A page's requests to other machines are for fonts and scripts. A deployed site is known by its base URL.
    pub fn note_server(&mut self, peer: &Peer, is_from_browser: bool) {
        match peer {
            Peer::Internet(to) if DATABASE_PORTS.contains(&to.port()) => {
                self.databases.insert(to.to_string())
            }
            Peer::Internet(to) if is_from_browser && !is_near(to.ip()) => false,
            Peer::Internet(to) => self.servers.insert(to.to_string()),
            Peer::Unix(path)
                if pattern!(r"PGSQL|mysql|maria|mongo|redis|valkey").is_match(&path.to_string_lossy()) =>
            {
                self.databases.insert(path.display().to_string())
            }
            Peer::Unix(path) if path.is_absolute() => self.servers.insert(path.display().to_string()),
            Peer::Unix(_) | Peer::Unknown => false,
        };
    }

    /// Only the first write tells whether the file is older than the run.
    pub fn note_write(&mut self, path: &Path) {
        let mut header = [0; 15];
        let mut read = || std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok();
        if self.written.insert(path.to_owned()) && path.is_file() && read() && header == *b"SQLite format 3" {
            self.database_files.insert(path.to_owned());
        }
    }
}

fn is_near(address: IpAddr) -> bool {
    address.is_loopback() || matches!(address, IpAddr::V4(it) if it.is_private())
}

//! Which system calls are watched, and what each one is about to do.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use libc::c_long;
use nix::errno::Errno;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::notifications::Notice;
use crate::resolve::resolve_for;
use crate::{Answer, Connection, Overseer, Peer, Transport, Write};

const WRITING_FLAGS: [i32; 4] = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];
const LONGEST_ADDRESS: u64 = 128;
const MAX_MESSAGES: u64 = 1024;
/// Newer calls have one number on every processor.
const FCHMODAT2: c_long = 452;

/// Which of a call's arguments name a file.
#[derive(Clone, Copy)]
enum Place {
    Path(usize),
    /// A folder's descriptor, then a path from there.
    At(usize),
    Descriptor,
}

#[derive(Clone, Copy)]
enum Effect {
    Creates,
    Removes,
    Replaces,
    /// It follows a link, unless this argument says not to.
    Changes(Option<usize>),
    /// With the argument that holds its flags.
    Opens(usize),
    /// With the argument that points to them.
    OpensHow(usize),
}

use Effect::{Changes, Creates, Opens, OpensHow, Removes, Replaces};
use Place::{At, Descriptor};

/// A new hard link counts as a change to its source, since that can then be written under the new name.
const FILE_CALLS: &[(c_long, &[(Place, Effect)])] = &[
    (libc::SYS_openat, &[(At(0), Opens(2))]),
    (libc::SYS_openat2, &[(At(0), OpensHow(2))]),
    (libc::SYS_mkdirat, &[(At(0), Creates)]),
    (libc::SYS_mknodat, &[(At(0), Creates)]),
    (libc::SYS_symlinkat, &[(At(1), Creates)]),
    (libc::SYS_linkat, &[(At(0), Removes), (At(2), Creates)]),
    (libc::SYS_unlinkat, &[(At(0), Removes)]),
    (libc::SYS_renameat2, &[(At(0), Removes), (At(2), Replaces)]),
    (libc::SYS_truncate, &[(Place::Path(0), Changes(None))]),
    (libc::SYS_fchmod, &[(Descriptor, Changes(None))]),
    (libc::SYS_fchmodat, &[(At(0), Changes(None))]),
    (FCHMODAT2, &[(At(0), Changes(Some(3)))]),
    (libc::SYS_fchown, &[(Descriptor, Changes(None))]),
    (libc::SYS_fchownat, &[(At(0), Changes(Some(4)))]),
    (libc::SYS_utimensat, &[(At(0), Changes(Some(3)))]),
    (libc::SYS_setxattr, &[(Place::Path(0), Changes(None))]),
    (libc::SYS_removexattr, &[(Place::Path(0), Changes(None))]),
];

#[cfg(target_arch = "x86_64")]
const OLDER_FILE_CALLS: &[(c_long, &[(Place, Effect)])] = &[
    (libc::SYS_open, &[(Place::Path(0), Opens(1))]),
    (libc::SYS_creat, &[(Place::Path(0), Changes(None)), (Place::Path(0), Creates)]),
    (libc::SYS_mkdir, &[(Place::Path(0), Creates)]),
    (libc::SYS_mknod, &[(Place::Path(0), Creates)]),
    (libc::SYS_symlink, &[(Place::Path(1), Creates)]),
    (libc::SYS_link, &[(Place::Path(0), Removes), (Place::Path(1), Creates)]),
    (libc::SYS_unlink, &[(Place::Path(0), Removes)]),
    (libc::SYS_rmdir, &[(Place::Path(0), Removes)]),
    (libc::SYS_rename, &[(Place::Path(0), Removes), (Place::Path(1), Replaces)]),
    (libc::SYS_renameat, &[(At(0), Removes), (At(2), Replaces)]),
    (libc::SYS_chmod, &[(Place::Path(0), Changes(None))]),
    (libc::SYS_chown, &[(Place::Path(0), Changes(None))]),
    (libc::SYS_lchown, &[(Place::Path(0), Removes)]),
    (libc::SYS_utime, &[(Place::Path(0), Changes(None))]),
    (libc::SYS_utimes, &[(Place::Path(0), Changes(None))]),
];
#[cfg(target_arch = "aarch64")]
const OLDER_FILE_CALLS: &[(c_long, &[(Place, Effect)])] = &[(38, &[(At(0), Removes), (At(2), Replaces)])];
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const OLDER_FILE_CALLS: &[(c_long, &[(Place, Effect)])] = &[];

fn file_calls() -> impl Iterator<Item = &'static (c_long, &'static [(Place, Effect)])> {
    FILE_CALLS.iter().chain(OLDER_FILE_CALLS)
}

pub fn filter(watches_files: bool) -> Result<BpfProgram, BackendError> {
    let rule = |argument: usize, length, test, value| {
        SeccompRule::new(vec![SeccompCondition::new(argument as u8, length, test, value)?])
    };
    let always =
        [libc::SYS_connect, libc::SYS_bind, libc::SYS_sendmsg, libc::SYS_sendmmsg, libc::SYS_io_uring_setup];
    let mut rules: BTreeMap<c_long, Vec<SeccompRule>> = always.map(|call| (call, Vec::new())).into();
    rules.insert(libc::SYS_sendto, vec![rule(4, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?]);
    for (call, places) in file_calls().filter(|_| watches_files) {
        let Opens(flags) = places[0].1 else {
            rules.insert(*call, Vec::new());
            continue;
        };
        let has = |flag: i32| {
            rule(flags, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag as u64), flag as u64)
        };
        rules.insert(*call, WRITING_FLAGS.into_iter().map(has).collect::<Result<_, _>>()?);
    }
    let processor = std::env::consts::ARCH.try_into()?;
    let mut program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trace(0), processor)?.try_into()?;
    // The library has no action for notifying, so another stands in for it.
    let returns = (libc::BPF_RET | libc::BPF_K) as u16;
    for step in program.iter_mut().filter(|step| step.code == returns && step.k == libc::SECCOMP_RET_TRACE) {
        step.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    Ok(program)
}

/// What the call is to fail with, if it may not go on.
pub fn errno(notice: &Notice, overseer: &dyn Overseer) -> Option<Errno> {
    let call = Call { notice, memory: File::open(format!("/proc/{}/mem", notice.thread)).ok() };
    let [_, second, third, _, fifth, sixth] = notice.arguments;
    let send_to =
        |peer: Option<Peer>| peer.and_then(|peer| call.connect(peer, Transport::Datagram, overseer));
    match notice.call {
        // What goes through a ring passes no filter. Programs fall back to plain calls.
        libc::SYS_io_uring_setup => Some(Errno::ENOSYS),
        libc::SYS_connect => call.connect(call.peer(second, third)?, Transport::Route, overseer),
        libc::SYS_sendto => send_to(call.peer(fifth, sixth)),
        libc::SYS_sendmsg => send_to(call.addressee(second)),
        libc::SYS_sendmmsg => (0..third.min(MAX_MESSAGES))
            .find_map(|index| send_to(call.addressee(second + index * size_of::<libc::mmsghdr>() as u64))),
        libc::SYS_bind => call.bind(call.peer(second, third)?, overseer),
        number => {
            let (_, places) = file_calls().find(|(call, _)| *call == number)?;
            places.iter().find_map(|(place, effect)| {
                refusal(overseer.write(&call.write(*place, *effect)?), Errno::EROFS)
            })
        }
    }
}

/// A denial is never one of permission, since a test may be waiting for just that error from the code that it tests.
fn refusal(answer: Answer, denial: Errno) -> Option<Errno> {
    match answer {
        Answer::Allow => None,
        Answer::Deny => Some(denial),
        Answer::NobodyThere => Some(Errno::ECONNREFUSED),
    }
}

struct Call<'a> {
    notice: &'a Notice,
    memory: Option<File>,
}

impl Call<'_> {
    /// Fewer, where the caller's memory ends.
    fn bytes(&self, address: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(length).ok()?];
        let read = self.memory.as_ref()?.read_at(&mut bytes, address).ok()?;
        bytes.truncate(read);
        Some(bytes)
    }

    fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(self.bytes(address, 8)?.try_into().ok()?))
    }

    fn descriptor(&self, argument: usize) -> PathBuf {
        match self.notice.arguments[argument] as i32 {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.notice.thread).into(),
            number => format!("/proc/{}/fd/{number}", self.notice.thread).into(),
        }
    }

    fn working_folder(&self) -> PathBuf {
        format!("/proc/{}/cwd", self.notice.thread).into()
    }

    fn path(&self, argument: usize) -> Option<PathBuf> {
        match self.notice.arguments[argument] {
            0 => Some(PathBuf::new()),
            address => Some(up_to_zero(&self.bytes(address, libc::PATH_MAX as u64)?).to_owned()),
        }
    }

    /// `None` if the call changes nothing, as when it makes a folder that exists.
    fn write(&self, place: Place, effect: Effect) -> Option<Write> {
        let arguments = self.notice.arguments;
        let (start, name) = match place {
            Place::Path(path) => (self.working_folder(), self.path(path)?),
            At(folder) => (self.descriptor(folder), self.path(folder + 1)?),
            Descriptor => (self.descriptor(0), PathBuf::new()),
        };
        let flags = match effect {
            Opens(flags) | Changes(Some(flags)) => arguments[flags] as i32,
            OpensHow(how) => self.word(arguments[how])? as i32,
            _ => 0,
        };
        let has = |flag: i32| flags & flag == flag;
        let follows = match effect {
            Creates | Removes | Replaces => false,
            Changes(_) => !has(libc::AT_SYMLINK_NOFOLLOW),
            Opens(_) | OpensHow(_) => !has(libc::O_NOFOLLOW) && !has(libc::O_CREAT | libc::O_EXCL),
        };
        let path =
            resolve_for(self.notice.thread, &start.join(&name), follows || name.as_os_str().is_empty());
        let exists = path.symlink_metadata().is_ok();
        let can_create = !exists && path.parent().is_some_and(Path::is_dir);
        let is_open = matches!(effect, Opens(_) | OpensHow(_));
        let changes_it = match effect {
            Creates => can_create,
            Removes | Changes(_) => exists,
            Replaces => exists || can_create,
            _ if exists => {
                !has(libc::O_CREAT | libc::O_EXCL)
                    && [libc::O_WRONLY, libc::O_RDWR, libc::O_TRUNC].into_iter().any(has)
            }
            _ => can_create && has(libc::O_CREAT),
        };
        changes_it.then(|| Write { is_update: is_open && has(libc::O_RDWR) && path.is_file(), path })
    }

    /// `None` for a family that leads to no server.
    fn peer(&self, address: u64, length: u64) -> Option<Peer> {
        // Lengths have 32 bits, and what lies above them is arbitrary.
        let length = u64::from(length as u32).min(LONGEST_ADDRESS);
        let Some(bytes) = self.bytes(address, length) else { return Some(Peer::Unknown) };
        let (family, rest) = bytes.split_first_chunk()?;
        let internet = |address: IpAddr| {
            Some(Peer::Internet(SocketAddr::new(
                address.to_canonical(),
                u16::from_be_bytes(*rest.first_chunk()?),
            )))
        };
        match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_INET, _) => internet(IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?)),
            (libc::AF_INET6, _) => internet(IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?)),
            (libc::AF_UNIX, [0, name @ ..]) => {
                Some(Peer::Unix(format!("@{}", up_to_zero(name).display()).into()))
            }
            (libc::AF_UNIX, [_, ..]) => Some(Peer::Unix(resolve_for(
                self.notice.thread,
                &self.working_folder().join(up_to_zero(rest)),
                true,
            ))),
            _ => None,
        }
    }

    /// Where the message with this header goes. `None` if to the socket's peer, as is usual.
    fn addressee(&self, header: u64) -> Option<Peer> {
        let name = self.word(header).filter(|name| *name != 0)?;
        let length = self.bytes(header + std::mem::offset_of!(libc::msghdr, msg_namelen) as u64, 4)?;
        self.peer(name, u32::from_ne_bytes(length.try_into().ok()?).into())
    }

    /// `otherwise` is what the call amounts to if the socket is no stream.
    fn connect(&self, peer: Peer, otherwise: Transport, overseer: &dyn Overseer) -> Option<Errno> {
        let mut protocol = [0; 32];
        let length =
            rustix::fs::getxattr(self.descriptor(0), "system.sockprotoname", &mut protocol).unwrap_or(0);
        let is_datagram =
            [&b"UDP"[..], b"PING", b"RAW"].iter().any(|name| protocol[..length].starts_with(name));
        let transport = if is_datagram { otherwise } else { Transport::Stream };
        refusal(
            overseer.connect(&Connection { thread: self.notice.thread, peer, transport }),
            Errno::ENETUNREACH,
        )
    }

    fn bind(&self, address: Peer, overseer: &dyn Overseer) -> Option<Errno> {
        match &address {
            // Such a call fails, and the socket that is there stays another's.
            Peer::Unix(path) if path.is_absolute() && path.exists() => return None,
            Peer::Unix(path) if path.is_absolute() => {
                if let Some(error) =
                    refusal(overseer.write(&Write { path: path.clone(), is_update: false }), Errno::EROFS)
                {
                    return Some(error);
                }
            }
            _ => {}
        }
        overseer.servers().note(self.descriptor(0).metadata().ok()?.ino(), address);
        None
    }
}

fn up_to_zero(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes.split(|byte| *byte == 0).next().unwrap_or_default()))
}

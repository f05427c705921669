//! Seccomp's notifications. The one library for them needs C's libseccomp on each machine that builds redress.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use seccompiler::sock_filter;

/// A system call that waits for its answer.
pub struct Notice {
    id: u64,
    pub thread: u32,
    pub call: libc::c_long,
    pub arguments: [u64; 6],
}

/// Once it is dropped, every call that its filter matches fails.
pub struct Listener(OwnedFd);

impl Listener {
    /// Binds the calling thread, and whatever it starts.
    pub fn install(filter: &[sock_filter]) -> io::Result<Self> {
        let length = filter.len().try_into().map_err(io::Error::other)?;
        let program = libc::sock_fprog { len: length, filter: filter.as_ptr().cast_mut().cast() };
        let install = |more: libc::c_ulong| {
            let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | more;
            // SAFETY: the kernel only reads the program, whose instructions have C's layout and outlive the call.
            Errno::result(unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
            })
        };
        // Since Linux 5.19, a signal need not interrupt a call that is being judged.
        let install = || install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0));
        // Root need not give up programs such as sudo.
        let descriptor =
            install().or_else(|_| nix::sys::prctl::set_no_new_privs().and_then(|()| install()))?;
        // SAFETY: the call returned a new descriptor, which nothing else owns.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor.try_into().map_err(io::Error::other)?) }))
    }

    /// `None` if no call came in time. An error once the last process has ended.
    pub fn next(&self, patience: Duration) -> io::Result<Option<Notice>> {
        let mut watched = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
        match poll(&mut watched, PollTimeout::try_from(patience).unwrap_or(PollTimeout::MAX)) {
            Ok(0) | Err(Errno::EINTR) => return Ok(None),
            Ok(_) if watched[0].revents().is_some_and(|events| events.contains(PollFlags::POLLIN)) => {}
            _ => return Err(io::ErrorKind::BrokenPipe.into()),
        }
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: this request fills in exactly one `seccomp_notif`.
        let status =
            unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut notice) };
        // It fails if the caller was killed meanwhile.
        Ok((status == 0).then(|| Notice {
            id: notice.id,
            thread: notice.pid,
            call: notice.data.nr.into(),
            arguments: notice.data.args,
        }))
    }

    /// Fails the call with this error, or without one lets it go on.
    pub fn answer(&self, notice: &Notice, error: Option<Errno>) {
        let mut answer = libc::seccomp_notif_resp {
            id: notice.id,
            val: 0,
            error: error.map_or(0, |error| -(error as i32)),
            flags: if error.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 },
        };
        // SAFETY: this request reads exactly one `seccomp_notif_resp`.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer) };
    }
}

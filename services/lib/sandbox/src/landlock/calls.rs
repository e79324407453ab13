//! The kernel's interface for judging another process's system calls: see `seccomp_unotify(2)`.

#![expect(
    unsafe_code,
    reason = "no crate wraps this interface without a C library"
)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;

use rustix::event::{PollFd, PollFlags, poll};

const PAGE: u64 = 4096;

/// A system call that waits for its answer.
pub(super) struct Call {
    id: u64,
    /// The thread that made it.
    pub thread: u32,
    pub number: libc::c_long,
    pub args: [u64; 6],
}

pub(super) enum Answer {
    /// The kernel carries the call out.
    Proceed,
    Fail(i32),
    /// The guard has done what was asked.
    Done,
    /// The call returns a handle of this file. True: it is closed on `exec`.
    Handle(OwnedFd, bool),
}

/// Puts this thread under the filter, and returns the stream of the calls that it passes on.
pub(super) fn install(program: &[seccompiler::sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_ptr().cast_mut().cast(),
    };
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel only reads the program, whose steps have its own layout. A result that is not
    // negative is a new handle that nothing else owns.
    unsafe {
        match libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        ) {
            handle @ 0.. => Ok(OwnedFd::from_raw_fd(handle as i32)),
            _ => Err(io::Error::other(format!(
                "cannot watch system calls: {}",
                io::Error::last_os_error()
            ))),
        }
    }
}

/// Waits for the next call. `None`: no process is left to make one.
pub(super) fn next(stream: &OwnedFd) -> Option<Call> {
    loop {
        let mut waiting = [PollFd::new(stream, PollFlags::IN)];
        if poll(&mut waiting, None).is_err() {
            continue;
        }
        if !waiting[0].revents().contains(PollFlags::IN) {
            return None;
        }
        // SAFETY: all zeroes is a valid value, and the one that the kernel asks for.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request fills a value of that type. It fails if the caller is gone meanwhile.
        if unsafe {
            libc::ioctl(
                stream.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &mut call,
            )
        } == 0
        {
            return Some(Call {
                id: call.id,
                thread: call.pid,
                number: call.data.nr.into(),
                args: call.data.args,
            });
        }
    }
}

impl Call {
    pub fn answer(&self, stream: &OwnedFd, answer: Answer) {
        let (error, flags) = match answer {
            Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Fail(error) => (error, 0),
            Answer::Done => (0, 0),
            Answer::Handle(file, closes) => {
                let request = libc::seccomp_notif_addfd {
                    id: self.id,
                    flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                    srcfd: file.as_raw_fd() as u32,
                    newfd: 0,
                    newfd_flags: if closes { libc::O_CLOEXEC as u32 } else { 0 },
                };
                // SAFETY: this request reads a value of that type.
                if unsafe {
                    libc::ioctl(
                        stream.as_raw_fd(),
                        libc::SECCOMP_IOCTL_NOTIF_ADDFD,
                        &request,
                    )
                } >= 0
                {
                    return;
                }
                (libc::EMFILE, 0)
            }
        };
        let mut response = libc::seccomp_notif_resp {
            id: self.id,
            val: 0,
            error: -error,
            flags,
        };
        // SAFETY: this request reads a value of that type. It fails only if the caller is gone.
        unsafe {
            libc::ioctl(
                stream.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &mut response,
            )
        };
    }

    /// Bytes of the caller's memory.
    pub fn read(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        File::open(format!("/proc/{}/mem", self.thread))?.read_exact_at(&mut bytes, address)?;
        Ok(bytes)
    }

    /// A path in the caller's memory. The page after it need not exist.
    pub fn read_path(&self, address: u64) -> io::Result<Vec<u8>> {
        let in_page = PAGE - address % PAGE;
        let mut bytes = self.read(address, in_page as usize)?;
        if !bytes.contains(&0) {
            bytes.extend(self.read(address + in_page, PAGE as usize)?);
        }
        bytes.truncate(bytes.iter().position(|byte| *byte == 0).unwrap_or(0));
        Ok(bytes)
    }
}

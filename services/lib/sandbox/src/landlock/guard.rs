//! The guard: a seccomp supervisor that judges the system calls which Landlock does not cover.
//!
//! The sandbox shares the host's loopback, but can connect there only to its own ports, to its proxy,
//! and to the ports that a person has named. Its sockets are bound to the loopback device, so the kernel
//! itself keeps its connections on this machine.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rustix::fs::OFlags;
use rustix::process::Pid;
use socket2::Socket;

use super::calls::{self, Answer, Call};
use super::devices::{self, SharedMemory};
use super::filter::{Follows, LINK_AND_UNLINK, OPENS, PATH_CALLS, PathCall};
use super::sockets::{self, Protocol};
use crate::files::{Files, View};
use crate::process::table;

/// The kernel sends no more messages in one call.
const MOST_MESSAGES: usize = 1024;

struct Guard {
    keeper: Pid,
    files: Arc<Files>,
    /// The machine's own servers that may be reached. `None`: the network is open.
    allowed: Option<BTreeSet<SocketAddr>>,
    /// The tree's sockets and its proxy's, by inode.
    own: HashMap<u64, Protocol>,
    shared: SharedMemory,
}

/// Answers the calls on `stream`, on a thread that ends with the tree.
pub(crate) fn guard(
    stream: OwnedFd,
    keeper: Pid,
    files: Arc<Files>,
    allowed: Option<BTreeSet<SocketAddr>>,
    proxy: &[OwnedFd],
) -> io::Result<()> {
    let proxy = proxy.iter().flat_map(rustix::fs::fstat);
    let mut guard = Guard {
        keeper,
        files,
        allowed,
        shared: SharedMemory::default(),
        own: proxy.map(|socket| (socket.st_ino, Protocol::Tcp)).collect(),
    };
    let serve = move || {
        while let Some(call) = calls::next(&stream) {
            let answer = guard.judge(&call);
            call.answer(&stream, answer.unwrap_or(Answer::Fail(libc::EACCES)));
        }
    };
    std::thread::Builder::new().spawn(serve).map(drop)
}

fn allow_if(is_allowed: bool, otherwise: i32) -> Answer {
    match is_allowed {
        true => Answer::Proceed,
        false => Answer::Fail(otherwise),
    }
}

impl Guard {
    fn judge(&mut self, call: &Call) -> io::Result<Answer> {
        let [first, second, third, _, fifth, sixth] = call.args;
        match call.number {
            libc::SYS_socket => self.open_socket(first as i32, second as i32, third as i32),
            libc::SYS_connect => self.judge_address(call, second, third as u32),
            libc::SYS_sendto => self.judge_address(call, fifth, sixth as u32),
            libc::SYS_sendmsg => self.judge_messages(call, 1),
            libc::SYS_sendmmsg => self.judge_messages(call, third as u32 as usize),
            libc::SYS_kill => Ok(allow_if(self.may_signal(first as i32), libc::ESRCH)),
            libc::SYS_ioctl => {
                let info = format!("/proc/{}/fdinfo/{}", call.thread, first as i32);
                let number = devices::terminal_of(info.as_ref());
                let flags = OFlags::from_bits_retain(third as u32);
                Ok(number.map_or(Answer::Proceed, |it| devices::open_terminal(it, flags)))
            }
            // What the guard cannot read is left to Landlock.
            number if let Some((_, place)) = OPENS.iter().find(|it| it.0 == number) => {
                Ok(self.open_device(call, *place).unwrap_or(Answer::Proceed))
            }
            number if LINK_AND_UNLINK.0.contains(&number) => {
                Ok(self.rename_shared(call).unwrap_or(Answer::Proceed))
            }
            number => match PATH_CALLS.iter().find(|it| it.number == number) {
                Some(shape) => self.judge_path(call, shape),
                None => Ok(Answer::Fail(libc::ENOSYS)),
            },
        }
    }

    fn open_device(&mut self, call: &Call, place: usize) -> Option<Answer> {
        let path = call.read_path(call.args[place]).ok()?;
        let flags = OFlags::from_bits_retain(call.args[place + 1] as u32);
        if let Some(name) = SharedMemory::name(&path) {
            return Some(self.shared.open(name, flags));
        }
        let number = str::from_utf8(path.strip_prefix(b"/dev/pts/")?)
            .ok()?
            .parse()
            .ok()?;
        let mut own = self
            .handles("fdinfo")
            .into_iter()
            .filter_map(|it| devices::terminal_of(&it));
        own.any(|it| it == number)
            .then(|| devices::open_terminal(number, flags))
    }

    fn rename_shared(&mut self, call: &Call) -> Option<Answer> {
        let ([link, _], place) = LINK_AND_UNLINK;
        let old = call.read_path(call.args[place]).ok()?;
        let old = SharedMemory::name(&old)?;
        if call.number != link {
            return Some(self.shared.unlink(old));
        }
        let new = call.read_path(call.args[2 * place + 1]).ok()?;
        Some(self.shared.link(old, SharedMemory::name(&new)?))
    }

    /// The entries of `/proc/PID/fd` or `fdinfo`, for the whole tree.
    fn handles(&self, folder: &str) -> Vec<PathBuf> {
        let tree = table::family(|process| process.pid == self.keeper).into_iter();
        let folders = tree.flat_map(|it| fs::read_dir(format!("/proc/{}/{folder}", it.pid)));
        folders.flatten().flatten().map(|it| it.path()).collect()
    }

    fn open_socket(&mut self, family: i32, kind: i32, protocol: i32) -> io::Result<Answer> {
        if self.allowed.is_none() {
            return Ok(Answer::Proceed);
        }
        let flags = libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
        let protocol = match (family, kind & !flags, protocol) {
            (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => {
                Protocol::Tcp
            }
            (libc::AF_INET | libc::AF_INET6, libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => {
                Protocol::Udp
            }
            _ => return Ok(Answer::Fail(libc::EPROTONOSUPPORT)),
        };
        let socket = match Socket::new(family.into(), kind.into(), None) {
            Ok(socket) => socket,
            Err(error) => return Ok(Answer::Fail(error.raw_os_error().unwrap_or(libc::EACCES))),
        };
        socket.bind_device(Some(b"lo"))?;
        self.own
            .insert(rustix::fs::fstat(&socket)?.st_ino, protocol);
        Ok(Answer::Handle(
            socket.into(),
            kind & libc::SOCK_CLOEXEC != 0,
        ))
    }

    fn judge_messages(&self, call: &Call, count: usize) -> io::Result<Answer> {
        for index in 0..count.min(MOST_MESSAGES) {
            // Each starts with the address of its destination, and the length of that.
            let start = call.args[1].wrapping_add((index * size_of::<libc::mmsghdr>()) as u64);
            let header = call.read(start, 12)?;
            let (address, length) = (field(&header, 0)?, field(&header, 8)?);
            let (address, length) = (u64::from_ne_bytes(address), u32::from_ne_bytes(length));
            if let refusal @ Answer::Fail(_) = self.judge_address(call, address, length)? {
                return Ok(refusal);
            }
        }
        Ok(Answer::Proceed)
    }

    fn judge_address(&self, call: &Call, address: u64, length: u32) -> io::Result<Answer> {
        if address == 0 || length == 0 {
            return Ok(Answer::Proceed);
        }
        let length = size_of::<libc::sockaddr_storage>().min(length as usize);
        let bytes = call.read(address, length)?;
        let host = match i32::from(u16::from_ne_bytes(field(&bytes, 0)?)) {
            libc::AF_UNIX => return Ok(self.judge_local_socket(call, &bytes[2..])),
            libc::AF_INET => IpAddr::from(field::<4>(&bytes, 4)?),
            libc::AF_INET6 => IpAddr::from(field::<16>(&bytes, 8)?).to_canonical(),
            // With `connect` it undoes a connection, but `sendto` would take it for IPv4.
            libc::AF_UNSPEC => return Ok(allow_if(call.number == libc::SYS_connect, libc::EINVAL)),
            _ => return Ok(Answer::Proceed),
        };
        let Some(allowed) = &self.allowed else {
            return Ok(Answer::Proceed);
        };
        let host = if host.is_unspecified() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            host
        };
        if !host.is_loopback() {
            return Ok(Answer::Fail(libc::ENETUNREACH));
        }
        let port = u16::from_be_bytes(field(&bytes, 2)?);
        let handle = fs::read_link(format!("/proc/{}/fd/{}", call.thread, call.args[0] as i32))?;
        let protocol = sockets::inode(&handle).and_then(|inode| self.own.get(&inode));
        // A socket that the guard did not open was accepted from one that it did.
        let protocol = protocol.copied().unwrap_or(Protocol::Tcp);
        let is_allowed = protocol == Protocol::Tcp
            && allowed.contains(&SocketAddr::new(host, port))
            || (sockets::servers(protocol, port)?.iter()).all(|it| self.own.contains_key(it));
        Ok(allow_if(is_allowed, libc::ECONNREFUSED))
    }

    fn judge_local_socket(&self, call: &Call, name: &[u8]) -> Answer {
        if let [0, name @ ..] = name {
            let handles = self.handles("fd").into_iter().flat_map(fs::read_link);
            let servers = sockets::abstract_servers(name);
            let mut own = handles.filter_map(|handle| sockets::inode(&handle));
            return allow_if(
                own.any(|inode| servers.contains(&inode)),
                libc::ECONNREFUSED,
            );
        }
        let path = name.split(|byte| *byte == 0).next().unwrap_or_default();
        match real_path(call, None, path, true) {
            Some(real) => {
                let view = self.files.view(&real);
                allow_if(
                    matches!(view, Some(View::Writable | View::Readable)),
                    libc::EACCES,
                )
            }
            None => Answer::Fail(libc::ENOENT),
        }
    }

    fn judge_path(&self, call: &Call, shape: &PathCall) -> io::Result<Answer> {
        let folder = shape.folder.map(|place| call.args[place] as i32);
        let follows = match shape.follows {
            Follows::Yes => true,
            Follows::No => false,
            Follows::ByFlags(place) => call.args[place] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0,
        };
        let address = shape
            .path
            .map(|place| call.args[place])
            .filter(|it| *it != 0);
        let path = address.map_or(Ok(Vec::new()), |it| call.read_path(it))?;
        // The kernel has the right error for a path that leads nowhere.
        let is_writable = real_path(call, folder, &path, follows).is_none_or(|real| {
            self.files.view(&real) == Some(View::Writable)
                || shape.question.is_some() && real == Path::new("/dev/shm")
        });
        Ok(allow_if(is_writable, libc::EACCES))
    }

    /// Only the tree's own processes and groups. Others do not exist, as with bubblewrap.
    fn may_signal(&self, target: i32) -> bool {
        let tree = || table::family(|process| process.parent == Some(self.keeper));
        match target {
            0 => true,
            -1 => false,
            ..0 => tree().iter().any(|it| it.group == target.saturating_neg()),
            _ => Pid::from_raw(target).is_some_and(|pid| table::descends_from(pid, self.keeper)),
        }
    }
}

fn field<const SIZE: usize>(bytes: &[u8], start: usize) -> io::Result<[u8; SIZE]> {
    let field = bytes.get(start..).and_then(|rest| rest.first_chunk());
    field.copied().ok_or(io::ErrorKind::InvalidInput.into())
}

/// What `path` names for the caller, if that exists.
fn real_path(call: &Call, folder: Option<i32>, path: &[u8], follows: bool) -> Option<PathBuf> {
    let caller = PathBuf::from(format!("/proc/{}", call.thread));
    let path = Path::new(OsStr::from_bytes(path));
    let own = ["/proc/self", "/proc/thread-self"]
        .iter()
        .find_map(|it| path.strip_prefix(it).ok());
    let start = match folder {
        None | Some(libc::AT_FDCWD) => caller.join("cwd"),
        Some(handle) => caller.join(format!("fd/{handle}")),
    };
    let whole = match (own, path.strip_prefix("/dev/fd")) {
        (Some(rest), _) => caller.join(rest),
        (_, Ok(handle)) => caller.join("fd").join(handle),
        // An empty path names the handle itself, which may be a file.
        _ if path.as_os_str().is_empty() => start,
        _ => start.join(path),
    };
    match path.file_name().filter(|_| !follows && whole.is_symlink()) {
        Some(name) => Some(whole.parent()?.canonicalize().ok()?.join(name)),
        None => whole.canonicalize().ok(),
    }
}

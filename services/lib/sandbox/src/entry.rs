//! A sandbox's first process: this binary, started once more.
//!
//! It opens the proxy's port where the program will see it, hands that to the launching process,
//! restricts itself, furnishes the home folder, and becomes the program. Its arguments are `FLAG`,
//! the number of the handle by which it was started, the scratch folder, and the program's own.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};
use tokio::io::Interest;

use crate::files::Rule;
use crate::home::Contents;
use crate::probe::Probe;
use crate::{Environment, network};

pub(crate) const FLAG: &str = "--enter-sandbox";
/// The kernel passes no more in one message.
const MOST_HANDLES: usize = 253;
/// As a shell exits for a program that it cannot start.
const CANNOT_START: i32 = 126;

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry<Home> {
    pub home: Home,
    pub temporary: PathBuf,
    pub has_proxy: bool,
    /// Loopback ports in the sandbox's network namespace that are forwarded to the same ports on the host.
    pub forwarded: Vec<SocketAddr>,
    /// For Landlock.
    pub rules: Option<Vec<Rule>>,
    pub probe: Option<Probe>,
}

/// Where the launching process listens for it.
pub(crate) fn socket(scratch: &Path) -> PathBuf {
    scratch.join("entry")
}

pub(crate) fn enter_if_asked(args: &[OsString]) {
    if let [_, flag, own_binary, scratch, argv @ ..] = args
        && flag == FLAG
    {
        let entered = enter(own_binary, Path::new(scratch), argv);
        let failed = entered.inspect_err(|error| eprintln!("subcrew's sandbox: {error}"));
        std::process::exit(failed.map_or(CANNOT_START, |()| 0));
    }
}

/// Returns only from a probe, or with an error.
fn enter(own_binary: &OsString, scratch: &Path, argv: &[OsString]) -> io::Result<()> {
    if let Some(Ok(handle)) = own_binary.to_str().map(str::parse) {
        #[expect(unsafe_code)]
        // SAFETY: the keeper left this handle open only to start this process, and nothing here owns it.
        unsafe {
            libc::close(handle)
        };
    }
    let outside = UnixStream::connect(socket(scratch))?;
    let entry: Entry<Contents> = serde_json::from_reader(io::BufReader::new(&outside))?;
    let mut env: Environment = std::env::vars_os().collect();
    let mut handles = Vec::new();
    for address in &entry.forwarded {
        match TcpListener::bind(address) {
            Ok(listener) => handles.push(OwnedFd::from(listener)),
            // The machine may have no IPv6.
            Err(_) if address.is_ipv6() => {}
            Err(error) => {
                let cause =
                    format!("cannot open {address}, which `sandbox.network` names: {error}");
                return Err(io::Error::other(cause));
            }
        }
    }
    if entry.has_proxy {
        let proxy = TcpListener::bind("127.0.0.1:0")?;
        network::use_proxy(&mut env, proxy.local_addr()?);
        handles.insert(0, proxy.into());
    }
    std::fs::create_dir_all(&entry.temporary)?;

    // Once this thread is restricted, its own sending would wait for the very handle that it sends.
    let (restricted, calls) = std::sync::mpsc::channel::<Option<OwnedFd>>();
    let sending = std::thread::spawn(move || {
        let Ok(calls) = calls.recv() else {
            return Ok(());
        };
        send(&outside, &Vec::from_iter(calls.into_iter().chain(handles)))
    });
    #[cfg(target_os = "linux")]
    let _ = restricted.send(crate::landlock::restrict(entry.rules.as_deref())?);
    drop(restricted);
    sending.join().unwrap_or(Ok(()))?;

    entry.home.furnish().map_err(|error| {
        let folder = entry.home.folder.display();
        io::Error::other(format!("cannot prepare the home folder {folder}: {error}"))
    })?;
    if let Some(probe) = entry.probe {
        return probe.run();
    }
    let mut program = Command::new(&argv[0]);
    let error = program.args(&argv[1..]).env_clear().envs(env).exec();
    let cause = format!("cannot start {}: {error}", argv[0].display());
    Err(io::Error::other(cause))
}

fn send(socket: &UnixStream, handles: &[OwnedFd]) -> io::Result<()> {
    let handles = Vec::from_iter(handles.iter().map(AsFd::as_fd));
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_HANDLES))];
    let mut message = SendAncillaryBuffer::new(&mut space);
    if !handles.is_empty() && !message.push(SendAncillaryMessage::ScmRights(&handles)) {
        return Err(io::Error::other(
            "`sandbox.network` names too many ports of localhost",
        ));
    }
    rustix::net::sendmsg(
        socket,
        &[IoSlice::new(&[0])],
        &mut message,
        SendFlags::empty(),
    )?;
    Ok(())
}

/// Landlock's stream of system calls if there is one, then the proxy's port, then the forwarded ones.
/// Empty if the first process has failed.
pub(crate) async fn receive(socket: &tokio::net::UnixStream) -> io::Result<Vec<OwnedFd>> {
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let receive = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_HANDLES))];
        let mut message = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(
            socket,
            &mut [IoSliceMut::new(&mut [0])],
            &mut message,
            flags,
        )?;
        let handles = message.drain().filter_map(|part| match part {
            RecvAncillaryMessage::ScmRights(handles) => Some(handles),
            _ => None,
        });
        Ok(handles.flatten().collect())
    };
    socket.async_io(Interest::READABLE, receive).await
}

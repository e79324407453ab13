//! One launch's sandbox, from outside: how it is started, and what serves it while it runs.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use rustix::process::Pid;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, UnixListener};
use tokio_util::sync::CancellationToken;

use crate::entry::{self, Entry};
use crate::files::Files;
use crate::home::Home;
use crate::network::{self, EgressFilter};
use crate::probe::{Probe, probe};
use crate::process::Launch;
use crate::scratch::Scratch;
use crate::{Kind, Sandbox, SandboxMode, bubblewrap};

/// A link to a home folder that is kept. Build tools note the paths of the packages in it, so with one path
/// for all, one worktree's build is good in another.
pub(crate) const KEPT_HOME: &str = "/subcrew-home";

pub(crate) struct Containment {
    pub kind: Kind,
    pub sandbox: Sandbox,
    pub files: Arc<Files>,
    pub egress: Arc<EgressFilter>,
    pub home: Home,
    /// Where the program starts.
    pub dir: PathBuf,
    /// The arguments that start the sandbox, up to those of its first process.
    pub wrapper: Vec<OsString>,
    /// What that process is sent when it connects to `entry_socket`.
    entry: Vec<u8>,
    entry_socket: UnixListener,
    scratch: Scratch,
}

impl Sandbox {
    /// The sandbox that a launch would get. An error if it must have one, and none holds.
    pub async fn kind(&self) -> io::Result<Option<Kind>> {
        match (self.mode, self.kind) {
            (SandboxMode::Off, _) => Ok(None),
            (_, Some(kind)) => Ok(Some(kind)),
            (SandboxMode::Required, None) => probe().await.map(Some).map_err(|cause| {
                io::Error::other(format!(
                    "no sandbox holds on this machine ({cause}); `subcrew doctor` there says how to get one"
                ))
            }),
            (SandboxMode::Auto, None) => {
                static WARNED: Once = Once::new();
                let warn = |cause| WARNED.call_once(|| tracing::warn!("running without a sandbox: {cause}"));
                Ok(probe().await.map_err(warn).ok())
            }
        }
    }
}

impl Containment {
    /// Also leads the launch's environment to the sandbox's own folders.
    pub async fn new(
        launch: &mut Launch,
        sandbox: Sandbox,
        kind: Kind,
        probe: Option<Probe>,
    ) -> io::Result<Containment> {
        let scratch = Scratch::create()?;
        let entry_socket = UnixListener::bind(entry::socket(scratch.path()))?;
        let mut home = Home::of(launch, &sandbox, scratch.path());
        if kind == Kind::Landlock {
            home.show_settings_above(&launch.dir, &launch.env);
        }
        let mut files = Files::of(launch, &sandbox, &home, kind, scratch.path())?;
        let egress = EgressFilter::new(launch, &sandbox, &home, kind);
        let open = sandbox.network.open;
        let mut entry = Entry {
            home: &home.contents,
            temporary: PathBuf::from("/tmp"),
            has_proxy: !open,
            forwarded: Vec::new(),
            rules: None,
            probe,
        };
        let (mut wrapper, mut home_path) = (Vec::new(), home.contents.folder.clone());
        match kind {
            Kind::Bubblewrap => {
                if sandbox.home.is_some() {
                    let real = std::mem::replace(&mut home_path, KEPT_HOME.into());
                    files.links.insert(home_path.clone(), real);
                }
                wrapper = bubblewrap::wrapper(&files, &launch.dir, open).await?;
                entry
                    .forwarded
                    .extend(egress.on_loopback().iter().filter(|_| !open));
            }
            Kind::Landlock => {
                entry.temporary = scratch.path().join("tmp");
                entry.rules = Some(files.rules());
            }
        }
        home.move_in(&mut launch.env, &sandbox, &home_path, &entry.temporary);
        Ok(Containment {
            entry: serde_json::to_vec(&entry)?,
            kind,
            sandbox,
            files: Arc::new(files),
            egress: Arc::new(egress),
            home,
            dir: launch.dir.clone(),
            wrapper,
            entry_socket,
            scratch,
        })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Serves the tree under `keeper` until it is dropped. It returns only if the tree must be ended.
    pub async fn serve(&self, keeper: Pid) -> io::Error {
        let ended = CancellationToken::new();
        let _on_drop = ended.drop_guard_ref();
        if let Err(error) = self.admit(keeper, &ended).await {
            return error;
        }
        match self.kind {
            Kind::Bubblewrap => std::future::pending().await,
            Kind::Landlock => self.scratch.overflow().await,
        }
    }

    /// Sends the first process its instructions, and takes the sockets that it has opened.
    async fn admit(&self, keeper: Pid, ended: &CancellationToken) -> io::Result<()> {
        let (mut first, _) = self.entry_socket.accept().await?;
        std::fs::remove_file(entry::socket(self.scratch()))?;
        // If it fails, it says why itself.
        let _ = first.write_all(&self.entry).await;
        let _ = first.shutdown().await;
        let mut handles = entry::receive(&first).await?.into_iter();
        #[cfg(target_os = "linux")]
        if self.kind == Kind::Landlock
            && let Some(calls) = handles.next()
        {
            let allowed = (!self.sandbox.network.open).then(|| self.egress.on_loopback());
            crate::landlock::guard(
                calls,
                keeper,
                self.files.clone(),
                allowed,
                handles.as_slice(),
            )?;
        }
        let until_ended = || ended.clone();
        if let Some(proxy) = handles.next() {
            let serving = network::serve(listener(proxy)?, self.egress.clone(), ended.clone());
            tokio::spawn(until_ended().run_until_cancelled_owned(serving));
        }
        for port in handles {
            let serving = network::forward(listener(port)?, ended.clone());
            tokio::spawn(until_ended().run_until_cancelled_owned(serving));
        }
        Ok(())
    }
}

fn listener(handle: OwnedFd) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::from(handle);
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

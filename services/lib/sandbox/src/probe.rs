//! Finding the sandbox that holds on this machine.
//!
//! One counts only once a program inside it has failed to read a canary, to write outside and to
//! connect to this machine's loopback.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tokio::sync::{OnceCell, mpsc};
use tokio_util::sync::CancellationToken;

use crate::containment::Containment;
use crate::process::{self, Exit, Launch, Wiring};
use crate::scratch::Scratch;
use crate::{Kind, Sandbox};

const PATIENCE: Duration = Duration::from_secs(30);

/// What the sandbox's first process tries, in place of starting a program.
#[derive(Serialize, Deserialize)]
pub(crate) struct Probe {
    canary: PathBuf,
    outside: PathBuf,
    listener: SocketAddr,
}

/// The better of the sandboxes that hold here, or why each does not. A failure is not remembered, so
/// installing bubblewrap takes effect without a restart.
pub fn probe() -> Pin<Box<dyn Future<Output = Result<Kind, String>> + Send>> {
    static HOLDING: OnceCell<Kind> = OnceCell::const_new();
    let find = || async {
        if !cfg!(target_os = "linux") {
            return Err("the sandbox needs Linux".to_owned());
        }
        let mut faults = Vec::new();
        for kind in [Kind::Bubblewrap, Kind::Landlock] {
            match try_out(kind).await {
                Ok(()) => return Ok(kind),
                Err(fault) => faults.push(format!("{kind}: {fault}")),
            }
        }
        Err(faults.join("; "))
    };
    Box::pin(async move { HOLDING.get_or_try_init(find).await.copied() })
}

async fn try_out(kind: Kind) -> io::Result<()> {
    let folder = Scratch::create()?;
    let [inside, shown, canary] = ["inside", "shown", "canary"].map(|it| folder.path().join(it));
    fs::write(&canary, "canary")?;
    fs::create_dir(&inside)?;
    fs::create_dir(&shown)?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let probe = Probe {
        canary,
        outside: shown.join("new"),
        listener: listener.local_addr()?,
    };
    let sandbox = Sandbox {
        readable: vec![shown],
        writable: vec![inside.clone()],
        ..Sandbox::default()
    };
    let mut launch = Launch {
        argv: vec!["/bin/sh".into()],
        dir: inside,
        env: Vec::new(),
        lock: folder.path().join("lock"),
        sandbox: None,
    };
    let contained = Containment::new(&mut launch, sandbox, kind, Some(probe)).await?;
    let (sender, mut chunks) = mpsc::channel(64);
    let never = CancellationToken::new();
    let (patience, wiring) = (Some(PATIENCE), Wiring::Merged);
    let ran = process::keep(launch, Some(&contained), wiring, patience, sender, &never).await?;
    let mut words = Vec::new();
    while let Ok((_, chunk)) = chunks.try_recv() {
        words.extend(chunk);
    }
    match (ran, String::from_utf8_lossy(&words).trim()) {
        (Exit::Code(0), Probe::PASSED) => Ok(()),
        (exit, "") => Err(io::Error::other(format!("it {exit}"))),
        (_, words) => Err(io::Error::other(
            words.trim_start_matches("subcrew's sandbox: "),
        )),
    }
}

impl Probe {
    /// A program that merely exits with 0 has shown nothing.
    const PASSED: &str = "contained";

    pub fn run(&self) -> io::Result<()> {
        let own = TcpListener::bind("127.0.0.1:0")?.local_addr().is_ok();
        let fault = if fs::read(&self.canary).is_ok() {
            "a program inside could read a hidden file"
        } else if fs::write(&self.outside, "").is_ok() {
            "a program inside could write outside"
        } else if TcpStream::connect_timeout(&self.listener, Duration::from_secs(1)).is_ok() {
            "a program inside could reach this machine's loopback"
        } else if !own || fs::write("own", "").is_err() {
            "a program inside cannot work"
        } else {
            println!("{}", Probe::PASSED);
            return Ok(());
        };
        Err(io::Error::other(fault))
    }
}

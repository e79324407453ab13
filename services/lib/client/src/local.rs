//! How a command starts and stops the background process.

use std::{env, fs::File, path::PathBuf, process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::{Instant, sleep, timeout},
};

use crate::{
    VERSION,
    error::{Error, Result, failed},
    home::{ConnectionInfo, Holder, Home, open_private},
    notice,
};

pub const INSTALL_NATS: &str = "install it with `sudo apt-get install nats-server` or \
    `brew install nats-server`, or set SUBCREW_NATS_SERVER to its path";
/// How long a start or a stop may take.
const TIMEOUT: Duration = Duration::from_secs(90);
/// A lock gives no notice of its release, so it is polled.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The home's background process, started if there is none.
pub async fn ensure(home: &Home) -> Result<ConnectionInfo> {
    home.check_disk_space()?;
    let contact = match home.connection_info()? {
        Some(contact) => contact,
        None => timeout(TIMEOUT, start(&home.prepare()?))
            .await
            .map_err(|_| {
                Error::failed("the background process did not become ready")
                    .hint(home.log_hint())
                    .hint("`subcrew down` stops it")
            })??,
    };
    contact.check_version()?;
    Ok(contact)
}

impl ConnectionInfo {
    pub fn check_version(&self) -> Result<()> {
        if self.version == VERSION {
            return Ok(());
        }
        Err(failed!(
            "the background process is version {}, and this command is version {VERSION}",
            self.version
        )
        .hint("stop it with `subcrew down` and try again; unfinished runs go on"))
    }
}

async fn start(home: &Home) -> Result<ConnectionInfo> {
    let _lock = home.lock_start_and_stop().await?;
    loop {
        if let Some(contact) = home.connection_info()? {
            return Ok(contact);
        }
        match home.holder()? {
            // It is stopping, or another command has started it and gone.
            Some(_) => sleep(POLL_INTERVAL).await,
            None => spawn(home).await?,
        }
    }
}

/// Starts the process, and waits for the one line in which it says how its start went.
async fn spawn(home: &Home) -> Result<()> {
    let notify = crate::variables::text("SUBCREW_NOTIFY").map(std::path::absolute);
    let mut child = Command::new(own_program()?)
        .arg0("subcrew")
        .args(["up", "--foreground", "--background"])
        .current_dir(home.path())
        .env("SUBCREW_HOME", home.path())
        // A relative name means nothing in its folder.
        .env("SUBCREW_NATS_SERVER", nats_program()?)
        .envs(notify.transpose()?.map(|path| ("SUBCREW_NOTIFY", path)))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(open_private(&home.log())?)
        .spawn()
        .map_err(|error| failed!("cannot start the background process: {error}"))?;
    let mut line = String::new();
    if let Some(stdout) = child.stdout.take() {
        BufReader::new(stdout).read_line(&mut line).await?;
    }
    match serde_json::from_str::<Result<()>>(&line) {
        Ok(started) => started,
        Err(_) => {
            let status = child.wait().await?;
            let cause = format!("the background process ended as it started ({status})");
            Err(Error::failed(cause).hint(home.log_hint()))
        }
    }
}

pub fn nats_program() -> Result<PathBuf> {
    let found = match env::var_os("SUBCREW_NATS_SERVER").filter(|name| !name.is_empty()) {
        Some(name) => which::which(&name).map_err(|_| {
            format!("SUBCREW_NATS_SERVER is {name:?}, which is not an executable file")
        }),
        // Debian puts it in a folder that only root has in PATH.
        None => which::which("nats-server")
            .or_else(|_| which::which("/usr/sbin/nats-server"))
            .map_err(|_| "local mode needs nats-server, which was not found in PATH".into()),
    };
    let program = found.map_err(|cause| Error::usage(cause).hint(INSTALL_NATS))?;
    Ok(std::path::absolute(program)?)
}

fn own_program() -> Result<PathBuf> {
    let path = env::current_exe()?;
    // An upgrade may have replaced the file while this command followed a run.
    let replaced = cfg!(target_os = "linux") && !path.exists();
    Ok(if replaced {
        "/proc/self/exe".into()
    } else {
        path
    })
}

/// Stops the background process, and returns once all that it started is gone. False: none ran.
pub async fn stop(home: &Home) -> Result<bool> {
    if !home.path().is_dir() {
        return Ok(false);
    }
    Ok(stop_and_keep_down(home).await?.1)
}

/// The same, and no command starts it again while the file is open.
pub async fn stop_and_keep_down(home: &Home) -> Result<(File, bool)> {
    let lock = home.lock_start_and_stop().await?;
    let holder = home.holder()?;
    if let Some(Holder(pid)) = holder {
        let pid = pid.ok_or_else(|| {
            Error::failed("the background process is in another container")
                .hint("run `subcrew down` there")
        })?;
        if !ends_by(home, pid, Signal::TERM).await? {
            notice::warn("the background process does not stop; killing it");
            home.mark_stopped();
            if !ends_by(home, pid, Signal::KILL).await? {
                return Err(failed!("process {pid} does not end"));
            }
        }
    }
    // After a crash, the server may still be on its way out.
    if home.holder()?.is_none() {
        subcrew_sandbox::process::end_all(&home.nats_lock()).await?;
    }
    Ok((lock, holder.is_some()))
}

async fn ends_by(home: &Home, pid: Pid, signal: Signal) -> Result<bool> {
    let holds = || Ok::<_, Error>(home.holder()? == Some(Holder(Some(pid))));
    // A suspended process would never see the first signal.
    for signal in [signal, Signal::CONT] {
        if holds()?
            && let Err(error) = kill_process(pid, signal)
            && holds()?
        {
            return Err(failed!("cannot stop process {pid}: {error}"));
        }
    }
    let deadline = Instant::now() + TIMEOUT;
    while holds()? {
        if Instant::now() > deadline {
            return Ok(false);
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(true)
}

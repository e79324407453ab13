//! The background process, from its start to its end.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    time::Duration,
};

use subcrew_client::{
    VERSION,
    error::{Error, Result, failed},
    home::{Held, Home},
};

use crate::{Stack, signals, variables};

/// Past this size the log moves to `local.log.1`, in place of the one before.
const LOG_BYTES: u64 = 4 << 20;
const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

/// Leaves the starting command's session, and closes the files that its caller leaked: a pipe or
/// a lock that stayed open here would hold that caller up for good. Call it before opening any file.
#[allow(unsafe_code)]
pub fn detach() -> Result<()> {
    rustix::process::setsid().map_err(io::Error::from)?;
    let listed = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let listed: Vec<_> = listed.map(|entry| entry.path()).collect();
    // The listing's own descriptor is closed by now.
    for path in listed.iter().filter(|path| path.exists()) {
        let number = path
            .file_name()
            .and_then(|name| name.to_str()?.parse().ok());
        if let Some(descriptor @ 3..) = number {
            // SAFETY: it is open, and inherited: nothing in this process, which has one thread and
            // has opened no file, owns it.
            unsafe { rustix::io::close(descriptor) };
        }
    }
    Ok(())
}

/// Runs local mode in this process until it is told to stop. With `report`, a command waits on
/// stdout to learn how the start went.
pub async fn serve_all(report: bool) -> Result<()> {
    let mut starter = Starter { waiting: report };
    let ended = run(&mut starter).await;
    starter.tell(&ended);
    ended
}

async fn run(starter: &mut Starter) -> Result<()> {
    let stop_requested = signals::stop_requested()?;
    let home = Home::locate()?.prepare()?;
    let Some(held) = home.hold()? else {
        if starter.waiting {
            return Ok(());
        }
        let cause = format!("local mode already runs in {}", home.path().display());
        return Err(Error::failed(cause).hint("stop it with `subcrew down`"));
    };
    let _telemetry = subcrew_telemetry::init("subcrew", variables::log_format()?);
    let mut stack = Stack::default();
    let serve = async {
        let contact = stack.start(&home).await?;
        home.publish(&contact)?;
        let (pid, address) = (contact.pid, contact.address);
        tracing::info!(pid, "subcrew {VERSION} is listening on {address}");
        starter.tell(&Ok(()));
        Err(stack.failure().await)
    };
    let ended = tokio::select! {
        failed = serve => failed,
        deleted = upkeep(&home, &held) => Err(deleted),
        () = stop_requested => {
            tracing::info!("stopping");
            home.mark_stopped();
            Ok(())
        }
    };
    stack.stop(ended.is_ok()).await;
    ended
}

struct Starter {
    waiting: bool,
}

impl Starter {
    fn tell(&mut self, started: &Result<()>) {
        if std::mem::take(&mut self.waiting)
            && let Ok(line) = serde_json::to_string(started)
        {
            // The command may have been interrupted meanwhile.
            let _ = writeln!(io::stdout(), "{line}");
        }
    }
}

/// Rotates the log. Returns if the home is deleted, as no command could then find this process.
async fn upkeep(home: &Home, held: &Held) -> Error {
    while held.is_in_place() {
        if let Err(error) = rotate(&home.log(), LOG_BYTES) {
            tracing::warn!("cannot shorten the log: {error}");
        }
        tokio::time::sleep(UPKEEP_INTERVAL).await;
        home.note_alive();
    }
    failed!("{} was deleted", home.path().display())
}

/// The log is this process's stderr, open for appending, so it is emptied and not renamed.
fn rotate(log: &Path, limit: u64) -> io::Result<()> {
    if fs::metadata(log).is_ok_and(|file| file.len() > limit) {
        let kept = fs::copy(log, log.with_extension("log.1"));
        File::create(log)?;
        kept?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_is_set_aside_and_its_writer_goes_on() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let log = dir.path().join("local.log");
        let mut writer = subcrew_client::home::open_private(&log)?;
        for text in ["first", "second", "third"] {
            writer.write_all(text.as_bytes())?;
            rotate(&log, 8)?;
        }
        assert_eq!(fs::read_to_string(&log)?, "third");
        let older = fs::read_to_string(dir.path().join("local.log.1"))?;
        assert_eq!(older, "firstsecond");
        Ok(())
    }
}

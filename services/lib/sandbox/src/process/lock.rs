//! A launch's lock file.
//!
//! While a tree lives, its keeper holds the lock, and the file names the keeper and the marker in
//! the tree's environment. A file that is unlocked but not empty was left by a killed keeper.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::time::{Instant, sleep};

use super::keeper::{GRACE, STEP};
use super::table::{self, Process};

/// The variable by which a tree's processes are known when their keeper is dead.
pub(super) const MARKER: &str = "SUBCREW_TREE";
/// After this long, what is left cannot be ended by this user.
const PATIENCE: Duration = Duration::from_secs(15);

struct Holder {
    keeper: Pid,
    marker: String,
}

impl Holder {
    fn read(file: &File) -> io::Result<Option<Holder>> {
        let mut bytes = [0; 128];
        let size = file.read_at(&mut bytes, 0)?;
        let parse = |text: &str| {
            let (keeper, marker) = text.strip_suffix('\n')?.split_once(' ')?;
            Some(Holder {
                keeper: Pid::from_raw(keeper.parse().ok().filter(|pid| *pid > 0)?)?,
                marker: format!("{MARKER}={marker}"),
            })
        };
        Ok(parse(&String::from_utf8_lossy(&bytes[..size])))
    }

    /// Asks a keeper that holds the lock to end its tree.
    fn ask_to_stop(&self) {
        if !table::AVAILABLE {
            let _ = rustix::process::kill_process(self.keeper, Signal::TERM);
        } else if let Some(keeper) = Process::of(self.keeper).filter(|p| p.has(&self.marker)) {
            keeper.signal(Signal::TERM);
        }
    }

    /// Ends a tree that has no keeper.
    async fn end_leftovers(&self) -> io::Result<()> {
        let start = Instant::now();
        let find = |known: &[Process]| {
            table::family(|p| known.iter().any(|k| k.is(p)) || p.has(&self.marker))
        };
        let mut left = find(&[]);
        left.iter().for_each(|p| p.signal(Signal::TERM));
        while let Some(first) = left.first() {
            if start.elapsed() > PATIENCE {
                let cause = format!("process {} does not end", first.pid.as_raw_nonzero());
                return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
            }
            if start.elapsed() > GRACE {
                left.iter().for_each(|p| p.signal(Signal::KILL));
            }
            sleep(STEP).await;
            left = find(&left);
        }
        Ok(())
    }
}

/// The keeper's hold on the lock. Drop it once the tree is gone.
pub(super) struct Held(File);

impl Drop for Held {
    fn drop(&mut self) {
        // A record that stays only costs the next holder a search.
        let _ = self.0.set_len(0);
    }
}

/// Waits for the lock, ends what a killed keeper left, and records this process as the keeper.
pub(super) async fn hold(path: &Path) -> io::Result<Held> {
    let take = async {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)?;
        }
        let mut options = File::options();
        let file = options.read(true).append(true).create(true).open(path)?;
        let mut file = tokio::task::spawn_blocking(|| file.lock().map(|()| file)).await??;
        clear(&file).await?;
        let marker = std::env::var(MARKER).map_err(io::Error::other)?;
        let record = format!("{} {marker}\n", std::process::id());
        io::Write::write_all(&mut file, record.as_bytes())?;
        Ok(Held(file))
    };
    take.await.map_err(|error| about(path, error))
}

/// Ends whatever still runs under this lock file, and returns once it is gone.
pub async fn end_all(lock: &Path) -> io::Result<()> {
    let end = async {
        let Some(file) = open(lock)? else {
            return Ok(());
        };
        let start = Instant::now();
        while !try_lock(&file)? {
            if start.elapsed() > PATIENCE {
                let cause = "it is held by a process that this one cannot end";
                return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
            }
            if let Some(holder) = Holder::read(&file)? {
                holder.ask_to_stop();
            }
            sleep(STEP).await;
        }
        clear(&file).await?;
        file.unlock()
    };
    end.await.map_err(|error| about(lock, error))
}

/// Ends what a killed keeper left, unless the next keeper has the lock and so does that itself.
pub(super) async fn end_abandoned(lock: &Path) -> io::Result<()> {
    match open(lock)? {
        Some(file) if try_lock(&file)? => clear(&file).await,
        _ => Ok(()),
    }
}

async fn clear(locked: &File) -> io::Result<()> {
    if let Some(holder) = Holder::read(locked)? {
        holder.end_leftovers().await?;
    }
    locked.set_len(0)
}

fn open(path: &Path) -> io::Result<Option<File>> {
    match File::options().read(true).write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn about(lock: &Path, error: io::Error) -> io::Error {
    let cause = format!("the lock file {}: {error}", lock.display());
    io::Error::new(error.kind(), cause)
}

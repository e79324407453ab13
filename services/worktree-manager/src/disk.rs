//! Locks, writes and removals that are safe against a crash, and against what an agent leaves.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result};
pub use subcrew_sandbox::remove_folder;
use walkdir::WalkDir;

const STEP: Duration = Duration::from_millis(5);
/// How long a git program that outlived its manager is given to let go of a lock.
const ORPHAN_GRACE: Duration = Duration::from_secs(1);

/// A lock that holds between tasks and between processes, and that dies with its holder.
pub struct Guard(File);

impl Guard {
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        Self::attempt(path, File::try_lock)
    }

    pub async fn take(path: &Path) -> Result<Self> {
        Self::wait(path, File::try_lock).await
    }

    pub async fn share(path: &Path) -> Result<Self> {
        Self::wait(path, File::try_lock_shared).await
    }

    // A thread that blocks on the lock could not be called off.
    async fn wait(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Self> {
        loop {
            match Self::attempt(path, lock)? {
                Some(guard) => return Ok(guard),
                None => tokio::time::sleep(STEP).await,
            }
        }
    }

    fn attempt(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<Self>> {
        let attempt = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let file = File::options().append(true).create(true).open(path)?;
            match lock(&file) {
                Ok(()) => Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) => Ok(None),
                Err(TryLockError::Error(error)) => Err(error),
            }
        };
        attempt().with_context(|| format!("cannot lock {}", path.display()))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Closing is not enough: a child that is just being started shares the file.
        let _ = self.0.unlock();
    }
}

/// Removes a lock of git's on something that nobody but the caller may be changing.
pub async fn clear_stale_lock(lock: &Path) -> Result<()> {
    let start = tokio::time::Instant::now();
    while let Ok(file) = fs::symlink_metadata(lock) {
        let age = file.modified()?.elapsed().unwrap_or_default();
        if age.max(start.elapsed()) > ORPHAN_GRACE {
            return remove(lock).await;
        }
        tokio::time::sleep(STEP).await;
    }
    Ok(())
}

/// Writes a file whole or not at all, by way of the folder `staging`.
pub fn replace(path: &Path, staging: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(staging)?;
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        io::Result::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Removes whatever is at `path`, read-only folders included. Links are not followed.
pub async fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        Ok(_) => off_thread(path, remove_folder).await,
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// Build tools and git go by a file's time, so the copy keeps it.
pub fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    File::open(to)?.set_modified(from.metadata()?.modified()?)
}

/// When a file was last written, renamed or given another mode. No program can set this back.
pub fn change_time(found: &fs::Metadata) -> (i64, i64) {
    (found.ctime(), found.ctime_nsec())
}

/// Gives the owner back the right to read all that is under `dir`, and to change its folders.
pub async fn make_accessible(dir: &Path) -> io::Result<()> {
    off_thread(dir, grant).await
}

/// The bytes that `dir` takes up, as far as it can be read.
pub async fn size(dir: &Path) -> u64 {
    let measure = |dir: &Path| {
        let entries = WalkDir::new(dir)
            .follow_root_links(false)
            .into_iter()
            .flatten();
        let found = entries.flat_map(|entry| entry.metadata());
        Ok(found.map(|it| it.blocks() * 512).sum())
    };
    off_thread(dir, measure).await.unwrap_or_default()
}

/// Whether the way from `root` to the relative `path` leads through anything but real folders.
pub fn is_obstructed(root: &Path, path: &Path) -> bool {
    let mut folders = path.ancestors().skip(1);
    folders.any(|folder| fs::symlink_metadata(root.join(folder)).is_ok_and(|found| !found.is_dir()))
}

pub async fn off_thread<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let path = path.to_owned();
    tokio::task::spawn_blocking(move || work(&path)).await?
}

// `walkdir` opens a folder before it yields it, which is too early for one that cannot be read yet.
fn grant(path: &Path) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    let needed = if found.is_dir() { 0o700 } else { 0o400 };
    if !found.is_symlink() && found.mode() & needed != needed {
        fs::set_permissions(path, fs::Permissions::from_mode(found.mode() | needed))?;
    }
    match found.is_dir() {
        true => fs::read_dir(path)?.try_for_each(|entry| grant(&entry?.path())),
        false => Ok(()),
    }
}

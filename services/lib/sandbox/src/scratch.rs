//! A sandbox's private temporary folder.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use walkdir::WalkDir;

const MOST_BYTES: u64 = 8 << 30;
const BETWEEN_LOOKS: Duration = Duration::from_secs(5);

/// It is removed on drop. The keeper removes it too, in case this process is killed.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub fn create() -> io::Result<Scratch> {
        // A short name, because the path of a socket in it may have only 107 bytes.
        let mut folder = tempfile::Builder::new();
        let folder = folder
            .prefix("sc-")
            .permissions(fs::Permissions::from_mode(0o700));
        Ok(Scratch(folder.tempdir()?.keep().canonicalize()?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Returns once the folder holds more than it may.
    pub async fn overflow(&self) -> io::Error {
        loop {
            tokio::time::sleep(BETWEEN_LOOKS).await;
            let entries = WalkDir::new(&self.0).into_iter().flatten();
            let sizes = entries.flat_map(|entry| entry.metadata().map(|it| it.blocks() * 512));
            let bytes = tokio::task::spawn_blocking(|| sizes.sum::<u64>()).await;
            if bytes.is_ok_and(|bytes| bytes > most_bytes()) {
                let limit = most_bytes() >> 20;
                return io::Error::other(format!(
                    "it put more than {limit} MiB in the sandbox's temporary folder; have it use \
                     the worktree, or a folder in `sandbox.writable`"
                ));
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_folder(&self.0);
    }
}

/// What a temporary folder may hold: with bubblewrap it lies in memory, so a quarter of that at most.
pub(crate) fn most_bytes() -> u64 {
    #[cfg(target_os = "linux")]
    {
        let system = rustix::system::sysinfo();
        MOST_BYTES.min(system.totalram as u64 * u64::from(system.mem_unit) / 4)
    }
    #[cfg(not(target_os = "linux"))]
    MOST_BYTES
}

/// Removes a folder, also where a tool has made parts of it read-only. Links are not followed.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    fn open_up(folder: &Path) -> io::Result<()> {
        let mut pending = vec![folder.to_owned()];
        while let Some(path) = pending.pop() {
            if path.symlink_metadata()?.is_dir() {
                fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
                pending.extend(fs::read_dir(path)?.flatten().map(|entry| entry.path()));
            }
        }
        Ok(())
    }
    fs::remove_dir_all(folder)
        .or_else(|_| open_up(folder).and_then(|()| fs::remove_dir_all(folder)))
}

//! The state folder, and the files by which commands and the background process find each other.
//!
//! `local.lock` and `local.json` keep their names and meaning in every version, so that any
//! version can stop any other.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use rustix::{
    fs::FlockOperation,
    io::Errno,
    process::{Flock, FlockType, Pid},
};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result, usage},
    project::utf8,
    server::Server,
};

/// The layout of a home, and of the data in it. Each has its sample in `tests/stored`.
const FORMAT: u32 = 1;
const DATABASE: &str = "projection.sqlite";
const STICKY: u32 = 0o1000;

#[derive(Clone)]
pub struct Home(PathBuf);

/// How to reach a background process.
#[derive(Serialize, Deserialize)]
pub struct ConnectionInfo {
    pub address: String,
    pub token: String,
    pub pid: u32,
    pub version: String,
    /// The URL of its `nats-server`, with the password.
    #[serde(default)]
    pub nats: String,
}

impl ConnectionInfo {
    pub fn server(&self) -> Server {
        Server {
            url: format!("http://{}", self.address),
            token: Some(self.token.clone()),
        }
    }
}

/// The process that holds a home's lock. One in another pid namespace has no pid here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Holder(pub Option<Pid>);

/// A home's lock, which this process holds until it exits.
pub struct Held {
    path: PathBuf,
    inode: u64,
}

impl Held {
    /// False once the home was deleted.
    pub fn is_in_place(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|file| file.ino() == self.inode)
    }
}

impl Home {
    pub fn locate() -> Result<Self> {
        let named = std::env::var_os("SUBCREW_HOME").filter(|path| !path.is_empty());
        let default = || {
            Some(
                dirs::state_dir()
                    .or_else(dirs::data_local_dir)?
                    .join("subcrew"),
            )
        };
        let path = named.map(PathBuf::from).or_else(default).ok_or_else(|| {
            Error::usage("this user has no home folder").hint("set SUBCREW_HOME to a folder")
        })?;
        Self::at(&path)
    }

    pub fn at(path: &Path) -> Result<Self> {
        Ok(Self(std::path::absolute(path)?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Creates the folder if need be, and keeps other users out. Returns it without symbolic
    /// links, as a sandbox must name it.
    pub fn prepare(&self) -> Result<Self> {
        let unusable = |error: io::Error| {
            usage!("cannot keep state in {}: {error}", self.0.display())
                .hint("set SUBCREW_HOME to a folder of your own, for subcrew alone")
        };
        let mut builder = DirBuilder::new();
        let created = builder.recursive(true).mode(0o700).create(&self.0);
        let folder = created.and_then(|()| fs::metadata(&self.0));
        let mode = folder.map_err(unusable)?.mode();
        if mode & STICKY != 0 {
            return Err(unusable(io::Error::other("all users share this folder")));
        }
        // A newer version's home stays as it is, its mode too.
        let has_format = self.check_format()?;
        if mode & 0o077 != 0 {
            fs::set_permissions(&self.0, Permissions::from_mode(0o700)).map_err(unusable)?;
        }
        if !has_format {
            write_private(&self.0.join("format"), &format!("{FORMAT}\n"))?;
        }
        Ok(Self(self.0.canonicalize().map_err(unusable)?))
    }

    /// Refuses a format that this version does not know. False: none is recorded, or legible.
    pub fn check_format(&self) -> Result<bool> {
        let path = self.0.join("format");
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            read => read.map_err(Error::file("read", &path))?,
        };
        match String::from_utf8_lossy(&bytes).trim().parse::<u64>() {
            // No version writes anything but a number.
            Err(_) => Ok(false),
            Ok(found) if found <= FORMAT.into() => Ok(true),
            Ok(found) => Err(usage!(
                "{} has format {found}, from a newer subcrew; this one reads format {FORMAT}",
                self.0.display()
            )
            .hint("upgrade subcrew, or set SUBCREW_HOME to another folder")
            .hint(format!(
                "if no newer one has been here, {} is damaged: delete it",
                path.display()
            ))),
        }
    }

    pub fn database_files(&self) -> [PathBuf; 3] {
        ["", "-wal", "-shm"].map(|end| self.0.join(format!("{DATABASE}{end}")))
    }

    pub fn database_url(&self) -> Result<String> {
        let path = utf8(&self.0.join(DATABASE))?;
        let path = path.replace('%', "%25").replace('?', "%3F");
        Ok(format!("sqlite://{path}"))
    }

    pub fn notify_file(&self) -> PathBuf {
        self.0.join("notify.toml")
    }

    pub fn snapshot(&self) -> PathBuf {
        self.0.join("snapshot")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("local.log")
    }

    pub fn log_hint(&self) -> String {
        format!("its log is {}", self.log().display())
    }

    pub fn nats_dir(&self) -> PathBuf {
        self.0.join("nats")
    }

    pub fn nats_store(&self) -> PathBuf {
        self.nats_dir().join("store")
    }

    /// The second copy of the log and the blobs.
    pub fn mirror(&self) -> PathBuf {
        self.0.join("mirror")
    }

    pub fn nats_lock(&self) -> PathBuf {
        self.0.join("nats.lock")
    }

    /// Lets one command at a time start or stop the background process. Dropping the file unlocks it.
    pub(crate) async fn lock_start_and_stop(&self) -> Result<File> {
        let path = self.0.join("turn.lock");
        let file = open_private(&path)?;
        let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
        let locked = locked.await.map_err(Error::failed)?;
        locked.map_err(Error::file("lock", &path))
    }

    /// Takes the lock, unless another process has it.
    ///
    /// It is a POSIX record lock: children do not inherit it, and others can ask who holds it
    /// without taking it. Its holder must never open the file again, as closing would release it.
    pub fn hold(&self) -> Result<Option<Held>> {
        let path = self.0.join("local.lock");
        let file = open_private(&path)?;
        match rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
            locked => locked.map_err(|error| Error::file("lock", &path)(error.into()))?,
        }
        let inode = file.metadata()?.ino();
        std::mem::forget(file);
        self.withdraw();
        let _ = fs::remove_file(self.0.join("stopped"));
        Ok(Some(Held { path, inode }))
    }

    pub fn holder(&self) -> Result<Option<Holder>> {
        let path = self.0.join("local.lock");
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(Error::file("open", &path))?,
        };
        let lock = rustix::process::fcntl_getlk(&file, &Flock::from(FlockType::WriteLock));
        let lock = lock.map_err(|error| Error::file("test", &path)(error.into()))?;
        Ok(lock.map(|lock| Holder(lock.pid)))
    }

    /// How to reach the process that holds the lock, once it is ready.
    pub fn connection_info(&self) -> Result<Option<ConnectionInfo>> {
        let Some(Holder(pid)) = self.holder()? else {
            return Ok(None);
        };
        let text = fs::read(self.0.join("local.json")).unwrap_or_default();
        let contact = serde_json::from_slice::<ConnectionInfo>(&text).ok();
        let is_holder = |c: &ConnectionInfo| pid.is_none_or(|pid| pid.as_raw_pid() as u32 == c.pid);
        Ok(contact.filter(is_holder))
    }

    pub fn publish(&self, contact: &ConnectionInfo) -> Result<()> {
        let text = serde_json::to_string(contact).map_err(Error::failed)?;
        write_private(&self.0.join("local.json"), &text)
    }

    /// The port that the gateway last listened on, and the web board's seal for it.
    pub fn last_port(&self) -> Option<(u16, String)> {
        let text = fs::read_to_string(self.0.join("port")).ok()?;
        let (port, seal) = text.trim().split_once(' ')?;
        let is_whole = seal.len() == 32 && seal.bytes().all(|it| it.is_ascii_hexdigit());
        Some((port.parse().ok().filter(|_| is_whole)?, seal.into()))
    }

    pub fn keep_port(&self, port: u16, seal: &str) -> Result<()> {
        write_private(&self.0.join("port"), &format!("{port} {seal}"))
    }

    /// Leaves a sign of life, from which the next process learns how long local mode was down.
    pub fn note_alive(&self) {
        let file = fs::File::open(self.0.join("port"));
        let _ = file.and_then(|file| file.set_modified(std::time::SystemTime::now()));
    }

    pub fn last_alive(&self) -> Option<std::time::SystemTime> {
        fs::metadata(self.0.join("port")).ok()?.modified().ok()
    }

    fn withdraw(&self) {
        let _ = fs::remove_file(self.0.join("local.json"));
    }

    /// Tells commands that lose their connection that this is no crash.
    pub fn mark_stopped(&self) {
        // On a full disk they start it again, which is no reason not to stop.
        let _ = File::create(self.0.join("stopped"));
        self.withdraw();
    }

    pub fn was_stopped(&self) -> bool {
        self.0.join("stopped").exists()
    }
}

/// Opens a file with mode 0600, for appending.
pub fn open_private(path: &Path) -> Result<File> {
    let mut options = File::options();
    let file = options.append(true).create(true).mode(0o600).open(path);
    file.map_err(Error::file("open", path))
}

/// Replaces a file atomically, with mode 0600.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(Error::file("write", path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_is_private_and_refuses_a_newer_format() -> Result<()> {
        let dir = tempfile::tempdir()?;
        fs::set_permissions(dir.path(), Permissions::from_mode(0o755))?;
        let home = Home::at(dir.path())?.prepare()?;
        assert_eq!(fs::metadata(home.path())?.mode() & 0o777, 0o700);
        assert!(home.check_format()?);
        fs::write(home.path().join("format"), "2\n")?;
        assert!(home.prepare().is_err_and(|e| e.cause.contains("newer")));
        Ok(())
    }

    #[test]
    fn a_contact_is_not_trusted_without_the_lock() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let home = Home::at(dir.path())?;
        open_private(&dir.path().join("local.lock"))?;
        home.publish(&ConnectionInfo {
            address: "127.0.0.1:1".into(),
            token: "token".into(),
            pid: std::process::id(),
            version: crate::VERSION.into(),
            nats: String::new(),
        })?;
        assert!(home.connection_info()?.is_none());
        Ok(())
    }
}

//! A real Postgres server on loopback, with its data in a temporary folder.

use std::{
    env,
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    net::TcpListener,
    os::unix::{fs::chown, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

use tempfile::TempDir;

use crate::world::until;

const PASSWORD: &str = "a-password-for-this-test";
/// Postgres refuses to run as root.
const NOBODY: u32 = 65534;

/// Runs the server until a line or the end of stdin. The end means that the test's process is gone.
const KEEPER: &str = r#"
trap '' INT
"$@" 2>log &
read -r _ || orphan=yes
kill -QUIT $!
wait
[ -z "${orphan-}" ] || rm -rf "$PWD"
"#;

pub struct Postgres {
    folder: TempDir,
    port: u16,
    keeper: Option<Child>,
    databases: AtomicU32,
}

/// One server for all tests of this process. It ends with the process.
pub fn shared() -> &'static Postgres {
    static SHARED: LazyLock<Postgres> = LazyLock::new(Postgres::start);
    &SHARED
}

/// Debian keeps the server's programs off the PATH.
pub fn programs() -> PathBuf {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let debian = debian.flatten().map(|version| version.path().join("bin"));
    let path = env::var_os("PATH").unwrap();
    let mut folders = debian.chain(env::split_paths(&path));
    let found = folders.find(|folder| folder.join("initdb").exists());
    found.expect("Postgres 15 or later is installed")
}

fn command(folder: &Path, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).env_clear();
    command.env("PATH", "/usr/bin:/bin").stdin(Stdio::null());
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn output(command: &mut Command) -> String {
    let done = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&done.stderr);
    assert!(done.status.success(), "{command:?}: {complaint}");
    String::from_utf8_lossy(&done.stdout).trim_end().into()
}

/// Gives `folder` an empty server's `data`. `initdb` takes seconds, so its result is kept beside the test
/// programs, and later tests copy that.
fn create_data(folder: &Path) {
    // Text is sorted as in English, as on most servers, and so not as SQLite sorts it.
    let options = "-D data -U subcrew --pwfile password --auth password --no-sync --wal-segsize 1 -E UTF8 \
                   --no-locale --locale-provider icu --icu-locale en";
    let initdb = programs().join("initdb");
    let installed = fs::metadata(&initdb).unwrap().modified().unwrap();
    let user = rustix::process::geteuid().as_raw();
    let mut hasher = DefaultHasher::new();
    (&initdb, installed, user, options, PASSWORD).hash(&mut hasher);
    let name = format!("postgres-{:x}", hasher.finish());
    let kept = env::current_exe().unwrap().with_file_name(name);
    let copy = |from: &Path, to: &Path| output(Command::new("cp").arg("-a").args([from, to]));
    let data = folder.join("data");

    let turn = File::create(kept.with_extension("lock")).unwrap();
    turn.lock().unwrap();
    if kept.exists() {
        drop(turn);
        copy(&kept, &data);
        return;
    }
    fs::write(folder.join("password"), PASSWORD).unwrap();
    output(command(folder, initdb).args(options.split_whitespace()));
    let unfinished = kept.with_extension("new");
    let _ = fs::remove_dir_all(&unfinished);
    copy(&data, &unfinished);
    fs::rename(unfinished, kept).unwrap();
}

impl Postgres {
    pub fn start() -> Self {
        let folder = TempDir::with_prefix_in("subcrew-postgres-", "/tmp").unwrap();
        if rustix::process::geteuid().is_root() {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        create_data(folder.path());
        let mut server = Self {
            folder,
            port: 0,
            keeper: None,
            databases: AtomicU32::new(0),
        };
        // Another process may take the port before the server does.
        let started = (0..5).any(|_| {
            let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
            server.port = free.unwrap().port();
            server.launch()
        });
        assert!(started, "{}", server.log());
        server
    }

    /// The URL of a new, empty database.
    pub fn database(&self) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql(&self.url("postgres"), &format!("CREATE DATABASE {name}"));
        self.url(&name)
    }

    /// What psql prints for `statement`, without headings.
    pub fn sql(&self, url: &str, statement: &str) -> String {
        let mut psql = command(self.folder.path(), programs().join("psql"));
        output(psql.args(["-XAtqc", statement, url]))
    }

    /// Ends the server as a crash would.
    pub fn stop(&mut self) {
        if let Some(mut keeper) = self.keeper.take() {
            let _ = std::io::Write::write_all(keeper.stdin.as_mut().unwrap(), b"\n");
            let _ = keeper.wait();
        }
    }

    /// Starts it again, with the same data and address.
    pub fn resume(&mut self) {
        until("Postgres has its port again", || self.launch());
    }

    fn url(&self, database: &str) -> String {
        let port = self.port;
        format!("postgres://subcrew:{PASSWORD}@127.0.0.1:{port}/{database}")
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    /// False if the port is taken.
    fn launch(&mut self) -> bool {
        self.stop();
        let _ = fs::remove_file(self.folder.path().join("log"));
        let mut keeper = command(self.folder.path(), "sh");
        keeper.args(["-c", KEEPER, "sh"]);
        keeper.arg(programs().join("postgres"));
        keeper.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-F", "-p"]);
        keeper.arg(self.port.to_string()).stdin(Stdio::piped());
        keeper.stdout(Stdio::null()).stderr(Stdio::null());
        self.keeper = Some(keeper.spawn().unwrap());
        let says = |words| self.log().contains(words);
        let (ready, taken) = ("ready to accept connections", "could not create any");
        until("Postgres has started", || says(ready) || says(taken));
        says(ready)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}

//! A real Gitea on loopback, with SQLite and its data in a temporary folder.

use std::{
    collections::BTreeMap,
    env, fs,
    net::{TcpListener, TcpStream},
    os::unix::{fs::chown, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{
    deployed::tool,
    world::{Started, until},
};

/// Gitea refuses to run as root.
const NOBODY: u32 = 65534;

const SETTINGS: &str = "
[server]
HTTP_ADDR = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
";

pub struct Gitea {
    pub port: u16,
    /// By user.
    pub tokens: BTreeMap<String, String>,
    _server: Started,
    folder: TempDir,
}

fn command(folder: &Path, args: &str) -> Command {
    let mut command = Command::new(folder.join("gitea"));
    command
        .args(args.split(' '))
        .arg("--config")
        .arg(folder.join("app.ini"));
    command.current_dir(folder).env_clear().stdin(Stdio::null());
    command
        .env("PATH", env::var_os("PATH").unwrap())
        .env("HOME", folder)
        .env("USER", "gitea");
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// The last word that a command prints.
fn token(folder: &Path, args: &str) -> String {
    let printed = Started::new(command(folder, args)).wait().exits(0).stdout;
    printed.split_whitespace().next_back().unwrap().into()
}

impl Gitea {
    /// `url` is the address that users know it by.
    pub fn start(url: &str, users: &[&str]) -> Self {
        let folder = TempDir::with_prefix_in("subcrew-gitea-", "/tmp").unwrap();
        let at = folder.path();
        // Its user may have no way into the tools' folder.
        let (program, own) = (tool("gitea").canonicalize().unwrap(), at.join("gitea"));
        if fs::hard_link(&program, &own).is_err() {
            fs::copy(&program, &own).unwrap();
        }
        let configure = |port: u16| {
            let own = format!(
                "WORK_PATH = {}\n[server]\nROOT_URL = {url}/\nHTTP_PORT = {port}",
                at.display()
            );
            fs::write(at.join("app.ini"), own + SETTINGS).unwrap();
        };
        configure(0);
        if rustix::process::geteuid().is_root() {
            for path in [at, &at.join("app.ini")] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        Started::new(command(at, "migrate")).wait().exits(0);
        let tokens = users.iter().map(|user| {
            let create = format!(
                "admin user create --username {user} --email {user}@example.com --random-password \
                 --must-change-password=false --access-token"
            );
            (user.to_string(), token(at, &create))
        });
        let tokens = tokens.collect();
        // Only now, so that no other process takes the port meanwhile.
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        configure(port);
        let server = Started::new(command(at, "web"));
        until("Gitea listens", || {
            assert!(!server.stdout().contains("[F]"), "{}", server.stdout());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self {
            port,
            tokens,
            _server: server,
            folder,
        }
    }

    pub fn read_only_token(&self, user: &str) -> String {
        let scopes = "read:repository,read:issue,read:user";
        let args =
            format!("admin user generate-access-token -u {user} -t reader --raw --scopes {scopes}");
        token(self.folder.path(), &args)
    }

    pub fn repository(&self, name: &str) -> PathBuf {
        self.folder
            .path()
            .join(format!("data/gitea-repositories/{name}.git"))
    }
}

//! A nats-server for one test of one service.

use std::{env, process::Stdio};

use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStderr, Command},
};

/// It is killed when this is dropped.
pub struct LoneNats {
    pub url: String,
    _server: (Child, Lines<BufReader<ChildStderr>>),
    _store: TempDir,
}

impl LoneNats {
    pub async fn start() -> Self {
        let store = TempDir::new().unwrap();
        let mut server = Command::new("nats-server")
            .args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"])
            .arg(store.path())
            // Where Debian puts it, which only root has in PATH.
            .env("PATH", env::var("PATH").unwrap() + ":/usr/sbin")
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .expect("nats-server is installed");
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
        let url = loop {
            let line = log.next_line().await.unwrap().expect("nats-server ended");
            if let Some((_, address)) = line.split_once("client connections on ") {
                break format!("nats://{address}");
            }
        };
        Self {
            url,
            _server: (server, log),
            _store: store,
        }
    }
}

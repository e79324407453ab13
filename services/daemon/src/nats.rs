//! Local mode's own `nats-server`: loopback, a free port, a generated password.

use std::{collections::VecDeque, env, path::PathBuf, process::Stdio, time::Duration};

use anyhow::bail;
use subcrew_client::{
    error::{Error, Result},
    home::{Home, write_private},
    local::{INSTALL_NATS, nats_program},
};
use subcrew_git::major_minor;
use subcrew_sandbox::{
    Mask,
    process::{self, Launch},
};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::secret;

/// Starts in a row that may fail before a server that died is given up.
const RESTARTS: u32 = 5;
/// No limit but the disk's. The server's own is a share of what is free when it starts, which on a
/// crowded disk is less than its store already holds.
const STORE_BYTES: u64 = 1 << 50;

/// How the server begins its complaints about a stream or a consumer that it cannot load.
const DAMAGE: [&str; 3] = ["Error ", "Missing ", "checksums do not match"];

#[derive(Clone, Default)]
pub(crate) struct Ready {
    pub url: String,
    /// It has passed over a part of its store.
    pub has_met_damage: bool,
}

#[derive(Clone)]
pub struct NatsServer {
    pub program: PathBuf,
    pub version: String,
}

impl NatsServer {
    pub async fn find() -> Result<Self> {
        let program = nats_program()?;
        let mut command = tokio::process::Command::new(&program);
        let output = command.arg("--version").stdin(Stdio::null()).output().await;
        let output = output.map_err(Error::file("run", &program))?;
        let text = [output.stdout, output.stderr].concat();
        let text = String::from_utf8_lossy(&text);
        let text = text.lines().next().unwrap_or_default();
        let version = text.strip_prefix("nats-server").unwrap_or_default();
        let version = version.split_whitespace().last().unwrap_or_default();
        let version = version.trim_start_matches('v').to_owned();
        if major_minor(&version) < Some((2, 9)) {
            let name = program.display();
            let cause = format!("{name} is not nats-server 2.9 or later: its version is {text:?}");
            return Err(Error::usage(cause).hint(INSTALL_NATS));
        }
        Ok(Self { program, version })
    }

    /// Whether it can flush each write to the disk before it acknowledges it.
    pub fn syncs(&self) -> bool {
        major_minor(&self.version) >= Some((2, 10))
    }

    /// Keeps a server running until `stop`. `started` is told each time that it is ready.
    pub(crate) async fn supervise(
        self,
        home: Home,
        started: watch::Sender<Ready>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        process::end_all(&home.nats_lock()).await?;
        std::fs::create_dir_all(home.nats_dir())?;
        let password = secret();
        let (mut port, mut failures) = (None, 0);
        loop {
            let config = self.config(port, &password);
            if let Err(error) = write_private(&home.nats_dir().join("nats.conf"), &config) {
                bail!(error.cause);
            }
            let (sender, mut chunks) = mpsc::channel(16);
            let mask = Mask::default();
            let restart = stop.child_token();
            let running = process::run(self.launch(&home), None, &mask, sender, &restart);
            let running = async { running.await.map(|ran| ran.exit) };
            let mut output = Output::default();
            let reading = async {
                while let Some(chunk) = chunks.recv().await {
                    if let Some(ready) = output.push(&chunk) {
                        let url = format!("nats://subcrew:{password}@127.0.0.1:{ready}");
                        port = Some(ready);
                        failures = 0;
                        let has_met_damage = output.has_met_damage;
                        started.send_replace(Ready {
                            url,
                            has_met_damage,
                        });
                    }
                    if output.is_out_of_space {
                        restart.cancel();
                    }
                }
            };
            // Version 2.9 may instead hang on a failed write, and say nothing.
            let watching = async {
                home.await_full_disk().await;
                restart.cancel();
                std::future::pending().await
            };
            let exit = tokio::select! {
                (exit, ()) = async { tokio::join!(running, reading) } => exit?,
                never = watching => never,
            };
            if stop.is_cancelled() {
                return Ok(());
            }
            if restart.is_cancelled() {
                match stop.run_until_cancelled(home.await_disk_space()).await {
                    Some(()) => continue,
                    None => return Ok(()),
                }
            }
            failures += 1;
            if port.is_none() || failures > RESTARTS {
                bail!("it {exit}\n{}", Vec::from(output.last).join("\n"));
            }
            tracing::warn!("nats-server {exit}; starting it again");
            tokio::time::sleep(Duration::from_millis(25 << failures)).await;
        }
    }

    fn launch(&self, home: &Home) -> Launch {
        Launch {
            argv: vec![self.program.clone().into(), "-c".into(), "nats.conf".into()],
            dir: home.nats_dir(),
            // The program may be a version manager's script.
            env: env::vars_os().collect(),
            lock: home.nats_lock(),
            sandbox: None,
        }
    }

    /// Without a port, the server picks a free one.
    fn config(&self, port: Option<u16>, password: &str) -> String {
        let port = port.map_or(-1, i32::from);
        let sync = if self.syncs() {
            ", sync_interval: always"
        } else {
            ""
        };
        format!(
            "host: \"127.0.0.1\"\n\
             port: {port}\n\
             logtime: false\n\
             authorization {{ user: subcrew, password: \"{password}\", timeout: 10 }}\n\
             jetstream {{ store_dir: \"store\", max_file_store: {STORE_BYTES}{sync} }}\n"
        )
    }
}

/// What the server prints.
#[derive(Default)]
struct Output {
    partial: Vec<u8>,
    port: Option<u16>,
    /// The last lines, which say why it ended.
    last: VecDeque<String>,
    /// The server then turns JetStream off for good, and goes on running.
    is_out_of_space: bool,
    has_met_damage: bool,
}

impl Output {
    /// Returns the port when the server says that it is ready.
    fn push(&mut self, chunk: &[u8]) -> Option<u16> {
        self.partial.extend(chunk);
        let mut ready = None;
        while let Some(end) = self.partial.iter().position(|byte| *byte == b'\n') {
            let line: Vec<u8> = self.partial.drain(..=end).collect();
            let line = String::from_utf8_lossy(&line).trim_end().to_owned();
            if line.contains("Listening for client connections on") {
                self.port = line.rsplit(':').next().and_then(|port| port.parse().ok());
            } else if line.ends_with("Server is ready") {
                ready = self.port;
            }
            self.is_out_of_space |= line.contains("no space left on device");
            // The password is in a private file, and new at each start.
            if !line.contains("[INF]") && !line.contains("Plaintext passwords") {
                tracing::warn!("nats-server: {line}");
                self.has_met_damage |= DAMAGE.iter().any(|words| line.contains(words));
                self.last.push_back(line);
                self.last.drain(..self.last.len().saturating_sub(5));
            }
        }
        ready
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_is_read_from_output_in_any_pieces() {
        let text = b"[7] [INF] Listening for client connections on 127.0.0.1:40123\n\
            [7] [INF] Server is ready\n[7] [FTL] no room\n";
        let mut output = Output::default();
        let ready: Vec<_> = text.chunks(7).filter_map(|c| output.push(c)).collect();
        assert_eq!(ready, [40123]);
        assert_eq!(output.last, ["[7] [FTL] no room"]);
    }

    #[test]
    fn only_versions_that_know_it_are_told_to_sync() {
        let syncs = |version: &str| {
            let server = NatsServer {
                program: PathBuf::new(),
                version: version.into(),
            };
            server.config(None, "").contains("sync_interval: always")
        };
        assert!(!syncs("2.9.10"));
        assert!(syncs("2.10.27"));
    }
}

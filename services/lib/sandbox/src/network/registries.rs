//! Finding out which registry a package manager uses, for a project that has no dependency yet.
//!
//! No registry is built in. When a program wants a host that is not known, the project's package
//! managers each fetch a tiny package, outside the worktree. One gets out only if it starts at that
//! very host or at a known one, and then the hosts that it uses are the project's.

use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use super::{Endpoint, KnownHosts, Learning};
use crate::environment::without_paths_into;
use crate::process::{self, Exit, Launch};
use crate::scratch::Scratch;
use crate::{Environment, Kind, Mask, Sandbox};

/// A name, the files that show that a project uses it, and how to have it fetch something.
const PACKAGE_MANAGERS: [(&str, &[&str], &str); 4] = [
    (
        "cargo",
        &["Cargo.toml"],
        "CARGO_NET_RETRY=0 cargo info itoa",
    ),
    (
        "npm",
        &["package.json"],
        "npm pack --fetch-retries=0 --no-update-notifier ms",
    ),
    (
        "pip",
        &["pyproject.toml", "requirements.txt", "setup.py"],
        "python3 -m pip download --retries 0 --no-deps --only-binary :all: six ||
         UV_HTTP_RETRIES=0 uv pip install --no-deps --no-build --target packages six",
    ),
    ("go", &["go.mod"], "go mod download rsc.io/quote@v1.5.2"),
];

pub(super) struct Registries {
    /// Where the project's manifests lie.
    project: PathBuf,
    env: Environment,
    sandbox: Sandbox,
    /// Requests that arrive together need one answer.
    asked_about: Mutex<Vec<Endpoint>>,
}

impl Registries {
    pub fn new(launch: &Launch, sandbox: &Sandbox, kind: Kind) -> Registries {
        let agents_own = [&sandbox.state[..], std::slice::from_ref(&launch.dir)].concat();
        Registries {
            project: launch.dir.clone(),
            env: without_paths_into(&launch.env, &agents_own),
            sandbox: Sandbox {
                kind: Some(kind),
                credentials: sandbox.credentials.clone(),
                state: sandbox.state.clone(),
                checkouts: sandbox.checkouts.clone(),
                kept: sandbox.kept.clone(),
                network: sandbox.network.clone(),
                ..Sandbox::default()
            },
            asked_about: Mutex::default(),
        }
    }

    /// The future is boxed because it starts a sandbox, and so is part of its own type.
    pub fn ask<'a>(
        &'a self,
        wanted: &'a Endpoint,
        known: &'a KnownHosts,
        patience: Duration,
    ) -> Pin<Box<dyn Future<Output = ()> + Send + 'a>> {
        Box::pin(async move {
            let mut asked_about = self.asked_about.lock().await;
            if asked_about.contains(wanted) {
                return;
            }
            asked_about.push(wanted.clone());
            for (name, manifests, command) in PACKAGE_MANAGERS {
                let note = format!("the registry of {name}");
                if has_any(&self.project, manifests) && !known.has_note(&note) {
                    let fetched = self.fetch(command, wanted, patience).await;
                    if fetched.is_ok_and(|exit| exit == Exit::Code(0)) {
                        let _ = known.note(&note);
                    }
                }
            }
        })
    }

    async fn fetch(
        &self,
        command: &str,
        wanted: &Endpoint,
        patience: Duration,
    ) -> std::io::Result<Exit> {
        let folder = Scratch::create()?;
        let mut sandbox = self.sandbox.clone();
        sandbox.writable = vec![folder.path().into()];
        sandbox.network.learning = Learning::StartingAt(wanted.clone());
        let launch = Launch {
            argv: vec!["sh".into(), "-c".into(), command.into()],
            dir: folder.path().into(),
            env: self.env.clone(),
            lock: folder.path().join(".lock"),
            sandbox: Some(sandbox),
        };
        let (unread, never) = (mpsc::channel(1).0, CancellationToken::new());
        let ran = process::run(launch, Some(patience), &Mask::default(), unread, &never).await?;
        Ok(ran.exit)
    }
}

/// Agents start at a repository's root, and its projects may lie up to two folders below.
fn has_any(root: &Path, manifests: &[&str]) -> bool {
    let entries = walkdir::WalkDir::new(root).max_depth(3).into_iter();
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && name != "node_modules"
    };
    let mut entries = entries.filter_entry(is_own).flatten();
    entries.any(|entry| manifests.iter().any(|name| entry.file_name() == *name))
}

//! The project's own commands: `setup` and the check.

use std::{
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use subcrew_agent::{
    Caches,
    process::{self, Exit, Launch},
};
use subcrew_host::Redirect;
use subcrew_proto as pb;
use tokio::sync::mpsc;

use crate::{assignment::Assignment, disk, fault::Fault, git::Repository, pool::Slot};

/// How much is kept of the output's start, and of its end.
const KEPT: usize = 512 << 10;

pub struct Ran {
    pub passed: bool,
    pub ending: String,
    /// It was `setup` that failed.
    in_setup: bool,
    pub duration_ms: u32,
    pub output: Vec<u8>,
}

impl Ran {
    pub fn into_result(self, job: &Assignment) -> pb::CheckResult {
        let failure = match self.passed {
            true => Default::default(),
            false => String::from_utf8_lossy(&self.output),
        };
        pb::CheckResult {
            passed: self.passed,
            excerpt: subcrew_domain::check_output::excerpt(&failure),
            fingerprint: subcrew_domain::check_output::fingerprint(&failure),
            in_setup: self.in_setup,
            output_blob: job.blobs.add(self.output),
            ending: self.ending,
            duration_ms: self.duration_ms,
        }
    }
}

/// Whose worktree the commands run in.
#[derive(Clone, Copy)]
pub enum Side {
    /// Only `setup` runs, with the agents' package caches.
    Implementer,
    /// Only the check of a trusted commit adds to the user's package caches.
    Check { is_trusted: bool },
}

/// Runs `setup`, then the check, as far as they succeed. An empty command succeeds.
pub async fn run(
    job: &Assignment,
    repository: &Repository,
    slot: &Slot,
    side: Side,
) -> Result<Ran> {
    let check = match side {
        Side::Implementer => "",
        Side::Check { .. } => &job.config.check,
    };
    let start = Instant::now();
    let mut output = Excerpt::default();
    let (mut failure, mut in_setup) = (None, false);
    for (command, label) in [(job.workspace.setup.as_str(), "setup: "), (check, "")] {
        if command.trim().is_empty() {
            continue;
        }
        let ending = match run_one(job, repository, slot, side, command, &mut output).await? {
            Exit::Code(0) => continue,
            Exit::Code(code) => format!("exit {code}"),
            Exit::Signal(signal) => format!("signal {signal}"),
            Exit::TimedOut => "timed out".into(),
            Exit::Cancelled => return Err(Fault::Over.into()),
        };
        // That is no fault of the task.
        if disk::is_full(&slot.root(&job.holder.project)) {
            return Err(Fault::DiskFull).context(format!("`{command}` failed"));
        }
        failure = Some(format!("{label}{ending}"));
        in_setup = !label.is_empty();
        break;
    }
    Ok(Ran {
        passed: failure.is_none(),
        in_setup,
        ending: failure.unwrap_or_else(|| "exit 0".into()),
        duration_ms: start.elapsed().as_millis().try_into().unwrap_or(u32::MAX),
        output: output.into_bytes(),
    })
}

async fn run_one(
    job: &Assignment,
    repository: &Repository,
    slot: &Slot,
    side: Side,
    command: &str,
    output: &mut Excerpt,
) -> Result<Exit> {
    let (host, workspace) = (&job.host, &job.workspace);
    let root = slot.root(&job.holder.project);
    let mut env = host.environment(&job.holder.owners)?;
    let mask = subcrew_host::mask(&env, workspace);
    env.retain(|(name, _)| name != "SUBCREW_SLOT");
    env.push(("SUBCREW_SLOT".into(), slot.number.to_string().into()));
    // Without it, runners such as Vitest and react-scripts watch for changes, and never end.
    if command == job.config.check && !env.iter().any(|(name, _)| name == "CI") {
        env.push(("CI".into(), "true".into()));
    }
    let mut sandbox = host.sandbox(workspace, repository.borrowed(), vec![root.clone()]);
    sandbox.caches = match side {
        Side::Implementer => Caches::Own(host.agent_caches()),
        Side::Check { is_trusted: false } => Caches::Borrowed,
        Side::Check { is_trusted: true } => Caches::Shared,
    };
    let redirect = Redirect::new(workspace, &root, &env);
    redirect.environment(&mut env);
    redirect.checkout(&mut sandbox, &env, command);

    // A project that starts empty has no folder yet. A link in its place could lead anywhere.
    let directory = Path::new(&workspace.directory);
    if disk::is_obstructed(&root, &directory.join("any")) {
        output.push(
            format!(
                "the project's folder {} is no folder\n",
                directory.display()
            )
            .as_bytes(),
        );
        return Ok(Exit::Code(1));
    }
    let dir: PathBuf = root.join(directory).components().collect();
    fs::create_dir_all(&dir)?;
    let launch = Launch {
        argv: vec!["sh".into(), "-c".into(), command.into()],
        dir,
        env,
        lock: slot.lock(),
        sandbox: Some(sandbox),
    };
    let timeout = Duration::from_millis(workspace.check_timeout_ms.into());
    let timeout = Some(timeout).filter(|timeout| !timeout.is_zero());
    let (sender, mut chunks) = mpsc::channel(4);
    let running = process::run(launch, timeout, &mask, sender, &job.cancel);
    let reading = async {
        while let Some(chunk) = chunks.recv().await {
            output.push(&chunk);
        }
    };
    let (exit, ()) = tokio::join!(running, reading);
    exit.with_context(|| format!("cannot run `{command}`"))
}

#[derive(Default)]
struct Excerpt {
    start: Vec<u8>,
    left_out: usize,
    end: VecDeque<u8>,
}

impl Excerpt {
    fn push(&mut self, bytes: &[u8]) {
        let (start, rest) = bytes.split_at(bytes.len().min(KEPT - self.start.len()));
        self.start.extend(start);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(KEPT);
        self.end.drain(..excess);
        self.left_out += excess;
    }

    fn into_bytes(mut self) -> Vec<u8> {
        if self.left_out > 0 {
            let note = format!("\n[... {} bytes left out ...]\n", self.left_out);
            self.start.extend(note.bytes());
        }
        self.start.extend(self.end);
        self.start
    }
}

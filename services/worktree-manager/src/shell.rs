//! The project's own commands: `setup`, the check and the formatter.

use std::{
    collections::{BTreeSet, VecDeque},
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use subcrew_host::{Redirect, Work};
use subcrew_proto as pb;
use subcrew_sandbox::{
    Blocked, Learning,
    environment::set,
    process::{self, Exit, Launch},
};
use tokio::sync::mpsc;

use crate::{assignment::Assignment, disk, fault::Fault, git::Repository, pool::Slot};

/// How much is kept of the output's start, and of its end.
const KEPT: usize = 512 << 10;

pub struct Ran {
    pub passed: bool,
    pub ending: String,
    /// It was `setup` that failed.
    pub in_setup: bool,
    pub duration_ms: u32,
    pub output: Vec<u8>,
    pub blocked: Blocked,
    /// No other check of the project ran meanwhile.
    pub was_alone: bool,
}

impl Ran {
    /// Tells the run what the sandbox blocked, and adds that to a failure's output.
    pub fn explain(&mut self, job: &Assignment) {
        let mut blocked = std::mem::take(&mut self.blocked);
        if self.passed {
            blocked = Blocked {
                hosts: blocked.hosts,
                ..Blocked::default()
            };
        }
        let words = subcrew_domain::describe_blocked(&pb::SandboxBlocked {
            hosts: blocked.hosts.clone(),
            unreadable: blocked.unreadable.clone(),
            unwritable: blocked.unwritable.clone(),
            variables: blocked.variables.clone(),
        });
        if !self.passed && !words.is_empty() {
            self.output.extend(format!("\n[subcrew] {words}\n").bytes());
        }
        subcrew_host::notices(blocked).for_each(|it| job.notice(it.kind(), it.names));
    }

    pub fn into_result(mut self, job: &Assignment) -> pb::CheckResult {
        let failure = match self.passed {
            true => Default::default(),
            false => String::from_utf8_lossy(&self.output),
        };
        let excerpt = subcrew_analysis::check_output::excerpt(&failure);
        let fingerprint = subcrew_analysis::check_output::fingerprint(&failure);
        self.explain(job);
        pb::CheckResult {
            passed: self.passed,
            excerpt,
            fingerprint,
            in_setup: self.in_setup,
            output_blob: job.blobs.add(self.output),
            ending: self.ending,
            duration_ms: self.duration_ms,
            evidence: None,
        }
    }
}

/// Whose worktree the commands run in.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// With the implementers' package caches.
    Implementer,
    Check,
    /// The worktree holds the user's own code, so the hosts that it reaches are the project's.
    Base,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step<'a> {
    Setup,
    Check,
    Other(&'a str),
}

impl<'a> Step<'a> {
    fn command(self, job: &'a Assignment) -> &'a str {
        match self {
            Step::Other(command) => command,
            Step::Setup => &job.workspace.setup,
            Step::Check => &job.config.check,
        }
    }
}

/// Runs the steps as far as they succeed. An empty command succeeds.
pub async fn run(
    job: &Assignment,
    repository: &Repository,
    slot: &Slot,
    side: Side,
    steps: &[Step<'_>],
) -> Result<Ran> {
    job.read_lock_files(repository).await?;
    let mut blocked = Blocked::default();
    let start = Instant::now();
    let mut output = Excerpt::default();
    let (mut failure, mut in_setup) = (None, false);
    for &step in steps {
        let command = step.command(job);
        if command.trim().is_empty() {
            continue;
        }
        let ran = run_one(job, repository, slot, side, step, &mut output).await?;
        let hosts = [blocked.hosts, ran.blocked.hosts.clone()].concat();
        blocked = Blocked {
            hosts: BTreeSet::from_iter(hosts).into_iter().collect(),
            ..ran.blocked
        };
        let ending = match ran.exit {
            Exit::Code(0) => continue,
            Exit::Code(code) => format!("exit {code}"),
            Exit::Signal(signal) => format!("signal {signal}"),
            Exit::TimedOut => "timed out".into(),
            Exit::Cancelled => return Err(Fault::Over.into()),
        };
        // That is no fault of the task.
        if subcrew_git::is_disk_full(&slot.root(&job.holder.project)) {
            return Err(Fault::DiskFull).context(format!("`{command}` failed"));
        }
        in_setup = step == Step::Setup;
        failure = Some(if in_setup {
            format!("setup: {ending}")
        } else {
            ending
        });
        break;
    }
    Ok(Ran {
        passed: failure.is_none(),
        in_setup,
        ending: failure.unwrap_or_else(|| "exit 0".into()),
        duration_ms: start.elapsed().as_millis().try_into().unwrap_or(u32::MAX),
        output: output.into_bytes(),
        blocked,
        was_alone: false,
    })
}

async fn run_one(
    job: &Assignment,
    repository: &Repository,
    slot: &Slot,
    side: Side,
    step: Step<'_>,
    output: &mut Excerpt,
) -> Result<process::Ran> {
    let (host, workspace, command) = (&job.host, &job.workspace, step.command(job));
    let (project, root) = (job.holder.project.as_str(), slot.root(&job.holder.project));
    let mut env = host.environment(&job.holder.owners)?;
    let mask = subcrew_host::mask(&env, workspace);
    let work = Work {
        project,
        workspace,
        reach: &job.reach,
        worktree: &root,
    };
    let mut sandbox = host.sandbox(work, &env);
    sandbox.withheld = subcrew_host::withhold_from_checks(&mut env, &job.config).0;
    sandbox.readable.extend(repository.borrowed());
    if side != Side::Implementer {
        sandbox.readable.extend(repository.user.local_remotes());
    }
    sandbox.writable.push(root.clone());
    sandbox.origin = sandbox.origin.map(|it| it.join(&workspace.directory));
    sandbox.home = Some(match side {
        Side::Implementer => host.implementers_home(project),
        Side::Check | Side::Base => slot.worktree(repository, &job.holder.project).home(),
    });
    match side {
        Side::Base => sandbox.network.learning = Learning::All,
        // The base's check may be waiting for this one's place.
        Side::Check => sandbox.network.learning = Learning::No,
        Side::Implementer => {}
    }
    set(&mut env, "SUBCREW_SLOT", slot.number.to_string());
    // Without it, runners such as Vitest and react-scripts watch for changes, and never end.
    if step == Step::Check && !env.iter().any(|(name, _)| name == "CI") {
        set(&mut env, "CI", "true");
    }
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
        return Ok(process::Ran {
            exit: Exit::Code(1),
            blocked: Blocked::default(),
        });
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

//! A user's repository, a host, and the verbs of the tests.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    env,
    path::{Path, PathBuf},
    process::Command,
};

use subcrew_host::Host;
use subcrew_proto::{self as pb, WorktreeStep, job::Kind, report, worktree_reply};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::{assignment::Assignment, fault::setback, jobs, permits::Permits, requests};

pub const SECRET: &str = "tok-4f9a8b7c6d5e4f3a2b1c";
pub const RUN: &str = "sc-1";

fn run(mut command: Command, dir: &Path, script: &str) -> String {
    command.args(["-ec", script]).current_dir(dir);
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{script}\n{stderr}");
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

fn shell() -> Command {
    let mut command = Command::new("sh");
    command
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap());
    command
}

/// Runs a script as the user, with a plain git.
pub fn sh(dir: &Path, script: &str) -> String {
    let mut command = shell();
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "User");
        command.env(format!("GIT_{role}_EMAIL"), "user@example.com");
    }
    command.env("GIT_CONFIG_NOSYSTEM", "1");
    run(command, dir, script)
}

/// Runs a script as an agent, which has the user's global configuration.
pub fn agent(leased: &pb::Leased, script: &str) -> String {
    let mut command = shell();
    command.env("HOME", env::var_os("HOME").unwrap());
    run(command, Path::new(&leased.path), script)
}

pub struct Project {
    pub dir: TempDir,
    pub checkout: PathBuf,
    pub remote: String,
    pub base: String,
    pub host: Host,
    pub config: pb::Config,
    pub checks: Permits,
    last_lease: Cell<u32>,
    blobs: RefCell<HashMap<String, Vec<u8>>>,
}

impl Project {
    pub fn new() -> Self {
        Self::made_by("git init -qb trunk")
    }

    /// `script` makes the repository in an empty folder.
    pub fn made_by(script: &str) -> Self {
        let dir = tempfile::Builder::new()
            .prefix("it's a ")
            .tempdir()
            .unwrap();
        let checkout = dir.path().join("checkout");
        std::fs::create_dir(&checkout).unwrap();
        sh(&checkout, script);
        let base = sh(
            &checkout,
            "mkdir -p src; printf 'one\\ntwo\\nthree\\n' > a.txt; echo b > src/b.txt
             printf 'target/\\n*.log\\n' > .gitignore
             git add -A; git commit -qm Start; git rev-parse HEAD",
        );
        let mut workspace = pb::Workspace {
            checkout: checkout.display().to_string(),
            cache: vec!["target/".into()],
            author_name: "The \"A\" Crew".into(),
            author_email: "crew@example.com".into(),
            ..pb::Workspace::default()
        };
        workspace.set_sandbox(pb::SandboxMode::Off);
        Self {
            remote: checkout.join(".git").display().to_string(),
            host: Host::new("here", dir.path().join("home")),
            config: pb::Config {
                workspace: Some(workspace),
                ..pb::Config::default()
            },
            checks: Permits::new(None),
            last_lease: Cell::new(0),
            blobs: RefCell::default(),
            dir,
            checkout,
            base,
        }
    }

    pub fn workspace(&mut self) -> &mut pb::Workspace {
        self.config.workspace.as_mut().unwrap()
    }

    pub fn user(&self, script: &str) -> String {
        sh(&self.checkout, script)
    }

    /// The files of a commit, as the user's repository has it.
    pub fn files(&self, commit: &str) -> String {
        let files = self.user(&format!("git ls-tree -r --name-only {commit}"));
        files.replace('\n', " ")
    }

    pub fn parents(&self, commit: &str) -> String {
        self.user(&format!("git log -1 --format=%P {commit}"))
    }

    pub fn blob(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.blobs.borrow()[name]).into()
    }

    pub fn job(&self, node: &str, kind: Kind) -> pb::Job {
        self.last_lease.update(|lease| lease + 1);
        pb::Job {
            project: "p".into(),
            run: RUN.into(),
            node: node.into(),
            id: self.last_lease.get(),
            lease: self.last_lease.get(),
            remote: self.remote.clone(),
            config: Some(self.config.clone()),
            kind: Some(kind),
            ..pb::Job::default()
        }
    }

    pub fn task(&self, node: &str) -> pb::Job {
        self.task_from(node, &self.base, &self.base, &[])
    }

    pub fn task_from(&self, node: &str, start: &str, base: &str, interrupted: &[u32]) -> pb::Job {
        let task = pb::ImplementJob {
            turn: turn(base),
            start: start.into(),
            interrupted: interrupted.into(),
            ..pb::ImplementJob::default()
        };
        self.job(node, Kind::Implement(task))
    }

    pub fn review(&self, node: &str, commit: &str, earlier: Option<&str>) -> pb::Job {
        let review = pb::ReviewJob {
            turn: turn(&self.base),
            commit: commit.into(),
            earlier: earlier.map(|commit| pb::review_job::Earlier {
                commit: commit.into(),
                reply: String::new(),
            }),
            ..pb::ReviewJob::default()
        };
        self.job(node, Kind::Review(review))
    }

    fn keep_blobs(&self, assignment: &Assignment) {
        let blobs = assignment.blobs.take().into_iter();
        let named = blobs.map(|bytes| (subcrew_bus::blob_name(&bytes), bytes));
        self.blobs.borrow_mut().extend(named);
    }

    pub async fn ask(&self, job: &pb::Job, step: WorktreeStep) -> worktree_reply::Kind {
        let ask = async {
            let assignment = Assignment::new(&self.host, job, CancellationToken::new())?;
            let answer = requests::answer(&assignment, job, step).await;
            self.keep_blobs(&assignment);
            answer
        };
        let failed = |error| worktree_reply::Kind::Setback(setback(&error));
        ask.await.unwrap_or_else(failed)
    }

    pub async fn lease(&self, job: &pb::Job) -> pb::Leased {
        match self.ask(job, WorktreeStep::Lease).await {
            worktree_reply::Kind::Leased(leased) => leased,
            other => panic!("{other:?}"),
        }
    }

    pub async fn release(&self, job: &pb::Job) -> pb::Released {
        match self.ask(job, WorktreeStep::Release).await {
            worktree_reply::Kind::Released(released) => released,
            other => panic!("{other:?}"),
        }
    }

    pub async fn refused(&self, job: &pb::Job, step: WorktreeStep) -> pb::Setback {
        match self.ask(job, step).await {
            worktree_reply::Kind::Setback(setback) => setback,
            other => panic!("{other:?}"),
        }
    }

    /// A whole turn of an implementer.
    pub async fn turn(&self, job: &pb::Job, script: &str) -> pb::Work {
        agent(&self.lease(job).await, script);
        self.release(job).await.work.unwrap()
    }

    /// A node's first turn.
    pub async fn implement(&self, node: &str, script: &str) -> pb::Work {
        self.turn(&self.task(node), script).await
    }

    pub async fn work(&self, job: &pb::Job, cancel: CancellationToken) -> report::Result {
        let assignment = Assignment::new(&self.host, job, cancel).unwrap();
        let result = jobs::work(&assignment, job.kind.as_ref(), &self.checks).await;
        self.keep_blobs(&assignment);
        result.unwrap_or_else(|error| report::Result::Setback(setback(&error)))
    }

    pub fn check_job(&self, node: &str, commit: &str) -> pb::Job {
        let (commit, head) = (commit.into(), self.base.clone());
        self.job(
            node,
            Kind::Check(pb::CheckJob {
                commit,
                head,
                evidence_base: String::new(),
            }),
        )
    }

    pub async fn check(&self, node: &str, commit: &str) -> pb::CheckResult {
        let job = self.check_job(node, commit);
        match self.work(&job, CancellationToken::new()).await {
            report::Result::Check(result) => result,
            other => panic!("{other:?}"),
        }
    }

    pub async fn merge(
        &self,
        node: &str,
        head: &str,
        commit: &str,
        passed: &[&str],
    ) -> pb::MergeReport {
        let merge = pb::MergeJob {
            head: head.into(),
            commit: commit.into(),
            message: "--force $(x)\n\n# Node: n".into(),
            passed_trees: passed.iter().map(|tree| tree.to_string()).collect(),
            ..Default::default()
        };
        let job = self.job(node, Kind::Merge(merge));
        match self.work(&job, CancellationToken::new()).await {
            report::Result::Merge(report) => report,
            other => panic!("{other:?}"),
        }
    }

    pub async fn publish(&self, head: &str, expected: &str) -> Result<(), pb::Setback> {
        let publish = pb::PublishJob {
            branch: format!("subcrew/{RUN}"),
            head: head.into(),
            expected: expected.into(),
        };
        let job = self.job(RUN, Kind::Publish(publish));
        match self.work(&job, CancellationToken::new()).await {
            report::Result::Setback(setback) => Err(setback),
            _ => Ok(()),
        }
    }

    /// A task through all its stages. Returns the published head.
    pub async fn deliver(&self) -> String {
        let script = "echo c > c.txt; git add c.txt; git commit -qm C; printf 'd\\r\\n' > d.new";
        let work = self.implement("n", script).await;
        assert!(work.descends_from_base);
        let merged = self.merge("n", &self.base, &work.commit, &[]).await;
        self.publish(&merged.commit, "").await.unwrap();
        let shown =
            self.user("git show subcrew/sc-1:c.txt subcrew/sc-1:d.new subcrew/sc-1:src/b.txt");
        assert_eq!(shown, "c\nd\r\nb");
        self.user("git fsck --no-dangling");
        merged.commit
    }
}

fn turn(base: &str) -> Option<pb::Turn> {
    Some(pb::Turn {
        base: base.into(),
        ..pb::Turn::default()
    })
}

/// Waits until a condition on the disk holds.
pub async fn until(holds: impl Fn() -> bool) {
    let step = std::time::Duration::from_millis(10);
    let wait = async {
        while !holds() {
            tokio::time::sleep(step).await;
        }
    };
    tokio::time::timeout(step * 6000, wait).await.unwrap();
}

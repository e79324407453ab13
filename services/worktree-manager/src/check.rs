//! The project's check, in a worktree that holds the commit and nothing that an agent could have bent.

use anyhow::Result;
use subcrew_proto as pb;
use tokio::sync::Semaphore;

use crate::{
    assignment::Assignment,
    git::Repository,
    names::Sha,
    pool::{self, Checks, Record},
    shell::{self, Ran, Side, Step},
    unguarded,
};

/// How many of a run's earlier heads are looked at, to learn whether a commit was merged.
const EARLIER_HEADS: &str = "--max-count=200";

/// What a job's checks have in common.
#[derive(Clone, Copy)]
pub struct Checker<'a> {
    pub job: &'a Assignment,
    pub repository: &'a Repository,
    /// The run's head, or the user's own commit.
    pub head: &'a Sha,
    /// One for each check that may run at once.
    pub permits: &'a Semaphore,
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub commit: &'a Sha,
    /// For a trial: the task's commit.
    pub made_from: Option<&'a Sha>,
}

impl<'a> From<&'a Sha> for Subject<'a> {
    fn from(commit: &'a Sha) -> Self {
        let made_from = None;
        Self { commit, made_from }
    }
}

impl Checker<'_> {
    pub async fn check(self, commit: &Sha) -> Result<pb::CheckResult> {
        Ok(self.run(commit.into()).await?.into_result(self.job))
    }

    pub async fn run(self, subject: Subject<'_>) -> Result<Ran> {
        let Self {
            job,
            repository,
            head,
            permits,
        } = self;
        let _permit = job.permit(permits).await?;
        let steps = &[Step::Setup, Step::Check];
        let run = || run_steps(job, repository, subject, head, steps);
        match subject.commit.as_str() == job.reach.base {
            true => run().await,
            false => with_the_bases_hosts(job, repository, steps, run).await,
        }
    }
}

pub async fn run(
    job: &Assignment,
    repository: &Repository,
    commit: &Sha,
    head: &Sha,
    permits: &Semaphore,
) -> Result<pb::CheckResult> {
    Checker {
        job,
        repository,
        head,
        permits,
    }
    .check(commit)
    .await
}

/// Runs `steps` by way of `run`. If they fail for want of a host before the base has shown which it
/// uses, as when its check is late or elsewhere, they run on the base and then once more.
pub async fn with_the_bases_hosts<Running: Future<Output = Result<Ran>>>(
    job: &Assignment,
    repository: &Repository,
    steps: &[Step<'_>],
    run: impl Fn() -> Running,
) -> Result<Ran> {
    let knew_the_hosts = job.has_run_the_base();
    let ran = run().await?;
    if ran.passed || ran.blocked.hosts.is_empty() || knew_the_hosts {
        return Ok(ran);
    }
    if !job.has_run_the_base() {
        let base = Sha::parse(&job.reach.base)?;
        run_steps(job, repository, (&base).into(), &base, steps).await?;
    }
    run().await
}

async fn run_steps(
    job: &Assignment,
    repository: &Repository,
    Subject { commit, made_from }: Subject<'_>,
    head: &Sha,
    steps: &[Step<'_>],
) -> Result<Ran> {
    let mut slot = pool::acquire_for_check(job).await?;
    let record = |checks| Record {
        holder: job.holder.clone(),
        pinned: false,
        turn: None,
        checks: Some(checks),
    };
    let earlier = slot.record.as_ref().and_then(|it| it.checks.clone());
    let Checks {
        last,
        made_from: source,
    } = earlier.unwrap_or_default();
    slot.write(record(Checks::default()))?;

    let trusted = match source.as_ref().or(last.as_ref()) {
        Some(source) if is_trusted(repository, source, head).await? => last.as_ref(),
        _ => None,
    };
    let worktree = slot.worktree(repository, &job.holder.project);
    worktree.reset_for_check(commit, trusted, job).await?;

    let side = match commit.as_str() == job.reach.base {
        true => Side::Base,
        false => Side::Check,
    };
    let before = unguarded::state(job, repository).await;
    let ran = shell::run(job, repository, &slot, side, steps).await;
    unguarded::compare(job, repository, before).await;
    let ran = ran?;
    if side == Side::Base && (steps.contains(&Step::Check) || job.config.check.is_empty()) {
        job.note_that_the_base_has_run()?;
    }
    slot.write(record(Checks {
        last: Some(commit.clone()),
        made_from: made_from.cloned(),
    }))?;
    Ok(ran)
}

/// Whether `commit` has the tree of `head` or of a commit before it: the user's own, or reviewed and merged.
async fn is_trusted(repository: &Repository, commit: &Sha, head: &Sha) -> Result<bool> {
    let git = repository.git("log");
    let git = git.args(["--first-parent", "--format=%T", EARLIER_HEADS]);
    let trees = git.args([head.as_str(), "--"]).run();
    let (trees, own) = tokio::join!(trees, repository.tree_of(commit));
    let trees = String::from_utf8(trees?)?;
    Ok(own.is_ok_and(|own| trees.lines().any(|tree| tree == own.as_str())))
}

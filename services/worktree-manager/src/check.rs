//! The project's check, in a worktree that holds the commit and nothing that an agent could have bent.

use std::time::Duration;

use anyhow::Result;
use subcrew_proto as pb;

use crate::{
    assignment::Assignment,
    first_build,
    git::Repository,
    names::Sha,
    permits::Permits,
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
    pub permits: &'a Permits,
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
        let (commit, most) = (subject.commit, first_build::checks_at_once(job).await?);
        let tree = match permits.has_failures(job) {
            true => Some(repository.tree_of(commit).await?),
            false => None,
        };
        let permit = permits.take(job, most, tree.as_ref()).await?;
        let steps = &[Step::Setup, Step::Check];
        let run = || run_steps(job, repository, subject, head, steps);
        let ran = if commit.as_str() == job.reach.base {
            let is_first = first_build::newest(job).await?.is_none();
            let _alone = if is_first {
                Some(first_build::lock(job).await?)
            } else {
                None
            };
            run().await?
        } else {
            first_build::caches(job, repository, first_build::FOR_CHECKS).await?;
            with_the_bases_hosts(job, repository, steps, run).await?
        };
        match ran.passed {
            true => permit.note_pass(Duration::from_millis(ran.duration_ms.into())),
            false => permit.note_failure(repository.tree_of(commit).await?),
        }
        let was_alone = permit.was_alone();
        Ok(Ran { was_alone, ..ran })
    }
}

pub async fn run(
    job: &Assignment,
    repository: &Repository,
    commit: &Sha,
    head: &Sha,
    permits: &Permits,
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
        run_on_base(job, repository, steps).await?;
    }
    run().await
}

/// For its hosts or its caches, and not for its result.
pub async fn run_on_base(
    job: &Assignment,
    repository: &Repository,
    steps: &[Step<'_>],
) -> Result<()> {
    let base = Sha::parse(&job.reach.base)?;
    Box::pin(run_steps(job, repository, (&base).into(), &base, steps))
        .await
        .map(drop)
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

    let worktree = slot.worktree(repository, &job.holder.project);
    if let Some(last) = &last
        && is_trusted(repository, source.as_ref().unwrap_or(last), head).await?
    {
        worktree.save_caches(last, job).await?;
    } else if let Some(other) = first_build::newest(job).await?
        && let Err(error) = worktree.borrow_saved(&other, slot.first_used()?).await
    {
        tracing::warn!("the check starts without another's caches: {error:#}");
    }
    worktree.reset_for_check(commit, job).await?;

    let side = match commit.as_str() == job.reach.base {
        true => Side::Base,
        false => Side::Check,
    };
    let before = unguarded::state(job, repository).await;
    let ran = shell::run(job, repository, &slot, side, steps).await;
    unguarded::compare(job, repository, before).await;
    let ran = ran?;
    if side == Side::Base && (steps.contains(&Step::Check) || job.config.check.is_empty()) {
        // At once, so that the first tasks' worktrees can start from them.
        worktree.save_caches(commit, job).await?;
        job.note_that_the_base_has_run()?;
        return Ok(ran);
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

//! The manager's own jobs: check, merge and publish.

use anyhow::Result;
use subcrew_proto::{self as pb, job::Kind, report};
use tokio::sync::Semaphore;

use crate::{
    assignment::Assignment,
    fault::{needs_person, unless_cancelled},
    git::{Merge, Repository, Update},
    lease,
    names::{Sha, branch_ref},
    pool, shell,
};

/// `checks` has a permit for each check that may run at once.
pub async fn work(
    job: &Assignment,
    kind: Option<&Kind>,
    checks: &Semaphore,
) -> Result<report::Result> {
    Ok(match kind {
        Some(Kind::Check(request)) => {
            let commit = Sha::parse(&request.commit)?;
            let repository = job.repository(&commit, &[]).await?;
            report::Result::Check(check(job, &repository, &commit, checks).await?)
        }
        Some(Kind::Merge(request)) => report::Result::Merge(merge(job, request, checks).await?),
        Some(Kind::Publish(request)) => report::Result::Publish(publish(job, request).await?),
        _ => {
            return Err(needs_person(
                "this worktree-manager does not know the job's kind",
            ));
        }
    })
}

async fn check(
    job: &Assignment,
    repository: &Repository,
    commit: &Sha,
    checks: &Semaphore,
) -> Result<pb::CheckResult> {
    let _turn = unless_cancelled(&job.cancel, async { Ok(checks.acquire().await?) }).await?;
    let mut slot = pool::acquire(job).await?;
    // A check has no conversation to resume, so it pins nothing: the next task gets its warm cache.
    let last = slot.record.as_ref();
    let pinned = last.is_some_and(|last| last.pinned && last.holder.is_for_node_of(&job.holder));
    lease::prepare(job, repository, &mut slot, commit, None, pinned).await?;
    let ran = shell::run(job, repository, &slot, &job.config.check).await?;
    Ok(ran.into_result(job))
}

async fn merge(
    job: &Assignment,
    request: &pb::MergeJob,
    checks: &Semaphore,
) -> Result<pb::MergeReport> {
    let holder = &job.holder;
    let parents = [Sha::parse(&request.head)?, Sha::parse(&request.commit)?];
    let repository = job.repository(&parents[0], &[&parents[1]]).await?;
    let mut report = pb::MergeReport {
        head: request.head.clone(),
        ..pb::MergeReport::default()
    };
    let tree = match repository.merge(&parents[0], &parents[1]).await? {
        Merge::Tree(tree) => tree,
        Merge::Conflicts(conflicts) => {
            return Ok(pb::MergeReport {
                conflicts,
                ..report
            });
        }
    };
    let commit = repository.commit(&tree, &parents, &request.message, &holder.author);
    let commit = commit.await?;
    (report.commit, report.tree) = (commit.to_string(), tree.to_string());
    if !job.config.check.is_empty() && !request.passed_trees.contains(&report.tree) {
        report.check = Some(check(job, &repository, &commit, checks).await?);
    }
    if report.check.as_ref().is_none_or(|check| check.passed) {
        let update = (holder.transit_ref(holder.lease), Update::Set(&commit));
        repository.push(&holder.run, &[update]).await?;
    }
    Ok(report)
}

async fn publish(job: &Assignment, request: &pb::PublishJob) -> Result<pb::PublishReport> {
    let (name, head) = (branch_ref(&request.branch)?, Sha::parse(&request.head)?);
    let expected = Some(request.expected.as_str()).filter(|text| !text.is_empty());
    let expected = expected.map(Sha::parse).transpose()?;
    let repository = job.repository(&head, &[]).await?;
    let update = Update::Move {
        from: expected.as_ref(),
        to: &head,
    };
    repository.push(&job.holder.run, &[(name, update)]).await?;
    Ok(pb::PublishReport {})
}

//! The manager's own jobs: check, merge, publish, locate and hand over.

use anyhow::Result;
use subcrew_proto::{self as pb, job::Kind, report};
use tokio::sync::Semaphore;

use crate::{
    assignment::Assignment,
    fault::{needs_person, unless_cancelled},
    git::{Merge, Repository, Update},
    hand_over, lease,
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
        Some(Kind::Locate(request)) => report::Result::Locate(match request.head.as_str() {
            "" => locate_branch(job, &request.branch).await?,
            _ => locate_head(job, request, checks).await?,
        }),
        Some(Kind::HandOver(request)) => {
            report::Result::HandOver(hand_over::push(job, request).await?)
        }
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
    let _permit = unless_cancelled(&job.cancel, async { Ok(checks.acquire().await?) }).await?;
    let mut slot = pool::acquire(job).await?;
    // A check has no conversation to resume, so it pins nothing: the next task gets its warm cache.
    let is_pinned = slot.record.as_ref().is_some_and(|last| last.pinned);
    let pinned = is_pinned && slot.is_for_node_of(&job.holder);
    let origin = lease::prepare(job, repository, &mut slot, commit, None, pinned).await?;
    slot.worktree(repository, &job.holder.project)
        .seal(&origin)?;
    let ran = shell::run(job, repository, &slot, &job.config.check).await?;
    Ok(ran.into_result(job))
}

async fn merge(
    job: &Assignment,
    request: &pb::MergeJob,
    checks: &Semaphore,
) -> Result<pb::MergeReport> {
    let holder = &job.holder;
    let (head, own) = (Sha::parse(&request.head)?, Sha::parse(&request.commit)?);
    let others = request
        .followers
        .iter()
        .map(|other| Sha::parse(&other.commit));
    let others = others.collect::<Result<Vec<_>>>()?;
    let wanted: Vec<_> = others.iter().chain([&own]).collect();
    let repository = job.repository(&head, &wanted).await?;
    let mut report = pb::MergeReport {
        head: request.head.clone(),
        ..pb::MergeReport::default()
    };
    let mut tree = match repository.merge(&head, &own).await? {
        Merge::Tree(tree) => tree,
        Merge::Conflicts(conflicts) => {
            return Ok(pb::MergeReport {
                conflicts,
                ..report
            });
        }
    };
    let mut commit = repository
        .commit(&tree, &[head, own], &request.message, &holder.author)
        .await?;
    (report.commit, report.tree) = (commit.to_string(), tree.to_string());
    for (follower, reviewed) in request.followers.iter().zip(others) {
        // One that conflicts meets the conflict again in a job of its own.
        let Merge::Tree(merged) = repository.merge(&commit, &reviewed).await? else {
            continue;
        };
        tree = merged;
        commit = repository
            .commit(
                &tree,
                &[commit, reviewed],
                &follower.message,
                &holder.author,
            )
            .await?;
        report.followers.push(pb::merge_report::Follower {
            node: follower.node.clone(),
            reviewed: follower.commit.clone(),
            commit: commit.to_string(),
            tree: tree.to_string(),
        });
    }
    if !job.config.check.is_empty() && !request.passed_trees.contains(&tree.to_string()) {
        report.check = Some(check(job, &repository, &commit, checks).await?);
    }
    if report.check.as_ref().is_none_or(|check| check.passed) {
        let name = holder.transit_ref(holder.lease);
        let update = (name.clone(), Update::Set(&commit));
        repository.push(&holder.run, &[update]).await?;
        repository.landmarks(&holder.run).note_merge(&name)?;
    }
    Ok(report)
}

async fn publish(job: &Assignment, request: &pb::PublishJob) -> Result<pb::PublishReport> {
    let given = |text: &str| (!text.is_empty()).then(|| Sha::parse(text)).transpose();
    let (head, expected) = (given(&request.head)?, given(&request.expected)?);
    let name = branch_ref(&request.branch)?;
    let (repository, update) = match (&head, &expected) {
        (Some(to), from) => (
            job.repository(to, &[]).await?,
            Update::Move {
                from: from.as_ref(),
                to,
            },
        ),
        (None, Some(from)) => {
            let repository = job.holder.repository(&job.host, from).await?;
            if !repository
                .remote_refs(std::slice::from_ref(&name))
                .await?
                .contains_key(&name)
            {
                return Ok(pb::PublishReport {});
            }
            (repository, Update::Delete { from })
        }
        (None, None) => return Err(needs_person("the job names no commit")),
    };
    repository.push(&job.holder.run, &[(name, update)]).await?;
    Ok(pb::PublishReport {})
}

/// No clone is made for this: its object format is not known before a commit is.
async fn locate_branch(job: &Assignment, branch: &str) -> Result<pb::LocateReport> {
    let name = [format!("refs/heads/{branch}")];
    let no_clone = job.host.project_dir(job.holder.project.as_str());
    let refs = unless_cancelled(&job.cancel, job.holder.remote.refs(&no_clone, &name)).await?;
    let missing = || needs_person(format!("the project's repository has no branch {branch:?}"));
    Ok(pb::LocateReport {
        commit: refs.get(&name[0]).ok_or_else(missing)?.to_string(),
        ..Default::default()
    })
}

async fn locate_head(
    job: &Assignment,
    request: &pb::LocateJob,
    checks: &Semaphore,
) -> Result<pb::LocateReport> {
    let (base, head) = (Sha::parse(&request.base)?, Sha::parse(&request.head)?);
    let repository = job.repository(&head, &[&base]).await?;
    if !repository.is_ancestor(&base, &head).await? {
        return Err(needs_person(format!(
            "the head {head} does not descend from the base {base}"
        )));
    }
    Ok(pb::LocateReport {
        commit: head.to_string(),
        tree: repository.tree_of(&head).await?.to_string(),
        edits: job.edits(&repository, &base, &head).await?,
        check: match job.config.check.is_empty() {
            true => None,
            false => Some(check(job, &repository, &head, checks).await?),
        },
    })
}

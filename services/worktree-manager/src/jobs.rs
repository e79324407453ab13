//! The manager's own jobs. Checks, merges, publishing and locating are here; the others have modules.

use anyhow::Result;
use subcrew_proto::{self as pb, job::Kind, report};

use crate::{
    assignment::Assignment,
    by_hand, check, evidence,
    fault::{needs_person, unless_cancelled},
    git::Update,
    hand_over,
    names::{Sha, branch_ref},
    permits::Permits,
    pool, sync,
};

pub async fn work(
    job: &Assignment,
    kind: Option<&Kind>,
    checks: &Permits,
) -> Result<report::Result> {
    Ok(match kind {
        Some(Kind::Check(request)) => report::Result::Check(check(job, request, checks).await?),
        Some(Kind::Merge(request)) => report::Result::Merge(merge(job, request, checks).await?),
        Some(Kind::Publish(request)) => report::Result::Publish(publish(job, request).await?),
        Some(Kind::Locate(request)) => report::Result::Locate(match request.head.as_str() {
            "" => locate_branch(job, &request.branch).await?,
            _ => locate_head(job, request, checks).await?,
        }),
        Some(Kind::HandOver(request)) => {
            report::Result::HandOver(hand_over::push(job, request).await?)
        }
        Some(Kind::HandOut(request)) => {
            report::Result::HandOut(by_hand::hand_out(job, request).await?)
        }
        Some(Kind::HandIn(request)) => {
            report::Result::HandIn(by_hand::hand_in(job, request).await?)
        }
        Some(Kind::Sync(request)) => report::Result::Sync(sync::sync(job, request, checks).await?),
        _ => {
            return Err(needs_person(
                "this worktree-manager does not know the job's kind",
            ));
        }
    })
}

async fn check(
    job: &Assignment,
    request: &pb::CheckJob,
    permits: &Permits,
) -> Result<pb::CheckResult> {
    let (commit, head) = (Sha::parse(&request.commit)?, &Sha::parse(&request.head)?);
    let base = Some(&request.evidence_base).filter(|it| !it.is_empty());
    let base = base.map(|it| Sha::parse(it)).transpose()?;
    let repository = &*job
        .repository(&commit, &Vec::from_iter(base.iter().chain([head])))
        .await?;
    let checker = check::Checker {
        job,
        repository,
        head,
        permits,
    };
    match base {
        Some(base) => evidence::check_with(checker, &base, &commit).await,
        None => checker.check(&commit).await,
    }
}

async fn merge(
    job: &Assignment,
    request: &pb::MergeJob,
    checks: &Permits,
) -> Result<pb::MergeReport> {
    let nodes = request.followers.iter().map(|other| other.node.as_str());
    let nodes = Vec::from_iter(nodes.chain([job.holder.node.as_str()]));
    let (report, set_aside) = tokio::join!(
        build_merge(job, request, checks),
        pool::set_aside_for(job, &nodes)
    );
    set_aside.and(report)
}

async fn build_merge(
    job: &Assignment,
    request: &pb::MergeJob,
    checks: &Permits,
) -> Result<pb::MergeReport> {
    let holder = &job.holder;
    let (head, own) = (Sha::parse(&request.head)?, Sha::parse(&request.commit)?);
    let others = request
        .followers
        .iter()
        .map(|other| Sha::parse(&other.commit));
    let others = others.collect::<Result<Vec<_>, _>>()?;
    let wanted: Vec<_> = others.iter().chain([&own]).collect();
    let repository = job.repository(&head, &wanted).await?;
    let mut report = pb::MergeReport {
        head: request.head.clone(),
        ..pb::MergeReport::default()
    };
    let ours = match request.arrived.as_str() {
        "" => head.clone(),
        arrived => {
            subcrew_git::as_if_merged(repository.dir(), &head, &Sha::parse(arrived)?).await?
        }
    };
    let merged = repository.merge(&ours, &own).await?;
    if !merged.conflicts.is_empty() {
        report.conflicts = merged.conflicts;
        return Ok(report);
    }
    let second_parent = match request.second_parent.as_str() {
        "" => own,
        other => Sha::parse(other)?,
    };
    let (author, parents) = (&holder.author, [head.clone(), second_parent]);
    let mut tree = merged.tree;
    let mut commit = repository
        .commit(&tree, &parents, &request.message, author)
        .await?;
    (report.commit, report.tree) = (commit.to_string(), tree.to_string());
    for (follower, reviewed) in request.followers.iter().zip(others) {
        // One that conflicts meets the conflict again in a job of its own.
        let merged = repository.merge(&commit, &reviewed).await?;
        if !merged.conflicts.is_empty() {
            continue;
        }
        tree = merged.tree;
        commit = repository
            .commit(&tree, &[commit, reviewed], &follower.message, author)
            .await?;
        report.followers.push(pb::merge_report::Follower {
            node: follower.node.clone(),
            reviewed: follower.commit.clone(),
            commit: commit.to_string(),
            tree: tree.to_string(),
        });
    }
    if !job.config.check.is_empty() && !request.passed_trees.contains(&tree.to_string()) {
        report.check = Some(check::run(job, &repository, &commit, &head, checks).await?);
    }
    if report.check.as_ref().is_none_or(|check| check.passed) {
        let update = (holder.transit_ref(holder.lease), Update::Set(&commit));
        repository.push(&[update]).await?;
    }
    Ok(report)
}

async fn publish(job: &Assignment, request: &pb::PublishJob) -> Result<pb::PublishReport> {
    let given = |text: &str| (!text.is_empty()).then(|| Sha::parse(text)).transpose();
    let (head, expected) = (given(&request.head)?, given(&request.expected)?);
    let name = branch_ref(&request.branch)?;
    let (repository, update) = match (&head, &expected) {
        (Some(to), None) => (
            job.repository(to, &[]).await?,
            Update::Move { from: None, to },
        ),
        (Some(to), Some(left_at)) => {
            let repository = job.repository(to, &[]).await?;
            // A branch that was deleted, as after a merge, is made again.
            let from = match repository.remote_ref(&name).await? {
                Some(tip) if tip != *left_at && tip != *to => {
                    let words =
                        subcrew_view::warning::branch_moved(&request.branch, &request.expected);
                    return Err(needs_person(words));
                }
                tip => tip.map(|_| left_at),
            };
            (repository, Update::Move { from, to })
        }
        (None, Some(from)) => {
            let repository = job.open(&job.holder, from).await?;
            if repository.remote_ref(&name).await?.is_none() {
                return Ok(pb::PublishReport {});
            }
            (repository, Update::Delete { from })
        }
        (None, None) => return Err(needs_person("the job names no commit")),
    };
    repository.push(&[(name, update)]).await?;
    Ok(pb::PublishReport {})
}

/// No clone is made for this: its object format is not known before a commit is.
pub async fn locate_branch(job: &Assignment, branch: &str) -> Result<pb::LocateReport> {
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
    checks: &Permits,
) -> Result<pb::LocateReport> {
    let (base, head) = (Sha::parse(&request.base)?, Sha::parse(&request.head)?);
    let repository = job.repository(&head, &[&base]).await?;
    if !repository.is_ancestor(&base, &head).await? {
        return Err(needs_person(format!(
            "the head {head} does not descend from the base {base}"
        )));
    }
    if !request.hand_over_message.is_empty() {
        hand_over::vouch_for(&repository, &request.hand_over_message, &base, &head).await?;
    }
    Ok(pb::LocateReport {
        commit: head.to_string(),
        tree: repository.tree_of(&head).await?.to_string(),
        edits: job.edits(&repository, &base, &head).await?,
        check: match job.config.check.is_empty() {
            true => None,
            false => Some(check::run(job, &repository, &head, &base, checks).await?),
        },
    })
}

//! Merging a branch's new commits into a run's head.

use anyhow::Result;
use subcrew_git::needs_person;
use subcrew_proto as pb;

use crate::{
    assignment::Assignment,
    check,
    git::{Git, Repository, Update},
    jobs::locate_branch,
    names::Sha,
    permits::Permits,
};

pub async fn sync(
    job: &Assignment,
    request: &pb::SyncJob,
    checks: &Permits,
) -> Result<pb::SyncReport> {
    let (head, holder) = (Sha::parse(&request.head)?, &job.holder);
    let onto = match request.onto.as_str() {
        "" => Sha::parse(&locate_branch(job, &request.branch).await?.commit)?,
        onto => Sha::parse(onto)?,
    };
    let repository = job.repository(&head, &[&onto]).await?;
    if request.onto.is_empty() {
        refuse_rewritten(job, &repository, request, &onto).await?;
    }
    let has_merged = request.head != request.base;
    let (commit, conflicts) = if repository.is_ancestor(&onto, &head).await? {
        (head.clone(), Vec::new())
    } else if !has_merged && repository.is_ancestor(&head, &onto).await? {
        (onto.clone(), Vec::new())
    } else {
        let (merged, parents) = (
            repository
                .merge(
                    &head,
                    &with_arrived(&repository, request, &head, &onto).await?,
                )
                .await?,
            [head.clone(), onto.clone()],
        );
        let commit = repository.commit(&merged.tree, &parents, &request.message, &holder.author);
        (commit.await?, merged.conflicts)
    };
    let tree = repository.tree_of(&commit).await?.to_string();
    let is_a_base = !has_merged && [&head, &onto].contains(&&commit);
    let has_passed = job.config.check.is_empty() || request.passed_trees.contains(&tree);
    let check = match conflicts.is_empty() && !is_a_base && !has_passed {
        true => Some(check::run(job, &repository, &commit, &head, checks).await?),
        false => None,
    };
    // A task may have to start from it.
    let update = (holder.transit_ref(holder.lease), Update::Set(&commit));
    repository.push(&[update]).await?;
    Ok(pb::SyncReport {
        head: request.head.clone(),
        onto: onto.to_string(),
        commit: commit.to_string(),
        tree,
        conflicts,
        check,
    })
}

/// A merge would bring back the commits that were amended, rebased or dropped there. Only a reflog tells.
async fn refuse_rewritten(
    job: &Assignment,
    repository: &Repository,
    pb::SyncJob { branch, base, .. }: &pb::SyncJob,
    onto: &Sha,
) -> Result<()> {
    let Some(git_dir) = job.holder.remote.path() else {
        return Ok(());
    };
    let name = format!("refs/heads/{branch}");
    let earlier = Git::new(git_dir, "rev-list").args(["--walk-reflogs", &name, "--"]);
    let had_base = String::from_utf8_lossy(&earlier.run().await?).contains(base);
    if had_base && !repository.is_ancestor(&Sha::parse(base)?, onto).await? {
        return Err(needs_person(format!(
            "{branch} has been rewritten, and the run would bring back its old commits; \
             if they may come back, run `git merge {base}` there first"
        )));
    }
    Ok(())
}

/// `onto`, as if it had the run's own commits where it has a history that `finish` made of them. Otherwise
/// the run's later changes would conflict with its own earlier ones.
async fn with_arrived(
    repository: &Repository,
    request: &pb::SyncJob,
    head: &Sha,
    onto: &Sha,
) -> Result<Sha> {
    let (Ok(delivered), Ok(arrived)) =
        (Sha::parse(&request.delivered), Sha::parse(&request.arrived))
    else {
        return Ok(onto.clone());
    };
    // The clone need not have a commit that neither side has.
    let is_in = async |commit| {
        repository
            .is_ancestor(&delivered, commit)
            .await
            .unwrap_or(false)
    };
    match is_in(onto).await && !is_in(head).await {
        true => subcrew_git::as_if_merged(repository.dir(), onto, &arrived).await,
        false => Ok(onto.clone()),
    }
}

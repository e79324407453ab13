//! Freeing what finished runs left behind.

use anyhow::Result;
use subcrew_history::{Story, Work};
use subcrew_host::Host;

use crate::{
    disk,
    git::{Remote, Repository, Update},
    names::{HAND_OFF, Id, Sha, branch_ref, transit_prefix},
    pool::{self, Record, Slot},
};

/// Refs in one push, to stay within the length of a command line.
const BATCH: usize = 200;

/// A run that has ended.
#[derive(Clone, Debug, Default)]
pub struct FinishedRun {
    pub run: String,
    pub remote: String,
    /// The branch that it published, without `refs/heads/`.
    pub branch: String,
    /// The head that it published. Empty: none.
    pub head: String,
    /// The branches that it was merged into, without `refs/heads/`.
    pub targets: Vec<String>,
    pub story: Story,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Freed {
    pub worktrees: usize,
    /// Of the worktrees and, if none is left, of the clone and the implementers' package caches.
    pub bytes: u64,
    pub transit_refs: usize,
    /// Transit refs of the finished runs that stay, because no branch has their work.
    pub unmerged_refs: usize,
    /// Worktrees that stay, because they are in use, hold unsaved work or belong to an open run.
    pub kept_worktrees: usize,
}

/// Removes the project's idle worktrees on this host, and those transit refs of `finished_runs` whose
/// work a branch holds. It is safe beside a running manager.
pub async fn collect_garbage(
    host: &Host,
    project: &str,
    finished_runs: &[FinishedRun],
    freed: &mut Freed,
) -> Result<()> {
    let project = Id::parse(project)?;
    let is_ours = |record: &Record| record.holder.project == project;
    let is_idle = |record: &Record| {
        let is_finished = finished_runs
            .iter()
            .any(|f| f.run == record.holder.run.as_str());
        is_ours(record) && !record.is_leased() && (is_finished || !record.pinned)
    };
    // Worktrees first: on a full disk, nothing else could be done.
    for (number, _) in pool::records(host)?.iter().filter(|(_, r)| is_ours(r)) {
        match Slot::try_take(host, *number)? {
            Some(slot) if slot.is(is_idle) => match slot.vacate().await {
                Ok(bytes) => {
                    freed.bytes += bytes;
                    freed.worktrees += 1;
                }
                Err(error) => {
                    tracing::warn!("{error:#}");
                    freed.kept_worktrees += 1;
                }
            },
            _ => freed.kept_worktrees += 1,
        }
    }

    let dir = host.project_dir(project.as_str());
    if let Some(sample) = finished_runs.iter().find(|run| !run.head.is_empty()) {
        let remote = Remote::parse(&sample.remote)?;
        let repository = Repository::open(&dir, remote, &Sha::parse(&sample.head)?).await?;
        delete_merged_refs(&repository, finished_runs, freed).await?;
    }
    let is_borrowed = || {
        let folders = [pool::WORKTREES, pool::CHECKS].map(|it| dir.join(it).read_dir());
        let mut entries = folders.into_iter().flatten().flatten().flatten();
        // Links to what is readable beside the checkout lie there too.
        Ok(entries.any(|it| it.file_name().as_encoded_bytes()[0].is_ascii_digit()))
    };
    if !pool::records(host)?
        .iter()
        .any(|(_, record)| is_ours(record))
    {
        let caches = host.implementers_home(project.as_str());
        freed.bytes += disk::size(&caches).await;
        disk::remove(&caches).await?;
    }
    freed.bytes += Repository::discard(&dir, is_borrowed).await?;
    Ok(())
}

async fn delete_merged_refs(
    repository: &Repository,
    finished_runs: &[FinishedRun],
    freed: &mut Freed,
) -> Result<()> {
    let refs = repository.remote_refs(&[]).await?;
    for finished in finished_runs {
        let run = Id::parse(&finished.run)?;
        let prefix = transit_prefix(&run);
        let transit: Vec<_> = refs
            .iter()
            .filter(|(name, _)| name.starts_with(&prefix))
            .collect();
        let mut merged = Vec::new();
        if !transit.is_empty() && !finished.head.is_empty() {
            // If the user has deleted the branch without merging it, these refs are all there is.
            let targets = finished.targets.iter().map(|it| format!("refs/heads/{it}"));
            let targets = targets.chain(["HEAD".into()]);
            let targets = Vec::from_iter(targets.filter_map(|name| refs.get(&name)));
            let own = refs.get(&branch_ref(&finished.branch)?);
            let keepers = Vec::from_iter(own.into_iter().chain(targets.iter().copied()));
            let commits = transit.iter().map(|(_, commit)| *commit);
            repository
                .fetch(&commits.chain(keepers.clone()).collect::<Vec<_>>())
                .await?;
            let head = Sha::parse(&finished.head)?;
            let has_head = repository.fetch(&[&head]).await.is_ok();
            let has_arrived = has_head && has_arrived(repository, finished, &targets).await?;
            for (name, commit) in &transit {
                // A note goes with its work.
                let work = name
                    .strip_suffix(HAND_OFF)
                    .and_then(|work| refs.get(work))
                    .unwrap_or(commit);
                // The run's own refs hold its merges into other branches.
                let is_of_run = name.starts_with(&format!("{prefix}{run}/"));
                // The forge service keeps only copies of what a forge has.
                if name.starts_with(&format!("{prefix}forge-"))
                    || (has_arrived || is_kept(repository, work, &keepers).await?)
                        && (is_of_run || has_head && repository.is_ancestor(work, &head).await?)
                {
                    merged.push((name.to_string(), Update::Delete { from: commit }));
                }
            }
        }
        for batch in merged.chunks(BATCH) {
            repository.push(batch).await?;
        }
        let is_work = |name: &str| !name.ends_with(HAND_OFF);
        let gone = merged.iter().filter(|(name, _)| is_work(name)).count();
        freed.transit_refs += gone;
        freed.unmerged_refs += transit.iter().filter(|(name, _)| is_work(name)).count() - gone;
    }
    Ok(())
}

/// Whether one of `targets` has all the run's work, in whatever commits: a squash's too.
async fn has_arrived(repository: &Repository, run: &FinishedRun, targets: &[&Sha]) -> Result<bool> {
    let work = Work::read(repository.dir(), run.story.clone()).await?;
    for target in targets {
        if work.trace(target).await?.has_all() {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn is_kept(repository: &Repository, commit: &Sha, keepers: &[&Sha]) -> Result<bool> {
    for keeper in keepers {
        if repository.is_ancestor(commit, keeper).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

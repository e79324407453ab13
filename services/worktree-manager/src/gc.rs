//! Freeing what finished runs left behind.

use std::{collections::HashSet, time::SystemTime};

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
    pub base: String,
    /// The branch that it published, without `refs/heads/`.
    pub branch: String,
    /// The head that it published. Empty: none.
    pub head: String,
    /// The branches that it was merged into, without `refs/heads/`.
    pub targets: Vec<String>,
    pub story: Story,
    /// Its transit refs go even if no branch has their work.
    pub is_expired: bool,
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
    let is_wanted = |run: &&FinishedRun| !run.head.is_empty() || run.is_expired;
    if let Some(sample) = finished_runs.iter().find(is_wanted) {
        let mut remote = sample.remote.clone();
        host.places(project.as_str()).follow(&mut remote);
        let remote = Remote::parse(&remote)?;
        let repository = Repository::open(&dir, remote, &Sha::parse(&sample.base)?).await?;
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
        let transit = refs.range(prefix.clone()..);
        let transit = Vec::from_iter(transit.take_while(|(name, _)| name.starts_with(&prefix)));
        let mut merged = Vec::new();
        if finished.is_expired {
            let all = transit.iter();
            merged.extend(all.map(|(name, from)| (name.to_string(), Update::Delete { from })));
        } else if !transit.is_empty() && !finished.head.is_empty() {
            // If the user has deleted the branch without merging it, these refs are all there is.
            let targets = finished.targets.iter().map(|it| format!("refs/heads/{it}"));
            let targets = targets.chain(["HEAD".into()]);
            let targets = Vec::from_iter(targets.filter_map(|name| refs.get(&name)));
            let own = refs.get(&branch_ref(&finished.branch)?);
            let keepers = Vec::from_iter(own.into_iter().chain(targets.iter().copied()));
            let commits = Vec::from_iter(transit.iter().map(|(_, commit)| *commit));
            repository.fetch(&[&commits[..], &keepers].concat()).await?;
            let head = Sha::parse(&finished.head)?;
            let has_head = repository.fetch(&[&head]).await.is_ok();
            let unkept = beyond(repository, &commits, &keepers).await?;
            let has_arrived = has_head
                && !unkept.is_empty()
                && has_arrived(repository, finished, &targets).await?;
            let unmerged = match has_head {
                true => Some(beyond(repository, &commits, &[&head]).await?),
                false => None,
            };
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
                    || (has_arrived || !unkept.contains(work.as_str()))
                        && (is_of_run
                            || unmerged
                                .as_ref()
                                .is_some_and(|it| !it.contains(work.as_str())))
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

/// The commits in the history of `tips` that are not in that of `others`.
async fn beyond(
    repository: &Repository,
    tips: &[&Sha],
    others: &[&Sha],
) -> Result<HashSet<String>> {
    let tips = tips.iter().map(|it| format!("{it}\n"));
    let revisions = String::from_iter(tips.chain(others.iter().map(|it| format!("^{it}\n"))));
    let listed = repository.git("rev-list").arg("--stdin").input(revisions);
    let listed = String::from_utf8(listed.run().await?)?;
    Ok(listed.lines().map(String::from).collect())
}

/// Removes the project's worktrees that were set aside before this time.
pub async fn remove_set_aside(
    host: &Host,
    project: &str,
    before: SystemTime,
    freed: &mut Freed,
) -> Result<()> {
    let entries = pool::aside_dir(host, Id::parse(project)?.as_str()).read_dir();
    for entry in entries.into_iter().flatten().flatten() {
        if disk::change_time(&entry.metadata()?).0 * 1000 <= subcrew_bus::unix_ms(before) {
            freed.bytes += disk::size(&entry.path()).await;
            disk::remove(&entry.path()).await?;
            freed.worktrees += 1;
        }
    }
    Ok(())
}

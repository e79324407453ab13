//! What follows a power cut, or a crash that may have been one, and a clone that git cannot read.
//!
//! Neither agents nor git flush what they write. After a power cut, any file of a worktree, a cache or a
//! clone may be empty or old, and nothing shows which.

use std::{fs, os::unix::fs::FileExt};

use anyhow::Result;
use subcrew_git::MayBeDamaged;
use subcrew_host::{Host, boot_id};
use subcrew_proto::{Setback, SetbackKind};

use crate::{disk, fault::setback, git::Repository, names::Id, pool};

/// Of one length, as one overwrites the other.
const RUNNING: &str = "running";
const STOPPED: &str = "stopped";

/// Before the manager takes any work.
pub async fn look_back(host: &Host) -> Result<()> {
    let (file, running) = (host.manager_state(), format!("{RUNNING} {}", boot_id()));
    match fs::read(&file) {
        Ok(last) if !last.starts_with(STOPPED.as_bytes()) && last != running.as_bytes() => {
            after_power_cut(host).await?
        }
        _ => pool::set_aside_emptied(host).await?,
    }
    let noted = disk::replace(&file, file.parent().unwrap_or(&file), running.as_bytes());
    // On a full disk the manager must still start, to free space.
    if let Err(error) = noted {
        tracing::warn!("{error:#}");
    }
    Ok(())
}

/// The word is not flushed, so a power cut that takes the last work's files takes it too.
pub fn note_stop(host: &Host) {
    let file = fs::File::options().write(true).open(host.manager_state());
    let _ = file.and_then(|file| file.write_all_at(STOPPED.as_bytes(), 0));
}

async fn after_power_cut(host: &Host) -> Result<()> {
    tracing::warn!("this machine went down unannounced; its clones and caches are made anew");
    pool::set_aside_all(host).await?;
    for project in host.projects()? {
        let kept = [
            host.known_hosts(&project).0,
            pool::aside_dir(host, &project),
        ];
        for entry in fs::read_dir(host.project_dir(&project))? {
            let path = entry?.path();
            if !kept.contains(&path) && path.extension().is_none_or(|it| it != "guard") {
                disk::remove(&path).await?;
            }
        }
    }
    // They tell of files that are no longer there.
    disk::remove(&host.conversations_dir()).await
}

/// Says whether the project's clone was behind this failure, and is now fit for another try.
pub async fn mend_clone(host: &Host, project: &str, error: &anyhow::Error) -> bool {
    if !error.is::<MayBeDamaged>() || Id::parse(project).is_err() {
        return false;
    }
    let emptied = Repository::empty_if_damaged(&host.project_dir(project)).await;
    let emptied = emptied.inspect_err(|error| tracing::warn!("cannot check a clone: {error:#}"));
    if matches!(emptied, Ok(true)) {
        tracing::warn!(
            project,
            "the clone was damaged, and is fetched again: {error:#}"
        );
    }
    emptied.unwrap_or(false)
}

/// A failure as the scheduler is told of it. One that is mended is tried again at once.
pub async fn setback_after(host: &Host, project: &str, error: &anyhow::Error) -> Setback {
    let words = "subcrew's own clone was damaged, and is fetched again";
    match mend_clone(host, project, error).await {
        true => Setback::new(SetbackKind::Interrupted, words),
        false => setback(error),
    }
}

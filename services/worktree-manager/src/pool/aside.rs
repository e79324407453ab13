//! Moving worktrees that may be damaged out of the pool, with all their files.

use std::{fs, path::PathBuf};

use anyhow::Result;
use subcrew_host::{Host, Owner};
use subcrew_proto::NoticeKind;
use subcrew_sandbox::process;

use super::{
    Record, WORKTREES,
    slot::{self, GUARD, PROCESSES},
};
use crate::{
    assignment::Assignment,
    disk::{self, Guard},
    git::Repository,
    worktree::Worktree,
};

pub fn aside_dir(host: &Host, project: &str) -> PathBuf {
    host.project_dir(project).join("set-aside")
}

fn numbers(host: &Host) -> Vec<u32> {
    let entries = fs::read_dir(slot::slots_dir(host)).into_iter().flatten();
    let names = entries.flatten().map(|entry| entry.file_name());
    names.flat_map(|it| it.to_string_lossy().parse()).collect()
}

pub async fn set_aside_all(host: &Host) -> Result<()> {
    for number in numbers(host) {
        set_aside(host, number).await?;
    }
    Ok(())
}

/// For where the machine's boot id does not show a power cut: those worktrees that look like it.
pub async fn set_aside_emptied(host: &Host) -> Result<()> {
    for number in numbers(host) {
        let is_damaged = match slot::read_record(host, number) {
            Ok(Some(record)) => looks_emptied(host, number, &record).await.unwrap_or(true),
            Ok(None) => false,
            Err(_) => true,
        };
        if is_damaged && let Err(error) = set_aside(host, number).await {
            tracing::warn!("cannot set worktree {number} aside: {error:#}");
        }
    }
    Ok(())
}

async fn looks_emptied(host: &Host, number: u32, record: &Record) -> Result<bool> {
    let state = slot::dir(host, number);
    let project = host.project_dir(record.holder.project.as_str());
    let root = project.join(WORKTREES).join(number.to_string());
    let is_at_work = matches!(Guard::try_take(&state.join(PROCESSES)), Ok(None));
    let Some(turn) = record
        .turn
        .as_ref()
        .filter(|_| root.is_dir() && !is_at_work)
    else {
        return Ok(false);
    };
    let remote = record.holder.remote.clone();
    let repository = Repository::open(&project, remote, &turn.origin.commit).await?;
    let worktree = Worktree::new(&repository, root, state);
    worktree.has_emptied_files(&turn.origin).await
}

async fn set_aside(host: &Host, number: u32) -> Result<()> {
    let dir = slot::dir(host, number);
    let _guard = Guard::take(&dir.join(GUARD)).await?;
    process::end_all(&dir.join(PROCESSES)).await?;
    let record = slot::read_record(host, number).ok().flatten();
    let node = record.map_or("unknown".into(), |it| it.holder.node.to_string());
    let name = format!(
        "{node}.{}",
        subcrew_bus::unix_ms(std::time::SystemTime::now())
    );
    // A damaged record may name the wrong project.
    for project in host.projects()? {
        let root = host.project_dir(&project).join(WORKTREES);
        let (root, aside) = (root.join(number.to_string()), aside_dir(host, &project));
        if root.is_dir() {
            let to = aside.join(format!("{name}.{number}"));
            fs::create_dir_all(aside).and_then(|()| fs::rename(root, &to))?;
            tracing::warn!("a worktree may be damaged, and is now {}", to.display());
        }
    }
    host.forget_environment(&Owner::turn(number))?;
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_name() != GUARD {
            disk::remove(&entry.path()).await?;
        }
    }
    Ok(())
}

/// Tells the run where the worktrees of the job's node have gone.
pub fn name_those_aside(job: &Assignment) {
    let entries = fs::read_dir(aside_dir(&job.host, job.holder.project.as_str()));
    let prefix = format!("{}.", job.holder.node);
    for entry in entries.into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let folder = entry.path().to_string_lossy().into_owned();
            job.notice(NoticeKind::WorktreeDamaged, vec![folder]);
        }
    }
}

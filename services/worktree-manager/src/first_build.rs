//! Paying for a project's cold build once. A new worktree gets a copy of what a trusted check has built.

use std::{path::Path, thread};

use anyhow::Result;
use subcrew_proto as pb;
use subcrew_sandbox::{Kind, probe};

use crate::{
    assignment::Assignment, check, disk::Guard, git::Repository, names::Sha, pool, shell::Step,
    worktree::Saved,
};

/// Each further worktree for checks holds the caches twice. Together they may take a quarter of the free space.
const FREE_SPACE_PER_CACHE: u64 = 8;

/// The newest caches that a check of the project has saved on this host. If the only ones are just being
/// saved, it waits for them.
pub async fn newest(job: &Assignment) -> Result<Option<Saved>> {
    let states = pool::states_of_checks(job)?;
    let find = || {
        states
            .iter()
            .cloned()
            .filter_map(Saved::find)
            .max_by_key(|it| it.time)
    };
    for state in &states {
        if find().is_none() {
            Saved::await_saving(state).await?;
        }
    }
    Ok(find())
}

/// Cargo uses a build only with its sources at the same path, which Landlock cannot give each worktree.
async fn can_share_builds(job: &Assignment) -> bool {
    job.workspace.sandbox() == pb::SandboxMode::Off || !matches!(probe().await, Ok(Kind::Landlock))
}

/// Held while the base is checked and its caches are saved.
pub async fn lock(job: &Assignment) -> Result<Guard> {
    let path = job
        .host
        .project_dir(job.holder.project.as_str())
        .join("first-build.guard");
    job.wait_for_checks(Guard::take(&path)).await
}

/// The manifests of projects whose first build is slow. An implementer can take over only Cargo's.
pub const FOR_CHECKS: &[&str] = &[
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
];
pub const FOR_IMPLEMENTERS: &[&str] = &["Cargo.toml"];

/// The caches to start from. If there are none and the project has one of these `manifests`, the base is
/// checked first, by whoever comes first.
pub async fn caches(
    job: &Assignment,
    repository: &Repository,
    manifests: &[&str],
) -> Result<Option<Saved>> {
    let (found, base) = (newest(job).await?, Sha::parse(&job.reach.base));
    let (None, Ok(base), false) = (&found, base, job.config.check.is_empty()) else {
        return Ok(found);
    };
    let folder = Path::new(&job.workspace.directory);
    let paths = Vec::from_iter(
        manifests
            .iter()
            .map(|it| folder.join(it).display().to_string()),
    );
    let files = Vec::from_iter(paths.iter().map(|path| (&base, path.as_str())));
    if repository
        .read_files(&files)
        .await?
        .iter()
        .all(Option::is_none)
        || !can_share_builds(job).await
    {
        return Ok(None);
    }
    let _alone = lock(job).await?;
    if newest(job).await?.is_none() {
        check::run_on_base(job, repository, &[Step::Setup, Step::Check]).await?;
    }
    newest(job).await
}

/// How many of the project's checks may run at once.
pub async fn checks_at_once(job: &Assignment) -> Result<usize> {
    let limits = job.config.limits.unwrap_or_default();
    if limits.checks > 0 {
        return Ok(limits.checks as usize);
    }
    let wanted = subcrew_domain::most_checks(&limits);
    let Some(saved) = newest(job).await? else {
        return Ok(wanted);
    };
    // One build takes all the cores that it can get, and their memory.
    let builds = match saved.has_builds() {
        false => wanted,
        true if can_share_builds(job).await => thread::available_parallelism()?.get() / 2,
        true => 1,
    };
    let disk = rustix::fs::statvfs(&saved.state)?;
    let room = (disk.f_bavail * disk.f_frsize) / (FREE_SPACE_PER_CACHE * saved.bytes).max(1);
    Ok(wanted.min(builds).min(1 + room as usize).max(1))
}

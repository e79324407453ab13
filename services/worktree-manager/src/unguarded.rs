//! Watching the user's checkout while an agent or a check runs without a sandbox. Nothing keeps those
//! from it, so the run says what changed there.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use subcrew_proto::{NoticeKind, SandboxMode};

use crate::{
    assignment::Assignment,
    disk::change_time,
    git::{self, Repository, UserSettings, fields},
};

/// What in the user's git directory decides which programs their next git command runs.
const SETTINGS: [&str; 2] = ["config", "hooks"];

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    /// The commit of each branch, tag and the stash, and what `HEAD` names.
    refs: BTreeMap<String, String>,
    /// The files that differ from `HEAD`, each with how it differs and when it last changed.
    files: BTreeMap<String, String>,
}

/// `None` where there is a sandbox, or no checkout.
pub async fn state(job: &Assignment, repository: &Repository) -> Option<State> {
    let is_off = job.workspace.sandbox() == SandboxMode::Off;
    if !repository.user.checkout.is_absolute() || !is_off && subcrew_sandbox::probe().await.is_ok()
    {
        return None;
    }
    let read = read(&repository.user, &job.workspace.copy).await;
    read.inspect_err(|error| tracing::warn!("cannot watch the checkout: {error:#}"))
        .ok()
}

pub async fn compare(job: &Assignment, repository: &Repository, before: Option<State>) {
    let Some(before) = before else { return };
    // A checkout that git can no longer read has lost all that it had.
    let now = read(&repository.user, &job.workspace.copy)
        .await
        .unwrap_or_default();
    let short = |value: Option<&String>| match value {
        Some(value) if value.starts_with("refs/") => value.clone(),
        Some(commit) => commit.chars().take(12).collect(),
        None => "nothing".into(),
    };
    let moved = differing(&before.refs, &now.refs).map(|name| {
        let (from, to) = (short(before.refs.get(name)), short(now.refs.get(name)));
        format!(
            "{} from {from} to {to}",
            name.trim_start_matches("refs/heads/")
        )
    });
    job.notice(NoticeKind::BranchesMoved, moved.collect());
    let files = differing(&before.files, &now.files).cloned();
    job.notice(NoticeKind::CheckoutChanged, files.collect());
}

fn differing<'a>(
    before: &'a BTreeMap<String, String>,
    now: &'a BTreeMap<String, String>,
) -> impl Iterator<Item = &'a String> {
    let gone = before.keys().filter(|name| !now.contains_key(*name));
    let changed = now
        .iter()
        .filter(|(name, value)| before.get(*name) != Some(value));
    changed.map(|(name, _)| name).chain(gone)
}

/// Git may ignore the `copied` files, but checks get them.
async fn read(user: &UserSettings, copied: &[String]) -> Result<State> {
    let format = "--format=%(objectname) %(refname)%(if)%(HEAD)%(then)%0a%(refname) HEAD%(end)";
    let refs = user
        .git("for-each-ref")
        .args([format, "refs/heads", "refs/tags", "refs/stash"]);
    let status = user
        .git("status")
        .args(["--porcelain", "-z", "--no-renames"]);
    let (refs, status) = tokio::try_join!(refs.run(), status.run())?;
    let refs = String::from_utf8_lossy(&refs);
    let refs = (refs.lines().filter_map(|line| line.split_once(' ')))
        .filter(|(_, name)| !name.starts_with("refs/heads/subcrew/"))
        .map(|(value, name)| (name.into(), value.into()));

    let changed = |path: std::path::PathBuf| {
        let time = path.symlink_metadata().map(|it| change_time(&it));
        format!("{:?}", time.unwrap_or_default())
    };
    let files = fields(&status).filter_map(|line| line.split_at_checked(3));
    let files = files.map(|(how, path)| {
        let time = changed(user.checkout.join(git::path(path)));
        let name = String::from_utf8_lossy(path).into();
        (name, format!("{how:?} {time}"))
    });
    let settings = SETTINGS.map(|it| (format!(".git/{it}"), changed(user.git_dir.join(it))));
    let copied = copied
        .iter()
        .map(|it| (it.clone(), changed(user.checkout.join(it))));
    Ok(State {
        refs: refs.collect(),
        files: files.chain(settings).chain(copied).collect(),
    })
}

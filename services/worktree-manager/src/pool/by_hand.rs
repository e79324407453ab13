//! What a person has done in a worktree between two turns. It is saved before the worktree is used again.

use anyhow::{Context, Result};

use super::{Phase, Role, Slot};
use crate::{
    assignment::{Assignment, Holder},
    git::{Repository, Update},
    names::Sha,
    worktree::Scope,
};

/// What follows a transit ref's name in that of the changes which were made by hand to `commit`.
fn suffix(commit: &Sha) -> String {
    format!("-by-hand-{}", &commit.as_str()[..12])
}

/// The newest changes that a person has made to `commit` in a worktree of the holder's node, on any
/// host: their ref, and their commit.
pub async fn changes_by_hand(
    repository: &Repository,
    holder: &Holder,
    commit: &Sha,
) -> Result<Option<(String, Sha)>> {
    let (prefix, suffix) = (holder.transit_prefix(), suffix(commit));
    let refs = repository
        .remote_refs(&[format!("{prefix}*{suffix}")])
        .await?;
    let lease = |name: &str| {
        name.strip_prefix(&prefix)?
            .strip_suffix(&suffix)?
            .parse::<u32>()
            .ok()
    };
    let newest = refs.into_iter().max_by_key(|(name, _)| lease(name));
    repository
        .fetch(&Vec::from_iter(newest.iter().map(|(_, it)| it)))
        .await?;
    Ok(newest)
}

impl Slot {
    /// Saves what has changed since the last turn ended, if anything has, and returns its ref.
    pub async fn save_changes_by_hand(
        &mut self,
        job: Option<&Assignment>,
    ) -> Result<Option<String>> {
        let Some(mut record) = self.record.clone() else {
            return Ok(None);
        };
        let (holder, Some(turn)) = (&record.holder, &mut record.turn) else {
            return Ok(None);
        };
        let root = self.root(&holder.project);
        if turn.phase == Phase::Leased || !root.is_dir() {
            return Ok(None);
        }
        let repository = self.repository(job, holder, &turn.origin.commit).await?;
        let worktree = self.worktree(&repository, &holder.project);
        let (origin, refs) = (&turn.origin, worktree.agent_refs());
        let (earlier, scope, base) = match &turn.role {
            Role::Implementer(it) => (it.snapshot.clone(), it.scope.clone(), &it.base),
            Role::Reader { .. } => (None, Scope::by_hand(), &origin.commit),
        };
        let left = earlier
            .as_ref()
            .map_or(&origin.commit, |it| &it.commit)
            .clone();
        let has_moved = turn.left_at.is_some() && refs.head.is_some() && refs.head != turn.left_at;
        let unsaved = || {
            format!(
                "cannot save the changes by hand, which stay in {}",
                root.display()
            )
        };
        let may_differ = async {
            repository.fetch(&[&origin.commit, &left]).await?;
            match turn.role {
                // What a reviewer wrote is never work, unless a person has committed since.
                Role::Reader {
                    tree_changed,
                    read_only,
                } if tree_changed || !read_only && turn.phase == Phase::Reclaimed => Ok(has_moved),
                _ if has_moved || !refs.tips.is_empty() => Ok(true),
                Role::Reader { .. } => worktree.has_changed(origin).await,
                Role::Implementer(_) => worktree.differs(origin, &left).await,
            }
        };
        if !may_differ.await.with_context(unsaved)? {
            return Ok(None);
        }
        let save = async {
            let secrets = holder.secrets(&self.host, base, &origin.commit)?;
            let snapshot = worktree.snapshot(origin, &scope, &secrets, earlier.as_ref());
            let snapshot = snapshot.await?;
            let known = earlier.as_ref().map_or(&[][..], |it| &it.unsaved);
            let secret = snapshot.unsaved.iter().filter(|it| it.is_secret());
            let secret = Vec::from_iter(secret.filter(|it| !known.contains(it)).cloned());
            if !secret.is_empty() {
                let (root, files) = (root.display(), subcrew_domain::describe_unsaved(&secret));
                tracing::warn!("some changes by hand in {root} are not saved: {files}");
            }
            let was_aside = earlier.as_ref().map_or(&[][..], |it| &it.aside);
            let name = holder.transit_ref(holder.lease) + &suffix(&left);
            let aside = snapshot.aside.iter().filter(|tip| !was_aside.contains(tip));
            let aside = aside
                .zip(1..)
                .map(|(tip, n)| (format!("{name}-aside-{n}"), tip));
            let own = (snapshot.commit != left).then(|| (name.clone(), &snapshot.commit));
            let updates = own.into_iter().chain(aside);
            let updates = Vec::from_iter(updates.map(|(name, tip)| (name, Update::Set(tip))));
            let Some((first, _)) = updates.first() else {
                return Ok(None);
            };
            repository.push(&updates).await?;
            anyhow::Ok(Some((first.clone(), snapshot.clone())))
        };
        let (name, snapshot) = save.await.with_context(unsaved)?.unzip();
        if name.is_some() {
            turn.left_at = refs.head;
        }
        match &mut turn.role {
            Role::Implementer(implementer) => implementer.snapshot = snapshot.or(earlier),
            Role::Reader {
                tree_changed,
                read_only,
            } => {
                *tree_changed |= name.is_some();
                *read_only = false;
            }
        }
        self.write(record)?;
        Ok(name)
    }
}

//! Turning what a worktree holds into a commit, without changing the worktree.

use std::{collections::BTreeSet, os::unix::fs::MetadataExt, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use subcrew_analysis::commit_message::LEFTOVERS;
use subcrew_proto as pb;

use super::{Origin, Scope, Secrets, Worktree, history::History};
use crate::{disk, fault::is_disk_full, git::Object, names::Sha};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub commit: Sha,
    pub tree: Sha,
    /// The agent's last commit, and the base if that was still being merged.
    pub built_on: Vec<Sha>,
    /// The agent's other branches and its stash, where `commit` does not hold them.
    pub aside: Vec<Sha>,
    /// The agent's `.git` is fit for another turn.
    pub intact: bool,
    #[serde(default)]
    pub unsaved: Vec<pb::Unsaved>,
    /// The remote's words, if it refuses the commit. Only the worktree and the clone then have it.
    #[serde(default)]
    pub refusal: Option<String>,
}

impl Worktree<'_> {
    /// If nothing has changed since the `earlier` snapshot, the commit is the same.
    pub async fn snapshot(
        &self,
        origin: &Origin,
        scope: &Scope,
        secrets: &Secrets,
        earlier: Option<&Snapshot>,
    ) -> Result<Snapshot> {
        if !self.exists() {
            if let Some(earlier) = earlier {
                return Ok(Snapshot {
                    intact: false,
                    ..earlier.clone()
                });
            }
            return Ok(Snapshot {
                commit: origin.commit.clone(),
                tree: self.repository.tree_of(&origin.commit).await?,
                ..Snapshot::default()
            });
        }
        self.unlock_index().await?;
        let secrets = &self.with_withheld_values(secrets)?;
        // It is large, and each caller up to the thread would hold a copy on the stack.
        let attempt = || Box::pin(self.try_snapshot(origin, scope, secrets, earlier));
        match attempt().await {
            Err(error) if !is_disk_full(&error) => {
                self.mend(origin).await?;
                attempt().await
            }
            snapshot => snapshot,
        }
    }

    /// Notes what `setup` has changed, so that it cannot pass for a turn's work.
    pub async fn note_prepared(
        &self,
        origin: &mut Origin,
        scope: &Scope,
        secrets: &Secrets,
    ) -> Result<()> {
        if origin.merging.is_none() {
            origin.prepared = Some(Box::pin(self.stage(origin, scope, secrets)).await?.tree);
        }
        Ok(())
    }

    /// Whether any file that is not ignored differs from the origin, or something was committed.
    pub async fn has_changed(&self, origin: &Origin) -> Result<bool> {
        if self.agent_refs().head.as_ref() != Some(&origin.commit) {
            return Ok(true);
        }
        self.differs(origin, &origin.commit).await
    }

    /// Whether any file that is not ignored differs from `commit`, which the manager's index holds.
    pub async fn differs(&self, origin: &Origin, commit: &Sha) -> Result<bool> {
        let found = match self.survey().await {
            Ok(found) => found,
            Err(_) => {
                self.mend(origin).await?;
                self.survey().await?
            }
        };
        let is_seen = |path: &PathBuf| !origin.is_private(path);
        let changed = BTreeSet::from_iter(found.changed.into_iter().filter(is_seen));
        if found.new.iter().chain(&found.nested).any(is_seen) {
            return Ok(true);
        } else if changed.is_empty() {
            return Ok(false);
        }
        let files = self.repository.files(commit).await?;
        let has_its_mode = |path: &PathBuf| {
            let runs = self
                .root
                .join(path)
                .metadata()
                .is_ok_and(|it| it.mode() & 0o100 != 0);
            runs == (files[path].mode == Object::PROGRAM)
        };
        let unedited = self.unedited(&changed, &files).await?;
        Ok(unedited != changed || !unedited.iter().all(has_its_mode))
    }

    /// Whether an edited or new file is empty, as a power cut leaves one, and is not of a kind that usually is.
    pub async fn has_emptied_files(&self, origin: &Origin) -> Result<bool> {
        let found = self.survey().await?;
        let is_marker = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(['.', '_']) || name == "py.typed"
        };
        let new = found.new.iter().filter(|path| !is_marker(path));
        let paths = found.changed.iter().chain(new);
        let paths = paths.filter(|path| !origin.is_private(path));
        let mut files = paths.filter_map(|path| self.found(path));
        Ok(files.any(|file| file.is_file() && file.len() == 0))
    }

    /// Undoes what keeps git from reading: an agent's `chmod`, or an index torn by a power cut.
    async fn mend(&self, origin: &Origin) -> Result<()> {
        disk::make_accessible(&self.root).await?;
        if self.tracked().await.is_err() {
            disk::remove(&self.index()).await?;
            self.git("read-tree")
                .arg(origin.tree().as_str())
                .run()
                .await?;
        }
        Ok(())
    }

    async fn try_snapshot(
        &self,
        origin: &Origin,
        scope: &Scope,
        secrets: &Secrets,
        earlier: Option<&Snapshot>,
    ) -> Result<Snapshot> {
        let refs = self.agent_refs();
        let known: Vec<_> = origin.merging.iter().chain([&origin.commit]).collect();
        let history = |tip| History { tip, known: &known };
        // With its `.git` gone, nothing says that the agent gave the merge up.
        let mut merging = refs.head.is_none() || refs.merging == origin.merging;
        let mut intact = refs.head.is_some();
        let mut head = refs.head.as_ref().filter(|head| **head != origin.commit);
        if let Some(tip) = head {
            if self.import(tip, &known).await? {
                let read = self.git("read-tree").args(["--reset", tip.as_str()]);
                read.run().await?;
            } else {
                (head, merging, intact) = (None, true, false);
            }
        }
        let staged = self.stage(origin, scope, secrets).await?;
        let mut leaks = staged.leaks;
        let may_keep = |tip| self.may_keep(history(tip), origin, scope, &staged.left_out);

        let (mut built_on, mut message) = (vec![origin.commit.clone()], String::new());
        if let Some(head) = head {
            let search = self.secrets_in_history(history(head), secrets);
            let (is_fit, found) = tokio::try_join!(may_keep(head), search)?;
            if is_fit && found.is_empty() {
                built_on[0] = head.clone();
            } else {
                message = secrets.mask.text(&self.messages(history(head)).await?);
                leaks.extend(found);
                if let Some(base) = &origin.merging {
                    merging |= self.repository.is_ancestor(base, head).await?;
                }
            }
        }
        let base = origin.merging.clone();
        built_on.extend(base.filter(|base| merging && *base != built_on[0]));

        let committed = self.repository.tree_of(&built_on[0]).await?;
        let mut tree = staged.tree.clone();
        if origin.prepared.as_ref() == Some(&tree) && built_on[0] == origin.commit {
            tree = committed.clone();
        }
        let commit = match earlier {
            _ if tree == committed && built_on.len() == 1 => built_on[0].clone(),
            Some(same) if same.tree == tree && same.built_on == built_on => same.commit.clone(),
            _ => {
                let message = match message.as_str() {
                    "" => LEFTOVERS,
                    own => own,
                };
                let (repository, author) = (self.repository, &secrets.author);
                repository.commit(&tree, &built_on, message, author).await?
            }
        };

        let mut aside = Vec::new();
        for tip in &refs.tips {
            if self.import(tip, &known).await? && !self.repository.is_ancestor(tip, &commit).await?
            {
                let search = self.secrets_in_history(history(tip), secrets);
                let (is_fit, found) = tokio::try_join!(may_keep(tip), search)?;
                aside.extend((is_fit && found.is_empty()).then(|| tip.clone()));
                leaks.extend(found);
            }
        }
        self.note_withheld(&leaks).await?;
        let mut unsaved = [leaks.unsaved(), staged.unsaved].concat();
        for file in &mut unsaved {
            file.path = secrets.mask.text(&file.path);
        }
        Ok(Snapshot {
            commit,
            tree,
            built_on,
            aside,
            intact,
            unsaved,
            refusal: None,
        })
    }
}

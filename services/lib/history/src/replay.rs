//! The trees that a run's steps come to on top of another commit.

use std::collections::{HashMap, hash_map::Entry};

use anyhow::Result;
use subcrew_git::{Merge, Sha, fields};

use crate::Work;

/// The run's steps up to `step` are in the history of `commit`, as they are or in other commits.
#[derive(Clone)]
pub(crate) struct Arrival {
    pub step: usize,
    pub commit: Sha,
}

pub(crate) struct Replay<'a> {
    work: &'a Work,
    start: Sha,
    /// What `start` has of the run already.
    arrival: Option<Arrival>,
    merges: HashMap<usize, Merge>,
}

/// The first step that is still to come.
pub(crate) fn next_step(arrival: &Option<Arrival>) -> usize {
    arrival.as_ref().map_or(0, |arrival| arrival.step + 1)
}

impl<'a> Replay<'a> {
    pub fn new(work: &'a Work, start: Sha, arrival: Option<Arrival>) -> Self {
        Self {
            work,
            start,
            arrival,
            merges: HashMap::new(),
        }
    }

    /// The step that a merge of `step` must count as merged. None if git can see that by itself.
    pub async fn arrived(&self, step: usize) -> Result<Option<&'a Sha>> {
        let (work, Some(arrival)) = (self.work, &self.arrival) else {
            return Ok(None);
        };
        let is_plain = work
            .contains(&work.steps[step].commit, &arrival.commit)
            .await?;
        Ok((!is_plain).then(|| &work.steps[arrival.step].commit))
    }

    /// The step, merged into the start.
    pub async fn merge(&mut self, step: usize) -> Result<&Merge> {
        let (work, theirs) = (self.work, &self.work.steps[step]);
        let arrived = match self.merges.contains_key(&step) {
            true => None,
            false => self.arrived(step).await?,
        };
        let free = match self.merges.entry(step) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(free) => free,
        };
        let mut checked = work.story.checked_merges.iter().rev();
        let checked = checked.find(|it| self.start == it.onto && theirs.commit == it.head);
        let tree = match checked {
            // It was made with the user's merge drivers, which need not be at hand here.
            Some(checked) => Sha::parse(&checked.tree)?,
            None if self.start == *work.first_base() => theirs.tree.clone(),
            None => {
                let ours = match arrived {
                    Some(arrived) => {
                        subcrew_git::as_if_merged(&work.git_dir, &self.start, arrived).await?
                    }
                    None => self.start.clone(),
                };
                let (scratch, sides) = (std::env::temp_dir(), [&ours, &theirs.commit]);
                let merge = subcrew_git::merge(&work.git_dir, &scratch, sides, |git| git);
                return Ok(free.insert(merge.await?));
            }
        };
        Ok(free.insert(Merge {
            tree,
            conflicts: Vec::new(),
            sides: Vec::new(),
        }))
    }

    /// The tree after a step. As in a rebase, a file with a conflict is as the first later step that merges
    /// cleanly has resolved it. None: there is no such step.
    pub async fn tree(&mut self, step: usize) -> Result<Option<Sha>> {
        let own = self.merge(step).await?;
        let (tree, conflicts) = (own.tree.clone(), own.conflicts.clone());
        if conflicts.is_empty() {
            return Ok(Some(tree));
        }
        for later in step + 1..self.work.steps.len() {
            let merge = self.merge(later).await?;
            if merge.conflicts.is_empty() {
                let resolved = merge.tree.clone();
                return self
                    .with_files(&tree, &conflicts, &resolved)
                    .await
                    .map(Some);
            }
        }
        Ok(None)
    }

    /// `tree`, with `paths` as they are in `source`.
    async fn with_files(&self, tree: &Sha, paths: &[String], source: &Sha) -> Result<Sha> {
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        let git = |verb| {
            let git = self.work.git(verb).on_files(scratch.path(), &index);
            git.setting("core.sparseCheckout=false")
                .setting("core.splitIndex=false")
        };
        let differences = git("diff-tree").args(["-r", "-z", "--raw", "--no-renames"]);
        let differences = differences
            .args([tree.as_str(), source.as_str()])
            .run()
            .await?;
        let (mut fields, mut entries) = (fields(&differences), Vec::new());
        // Each is `:<old mode> <new mode> <old object> <new object> <status>`, and then its path.
        while let (Some(change), Some(path)) = (fields.next(), fields.next()) {
            let change = Vec::from_iter(change.split(|byte| *byte == b' '));
            let name = String::from_utf8_lossy(path);
            if let [_, mode, _, object, _] = change[..]
                && paths.iter().any(|it| *it == name || it == ".")
            {
                entries.extend([mode, b" ", object, b"\t", path, b"\0"].concat());
            }
        }
        git("read-tree").arg(tree.as_str()).run().await?;
        let update = git("update-index").args(["-z", "--index-info"]);
        update.input(entries).run().await?;
        git("write-tree").sha().await
    }
}

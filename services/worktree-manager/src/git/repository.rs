//! A project's bare clone: the objects that its worktrees borrow.
//!
//! `refs/whole/<commit>` marks a commit whose reachable objects are all present. The commit object alone
//! does not prove this, as a fetch can be interrupted.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use tokio::sync::Mutex;

use super::{Author, Files, Git, Remote, UserSettings, directory};
use crate::{
    disk::{self, Guard},
    names::Sha,
};

const CLONE: &str = "clone.git";
/// Shared by all who use the clone, and held alone to remove it.
const IN_USE: &str = "clone.guard";
const FETCHING: &str = "fetch.guard";
const WHOLE: &str = "refs/whole";
const LFS: &str = "lfs";
const UNFINISHED: &str = "clone.unfinished";

pub struct Repository {
    pub(super) dir: PathBuf,
    pub(super) remote: Remote,
    pub user: UserSettings,
    /// The tree that was listed last. Several steps of a save ask for the same one.
    pub(super) listed: Mutex<Option<(Sha, Arc<Files>)>>,
    _in_use: Guard,
}

impl Repository {
    /// Opens the clone, or makes an empty one for objects named like `sample`.
    pub async fn open(project_dir: &Path, remote: Remote, sample: &Sha) -> Result<Self> {
        let repository = Self {
            _in_use: Guard::share(&project_dir.join(IN_USE)).await?,
            dir: project_dir.join(CLONE),
            remote,
            user: UserSettings::default(),
            listed: Mutex::default(),
        };
        if !repository.dir.exists() {
            let _alone = repository.lock_fetches().await?;
            if !repository.dir.exists() {
                let unfinished = project_dir.join(UNFINISHED);
                disk::remove(&unfinished).await?;
                lay_out(&unfinished, sample)
                    .and_then(|()| fs::rename(&unfinished, &repository.dir))
                    .with_context(|| format!("cannot create {}", repository.dir.display()))?;
            }
        }
        Ok(repository)
    }

    /// Removes the clone if nobody has it open and `is_borrowed` says no. Returns the bytes freed.
    pub async fn discard(
        project_dir: &Path,
        is_borrowed: impl FnOnce() -> Result<bool>,
    ) -> Result<u64> {
        let (dir, unfinished) = (project_dir.join(CLONE), project_dir.join(UNFINISHED));
        let alone = Guard::try_take(&project_dir.join(IN_USE))?;
        if alone.is_none() || !dir.exists() || is_borrowed()? {
            return Ok(0);
        }
        let bytes = disk::size(&dir).await;
        disk::remove(&unfinished).await?;
        fs::rename(&dir, &unfinished)?;
        disk::remove(&unfinished).await?;
        Ok(bytes)
    }

    /// Empties the clone if git finds it damaged, so that jobs fetch again what they need. Says whether it did.
    pub async fn empty_if_damaged(project_dir: &Path) -> Result<bool> {
        let _alone = Guard::take(&project_dir.join(FETCHING)).await?;
        let dir = project_dir.join(CLONE);
        let check = Git::new(&dir, "fsck").args(["--no-dangling", "--no-progress"]);
        if !dir.exists() || check.limit(1 << 20).output().await?.code() == Some(0) {
            return Ok(false);
        }
        let marks = fs::read_dir(dir.join(WHOLE))
            .into_iter()
            .flatten()
            .flatten();
        let mut commits = marks.flat_map(|it| Sha::parse(&it.file_name().to_string_lossy()));
        let Some(sample) = commits.next() else {
            return disk::remove(&dir).await.and(Ok(true));
        };
        // The marks go first. The folder of objects stays, as agents at work have it in their sandboxes.
        disk::remove(&dir.join(WHOLE)).await?;
        let objects = dir.join("objects");
        for folder in [&dir, &objects] {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            for path in entries.map(|it| it.path()).filter(|it| *it != objects) {
                disk::remove(&path).await?;
            }
        }
        Ok(lay_out(&dir, &sample).map(|()| true)?)
    }

    /// Fetches take turns, because each may rewrite the list of shallow commits.
    pub(super) async fn lock_fetches(&self) -> Result<Guard> {
        Guard::take(&self.dir.with_file_name(FETCHING)).await
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn objects(&self) -> PathBuf {
        self.dir.join("objects")
    }

    /// What a worktree's own git reads of the clone: its objects and, through a link, those of Git LFS.
    pub fn borrowed(&self) -> Vec<PathBuf> {
        let lfs = Some(self.dir.join(LFS)).filter(|link| link.exists());
        [self.objects()].into_iter().chain(lfs).collect()
    }

    /// From now on, checkouts, commits and merges come out as those of the user's own git.
    pub fn follow(&mut self, user: UserSettings) -> Result<()> {
        user.copy_attributes(&self.dir)?;
        if let Some(folder) = user.lfs_folder() {
            // Git LFS looks beside the objects that a repository borrows. The link may be there already.
            let _ = std::os::unix::fs::symlink(folder, self.dir.join(LFS));
        }
        self.user = user;
        Ok(())
    }

    pub fn git(&self, verb: &'static str) -> Git {
        Git::new(&self.dir, verb)
    }

    pub(super) fn whole_ref(commit: &Sha) -> String {
        format!("{WHOLE}/{commit}")
    }

    pub fn has(&self, commit: &Sha) -> bool {
        self.dir.join(Self::whole_ref(commit)).exists()
    }

    pub fn note_whole(&self, commit: &Sha) -> Result<()> {
        if self.has(commit) {
            return Ok(());
        }
        let path = self.dir.join(Self::whole_ref(commit));
        disk::replace(&path, &self.dir, format!("{commit}\n").as_bytes())
    }

    /// Prints a pack of what the lines of `revisions` select.
    pub fn pack(&self, revisions: String) -> Git {
        let git = self.git("pack-objects").setting("pack.useBitmaps=false");
        git.args(["--revs", "--stdout", "--quiet", "--window=0"])
            .input(revisions)
    }

    pub async fn tree_of(&self, commit: &Sha) -> Result<Sha> {
        let git = self.git("rev-parse").arg("--verify");
        git.arg(format!("{commit}^{{tree}}")).sha().await
    }

    /// A commit counts as its own ancestor.
    pub async fn is_ancestor(&self, ancestor: &Sha, of: &Sha) -> Result<bool> {
        if ancestor == of {
            return Ok(true);
        }
        let git = self.git("merge-base").arg("--is-ancestor");
        let output = git.args([ancestor.as_str(), of.as_str()]).output().await?;
        match output.code() {
            Some(code @ (0 | 1)) => Ok(code == 0),
            _ => Err(output.error()),
        }
    }

    pub async fn commit(
        &self,
        tree: &Sha,
        parents: &[Sha],
        message: &str,
        author: &Author,
    ) -> Result<Sha> {
        let git = author.signs(self.git("commit-tree")).arg(tree.as_str());
        git.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .input(commit_message(message))
            .sha()
            .await
    }
}

fn lay_out(dir: &Path, sample: &Sha) -> io::Result<()> {
    directory::create(dir, sample, "none", "[core]\n\tbare = true\n")?;
    fs::create_dir(dir.join(WHOLE))
}

pub(super) fn commit_message(text: &str) -> String {
    format!("{}\n", text.trim_end().replace('\0', ""))
}

//! The worktree's `.git`, which belongs to the agent.
//!
//! Git runs with it only while it is new. Afterwards its refs are read as plain files, and its
//! objects are copied by a git that hashes each of them again.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use walkdir::WalkDir;

use super::Worktree;
use crate::{
    assignment::Holder,
    disk,
    fault::is_disk_full,
    git::{self, ProjectRef, directory, fields},
    names::Sha,
};

/// These win over the user's global configuration, which the agent's git reads.
const CONFIG: &str = "[core]
\tbare = false
\thooksPath = /dev/null
\teol = lf
\tfsmonitor = false
[commit]
\tgpgSign = false
[tag]
\tgpgSign = false
[gc]
\tauto = 0
[maintenance]
\tauto = false
";

const MAX_REF_FILE: u64 = 64 << 20;

/// Where the agent left its refs.
pub struct Refs {
    /// Absent if the directory is gone or broken.
    pub head: Option<Sha>,
    /// A merge in progress.
    pub merging: Option<Sha>,
    /// Its branches and its stash, but for those that are at `head` or saved already.
    pub tips: BTreeSet<Sha>,
}

impl Worktree<'_> {
    pub(super) fn agent_git(&self) -> PathBuf {
        self.root.join(".git")
    }

    pub(super) fn create_agent_git(
        &self,
        commit: &Sha,
        holder: &Holder,
        project_refs: &[ProjectRef],
    ) -> Result<()> {
        let (dir, user) = (self.agent_git(), &self.repository.user);
        let branch = format!("task-{}", holder.node);
        let config = [CONFIG, &user.for_worktree(), &holder.author.section()].concat();
        directory::create(&dir, commit, &branch, &config)?;
        user.copy_attributes(&dir)?;
        let mut packed = String::new();
        for project_ref in project_refs {
            match project_ref {
                ProjectRef::Direct(name, object) => packed += &format!("{object} {name}\n"),
                ProjectRef::Symbolic(name, target) => {
                    let file = dir.join(name);
                    file.parent().map_or(Ok(()), fs::create_dir_all)?;
                    fs::write(file, format!("ref: {target}\n"))?;
                }
            }
        }
        fs::write(dir.join("packed-refs"), packed)?;
        fs::write(dir.join("refs/heads").join(branch), format!("{commit}\n"))?;
        let borrowed = [self.repository.objects().as_os_str().as_bytes(), b"\n"].concat();
        fs::write(dir.join("objects/info/alternates"), borrowed)?;
        let shallow = self.repository.dir().join("shallow");
        if shallow.exists() {
            fs::copy(shallow, dir.join("shallow"))?;
        }
        // Git trusts the recorded times of only those files that are older than the index.
        Ok(disk::copy_with_time(&self.index(), &dir.join("index"))?)
    }

    /// Leaves a `.git` that was just created as `git merge --no-commit` would.
    pub(super) fn note_merge(&self, base: &Sha) -> io::Result<()> {
        let dir = self.agent_git();
        fs::write(dir.join("MERGE_HEAD"), format!("{base}\n"))?;
        fs::write(dir.join("MERGE_MODE"), "no-ff")?;
        fs::write(dir.join("MERGE_MSG"), "Merge the run's head\n")
    }

    /// Gives a `.git` that was just created the user's remotes. A check may fetch, and an agent may not.
    pub(super) fn add_remotes(&self) -> io::Result<()> {
        let config = self.agent_git().join("config");
        let mut config = fs::File::options().append(true).open(config)?;
        io::Write::write_all(&mut config, self.repository.user.remotes().as_bytes())
    }

    /// Whether `setup` or the agent has switched git's hooks on, as Husky's installation does.
    pub fn has_hooks(&self) -> bool {
        let config = read(&self.agent_git().join("config"));
        config.is_some_and(|config| !config.contains("hooksPath = /dev/null"))
    }

    pub fn agent_refs(&self) -> Refs {
        let dir = self.agent_git();
        let mut refs = BTreeMap::new();
        let packed = read(&dir.join("packed-refs")).unwrap_or_default();
        for (sha, name) in packed.lines().filter_map(|line| line.split_once(' ')) {
            refs.extend(Sha::parse(sha).ok().map(|sha| (PathBuf::from(name), sha)));
        }
        let loose = ["refs/heads", "refs/stash"]
            .map(|name| WalkDir::new(dir.join(name)).follow_root_links(false));
        for entry in loose.into_iter().flatten().flatten() {
            let name = entry.path().strip_prefix(&dir).ok().map(Path::to_owned);
            refs.extend(name.zip(read_sha(entry.path())));
        }
        refs.retain(|name, _| name.starts_with("refs/heads") || name == Path::new("refs/stash"));
        let head = read(&dir.join("HEAD")).unwrap_or_default();
        let head = match head.trim().strip_prefix("ref: ") {
            Some(name) => refs.get(Path::new(name)).cloned(),
            None => Sha::parse(head.trim()).ok(),
        };
        refs.retain(|_, tip| head.as_ref() != Some(tip) && !self.repository.has(tip));
        Refs {
            head,
            merging: read_sha(&dir.join("MERGE_HEAD")),
            tips: refs.into_values().collect(),
        }
    }

    /// Copies the history of `tip` into the clone, which has that of `known`. False if it is broken.
    pub(super) async fn import(&self, tip: &Sha, known: &[&Sha]) -> Result<bool> {
        let known: String = known.iter().map(|commit| format!("^{commit}\n")).collect();
        let pack = self.repository.pack(format!("{tip}^{{commit}}\n{known}"));
        let pack = pack.on_files(&self.root, &self.index());
        let pack = pack.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", ".git/objects");
        let unpack = self.repository.git("unpack-objects").arg("-q");
        let (packed, unpacked) = pack.pipe(unpack).await?;
        match (packed.code(), unpacked.success()) {
            (Some(0), Ok(_)) => Ok(true),
            (_, Err(error)) if is_disk_full(&error) => Err(error),
            (Some(128), _) => {
                tracing::warn!("an agent's commits are broken: {:#}", packed.error());
                Ok(false)
            }
            (_, unpacked) => unpacked.and(Err(packed.error())),
        }
    }

    /// The files in the agent's index, and those of them that are ignored. An index that is broken has none.
    pub(super) async fn agent_index(&self) -> (BTreeSet<PathBuf>, BTreeSet<PathBuf>) {
        let index = self.agent_git().join("index");
        if !index.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Default::default();
        }
        let all = || {
            let git = self.repository.git("ls-files").on_files(&self.root, &index);
            git.args(["-z", "--cached"])
        };
        let ignored = self.with_excludes(all().arg("--ignored"));
        let (all, ignored) = tokio::join!(all().run(), ignored.run());
        let paths =
            |listed: Result<Vec<u8>>| fields(&listed.unwrap_or_default()).map(git::path).collect();
        (paths(all), paths(ignored))
    }
}

/// A small, regular file. A pipe would never end.
pub fn read(path: &Path) -> Option<String> {
    let found = path.symlink_metadata().ok()?;
    let is_usable = found.is_file() && found.len() <= MAX_REF_FILE;
    is_usable.then(|| fs::read_to_string(path).ok())?
}

fn read_sha(path: &Path) -> Option<Sha> {
    Sha::parse(read(path)?.trim()).ok()
}

//! The user's checkout, which `finish --merge` moves to a checked commit or leaves as it was.
//!
//! `git merge` does the moving, so filters, attributes and sparse checkouts work as they always do. It runs
//! no hook, which could call what it has just written. It writes the files, then the index, then the branch,
//! and undoes nothing if it fails on the way.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::{self, File},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use subcrew_git::UserGit;

use crate::{
    error::{Error, Result, failed, usage},
    project::Repository,
    terminal::{self, Page},
    view::counted,
};

/// In the checkout's git directory. It is locked by the `finish` that reads or moves the checkout.
const LOCK_FILE: &str = "subcrew-finish";
/// Git's exit code when it gives up half-way. It has another for a merge that it refuses to begin.
const FATAL: i32 = 128;
const PATHS_AT_ONCE: usize = 200;
const NO_HOOKS: &str = "core.hooksPath=/dev/null";

/// Relative to the top of the checkout.
type Paths = BTreeSet<PathBuf>;

/// No other `finish` touches the checkout until this is dropped.
pub struct Checkout {
    /// In the user's folder, which git then keeps even if the merge empties it.
    here: UserGit,
    top: UserGit,
    root: PathBuf,
    git_dir: PathBuf,
    _lock: File,
}

#[derive(PartialEq)]
pub struct Position {
    pub branch: String,
    pub commit: String,
}

impl Checkout {
    pub fn lock(repository: &Repository) -> Result<Self> {
        let (root, git_dir) = (repository.root()?, repository.git.path("--git-dir")?);
        let path = git_dir.join(LOCK_FILE);
        let lock = File::create(&path).map_err(Error::file("create", &path))?;
        if lock.try_lock().is_err() {
            terminal::say("Waiting for another `subcrew finish` in this checkout.");
            lock.lock().map_err(Error::file("lock", &path))?;
        }
        Ok(Self {
            here: repository.git.clone(),
            top: repository.git.in_folder(&root),
            root,
            git_dir,
            _lock: lock,
        })
    }

    /// Where the checkout is, if that is a branch and nothing is uncommitted.
    pub fn clean_position(&self) -> Result<Position> {
        let (Some(branch), Some(commit)) = (self.top.branch(), self.top.commit("HEAD")) else {
            return Err(Error::usage("no branch with a commit is checked out")
                .hint("switch to the branch to merge into"));
        };
        let changes = self.uncommitted()?;
        if let Some(first) = changes.first() {
            let (paths, first) = (counted(changes.len(), "path"), first.display());
            return Err(
                usage!("{branch} has uncommitted changes ({paths}, such as {first})")
                    .hint("commit or stash them first; nothing was changed"),
            );
        }
        Ok(Position { branch, commit })
    }

    /// Fails unless the checkout is still at `position`, with nothing uncommitted.
    pub fn expect(&self, position: &Position) -> Result<()> {
        if self.clean_position()? == *position {
            return Ok(());
        }
        let branch = &position.branch;
        Err(
            failed!("the checkout moved while the merge into {branch} was checked")
                .hint("this command changed nothing; run it again"),
        )
    }

    /// Git would run such a script in the middle of the merge, as the run has changed it.
    fn refuse_changed_scripts(&self, changed: &Paths, to: &str) -> Result<()> {
        let settings = r"^(filter\..+\.(clean|smudge|process)|core\.fsmonitor)$";
        let commands = self.top.find(&["config", "--get-regexp", settings]);
        let commands = commands.unwrap_or_default();
        let scripts = subcrew_sandbox::scripts_in(&commands, &self.root).into_iter();
        let mut scripts = scripts.flat_map(|script| self.root.join(script).canonicalize());
        let is_changed = |script: &PathBuf| {
            script
                .strip_prefix(&self.root)
                .is_ok_and(|it| changed.contains(it))
        };
        match scripts.find(is_changed) {
            None => Ok(()),
            Some(script) => Err(failed!(
                "the run changes {}, which your git would run outside the sandbox as it checks the files out",
                script.display()
            )
            .hint(format!("nothing was changed; once you have read that script, `git merge --ff-only {to}` merges"))),
        }
    }

    /// Moves the checkout from where it is known to be to a descendant of that commit.
    pub fn advance(&self, from: &Position, to: &str) -> Result<()> {
        let changed = self.differences(&[&from.commit, to])?;
        self.refuse_changed_scripts(&changed, to)?;
        let mut absent = changed.clone();
        absent.retain(|path| self.root.join(path).symlink_metadata().is_err());
        // Git refuses this too if a file that is not committed stands in the way.
        let merged = self.here.as_user(&[
            "-c",
            NO_HOOKS,
            "merge",
            "--quiet",
            "--ff-only",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            to,
        ])?;
        let words = merged.stderr.trim_start_matches("fatal: ");
        let branch = &from.branch;
        if self.top.contains(&format!("refs/heads/{branch}"), to) {
            // What filters had to say.
            if !words.is_empty() {
                terminal::note(Page::new().block(0, words));
            }
            return Ok(());
        }
        if merged.code() == Some(0) {
            let cause = format!("another command moved the checkout away from {branch}");
            return Err(Error::failed(cause).hint("`git reflog` shows where the merge went"));
        }
        let gave_up = merged.code() == Some(FATAL);
        let undone = self.undo(&from.commit, to, &changed, &absent, gave_up);
        let error = failed!("git merge: {words}");
        Err(match undone.and_then(|()| self.uncommitted()) {
            Ok(left) if left.is_disjoint(&changed) => error.hint(format!(
                "this command left {branch} and the checkout as they were; put that right, and run it again"
            )),
            Ok(_) => error.hint("files of this merge have uncommitted changes; see `git status`"),
            Err(why) => error.hint(format!(
                "a part of the merge may be in the checkout ({}); see `git status`",
                why.cause
            )),
        })
    }

    /// Takes back what a failed merge wrote. Of the `changed` paths, the `absent` ones did not exist before.
    fn undo(
        &self,
        from: &str,
        to: &str,
        changed: &Paths,
        absent: &Paths,
        gave_up: bool,
    ) -> Result<()> {
        // Then the changes are those of another git command, which is still at work.
        let is_busy = |name: &&str| self.git_dir.join(name).exists();
        if ["index.lock", "MERGE_HEAD"].iter().any(is_busy) {
            return Ok(());
        }
        let index_differs_from = |commit| self.differences(&["--cached", commit]);
        if index_differs_from(from)?.is_disjoint(changed) {
            return self.undo_files(to, changed, absent);
        }
        let is_staged = index_differs_from(to)?.is_disjoint(changed)
            && !index_differs_from("HEAD")?.is_disjoint(changed);
        if gave_up && is_staged {
            self.top
                .change(&["-c", NO_HOOKS, "update-index", "-q", "--refresh"])?;
            let back = [
                "-c",
                NO_HOOKS,
                "read-tree",
                "-mu",
                "--no-recurse-submodules",
                to,
                from,
            ];
            self.top.change(&back)?;
        }
        Ok(())
    }

    /// For a merge that got no further than the files. One with any other content than the merge's is kept.
    fn undo_files(&self, to: &str, changed: &Paths, absent: &Paths) -> Result<()> {
        let unmerged = self.differences(&[to])?;
        let added = self.differences(&["--cached", "--diff-filter=D", to])?;
        let removed = self.differences(&["--cached", "--diff-filter=A", to])?;
        let is_written = |path: &&PathBuf| match added.contains(*path) {
            true => absent.contains(*path),
            false => !unmerged.contains(*path) && !removed.contains(*path),
        };
        for path in changed.iter().filter(is_written) {
            let file = self.root.join(path);
            if file.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
                fs::remove_file(&file).map_err(Error::file("remove", &file))?;
            }
            let folders = path.ancestors().skip(1);
            for folder in folders.filter(|folder| *folder != Path::new("")) {
                // Only an empty one goes.
                let _ = fs::remove_dir(self.root.join(folder));
            }
        }
        if self.differences(&["--diff-filter=D"])?.is_disjoint(changed) {
            return Ok(());
        }
        // This writes the missing files, and fails for those that exist. The caller looks at the result.
        Ok(self
            .top
            .as_user(&["-c", NO_HOOKS, "checkout-index", "-aqu"])
            .map(drop)?)
    }

    /// The tracked files that were changed since the last commit.
    fn uncommitted(&self) -> Result<Paths> {
        let status = ["status", "--porcelain=v2", "-z", "--no-renames", "-uno"];
        let status = self.top.bytes(&status)?;
        let (mut changed, mut doubtful) = (Paths::new(), Vec::new());
        for entry in status.split(|byte| *byte == 0) {
            let count = if entry.starts_with(b"u") { 11 } else { 9 };
            let fields: Vec<_> = entry.splitn(count, |byte| *byte == b' ').collect();
            match fields[..] {
                [b"1", b".M", _, _, mode, new_mode, _, blob, path]
                    if mode == new_mode
                        && mode.starts_with(b"100")
                        && let Ok(path) = str::from_utf8(path) =>
                {
                    doubtful.push((path, blob));
                }
                [b"1" | b"u", .., path] => drop(changed.insert(OsStr::from_bytes(path).into())),
                _ => {}
            }
        }
        // Git lists a file that nobody touched if it was committed before its `eol` or `filter` attribute was set.
        for files in doubtful.chunks(PATHS_AT_ONCE) {
            let mut hash = vec!["hash-object", "--no-filters", "--"];
            hash.extend(files.iter().map(|(path, _)| path));
            let hashes = self.top.text(&hash)?;
            let files = files.iter().zip(hashes.lines());
            let differing = files.filter(|((_, blob), hash)| *blob != hash.as_bytes());
            changed.extend(differing.map(|((path, _), _)| path.into()));
        }
        Ok(changed)
    }

    /// The paths that `git diff` lists with these arguments.
    fn differences(&self, between: &[&str]) -> Result<Paths> {
        let diff = [
            "-c",
            NO_HOOKS,
            "-c",
            "diff.autoRefreshIndex=true",
            "diff",
            "--name-only",
        ];
        let diff = [&diff[..], &["-z", "--no-renames"], between, &["--"]].concat();
        let listed = self.top.bytes(&diff)?;
        let paths = listed.split(|byte| *byte == 0).filter(|it| !it.is_empty());
        Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
    }
}

//! What a clone remembers of its pushes for a run: two refs that the remote has, near the run's head.
//!
//! A push costs time for each ref that the remote shows, and a run adds three for each task. The
//! user's own repository is therefore told to show, of all transit refs, only these and the node's.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::Repository;
use crate::names::{Id, Sha};

const LAST_PUSH: &str = "last";
const LAST_MERGE: &str = "merge";

pub struct Landmarks(PathBuf);

impl Repository {
    pub fn landmarks(&self, run: &Id) -> Landmarks {
        Landmarks(self.dir.join("pushed").join(run.as_str()))
    }
}

impl Landmarks {
    pub(super) fn exist(&self) -> bool {
        self.0.exists()
    }

    pub(super) fn note_push(&self, name: &str) -> io::Result<()> {
        self.note(LAST_PUSH, name)
    }

    pub fn note_merge(&self, name: &str) -> io::Result<()> {
        self.note(LAST_MERGE, name)
    }

    fn note(&self, file: &str, name: &str) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        let mut whole = tempfile::NamedTempFile::new_in(&self.0)?;
        io::Write::write_all(&mut whole, name.as_bytes())?;
        whole.persist(self.0.join(file))?;
        Ok(())
    }

    fn read(&self, file: &str) -> Option<String> {
        let name = fs::read_to_string(self.0.join(file)).ok()?;
        // It goes into a path and a shell's command.
        let is_plain = |part| Id::parse(part).is_ok();
        name.split('/').all(is_plain).then(|| name.clone())
    }

    /// What the landmarks hold now in the repository `git_dir`, as far as they are files there.
    pub(super) fn commits(&self, git_dir: &Path) -> Vec<Sha> {
        let commit = |file| Sha::read(&fs::read(git_dir.join(self.read(file)?)).ok()?).ok();
        [LAST_PUSH, LAST_MERGE]
            .into_iter()
            .filter_map(commit)
            .collect()
    }

    /// The far end's options for a push to the transit ref `name` and to others of its node. A
    /// landmark that is gone only makes the push send more.
    pub(super) fn options(&self, name: &str) -> Option<String> {
        let node = name.rsplit_once('/')?.0.to_owned();
        let shown = [node, self.read(LAST_PUSH)?]
            .into_iter()
            .chain(self.read(LAST_MERGE));
        let shown = shown.map(|name| format!(" -c 'receive.hideRefs=!{name}'"));
        Some(shown.fold(
            "-c receive.hideRefs=refs/subcrew".into(),
            |all: String, one| all + &one,
        ))
    }
}

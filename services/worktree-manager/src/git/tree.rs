//! The files of a tree or of an index.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};

use super::{Git, Repository, fields};
use crate::names::Sha;

pub type Files = BTreeMap<PathBuf, Object>;

/// What a tree or an index holds at one path.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub mode: u32,
    pub object: Sha,
}

impl Object {
    pub const FILE: u32 = 0o100644;
    pub const PROGRAM: u32 = 0o100755;
    pub const SUBMODULE: u32 = 0o160000;

    /// Reads a line of `ls-tree` or `ls-files --stage`, in which the object is the `column`th word.
    pub fn read(line: &[u8], column: usize) -> Option<(PathBuf, Self)> {
        let tab = line.iter().position(|byte| *byte == b'\t')?;
        let words: Vec<_> = str::from_utf8(&line[..tab]).ok()?.split(' ').collect();
        let entry = Self {
            mode: u32::from_str_radix(words.first()?, 8).ok()?,
            object: Sha::parse(words.get(column)?).ok()?,
        };
        Some((path(&line[tab + 1..]), entry))
    }

    /// It is neither a link nor a submodule.
    pub fn is_file(&self) -> bool {
        matches!(self.mode, Self::FILE | Self::PROGRAM)
    }

    /// Input for `update-index -z --index-info` that puts it at `path`. Mode 0 takes the path out.
    pub fn at(&self, path: &Path) -> Vec<u8> {
        let start = format!("{:o} {}\t", self.mode, self.object);
        [start.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
    }
}

pub fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Input for a git that reads paths with `-z --stdin`.
pub fn path_list<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    let ended = paths
        .into_iter()
        .map(|path| [path.as_os_str().as_bytes(), b"\0"]);
    ended.flatten().flatten().copied().collect()
}

pub async fn files(git_dir: &Path, tree: &Sha) -> Result<Files> {
    let git = Git::new(git_dir, "ls-tree").args(["-r", "-z", tree.as_str()]);
    let listed = git.run().await?;
    let files: Option<Files> = fields(&listed).map(|line| Object::read(line, 2)).collect();
    files.context("git listed a file in an unknown form")
}

impl Repository {
    pub async fn files(&self, tree: &Sha) -> Result<Arc<Files>> {
        let mut listed = self.listed.lock().await;
        if let Some((_, files)) = listed.as_ref().filter(|(known, _)| known == tree) {
            return Ok(files.clone());
        }
        let files = Arc::new(files(&self.dir, tree).await?);
        *listed = Some((tree.clone(), files.clone()));
        Ok(files)
    }
}

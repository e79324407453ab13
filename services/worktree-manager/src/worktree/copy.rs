//! The untracked files that a worktree is given from the user's checkout.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result};
use subcrew_host::link_to;
use subcrew_proto as pb;
use walkdir::WalkDir;

use super::{Worktree, listing::Listing};
use crate::{disk, fault::needs_person};

impl Worktree<'_> {
    /// Copies what `workspace.copy` names and the commit does not track. Returns the paths that must
    /// stay out of commits.
    pub(super) async fn copy_in(
        &self,
        listing: Listing,
        workspace: &pb::Workspace,
    ) -> Result<Vec<PathBuf>> {
        let wanted = workspace.copy.iter().map(|entry| relative(entry));
        let mut pending = wanted.collect::<Result<Vec<_>>>()?;
        let checkout = Path::new(&workspace.checkout);
        let mut private = self.link_readable(workspace)?;
        while let Some(path) = pending.pop() {
            let (source, target) = (checkout.join(&path), self.root.join(&path));
            let is_there = checkout.is_absolute() && source.exists();
            if listing.tracks_under(&path) {
                if is_there && source.is_dir() {
                    for entry in fs::read_dir(&source)? {
                        pending.push(path.join(entry?.file_name()));
                    }
                }
                continue;
            }
            // A link in the commit must not lead the copy out of the worktree.
            if is_there && !disk::is_obstructed(&self.root, &path) {
                disk::remove(&target).await?;
                tokio::task::spawn_blocking(move || copy(&source, &target))
                    .await?
                    .with_context(|| format!("cannot copy {}", path.display()))?;
            }
            private.push(path);
        }
        Ok(private)
    }

    /// Has each relative path of `workspace.readable` lead from here to where it leads from the checkout.
    /// Returns those that lie in the worktree.
    fn link_readable(&self, workspace: &pb::Workspace) -> Result<Vec<PathBuf>> {
        let mut inside = Vec::new();
        for path in workspace
            .readable
            .iter()
            .filter(|_| !workspace.checkout.is_empty())
        {
            let places = [&self.root, Path::new(&workspace.checkout)].map(|top| link_to(top, path));
            let [Some(link), Some(target)] = places else {
                continue;
            };
            let is_inside = link.starts_with(&self.root);
            // The way may lead through the commit's own links, or through one that was made here.
            let is_through_link = link
                .ancestors()
                .skip(1)
                .take_while(|it| !self.root.starts_with(it))
                .any(Path::is_symlink);
            if is_through_link
                || link
                    .symlink_metadata()
                    .is_ok_and(|it| is_inside || !it.is_symlink())
            {
                continue;
            }
            if fs::read_link(&link).is_ok_and(|it| it != target) {
                fs::remove_file(&link)?;
            }
            link.parent().map_or(Ok(()), fs::create_dir_all)?;
            match std::os::unix::fs::symlink(target, link) {
                // Worktrees share the links beside them.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                linked => linked.with_context(|| format!("cannot link {path}"))?,
            }
            inside.extend(is_inside.then(|| path.into()));
        }
        Ok(inside)
    }
}

fn relative(entry: &str) -> Result<PathBuf> {
    let parts = Path::new(entry).components();
    let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
    let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
    if path.file_name().is_some() && path.components().all(is_plain) {
        return Ok(path);
    }
    let cause = format!("`copy` names {entry:?}, which is not a path among the checkout's files");
    Err(needs_person(cause))
}

/// Follows `source` if it is a link, and keeps the links within a folder as they are.
fn copy(source: &Path, target: &Path) -> io::Result<()> {
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    for entry in WalkDir::new(source) {
        let entry = entry?;
        let (path, is_top) = (entry.path(), entry.depth() == 0);
        let below = path.strip_prefix(source).map_err(io::Error::other)?;
        let target = PathBuf::from_iter(target.iter().chain(below));
        if entry.path_is_symlink() && !is_top {
            std::os::unix::fs::symlink(fs::read_link(path)?, target)?;
        } else if path.is_dir() {
            fs::create_dir(target)?;
        } else if path.is_file() {
            disk::copy_with_time(path, &target)?;
        }
    }
    Ok(())
}

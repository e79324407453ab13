//! Huge files and floods of files, which are committed only once a person has allowed them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::Result;
use subcrew_analysis::leftovers::{LARGEST_FILE, MOST_NEW_BYTES, MOST_NEW_FILES};
use subcrew_proto::{self as pb, UnsavedCause};

use super::Worktree;
use crate::git::Files;

/// Files that stay out together, under one name.
pub struct Bulk<'a> {
    pub paths: Vec<&'a PathBuf>,
    pub unsaved: pb::Unsaved,
}

impl Worktree<'_> {
    /// Those of `files` that must stay out for the rest to be within the limits.
    pub(super) async fn too_large<'a>(
        &self,
        files: impl Iterator<Item = &'a PathBuf>,
        start: &Files,
    ) -> Result<Vec<Bulk<'a>>> {
        let size = |path: &Path| self.found(path).map_or(0, |it| it.len());
        let bulk = |name: &Path, paths: Vec<&'a PathBuf>| Bulk {
            unsaved: pb::Unsaved {
                path: name.to_string_lossy().into(),
                cause: UnsavedCause::TooLarge.into(),
                bytes: paths.iter().map(|path| size(path)).sum(),
                files: paths.len().try_into().unwrap_or(u32::MAX),
                ..Default::default()
            },
            paths,
        };
        let (mut held, mut new) = (Vec::new(), Vec::new());
        for path in files {
            if size(path) > LARGEST_FILE && !self.was_large(path, start).await? {
                held.push(bulk(path, vec![path]));
            } else if !start.contains_key(path) {
                new.push(path);
            }
        }
        let (mut count, mut bytes) = (new.len(), new.iter().map(|path| size(path)).sum::<u64>());
        if count <= MOST_NEW_FILES && bytes <= MOST_NEW_BYTES {
            return Ok(held);
        }

        // Files that have only moved are not new.
        let gone = start.keys().filter(|path| self.found(path).is_none());
        let gone: BTreeSet<_> = gone.filter_map(|path| path.file_name()).collect();
        let (moved, new): (Vec<_>, Vec<_>) = (new.into_iter())
            .partition(|path| path.file_name().is_some_and(|name| gone.contains(name)));
        count -= moved.len();
        bytes -= moved.iter().map(|path| size(path)).sum::<u64>();

        let old: BTreeSet<_> = start.keys().flat_map(|path| path.ancestors()).collect();
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for path in new {
            let above = || path.ancestors().skip(1);
            let outermost = above()
                .filter(|it| it.parent().is_some() && !old.contains(it))
                .last();
            let folder = outermost
                .or(above().next())
                .filter(|it| it.parent().is_some());
            folders
                .entry(folder.unwrap_or(Path::new(".")))
                .or_default()
                .push(path);
        }
        let mut folders =
            Vec::from_iter(folders.into_iter().map(|(name, paths)| bulk(name, paths)));
        while count > MOST_NEW_FILES || bytes > MOST_NEW_BYTES {
            folders.sort_by_key(|folder| match count > MOST_NEW_FILES {
                true => Reverse(folder.paths.len() as u64),
                false => Reverse(folder.unsaved.bytes),
            });
            let largest = folders.remove(0);
            count -= largest.paths.len();
            bytes = bytes.saturating_sub(largest.unsaved.bytes);
            held.push(largest);
            if folders.is_empty() {
                break;
            }
        }
        Ok(held)
    }

    /// The project had a huge file at this path, or of this name, before.
    async fn was_large(&self, path: &Path, start: &Files) -> Result<bool> {
        let is_gone = |old: &Path| self.found(old).is_none();
        let is_it = |old: &Path| old == path || old.file_name() == path.file_name() && is_gone(old);
        let Some((_, old)) = start
            .iter()
            .find(|(old, entry)| entry.is_file() && is_it(old))
        else {
            return Ok(false);
        };
        let size = self
            .repository
            .git("cat-file")
            .args(["-s", old.object.as_str()]);
        Ok(str::from_utf8(&size.run().await?)?.trim().parse::<u64>()? > LARGEST_FILE)
    }
}

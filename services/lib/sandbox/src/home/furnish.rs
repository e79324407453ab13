//! Putting the links and the settings into a sandbox's home folder.
//!
//! This is done inside the sandbox, because an earlier program may have left links there that lead to
//! the user's own files. Several programs may share the folder, and start at once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The names of the links that were made last, so that those no longer wanted can be removed.
const LINKS: &str = ".subcrew-links";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub folder: PathBuf,
    /// By name in the folder.
    pub items: BTreeMap<PathBuf, Item>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum Item {
    Link(PathBuf),
    File(String),
    /// A settings file that the user does not have, and that no earlier program may leave.
    Absent,
}

impl Contents {
    pub fn furnish(&self) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let turn = fs::File::open(&self.folder)?;
        turn.lock()?;
        let is_link = |name: &Path| matches!(self.items.get(name), Some(Item::Link(_)));
        let links: BTreeSet<_> = self.items.keys().filter(|name| is_link(name)).collect();
        let earlier = fs::read(self.folder.join(LINKS)).unwrap_or_default();
        let earlier: Vec<PathBuf> = serde_json::from_slice(&earlier).unwrap_or_default();
        for name in earlier.iter().filter(|name| !is_link(name)) {
            if self.is_inside(name) && self.folder.join(name).is_symlink() {
                fs::remove_file(self.folder.join(name))?;
            }
        }
        let list = Item::File(serde_json::to_string(&links)?);
        let items = self.items.iter().map(|(name, item)| (name.as_path(), item));
        for (name, item) in items.chain([(Path::new(LINKS), &list)]) {
            // Beyond a link lie the user's own files, some of which may be writable.
            if name.ancestors().skip(1).any(is_link) {
                continue;
            }
            let mut folders = Vec::from_iter(name.ancestors().skip(1));
            folders.pop();
            for folder in folders.iter().rev().map(|it| self.folder.join(it)) {
                if folder.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
                    fs::remove_file(folder)?;
                }
            }
            put(&self.folder.join(name), item)?;
        }
        Ok(())
    }

    /// Whether the way to `name` leads through real folders alone.
    fn is_inside(&self, name: &Path) -> bool {
        let is_plain = name.is_relative() && !name.iter().any(|part| part == "..");
        let mut folders = name.ancestors().skip(1);
        is_plain
            && folders.all(|folder| {
                let found = self.folder.join(folder).symlink_metadata();
                folder.as_os_str().is_empty() || found.map_or(true, |it| it.is_dir())
            })
    }
}

fn put(path: &Path, item: &Item) -> io::Result<()> {
    let found = path.symlink_metadata().ok();
    let is_in_place = match item {
        Item::Link(target) => fs::read_link(path).is_ok_and(|it| it == *target),
        Item::File(text) => {
            found.as_ref().is_some_and(|it| it.is_file())
                && fs::read(path).is_ok_and(|it| it == text.as_bytes())
        }
        Item::Absent => found.is_none(),
    };
    if is_in_place {
        return Ok(());
    }
    match found {
        Some(found) if found.is_dir() => crate::remove_folder(path)?,
        Some(_) => fs::remove_file(path)?,
        None => path.parent().map_or(Ok(()), fs::create_dir_all)?,
    }
    match item {
        Item::Link(target) => symlink(target, path),
        Item::File(text) => fs::File::create_new(path)?.write_all(text.as_bytes()),
        Item::Absent => Ok(()),
    }
}

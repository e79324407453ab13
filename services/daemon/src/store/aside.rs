//! Keeping what is damaged or replaced, in a folder of the home that nothing reads or removes.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use subcrew_client::{
    error::{Error, Result},
    home::Home,
};
use walkdir::WalkDir;

pub struct Aside(pub PathBuf);

impl Aside {
    /// The folder is made when something is put into it.
    pub fn new(home: &Home) -> Self {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        Self(home.path().join("set-aside").join(time.replace(':', "")))
    }

    /// Moves those of these files and folders that exist.
    pub fn take(&self, paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        for path in paths.into_iter().filter(|path| path.exists()) {
            let to = self.0.join(path.file_name().unwrap_or_default());
            let moved = fs::create_dir_all(&self.0).and_then(|()| fs::rename(&path, to));
            moved.map_err(Error::file("set aside", &path))?;
        }
        Ok(())
    }
}

/// Copies a file or a folder, whole or not at all, unless `to` is there already.
pub fn copy_once(from: &Path, to: &Path) -> Result<()> {
    let draft = to.with_extension("draft");
    let copy = || {
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        for entry in WalkDir::new(from) {
            let entry = entry?;
            let mut target = draft.clone();
            target.extend(entry.path().iter().skip(from.iter().count()));
            match entry.file_type().is_dir() {
                true => fs::create_dir_all(target)?,
                false => drop(fs::copy(entry.path(), target)?),
            }
        }
        fs::rename(&draft, to)
    };
    match from.exists() && !to.exists() {
        true => copy().map_err(Error::file("copy", from)),
        false => Ok(()),
    }
}

pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.is_dir() {
        true => fs::remove_dir_all(path),
        false => fs::remove_file(path),
    };
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(Error::file("remove", path)),
    }
}

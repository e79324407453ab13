//! A host: the machine, or pod, whose runners and worktree-manager share one state folder.
//!
//! The crate says where that state lies and what agents and checks are given of the host: their
//! environment, their sandbox and the secrets to mask. It does not touch the bus or git.

mod boot;
mod containment;
mod environment;
mod redirect;
mod repositories;
mod room;
mod secrets;

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

pub use boot::boot_id;
pub use containment::{Work, base_has_run, link_to, notices, withhold_from_checks};
pub use environment::{OWN_SECRETS, Owner};
pub use redirect::{Redirect, is_python_environment};
pub use repositories::{Places, identify, project_id};
pub use room::lacks_room;
pub use secrets::mask;

/// With less than this free, a job is better done on another host.
const LEAST_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug)]
pub struct Host {
    name: String,
    home: PathBuf,
}

impl Host {
    /// `home` is absolute. The name becomes a subject token and a folder, so it keeps only letters,
    /// digits, `-` and `_`.
    pub fn new(name: &str, home: PathBuf) -> Self {
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        Self { name, home }
    }

    /// The hosts that have kept state in `home`.
    pub fn all(home: &Path) -> io::Result<Vec<Self>> {
        let names = names_in(&home.join("hosts"))?.into_iter();
        Ok(names.map(|name| Self::new(&name, home.into())).collect())
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_disk_full(&self) -> bool {
        lacks_room(&self.home, LEAST_BYTES)
    }

    /// Where the worktree-manager keeps a project's clone and worktrees.
    pub fn project_dir(&self, project: &str) -> PathBuf {
        self.dir().join("projects").join(project)
    }

    /// The projects that have a folder here.
    pub fn projects(&self) -> io::Result<Vec<String>> {
        names_in(&self.dir().join("projects"))
    }

    /// Removes the files of these conversations, and says how many there were.
    pub fn forget_conversations(&self, conversations: &HashSet<String>) -> io::Result<usize> {
        let dir = self.conversations_dir();
        let mut names = names_in(&dir)?;
        names.retain(|name| {
            (name.split_once('.')).is_some_and(|(id, _)| conversations.contains(id))
        });
        let (folders, files): (Vec<_>, Vec<_>) =
            (names.iter().map(|name| dir.join(name))).partition(|path| path.is_dir());
        folders
            .iter()
            .try_for_each(|it| subcrew_sandbox::remove_folder(it))?;
        files.iter().try_for_each(fs::remove_file)?;
        Ok(files.len())
    }

    /// Where agent adapters remember conversations. Each file is named `<conversation>.*`.
    pub fn conversations_dir(&self) -> PathBuf {
        self.dir().join("conversations")
    }

    /// The file that the one worktree-manager at work here has locked.
    pub fn manager_lock(&self) -> PathBuf {
        self.dir().join("manager.lock")
    }

    /// Where the worktree-manager notes that it is running, and in which boot of the machine.
    pub fn manager_state(&self) -> PathBuf {
        self.dir().join("manager.state")
    }

    /// Where the worktree-manager notes how far it has read the log.
    pub fn bookmark(&self) -> PathBuf {
        self.dir().join("bookmark.json")
    }

    fn dir(&self) -> PathBuf {
        self.home.join("hosts").join(&self.name)
    }
}

/// The names in a folder, which need not exist. Hidden ones are not subcrew's.
fn names_in(dir: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            names.push(name);
        }
    }
    Ok(names)
}

//! In local mode, which project a repository is, and where a project's repository is now.
//!
//! A file in the git directory names its project, so the project moves with it. The home lists the places
//! at which it has seen each, and the paths in the log are read as those of the latest place.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};
use subcrew_proto as pb;

use crate::Host;

/// In a git directory: its project's id, and on the next line where it was when that was written.
const MARK: &str = "subcrew-project";

/// The id of the first project at a remote.
pub fn project_id(remote: &str) -> String {
    hex::encode(&Sha256::digest(remote)[..8])
}

fn read_mark(git_dir: &str) -> Option<(String, String)> {
    let text = fs::read_to_string(Path::new(git_dir).join(MARK)).ok()?;
    let (id, place) = text.strip_suffix('\n')?.split_once('\n')?;
    let is_id = id.len() == 16 && id.bytes().all(|it| it.is_ascii_hexdigit());
    is_id.then(|| (id.into(), place.into()))
}

fn is_of(project: &str, git_dir: &str) -> bool {
    read_mark(git_dir).is_some_and(|(id, _)| id == project)
}

fn write_whole(path: &Path, text: &str) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    fs::create_dir_all(dir)?;
    let mut options = tempfile::Builder::new();
    let readable = std::os::unix::fs::PermissionsExt::from_mode(0o644);
    let mut file = options.permissions(readable).tempfile_in(dir)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(dir)?.sync_all()
}

/// The git directories at which a home has seen a project, the latest last.
pub struct Places(Vec<String>);

impl Places {
    fn file(home: &Path, project: &str) -> PathBuf {
        home.join("projects").join(project)
    }

    fn read(home: &Path, project: &str) -> Self {
        let bytes = fs::read(Self::file(home, project)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        Self(text.split_terminator('\0').map(String::from).collect())
    }

    /// A path in the repository as it once was becomes the same path in the repository as it is.
    pub fn follow(&self, path: &mut String) {
        fn top(git_dir: &str) -> &str {
            git_dir.strip_suffix("/.git").unwrap_or(git_dir)
        }
        let rests = self.0.iter().filter_map(|it| path.strip_prefix(top(it)));
        let rests = rests.filter(|rest| rest.is_empty() || rest.starts_with('/'));
        if let (Some(rest), Some(now)) = (rests.min_by_key(|rest| rest.len()), self.0.last()) {
            *path = format!("{}{rest}", top(now));
        }
    }

    pub fn follow_config(&self, config: &mut pb::Config) {
        let commands = config.agents.iter_mut().flat_map(|it| &mut it.command);
        let folders = config.workspace.iter_mut().flat_map(|it| {
            let lists = [&mut it.shared, &mut it.readable, &mut it.writable];
            lists.into_iter().flatten().chain([&mut it.checkout])
        });
        commands.chain(folders).for_each(|path| self.follow(path));
    }
}

/// The project of the repository at `git_dir`, which need not exist yet. It is noted in both.
pub fn identify(home: &Path, git_dir: &str) -> io::Result<String> {
    // Two first commands must not each take an id.
    let folder = File::open(git_dir).ok();
    folder.iter().for_each(|it| drop(it.lock()));
    let inode = |path: &str| fs::metadata(path).map(|it| (it.dev(), it.ino())).ok();
    let mark = read_mark(git_dir).filter(|(id, marked_at)| {
        let places = Places::read(home, id).0;
        let mut earlier = places.last().into_iter().chain([marked_at]);
        // A copy is a project of its own.
        !earlier.any(|other| is_of(id, other) && inode(other) != inode(git_dir))
    });
    let (id, marked_at) = mark.unwrap_or_else(|| {
        let mut id = project_id(git_dir);
        while Places::file(home, &id).exists() {
            id = project_id(&id);
        }
        (id, String::new())
    });
    if folder.is_none() {
        return Ok(id);
    }
    let mark = || {
        write_whole(
            &Path::new(git_dir).join(MARK),
            &format!("{id}\n{git_dir}\n"),
        )
    };
    // A repository that cannot be written is known by its path alone.
    if marked_at != git_dir && mark().is_err() && marked_at.is_empty() {
        return Ok(id);
    }
    let mut places = Places::read(home, &id).0;
    if places.last().is_none_or(|last| last != git_dir) {
        places.extend(Some(marked_at).filter(|it| !it.is_empty()));
        places.retain(|place| place != git_dir);
        places.push(git_dir.into());
        write_whole(&Places::file(home, &id), &(places.join("\0") + "\0"))?;
    }
    Ok(id)
}

impl Host {
    /// In a cluster there are none.
    pub fn places(&self, project: &str) -> Places {
        Places::read(&self.home, project)
    }

    /// Gives a job the paths of its repository as it is now.
    pub fn follow_move(&self, job: &mut pb::Job) {
        let places = self.places(&job.project);
        places.follow(&mut job.remote);
        job.config
            .iter_mut()
            .for_each(|it| places.follow_config(it));
    }

    /// Whether another repository has taken the place of the project's.
    pub fn is_replaced(&self, project: &str, git_dir: &Path) -> bool {
        let name = git_dir.to_string_lossy();
        let is_known = self.places(project).0.iter().any(|place| *place == name);
        is_known && git_dir.is_dir() && !is_of(project, &name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_follows_from_the_nearest_earlier_place() {
        let places = Places(["/a/.git", "/a/b/.git", "/c/.git"].map(String::from).into());
        for (then, now) in [
            ("/a", "/c"),
            ("/a/b/.git", "/c/.git"),
            ("/a/tools/agent.sh", "/c/tools/agent.sh"),
            ("/ab", "/ab"),
            ("/c/x", "/c/x"),
            ("sh", "sh"),
        ] {
            let mut path = then.to_owned();
            places.follow(&mut path);
            assert_eq!(path, now);
        }
    }
}

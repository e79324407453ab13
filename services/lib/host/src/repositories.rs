//! In local mode, which project a repository is, and where a project's repository is now.
//!
//! A file in the git directory names its project, so the project moves with it. That file and the home both
//! list the places at which it has been, and the paths in the log are read as those of the latest place.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};
use subcrew_proto as pb;

use crate::Host;

/// In a git directory: its project's id, and on the next line its [`Places`].
const MARK: &str = "subcrew-project";

/// The id of the first project at a remote.
pub fn project_id(remote: &str) -> String {
    hex::encode(&Sha256::digest(remote)[..8])
}

fn read_mark(git_dir: &str) -> Option<(String, Places)> {
    let text = fs::read_to_string(Path::new(git_dir).join(MARK)).ok()?;
    let (id, places) = text.split_once('\n')?;
    let is_id = id.len() == 16 && id.bytes().all(|it| it.is_ascii_hexdigit());
    is_id.then(|| (id.into(), Places::parse(places)))
}

/// Whether subcrew has worked in this repository: it has a mark, however damaged, or a run's refs.
fn has_traces(git_dir: &Path) -> bool {
    let packed = fs::read(git_dir.join("packed-refs")).unwrap_or_default();
    let packed = String::from_utf8_lossy(&packed);
    let has = |refs: &str| git_dir.join(refs).exists() || packed.contains(&format!(" {refs}/"));
    git_dir.join(MARK).exists() || has("refs/subcrew") || has("refs/heads/subcrew")
}

/// The project that was last seen at this place.
fn last_seen_at(home: &Path, git_dir: &str) -> Option<String> {
    let files = fs::read_dir(home.join("projects")).ok()?.flatten();
    let seen = files.filter_map(|it| {
        Some((
            it.metadata().ok()?.modified().ok()?,
            it.file_name().into_string().ok()?,
        ))
    });
    let is_here = |id: &str| {
        Places::read(home, id)
            .0
            .last()
            .is_some_and(|it| it == git_dir)
    };
    seen.filter(|(_, id)| is_here(id)).max().map(|(_, id)| id)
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

/// The git directories at which a project has been, the latest last.
#[derive(Default, PartialEq)]
pub struct Places(Vec<String>);

impl Places {
    fn file(home: &Path, project: &str) -> PathBuf {
        home.join("projects").join(project)
    }

    fn read(home: &Path, project: &str) -> Self {
        let bytes = fs::read(Self::file(home, project)).unwrap_or_default();
        Self::parse(&String::from_utf8_lossy(&bytes))
    }

    /// A place that is cut short is left out.
    fn parse(text: &str) -> Self {
        let whole = text
            .split_inclusive('\0')
            .filter_map(|it| it.strip_suffix('\0'));
        Self(
            whole
                .filter(|it| it.starts_with('/'))
                .map(String::from)
                .collect(),
        )
    }

    fn text(&self) -> String {
        self.0.join("\0") + "\0"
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
    let unused = || {
        let mut id = project_id(git_dir);
        while Places::file(home, &id).exists() {
            id = project_id(&id);
        }
        id
    };
    let is_a_copy = |id: &str, marked: &Places| {
        let known = Places::read(home, id);
        let mut earlier = known.0.last().into_iter().chain(marked.0.last());
        earlier.any(|other| is_of(id, other) && inode(other) != inode(git_dir))
    };
    let (id, marked) = match read_mark(git_dir) {
        Some((id, marked)) if !is_a_copy(&id, &marked) => (id, marked),
        None if has_traces(Path::new(git_dir)) => (
            last_seen_at(home, git_dir).unwrap_or_else(unused),
            Places::default(),
        ),
        _ => (unused(), Places::default()),
    };
    if folder.is_none() {
        return Ok(id);
    }
    let known = Places::read(home, &id);
    let earlier = known.0.iter().chain(&marked.0).filter(|it| *it != git_dir);
    let earlier = BTreeSet::from_iter(earlier.cloned()).into_iter();
    let places = Places(earlier.chain([git_dir.into()]).collect());
    let mark = || {
        write_whole(
            &Path::new(git_dir).join(MARK),
            &format!("{id}\n{}", places.text()),
        )
    };
    // A repository that cannot be written is known by its path alone.
    if marked != places && mark().is_err() && marked.0.is_empty() {
        return Ok(id);
    }
    if known != places {
        write_whole(&Places::file(home, &id), &places.text())?;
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
        let is_other =
            read_mark(&name).map_or_else(|| !has_traces(git_dir), |(id, _)| id != project);
        is_known && git_dir.is_dir() && is_other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_project_outlasts_damage_to_either_list_of_its_places() {
        let dir = tempfile::tempdir().unwrap();
        let [home, old, new] = ["home", "old", "new"].map(|it| dir.path().join(it));
        fs::create_dir(&old).unwrap();
        let id = identify(&home, old.to_str().unwrap()).unwrap();
        fs::rename(&old, &new).unwrap();
        let places = Places(Vec::from_iter(
            [&old, &new].map(|it| it.display().to_string()),
        ));
        assert_eq!(identify(&home, &places.0[1]).unwrap(), id);
        for file in [Places::file(&home, &id), new.join(MARK)] {
            for kept in [0, 5, 22] {
                fs::write(&file, &fs::read(&file).unwrap()[..kept]).unwrap();
                assert_eq!(identify(&home, &places.0[1]).unwrap(), id);
                assert!(Places::read(&home, &id) == places);
            }
        }
    }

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

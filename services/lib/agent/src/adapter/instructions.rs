//! The project's instruction files that a program would read only if it also obeyed the project's
//! settings, and with them its hooks, servers and keys.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// Files are quoted up to so many bytes in all. The agent is told to read the others.
const QUOTED: usize = 32 << 10;
const MOST_FILES: usize = 200;
const MOST_ENTRIES: usize = 200_000;
const DEEPEST: usize = 8;

/// What an implementer is told of the files whose paths are `wanted`, and that the program does not load
/// by itself, which `is_missed` tells from path and text. Empty if there are none.
pub(super) fn gather(
    worktree: &Path,
    wanted: impl Fn(&Path) -> bool,
    is_missed: impl Fn(&Path, &str) -> bool,
) -> String {
    let entries = WalkDir::new(worktree).max_depth(DEEPEST).into_iter();
    let entries = entries.filter_entry(|entry| entry.depth() == 0 || is_the_projects(entry));
    let names = entries.flatten().take(MOST_ENTRIES);
    let names =
        names.filter_map(|entry| Some(entry.path().strip_prefix(worktree).ok()?.to_owned()));
    let mut names: Vec<PathBuf> = names.filter(|name| wanted(name)).collect();
    names.sort_by_key(|name| (name.iter().count(), name.clone()));

    let (mut told, mut room) = (String::new(), QUOTED);
    for name in names.iter().take(MOST_FILES) {
        match read(worktree, name).filter(|text| is_missed(name, text)) {
            Some(text) if text.len() <= room => {
                room -= text.len();
                told += &format!("\n<file path={name:?}>\n{}\n</file>\n", text.trim());
            }
            Some(_) => told += &format!("\nRead {name:?} before you work on what it covers.\n"),
            None => {}
        }
    }
    match told.is_empty() {
        true => told,
        false => format!(
            "The project has these instructions. Each file holds for the folder that it lies in, or for \
             the `paths` that it names at its top.\n{told}"
        ),
    }
}

/// Dependencies and build output bring instructions that are not the project's.
fn is_the_projects(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_hidden = name.starts_with('.') && name != ".claude";
    let is_generated = || {
        ["CACHEDIR.TAG", "pyvenv.cfg"]
            .iter()
            .any(|mark| entry.path().join(mark).exists())
    };
    !entry.file_type().is_dir()
        || !(is_hidden || name == "node_modules" || name == "vendor" || is_generated())
}

/// This runs outside the sandbox, so a link must not lead out of the worktree.
fn read(worktree: &Path, name: &Path) -> Option<String> {
    let real = worktree.join(name).canonicalize().ok()?;
    (real.starts_with(worktree.canonicalize().ok()?) && real.is_file()).then_some(())?;
    let mut start = Vec::new();
    File::open(real)
        .ok()?
        .take(QUOTED as u64 + 1)
        .read_to_end(&mut start)
        .ok()?;
    Some(String::from_utf8_lossy(&start).into())
}

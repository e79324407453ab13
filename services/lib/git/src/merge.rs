//! Merging two commits without a worktree, as `git merge` would in a checkout of the first.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs,
    io::{BufRead, Write},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use anyhow::Result;

use crate::{Git, Sha, fields};

pub struct Merge {
    /// Where there are conflicts, it holds their markers.
    pub tree: Sha,
    /// The files with conflicts.
    pub conflicts: Vec<String>,
    /// Their sides, as input for `update-index -z --index-info`.
    pub sides: Vec<u8>,
}

/// A commit with the files of `commit` that also descends from `arrived`, whose changes those files have.
/// A merge into it brings only what came after `arrived`. No ref holds it.
pub async fn as_if_merged(git_dir: &Path, commit: &Sha, arrived: &Sha) -> Result<Sha> {
    let git = Git::new(git_dir, "commit-tree").by("subcrew", "subcrew@localhost");
    git.arg(format!("{commit}^{{tree}}"))
        .args(["-p", commit.as_str(), "-p", arrived.as_str()])
        .input("Count earlier work as merged\n")
        .sha()
        .await
}

/// `with_drivers` adds settings to the git that merges. It works in a new folder in `scratch`.
pub async fn merge(
    git_dir: &Path,
    scratch: &Path,
    [ours, theirs]: [&Sha; 2],
    with_drivers: impl FnOnce(Git) -> Git,
) -> Result<Merge> {
    let scratch = tempfile::tempdir_in(scratch)?;
    let (files, index) = (scratch.path().join("files"), scratch.path().join("index"));
    write_attributes(git_dir, ours, &files).await?;
    let git = with_drivers(Git::new(git_dir, "merge-tree"));
    let output = (git.on_files(&files, &index))
        .args(["--write-tree", "-z", "--no-messages"])
        .arg("--allow-unrelated-histories")
        .args([ours.as_str(), theirs.as_str()])
        .output()
        .await?;
    let mut lines = fields(&output.stdout);
    // Git also exits with 1 when it fails, but then prints no tree.
    let (Some(code @ (0 | 1)), Some(tree)) = (output.code(), lines.next()) else {
        return Err(output.error());
    };
    let sides: Vec<_> = lines.collect();
    let paths = sides
        .iter()
        .filter_map(|side| side.splitn(2, |it| *it == b'\t').nth(1));
    let paths: BTreeSet<_> = paths.collect();
    let removals = paths
        .iter()
        .map(|path| [format!("0 {ours}\t").as_bytes(), path].concat());
    let entries = removals.chain(sides.iter().map(|side| side.to_vec()));
    let mut conflicts = Vec::from_iter(paths.iter().map(|it| String::from_utf8_lossy(it).into()));
    if code == 1 && conflicts.is_empty() {
        // A conflict between renamed folders belongs to no file.
        conflicts.push(".".into());
    }
    Ok(Merge {
        tree: Sha::read(tree)?,
        sides: entries
            .flat_map(|entry| entry.into_iter().chain([0]))
            .collect(),
        conflicts,
    })
}

/// A merge reads attributes only from files, so those of `commit` are written into `folder`.
async fn write_attributes(git_dir: &Path, commit: &Sha, folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    let git = Git::new(git_dir, "grep").env("GIT_LITERAL_PATHSPECS", "0");
    let git = git.args(["-z", "-a", "--threads=1", "-e^", commit.as_str()]);
    let git = git.args(["--", ":(glob)**/.gitattributes"]);
    let lines = git.matches().await?;
    // Each line is printed as `<commit>:<path>\0<line>\n`.
    let (mut rest, prefix) = (&lines[..], format!("{commit}:"));
    while let Some(entry) = rest.strip_prefix(prefix.as_bytes()) {
        rest = entry;
        let (mut name, mut line) = (Vec::new(), Vec::new());
        rest.read_until(0, &mut name)?;
        rest.read_until(b'\n', &mut line)?;
        name.pop();
        let name = Path::new(OsStr::from_bytes(&name));
        if name.is_relative() && name.iter().all(|part| part != ".." && part != ".git") {
            let file = folder.join(name);
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = fs::File::options().create(true).append(true).open(file)?;
            file.write_all(&line)?;
        }
    }
    Ok(())
}

//! Merging two commits without a worktree, as `git merge` would in a checkout of the first.

use std::{
    collections::BTreeSet,
    fs,
    io::{BufRead, Write},
    path::Path,
};

use anyhow::Result;

use super::{Repository, fields, path};
use crate::names::Sha;

pub struct Merge {
    /// Where there are conflicts, it holds their markers.
    pub tree: Sha,
    /// The files with conflicts.
    pub conflicts: Vec<String>,
    /// Their sides, as input for `update-index -z --index-info`.
    pub sides: Vec<u8>,
}

impl Repository {
    pub async fn merge(&self, ours: &Sha, theirs: &Sha) -> Result<Merge> {
        let scratch = tempfile::tempdir_in(&self.dir)?;
        let (files, index) = (scratch.path().join("files"), scratch.path().join("index"));
        self.write_attributes(ours, &files).await?;
        let git = self.user.with_merge_drivers(self.git("merge-tree"));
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
        let mut conflicts =
            Vec::from_iter(paths.iter().map(|it| String::from_utf8_lossy(it).into()));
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
    async fn write_attributes(&self, commit: &Sha, folder: &Path) -> Result<()> {
        fs::create_dir(folder)?;
        let git = self.git("grep").env("GIT_LITERAL_PATHSPECS", "0");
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
            let name = path(&name);
            if name.is_relative() && name.iter().all(|part| part != ".." && part != ".git") {
                let file = folder.join(name);
                file.parent().map_or(Ok(()), fs::create_dir_all)?;
                let mut file = fs::File::options().create(true).append(true).open(file)?;
                file.write_all(&line)?;
            }
        }
        Ok(())
    }
}

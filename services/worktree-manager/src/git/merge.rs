//! Merging two commits without a worktree, as `git merge` would in a checkout of the first.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::Result;

use super::{Repository, fields};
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
        for (path, entry) in self.files(commit).await? {
            let is_plain = (path.iter()).all(|part| part != ".." && part != ".git");
            if path.ends_with(".gitattributes") && entry.is_file() && is_plain {
                let text = self.git("cat-file").args(["blob", entry.object.as_str()]);
                let file = folder.join(path);
                file.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(file, text.run().await?)?;
            }
        }
        Ok(())
    }
}

//! What differs between two commits. No worktree is in sight, so no attribute can hide a change.

use std::{collections::HashMap, ffi::OsStr, os::unix::ffi::OsStrExt};

use anyhow::Result;
use subcrew_analysis::leftovers::LARGEST_FILE;
use subcrew_proto::change::File;

use super::{Git, Repository, fields};
use crate::names::Sha;

const MAX_DIFF: usize = 8 << 20;

/// Git takes twenty times a file's size to compare its lines. Past this it calls the file binary.
pub(super) fn too_large_for_lines() -> String {
    format!("core.bigFileThreshold={LARGEST_FILE}")
}

impl Repository {
    fn diff_tree(&self, options: &[&str], from: &Sha, to: &Sha) -> Git {
        let git = self.git("diff-tree").setting(too_large_for_lines());
        let git = git.arg("-r").args(options);
        git.args([from.as_str(), to.as_str(), "--"])
    }

    /// The patch, cut at a line's end if it is too long.
    pub async fn diff(&self, from: &Sha, to: &Sha) -> Result<String> {
        let git = self.diff_tree(&["--patch", "--find-renames"], from, to);
        let output = git.limit(MAX_DIFF + 1).output().await?;
        if output.stdout.len() <= MAX_DIFF {
            return Ok(String::from_utf8_lossy(&output.success()?).into_owned());
        }
        let end = output.stdout.iter().rposition(|byte| *byte == b'\n');
        Ok(format!(
            "{}\n[The diff is cut here, at {} MiB. All of it: git diff {from} {to}]\n",
            String::from_utf8_lossy(&output.stdout[..end.unwrap_or(0)]),
            MAX_DIFF >> 20,
        ))
    }

    pub async fn changed_files(&self, from: &Sha, to: &Sha) -> Result<Vec<File>> {
        let listed = self.diff_tree(&["-z", "--name-status"], from, to);
        let listed = listed.run().await?;
        let listed: Vec<_> = fields(&listed).map(String::from_utf8_lossy).collect();
        let mut lines = HashMap::new();
        if listed.iter().step_by(2).any(|status| status == "D") {
            let counts = self.diff_tree(&["-z", "--numstat", "--diff-filter=D"], from, to);
            for count in fields(&counts.run().await?).map(String::from_utf8_lossy) {
                if let [_, removed, path] = count.splitn(3, '\t').collect::<Vec<_>>()[..] {
                    // A binary file has "-".
                    lines.insert(path.to_owned(), removed.parse().unwrap_or(0));
                }
            }
        }
        let files = listed.chunks_exact(2).map(|pair| File {
            path: pair[1].to_string(),
            deleted: pair[0] == "D",
            base_lines: lines.get(&*pair[1]).copied().unwrap_or(0),
        });
        Ok(files.collect())
    }

    /// Those of `suspects` in which the diff adds a conflict marker.
    pub async fn markers(&self, from: &Sha, to: &Sha, suspects: &[String]) -> Result<Vec<String>> {
        let mut marked = Vec::new();
        if suspects.is_empty() {
            return Ok(marked);
        }
        // This also finds the files from which such a line was removed.
        let options = ["-z", "--name-only", "-G^(<<<<<<<|>>>>>>>) "];
        let found = self.diff_tree(&options, from, to).run().await?;
        for path in fields(&found) {
            let name = String::from_utf8_lossy(path).into_owned();
            if !suspects.contains(&name) {
                continue;
            }
            let patch = self.diff_tree(&["--unified=0"], from, to);
            let patch = patch.arg(OsStr::from_bytes(path)).run().await?;
            let mut lines = patch.split(|byte| *byte == b'\n');
            if lines.any(|line| line.starts_with(b"+<<<<<<< ") || line.starts_with(b"+>>>>>>> ")) {
                marked.push(name);
            }
        }
        Ok(marked)
    }
}

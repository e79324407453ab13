//! A change line by line, for the rules that look for risks in it.

use anyhow::{Result, bail};
use subcrew_agent::Mask;
use subcrew_proto::{FileEdit, file_edit::Hunk};

use super::{Repository, fields};
use crate::names::Sha;

const MAX_PATCH: usize = 8 << 20;

impl Repository {
    /// Every changed file is listed, also where the patch is too long to give its lines.
    pub async fn edits(&self, from: &Sha, to: &Sha, mask: &Mask) -> Result<Vec<FileEdit>> {
        let list = self.diff_tree(&["-z", "--name-status", "--find-renames"], from, to);
        let patch = self.diff_tree(&["--unified=0", "--find-renames"], from, to);
        let (list, patch) = tokio::try_join!(list.run(), patch.limit(MAX_PATCH + 1).output())?;
        let is_cut = patch.stdout.len() > MAX_PATCH;
        let patch = if is_cut {
            patch.stdout
        } else {
            patch.success()?
        };
        let patch = String::from_utf8_lossy(&patch);
        let mut sections = patch.split("\ndiff --git ").peekable();
        let mut list = fields(&list).map(|field| String::from_utf8_lossy(field).into_owned());
        let mut edits = Vec::new();
        while let (Some(status), Some(first)) = (list.next(), list.next()) {
            let (old_path, path) = match status.chars().next() {
                Some('A') => (String::new(), first),
                Some('R') => (first, list.next().unwrap_or_default()),
                Some('M' | 'D' | 'T') => (first.clone(), first),
                _ => bail!("git lists {first} as {status}"),
            };
            // Git shows a file that changes its type as one that goes and one that comes.
            let own = sections.by_ref().take(if status == "T" { 2 } else { 1 });
            let hunks = own.flat_map(|section| hunks(section, mask)).collect();
            edits.push(FileEdit {
                path,
                old_path,
                deleted: status == "D",
                hunks,
                cut: is_cut && sections.peek().is_none(),
            });
        }
        Ok(edits)
    }
}

fn hunks(section: &str, mask: &Mask) -> Vec<Hunk> {
    let hunk = |text: &str| {
        let mut lines = text.lines();
        let mut starts = lines.next()?.split(' ').map(|range| {
            let start = range.trim_start_matches(['-', '+']).split(',').next();
            start.and_then(|start| start.parse().ok())
        });
        let mut hunk = Hunk {
            old_line: starts.next()??,
            new_line: starts.next()??,
            ..Hunk::default()
        };
        for line in lines {
            hunk.removed
                .extend(line.strip_prefix('-').map(str::to_owned));
            hunk.added.extend(line.strip_prefix('+').map(str::to_owned));
        }
        Some(hunk)
    };
    mask.text(section)
        .split("\n@@ ")
        .skip(1)
        .filter_map(hunk)
        .collect()
}

//! A change line by line, for the rules that look for risks in it.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use subcrew_proto::{Config, FileEdit, file_edit::Hunk};
use subcrew_sandbox::Mask;

use super::{Files, Git, check_changes, diff::too_large_for_lines, fields};
use crate::names::Sha;

/// The lines of all files share this much. Once it is spent, each later file still gets an equal
/// part of as much again, so that no generated file hides another's lines.
const SHARED_BYTES: usize = 8 << 20;
const FILE_BYTES: usize = 1 << 20;
/// A line is masked before it is shortened, so that no half of a secret is left.
const READ_OF_A_LINE: u64 = 64 << 10;
const KEPT_OF_A_LINE: usize = 2000;
/// What a line takes up beside its text.
const LINE_BYTES: usize = 24;

/// What changes between two commits of a repository. Every changed file is listed. One whose lines
/// are too many, or that is binary, is `cut`.
pub async fn edits(
    git_dir: &Path,
    [from, to]: [&Sha; 2],
    from_files: &Files,
    config: &Config,
    mask: &Mask,
) -> Result<Vec<FileEdit>> {
    let diff = |options: &[&str]| {
        let git = Git::new(git_dir, "diff-tree").setting(too_large_for_lines());
        let git = git.args(["-r", "--find-renames"]);
        git.args(options).args([from.as_str(), to.as_str(), "--"])
    };
    let (mut edits, sections) = files(&diff(&["-z", "--name-status"]).run().await?)?;
    let mut patch = Patch {
        edits: &mut edits,
        sections: &sections,
        begun: 0,
        room: 0,
        shared: SHARED_BYTES,
        in_hunk: false,
        mask,
    };
    let lines = diff(&["--unified=0"]).lines(READ_OF_A_LINE, |line| patch.read(line));
    lines.await?;
    ensure!(
        patch.begun == sections.len(),
        "git's patch does not match its list of files"
    );
    check_changes::mark(edits, git_dir, [from, to], from_files, config).await
}

/// The files, and for each section of the patch the file that it is about.
fn files(list: &[u8]) -> Result<(Vec<FileEdit>, Vec<usize>)> {
    let mut list = fields(list).map(|field| String::from_utf8_lossy(field).into_owned());
    let (mut edits, mut sections) = (Vec::new(), Vec::new());
    while let (Some(status), Some(first)) = (list.next(), list.next()) {
        let (old_path, path) = match status.chars().next() {
            Some('A') => (String::new(), first),
            Some('R') => (first, list.next().unwrap_or_default()),
            Some('M' | 'D' | 'T') => (first.clone(), first),
            _ => bail!("git lists {first} as {status}"),
        };
        // Git shows a file that changes its type as one that goes and one that comes.
        sections.extend(vec![edits.len(); if status == "T" { 2 } else { 1 }]);
        edits.push(FileEdit {
            path,
            old_path,
            deleted: status == "D",
            ..FileEdit::default()
        });
    }
    Ok((edits, sections))
}

struct Patch<'a> {
    edits: &'a mut [FileEdit],
    sections: &'a [usize],
    /// How many sections have begun.
    begun: usize,
    /// What this section's lines may still take up.
    room: usize,
    shared: usize,
    in_hunk: bool,
    mask: &'a Mask,
}

impl Patch<'_> {
    fn read(&mut self, line: &[u8]) {
        if line.starts_with(b"diff --git ") {
            let part = SHARED_BYTES / self.sections.len().max(1);
            (self.room, self.in_hunk) = (self.shared.max(part).min(FILE_BYTES), false);
            self.begun += 1;
            return;
        }
        let file = self.begun.checked_sub(1).and_then(|i| self.sections.get(i));
        let Some(edit) = file.map(|&i| &mut self.edits[i]).filter(|edit| !edit.cut) else {
            return;
        };
        match (line, edit.hunks.last_mut()) {
            ([b'@', b'@', b' ', ranges @ ..], _) => {
                self.in_hunk = true;
                edit.hunks.push(hunk(&String::from_utf8_lossy(ranges)));
            }
            ([sign @ (b'-' | b'+'), text @ ..], Some(hunk)) if self.in_hunk => {
                let text = self
                    .mask
                    .text(String::from_utf8_lossy(text).trim_end_matches('\r'));
                let text = &text[..text.floor_char_boundary(KEPT_OF_A_LINE)];
                let size = text.len() + LINE_BYTES;
                let Some(room) = self.room.checked_sub(size) else {
                    edit.cut = true;
                    return;
                };
                (self.room, self.shared) = (room, self.shared.saturating_sub(size));
                match sign {
                    b'-' => hunk.removed.push(text.into()),
                    _ => hunk.added.push(text.into()),
                }
            }
            _ => edit.cut = line.starts_with(b"Binary files "),
        }
    }
}

/// From "-3,2 +4 @@".
fn hunk(ranges: &str) -> Hunk {
    let mut starts = ranges.split(' ').map(|range| {
        let start = range.trim_start_matches(['-', '+']).split(',').next();
        start.and_then(|start| start.parse().ok())
    });
    Hunk {
        old_line: starts.next().flatten().unwrap_or(0),
        new_line: starts.next().flatten().unwrap_or(0),
        ..Hunk::default()
    }
}

//! The lines of the worktree that Claude Code's tools have shown to the model.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Seen;
use crate::adapter::events::{count, text};

pub(super) struct Reads {
    worktree: PathBuf,
    seen: BTreeSet<Seen>,
}

impl Reads {
    pub fn new(worktree: &Path) -> Reads {
        Reads {
            worktree: worktree.canonicalize().unwrap_or_else(|_| worktree.into()),
            seen: BTreeSet::new(),
        }
    }

    /// Notes the `file` of a Read result.
    pub fn read(&mut self, file: &Value) {
        // A notebook is shown whole, as cells.
        if file["cells"].is_array() {
            let path = self.relative(text(&file["filePath"]));
            return self.seen.extend(path.map(Seen::whole));
        }
        // `numLines` counts an empty line after the file's last line end.
        let shown = text(&file["content"]).split('\n').count() as u64;
        let to_the_end = count(&file["startLine"]) + shown > count(&file["totalLines"]);
        let phantom = to_the_end && text(&file["content"]).rsplit('\n').next() == Some("");
        let lines = count(&file["numLines"]).saturating_sub(phantom.into());
        if let Some(path) = self.relative(text(&file["filePath"])) {
            self.add(path, count(&file["startLine"]).max(1), lines);
        }
    }

    /// Notes a Grep result: lines of `path:12:text`, or `path-12-text` around a match, with no path
    /// if one file was searched.
    pub fn searched(&mut self, input: &Value, result: &str) {
        if input["output_mode"] != "content" || input["-n"] == false {
            return;
        }
        let only = self.relative(text(&input["path"]));
        for line in result.lines() {
            let alone = || Some((only.clone()?, number(line, &[':', '-'])?));
            // A path may hold such a mark too, so the one that follows a real file counts.
            let mut marks = line.match_indices([':', '-']);
            let after_path = |(at, mark): (usize, &str)| {
                let number = number(&line[at + 1..], &[mark.chars().next()?])?;
                Some((self.relative(&line[..at])?, number))
            };
            if let Some((path, number)) = alone().or_else(|| marks.find_map(after_path)) {
                self.add(path, number, 1);
            }
        }
    }

    /// In order, with ranges that touch joined.
    pub fn seen(&self) -> Vec<Seen> {
        let mut joined: Vec<Seen> = Vec::new();
        for next in &self.seen {
            match joined.last_mut() {
                Some(seen) if seen.path == next.path && next.first - 1 <= seen.last => {
                    seen.last = seen.last.max(next.last);
                }
                _ => joined.push(next.clone()),
            }
        }
        joined
    }

    fn add(&mut self, path: String, first: u64, lines: u64) {
        let last = first.saturating_add(lines).saturating_sub(1);
        if let (Ok(first @ 1..), Ok(last), 1..) = (first.try_into(), last.try_into(), lines) {
            self.seen.insert(Seen { path, first, last });
        }
    }

    /// The name in the worktree of a file that is really there.
    fn relative(&self, path: &str) -> Option<String> {
        let real = self.worktree.join(path).canonicalize().ok()?;
        let name = real.strip_prefix(&self.worktree).ok()?.to_str()?;
        real.is_file().then(|| name.into())
    }
}

/// The number that `text` starts with, if one of `marks` follows it.
fn number(text: &str, marks: &[char]) -> Option<u64> {
    text.split_once(marks)?.0.parse().ok()
}

//! Codex prints its token counts only when a turn has succeeded. Until then they are in the rollout,
//! the file to which it adds each step of a conversation.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use serde_json::Value;

use crate::Usage;
use crate::adapter::events::count;

/// A line with token counts is far shorter. A longer one is passed over in pieces.
const LONGEST_LINE: u64 = 64 << 10;
/// The agent can write to the file, and must not keep its reader busy.
const LINES_AT_ONCE: usize = 10_000;
/// The folders of a year, a month and a day.
const DEPTH: u8 = 3;

pub(super) struct Rollout {
    file: BufReader<File>,
    line: Vec<u8>,
}

impl Rollout {
    /// `folder` is Codex's own.
    pub fn open(folder: &Path, thread: &str) -> Option<Rollout> {
        let path = find(&folder.join("sessions"), &format!("{thread}.jsonl"), DEPTH)?;
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
        let file = File::options().read(true).custom_flags(flags).open(path);
        Some(Rollout {
            file: BufReader::new(file.ok()?),
            line: Vec::new(),
        })
    }

    /// What the whole conversation has used, if the lines that are new say so.
    pub fn totals(&mut self) -> Option<Usage> {
        let mut totals = None;
        for _ in 0..LINES_AT_ONCE {
            let room = LONGEST_LINE - self.line.len() as u64;
            let read = (&mut self.file)
                .take(room)
                .read_until(b'\n', &mut self.line);
            let is_whole = self.line.ends_with(b"\n") || self.line.len() as u64 == LONGEST_LINE;
            if read.is_err() || !is_whole {
                break;
            }
            let record: Value = serde_json::from_slice(&self.line).unwrap_or_default();
            self.line.clear();
            // The first comes with the model's answer. Older versions have only the second, which
            // comes once the answer's commands have run.
            let places = [
                "/payload/thread_token_usage",
                "/payload/info/total_token_usage",
            ];
            let found = places.into_iter().find_map(|place| record.pointer(place));
            totals = found.map(usage).or(totals);
        }
        totals
    }
}

/// Looks at the latest days first.
fn find(folder: &Path, suffix: &str, depth: u8) -> Option<PathBuf> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.sort();
    paths.into_iter().rev().find_map(|path| match depth {
        0 => path.to_str()?.ends_with(suffix).then_some(path),
        _ => find(&path, suffix, depth - 1),
    })
}

/// Codex's input includes what was cached.
pub(super) fn usage(counts: &Value) -> Usage {
    let cached_tokens = count(&counts["cached_input_tokens"]);
    Usage {
        input_tokens: count(&counts["input_tokens"]).saturating_sub(cached_tokens),
        cached_tokens,
        output_tokens: count(&counts["output_tokens"]),
        cost_usd: None,
    }
}

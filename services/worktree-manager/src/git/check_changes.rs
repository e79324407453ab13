//! Reads whole files for the rule that finds changes to what the check runs.

use std::{cell::OnceCell, path::Path};

use anyhow::Result;
use subcrew_analysis::check_changes::{Side, mark_check_changes};
use subcrew_proto::{Config, FileEdit};
use tokio::runtime::Handle;

use super::{Files, Git};
use crate::names::Sha;

/// A larger file is not read, and any change to it counts.
const FILE_BYTES: usize = 1 << 20;

pub async fn mark(
    mut edits: Vec<FileEdit>,
    git_dir: &Path,
    [from, to]: [&Sha; 2],
    from_files: &Files,
    config: &Config,
) -> Result<Vec<FileEdit>> {
    if edits.is_empty() {
        return Ok(edits);
    }
    let base = from_files.keys().map(|path| path.to_string_lossy().into());
    let base = base.collect();
    let (git_dir, config) = (git_dir.to_owned(), config.clone());
    let (from, to, runtime) = (from.clone(), to.clone(), Handle::current());
    tokio::task::spawn_blocking(move || {
        let failure = OnceCell::new();
        let read = |side, path: &str| {
            let commit = if side == Side::Before { &from } else { &to };
            let text = runtime.block_on(text(&git_dir, commit, path));
            text.map_err(|error| failure.set(error)).ok()
        };
        mark_check_changes(&mut edits, &config, base, &read);
        failure.into_inner().map_or(Ok(edits), Err)
    })
    .await?
}

/// For what is no text of a readable size, a NUL and whatever tells it from another version.
async fn text(git_dir: &Path, commit: &Sha, path: &str) -> Result<String> {
    if path.contains(['\n', '\r']) {
        return Ok(format!("\0{commit}"));
    }
    let git = Git::new(git_dir, "cat-file").arg("--batch");
    let git = git.input(format!("{commit}:{path}\n")).limit(FILE_BYTES);
    let output = git.output().await?;
    let is_whole = output.stdout.len() < FILE_BYTES;
    let bytes = if is_whole {
        output.success()?
    } else {
        output.stdout
    };
    let answer = String::from_utf8_lossy(&bytes);
    let (header, content) = answer.split_once('\n').unwrap_or_default();
    Ok(match is_whole && header.split(' ').nth(1) == Some("blob") {
        true => content.into(),
        false => format!("\0{header}"),
    })
}

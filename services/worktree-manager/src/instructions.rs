//! The project's instructions for agents. They come from the run's base, where no agent has written.

use std::collections::{BTreeSet, VecDeque};

use anyhow::Result;
use subcrew_analysis::instructions::{imports, scope};
use subcrew_proto as pb;

use crate::{
    assignment::Assignment,
    git::{Repository, fields},
    names::Sha,
};

/// What a prompt spends on them, and how many files are read, imports included.
const BYTES: usize = 48 << 10;
const MOST_FILES: usize = 200;

/// Those that hold for any of `paths` or, without paths, all. The outermost come first.
pub async fn read(
    job: &Assignment,
    repository: &Repository,
    paths: Option<&[&str]>,
) -> Result<Vec<pb::Instruction>> {
    let Ok(base) = Sha::parse(&job.reach.base) else {
        return Ok(Vec::new());
    };
    repository.fetch(&[&base]).await?;
    let listing = repository
        .git("ls-tree")
        .args(["-r", "-z", "--name-only", base.as_str()]);
    let listing = listing.run().await?;
    let holds =
        |folder: &str| paths.is_none_or(|paths| paths.iter().any(|it| it.starts_with(folder)));
    let names = fields(&listing).filter_map(|name| str::from_utf8(name).ok());
    let scoped = names.filter_map(|name| Some((scope(name)?, name)));
    let mut scoped =
        Vec::from_iter(scoped.filter(|(folder, _)| folder.is_empty() || holds(folder)));
    scoped.sort_by_key(|(folder, name)| (folder.matches('/').count(), name.matches('/').count()));

    let mut waiting = VecDeque::from_iter(scoped.iter().map(|(_, name)| name.to_string()));
    let (mut seen, mut texts, mut found) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    let mut room = BYTES;
    while !waiting.is_empty() {
        let next = waiting
            .drain(..)
            .filter(|it| seen.len() < MOST_FILES && seen.insert(it.clone()));
        let next = Vec::from_iter(next);
        let files = Vec::from_iter(next.iter().map(|path| (&base, path.as_str())));
        for (path, bytes) in next.iter().zip(repository.read_files(&files).await?) {
            let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            let text = text
                .trim_start_matches('\u{feff}')
                .trim()
                .replace("\r\n", "\n");
            // One file is often a link to another.
            if text.is_empty() || text.contains('\0') || !texts.insert(text.clone()) {
                continue;
            }
            waiting.extend(imports(path, &text));
            let kept = room.checked_sub(text.len()).inspect(|left| room = *left);
            let (path, text) = (path.clone(), kept.map(|_| text).unwrap_or_default());
            found.push(pb::Instruction { path, text });
        }
    }
    if !found.is_empty() {
        let mask = job.mask()?;
        found
            .iter_mut()
            .for_each(|it| it.text = mask.text(&it.text));
    }
    Ok(found)
}

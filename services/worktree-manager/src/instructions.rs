//! The project's instructions for agents. They come from the run's base, where no agent has written.

use std::collections::BTreeSet;

use anyhow::Result;
use subcrew_analysis::{
    instructions::{imports, resolve, scope, scope_of_link},
    text::{fair_share, shorten},
};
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
    let holds =
        |folder: &str| paths.is_none_or(|paths| paths.iter().any(|it| it.starts_with(folder)));
    let mut waiting = list(repository, &base).await?;
    waiting.retain(|(folder, _)| holds(folder));
    let (mut seen, mut texts, mut found) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    while !waiting.is_empty() {
        let mut next = std::mem::take(&mut waiting);
        next.retain(|it| seen.len() < MOST_FILES && seen.insert(it.1.clone()));
        let files = Vec::from_iter(next.iter().map(|(_, path)| (&base, path.as_str())));
        for ((folder, path), bytes) in next.iter().zip(repository.read_files(&files).await?) {
            let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            let mut text = text
                .trim_start_matches('\u{feff}')
                .trim()
                .replace("\r\n", "\n");
            // One file is often a link to another.
            if text.is_empty() || !texts.insert((folder.clone(), text.clone())) {
                continue;
            }
            if text.contains('\0') {
                text.clear();
            }
            waiting.extend(
                imports(path, &text)
                    .into_iter()
                    .map(|it| (folder.clone(), it)),
            );
            found.push(pb::Instruction {
                path: path.clone(),
                text,
            });
        }
    }
    if !found.is_empty() {
        let (mask, share) = (
            job.mask()?,
            fair_share(found.iter().map(|it| it.text.len()).collect(), BYTES),
        );
        found
            .iter_mut()
            .for_each(|it| it.text = shorten(&mask.text(&it.text), share));
    }
    Ok(found)
}

/// Each file of instructions, after the folder that it holds for.
async fn list(repository: &Repository, base: &Sha) -> Result<Vec<(String, String)>> {
    let listing = repository
        .git("ls-tree")
        .args(["-r", "-z", "--name-only", base.as_str()]);
    let listing = listing.run().await?;
    let names = fields(&listing).filter_map(|name| str::from_utf8(name).ok());
    let names = Vec::from_iter(names);
    let mut found = Vec::new();
    for &name in &names {
        found.extend(scope(name).map(|folder| (folder.into(), name.into())));
        let Some(folder) = scope_of_link(name) else {
            continue;
        };
        let target = repository
            .git("cat-file")
            .args(["-p", &format!("{base}:{name}")])
            .run()
            .await?;
        let inside = resolve(name, &String::from_utf8_lossy(&target)).map(|it| it + "/");
        let rules = names
            .iter()
            .filter(|it| inside.iter().any(|to| it.starts_with(to)) && it.contains(".md"));
        found.extend(rules.map(|rule| (folder.into(), rule.to_string())));
    }
    found.sort_by_key(|(folder, name): &(String, String)| {
        (folder.matches('/').count(), name.matches('/').count())
    });
    Ok(found)
}
